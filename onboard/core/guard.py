"""The last check on every line of advice: is its leg, or the lack of one, safe to follow?"""

from collections.abc import Sequence

from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.geo import Place, bearing_deg
from nextlook.onboard.planning.route import Router, leg_to
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.planning.standoff import Hazard, Surroundings
from nextlook.onboard.tracking.height import HeightGauge
from nextlook.onboard.tracking.poses import Motion

# After this long without a fix, where the aircraft is would be a guess.
_MAX_RECKONING_S = 60.0
# An aircraft this near to its viewpoint has arrived.
_ARRIVED_M = 15.0
# Slower is a hover, and within 45° (by its cosine) is on course for the viewpoint.
_MOVING_MPS, _ON_COURSE = 2.0, 0.7
# A pilot who flies without advice is warned about this long before the stand-off.
_ONWARD_S = 10.0
# A track of one or two echoes is this unsure of its speed, and after a few misses of its place.
_UNMEASURED_MPS, _UNSEEN_M = 2.5, 60.0


class Guard:
    """Keeps the stand-off from every boat and the bounds on height, whatever a line's status.

    It leaves a safe line alone. Otherwise it replaces the viewpoint, and says why in `warning`.
    """

    def __init__(self, settings: PlannerSettings, gauge: HeightGauge) -> None:
        self._settings, self._gauge = settings, gauge
        self._own: Motion | None = None
        self._fix_s = 0.0
        #: The end of the leg that was last advised, and whether that was a way out.
        self._goal: Place | None = None
        self._evading = False

    def check(
        self, advice: Advice, own: Motion | None, hazards: Sequence[Hazard], router: Router
    ) -> None:
        """Amend `advice`, whose `expires_s` is set. `own` is None without a fresh position."""
        if own:
            self._own, self._fix_s = own, own.time_s
        warnings = []
        believed = own or self._reckoned(advice["time_s"])
        if hazards and believed and (warning := self._keep_off(advice, believed, hazards, router)):
            warnings.append(warning if own else f"{warning} (own position is stale)")
        if viewpoint := advice["viewpoint"]:
            self._goal = Place(viewpoint["lat_deg"], viewpoint["lon_deg"])
            alt_m, warning = self._gauge.permit(own, viewpoint["alt_m"]) if own else (None, None)
            advice["viewpoint"] = {**viewpoint, "alt_m": alt_m and round(alt_m, 1)}
            warnings.append(warning or "")
        advice["warning"] = _joined(*warnings, advice["warning"])
        doubt = self._gauge.disagreement(own) if own else None
        if doubt and doubt in (advice["warning"] or ""):
            doubt = None
        # Programs written before there was a `warning` show only the note.
        advice["note"] = _joined(advice["warning"], doubt, advice["note"])

    def _keep_off(
        self, advice: Advice, own: Motion, hazards: Sequence[Hazard], router: Router
    ) -> str | None:
        standoff_m, viewpoint = self._settings.standoff_m, advice["viewpoint"]
        around = Surroundings(
            self._settings,
            own.place,
            own.velocity_mps or 0j,
            hazards,
            lambda start_m, ends_m: router.may_flee(own.place, start_m, ends_m),
        )
        valid_s = advice["expires_s"] - advice["time_s"]
        if viewpoint:
            toward_m = own.place.offset_m(Place(viewpoint["lat_deg"], viewpoint["lon_deg"]))
            safe = around.allows(toward_m, valid_s)
        else:
            # Told nothing, one pilot stops and another flies on.
            onward_m = self._onward_m(own)
            toward_m = onward_m if self._evading else 0j
            # A way out, once begun, is advised until the aircraft could stop for good.
            safe = around.allows(0j, valid_s, for_good=bool(toward_m))
            safe = safe and (not onward_m or around.allows(onward_m, valid_s))
        self._evading = not safe

        hazard, distance_m = around.nearest()
        inside = f"stand-off broken: {hazard.name} is {distance_m:.0f} m away"
        if safe:
            return inside if distance_m < standoff_m else self._unsure(own, hazards)
        way = around.way_out(toward_m, for_good=viewpoint is None)
        if way is None:
            advice["viewpoint"] = None
            return "stand-off cannot be kept: no leg stays in the flight area"
        seen_from_deg = bearing_deg(way.end_m - own.place.offset_m(way.hazard.place))
        alt_m = viewpoint["alt_m"] if viewpoint else None
        advice["viewpoint"] = leg_to(own.place, 0j, way.end_m, alt_m, seen_from_deg)
        if advice["skip_frames"]:
            # The antenna was aimed for the end of a pause on another leg.
            advice["skip_frames"], advice["antenna"] = 0, None
        if way.closest_m >= standoff_m:
            aside = f"stand-off: step aside from {way.hazard.name}"
            # A planned leg that was only bent needs nothing more of the pilot than to fly it.
            if viewpoint is None:
                return aside
            advice["note"] = _joined(aside, advice["note"])
            return None
        if distance_m < standoff_m and way.closest_m > 0.95 * distance_m:
            return inside
        return f"stand-off cannot be kept: {way.hazard.name} will pass at {way.closest_m:.0f} m"

    def _onward_m(self, own: Motion) -> complex:
        """Where the pilot is going: to the last viewpoint, or else straight on for a while."""
        velocity_mps = own.velocity_mps or 0j
        to_go_m = own.place.offset_m(self._goal) if self._goal else 0j
        if abs(to_go_m) > _ARRIVED_M:
            closing_mps = (velocity_mps * to_go_m.conjugate()).real / abs(to_go_m)
            if self._evading or closing_mps > max(_MOVING_MPS, _ON_COURSE * abs(velocity_mps)):
                return to_go_m
        self._goal, self._evading = None, False
        return velocity_mps * _ONWARD_S if abs(velocity_mps) > _MOVING_MPS else 0j

    def _unsure(self, own: Motion, hazards: Sequence[Hazard]) -> str | None:
        for hazard in (each for each in hazards if each.sigma_mps > _UNMEASURED_MPS):
            room_m = abs(own.place.offset_m(hazard.place)) - self._settings.standoff_m
            if 2 * hazard.sigma_m > max(room_m, _UNSEEN_M):
                return f"stand-off unsure: {hazard.name} is unseen, and its speed unknown"
        return None

    def _reckoned(self, time_s: float) -> Motion | None:
        """Where the aircraft is if it has gone on following the advice since its last fix."""
        if self._own is None or time_s - self._fix_s > _MAX_RECKONING_S:
            return None
        place, speed_mps = self._own.place, self._settings.speed_mps
        to_go_m = place.offset_m(self._goal) if self._goal else 0j
        reach_m = speed_mps * max(time_s - self._own.time_s, 0.0)
        if abs(to_go_m) <= reach_m:
            self._own = Motion(time_s, place.moved(to_go_m), velocity_mps=0j)
        else:
            course = to_go_m / abs(to_go_m)
            self._own = Motion(time_s, place.moved(course * reach_m), None, course * speed_mps)
        return self._own


def _joined(*parts: str | None) -> str | None:
    return "; ".join(filter(None, parts)) or None
