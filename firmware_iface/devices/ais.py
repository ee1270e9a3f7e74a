"""AIS reports of position, name and size, class A and B, from VDM and VDO sentences."""

import re
from typing import Any

from nextlook.firmware_iface.devices import values
from nextlook.firmware_iface.samples import Sample

_SENTENCE = re.compile(
    rb".(?P<source>..VD[MO]),(?P<count>[1-9]),(?P<number>[1-9]),(?P<group>\d?,\w?),"
    rb"(?P<payload>[0-W`-w]+),(?P<fill>[0-5])[,*]"
)
# A payload's first character is its type: 1 to 3 are class A positions and 5 its static data;
# 18 and 19 are class B positions and 24 its static data. With each, its least length.
_CHARACTERS = dict.fromkeys(b"123BC", 28) | {ord("5"): 45, ord("H"): 27}
_UNKNOWN_SPEED_KNOTS = 102.3
# A receiver interleaves at most ten messages on each of two channels.
_MAX_UNFINISHED = 20


class AisReader:
    """Joins the parts of a message and decodes it if it is of a type that we use."""

    def __init__(self) -> None:
        self._unfinished: dict[tuple[bytes, ...], list[bytes]] = {}

    def read(self, sentence: bytes) -> list[Sample]:
        match = _SENTENCE.match(sentence)
        if match is None:
            raise ValueError("not an AIS sentence")
        key, number = match.group("source", "count", "group"), int(match["number"])
        earlier = self._unfinished.pop(key, [])
        parts = [*earlier, match["payload"]] if number > 1 else [match["payload"]]
        if len(parts) != number or parts[0][0] not in _CHARACTERS:
            return []
        if number == int(match["count"]):
            return _read_report(b"".join(parts), match["fill"])
        if len(self._unfinished) == _MAX_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        self._unfinished[key] = parts
        return []


def _read_report(payload: bytes, fill_bits: bytes) -> list[Sample]:
    # Imported late: it takes 5 MB, and most NMEA inputs carry no AIS.
    import pyais
    from pyais.exceptions import AISBaseException

    if len(payload) < _CHARACTERS[payload[0]]:
        raise ValueError("report cut short")
    try:
        report: Any = pyais.decode(b"!AIVDM,1,1,,A,%b,%b*00" % (payload, fill_bits))
    except AISBaseException as error:
        raise ValueError(error) from None
    # Each type has only some of the fields, and one that was cut short has them as None.
    bow, stern, port, starboard, ship_type = (
        int(getattr(report, name, 0) or 0)
        for name in ("to_bow", "to_stern", "to_port", "to_starboard", "ship_type")
    )
    name = getattr(report, "shipname", "") or ""
    facts = values.vessel_facts(report.mmsi, name, ship_type, bow + stern, port + starboard)
    if not hasattr(report, "lat"):
        return facts
    speed_mps = report.speed * values.KNOT_MPS if report.speed < _UNKNOWN_SPEED_KNOTS else None
    place = report.lat, report.lon
    return values.vessel(report.mmsi, *place, report.heading, report.course, speed_mps) + facts
