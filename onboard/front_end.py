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
# Samples are turned into floats this many at a time, to be multiplied while still in cache.
_CACHED_SAMPLES = 40_000
# The walk over a burst is rounded to this, far inside a bin, so that its ramps can be reused.
_WALK_STEP_BINS = 0.2
# Those of a wide gate are seldom needed twice, and would swell the cache to megabytes.
_MAX_KEPT_WEIGHTS = 8000
_FULL_SCALE = 32767


def bin_count(samples: NDArray[Any]) -> int:
    """Real samples cannot tell positive from negative beat frequencies, and so give half."""
    return int(samples.shape[1] if samples.dtype.kind == "c" else samples.shape[1] // 2)


def is_clipped(samples: NDArray[Any]) -> bool:
    """Whether a 16-bit ADC saturates, which fills the profile with targets that are not there."""
    middle = samples[len(samples) // 2]
    if middle.dtype != np.int16 or -_FULL_SCALE < middle.min() <= middle.max() < _FULL_SCALE:
        return False
    clipped = (middle >= _FULL_SCALE) | (middle <= -_FULL_SCALE)
    return int(np.count_nonzero(clipped)) > len(middle) // 1000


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
    weights = _weights if series.size <= _MAX_KEPT_WEIGHTS else _weights.__wrapped__
    aligned = series * weights(length, block, chirps, round(walk_bins * chirps / _WALK_STEP_BINS))
    spectra = np.fft.fft(aligned.astype(np.complex64, copy=False), norm="forward")
    squares = np.square(spectra.view(np.float32)).sum(axis=0)
    power: Floats = (squares[::2] + squares[1::2]).take(
        np.arange(gate.start, gate.stop) % (length // block)
    )
    power /= chirps * _filter_gain(length, block, len(gate))
    return power


@functools.lru_cache(maxsize=64)
def _block_length(length: int, gate_bins: int) -> int:
    longest = min(length // (_OVERSAMPLING * max(gate_bins, 128)), _CACHED_SAMPLES)
    return next((block for block in range(longest, 2 * _TAPS, -1) if length % block == 0), 1)


@functools.lru_cache(maxsize=16)
def _low_pass(block: int) -> Floats:
    taps = np.kaiser(_TAPS * block, _KAISER_BETA)
    return taps / float(taps.sum())


@functools.lru_cache(maxsize=32)
def _band_pass(length: int, block: int, centre_bin: int) -> NDArray[np.complex64]:
    turns = np.arange(_TAPS * block) * (centre_bin / length)
    taps = (_low_pass(block) * np.exp(-2j * np.pi * turns)).reshape(_TAPS, block).T
    return np.ascontiguousarray(taps, np.complex64)


def _decimate(samples: NDArray[Any], block: int, centre_bin: int) -> Complexes:
    """Band-pass each chirp about `centre_bin` and keep one sample per block.

    The last few of each chirp run into the next one; the window gives them no weight.
    """
    taps = _band_pass(samples.shape[1], block, centre_bin)
    blocks = samples.reshape(-1, block)
    count = len(blocks)
    parts = np.empty((count + _TAPS, _TAPS), np.complex64)
    parts[count:] = 0
    if samples.dtype.kind == "c":
        parts[:count] = blocks @ taps
    else:
        real_taps, real_parts = taps.view(np.float32), parts[:count].view(np.float32)
        step = _CACHED_SAMPLES // block
        for start in range(0, count, step):
            rows = slice(start, start + step)
            blocks[rows].astype(np.float32).dot(real_taps, out=real_parts[rows])
    series: Complexes = parts[:count, 0] + parts[1 : 1 + count, 1]
    for tap in range(2, _TAPS):
        series += parts[tap : tap + count, tap]
    return series.reshape(len(samples), -1)


@functools.lru_cache(maxsize=10)
def _weights(length: int, block: int, chirps: int, walk_steps: int) -> Complexes:
    """The Hann window at each kept sample, times the phase ramps that undo the walk."""
    span = _TAPS * block if block > 1 else 1
    starts = np.arange(0, length, block)
    fraction = ((starts + (span - 1) / 2) / length).astype(np.float32)
    window = 2 * np.sin(np.pi * fraction) ** 2 * (starts + span <= length)
    shift_bins = (np.arange(chirps) - (chirps - 1) / 2) * (walk_steps * _WALK_STEP_BINS / chirps)
    phase_rad = np.outer(shift_bins.astype(np.float32), -2 * np.pi * (fraction - 0.5))
    weights = np.empty(phase_rad.shape, np.complex64)
    weights.real, weights.imag = window * np.cos(phase_rad), window * np.sin(phase_rad)
    return weights


@functools.lru_cache(maxsize=64)
def _filter_gain(length: int, block: int, gate_bins: int) -> Floats:
    if block == 1:
        return np.ones(1, np.float32)
    response = np.abs(np.fft.fft(_low_pass(block), length)) ** 2
    return response[np.arange(gate_bins) - gate_bins // 2].astype(np.float32)
