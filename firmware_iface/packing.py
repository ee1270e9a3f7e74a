"""How a radar with several channels orders the words of one chirp."""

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
        return math.prod(length for name, length in self.axes if name == axis)

    @property
    def words(self) -> int:
        return math.prod(length for _, length in self.axes)

    def unpack(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Rows of words as rows × transmitters × receivers × samples."""
        order = sorted(range(len(self.axes)), key=lambda each: _ORDER.index(self.axes[each][0]))
        words = rows.reshape(-1, *(length for _, length in self.axes))
        words = words.transpose(0, *(1 + each for each in order))
        if self.count("part") == 2:
            first, second = words[..., 0], words[..., 1]
            i, q = (second, first) if self.q_first else (first, second)
            words = np.multiply(q, np.complex64(1j), dtype=np.complex64, order="C")
            words += i
        shape = len(rows), *(self.count(axis) for axis in _ORDER[:3])
        return words.reshape(shape)
