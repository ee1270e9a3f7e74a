"""Holds the height that the radar measures against the altitude, and bounds advised heights."""

import math
from typing import NamedTuple

from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.tracking.beam_proof import BeamProof
from nextlook.onboard.tracking.poses import Motion

# An antenna's depression errs by about this much in ways that no number of echoes averages out:
# its mount, its encoder and the aircraft's attitude.
_DEPRESSION_BIAS_DEG = 0.5
# An altimeter wanders by about 1.5 m in a minute, which ages a measurement that is carried on it.
_DRIFT_M2_PER_S = 0.04
# The two agree within this many of the radar's deviations, plus waves and the boat's own height.
_AGREEMENT_SIGMAS = 2.0
_AGREEMENT_M = 3.0
# A vaguer measurement, as from a wide beam, would agree with any altitude. The share is for heights
# from which that error does not matter.
_MAX_SIGMA_M, _MAX_SIGMA_SHARE = 15.0, 0.15
# A descent stops this many deviations above the lowest height, in case both sources read high.
_MARGIN_SIGMAS = 1.5
# A step in the altitude shows as lost echoes, so a descent needs a recent one.
_MAX_AGE_S = 20.0
# A pilot holds a height no better than this, so a smaller descent is not worth a warning.
_NEGLIGIBLE_M = 2.0
# Three times the usual error of a GPS altitude.
_GPS_ERROR_M = 15.0


class Clearance(NamedTuple):
    """The altitude that may be advised, and why it is not the one that was wanted."""

    alt_m: float | None
    warning: str | None


class HeightGauge:
    """The height over the water has two sources: altitude less the configured level, and echoes.

    It believes the radar where they differ, and allows a descent only where they agree.
    """

    def __init__(self, settings: PlannerSettings, level_m: float, proof: BeamProof) -> None:
        self._settings, self._proof = settings, proof
        self._level_m = level_m
        #: What the altimeter would read on the water, by the latest measurement.
        self._measured_level_m: float | None = None
        self._sigma_m = self._time_s = 0.0
        self._had_altitude = True

    def observe(self, own: Motion, height_m: float, sigma_m: float, range_m: float) -> None:
        """Take a height that owes nothing to the altitude or the level, with its random error."""
        sigma_m = math.hypot(sigma_m, range_m * math.radians(_DEPRESSION_BIAS_DEG))
        if sigma_m <= max(_MAX_SIGMA_M, _MAX_SIGMA_SHARE * height_m):
            self._measured_level_m = (own.alt_m or 0.0) - height_m
            self._sigma_m, self._time_s = sigma_m, own.time_s
            self._had_altitude = own.alt_m is not None

    def height_m(self, own: Motion) -> float | None:
        """The best estimate; None if there is no source at all."""
        by_radar_m = self._by_radar_m(own)
        return self._by_altitude_m(own) if by_radar_m is None else by_radar_m

    def disagreement(self, own: Motion) -> str | None:
        """In plain words, if both sources give a height and they differ."""
        by_radar_m, by_altitude_m = self._by_radar_m(own), self._by_altitude_m(own)
        if by_radar_m is None or by_altitude_m is None:
            return None
        if abs(by_radar_m - by_altitude_m) <= _AGREEMENT_SIGMAS * self._error_m(own) + _AGREEMENT_M:
            return None
        return (
            f"height is {by_radar_m:.0f} m by radar but {by_altitude_m:.0f} m by altitude; "
            f"if the altitude is right, the water level (target.alt_m) is "
            f"{self._measured_level_m:.0f} m"
        )

    def permit(self, own: Motion, wanted_alt_m: float | None) -> Clearance:
        """What to advise in the place of `wanted_alt_m`, which is None for no change."""
        lowest_m, highest_m = self._settings.min_height_m, self._settings.max_height_m
        by_radar_m, by_altitude_m = self._by_radar_m(own), self._by_altitude_m(own)
        if own.alt_m is None or by_altitude_m is None:
            return Clearance(None, None)
        height_m = by_altitude_m if by_radar_m is None else by_radar_m
        climb_m = 0.0 if wanted_alt_m is None else wanted_alt_m - own.alt_m
        wanted_m = min(max(height_m + climb_m, lowest_m), highest_m) - height_m

        fresh = by_radar_m is not None and own.time_s - self._time_s <= _MAX_AGE_S
        proven = self._proof.supports(own.alt_m - height_m)
        doubt = self.disagreement(own)
        self._proof.wanted = fresh and not (proven or doubt) and wanted_m < -_NEGLIGIBLE_M
        if doubt:
            # The radar cannot be misconfigured by a lake, so too low by radar is too low.
            climb_m = max(lowest_m - height_m, 0.0)
        elif not (fresh and proven):
            doubt = "the radar has not confirmed the height"
            if height_m < -lowest_m:
                return Clearance(own.alt_m, "holding height: the altitude is under the water level")
            climb_m = max(wanted_m, 0.0)
        else:
            low_m, high_m = sorted((height_m, by_altitude_m))
            margin_m = min(_MARGIN_SIGMAS * self._error_m(own), (highest_m - lowest_m) / 2)
            # Within both bounds by both sources, and where that cannot be, above the lower.
            climb_m = max(min(wanted_m, highest_m - high_m), lowest_m - low_m)
            climb_m = max(climb_m, min(lowest_m + margin_m - low_m, 0.0))
        withheld = doubt and abs(wanted_m - climb_m) > _NEGLIGIBLE_M
        return Clearance(own.alt_m + climb_m, f"holding height: {doubt}" if withheld else None)

    def _by_altitude_m(self, own: Motion) -> float | None:
        return None if own.alt_m is None else own.alt_m - self._level_m

    def _by_radar_m(self, own: Motion) -> float | None:
        if self._measured_level_m is None or self._had_altitude != (own.alt_m is not None):
            return None
        if own.alt_m is None and own.time_s - self._time_s > _MAX_AGE_S:
            return None
        return (own.alt_m or 0.0) - self._measured_level_m

    def _error_m(self, own: Motion) -> float:
        return math.sqrt(self._sigma_m**2 + _DRIFT_M2_PER_S * abs(own.time_s - self._time_s))


def implausible_height(
    alt_m: float, level_m: float | None, settings: PlannerSettings
) -> str | None:
    """For a check before any echo: why no aircraft, on the shore or aloft, would be that high."""
    height_m = alt_m - (level_m or 0.0)
    if -_GPS_ERROR_M <= height_m <= settings.max_height_m + _GPS_ERROR_M:
        return None
    side = "under the water" if height_m < 0 else "over the water, above planner.max_height_m"
    return (
        f"an altitude of {alt_m:.0f} m is {abs(height_m):.0f} m {side}; "
        f"the water level (target.alt_m) is set to {level_m or 0:g} m: correct it"
    )
