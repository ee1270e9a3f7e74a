"""Where to put the beam: a little to each side of a boat in turn, or all about one that is lost."""

import math
from statistics import NormalDist

import numpy as np

from nextlook.onboard.base.arrays import Complexes, Floats
from nextlook.onboard.tracking.forecast import LOSS_DB, Forecast
from nextlook.onboard.tracking.kalman import Track

# The least and most dither, in beamwidths. At a fifth, the echo loses 1 dB, and an error of a
# tenth makes the two sides differ by 2 dB. Height changes slowly, so it needs less.
_LEAST_DITHER, _MOST_DITHER = 0.13 + 0.06j, 0.22
# After an echo that may have come from anywhere in the beam.
_BOLD_DITHER = 0.3
# An echo this far under its best came from well to one side, and the next look must be as far out.
_FAINT_DB = 14.0
#: A gimbal needs about this long to settle, so a fast radar keeps each aim for several frames.
DWELL_S = 0.7
# A boat may fade, or be hidden, so an empty frame does not rule its place out, nor for ever.
_DETECTION_CHANCE, _MEMORY, _CUE_MEMORY = 0.95, 0.85, 0.97
# The chance that a boat is hidden for a whole search, by a wave, a quay or another vessel.
_HIDDEN = 0.05
# How far off its axis the beam still finds a boat, in beamwidths.
_SWEEP = 0.95
# A boat at rest can wait, whereas one under way is harder to find with every frame.
_URGENCY = np.array([0.3, 1, 1, 1])
# It would outrun a search in two dimensions, so for it the altitude is taken to be nearly right.
_HEIGHT_SHARES = np.array([[1], [0.4], [0.4], [0.4]])


def _normal_lattice(count: int, step: int) -> Complexes:
    """Points that are spread evenly over a two-dimensional Gaussian, the first at its centre."""
    normal = np.array([NormalDist().inv_cdf((index + 0.5) / count) for index in range(count)])
    index = np.arange(count)
    right, down = (normal[(index * each + count // 2) % count] for each in (1, step))
    return np.asarray(right + 1j * down)


# Fibonacci numbers give the most even lattice.
_SAMPLES = _normal_lattice(233, 144)
# A miss suggests that the filter is wrong, so the search has longer tails, and a least width.
_SAMPLES.real *= 1 + 0.1 * _SAMPLES.real**2
_SAMPLES.imag *= 1 + 0.05 * _SAMPLES.imag**2
_LEAST_SPREAD = 0.5
# So many samples lie within one beam that only some need be tried as its centre.
_TRIED_EVERY = 10


class Pointer:
    """Chooses the beam's offsets from one track, in the units of `Forecast`."""

    def __init__(self) -> None:
        self._turn = 0
        self._turned_s = -np.inf
        self._offset = 0j
        #: For each sample of each mode, the chance that the boat was missed if it is there.
        self._unswept: Floats | None = None
        self._loss_db: float | None = None

    def found(self, loss_db: float) -> None:
        if self._unswept is not None:
            self._turned_s = -np.inf
        self._unswept, self._loss_db = None, loss_db

    def missed(self, forecast: Forecast, beam: complex, held: bool) -> None:
        """`held` is whether the boat had a firm track, so that a fade is the likelier cause."""
        memory = _MEMORY if held else _CUE_MEMORY
        before = 1.0 if self._unswept is None else self._unswept**memory
        self._unswept = before * (1 - _DETECTION_CHANCE * _covers(_samples(forecast) - beam))

    def narrowed(self, forecast: Forecast) -> Track | None:
        """The forecast's track, less the places where the beam found nothing, if there are any."""
        if self._unswept is None:
            return None
        right = _samples(forecast).real.reshape(-1, len(_SAMPLES))
        weights = self._unswept.reshape(right.shape) + _HIDDEN
        means = np.average(right, 1, weights)
        variances = np.average((right - means[:, None]) ** 2, 1, weights)
        # A boat at rest cannot have gone further than its own filter allows.
        means[0], variances[0] = forecast.places[0].real, forecast.sigmas[0].real ** 2
        return forecast.narrowed(weights.mean(axis=1), means, variances)

    def offset(self, forecast: Forecast) -> complex:
        """For the frame that `forecast` is of."""
        if abs(forecast.track.time_s - self._turned_s) >= DWELL_S:
            self._turn, self._turned_s = self._turn + 1, forecast.track.time_s
            self._offset = (
                self._dither(forecast) if self._unswept is None else self._sweep(forecast)
            )
        return self._offset

    def _dither(self, forecast: Forecast) -> complex:
        """Left and right in turn, and up and down at half that pace, so that each can be told."""
        if self._loss_db is None:
            return 0j
        sigma = forecast.sigma
        most = _MOST_DITHER
        if self._loss_db > _FAINT_DB:
            most = _BOLD_DITHER if self._loss_db == math.inf else (self._loss_db / LOSS_DB) ** 0.5
        right = min(max(sigma.real, _LEAST_DITHER.real), most)
        down = min(max(sigma.imag, _LEAST_DITHER.imag), most, _BOLD_DITHER)
        return complex(right * (-1) ** self._turn, down * (-1) ** (self._turn // 2))

    def _sweep(self, forecast: Forecast) -> complex:
        """The direction that is now likeliest to find the boat."""
        samples = _samples(forecast)
        weights = np.repeat(_URGENCY * forecast.modes, len(_SAMPLES)) * self._unswept
        tried = samples[self._turn % _TRIED_EVERY :: _TRIED_EVERY]
        chances = _covers(tried[:, None] - samples).dot(weights)
        # The middle of what the best direction covers, which rounding cannot tip another way.
        covered = _covers(samples - tried[chances.round(6).argmax()]) * weights
        return complex(covered.dot(samples) / covered.sum())


def _samples(forecast: Forecast) -> Complexes:
    sigmas = np.array(forecast.sigmas)[:, None]
    spread = (
        np.hypot(sigmas.real, _LEAST_SPREAD) * _SAMPLES.real
        + 1j * _HEIGHT_SHARES * sigmas.imag * _SAMPLES.imag
    )
    return np.ravel(np.array(forecast.places)[:, None] + spread)


def _covers(offsets: Complexes) -> Floats:
    squared = (offsets.real**2 + offsets.imag**2) / _SWEEP**2
    covered: Floats = 1 / (1 + squared * squared * squared)
    return covered
