"""Predicts how near each boat will come, and finds the leg that keeps them all at a distance.

Vectors are north + i·east from the aircraft. A boat is taken to hold its course and speed, and the
aircraft to fly one straight leg and then hover.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nextlook.onboard.base.arrays import Bools, Complexes, Floats
from nextlook.onboard.base.geo import Place
from nextlook.onboard.planning.settings import PlannerSettings

# A boat's course says nothing about later than this.
_HORIZON_S = 180.0
# But a way out that is off its line altogether also holds if its speed was misjudged.
_EVER_S = 3600.0
# A hovering aircraft is moved this long before a boat would reach the stand-off.
_NOTICE_S = 30.0
# A pilot's reaction, and the gentle end of what multirotors do.
_REACTION_S = 1.0
_ACCELERATION_MPS2 = 2.5
# Shares of the gap between stand-off and viewing range: the most that a doubtful position adds to
# the stand-off, and the room that a way out aims for, so that it is not needed again at once.
_DOUBT_SHARE, _ROOM_SHARE = 0.25, 0.75
_DOUBT_SIGMAS = 2.0
# A young track is unsure mostly across the beam. A speed over this is taken seriously even so.
_NOISE_MPS = 1.0
# Closest approaches that differ by less than this are equally good.
_TIE_M = 2.0
# The ways out that are tried: each course, for each multiple of the viewing range.
_COURSES = np.exp(2j * np.pi * np.arange(48) / 48)
_LEGS: Complexes = np.ravel(np.geomspace(0.04, 3.2, 12)[:, None] * _COURSES).astype(complex)
_FEW_LEGS: Complexes = np.outer([0.5, 1.2, 2.5], _COURSES[::4]).ravel()
# And about the end that was wanted, so that a way out holds steady and a plan is bent little.
_NUDGES: Complexes = np.append(np.outer([0.03, 0.07, 0.15], _COURSES[::4]), 0j)

#: Whether each leg, from one start to each end, stays in the flight area.
Fence = Callable[[complex, Complexes], Bools]


@dataclass(slots=True)
class Hazard:
    """A boat as it is believed to be now, with the standard deviations of that belief."""

    place: Place
    velocity_mps: complex
    sigma_m: float
    sigma_mps: float
    #: For a warning, such as "contact 3".
    name: str = "the boat"

    @property
    def likely_mps(self) -> complex:
        """The velocity less what noise alone would give, so that a moored boat stays put."""
        speed_mps = abs(self.velocity_mps)
        noise_mps = min(self.sigma_mps, _NOISE_MPS)
        if speed_mps <= noise_mps:
            return 0j
        return self.velocity_mps * (1 - (noise_mps / speed_mps) ** 2)


class WayOut(NamedTuple):
    end_m: complex
    #: The boat that comes nearest on the way, and how near.
    hazard: Hazard
    closest_m: float


def nearest_m(start_m: Any, step_m: Any) -> Any:
    """How near to zero the line from `start_m` to `start_m + step_m` comes; for arrays, each."""
    along = -(start_m * step_m.conjugate()).real / (step_m.real**2 + step_m.imag**2 + 1e-9)
    # Clipped to 0..1 by arithmetic, which is quick for arrays and single numbers alike.
    return abs(start_m + (abs(along) - abs(along - 1) + 1) / 2 * step_m)


class Surroundings:
    """The boats about the aircraft at one moment."""

    def __init__(
        self,
        settings: PlannerSettings,
        own: Place,
        own_mps: complex,
        hazards: Sequence[Hazard],
        fence: Fence,
    ) -> None:
        self._settings, self._own_mps = settings, own_mps
        self._hazards, self._fence = hazards, fence
        gap_m = settings.view_range_m - settings.standoff_m
        # Columns, so that each row of a result is one boat and each column one leg.
        self._boats_m = np.array([[own.offset_m(each.place)] for each in hazards])
        self._boats_mps = np.array([[each.likely_mps] for each in hazards])
        doubts_m = [[min(_DOUBT_SIGMAS * each.sigma_m, _DOUBT_SHARE * gap_m)] for each in hazards]
        self._needed_m = settings.standoff_m + np.array(doubts_m)
        self._roomy_m = settings.standoff_m + _ROOM_SHARE * gap_m

    def nearest(self) -> tuple[Hazard, float]:
        distances_m = np.abs(self._boats_m)
        return self._hazards[distances_m.argmin()], float(distances_m.min())

    def allows(self, end_m: complex, for_s: float, *, for_good: bool = False) -> bool:
        """Whether this leg keeps the stand-off, and leaves a way out after `for_s` on it.

        A leg of zero is a hover. `for_good` asks instead that no way out be needed at all.
        """
        ends_m, speed_mps = np.array([end_m]), self._settings.speed_mps
        flown_s = abs(end_m) / speed_mps
        # From inside the stand-off, a leg need only come no nearer, and end outside.
        stay_s = _EVER_S if for_good else _HORIZON_S
        flying_m, resting_m = self._passes_m(0j, self._own_mps, 0.0, ends_m, stay_s)
        if (flying_m < np.minimum(self._needed_m, np.abs(self._boats_m) - _TIE_M)).any():
            return False
        if for_good:
            return bool((resting_m >= self._roomy_m).all())
        if (resting_m >= self._needed_m).all():
            return True
        stay_s = max(for_s - flown_s, 0.0) if end_m else _NOTICE_S
        _, resting_m = self._passes_m(0j, self._own_mps, 0.0, ends_m, stay_s)
        if (resting_m < self._needed_m).any():
            return False
        onward_mps = end_m / flown_s if flown_s > for_s else 0j
        then_m = onward_mps * for_s or end_m
        return any(
            self._has_way_out(then_m, onward_mps, for_s, each) for each in (_FEW_LEGS, _LEGS)
        )

    def way_out(self, toward_m: complex, *, for_good: bool) -> WayOut | None:
        """The safe leg that ends nearest to `toward_m`, or else the leg with the widest miss.

        `for_good` prefers an end that is off the boats' lines to one that is merely far ahead.
        None if every leg leaves the flight area.
        """
        ends_m = self._settings.view_range_m * _LEGS
        if toward_m:
            ends_m = np.concatenate([ends_m, toward_m + self._settings.view_range_m * _NUDGES])
        ends_m = ends_m[self._fence(0j, ends_m)]
        if not len(ends_m):
            return None
        flying_m, resting_m = self._passes_m(0j, self._own_mps, 0.0, ends_m, _HORIZON_S)
        # A boat that is near already counts only against the legs that let it come nearer.
        unavoidable_m = flying_m.max(axis=1, keepdims=True)
        lost_m = np.minimum(unavoidable_m, self._roomy_m) - flying_m
        ever_m = (
            self._passes_m(0j, self._own_mps, 0.0, ends_m, _EVER_S)[1] if for_good else resting_m
        )
        loss_m = np.maximum(lost_m, self._roomy_m - ever_m).clip(0).max(axis=0)
        passes_m = np.minimum(flying_m, resting_m)
        # But no room elsewhere is worth the widest miss of the boat that comes nearest.
        miss_m = passes_m.min(axis=0).clip(max=self._needed_m.max())
        loss_m[miss_m < miss_m.max() - _TIE_M] = math.inf
        best = np.where(
            loss_m <= loss_m.min() + _TIE_M, np.abs(ends_m - toward_m), math.inf
        ).argmin()
        boat = int(passes_m[:, best].argmin())
        return WayOut(complex(ends_m[best]), self._hazards[boat], float(passes_m[boat, best]))

    def _has_way_out(
        self, at_m: complex, own_mps: complex, after_s: float, legs: Complexes
    ) -> bool:
        ends_m = at_m + self._settings.view_range_m * legs
        passes_m = np.minimum(*self._passes_m(at_m, own_mps, after_s, ends_m, _HORIZON_S))
        needed_m = np.minimum(self._needed_m, np.abs(self._boats_m))
        ends_m = ends_m[(passes_m >= needed_m).all(axis=0)]
        return bool(len(ends_m) and self._fence(at_m, ends_m).any())

    def _passes_m(
        self, at_m: complex, own_mps: complex, after_s: float, ends_m: Complexes, stay_s: float
    ) -> tuple[Floats, Floats]:
        """Each boat's closest approach while each leg is flown, and during a stay at its end.

        The legs begin at `at_m`, `after_s` from now. A steady change of velocity is
        taken as a sudden one halfway through, which leaves the aircraft in the same place.
        """
        speed_mps, boats_mps = self._settings.speed_mps, self._boats_mps
        legs_m = ends_m - at_m
        # A short leg ends before full speed is reached.
        lengths_m = np.abs(legs_m) + 1e-9
        peak_mps = (
            legs_m / lengths_m * np.minimum(np.sqrt(_ACCELERATION_MPS2 * lengths_m), speed_mps)
        )
        late_s = _REACTION_S + np.abs(peak_mps - own_mps) / (2 * _ACCELERATION_MPS2)
        now_m = self._boats_m + boats_mps * after_s - at_m
        drift_m = (boats_mps - own_mps) * late_s
        rest_m = legs_m - own_mps * late_s
        leg_m = boats_mps * (np.abs(rest_m) / speed_mps) - rest_m
        flying_m = np.minimum(nearest_m(now_m, drift_m), nearest_m(now_m + drift_m, leg_m))
        return flying_m, nearest_m(now_m + drift_m + leg_m, boats_mps * stay_s)
