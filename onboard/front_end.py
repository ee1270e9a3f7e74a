"""IF samples to a range profile: window, FFT, alignment of the chirps, mean power."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.onboard.arrays import Complexes, Floats

# A Kaiser filter six blocks long, on a band oversampled twice, keeps aliases below -100 dB.
_TAPS = 6
_OVERSAMPLING = 2
_KAISER_BETA = 14.0


def bin_count(samples: NDArray[Any]) -> int:
    """Real samples cannot tell positive from negative beat frequencies, and so give half."""
    return int(samples.shape[1] if np.iscomplexobj(samples) else samples.shape[1] // 2)


def range_profile(
    samples: NDArray[Any], walk_bins: float = 0.0, gate: range | None = None
) -> Floats:
    """Mean power in each bin of `gate` (default: all), as it stood in the middle of the burst.

    `walk_bins` is how far the echo moves outward from one chirp to the next. A complex tone of
    amplitude A has power A². A narrow gate is filtered out and decimated first, which gives the
    same bins for a fraction of the work.
    """
    chirps, length = samples.shape
    gate = range(bin_count(samples)) if gate is None else gate
    block = _block_length(length, len(gate))
    series = _decimate(samples, block, gate.start + len(gate) // 2) if block > 1 else samples
    window, turn_rad = _window(length, block)

    shift_bins = (np.arange(chirps, dtype=np.float32) - (chirps - 1) / 2) * np.float32(walk_bins)
    phase_rad = shift_bins[:, None] * turn_rad
    aligned = np.empty(phase_rad.shape, np.complex64)
    aligned.real, aligned.imag = np.cos(phase_rad), np.sin(phase_rad)
    aligned *= series * window

    spectra = np.fft.fft(aligned, length // block, norm="forward").view(np.float32)
    squares = np.einsum("ij,ij->j", spectra, spectra)
    power: Floats = (squares[::2] + squares[1::2]).take(
        np.arange(gate.start, gate.stop), mode="wrap"
    )
    return np.asarray(power / (chirps * _filter_gain(length, block, len(gate))))


@functools.lru_cache(maxsize=64)
def _block_length(length: int, gate_bins: int) -> int:
    longest = length // (_OVERSAMPLING * max(gate_bins, 128))
    return next((block for block in range(longest, 2 * _TAPS, -1) if length % block == 0), 1)


@functools.lru_cache(maxsize=16)
def _low_pass(block: int) -> Floats:
    taps = np.kaiser(_TAPS * block, _KAISER_BETA)
    return taps / float(taps.sum())


def _decimate(samples: NDArray[Any], block: int, centre_bin: int) -> Complexes:
    """Band-pass each chirp about `centre_bin` and keep one sample per block."""
    chirps, length = samples.shape
    turns = np.arange(_TAPS * block) * (centre_bin / length)
    taps = (_low_pass(block) * np.exp(-2j * np.pi * turns)).reshape(_TAPS, block).T
    taps = np.ascontiguousarray(taps, np.complex64)
    blocks = samples.reshape(chirps, -1, block)
    parts = np.empty((chirps, length // block, _TAPS), np.complex64)
    if np.iscomplexobj(samples):
        np.matmul(blocks, taps, out=parts)
    else:
        # Two chirps at a time, so that their float copy is still in cache when multiplied.
        for pair in range(0, chirps, 2):
            rows = slice(pair, pair + 2)
            floats = blocks[rows].astype(np.float32)
            np.matmul(floats, taps.view(np.float32), out=parts[rows].view(np.float32))
    count = length // block - _TAPS + 1
    series: Complexes = parts[:, :count, 0] + parts[:, 1 : 1 + count, 1]
    for tap in range(2, _TAPS):
        series += parts[:, tap : tap + count, tap]
    return series


@functools.lru_cache(maxsize=16)
def _window(length: int, block: int) -> tuple[Floats, Floats]:
    """The Hann window at each kept sample, and the phase there that shifts a tone one bin in."""
    span = _TAPS * block if block > 1 else 1
    fraction = (np.arange(0, length - span + 1, block) + (span - 1) / 2) / length
    window = 2 * np.sin(np.pi * fraction) ** 2
    return window.astype(np.float32), (-2 * np.pi * (fraction - 0.5)).astype(np.float32)


@functools.lru_cache(maxsize=64)
def _filter_gain(length: int, block: int, gate_bins: int) -> Floats:
    if block == 1:
        return np.ones(1, np.float32)
    response = np.abs(np.fft.fft(_low_pass(block), length)) ** 2
    return response[np.arange(gate_bins) - gate_bins // 2].astype(np.float32)
