"""A Kalman filter on the boat's position and velocity, and how the radar sees it."""

import math
from dataclasses import dataclass

import numpy as np

from nextlook.onboard.arrays import Floats
from nextlook.onboard.geo import Place, bearing_deg, toward
from nextlook.onboard.poses import Motion

_INITIAL_SPEED_MPS = 5.0
_MANOEUVRE_M2_PER_S3 = 0.1
_FIX_SIGMA_M = 5.0
_FIX_SIGMA_MPS = 0.3


@dataclass(slots=True)
class Sight:
    """The line from the radar to a point on the water."""

    #: From the radar to the target, horizontally.
    offset_m: complex
    height_m: float
    range_m: float
    rate_mps: float
    #: The second derivative of range.
    curvature_mps2: float

    @classmethod
    def between(cls, own: Motion, place: Place, velocity_mps: complex, height_m: float) -> "Sight":
        offset_m = own.place.offset_m(place)
        range_m = max(math.hypot(abs(offset_m), height_m), 1e-3)
        relative_mps = velocity_mps - (own.velocity_mps or 0j)
        rate_mps = ((offset_m * relative_mps.conjugate()).real + height_m * own.up_mps) / range_m
        across_m2ps2 = abs(relative_mps) ** 2 + own.up_mps**2 - rate_mps**2
        closing_m2ps2 = (offset_m * own.acceleration_mps2.conjugate()).real
        return cls(offset_m, height_m, range_m, rate_mps, (across_m2ps2 - closing_m2ps2) / range_m)

    @property
    def azimuth_deg(self) -> float:
        return bearing_deg(self.offset_m)

    @property
    def bearing_deg(self) -> float:
        """From the target back to the radar."""
        return bearing_deg(-self.offset_m)

    @property
    def depression_deg(self) -> float:
        return math.degrees(math.atan2(self.height_m, abs(self.offset_m)))

    def apparent_range_m(self, coupling_s: float) -> float:
        return self.range_m + coupling_s * self.rate_mps

    def apparent_rate_mps(self, coupling_s: float) -> float:
        return self.rate_mps + coupling_s * self.curvature_mps2


class Track:
    """The state's order is north, east, northward speed, eastward speed."""

    def __init__(self, time_s: float, place: Place, sigma_m: float) -> None:
        self.time_s = time_s
        self.place = place
        self.velocity_mps = 0j
        self._covariance: Floats = np.diag([sigma_m**2] * 2 + [_INITIAL_SPEED_MPS**2] * 2)
        self._last_fix_s = -math.inf

    @property
    def speed_sigma_mps(self) -> float:
        return math.sqrt(self._covariance[2, 2] + self._covariance[3, 3])

    def place_at(self, time_s: float) -> Place:
        elapsed_s = time_s - self.time_s
        return self.place.moved(self.velocity_mps * elapsed_s) if elapsed_s else self.place

    def predict(self, time_s: float) -> None:
        t = time_s - self.time_s
        self.place, self.time_s = self.place_at(time_s), time_s
        step = np.eye(4)
        step[0, 2] = step[1, 3] = t
        noise = _MANOEUVRE_M2_PER_S3 * abs(t)
        a, b, c = noise * t * t / 3, noise * t / 2, noise
        added = np.array([[a, 0, b, 0], [0, a, 0, b], [b, 0, c, 0], [0, b, 0, c]])
        self._covariance = step.dot(self._covariance).dot(step.T) + added

    def sigmas_m(self, sight: Sight, coupling_s: float) -> tuple[float, float]:
        """How unsure the prediction is in apparent range, and across the beam."""
        rows = _radar_rows(sight, coupling_s)
        (along_m2, _), (_, across_m2) = rows.dot(self._covariance).dot(rows.T).tolist()
        return math.sqrt(along_m2), math.sqrt(across_m2)

    def observe_echo(
        self, sight: Sight, coupling_s: float, error_m: complex, sigma_m: complex
    ) -> None:
        """Errors and deviations are apparent range + i·distance to the right of the beam."""
        self._update(_radar_rows(sight, coupling_s), error_m, sigma_m)

    def observe_fix(self, fix: Motion) -> None:
        """Take in the boat's own report, once."""
        if fix.time_s <= self._last_fix_s:
            return
        self._last_fix_s = fix.time_s
        age_s = abs(self.time_s - fix.time_s)
        drift_mps = _INITIAL_SPEED_MPS if fix.velocity_mps is None else _FIX_SIGMA_MPS
        sigma_m = _FIX_SIGMA_M + drift_mps * age_s
        error_m = self.place.offset_m(fix.at(self.time_s).place)
        self._update(np.eye(2, 4), error_m, complex(sigma_m, sigma_m))
        if fix.velocity_mps is not None:
            sigma_mps = math.sqrt(_FIX_SIGMA_MPS**2 + _MANOEUVRE_M2_PER_S3 * age_s)
            error_mps = fix.velocity_mps - self.velocity_mps
            self._update(np.eye(2, 4, 2), error_mps, complex(sigma_mps, sigma_mps))

    def _update(self, rows: Floats, error: complex, sigma: complex) -> None:
        cross = rows.dot(self._covariance)
        (a, b), (_, d) = cross.dot(rows.T).tolist()
        a, d = a + sigma.real**2, d + sigma.imag**2
        gain = np.array([[d, -b], [-b, a]]).dot(cross) / (a * d - b * b)
        north_m, east_m, north_mps, east_mps = np.dot((error.real, error.imag), gain).tolist()
        self.place = self.place.moved(complex(north_m, east_m))
        self.velocity_mps += complex(north_mps, east_mps)
        covariance = self._covariance - cross.T.dot(gain)
        self._covariance = (covariance + covariance.T) / 2


def _radar_rows(sight: Sight, coupling_s: float) -> Floats:
    ahead = toward(sight.azimuth_deg)
    slant = sight.offset_m / sight.range_m
    return np.array(
        [
            [slant.real, slant.imag, coupling_s * slant.real, coupling_s * slant.imag],
            [-ahead.imag, ahead.real, 0, 0],
        ]
    )
