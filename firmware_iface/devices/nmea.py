"""NMEA 0183: heading, attitude and position sentences, with AIS among them."""

import datetime
import math
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from pynmeagps import GET, NMEAMessage, NMEATypeError

from nextlook.firmware_iface.devices import values
from nextlook.firmware_iface.devices.ais import AisReader
from nextlook.firmware_iface.devices.scanning import ScanningDecoder
from nextlook.firmware_iface.devices.sentences import LINE_ENDS, sentence_size, xor_matches
from nextlook.firmware_iface.samples import Attitude, HeadingRef, Sample

T = TypeVar("T")

_DAY_S = 86_400
# Receivers send their slowest sentences once a second, and the date at least once a minute.
_MAX_CARRY_S = 2.0
_MAX_DATE_AGE_S = 600.0
# Below about this speed receivers leave the course blank.
_STANDSTILL_MPS = 0.5
# A fix that was typed in or simulated, as GGA says it; and those or none, as RMC and VTG do.
_MADE_UP_QUALITIES = (7, 8)
_FALSE_MODES = ("N", "M", "S")
# Some receivers fill a field with nines where others leave it blank.
_NINES = (999.0, 999.9, 999.99, 999.999)


class _Recent(Generic[T]):
    """A value that one sentence gives and later sentences may borrow for a while."""

    def __init__(self, max_age_s: float) -> None:
        self._max_age_s = max_age_s
        self._value: T | None = None
        self._day_s: float | None = None

    def set(self, value: T | None, day_s: float | None) -> None:
        self._value, self._day_s = value, day_s

    def get(self, day_s: float | None) -> T | None:
        if day_s is None or self._day_s is None:
            return None
        return self._value if abs(_since_s(self._day_s, day_s)) <= self._max_age_s else None


class NmeaDecoder(ScanningDecoder):
    """Gives a position for each RMC and GGA, and an attitude for each heading sentence."""

    def __init__(self) -> None:
        super().__init__(rb"[$!]", 1, filler=LINE_ENDS)
        self._ais = AisReader()
        self._variation_deg: float | None = None
        self._fix_day_s: float | None = None
        self._made_up = _Recent[bool](_MAX_CARRY_S)
        self._unix_s = _Recent[float](_MAX_DATE_AGE_S)
        self._alt_m = _Recent[float](_MAX_CARRY_S)
        self._north_east_mps = _Recent[tuple[float, float]](_MAX_CARRY_S)
        # With each reader, how many fields it needs and how many it can use. The others are not
        # parsed, because makers fill them in ways that pynmeagps refuses.
        self._readers: dict[str, tuple[Callable[[Any], list[Sample]], int, int]] = {
            "HDT": (self._read_hdt, 2, 2),
            "THS": (self._read_ths, 2, 2),
            "HDG": (self._read_hdg, 5, 5),
            "HDM": (self._read_hdm, 2, 2),
            "ASHR": (self._read_pashr, 5, 5),
            "RMC": (self._read_rmc, 11, 12),
            "GGA": (self._read_gga, 10, 10),
            "VTG": (self._read_vtg, 8, 9),
            "ZDA": (self._read_zda, 4, 4),
        }

    def _size(self, buffer: bytearray, start: int, at_end: bool) -> int:
        return sentence_size(buffer, start)

    def _read(self, message: bytes) -> list[Sample]:
        address, *fields = message[1:-3].decode().split(",")
        if not (xor_matches(message) and address.isalnum()):
            raise ValueError("not a sentence")
        # A maker's own sentence has the talker P, so $PGRMC is no RMC.
        talker = "P" if address.startswith("P") else address[:2]
        kind = address.removeprefix(talker)
        if kind in ("VDM", "VDO"):
            return self._ais.read(message)
        if kind not in self._readers or (talker == "P") != (kind == "ASHR"):
            return []
        # Ashtech puts other layouts under PASHR, with a name where the time would be.
        if kind == "ASHR" and not (fields and fields[0][:6].isdigit()):
            return []
        read, needed, used = self._readers[kind]
        if len(fields) < needed:
            raise ValueError("too few fields")
        try:
            samples = read(NMEAMessage(talker, kind, GET, payload=fields[:used], checksum="00"))
        except (NMEATypeError, IndexError, OverflowError) as error:
            raise ValueError(error) from None
        for sample in samples:
            if type(sample) is Attitude:
                sample.source = address
        return samples

    def _read_hdt(self, hdt: Any) -> list[Sample]:
        if hdt.headingTu != "T":
            return []
        return values.attitude(None, None, None, _number(hdt.headingT, 360), "true")

    def _read_ths(self, ths: Any) -> list[Sample]:
        # The other modes are estimated, manual, simulated and invalid.
        if ths.mi != "A":
            return []
        return values.attitude(None, None, None, _number(ths.headt, 360), "true")

    def _read_hdg(self, hdg: Any) -> list[Sample]:
        sensor_deg = _number(hdg.headingM, 360)
        deviation_deg = _east_deg(hdg.deviation, hdg.deviationEW) or 0.0
        if (variation_deg := _east_deg(hdg.variation, hdg.variationEW)) is not None:
            self._variation_deg = variation_deg
        return [] if sensor_deg is None else self._from_magnetic(sensor_deg + deviation_deg)

    def _read_hdm(self, hdm: Any) -> list[Sample]:
        magnetic_deg = _number(hdm.headingM, 360)
        return [] if magnetic_deg is None else self._from_magnetic(magnetic_deg)

    def _from_magnetic(self, magnetic_deg: float) -> list[Sample]:
        heading_deg = values.compass_deg(magnetic_deg + (self._variation_deg or 0.0))
        reference: HeadingRef = "magnetic" if self._variation_deg is None else "true"
        return values.attitude(None, None, None, heading_deg, reference)

    def _read_pashr(self, pashr: Any) -> list[Sample]:
        return values.attitude(
            self._time_s(_day_s(pashr.utctime)),
            _number(pashr.roll, 180),
            _number(pashr.pitch, 90),
            _number(pashr.trueHdg, 360),
            "true" if pashr.trueHdgInd == "T" else "unknown",
        )

    def _read_rmc(self, rmc: Any) -> list[Sample]:
        if rmc.status != "A" or getattr(rmc, "posMode", "") in _FALSE_MODES:
            return []
        lat_lon_deg, day_s = _lat_lon_deg(rmc, 2), _day_s(rmc.time)
        # Before NMEA 2.3, RMC has no mode, and only GGA tells.
        if self._made_up.get(day_s):
            return []
        self._north_east_mps.set(_north_east_mps(rmc.spd, values.KNOT_MPS, rmc.cog), day_s)
        # Receivers without a magnetic model send a variation of zero.
        self._variation_deg = _east_deg(rmc.mv, rmc.mvEW) or self._variation_deg
        if rmc.date:
            self._set_date(rmc.date, day_s)
        return self._position(lat_lon_deg, day_s)

    def _read_gga(self, gga: Any) -> list[Sample]:
        self._made_up.set(made_up := gga.quality in _MADE_UP_QUALITIES, _day_s(gga.time))
        if made_up or not gga.quality:
            return []
        lat_lon_deg, day_s = _lat_lon_deg(gga, 1), _day_s(gga.time)
        self._alt_m.set(_number(gga.alt, 1e5) if gga.altUnit == "M" else None, day_s)
        return self._position(lat_lon_deg, day_s)

    def _read_vtg(self, vtg: Any) -> list[Sample]:
        speed = (vtg.sogk, 1 / 3.6) if vtg.sogn == "" else (vtg.sogn, values.KNOT_MPS)
        is_valid = getattr(vtg, "posMode", "") not in _FALSE_MODES
        velocity_mps = _north_east_mps(*speed, vtg.cogt) if is_valid else None
        self._north_east_mps.set(velocity_mps, self._fix_day_s)
        return []

    def _read_zda(self, zda: Any) -> list[Sample]:
        if zda.day and zda.month and zda.year:
            year = zda.year + 2000 if zda.year < 100 else zda.year
            self._set_date(datetime.date(year, zda.month, zda.day), _day_s(zda.time))
        return []

    def _set_date(self, date: datetime.date, day_s: float | None) -> None:
        if day_s is not None:
            self._unix_s.set((date - datetime.date(1970, 1, 1)).days * _DAY_S + day_s, day_s)

    def _time_s(self, day_s: float | None) -> float | None:
        dated_s = self._unix_s.get(day_s)
        if day_s is None or dated_s is None:
            return None
        return dated_s + _since_s(dated_s % _DAY_S, day_s)

    def _position(self, lat_lon_deg: tuple[float, float], day_s: float | None) -> list[Sample]:
        self._fix_day_s = day_s
        velocity_mps = (*(self._north_east_mps.get(day_s) or (None, None)), None)
        alt_m = self._alt_m.get(day_s)
        return values.position(self._time_s(day_s), *lat_lon_deg, alt_m, velocity_mps)


def _number(field: Any, limit: float) -> float | None:
    return None if field == "" else values.within(field, float(limit))


def _extra(field: Any, limit: float) -> float | None:
    """A number that the sentence is of use without."""
    return None if field in _NINES else _number(field, limit)


def _east_deg(field: Any, direction: str) -> float | None:
    angle_deg = _extra(field, 180)
    if angle_deg is None or direction not in ("E", "W"):
        return None
    return abs(angle_deg) if direction == "E" else -abs(angle_deg)


def _lat_lon_deg(sentence: Any, first_field: int) -> tuple[float, float]:
    lat, north_south, lon, east_west = sentence.payload[first_field : first_field + 4]
    if "" in (sentence.lat, sentence.lon) or north_south + east_west not in (
        "NE",
        "NW",
        "SE",
        "SW",
    ):
        raise ValueError("a fix without coordinates")
    if not (float(lat) % 100 <= 60 and float(lon) % 100 <= 60):
        raise ValueError("not degrees and minutes")
    return sentence.lat, sentence.lon


def _north_east_mps(speed: Any, unit_mps: float, course: Any) -> tuple[float, float] | None:
    speed_units, course_deg = _extra(speed, values.MAX_SPEED_MPS / unit_mps), _extra(course, 360)
    if speed_units is None:
        return None
    speed_mps = speed_units * unit_mps
    if course_deg is None:
        return (0.0, 0.0) if speed_mps < _STANDSTILL_MPS else None
    course_rad = math.radians(course_deg)
    return speed_mps * math.cos(course_rad), speed_mps * math.sin(course_rad)


def _day_s(time: datetime.time | str) -> float | None:
    """Seconds since midnight. pynmeagps gives an empty string for a blank or invalid time."""
    if isinstance(time, str):
        return None
    return time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6


def _since_s(earlier_day_s: float, later_day_s: float) -> float:
    """The shorter way from one time of day to another, across midnight if need be."""
    return math.remainder(later_day_s - earlier_day_s, _DAY_S)
