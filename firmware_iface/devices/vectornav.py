"""VectorNav's ASCII and binary output, which may be interleaved on one port."""

import binascii
import struct
from typing import get_args

from nextlook.firmware_iface.devices import options, values
from nextlook.firmware_iface.devices.scanning import NOISE, ScanningDecoder
from nextlook.firmware_iface.devices.sentences import LINE_ENDS, sentence_size, xor_matches
from nextlook.firmware_iface.samples import HeadingRef, Sample

Fields = dict[str, tuple[float, ...]]

_SYNC = 0xFA
_CRC_BYTES = 2
_WEEK_S = 604_800
# GPS time counts from 6 January 1980, and has been 18 leap seconds ahead of UTC since 2017.
_GPS_EPOCH_UNIX_S = 315_964_800 - 18

_COMMON, _TIME, _IMU, _GNSS, _ATTITUDE, _INS, _GNSS2 = range(7)
_GNSS_BYTES = (8, 8, 2, 1, 1, 24, 24, 12, 12, 12, 4, 4, 2, 28, 2)
# The size of each field, by group and by bit in the group's mask. A packet states no length.
_FIELD_BYTES = {
    _COMMON: (8, 8, 8, 12, 16, 12, 24, 12, 12, 24, 20, 28, 2, 4, 8),
    _TIME: (8, 8, 8, 2, 8, 8, 8, 4, 4, 1),
    _IMU: (2, 12, 12, 12, 4, 4, 16, 12, 12, 12, 12, 2, 40),
    _GNSS: _GNSS_BYTES,
    _ATTITUDE: (2, 12, 16, 36, 12, 12, 12, 12, 12, 12, 28, 24, 12),
    _INS: (2, 24, 24, 12, 12, 12, 12, 12, 12, 4, 4, 68, 64),
    _GNSS2: _GNSS_BYTES,
}
# The satellite list starts with a count, and grows by this much for each satellite.
_SATELLITE_LISTS = ((_GNSS, 14), (_GNSS2, 14))
_SATELLITE_BYTES = 8
_BINARY_FIELDS = {
    (_COMMON, 0): ("startup_ns", "<Q"),
    (_COMMON, 1): ("gps_ns", "<Q"),
    (_COMMON, 3): ("ypr", "<3f"),
    (_COMMON, 4): ("quaternion", "<4f"),
    (_COMMON, 6): ("lla", "<3d"),
    (_COMMON, 7): ("ned", "<3f"),
    (_COMMON, 12): ("common_status", "<H"),
    (_TIME, 0): ("startup_ns", "<Q"),
    (_TIME, 1): ("gps_ns", "<Q"),
    (_ATTITUDE, 1): ("ypr", "<3f"),
    (_ATTITUDE, 2): ("quaternion", "<4f"),
    (_INS, 0): ("status", "<H"),
    (_INS, 1): ("lla", "<3d"),
    (_INS, 4): ("ned", "<3f"),
}

# The name and count of each run of numbers in a sentence.
_SENTENCES = {
    "VNYPR": {"ypr": 3},
    "VNYMR": {"ypr": 3, "rest": 9},
    "VNYBA": {"ypr": 3, "rest": 6},
    "VNYIA": {"ypr": 3, "rest": 6},
    "VNQTN": {"quaternion": 4},
    "VNQMR": {"quaternion": 4, "rest": 9},
    "VNINS": {"tow_week": 2, "status": 1, "ypr": 3, "lla": 3, "ned": 3, "rest": 3},
    "VNINE": {"tow_week": 2, "status": 1, "ypr": 3, "rest": 9},
    "VNISL": {"ypr": 3, "lla": 3, "ned": 3, "rest": 6},
}
# Replies to a poll of the register that holds the same numbers.
_REGISTERS = {8: "VNYPR", 9: "VNQTN", 15: "VNQMR", 27: "VNYMR", 63: "VNINS", 64: "VNINE"}

_MODE_BITS, _FIX_BIT = 0b011, 0b100
_NOT_TRACKING, _GNSS_LOST = 0, 3


class VectorNavDecoder(ScanningDecoder):
    """Gives attitude from every model, and position and velocity from those with an INS."""

    def __init__(
        self, *, heading_ref: HeadingRef = "magnetic", geoid_height_m: float | None = None
    ) -> None:
        super().__init__(b"[$\xfa]", 1, filler=LINE_ENDS)
        self._heading_ref = options.choice("heading_ref", heading_ref, get_args(HeadingRef))
        self._geoid_height_m = options.geoid_height_m(geoid_height_m)
        self._clock: str | None = None

    def _size(self, buffer: bytearray, start: int, at_end: bool) -> int:
        if buffer[start] == _SYNC:
            return _binary_layout(buffer, start)[0]
        size = sentence_size(buffer, start)
        if size == NOISE or start + size > len(buffer) or xor_matches(buffer[start : start + size]):
            return size
        # The unit can be set to end sentences with a four-digit CRC instead.
        return size + 2

    def _read(self, message: bytes) -> list[Sample]:
        fields = _binary_fields(message) if message[0] == _SYNC else _ascii_fields(message)
        time_s = self._time_s(fields)
        status = int(fields["status"][0]) if "status" in fields else None
        # Until the INS starts, yaw comes from the magnetometer.
        is_true = status is not None and status & _MODE_BITS != _NOT_TRACKING
        heading_ref = "true" if is_true else self._heading_ref
        samples: list[Sample] = []
        if "ypr" in fields:
            yaw_deg, pitch_deg, roll_deg = fields["ypr"]
            samples += values.attitude(time_s, roll_deg, pitch_deg, yaw_deg, heading_ref)
        elif "quaternion" in fields:
            x, y, z, w = fields["quaternion"]
            samples += values.attitude(time_s, *values.euler_deg(w, x, y, z), heading_ref)
        if "lla" in fields and (status is None or _has_fix(status)):
            lat_deg, lon_deg, height_m = fields["lla"]
            alt_m = None if self._geoid_height_m is None else height_m - self._geoid_height_m
            ned = fields.get("ned")
            velocity_mps = (ned[0], ned[1], -ned[2]) if ned else (None, None, None)
            samples += values.position(time_s, lat_deg, lon_deg, alt_m, velocity_mps)
        return samples

    def _time_s(self, fields: Fields) -> float | None:
        """The time on the first of the two clocks that the stream showed; they cannot be mixed."""
        clock = self._clock or next((c for c in ("startup_ns", "gps_ns") if c in fields), None)
        if clock is None or clock not in fields:
            return None
        self._clock = clock
        time_s = values.within(fields[clock][0] / 1e9, 2**64 / 1e9)
        if clock != "gps_ns" or time_s is None:
            return time_s
        # Until its first fix, the unit's GPS time counts from zero.
        return values.utc_s(time_s + _GPS_EPOCH_UNIX_S) or time_s


def _has_fix(status: int) -> bool:
    mode = status & _MODE_BITS
    return mode != _GNSS_LOST and bool(mode != _NOT_TRACKING or status & _FIX_BIT)


def _binary_layout(data: bytes | bytearray, start: int) -> tuple[int, dict[tuple[int, int], int]]:
    """The packet's size, in the terms of `ScanningDecoder._size`, and its fields' offsets."""
    available = len(data) - start
    if available < 2:
        return 2, {}
    groups = [group for group in range(8) if data[start + 1] >> group & 1]
    if not groups or groups[-1] not in _FIELD_BYTES:
        return NOISE, {}
    size = 2 + 2 * len(groups)
    if available < size:
        return size, {}
    offsets = {}
    masks = struct.unpack_from(f"<{len(groups)}H", data, start + 2)
    for group, mask in zip(groups, masks, strict=True):
        if mask >> len(_FIELD_BYTES[group]):
            return NOISE, {}
        for bit in range(mask.bit_length()):
            if mask >> bit & 1:
                offsets[group, bit] = size
                if (group, bit) in _SATELLITE_LISTS:
                    if available <= size:
                        return size + 1, {}
                    size += data[start + size] * _SATELLITE_BYTES
                size += _FIELD_BYTES[group][bit]
    return size + _CRC_BYTES, offsets


def _binary_fields(packet: bytes) -> Fields:
    if binascii.crc_hqx(packet[1:], 0):
        raise ValueError("checksum")
    fields = {}
    for field, offset in _binary_layout(packet, 0)[1].items():
        if field in _BINARY_FIELDS:
            name, layout = _BINARY_FIELDS[field]
            fields[name] = struct.unpack_from(layout, packet, offset)
    # On a unit without an INS, which sends no position, the same bit is another status.
    if "lla" in fields and "common_status" in fields:
        fields["status"] = fields["common_status"]
    return fields


def _ascii_fields(sentence: bytes) -> Fields:
    text, _, checksum = sentence[1:].partition(b"*")
    if len(checksum) > 2 and checksum.upper() != b"%04X" % binascii.crc_hqx(text, 0):
        raise ValueError("checksum")
    name, *words = text.decode().split(",")
    if not name.startswith("VN"):
        raise ValueError("not from a VectorNav")
    if name == "VNRRG" and words:
        name = _REGISTERS.get(int(words.pop(0)), name)
    if name not in _SENTENCES:
        return {}
    # A status word and a counter can be switched on; they follow the numbers.
    words = [word for word in words if not word.startswith(("S", "T"))]
    if len(words) != sum(_SENTENCES[name].values()):
        raise ValueError("wrong number of fields")
    fields: Fields = {}
    for field, count in _SENTENCES[name].items():
        run, words = words[:count], words[count:]
        fields[field] = (int(run[0], 16),) if field == "status" else tuple(map(float, run))
    if "tow_week" in fields:
        tow_s, week = fields["tow_week"]
        fields["gps_ns"] = ((week * _WEEK_S + tow_s) * 1e9,)
    return fields
