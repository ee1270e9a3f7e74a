"""IF samples to a range profile: window, FFT, alignment of the chirps, mean power."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.samples import IfFrame
from nextlook.onboard.base.arrays import Bools, Complexes, Floats
from nextlook.onboard.dsp.radar import HANN_NOISE_BINS

# A Kaiser filter six blocks long, on a band oversampled twice, keeps aliases below -100 dB.
_TAPS = 6
_OVERSAMPLING = 2
_KAISER_BETA = 14.0
# Samples are turned into floats this many at a time, to be multiplied while still in cache.
_CACHED_SAMPLES = 80_000
# The walk over a burst is rounded to this, far inside a bin, so that its ramps can be reused.
_WALK_STEP_BINS = 0.2
# Those of a wide gate are seldom needed twice, and would swell the cache to megabytes.
_MAX_KEPT_WEIGHTS = 8000
_FULL_SCALE = 32767
# Working receivers' noise agrees within a few decibels. One 10 dB off is broken; at 40 dB under
# the loudest it is silent, however many others are too.
_UNLIKE_RATIO = 10.0
_SILENT_RATIO = 1e-4


def bin_count(frame: IfFrame) -> int:
    """Real samples cannot tell positive from negative beat frequencies, and so give half."""
    return frame.samples_per_chirp if frame.iq else frame.samples_per_chirp // 2


def is_clipped(frame: IfFrame) -> bool:
    """Whether a 16-bit ADC saturates, which fills the profile with targets that are not there."""
    middle = frame.samples[len(frame.samples) // 2, None]
    if middle.dtype != np.int16 or -_FULL_SCALE < middle.min() <= middle.max() < _FULL_SCALE:
        return False
    channels = frame.unpack(middle).reshape(-1, frame.samples_per_chirp)
    # A dead receiver may rest at full scale, and is left out of the profile anyway.
    if (varying := (channels != channels[:, :1]).any(axis=1)).any():
        channels = channels[varying]
    clipped = (np.abs(channels.real + 0.0) >= _FULL_SCALE) | (np.abs(channels.imag) >= _FULL_SCALE)
    return bool(np.count_nonzero(clipped) > clipped.size // 1000)


def live_channels(profiles: Floats) -> Bools:
    """Which channels work, from a profile of each: a broken one's noise is unlike the others'."""
    floors = np.sort(profiles)[:, profiles.shape[1] // 2].tolist()
    if max(floors) <= _UNLIKE_RATIO * min(floors):
        return np.ones(len(floors), bool)
    sounding = sorted(floor for floor in floors if floor >= _SILENT_RATIO * max(floors))
    usual = sounding[len(sounding) // 2]
    return np.array([usual / _UNLIKE_RATIO <= floor <= usual * _UNLIKE_RATIO for floor in floors])


def mean_profile(
    frame: IfFrame, walk_bins: float = 0.0, gate: range | None = None
) -> tuple[Floats, int]:
    """`range_profile`, averaged over the channels that work, and how many powers that averages."""
    if frame.packing is None:
        return range_profile(frame.samples, walk_bins, gate), len(frame.samples)
    cube = frame.unpack(frame.samples).reshape(len(frame.samples), -1, frame.samples_per_chirp)
    profiles = np.array([range_profile(each, walk_bins, gate) for each in cube.swapaxes(0, 1)])
    profiles = profiles[live_channels(profiles)]
    return profiles.mean(axis=0), len(profiles) * len(cube)


def range_profile(
    samples: NDArray[Any], walk_bins: float = 0.0, gate: range | None = None
) -> Floats:
    """Mean power in each bin of `gate` (default: all), as it stood in the middle of the burst.

    `walk_bins` is how far the echo moves outward from one chirp to the next. A complex tone of
    amplitude A has power A². A narrow gate is filtered out and decimated first, which gives the
    same bins for a fraction of the work.
    """
    chirps, length = samples.shape
    gate = gate or range(length if samples.dtype.kind == "c" else length // 2)
    block = _block_length(length, len(gate))
    series = _decimate(samples, block, gate.start + len(gate) // 2) if block > 1 else samples
    aligned = series * aligning_window(length, chirps, walk_bins, block)
    spectra = np.fft.fft(aligned.astype(np.complex64, copy=False), norm="forward").view(np.float32)
    squares = np.einsum("cb,cb->b", spectra, spectra)
    bins = np.arange(gate.start, gate.stop) % (length // block)
    power: Floats = (squares[::2] + squares[1::2]).take(bins)
    power /= _filter_gain(length, block, len(gate), chirps)
    return power


def aligning_window(length: int, chirps: int, walk_bins: float, block: int = 1) -> Complexes:
    """For every `block`th sample of each chirp: the window, times a ramp that undoes the walk."""
    steps = round(walk_bins * chirps / _WALK_STEP_BINS)
    if not steps:
        return _weights(length, block, 1, 0)
    weights = _weights if chirps * length // block <= _MAX_KEPT_WEIGHTS else _weights.__wrapped__
    # Walking inward is walking outward with the chirps in reverse order.
    return weights(length, block, chirps, abs(steps))[:: -1 if steps < 0 else 1]


@functools.lru_cache(maxsize=32)
def doppler_filters(chirps: int, first_bin: int, count: int) -> Complexes:
    """Rows that sum the chirps into Doppler bins, whose powers add up to A² for amplitude A."""
    turns = np.outer(np.arange(first_bin, first_bin + count), np.arange(chirps)) / chirps
    window = 2 * np.sin(np.pi * np.arange(chirps) / chirps) ** 2 / chirps / HANN_NOISE_BINS**0.5
    return np.asarray(window * np.exp(-2j * np.pi * turns), np.complex64)


@functools.lru_cache(maxsize=64)
def _block_length(length: int, gate_bins: int) -> int:
    longest = min(length // (_OVERSAMPLING * max(gate_bins, 128)), _CACHED_SAMPLES)
    return next((block for block in range(longest, 2 * _TAPS, -1) if length % block == 0), 1)


@functools.lru_cache(maxsize=16)
def _low_pass(block: int) -> Floats:
    taps = np.kaiser(_TAPS * block, _KAISER_BETA)
    return taps / float(taps.sum())


@functools.lru_cache(maxsize=32)
def _band_pass(length: int, block: int, centre_bin: int) -> Floats:
    turns = np.arange(_TAPS * block) * (centre_bin / length)
    taps = (_low_pass(block) * np.exp(-2j * np.pi * turns)).reshape(_TAPS, block)
    return np.stack([taps.real, taps.imag], axis=1, dtype=np.float32).reshape(-1, block)


def _decimate(samples: NDArray[Any], block: int, centre_bin: int) -> Complexes:
    """Band-pass each chirp about `centre_bin` and keep one sample per block.

    The filter is _TAPS blocks long, so output n is the sum over k of its piece k times block
    n + k. The last few of each chirp run into the next one; the window gives them no weight.
    """
    if samples.dtype.kind == "c":
        return _decimate(samples.real, block, centre_bin) + np.complex64(1j) * _decimate(
            samples.imag, block, centre_bin
        )
    pieces, blocks = _band_pass(samples.shape[1], block, centre_bin), samples.reshape(-1, block)
    count, step = len(blocks), _CACHED_SAMPLES // block
    # The real and imaginary part of every piece times every block, and zeros past the last block.
    products = np.empty((2 * _TAPS, count + _TAPS), np.float32)
    products[:, count:] = 0
    for start in range(0, count, step):
        rows = slice(start, min(start + step, count))
        np.matmul(pieces, blocks[rows].astype(np.float32).T, out=products[:, rows])
    total = products[:2, :count]
    for k in range(1, _TAPS):
        total += products[2 * k : 2 * k + 2, k : k + count]
    series = np.empty(count, np.complex64)
    series.real, series.imag = total
    return series.reshape(len(samples), -1)


@functools.lru_cache(maxsize=10)
def _weights(length: int, block: int, chirps: int, walk_steps: int) -> Complexes:
    """The Hann window at each kept sample, times the phase ramps that undo the walk."""
    window, ramp_rad = _window(length, block)
    half = (chirps + 1) // 2
    shift_bins = (np.arange(half) - (chirps - 1) / 2) * (walk_steps * _WALK_STEP_BINS / chirps)
    phase_rad = shift_bins.astype(np.float32)[:, None] * ramp_rad
    weights = np.empty((chirps, len(window)), np.complex64)
    weights.real[:half], weights.imag[:half] = (
        window * np.cos(phase_rad),
        window * np.sin(phase_rad),
    )
    # The later chirps are shifted as far the other way.
    np.conjugate(weights[: chirps - half][::-1], out=weights[half:])
    return weights


@functools.lru_cache(maxsize=8)
def _window(length: int, block: int) -> tuple[Floats, Floats]:
    """At each kept sample: the Hann window, and the phase that shifts a chirp by one bin."""
    span = _TAPS * block if block > 1 else 1
    starts = np.arange(0, length, block)
    fraction = ((starts + (span - 1) / 2) / length).astype(np.float32)
    window = 2 * np.sin(np.pi * fraction) ** 2 * (starts + span <= length)
    return window, -2 * np.pi * (fraction - 0.5)


@functools.lru_cache(maxsize=64)
def _filter_gain(length: int, block: int, gate_bins: int, chirps: int) -> Floats:
    if block == 1:
        return np.full(1, chirps, np.float32)
    response = chirps * np.abs(np.fft.fft(_low_pass(block), length)) ** 2
    return np.asarray(response[np.arange(gate_bins) - gate_bins // 2], np.float32)
