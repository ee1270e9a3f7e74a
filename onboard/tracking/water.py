"""How far under the radar the water is: one unknown, which the tracks of all boats share."""

import math

from nextlook.onboard.config import Config
from nextlook.onboard.tracking.height import implausible_height
from nextlook.onboard.tracking.kalman import HEIGHT_M2_PER_S, Estimate
from nextlook.onboard.tracking.poses import Motion

# GPS altitude and the water's level together; or a surveyed mast and the tide; or no altitude.
_AIRBORNE_SIGMA_M, _MAST_SIGMA_M, _NO_ALTITUDE_SIGMA_M = 10.0, 2.0, 100.0
# Without an altitude, the error is the height itself, which a climb changes this fast.
_CLIMB_M2_PER_S = 1.0
# A long search may mean that the altitude has jumped, so it widens in height at this rate.
_DOUBT_M_PER_S = 0.4


class Water:
    """Holds the error of the nominal height, which is the altitude less the configured level."""

    def __init__(self, config: Config) -> None:
        self._level_m = config.target.alt_m or 0.0
        self._planner, self._flies = config.planner, config.own.flies
        self._beam_rad = math.radians(config.radar.beamwidths_deg[1])
        self._unmeasured_m = _AIRBORNE_SIGMA_M if config.own.alt_m is None else _MAST_SIGMA_M
        #: As it was assumed before any echo, and as of the latest.
        self._assumed = self.error = Estimate(0.0, self._unmeasured_m**2)
        self.measured_s: float | None = None
        self._had_altitude = True

    def follow(self, own: Motion) -> None:
        """What was learnt with an altitude is no use without one, nor the reverse."""
        if (own.alt_m is not None) != self._had_altitude:
            self._had_altitude, self.measured_s = not self._had_altitude, None
            sigma_m = self._unmeasured_m if self._had_altitude else _NO_ALTITUDE_SIGMA_M
            self._assumed = self.error = Estimate(0.0, sigma_m**2)

    def nominal_m(self, own: Motion) -> float:
        return 0.0 if own.alt_m is None else own.alt_m - self._level_m

    def height_m(self, own: Motion) -> float:
        return self.nominal_m(own) + self.error.mean

    def error_at(self, own: Motion, searched_s: float = 0.0) -> Estimate:
        elapsed_s = 0.0 if self.measured_s is None else abs(own.time_s - self.measured_s)
        drift_m2 = elapsed_s * (_CLIMB_M2_PER_S if own.alt_m is None else HEIGHT_M2_PER_S)
        doubt_m = min(_DOUBT_M_PER_S * searched_s, _AIRBORNE_SIGMA_M)
        return Estimate(self.error.mean, self.error.variance + drift_m2 + doubt_m**2)

    def measured_height(self, own: Motion) -> Estimate | None:
        """The height by echoes alone, once they outweigh the altitude."""
        error, assumed = self.error_at(own), self._assumed
        if self.measured_s is None or error.variance > assumed.variance / 2:
            return None
        variance = 1 / (1 / error.variance - 1 / assumed.variance)
        error_m = variance * (error.mean / error.variance - assumed.mean / assumed.variance)
        return Estimate(self.nominal_m(own) + error_m, variance)

    def revise(self, own: Motion, depression_deg: float, range_m: float) -> bool:
        """Start afresh if an echo from this depression and range plainly denies the height."""
        error_m = range_m * math.sin(math.radians(depression_deg)) - self.nominal_m(own)
        beam_m = self._beam_rad * range_m
        if abs(error_m - self.error.mean) <= 2 * self.error.variance**0.5 + beam_m:
            return False
        self._assumed = self.error = Estimate(error_m, max(beam_m, _AIRBORNE_SIGMA_M) ** 2)
        return True

    def reconsider(self, own: Motion) -> None:
        """After a fruitless search with no height measured, the next one assumes another.

        Where the altitude fits no flight, as over a lake, searches by it and by the permitted
        heights take turns. Otherwise the altitude is trusted less.
        """
        if self.measured_s is not None or not self._flies:
            return
        low_m, high_m = self._planner.min_height_m, self._planner.max_height_m
        implausible = own.alt_m is None or implausible_height(
            own.alt_m, self._level_m, self._planner
        )
        error = Estimate(0.0, (2 * _AIRBORNE_SIGMA_M) ** 2)
        if implausible and not self.error.mean:
            error = Estimate((low_m + high_m) / 2 - self.nominal_m(own), (high_m - low_m) ** 2 / 12)
        self._assumed = self.error = error

    def footprint_m(self, own: Motion, depression_deg: float) -> tuple[float, float]:
        """The ranges at which the beam may meet the water. They are no surer than the height."""
        height_m, doubt_m = self.height_m(own), 2 * self.error_at(own).variance ** 0.5
        steep, shallow = (
            math.sin(min(max(math.radians(depression_deg) + side, 1e-5), math.pi / 2))
            for side in (self._beam_rad / 2, -self._beam_rad / 2)
        )
        return (height_m - doubt_m) / steep, (height_m + doubt_m) / shallow
