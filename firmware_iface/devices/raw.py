"""A user's own radar: fixed-size frames of ADC samples whose layout the options describe."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.devices import options, values
from nextlook.firmware_iface.devices.adc import Cutter, Waveform, arranged, sign_extended
from nextlook.firmware_iface.devices.scanning import NOISE, ScanningDecoder, may_be_cut_short
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.framing import MAX_BODY_BYTES
from nextlook.firmware_iface.samples import IfFrame, Sample

_INTEGER_TYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32")
_SAMPLE_TYPES = (*_INTEGER_TYPES, "float32")
_COUNTER_TYPES = (*_INTEGER_TYPES, "int64", "uint64")
_FIELD_TYPES = (*_COUNTER_TYPES, "float32", "float64")
# The order of the axes on the wire, slowest first, by layout and by how often channels take turns.
_AXES = {
    "chirp-major": {
        "sample": ("chirp", "sample", "receiver"),
        "chirp": ("chirp", "receiver", "sample"),
        "frame": ("receiver", "chirp", "sample"),
    },
    "interleaved": {
        "sample": ("sample", "chirp", "receiver"),
        "frame": ("receiver", "sample", "chirp"),
    },
}
_TURNS = ("sample", "pair", "channels", "chirp")
# Fewer fixed bytes than this turn up in noise too often to vouch for a frame.
_TRUSTED_MARKER_BYTES = 4
_MAX_SYNC_BYTES = 64
_MAX_TIME_S = 1e13


@dataclass(frozen=True, slots=True)
class _HeaderField:
    offset: int
    dtype: np.dtype[Any]
    unit: float

    def read(self, frame: bytes) -> Any:
        return np.frombuffer(frame, self.dtype, 1, self.offset).item() * self.unit


class RawDecoder(ScanningDecoder):
    """A frame is a header that starts with `sync`, the samples, and an optional trailer.

    Without `sync`, frames follow each other from the first byte, as they do in a file.
    """

    def __init__(
        self,
        *,
        chirps: int,
        samples_per_chirp: int,
        sync: str = "",
        header_bytes: int | None = None,
        trailer: str = "",
        trailer_bytes: int | None = None,
        sample_type: str = "int16",
        adc_bits: int | None = None,
        byte_order: str = "little",
        components: str = "real",
        components_alternate: str = "sample",
        layout: str = "chirp-major",
        channels: int = 1,
        channel: int | None = None,
        channels_alternate: str = "sample",
        sequence_offset: int | None = None,
        sequence_type: str = "uint32",
        time_offset: int | None = None,
        time_type: str = "uint32",
        time_unit_s: float = 1e-6,
        azimuth_offset: int | None = None,
        depression_offset: int | None = None,
        angle_type: str = "float32",
        angle_unit_deg: float = 1.0,
    ) -> None:
        self._sync = options.hex_bytes("sync", sync)
        if len(self._sync) > _MAX_SYNC_BYTES:
            raise InputError(f"option sync must have at most {_MAX_SYNC_BYTES} bytes")
        super().__init__(re.escape(self._sync), len(self._sync))
        self._trailer = options.hex_bytes("trailer", trailer)
        self._header_bytes = _length("header_bytes", header_bytes, self._sync)
        trailer_bytes = _length("trailer_bytes", trailer_bytes, self._trailer)

        big_endian = options.choice("byte_order", byte_order, ("little", "big")) == "big"
        self._dtype = _dtype("sample_type", sample_type, _SAMPLE_TYPES, big_endian)
        self._adc_bits = word_bits = 8 * self._dtype.itemsize
        if adc_bits is not None:
            if self._dtype.kind == "f":
                raise InputError("option adc_bits needs an integer sample_type")
            self._adc_bits = options.whole("adc_bits", adc_bits, 2, word_bits)
        self._components = options.choice("components", components, ("real", "iq", "qi"))

        counts = {
            "chirp": options.whole("chirps", chirps, 1, MAX_BODY_BYTES),
            "sample": options.whole("samples_per_chirp", samples_per_chirp, 1, MAX_BODY_BYTES),
            "receiver": options.whole("channels", channels, 1, 256),
        }
        self._channel = channel
        if channel is not None:
            options.whole("channel", channel, 0, channels - 1)
        orders = _AXES[options.choice("layout", layout, _AXES)]
        order = orders[options.choice("channels_alternate", channels_alternate, orders)]
        axes = [(axis, counts[axis]) for axis in order]
        parts = 1 if self._components == "real" else 2
        if parts == 2:
            _place_parts(axes, options.choice("components_alternate", components_alternate, _TURNS))
        self._axes = axes
        self.waveform = Waveform(iq=parts == 2, receivers=channels if channel is None else 1)
        self._words = chirps * samples_per_chirp * channels * parts
        self.frame_bytes = self._header_bytes + self._words * self._dtype.itemsize + trailer_bytes
        if self.frame_bytes > MAX_BODY_BYTES:
            raise InputError(
                f"these options make a frame of {self.frame_bytes:,} bytes; the limit is 16 MB"
            )

        sequence_dtype = _dtype("sequence_type", sequence_type, _COUNTER_TYPES, big_endian)
        time_dtype = _dtype("time_type", time_type, _FIELD_TYPES, big_endian)
        angle_dtype = _dtype("angle_type", angle_type, _FIELD_TYPES, big_endian)
        options.number("time_unit_s", time_unit_s, 1e-12, 1)
        options.number("angle_unit_deg", angle_unit_deg, 1e-9, 360)
        self._sequence = self._field("sequence_offset", sequence_offset, sequence_dtype, 1)
        self._time = self._field("time_offset", time_offset, time_dtype, time_unit_s)
        self._azimuth = self._field("azimuth_offset", azimuth_offset, angle_dtype, angle_unit_deg)
        self._depression = self._field(
            "depression_offset", depression_offset, angle_dtype, angle_unit_deg
        )
        self._frames = 0
        self._cutter = Cutter(self.frame_bytes)

    def feed(self, data: bytes) -> list[Sample]:
        if self._sync:
            return super().feed(data)
        return [frame for piece in self._cutter.feed(data) for frame in self._read(piece)]

    def finish(self) -> list[Sample]:
        self.skipped_bytes += self._cutter.drop()
        return super().finish() if self._sync else []

    def _field(
        self, name: str, offset: int | None, dtype: np.dtype[Any], unit: float
    ) -> _HeaderField | None:
        if offset is None:
            return None
        options.whole(name, offset, len(self._sync), MAX_BODY_BYTES)
        if offset + dtype.itemsize > self._header_bytes:
            raise InputError(f"option {name} puts a {dtype.name} past the end of header_bytes")
        return _HeaderField(offset, dtype, unit)

    def _size(self, buffer: bytearray, start: int, at_end: bool) -> int:
        size, sync = self.frame_bytes, self._sync
        end = start + size
        if len(buffer) < end:
            return size
        if not buffer.endswith(self._trailer, start, end):
            return NOISE
        if len(sync) + len(self._trailer) >= _TRUSTED_MARKER_BYTES and (
            self._trailer or not may_be_cut_short(buffer, start, size, sync)
        ):
            return size
        # Samples can look like the sync word, so only the start of the next frame can decide.
        following = buffer[end : end + len(sync)]
        if len(following) < len(sync) and not at_end:
            return size + len(sync)
        return size if sync.startswith(following) else NOISE

    def _read(self, message: bytes) -> list[Sample]:
        try:
            if not message.endswith(self._trailer):
                raise ValueError("no trailer")
            samples, packing = arranged(
                self._words_of(message), self._axes, self._components == "qi", self._channel
            )
            frame = IfFrame(
                samples=samples,
                packing=packing,
                time_s=_measured(self._time, message, _MAX_TIME_S),
                azimuth_deg=_measured(self._azimuth, message, 360.0),
                depression_deg=_measured(self._depression, message, 90.0),
                sequence=self._sequence.read(message) if self._sequence else self._frames,
            )
        except ValueError:
            # Dropped whole: on a line stuck at the sync word, a retry per byte would never keep up.
            self.skipped_bytes += len(message)
            return []
        self._frames += 1
        return [frame]

    def _words_of(self, frame: bytes) -> NDArray[Any]:
        words = np.frombuffer(frame, self._dtype, self._words, self._header_bytes)
        spare_bits = 8 * self._dtype.itemsize - self._adc_bits
        if self._dtype.kind == "u":
            if spare_bits and words.max() >> self._adc_bits:
                raise ValueError("samples out of range")
            return np.asarray(words - np.float32(2 ** (self._adc_bits - 1)))
        return sign_extended(words, self._adc_bits)


def _place_parts(axes: list[tuple[str, int]], turns: str) -> None:
    """Put the axis of I and Q among the others."""
    names = [name for name, _ in axes]
    if turns == "pair":
        if names[-1] != "sample" or axes[-1][1] % 2:
            raise InputError(
                'components_alternate = "pair" needs an even samples_per_chirp, and '
                'channels_alternate = "chirp" or "frame"'
            )
        axes[-1:] = ("sample", axes[-1][1] // 2), ("part", 2), ("sample", 2)
    else:
        before = {
            "sample": len(axes),
            "channels": names.index("receiver"),
            "chirp": names.index("sample"),
        }
        axes.insert(before[turns], ("part", 2))


def _length(name: str, given: int | None, marker: bytes) -> int:
    return len(marker) if given is None else options.whole(name, given, len(marker), MAX_BODY_BYTES)


def _dtype(name: str, given: str, choices: tuple[str, ...], big_endian: bool) -> np.dtype[Any]:
    return np.dtype(options.choice(name, given, choices)).newbyteorder(">" if big_endian else "<")


def _measured(field: _HeaderField | None, frame: bytes, limit: float) -> float | None:
    return None if field is None else values.within(float(field.read(frame)), limit)
