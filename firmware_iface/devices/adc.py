"""What the decoders of raw ADC samples share."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.packing import Packing

#: With I and Q, this top share of the range bins holds negative frequencies. TI's chips pass beat
#: frequencies up to 0.9 of the sample rate.
NEGATIVE_SHARE = 0.1
#: Squares and sums of these still fit in float32.
MAX_SAMPLE = 1e12

_ORDER = ("chirp", "transmitter", "receiver", "sample", "part")


class Waveform(TypedDict, total=False):
    """The keys of `[radar]` that a device's own settings state."""

    carrier_hz: float
    bandwidth_hz: float
    sample_rate_hz: float
    samples_per_chirp: int
    chirps: int
    chirp_interval_s: float
    frame_interval_s: float
    iq: bool
    receivers: int


class Cutter:
    """Cuts a stream into pieces of one size."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._held = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        if not self._held and len(data) == self.size:
            return [data]
        self._held += data
        whole = len(self._held) - len(self._held) % self.size
        with memoryview(self._held) as held:
            pieces = [bytes(held[at : at + self.size]) for at in range(0, whole, self.size)]
        del self._held[:whole]
        return pieces

    def drop(self) -> int:
        """Forget an unfinished piece, and say how long it was."""
        held, self._held = self._held, bytearray()
        return len(held)


def sign_extended(words: NDArray[Any], bits: int) -> NDArray[Any]:
    """Two's complement numbers that fill only the low bits of their words."""
    spare_bits = 8 * words.itemsize - bits
    return words << spare_bits >> spare_bits if spare_bits else words


def arranged(
    words: NDArray[Any],
    axes: Sequence[tuple[str, int]],
    q_first: bool = False,
    receiver: int | None = None,
) -> tuple[NDArray[Any], Packing | None]:
    """An `IfFrame`'s samples and packing, from one frame's real words with these axes.

    Raises ValueError if a word is too large, or not a number.
    """
    if words.dtype.kind == "f" and not (np.abs(words) < MAX_SAMPLE).all():
        raise ValueError("samples out of range")
    order = sorted(range(len(axes)), key=lambda each: _ORDER.index(axes[each][0]))
    counts = Packing(tuple(axes))
    cube = words.reshape([length for _, length in axes]).transpose(order)
    cube = cube.reshape([counts.count(axis) for axis in _ORDER])
    if receiver is not None:
        cube = cube[:, :, receiver, None]
    cube = cube[..., ::-1] if q_first else cube
    chirps, transmitters, receivers, _, parts = cube.shape
    single = transmitters == receivers == 1
    keeps_int16 = cube.dtype.name == "int16" and not (single and parts == 2)
    rows = np.ascontiguousarray(cube, np.int16 if keeps_int16 else np.float32).reshape(chirps, -1)
    if single:
        return rows.view(np.complex64) if parts == 2 else rows, None
    return rows, Packing(tuple(zip(_ORDER[1 : 3 + parts], cube.shape[1:], strict=False)))
