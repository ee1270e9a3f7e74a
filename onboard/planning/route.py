"""Turns a move about the boat into a leg that keeps its distance and stays in the flight area."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nextlook.onboard.base.angles import CELL_DEG, reported_deg
from nextlook.onboard.base.answer import Viewpoint
from nextlook.onboard.base.arrays import Bools, Complexes, Floats
from nextlook.onboard.base.geo import Place, bearing_deg, toward
from nextlook.onboard.planning.policy import STEPS
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.planning.standoff import nearest_m
from nextlook.onboard.recognition.model import Conditions

if TYPE_CHECKING:
    from nextlook.onboard.planning.area import Area

# A longer leg saves little, and strays far from the range that the model was trained on.
_MAX_LEG_DEG = 30.0
# Room for a fix that wanders, and an aircraft that overshoots, at the edge of the area.
_EDGE_M = 10.0
# Each leg cuts inside the circle. This share of the way down to the stand-off is left for errors.
_CLEAR_SHARE = 0.3
# Where a boat will be later than this is a guess.
_MAX_LEAD_S = 40.0
_RING = np.exp(1j * np.radians(STEPS * CELL_DEG))
_STEP_BEFORE = _RING / _RING[:, :1]


@dataclass(slots=True)
class Geometry:
    """The aircraft and the boat, now."""

    boat: Place
    boat_mps: complex
    #: From the boat to the aircraft.
    own_m: complex
    #: Above the water, if known.
    height_m: float | None = None
    water_m: float = 0.0


class Router:
    """Knows the settings, the area and the model's geometry, and nothing that changes in flight."""

    def __init__(self, settings: PlannerSettings, conditions: Conditions) -> None:
        self._settings = settings
        shortest_m, longest_m = conditions.range_m or (0.0, math.inf)
        trained_m = min(max(settings.view_range_m, shortest_m), longest_m)
        # The stand-off outranks the model: a look outside its ranges is reported, not flown closer.
        self.range_m = max(trained_m, min(1.05 * settings.standoff_m, settings.view_range_m))
        gap_m = self.range_m - settings.standoff_m
        self._clearance_m = max(
            settings.standoff_m + _CLEAR_SHARE * gap_m, 1.01 * settings.standoff_m
        )
        #: Why the model cannot be used at the permitted heights, if that is so.
        self.objection: str | None = None
        self._heights_m = settings.min_height_m, settings.max_height_m
        if conditions.depression_deg is not None:
            self._fit_heights(conditions, conditions.depression_deg)
        self._step_m = self.range_m * math.radians(CELL_DEG)
        self._still_s = np.abs(STEPS) * self._step_m / settings.speed_mps
        self._area: Area | None = None
        if settings.area is not None:
            from nextlook.onboard.planning import area

            self._area = area.Area(settings.area)

    def _fit_heights(self, conditions: Conditions, trained_deg: tuple[float, float]) -> None:
        """Narrow the permitted heights to those that look down as the training data did."""
        lowest_m, highest_m = self._heights_m
        trained_m = [self.range_m * math.tan(math.radians(each)) for each in trained_deg]
        low_m, high_m = (min(max(each, lowest_m), highest_m) for each in trained_m)
        self._heights_m = low_m, high_m
        if not conditions.cover(None, math.degrees(math.atan2(low_m, self.range_m))):
            bound = "max_height_m" if trained_m[0] > highest_m else "min_height_m"
            self.objection = (
                f"the model needs a height of {trained_m[0]:.0f} to {trained_m[1]:.0f} m at "
                f"{self.range_m:.0f} m, but planner.{bound} is {low_m:g}; change that or "
                "view_range_m, or train at the heights that you may fly"
            )

    def times_s(self, geometry: Geometry | None, elapsed_s: float) -> Floats:
        """Seconds to fly each of STEPS along the circle; infinite where that is not allowed."""
        times_s: Floats = self._still_s
        if geometry is not None and (geometry.boat_mps or self._area):
            outward = toward(bearing_deg(geometry.own_m))
            # The aircraft spends some of its speed keeping up with the boat.
            boat_mps = geometry.boat_mps / (outward * _RING * 1j * STEPS[:, :1])
            spare_m2ps2 = np.maximum(self._settings.speed_mps**2 - boat_mps.imag**2, 0)
            round_mps = np.maximum(np.sqrt(spare_m2ps2) - boat_mps.real, 0.1)
            step_s = self._step_m / round_mps
            if self._area is not None:
                ring_m = self.range_m * outward
                inside = self._area.covers(geometry.boat, ring_m * _STEP_BEFORE, ring_m * _RING)
                # The circle may begin outside the area; once inside, it may not be left again.
                step_s[~inside & np.logical_or.accumulate(inside, axis=1)] = np.inf
                times_s = np.where(inside, step_s.cumsum(axis=1), np.inf)
            else:
                times_s = step_s.cumsum(axis=1)
        if self._settings.time_budget_s is not None:
            times_s = np.where(times_s <= self._settings.time_budget_s - elapsed_s, times_s, np.inf)
        return times_s

    def viewpoint(self, geometry: Geometry, turn_deg: float) -> Viewpoint | None:
        """The farthest point toward the goal that one straight leg may reach."""
        own_m, here_deg = geometry.own_m, bearing_deg(geometry.own_m)
        leg_deg = max(min(turn_deg, _MAX_LEG_DEG), -_MAX_LEG_DEG)
        shorter = math.ceil(abs(leg_deg) / CELL_DEG)
        for share in [1 - step / max(shorter, 1) for step in range(shorter + 1)]:
            ring_m = toward(here_deg + share * leg_deg, self.range_m)
            lead_s = min(self._catch_up_s(ring_m - own_m, geometry.boat_mps), _MAX_LEAD_S)
            if not _clears(own_m, ring_m, self._clearance_m):
                continue
            for lead_m in dict.fromkeys((geometry.boat_mps * lead_s, 0j)):
                # The leg must clear the boat both if it holds its course and if it stops.
                if self._allowed(geometry, ring_m + lead_m):
                    return self.describe(geometry, ring_m + lead_m, bearing_deg(ring_m))
        return None

    def _catch_up_s(self, point_m: complex, point_mps: complex) -> float:
        """The time to reach a point that moves; for one too fast to catch, where it is now."""
        spare_m2ps2 = self._settings.speed_mps**2 - abs(point_mps) ** 2
        if spare_m2ps2 <= 0:
            return abs(point_m) / self._settings.speed_mps
        away_m2ps = (point_m * point_mps.conjugate()).real
        return (away_m2ps + math.sqrt(away_m2ps**2 + spare_m2ps2 * abs(point_m) ** 2)) / spare_m2ps2

    def _allowed(self, geometry: Geometry, end_m: complex) -> bool:
        if not _clears(geometry.own_m, end_m, self._settings.standoff_m):
            return False
        return self._area is None or bool(
            self.inside(geometry.boat, np.array([geometry.own_m]), np.array([end_m]))[0]
        )

    def inside(self, origin: Place, starts_m: Complexes, ends_m: Complexes) -> Bools:
        """Whether each leg, as offsets from `origin`, stays in the flight area if there is one."""
        if self._area is None:
            return np.ones(np.shape(ends_m), bool)
        return self._area.covers(origin, starts_m, ends_m)

    def may_flee(self, origin: Place, start_m: complex, ends_m: Complexes) -> Bools:
        """Which legs end well inside the area, and once in it do not leave it."""
        if self._area is None:
            return np.ones(len(ends_m), bool)
        courses = (ends_m - start_m) / np.abs(ends_m - start_m)
        beyond_m = ends_m + _EDGE_M * courses
        # An aircraft on the edge is outside it by every other fix, and may be far outside.
        for starts_m in (start_m + 0 * courses, start_m + _EDGE_M * courses, ends_m):
            inside = self._area.covers(origin, starts_m, beyond_m)
            if inside.any() or self._area.holds(origin.moved(start_m)):
                break
        return inside

    def describe(self, geometry: Geometry, end_m: complex, seen_from_deg: float) -> Viewpoint:
        """The leg to `end_m` from the boat, at the permitted height nearest to the present one."""
        alt_m = None
        if geometry.height_m is not None:
            low_m, high_m = self._heights_m
            alt_m = round(min(max(geometry.height_m, low_m), high_m) + geometry.water_m, 1)
        return leg_to(geometry.boat, geometry.own_m, end_m, alt_m, seen_from_deg)


def _clears(start_m: complex, end_m: complex, clearance_m: float) -> bool:
    """Whether a leg keeps that far from zero or, starting nearer, only moves away."""
    closest_m: float = nearest_m(start_m, end_m - start_m)
    return closest_m >= min(clearance_m, abs(start_m) * (1 - 1e-9))


def leg_to(
    origin: Place, own_m: complex, end_m: complex, alt_m: float | None, seen_from_deg: float
) -> Viewpoint:
    place = origin.moved(end_m)
    return {
        "lat_deg": round(place.lat_deg, 7),
        "lon_deg": round(place.lon_deg, 7),
        "alt_m": alt_m,
        "course_deg": reported_deg(bearing_deg(end_m - own_m)),
        "distance_m": round(abs(end_m - own_m), 1),
        "bearing_deg": reported_deg(seen_from_deg),
    }
