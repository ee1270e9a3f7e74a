"""How a radar with several channels orders the words of one chirp."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ORDER = ("transmitter", "receiver", "sample", "part")


@dataclass(frozen=True, slots=True)
class Packing:
    """The axes of a chirp's words, slowest first, each with its length.

    `part` is I and Q. `sample` may come twice, as where I I Q Q holds two samples. Frames keep
    the radar's own order because sums over chirps can be taken in any order, and only those few
    sums need then be unpacked.
    """

    axes: tuple[tuple[str, int], ...]
    q_first: bool = False

    def count(self, axis: str) -> int:
        return _count(self.axes, axis)

    @property
    def words(self) -> int:
        return math.prod(length for _, length in self.axes)

    def unpack(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Rows of real words as rows × transmitters × receivers × samples."""
        places = _places(self)
        words = rows.take(places, axis=1, mode="clip")
        if places.shape[-1] == 2:
            words = words.astype(np.float32, copy=False).view(np.complex64)
        return words[..., 0]


@functools.lru_cache(maxsize=64)
def _count(axes: tuple[tuple[str, int], ...], axis: str) -> int:
    return math.prod(length for name, length in axes if name == axis)


@functools.lru_cache(maxsize=8)
def _places(packing: Packing) -> NDArray[np.intp]:
    """Where each word lies in a row, by transmitter, receiver, sample and part."""
    names, lengths = zip(*packing.axes, strict=True)
    order = sorted(range(len(names)), key=lambda each: _ORDER.index(names[each]))
    places = np.arange(packing.words).reshape(lengths).transpose(order)
    places = places.reshape([packing.count(axis) for axis in _ORDER])
    return np.ascontiguousarray(places[..., ::-1] if packing.q_first else places)
