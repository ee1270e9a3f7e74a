"""What one boat's echo should look like in a frame, and what the echo then says of the boat."""

import copy
import math

import numpy as np

from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.geo import toward
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.tracking.gimbals import Pointing
from nextlook.onboard.tracking.kalman import HEIGHT, STRENGTH, Track, row
from nextlook.onboard.tracking.poses import Motion
from nextlook.onboard.tracking.returns import Return
from nextlook.onboard.tracking.sight import Sight

#: A Gaussian beam loses this much, out and back, one beamwidth from its axis.
LOSS_DB = 24.0
# A boat widens the beam by about this share of its length, averaged over aspect.
_WIDENING = 0.4
# The middle of an extended return wanders by about this share of the boat's length.
_CENTRE_WANDER = 0.08
# The error in the aircraft's own velocity, which Doppler turns into an error of range.
_OWN_SIGMA_MPS = 0.1
# Waves move a boat toward the radar and away at about this speed.
_ROLL_MPS = 0.3
_LEAST_RATE_FIT = 0.005
# From frame to frame, on simulated mesh boats. No real beam is Gaussian far from its axis.
_STRENGTH_SIGMA_DB, _PATTERN_ERROR = 2.5, 0.15
# A flash seldom adds this much.
_SURPRISE_DB = 12.0
# In beamwidths: how well an operator or a camera holds a boat, how well a search finds one, and how
# far off the axis a boat still gives an echo.
_HELD_SIGMA, _FOUND_SIGMA, _HEARD_SIGMA = 0.25, 0.55, 0.7
# How far the beam is from where it is said to be, in beamwidths.
_ANGLE_SIGMA = 0.06
# Echoes less than this far apart share their errors, so a fast radar's count for less.
_FRESH_ECHO_S = 1.0
_RANGE, _ACROSS, _DOWN, _STRENGTH, _RATE = range(5)
_STRENGTH_ROW = row({STRENGTH: 1.0})


class Forecast:
    """A track, predicted to one frame, in the radar's own terms. It changes only that prediction.

    Directions are complex: to the right + i·downward, in widths of the beam as the boat fills it.
    """

    def __init__(
        self, track: Track, own: Motion, height_m: float, radar: Radar, length_m: float
    ) -> None:
        """`height_m` is the radar's by its altitude, which the track corrects."""
        self.track = track
        self.sight = sight = Sight.between(
            own, track.place, track.velocity_mps, height_m + track.mean.item(HEIGHT)
        )
        self.range_m = sight.apparent_range_m(radar.coupling_s)
        beam_m, depth_m = (math.radians(each) * sight.range_m for each in radar.beamwidths_deg)
        width_m = math.hypot(beam_m, _WIDENING * length_m)
        self.width_m, ground_m = width_m, max(abs(sight.offset_m), 1e-3)
        #: The degrees of azimuth + i·depression in one width.
        self.width_deg = complex(width_m / ground_m, depth_m / sight.range_m) * math.degrees(1)
        ahead, lag_s = toward(sight.azimuth_deg), radar.coupling_s
        level, steep = ground_m / sight.range_m, sight.height_m / sight.range_m
        out, right, down = ahead * level, 1j * ahead / width_m, -ahead * steep / depth_m
        self._rows = np.array(
            [
                [out.real, out.imag, lag_s * out.real, lag_s * out.imag, 0, 0, steep],
                [right.real, right.imag, 0, 0, 0, 0, 0],
                [down.real, down.imag, 0, 0, 0, 0, level / depth_m],
                _STRENGTH_ROW,
                [0, 0, out.real, out.imag, 0, 0, 0],
            ]
        )
        offsets, variances = track.project(self._rows)
        #: For each mode: its probability, where it puts the boat, and its deviation on each axis.
        self.modes: list[float] = track.modes.tolist()
        self._offsets: list[list[float]] = offsets.tolist()
        self._variances: list[list[float]] = variances.tolist()
        own_m = lag_s * _OWN_SIGMA_MPS * bool(own.velocity_mps)
        self._range_variance = (_CENTRE_WANDER * length_m) ** 2 + own_m**2
        self._rate_span_mps = radar.rate_span_mps
        self._repeats = max(_FRESH_ECHO_S / radar.frame_interval_s, 1.0)

    @property
    def places(self) -> list[complex]:
        """Where each mode puts the boat, from where their mean does."""
        return [complex(each[_ACROSS], each[_DOWN]) for each in self._offsets]

    @property
    def sigmas(self) -> list[complex]:
        return [complex(each[_ACROSS] ** 0.5, each[_DOWN] ** 0.5) for each in self._variances]

    @property
    def sigma(self) -> complex:
        return sum(share * each for share, each in zip(self.modes, self.sigmas, strict=True)) + 0j

    @property
    def reach_m(self) -> float:
        """How far from `range_m` the echo might lie."""
        return max(
            abs(offsets[_RANGE]) + 3 * math.sqrt(variances[_RANGE] + self._range_variance)
            for share, offsets, variances in self._each_mode()
            if share > 0.01
        )

    def beam(self, pointing: Pointing | None) -> complex | None:
        """Where the beam is, from where the boat is expected. Unknown depressions are right."""
        if pointing is None:
            return None
        right_deg = signed_deg(pointing.azimuth_deg - self.sight.azimuth_deg)
        down_deg = 0.0
        if pointing.depression_deg is not None:
            down_deg = pointing.depression_deg - self.sight.depression_deg
        return complex(right_deg / self.width_deg.real, down_deg / self.width_deg.imag)

    def chance_in_beam(self, beam: complex | None) -> list[float]:
        """For each mode: its probability, times roughly that of an echo from this azimuth."""
        if beam is None:
            return self.modes
        return [
            share * _HEARD_SIGMA * _bell(beam.real - at[_ACROSS], by[_ACROSS] + _HEARD_SIGMA**2)
            for share, at, by in self._each_mode()
        ]

    def density(self, found: Return, chances: list[float]) -> float:
        """Per metre of range, that this boat gave this return."""
        error_m, detection = found.range_m - self.range_m, found.detection
        if detection.rate_mps is not None:
            # A lesser fit, not none: a rolling boat's brightest part has a rate of its own.
            noise, half_mps = detection.rate_sigma_mps**2 + _ROLL_MPS**2, self._rate_span_mps / 2
            error_mps = detection.rate_mps - self.sight.rate_mps + half_mps
            misses_mps = [
                (error_mps - at[_RATE]) % (2 * half_mps) - half_mps for at in self._offsets
            ]
            chances = [
                chance * max(math.exp(-0.5 * miss**2 / (by[_RATE] + noise)), _LEAST_RATE_FIT)
                for chance, miss, by in zip(chances, misses_mps, self._variances, strict=True)
            ]
        return sum(
            chance
            * _bell(
                max(abs(error_m - at[_RANGE]) - found.extent_m / 2, 0.0),
                by[_RANGE] + self._range_variance,
            )
            for chance, at, by in zip(chances, self._offsets, self._variances, strict=True)
        ) / math.sqrt(math.tau)

    def narrowed(self, chances: Floats, right: Floats, variances: Floats) -> Track:
        """The track, given each mode's chance of having been missed, and where it then is."""
        track = copy.copy(self.track)
        track.modes = track.modes * chances
        track.impose(self._rows[_ACROSS], right, variances)
        return track

    def observe_range(self, found: Return, bin_m: float) -> None:
        variance = self._range_variance + (_CENTRE_WANDER * found.extent_m) ** 2 / 4 + bin_m**2
        self._observe(_RANGE, found.range_m - self.range_m, variance)

    def observe_rate(self, rate_mps: float, sigma_mps: float) -> None:
        """Doppler is ambiguous, so it counts only once ranges have shown which rate is meant."""
        if 3 * math.sqrt(self._widest(_RATE)) < self._rate_span_mps / 2:
            self._observe(_RATE, rate_mps - self.sight.rate_mps, sigma_mps**2 + _ROLL_MPS**2)

    def observe_bearing(self, beam: complex, off_axis_deg: float, sigma_deg: float) -> None:
        """For a radar that measures where in its beam the echo comes from."""
        width_deg = self.width_deg.real
        hull = self._range_variance * float(self._rows[_ACROSS].dot(self._rows[_ACROSS]))
        variance = (sigma_deg / width_deg) ** 2 + hull
        self._observe(
            _ACROSS, beam.real + self.sight.azimuth_off_deg(off_axis_deg) / width_deg, variance
        )

    def observe_held(self, beam: complex, has_depression: bool) -> None:
        """For an echo whose strength says nothing: the boat is near the beam's axis."""
        self._observe_near(beam, has_depression, _HELD_SIGMA, always=True)

    def observe_strength(
        self, strength_db: float, beam: complex, has_depression: bool, held: bool
    ) -> float:
        """Learn how far off the axis the boat is from how weak its echo is, and return that loss.

        The echo is z = L − 24·(a² + d²) dB, for a boat of strength L that is a to the right of the
        axis and d below it. One echo cannot tell left from right, or either from a weaker boat,
        but a beam that moves from side to side can. `held` is whether someone has put it on the
        boat. If not, the loss of the first echo is unknown, and is given as infinite.
        """
        track = self.track
        loss_db = track.mean.item(STRENGTH) - strength_db
        first = self._widest(_STRENGTH) > LOSS_DB**2
        # An echo far stronger than the boat was thought to be shows that it was never centred.
        if first or -loss_db > _SURPRISE_DB:
            sigma = _HELD_SIGMA if held else _FOUND_SIGMA
            self._observe_near(beam, has_depression, sigma, always=True)
            loss_db = LOSS_DB * sigma**2
            track.start_strength(strength_db + loss_db, loss_db + _STRENGTH_SIGMA_DB)
            return math.inf if first and not held else loss_db
        # The parabola below can be linearised only once the boat is known to be in the beam.
        sigma = math.sqrt(max(loss_db, 0) / LOSS_DB + _HELD_SIGMA**2)
        self._observe_near(beam, has_depression, sigma, always=False)

        rows = self._rows[_ACROSS : _DOWN + has_depression]
        offsets, variances = track.project(rows)
        off_axis = offsets - [beam.real, beam.imag][: len(rows)]
        losses_db = LOSS_DB * np.add.reduce(off_axis**2 + variances, 1)
        slopes = _STRENGTH_ROW - 2 * LOSS_DB * off_axis.dot(rows)
        # What the straight line leaves out of the parabola counts as noise.
        curvature = np.add.reduce(2 * variances**2 + (2 * _ANGLE_SIGMA * off_axis) ** 2, 1)
        noise = _STRENGTH_SIGMA_DB**2 + (_PATTERN_ERROR * losses_db) ** 2 + LOSS_DB**2 * curvature
        expected_db = track.mean[STRENGTH] + track.offsets[:, STRENGTH] - losses_db
        innovation_db = strength_db - expected_db + np.vecdot(track.offsets, slopes)
        track.observe(slopes, innovation_db, noise * self._repeats)
        # While the boat's place is in doubt, L is raised by a loss that may never have been there.
        doubt = abs(self.sigma if has_depression else self.sigma.real)
        return loss_db - LOSS_DB * min(doubt, _FOUND_SIGMA) ** 2

    def _observe_near(
        self, beam: complex, has_depression: bool, sigma: float, always: bool
    ) -> None:
        for axis, at in [(_ACROSS, beam.real), (_DOWN, beam.imag)][: 1 + has_depression]:
            if always or self._widest(axis) > sigma**2:
                self.track.observe(self._rows[axis], at, sigma**2)

    def _widest(self, index: int) -> float:
        """The variance under the vaguest mode that is still worth thinking of."""
        return max(by[index] for share, _, by in self._each_mode() if share > 0.02)

    def _observe(self, index: int, innovation: float, variance: float) -> None:
        # The first echo of all counts in full.
        repeats = self._repeats if self._variances[0][index] < variance * self._repeats else 1
        self.track.observe(self._rows[index], innovation, variance * repeats)

    def _each_mode(self) -> "zip[tuple[float, list[float], list[float]]]":
        return zip(self.modes, self._offsets, self._variances, strict=True)


def _bell(error: float, variance: float) -> float:
    return math.exp(-0.5 * error**2 / variance) / math.sqrt(variance)
