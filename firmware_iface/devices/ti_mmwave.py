"""Range profiles from the data port of TI's mmWave demos: SDK 1 to 3, and the low-power SDK 5."""

import struct

import numpy as np

from nextlook.firmware_iface.devices import ti_cfg
from nextlook.firmware_iface.devices.adc import NEGATIVE_SHARE
from nextlook.firmware_iface.devices.scanning import NOISE, ScanningDecoder, may_be_cut_short
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Profile, Sample

_MAGIC = b"\x02\x01\x04\x03\x06\x05\x08\x07"
# SDK minor and major, total length, chip, frame number and number of TLVs.
_HEADER = struct.Struct("<8x2xBBIH2xI8xI")
_SUBFRAME = struct.Struct("<I")
_TLV_HEADER = struct.Struct("<II")
_RANGE_PROFILE = 2
# The xWRLx432's profiles for major motion and for minor motion, of which the first is preferred.
_LOW_POWER_PROFILES = (302, 303)
_LOW_POWER_CHIPS = (0x6432, 0x1432)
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
        minor, major, size, chip, _, _ = header
        if not _HEADER.size + _SUBFRAME.size <= size <= _MAX_FRAME_BYTES:
            return NOISE
        if not (chip in _LOW_POWER_CHIPS or (1 <= major <= 3 and chip >> 8 in _FAMILIES)):
            self.complaint = (
                f"frames of TI's SDK version {major}.{minor} on chip {chip:04X} are not known; "
                "known are SDK 1 to 3 on the xWR14xx to xWR68xx, and the xWRLx432"
            )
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
        minor, major, _, chip, sequence, tlv_count = _HEADER.unpack_from(message)
        low_power, number, start = chip in _LOW_POWER_CHIPS, 0, _HEADER.size
        if low_power or chip >> 8 != _XWR14XX:
            number = 0 if low_power else _SUBFRAME.unpack_from(message, start)[0]
            start += _SUBFRAME.size
        tlvs = _split(message[start:], tlv_count)
        kinds = _LOW_POWER_PROFILES if low_power else (_RANGE_PROFILE,)
        data = next((tlvs[kind] for kind in kinds if kind in tlvs), None)
        if data is None:
            self.complaint = "its frames hold no range profile; turn that on in guiMonitor"
            return []
        words = np.frombuffer(data, "<u4" if low_power else "<u2")
        if not 0 < len(words) <= _MAX_BINS:
            raise ValueError("not a range profile")
        subframe = self._subframes.get(number)
        # TI drops two of 1024 bins with twelve antennas. Any other mismatch is another .cfg.
        if subframe and subframe.fft_bins != (1024 if len(words) == 1022 else len(words)):
            subframe = None
        if low_power:
            # Magnitudes, from real samples, which have no negative frequencies.
            power, negative_bins = np.square(words, dtype=np.float32), 0
        else:
            antennas = subframe.antennas if subframe else ti_cfg.Antennas()
            log2_power = words * (
                2 * _log2_amplitude_per_count(chip >> 8, (major, minor), antennas)
            )
            if log2_power.max() > _MAX_LOG2_POWER:
                raise ValueError("not a range profile")
            power = np.exp2(log2_power).astype(np.float32)
            share = 0.5 if subframe and subframe.image_band else NEGATIVE_SHARE
            negative_bins = round(share * len(words))
        profile = Profile(
            sequence=sequence, power=power, range_bin_m=None, negative_bins=negative_bins
        )
        if subframe:
            profile.range_bin_m = subframe.span_m / len(words)
            profile.range_start_m -= subframe.bias_m
        self.complaint = None
        return [profile]


def _split(tlvs: bytes, count: int) -> dict[int, bytes]:
    """Each TLV's bytes by its type. Together they must fill the frame up to its padding."""
    found = {}
    start = 0
    for _ in range(count):
        if start + _TLV_HEADER.size > len(tlvs):
            raise ValueError("too many TLVs")
        kind, length = _TLV_HEADER.unpack_from(tlvs, start)
        if not 1 <= kind <= _MAX_TLV_TYPE:
            raise ValueError("not a TLV")
        start += _TLV_HEADER.size + length
        found[kind] = tlvs[start - length : start]
    if not 0 <= len(tlvs) - start < _PADDING_BYTES:
        raise ValueError("the TLVs do not fill the frame")
    return found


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
