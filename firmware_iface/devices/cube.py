"""A bare array of ADC samples in a NumPy or MATLAB file, with its axes named by the user."""

import io
import math
import re
import tokenize
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.devices import options
from nextlook.firmware_iface.devices.adc import Cutter, Waveform, arranged
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.framing import MAX_BODY_BYTES
from nextlook.firmware_iface.samples import IfFrame, Sample

#: A file whose frames do not follow each other is held whole.
MAX_WHOLE_BYTES = 2**29

_NAMES = {
    **{name: name for name in ("frame", "chirp", "transmitter", "receiver", "sample")},
    "rx": "receiver",
    "channel": "receiver",
    "antenna": "receiver",
    "tx": "transmitter",
    "iq": "part",
    "qi": "part",
}
_NPY_MAGIC = b"\x93NUMPY"
_NPY_PREAMBLE_BYTES = 12
_MAX_NPY_HEADER_BYTES = 2**16
_MIN_SAMPLES = 16
_MAX_CHANNELS = 256


def parse_axes(axes: str | Sequence[str]) -> list[str]:
    """Names as people write them: a list, or text with commas or spaces; singular or plural."""
    given = re.findall(r"[^\s,]+", axes) if isinstance(axes, str) else axes
    if not isinstance(given, list | tuple) or not all(isinstance(each, str) for each in given):
        raise InputError(f'axes is {axes!r}; give names, such as "frame,receiver,chirp,sample"')
    names = [options.choice("axes", each.lower().removesuffix("s"), _NAMES) for each in given]
    meant = [_NAMES[name] for name in names]
    if "sample" not in meant or len(set(meant)) < len(meant):
        raise InputError(f"axes is {axes!r}; name sample, and no axis twice")
    return names


class Cube:
    """Turns arrays with these axes into frames. The first frame settles how zero is written."""

    def __init__(self, axes: str | Sequence[str]) -> None:
        names = parse_axes(axes)
        self._axes, self._q_first = [_NAMES[name] for name in names], "qi" in names
        self._zero: float | None = None
        self._wrapped = False
        self._frames = 0

    def check(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        if dtype.kind not in "iufc":
            raise InputError("the array does not hold numbers")
        if len(shape) != len(self._axes):
            raise InputError(
                f"the array has the shape {shape}, but {len(self._axes)} axes are named"
            )
        lengths = dict(zip(self._axes, shape, strict=True))
        lengths.pop("frame", None)
        if "part" in lengths and (lengths["part"] != 2 or dtype.kind == "c"):
            raise InputError(f"axis iq must hold two real numbers, but the shape is {shape}")
        if lengths["sample"] < _MIN_SAMPLES or 0 in lengths.values():
            raise InputError(
                f"the shape {shape} leaves a chirp under {_MIN_SAMPLES} samples; check the axes"
            )
        if lengths.get("receiver", 1) * lengths.get("transmitter", 1) > _MAX_CHANNELS:
            raise InputError(f"the shape {shape} has over {_MAX_CHANNELS} channels; check the axes")
        if 2 * math.prod(lengths.values()) > MAX_BODY_BYTES:
            raise InputError(
                f"the shape {shape} makes a frame of over 8 million samples; is an axis the frame?"
            )

    @property
    def frame_axis(self) -> int | None:
        return self._axes.index("frame") if "frame" in self._axes else None

    def frames(self, array: NDArray[Any]) -> Iterator[IfFrame]:
        """Raises InputError if the array does not fit the axes, or holds what is no sample."""
        if array.ndim > len(self._axes):
            array = array.squeeze()
        self.check(array.shape, array.dtype)
        names = [name for name in self._axes if name != "frame"]
        for words in [array] if self.frame_axis is None else np.moveaxis(array, self.frame_axis, 0):
            axes = list(zip(names, words.shape, strict=True))
            if words.dtype.kind == "c":
                words, axes = np.stack([words.real, words.imag], axis=-1), [*axes, ("part", 2)]
            try:
                samples, packing = arranged(self._signed(words), axes, self._q_first)
            except ValueError:
                raise InputError(f"frame {self._frames} holds NaN, or numbers over 1e12") from None
            yield IfFrame(sequence=self._frames, samples=samples, packing=packing)
            self._frames += 1

    def _signed(self, words: NDArray[Any]) -> NDArray[Any]:
        """Words that are never negative are offset binary, or two's complement read unsigned."""
        if self._zero is None:
            self._zero = 0.0
            if 0 <= words.min() < words.max() < 2**16:
                self._wrapped = bool(
                    words.max() > 3 * 2**14 and np.median(np.abs(words - 32768.0)) > 2**14
                )
                if not self._wrapped:
                    self._zero = 2.0 ** round(math.log2(words.mean()))
        if self._wrapped:
            words = (words + 32768.0) % 2**16 - 32768.0
        return words - self._zero if self._zero else words


class CubeDecoder(Decoder):
    """`variable` picks among several arrays of a MATLAB file.

    A .npy whose frames follow each other is decoded as it comes. Any other file is decoded once
    `file_bytes` have come, or when it ends.
    """

    def __init__(
        self,
        *,
        axes: str | Sequence[str],
        variable: str | None = None,
        file_bytes: int | None = None,
    ) -> None:
        self.waveform = Waveform()
        self._cube = Cube(axes)
        self._variable = variable
        self._file_bytes = file_bytes and options.whole("file_bytes", file_bytes, 1, 2**62)
        self._held = bytearray()
        self._cutter: Cutter | None = None
        self._shape: tuple[int, ...] = ()
        self._dtype, self._fortran = "", False

    def feed(self, data: bytes) -> list[Sample]:
        return self._decode(data, at_end=False)

    def finish(self) -> list[Sample]:
        frames = self._decode(b"", at_end=True)
        self.skipped_bytes += self._cutter.drop() if self._cutter else 0
        return frames

    def _decode(self, data: bytes, *, at_end: bool) -> list[Sample]:
        frames: list[Sample] = []
        if self.complaint:
            self.skipped_bytes += len(data)
            return frames
        try:
            for array in self._arrays(data, at_end):
                frames.extend(self._cube.frames(array))
        except InputError as error:
            self.complaint = str(error)
            self.skipped_bytes += len(self._held)
            self._held.clear()
        return frames

    def _arrays(self, data: bytes, at_end: bool) -> Iterator[NDArray[Any]]:
        if self._cutter is None:
            self._held += data
            if self._held.startswith(_NPY_MAGIC):
                data = self._begin_npy(at_end)
            elif len(self._held) >= len(_NPY_MAGIC) and not self._held.startswith(b"MATLAB"):
                raise InputError("not a NumPy .npy file or a MATLAB .mat file")
            elif len(self._held) > MAX_WHOLE_BYTES:
                raise InputError(f"a MATLAB file is limited to {MAX_WHOLE_BYTES >> 20} MB")
            elif self._held and (at_end or len(self._held) == self._file_bytes):
                yield _matlab_array(bytes(self._held), self._variable)
                self._held.clear()
        for piece in self._cutter.feed(data) if self._cutter else ():
            yield np.frombuffer(piece, self._dtype).reshape(
                self._shape, order="F" if self._fortran else "C"
            )

    def _begin_npy(self, at_end: bool) -> bytes:
        """Reads the header once it has all come, and gives the bytes after it."""
        held = self._held
        first = held[6:7] == b"\x01"
        start = (
            (10 + int.from_bytes(held[8:10], "little"))
            if first
            else (12 + int.from_bytes(held[8:12], "little"))
        )
        if len(held) < max(min(start, _MAX_NPY_HEADER_BYTES), _NPY_PREAMBLE_BYTES) and not at_end:
            return b""
        read = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        try:
            with warnings.catch_warnings(action="ignore"):
                shape, self._fortran, dtype = read(io.BytesIO(held[8:start]))
        except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError):
            raise InputError("the header of the .npy file is damaged") from None
        self._cube.check(shape, dtype)
        # A recorder that is stopped short leaves the count of frames at zero, so it is not used.
        if (slowest := len(shape) - 1 if self._fortran else 0) == self._cube.frame_axis:
            shape = (*shape[:slowest], 1, *shape[slowest + 1 :])
        if min(shape) < 1 or math.prod(shape) * dtype.itemsize > MAX_WHOLE_BYTES:
            raise InputError(
                f"the array is empty, or over {MAX_WHOLE_BYTES >> 20} MB without frames first"
            )
        self._shape, self._dtype = shape, dtype.str
        self._cutter, self._held = Cutter(math.prod(shape) * dtype.itemsize), bytearray()
        return bytes(held[start:])


def _matlab_array(content: bytes, variable: str | None) -> NDArray[Any]:
    # Imported late: the base install cannot read MATLAB files.
    from nextlook.firmware_iface.devices.matlab import variables_in

    variables = variables_in(io.BytesIO(content), MAX_WHOLE_BYTES).items()
    arrays = {
        name: each for name, each in variables if each is not None and each.dtype.kind in "iufc"
    }
    large = [name for name, array in arrays.items() if array.size >= _MIN_SAMPLES]
    if variable is None and len(large) == 1:
        return arrays[large[0]]
    if str(variable).lower() not in arrays:
        raise InputError(
            f"give option variable, as one of: {', '.join(large) or 'none is an array'}"
        )
    return arrays[str(variable).lower()]
