"""A Kalman filter on the boat's position and velocity, and how the radar sees it."""

import math
from dataclasses import dataclass

from nextlook.onboard.base.geo import Place, bearing_deg, toward
from nextlook.onboard.tracking.poses import Motion

_INITIAL_SPEED_MPS = 5.0
_MANOEUVRE_M2_PER_S3 = 0.1
_FIX_SIGMA_M = 5.0
_FIX_SIGMA_MPS = 0.3

# North, east, northward speed, eastward speed.
Row = tuple[float, float, float, float]
_POSITION: tuple[Row, Row] = (1, 0, 0, 0), (0, 1, 0, 0)
_VELOCITY: tuple[Row, Row] = (0, 0, 1, 0), (0, 0, 0, 1)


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
    """In plain floats: at this size, numpy's calls take four times as long as the arithmetic."""

    def __init__(self, time_s: float, place: Place, sigma_m: float) -> None:
        self.time_s = time_s
        self.place = place
        self.velocity_mps = 0j
        p, v = sigma_m**2, _INITIAL_SPEED_MPS**2
        self._covariance: list[Row] = [(p, 0, 0, 0), (0, p, 0, 0), (0, 0, v, 0), (0, 0, 0, v)]
        self._last_fix_s = -math.inf

    @property
    def speed_sigma_mps(self) -> float:
        return math.sqrt(self._covariance[2][2] + self._covariance[3][3])

    @property
    def sure_velocity_mps(self) -> complex:
        """Zero unless the boat is clearly moving."""
        return self.velocity_mps if abs(self.velocity_mps) > 3 * self.speed_sigma_mps else 0j

    def place_at(self, time_s: float) -> Place:
        elapsed_s = time_s - self.time_s
        return self.place.moved(self.velocity_mps * elapsed_s) if elapsed_s else self.place

    def predict(self, time_s: float) -> None:
        t = time_s - self.time_s
        self.place, self.time_s = self.place_at(time_s), time_s
        noise = _MANOEUVRE_M2_PER_S3 * abs(t)
        p, q = noise * t * t / 3, noise * t / 2
        added = (p, 0, q, 0), (0, p, 0, q), (q, 0, noise, 0), (0, q, 0, noise)
        stepped = [(a + t * c, b + t * d, c, d) for a, b, c, d in self._covariance]
        self._covariance = [
            (a + t * c + w, b + t * d + x, c + y, d + z)
            for (a, b, c, d), (w, x, y, z) in zip(zip(*stepped, strict=True), added, strict=True)
        ]

    def sigmas_m(self, sight: Sight, coupling_s: float) -> tuple[float, float]:
        """How unsure the prediction is in apparent range, and across the beam."""
        along, across = _radar_rows(sight, coupling_s)
        return math.sqrt(self._project(along)[1]), math.sqrt(self._project(across)[1])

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
        self._update(_POSITION, error_m, complex(sigma_m, sigma_m))
        if fix.velocity_mps is not None:
            sigma_mps = math.sqrt(_FIX_SIGMA_MPS**2 + _MANOEUVRE_M2_PER_S3 * age_s)
            error_mps = fix.velocity_mps - self.velocity_mps
            self._update(_VELOCITY, error_mps, complex(sigma_mps, sigma_mps))

    def _project(self, row: Row) -> tuple[list[float], float]:
        """The covariance of the state with a measurement, and that measurement's variance."""
        w, x, y, z = row
        cross = [a * w + b * x + c * y + d * z for a, b, c, d in self._covariance]
        return cross, max(cross[0] * w + cross[1] * x + cross[2] * y + cross[3] * z, 0)

    def _update(self, rows: tuple[Row, Row], error: complex, sigma: complex) -> None:
        """Two independent measurements, one after the other."""
        moved_m = gained_mps = 0j
        for row, miss, noise in (
            (rows[0], error.real, sigma.real),
            (rows[1], error.imag, sigma.imag),
        ):
            cross, variance = self._project(row)
            scale = (variance + noise**2) ** -0.5
            n, e, vn, ve = scaled = [each * scale for each in cross]
            miss -= row[0] * moved_m.real + row[1] * moved_m.imag
            miss -= row[2] * gained_mps.real + row[3] * gained_mps.imag
            moved_m += complex(n, e) * (miss * scale)
            gained_mps += complex(vn, ve) * (miss * scale)
            self._covariance = [
                (a - k * n, b - k * e, c - k * vn, d - k * ve)
                for (a, b, c, d), k in zip(self._covariance, scaled, strict=True)
            ]
        self.place = self.place.moved(moved_m)
        self.velocity_mps += gained_mps


def _radar_rows(sight: Sight, coupling_s: float) -> tuple[Row, Row]:
    ahead = toward(sight.azimuth_deg)
    slant = sight.offset_m / sight.range_m
    along = slant.real, slant.imag, coupling_s * slant.real, coupling_s * slant.imag
    return along, (-ahead.imag, ahead.real, 0, 0)
