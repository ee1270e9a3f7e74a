"""A Kalman filter for one boat, run for four kinds of motion at once.

The modes are at rest, steady, turning and surging. Each has its own state and covariance, and a
probability; this is the interacting multiple model filter of Blom and Bar-Shalom (1988). The
constants were chosen on simulated flights, and docs/tracking.md has the equations.
"""

import cmath
import functools
import math
from typing import NamedTuple

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.geo import Place
from nextlook.onboard.tracking.poses import Motion

#: The state: position in m, velocity in m/s, rate of turn in rad/s, the strength in dB that the
#: echo has in the middle of the beam, and how much higher the radar is than its altitude says.
NORTH, EAST, NORTHWARD, EASTWARD, TURN, STRENGTH, HEIGHT = range(7)
_SIZE = 7
_REST, _STEADY, _TURNING, _SURGING = _MODES = range(4)
_IDENTITY = np.eye(_SIZE)

# Half the boats met are at rest, most others make under 8 m/s, and a few make 20.
_FIRST_MODES = np.array([0.5, 0.25, 0.13, 0.12])
_FIRST_SIGMAS_MPS = np.array([0.15, 3.5, 6.0, 10.0])
# A helmsman turns at a few degrees a second, and holds that rate through the turn.
_TURN_SIGMA_RAD_PER_S = math.radians(2.5)
_TURN_LASTS_S = 150.0
# How long a boat keeps to each mode, and the mode that it takes next. Only a slow one can stop.
_MODE_LASTS_S = np.array([600.0, 50.0, 40.0, 15.0])
_NEXT_MODES = np.array([[0, 0, 0, 1], [0, 0, 0.85, 0.15], [0, 0.85, 0.05, 0.1], [0, 0.7, 0.3, 0]])
_STOPPING_MPS, _NEXT_IF_SLOW = 1.0, (0.8, 0, 0, 0.2)
# What is added to the doubt about a boat that has been missed: 4°/s of turn, and 1.5 m/s.
_DOUBT = np.zeros((len(_MODES), _SIZE, _SIZE))
_DOUBT[:, TURN, TURN] = math.radians(4.0) ** 2
_DOUBT[_SURGING, [NORTHWARD, EASTWARD], [NORTHWARD, EASTWARD]] = 1.5**2
# White acceleration in each mode: none, waves and current, the helm, and the throttle.
_ACCELERATIONS_M2_PER_S3 = 0.0, 0.002, 0.005, 0.6
# As much, over some seconds, as a brisk turn gives.
_MANOEUVRE_M2_PER_S3 = 0.2
# A boat swings at anchor, the middle of its echo moves with aspect, and our own fix wanders.
_WANDER_M2_PER_S = 0.04
# Echoes change by about 1 dB a second as the aspect does, but stay within 5 dB of their mean.
_FADING_DB2_PER_S, _FADING_DB2 = 0.4, 25.0
#: How fast the error in an altitude wanders.
HEIGHT_M2_PER_S = 0.02
# Before the first echo, nothing is known of its strength or its place.
_UNKNOWN_DB, _VAGUE_M = 100.0, 1e3
# The error of a reported speed over ground.
_FIX_SIGMA_MPS = 0.3
#: A frame comes about this near to when it was expected, and no doubt grows in so short a time.
INSTANT_S = 0.02
# Two estimates of the height that differ by less than these are not worth reconciling.
_SAME_M, _SAME_SHARE = 0.05, 0.05
# A boat is said to be at rest above the first probability of that, and moving below the second.
_AT_REST, _UNDER_WAY = 0.93, 0.1
# No one measurement may rule a mode out for good.
_LEAST_PROBABILITY = 1e-5


class Estimate(NamedTuple):
    """A number, and the variance of its error."""

    mean: float
    variance: float


def row(terms: dict[int, float]) -> Floats:
    """How a measurement changes with each part of the state."""
    values = np.zeros(_SIZE)
    for index, slope in terms.items():
        values[index] = slope
    return values


class Track:
    """What is known of a boat's motion at `time_s`.

    `place` and `velocity_mps` are the mean over the modes. Measurements are given as their
    differences from what that mean predicts, and `settle` must follow them. `at` gives a new track,
    so a prediction that finds no echo can be thrown away.
    """

    def __init__(self, time_s: float, place: Place, sigma_m: float, height: Estimate) -> None:
        self.time_s = time_s
        self.place = place
        self.modes: Floats = _FIRST_MODES
        self.mean: Floats = row({HEIGHT: height.mean})
        #: Each mode's state, less the mean.
        self.offsets: Floats = np.zeros((len(self.modes), _SIZE))
        sigmas = [
            [sigma_m, sigma_m, mps, mps, _TURN_SIGMA_RAD_PER_S, _UNKNOWN_DB, height.variance**0.5]
            for mps in _FIRST_SIGMAS_MPS
        ]
        self.covariances: Floats = np.square(sigmas)[:, None] * _IDENTITY
        self.velocity_mps = 0j
        #: Standard deviations of place and velocity along their worse axes, roughly.
        self.sigma_m = self.sigma_mps = self._drift_mps = 0.0
        self.at_rest, self.height = False, height
        self.settle()

    @classmethod
    def vague(cls, time_s: float, place: Place, height: Estimate) -> "Track":
        """For a first measurement to place. The boat's own speed may have shifted its echo."""
        return cls(time_s, place, _VAGUE_M, height)

    @property
    def sure_velocity_mps(self) -> complex:
        """Zero unless the boat is clearly moving."""
        moving = self.modes.item(_REST) < _UNDER_WAY and abs(self.velocity_mps) > 2 * self.sigma_mps
        return self.velocity_mps if moving else 0j

    def place_at(self, time_s: float) -> Place:
        if time_s == self.time_s or self.at_rest:
            return self.place
        return self.place.moved(self.velocity_mps * (time_s - self.time_s))

    def sigma_at_m(self, time_s: float) -> float:
        """Much cheaper than `at`, for choosing among many tracks."""
        elapsed_s = abs(time_s - self.time_s)
        changed = 1 - math.exp(-elapsed_s / _MODE_LASTS_S.item(_REST if self.at_rest else _STEADY))
        manoeuvre_m = changed * math.sqrt(_MANOEUVRE_M2_PER_S3 * elapsed_s**3 / 3)
        return math.hypot(self.sigma_m, self._drift_mps * elapsed_s) + manoeuvre_m

    def at(self, time_s: float) -> "Track":
        """The prediction: x ← f(x), and P ← F P Fᵀ + Q."""
        elapsed_s = time_s - self.time_s
        ahead = object.__new__(Track)
        ahead.__dict__ = self.__dict__ | {"time_s": time_s}
        if abs(elapsed_s) < INSTANT_S:
            ahead.place = self.place_at(time_s)
            return ahead
        ahead.modes, states, covariances = self._mixed(abs(elapsed_s))
        steps, noise = _straight_motion(round(elapsed_s, 3))
        steps = steps.copy()
        slopes, lag = _turn(states[_TURNING], covariances.item(_TURNING, TURN, TURN), elapsed_s)
        steps[_TURNING, :TURN, TURN] = slopes
        states = (steps @ states[..., None])[..., 0]
        states[_TURNING, :TURN] += lag
        ahead.covariances = steps @ covariances @ steps.mT + noise
        ahead.covariances[_TURNING, :TURN, :TURN] += 2 * lag[:, None] * lag
        ahead.mean, ahead.offsets = np.zeros(_SIZE), states
        ahead.settle()
        return ahead

    def project(self, rows: Floats) -> tuple[Floats, Floats]:
        """Modes × rows: how far each mode's prediction is from the mean's, and its variance."""
        return self.offsets.dot(rows.T), np.vecdot(rows @ self.covariances, rows)

    def observe(self, rows: Floats, innovation: Floats | float, variance: Floats | float) -> None:
        """Take in one number. Each argument is for all modes, or has an entry for each.

        With H for `rows`: S = H P Hᵀ + R, K = P Hᵀ / S, x ← x + K·innovation, and P ← P − K S Kᵀ.
        """
        cross = np.vecdot(self.covariances, rows[..., None, :])
        spread = np.vecdot(cross, rows) + variance
        innovation = innovation - np.vecdot(self.offsets, rows)
        gain = cross / spread[:, None]
        self.offsets = self.offsets + gain * innovation[:, None]
        self.covariances = self.covariances - gain[:, :, None] * cross[:, None]
        # Student's t, so that one wild echo does not upset the modes.
        self.modes = self.modes * (1 + innovation**2 / (8 * spread)) ** -4.5 / np.sqrt(spread)

    def observe_fix(self, fix: Motion, sigma_m: float) -> None:
        """Take in a report of the boat's own."""
        age_s = abs(self.time_s - fix.time_s)
        drift_mps = _FIRST_SIGMAS_MPS[_STEADY] if fix.velocity_mps is None else _FIX_SIGMA_MPS
        error_m = self.place.offset_m(fix.at(self.time_s).place)
        for index, part_m in (NORTH, error_m.real), (EAST, error_m.imag):
            self.observe(_IDENTITY[index], part_m, (sigma_m + drift_mps * age_s) ** 2)
        if fix.velocity_mps is not None:
            variance = _FIX_SIGMA_MPS**2 + _MANOEUVRE_M2_PER_S3 * age_s / 2
            error_mps = fix.velocity_mps - self.velocity_mps
            for index, part_mps in (NORTHWARD, error_mps.real), (EASTWARD, error_mps.imag):
                self.observe(_IDENTITY[index], part_mps, variance)
        self.settle()

    def start_strength(self, guess_db: float, sigma_db: float) -> None:
        strength, others = _IDENTITY[STRENGTH], 1 - _IDENTITY[STRENGTH]
        self.mean, self.offsets = self.mean * others + guess_db * strength, self.offsets * others
        self.covariances = self.covariances * np.outer(others, others) + sigma_db**2 * np.diag(
            strength
        )

    def share_height(self, height: Estimate) -> None:
        """All boats are on the same water, so take what the other tracks have learnt of it."""
        known = self.height
        if (
            abs(known.mean - height.mean) > _SAME_M
            or abs(known.variance / height.variance - 1) > _SAME_SHARE
        ):
            self.impose(_IDENTITY[HEIGHT], height.mean - self.mean[HEIGHT], height.variance)

    def impose(self, row: Floats, offset: Floats | float, variance: Floats | float) -> None:
        """Give one measurement this offset and variance, and the rest what follows from that."""
        cross = self.covariances.dot(row)
        present = cross.dot(row)
        slopes = cross / present[:, None]
        self.offsets = self.offsets + slopes * (offset - self.offsets.dot(row))[:, None]
        added = slopes * (variance - present)[:, None]
        self.covariances = self.covariances + added[:, :, None] * slopes[:, None]
        self.settle()

    def doubted(self) -> "Track":
        """The boat was not where it should be, so it may have turned harder than most do."""
        track = self.at(self.time_s)
        track.covariances = self.covariances + _DOUBT
        return track

    def settle(self) -> None:
        """Work out the mean over the modes afresh."""
        self.modes = np.maximum(self.modes / np.add.reduce(self.modes), _LEAST_PROBABILITY)
        shift = self.modes.dot(self.offsets)
        self.offsets = self.offsets - shift
        self.mean = self.mean + shift
        north_m, east_m, northward, eastward = self.mean[:TURN].tolist()
        self.mean[:NORTHWARD] = 0
        self.place = self.place.moved(complex(north_m, east_m))
        self.velocity_mps = complex(northward, eastward)
        self.at_rest = self.modes.item(_REST) > _AT_REST
        variances = (self.covariances.diagonal(0, 1, 2) + self.offsets * self.offsets).tolist()
        self.sigma_m = self.sigma_mps = height_m2 = 0.0
        for share, each in zip(self.modes.tolist(), variances, strict=True):
            # The mean of deviations, not of variances, or an unlikely mode would swamp the rest.
            self.sigma_m += share * math.sqrt(each[NORTH] + each[EAST])
            self.sigma_mps += share * math.sqrt(each[NORTHWARD] + each[EASTWARD])
            height_m2 += share * each[HEIGHT]
        self._drift_mps = self.sigma_mps
        if self.modes.item(_REST) > _UNDER_WAY:
            # It is likely to stay put, but a small chance that it will not needs looking into.
            slow_m2ps2 = variances[_STEADY][NORTHWARD] + variances[_STEADY][EASTWARD]
            self._drift_mps = math.sqrt((1 - self.modes.item(_REST)) * slow_m2ps2)
        self.height = Estimate(self.mean.item(HEIGHT), height_m2)

    def _mixed(self, elapsed_s: float) -> tuple[Floats, Floats, Floats]:
        """Each mode's probability, state and covariance, if the boat may have changed its mode."""
        steady_mps = self.velocity_mps + complex(*self.offsets[_STEADY, NORTHWARD:TURN].tolist())
        doubt = sum(self.covariances.item(_STEADY, each, each) for each in (NORTHWARD, EASTWARD))
        slow = abs(steady_mps) ** 2 + doubt < _STOPPING_MPS**2
        shares = _changes(round(elapsed_s, 2), slow) * self.modes
        modes = np.add.reduce(shares, 1) + 1e-300
        shares /= modes[:, None]
        moments = self.covariances + self.offsets[:, :, None] * self.offsets[:, None]
        offsets = shares.dot(self.offsets)
        covariances = shares.dot(moments.reshape(len(modes), -1)).reshape(moments.shape)
        return modes, offsets + self.mean, covariances - offsets[:, :, None] * offsets[:, None]


def _turn(state: Floats, variance: float, elapsed_s: float) -> tuple[Floats, Floats]:
    """How place and velocity change with the rate of turn, and what its doubt takes from them.

    A turn swings the velocity, and the path by half as much. Whichever way it goes, it leaves the
    boat short of where a straight course would.
    """
    _, _, northward, eastward, turn_rad_per_s, _, _ = state.tolist()
    # Few turns go on for more than a right angle.
    turning_s = elapsed_s / math.hypot(1, elapsed_s * math.sqrt(turn_rad_per_s**2 + variance) / 1.5)
    midway_mps = complex(northward, eastward) * cmath.exp(0.5j * turn_rad_per_s * turning_s)
    swing_mps = 1j * midway_mps * turning_s
    lag_mps = -midway_mps * (1 - math.exp(-variance * turning_s**2 / 2))
    swing_m, lag_m = swing_mps * elapsed_s / 2, lag_mps * elapsed_s / 3
    slopes, lag = np.array([[swing_m, swing_mps], [lag_m, lag_mps]]).view(float)
    return slopes, lag


@functools.lru_cache(maxsize=64)
def _changes(elapsed_s: float, slow: bool) -> Floats:
    """The chance of being in each row's mode now, for a boat that was in each column's."""
    leaving = 1 - np.exp(-elapsed_s / _MODE_LASTS_S)
    following = _NEXT_MODES.copy()
    if slow:
        following[_STEADY] = _NEXT_IF_SLOW
    return np.asarray(np.diag(1 - leaving) + following.T * leaving)


@functools.lru_cache(maxsize=64)
def _straight_motion(elapsed_s: float) -> tuple[Floats, Floats]:
    """F and Q of each mode, but for the effect of turning."""
    span_s = abs(elapsed_s)
    steps, noise = np.tile(_IDENTITY, (len(_MODES), 1, 1)), np.zeros((len(_MODES), _SIZE, _SIZE))
    places, speeds = [NORTH, EAST], [NORTHWARD, EASTWARD]
    steps[_REST, speeds, speeds] = 0
    noise[_REST, speeds, speeds] = _FIRST_SIGMAS_MPS[_REST] ** 2
    for mode in _STEADY, _TURNING, _SURGING:
        m2_per_s3 = _ACCELERATIONS_M2_PER_S3[mode]
        steps[mode, places, speeds] = elapsed_s
        noise[mode, places, places] = m2_per_s3 * span_s**3 / 3
        noise[mode, places, speeds] = noise[mode, speeds, places] = m2_per_s3 * span_s**2 / 2
        noise[mode, speeds, speeds] = m2_per_s3 * span_s
    # The other modes do not turn. They hold the rate of turn that a new turn starts with.
    kept = steps[:, TURN, TURN] = np.array([0, 0, math.exp(-span_s / _TURN_LASTS_S), 0])
    noise[:, TURN, TURN] = _TURN_SIGMA_RAD_PER_S**2 * (1 - kept**2)
    noise[:, places, places] += _WANDER_M2_PER_S * span_s
    noise[:, HEIGHT, HEIGHT] = HEIGHT_M2_PER_S * span_s
    noise[:, STRENGTH, STRENGTH] = min(_FADING_DB2_PER_S * span_s, _FADING_DB2)
    return steps, noise
