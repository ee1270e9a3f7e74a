"""Range profiles from the data port of TI's mmWave out-of-box demo, SDK 1 to 3."""

import struct

import numpy as np

from nextlook.firmware_iface.devices import ti_cfg
from nextlook.firmware_iface.devices.scanning import NOISE, ScanningDecoder, may_be_cut_short
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Profile, Sample

_MAGIC = b"\x02\x01\x04\x03\x06\x05\x08\x07"
# SDK minor and major, total length, chip family, frame number and number of TLVs.
_HEADER = struct.Struct("<8x2xBBIxB2xI8xI")
_SUBFRAME = struct.Struct("<I")
_TLV_HEADER = struct.Struct("<II")
_RANGE_PROFILE = 2
# TI numbers the TLVs of its other demos from 1000.
_MAX_TLV_TYPE = 2047
_PADDING_BYTES = 32
# Eleven seconds of the data port, and more than the largest heat map.
_MAX_FRAME_BYTES = 2**20
_MAX_BINS = 4096
# 300 dB: far above what the chips' arithmetic can hold, and within float32.
_MAX_LOG2_POWER = 99.0

_XWR14XX, _XWR16XX, _XWR18XX, _XWR64XX, _XWR68XX = _FAMILIES = (0x14, 0x16, 0x18, 0x64, 0x68)
_XWR14XX_ELEVATION_TRANSMITTER = 0b010


class TiMmwaveDecoder(ScanningDecoder):
    """`cfg` is the text of the .cfg that set the radar up; the stream itself has no range axis."""

    def __init__(self, *, cfg: str | None = None) -> None:
        super().__init__(_MAGIC, len(_MAGIC))
        if not isinstance(cfg, str | None):
            raise InputError(f"option cfg is {cfg!r}; give the text of the radar's .cfg")
        self._subframes = {} if cfg is None else ti_cfg.subframes(cfg)

    def _size(self, buffer: bytearray, start: int, at_end: bool) -> int:
        available = len(buffer) - start
        if available < _HEADER.size:
            return _HEADER.size
        header: tuple[int, ...] = _HEADER.unpack_from(buffer, start)
        _, major, size, family, _, _ = header
        if not (1 <= major <= 3 and family in _FAMILIES):
            return NOISE
        if not _HEADER.size + _SUBFRAME.size <= size <= _MAX_FRAME_BYTES:
            return NOISE
        # There is no checksum. Lost bytes show as the next magic word starting inside the frame.
        if buffer.find(_MAGIC, start + 1, start + size + len(_MAGIC) - 1) >= 0:
            return NOISE
        if available < size:
            return available + 1
        if at_end or available >= size + len(_MAGIC) - 1:
            return size
        return available + 1 if may_be_cut_short(buffer, start, size, _MAGIC) else size

    def _read(self, message: bytes) -> list[Sample]:
        minor, major, _, family, sequence, tlv_count = _HEADER.unpack_from(message)
        if family == _XWR14XX:
            number, tlvs = 0, message[_HEADER.size :]
        else:
            (number,) = _SUBFRAME.unpack_from(message, _HEADER.size)
            tlvs = message[_HEADER.size + _SUBFRAME.size :]
        data = _range_profile(tlvs, tlv_count)
        if data is None:
            return []
        words = np.frombuffer(data, "<u2")
        subframe = self._subframes.get(number)
        # TI drops two of 1024 bins with twelve antennas. Any other mismatch is another .cfg.
        if subframe and subframe.fft_bins != (1024 if len(words) == 1022 else len(words)):
            subframe = None
        antennas = subframe.antennas if subframe else ti_cfg.Antennas()
        log2_power = words * (2 * _log2_amplitude_per_count(family, (major, minor), antennas))
        if not 0 < len(words) <= _MAX_BINS or log2_power.max() > _MAX_LOG2_POWER:
            raise ValueError("not a range profile")
        profile = Profile(
            sequence=sequence, power=np.exp2(log2_power).astype(np.float32), range_bin_m=None
        )
        if subframe:
            profile.range_bin_m = subframe.span_m / len(words)
            profile.range_start_m -= subframe.bias_m
        return [profile]


def _range_profile(tlvs: bytes, count: int) -> bytes | None:
    """The profile's bytes, if it is among TLVs that fill the frame up to its padding."""
    profile = None
    start = 0
    for _ in range(count):
        if start + _TLV_HEADER.size > len(tlvs):
            raise ValueError("too many TLVs")
        kind, length = _TLV_HEADER.unpack_from(tlvs, start)
        if not 1 <= kind <= _MAX_TLV_TYPE:
            raise ValueError("not a TLV")
        start += _TLV_HEADER.size + length
        if kind == _RANGE_PROFILE:
            profile = tlvs[start - length : start]
    if not 0 <= len(tlvs) - start < _PADDING_BYTES:
        raise ValueError("the TLVs do not fill the frame")
    return profile


def _log2_amplitude_per_count(
    family: int, sdk: tuple[int, int], antennas: ti_cfg.Antennas
) -> float:
    """The scale that TI's Demo Visualizer applies, which undoes the sum over antennas."""
    if family == _XWR14XX:
        return (4 / 3 if antennas.transmit_mask & _XWR14XX_ELEVATION_TRANSMITTER else 1) / 512
    if family == _XWR16XX and sdk < (3, 0):
        return 1 / (256 * antennas.virtual)
    # The chip divides the sum by the next power of two rather than by the number of antennas.
    shortfall = (1 << (antennas.virtual - 1).bit_length()) / antennas.virtual
    return shortfall / (512 if family in (_XWR18XX, _XWR68XX) and sdk < (3, 2) else 256)
