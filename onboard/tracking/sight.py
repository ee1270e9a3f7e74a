"""How a point on the water looks from the radar."""

import math
from dataclasses import dataclass

from nextlook.onboard.base.geo import Place, bearing_deg
from nextlook.onboard.tracking.poses import Motion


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

    def azimuth_off_deg(self, cone_deg: float) -> float:
        """A level row of receivers measures an angle on a cone, which a steep look foreshortens."""
        sine = math.sin(math.radians(cone_deg)) * self.range_m / max(abs(self.offset_m), 1e-3)
        return math.degrees(math.asin(min(max(sine, -1), 1)))

    def apparent_range_m(self, coupling_s: float) -> float:
        return self.range_m + coupling_s * self.rate_mps

    def apparent_rate_mps(self, coupling_s: float) -> float:
        return self.rate_mps + coupling_s * self.curvature_mps2
