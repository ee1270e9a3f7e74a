"""AIS position reports, class A and B, from VDM and VDO sentences."""

import re
from typing import Any

from nextlook.firmware_iface.devices import values
from nextlook.firmware_iface.samples import Sample

_SENTENCE = re.compile(
    rb".(?P<source>..VD[MO]),(?P<count>[1-9]),(?P<number>[1-9]),(?P<group>\d?,\w?),"
    rb"(?P<payload>[0-W`-w]+),(?P<fill>[0-5])[,*]"
)
# A payload's first character is its type: 1 to 3 are class A positions, 18 and 19 class B.
_POSITION_TYPES = b"123BC"
_MIN_POSITION_CHARACTERS = 28
_UNKNOWN_SPEED_KNOTS = 102.3
# A receiver interleaves at most ten messages on each of two channels.
_MAX_UNFINISHED = 20


class AisReader:
    """Joins the parts of a message and decodes it if it is a position report."""

    def __init__(self) -> None:
        self._unfinished: dict[tuple[bytes, ...], list[bytes]] = {}

    def read(self, sentence: bytes) -> list[Sample]:
        match = _SENTENCE.match(sentence)
        if match is None:
            raise ValueError("not an AIS sentence")
        key, number = match.group("source", "count", "group"), int(match["number"])
        earlier = self._unfinished.pop(key, [])
        parts = [*earlier, match["payload"]] if number > 1 else [match["payload"]]
        if len(parts) != number or parts[0][0] not in _POSITION_TYPES:
            return []
        if number == int(match["count"]):
            return _read_position(b"".join(parts), match["fill"])
        if len(self._unfinished) == _MAX_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        self._unfinished[key] = parts
        return []


def _read_position(payload: bytes, fill_bits: bytes) -> list[Sample]:
    # Imported late: it takes 5 MB, and most NMEA inputs carry no AIS.
    import pyais
    from pyais.exceptions import AISBaseException

    if len(payload) < _MIN_POSITION_CHARACTERS:
        raise ValueError("position report cut short")
    try:
        report: Any = pyais.decode(b"!AIVDM,1,1,,A,%b,%b*00" % (payload, fill_bits))
    except AISBaseException as error:
        raise ValueError(error) from None
    speed_mps = report.speed * values.KNOT_MPS if report.speed < _UNKNOWN_SPEED_KNOTS else None
    return values.vessel(
        report.mmsi, report.lat, report.lon, report.heading, report.course, speed_mps
    )
