"""Xsens MTData2 messages."""

import calendar
import struct
from typing import get_args

from nextlook.firmware_iface.devices import options, values
from nextlook.firmware_iface.devices.scanning import NOISE, ScanningDecoder
from nextlook.firmware_iface.samples import HeadingRef, Sample

#: By kind of item, the low four bits of its id (number format and axes) and its bytes.
Items = dict[int, tuple[int, bytes]]

# Preamble, bus id and the MTData2 message id.
_START = b"\xfa[\xff\x01]\x36"
_LONG_LENGTH = 0xFF
_MAX_PAYLOAD_BYTES = 2048
_ITEM_HEADER = struct.Struct(">HB")

_UTC, _SAMPLE_TIME = 0x1010, 0x1060
_QUATERNION, _EULER = 0x2010, 0x2030
_ALTITUDE_MSL, _ALTITUDE_ELLIPSOID, _LAT_LON = 0x5010, 0x5020, 0x5040
_GNSS_SOLUTION, _VELOCITY = 0x7010, 0xD010
_STATUS_BYTE, _STATUS_WORD = 0xE010, 0xE020

_FORMAT_BITS, _AXES_BITS = 0b0011, 0b1100
_FLOAT32, _FIXED_12_20, _FIXED_16_32, _FLOAT64 = range(4)
_ENU, _NED, _NWU = 0b0000, 0b0100, 0b1000
_FIX_BIT = _UTC_VALID_BIT = 0b100
_TICKS_PER_S = 10_000
# Fix type, then height above the ellipsoid and above sea level in millimetres.
_GNSS_HEIGHTS = struct.Struct(">20xB11xii")
_FIX_3D = 3


class XsensDecoder(ScanningDecoder):
    """Gives attitude, and position with velocity, from whichever items a message holds."""

    def __init__(
        self, *, heading_ref: HeadingRef = "unknown", geoid_height_m: float | None = None
    ) -> None:
        super().__init__(_START, 3)
        self._heading_ref = options.choice("heading_ref", heading_ref, get_args(HeadingRef))
        self._geoid_height_m = options.geoid_height_m(geoid_height_m)

    def _size(self, buffer: bytearray, start: int, at_end: bool) -> int:
        header = buffer[start : start + 6]
        if len(header) < 6:
            return 6
        if header[3] != _LONG_LENGTH:
            return 4 + header[3] + 1
        length = int.from_bytes(header[4:], "big")
        return 6 + length + 1 if length <= _MAX_PAYLOAD_BYTES else NOISE

    def _read(self, message: bytes) -> list[Sample]:
        if sum(message[1:]) % 256:
            raise ValueError("checksum")
        # One in 256 messages that lost bytes and ran into the next one still sums to zero.
        if self._find_start(message, 1):
            raise ValueError("cut short")
        try:
            items = _items(message[6 if message[3] == _LONG_LENGTH else 4 : -1])
            time_s = _time_s(items)
            return self._attitude(items, time_s) + self._position(items, time_s)
        except struct.error:
            raise ValueError("an item has the wrong size") from None

    def _attitude(self, items: Items, time_s: float | None) -> list[Sample]:
        if item := items.get(_EULER):
            roll_deg, pitch_deg, yaw_deg = _numbers(item, 3)
        elif item := items.get(_QUATERNION):
            roll_deg, pitch_deg, yaw_deg = values.euler_deg(*_numbers(item, 4))
        else:
            return []
        # With z up, pitch is positive nose down and yaw runs anticlockwise.
        if (axes := _axes(item)) != _NED:
            # Checked first, because wrapping would hide an impossible yaw.
            values.within(yaw_deg, 360)
            pitch_deg, yaw_deg = -pitch_deg, ((90 if axes == _ENU else 0) - yaw_deg) % 360
        return values.attitude(time_s, roll_deg, pitch_deg, yaw_deg, self._heading_ref)

    def _position(self, items: Items, time_s: float | None) -> list[Sample]:
        if self._geoid_height_m is None and _GNSS_SOLUTION in items:
            fix, ellipsoid_mm, sea_mm = _GNSS_HEIGHTS.unpack_from(items[_GNSS_SOLUTION][1])
            if fix == _FIX_3D:
                height_m = (ellipsoid_mm - sea_mm) / 1e3
                self._geoid_height_m = values.within(height_m, values.MAX_GEOID_HEIGHT_M)
        status = items.get(_STATUS_WORD) or items.get(_STATUS_BYTE)
        if _LAT_LON not in items or (status and not int.from_bytes(status[1], "big") & _FIX_BIT):
            return []
        lat_deg, lon_deg = _numbers(items[_LAT_LON], 2)
        return values.position(time_s, lat_deg, lon_deg, self._alt_m(items), _velocity_mps(items))

    def _alt_m(self, items: Items) -> float | None:
        if _ALTITUDE_MSL in items:
            return _numbers(items[_ALTITUDE_MSL], 1)[0]
        if _ALTITUDE_ELLIPSOID in items and self._geoid_height_m is not None:
            return _numbers(items[_ALTITUDE_ELLIPSOID], 1)[0] - self._geoid_height_m
        return None


def _items(payload: bytes) -> Items:
    """The items must fill the payload exactly, which catches what an 8-bit sum lets through."""
    items: Items = {}
    start = 0
    while start < len(payload):
        identifier, size = _ITEM_HEADER.unpack_from(payload, start)
        start += _ITEM_HEADER.size + size
        if start > len(payload) or not identifier:
            raise ValueError("not a list of items")
        items[identifier & 0xFFF0] = (identifier & 0xF, payload[start - size : start])
    return items


def _numbers(item: tuple[int, bytes], count: int) -> list[float]:
    flags, data = item
    number_format = flags & _FORMAT_BITS
    if number_format == _FIXED_12_20:
        return [word / 2**20 for word in struct.unpack(f">{count}i", data)]
    if number_format == _FIXED_16_32:
        # The fraction comes before the whole part.
        words = struct.unpack(">" + "Ih" * count, data)
        return [words[i + 1] + words[i] / 2**32 for i in range(0, len(words), 2)]
    return list(struct.unpack(f">{count}{'f' if number_format == _FLOAT32 else 'd'}", data))


def _axes(item: tuple[int, bytes]) -> int:
    axes = item[0] & _AXES_BITS
    if axes not in (_ENU, _NED, _NWU):
        raise ValueError("unknown axes")
    return axes


def _velocity_mps(items: Items) -> tuple[float | None, ...]:
    """North, east and up."""
    if _VELOCITY not in items:
        return None, None, None
    x, y, z = _numbers(items[_VELOCITY], 3)
    return {_ENU: (y, x, z), _NED: (x, y, -z), _NWU: (x, -y, z)}[_axes(items[_VELOCITY])]


def _time_s(items: Items) -> float | None:
    if _SAMPLE_TIME in items:
        (ticks,) = struct.unpack(">I", items[_SAMPLE_TIME][1])
        return float(ticks / _TICKS_PER_S)
    if _UTC in items:
        nanoseconds, *date_time, flags = struct.unpack(">IH6B", items[_UTC][1])
        if flags & _UTC_VALID_BIT:
            return float(calendar.timegm(tuple(date_time)) + nanoseconds / 1e9)
    return None
