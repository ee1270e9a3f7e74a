"""A return's outline in decibels, scaled down so that a strong echo hides its gain."""

import functools
import math

import numpy as np

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.dsp.detect import SPAN_BINS

# Bins this far under the echo's bright ones are sidelobes and spray, and no part of its width.
_FAINTEST_SHARE = 1 / 300
# Sixteen chirps of plain noise seldom stand further over their floor than this at both ends.
_NOISE_PEAK, _END_BINS = 0.7, 32
# An echo with this share of its power in the usual span is taken to lie wholly within it.
_SMALL_SHARE = 0.9
# The logarithm would magnify the dips in the noise.
_DEEPEST_DIP = 0.7
# A quadratic B-spline, as powers of the fraction × taps. It blurs alike at every fraction of a bin.
_SPLINE = np.array([[0.125, 0.75, 0.125], [-0.5, 0, 0.5], [0.5, -1, 0.5]], np.float32)


def over_spikes(over_floor: Floats) -> tuple[Floats, Floats]:
    """The windows against a floor that is raised to sink the sea's spikes, and that rise.

    A boat in a spiky sea then looks like the same boat further off. The spikes are judged at the
    window's quieter end, for the boat or a neighbour may reach into the other.
    """
    ends = over_floor[:, :_END_BINS], over_floor[:, -_END_BINS:]
    highest = np.minimum(np.maximum.reduce(ends[0], 1), np.maximum.reduce(ends[1], 1))
    rise = np.maximum((highest - 1) / _NOISE_PEAK, 1)
    # The spikier the sea, the further its next spike may pass those that were seen.
    rise *= np.minimum(np.maximum(rise / 4, 1), 2.5)
    return (over_floor - 1) / rise[:, None] + 1, rise


def strength(over_floor: Floats) -> tuple[Floats, Floats]:
    """Each echo's typical bin in dB over the floor, and how much each bin belongs to the echo.

    It is a mean of decibels, which one glint hardly moves. The weights are the fourth root of
    power, which found the same middle most often in measured training looks.
    """
    echo = np.maximum(over_floor - 1, 1)
    if (outer := (echo.shape[1] - SPAN_BINS) // 2) > 0:
        # A window that is wide for the sake of ships would give a small boat more sea to mistake.
        within = np.add.reduce(echo[:, outer:-outer] - 1, 1)
        small = within >= _SMALL_SHARE * np.add.reduce(echo - 1, 1)
        echo[small, :outer] = echo[small, -outer:] = 1
    root = np.sqrt(echo - 1) + 1e-6
    rough = np.square(np.vecdot(root, root) / np.add.reduce(root, 1))
    least = np.maximum(rough * _FAINTEST_SHARE, 1)
    weights = np.sqrt(np.sqrt(np.maximum(echo - least[:, None], 0)))
    # With nothing over the noise, the strongest bin stands for the echo.
    weights[:, weights.shape[1] // 2] += 1e-3
    weights /= np.add.reduce(weights, 1, keepdims=True)
    return 10 * np.vecdot(weights, np.log10(echo)), weights


def centre_and_width(weights: Floats) -> tuple[Floats, Floats]:
    """The echo's middle and its root-mean-square half width, in bins from the window's middle."""
    centre, square = weights.dot(_powers(weights.shape[1])).T
    return centre, np.sqrt(np.maximum(square - centre * centre, 0) + 1)


def outline(
    over_floor: Floats, excess_db: Floats, centre: Floats, spacing: Floats, bins: int
) -> Floats:
    """Log power at points `spacing` bins apart about the centre, with the echo `excess_db` down."""
    looks, span = over_floor.shape
    # A weak echo is never scaled up, for that would magnify its noise.
    scale = np.minimum(10 ** (excess_db / -10), 1)[:, None]
    logged = np.log(np.maximum((over_floor - 1) * scale + 1, _DEEPEST_DIP))
    place = (centre + span // 2)[:, None] + spacing[:, None] * _offsets(bins)
    place = np.minimum(np.maximum(place, 1), span - 2)
    nearest = np.rint(place)
    fraction = place - nearest
    index: Ints = nearest.astype(np.intp) + np.arange(-1, looks * span - 1, span)[:, None]
    flat = logged.ravel()
    taps = np.array([flat.take(index), flat[1:].take(index), flat[2:].take(index)])
    level, slope, curve = _SPLINE.dot(taps.reshape(3, -1)).reshape(taps.shape)
    shape: Floats = level + fraction * (slope + fraction * curve)
    return shape


def spectrum(shape: Floats, bins: int, terms: int) -> Floats:
    """The first Fourier magnitudes of the middle `bins`, which no shift of the echo changes."""
    first = (shape.shape[1] - bins) // 2
    parts: Floats = shape[:, first : first + bins].dot(_fourier(bins, terms))
    return np.abs(parts.view(np.complex64))


@functools.cache
def _powers(span: int) -> Floats:
    return np.asarray(np.power.outer(np.arange(span) - span // 2, [1, 2]), np.float32)


@functools.cache
def _offsets(bins: int) -> Floats:
    return np.arange(bins, dtype=np.float32) - np.float32((bins - 1) / 2)


@functools.cache
def _fourier(bins: int, terms: int) -> Floats:
    # Half as large again as the outline, which weighs them so in the principal components.
    basis = np.fft.rfft(np.eye(bins))[:, 1 : terms + 1] * (1.5 / math.sqrt(bins))
    return np.ascontiguousarray(basis, np.complex64).view(np.float32)
