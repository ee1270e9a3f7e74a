"""One path for many boats: the leg that leads to the most new aspects for each second flown."""

import math
from dataclasses import dataclass

import numpy as np

from nextlook.onboard.base.arrays import Complexes, Floats, Ints
from nextlook.onboard.base.geo import Place
from nextlook.onboard.planning.route import Router
from nextlook.onboard.planning.settings import PlannerSettings

#: A new look is worth having every 15°.
BEARINGS = 24
# A leg is this share of the viewing range: 20° round a boat, and too long to need braking.
_LEG_SHARE = 0.35
# Paths are tried for this many legs, round this many of the nearest boats, in both directions.
_LEGS, _ROUND = 6, 4
# A path gives way to an obstacle by turning outward, in steps of 10°.
_SWERVES = np.radians(np.arange(0, 360, 10))
# Each this many new looks settle about two thirds of the doubt that is left.
_LOOKS_TO_SETTLE = 2.5
# A boat settled sooner is worth more, and a far future is a guess.
_DISCOUNT_S = 90.0
# The direction of flight stands until another promises this much more.
_LOYALTY = 1.3
# Where nothing is within the paths' reach, getting nearer is all that counts.
_NEARNESS = 0.02
# Where a boat will be later than this is a guess.
_MAX_LEAD_S = 40.0


@dataclass(slots=True)
class Fleet:
    """Every contact, as seen from the aircraft. Each array has a row for each."""

    offsets_m: Complexes
    velocities_mps: Complexes
    #: How much each matters. Zero for those that need only be kept clear of.
    weights: Floats
    #: The share of a look still to be had from each of BEARINGS.
    worths: Floats


class SortiePlanner:
    """Tries a few paths that circle a boat and skirt the rest, and gives the best one's first leg.

    Every leg keeps clear of all boats if they hold their courses, and stays in the flight area.
    It remembers nothing: the aircraft's own velocity keeps it from dithering between paths.
    """

    def __init__(self, settings: PlannerSettings, router: Router, reach_m: float) -> None:
        """Looks from further than `reach_m` are worth nothing."""
        self._router = router
        self._reach_m = reach_m
        self._leg_m = _LEG_SHARE * router.range_m
        self._leg_s = self._leg_m / settings.speed_mps
        # Half the room between the stand-off and the viewing range is kept in hand.
        self._clear_m = (settings.standoff_m + router.range_m) / 2

    def leg(self, own: Place, own_mps: complex, fleet: Fleet) -> tuple[complex, int] | None:
        """The leg's end, and the boat that it leads round. None if no leg is allowed."""
        distances_m = np.abs(fleet.offsets_m)
        (wanted,) = (fleet.weights == fleet.weights.max()).nonzero()
        centres = wanted[distances_m[wanted].argsort(kind="stable")[:_ROUND]].repeat(2)
        senses = np.resize([1, -1], len(centres))
        near = distances_m < self._reach_m + _LEGS * self._leg_m
        path_m = [np.zeros(len(centres), complex)]
        for number in range(_LEGS):
            lead_s = min((number + 1) * self._leg_s, _MAX_LEAD_S)
            boats_m = fleet.offsets_m + fleet.velocities_mps * lead_s
            # The first leg must also clear a boat that stops.
            obstacles_m = boats_m[near]
            if number == 0:
                obstacles_m = np.union1d(obstacles_m, fleet.offsets_m[near])
            path_m.append(self._step(own, path_m[-1], boats_m[centres], senses, obstacles_m))

        scores = self._gains(np.array(path_m), fleet)
        left_m = np.abs(fleet.offsets_m[centres] - path_m[-1])
        scores += _NEARNESS * self._reach_m / np.maximum(left_m, self._reach_m)
        onward = (path_m[1] * np.conj(own_mps)).real / (self._leg_m**2 / self._leg_s)
        scores *= _LOYALTY ** (onward.clip(-1, 1) / 2) * (path_m[1] != 0)
        # Rounded, so that the first of equal paths wins on any processor.
        best = int((scores / (scores.max() or 1)).round(4).argmax())
        return (complex(path_m[1][best]), int(centres[best])) if scores[best] else None

    def _step(
        self, own: Place, from_m: Complexes, centres_m: Complexes, senses: Ints, boats_m: Complexes
    ) -> Complexes:
        """One leg of each path: onto its centre's circle, turned outward until it is clear."""
        ring_m, leg_m = self._router.range_m, self._leg_m
        inward_m = centres_m - from_m
        distance_m = np.maximum(np.abs(inward_m), 1e-3)
        onto = (distance_m**2 + leg_m**2 - ring_m**2) / (2 * distance_m * leg_m)
        # From afar, heading for the circle's side turns the boat sooner than heading for the boat.
        beside_rad = 0.7 * np.arcsin(np.minimum(ring_m / distance_m, 1))
        aside_rad = np.maximum(np.arccos(onto.clip(-1, 1)), beside_rad)[:, None] + _SWERVES
        legs_m = (inward_m / distance_m * leg_m)[:, None] * np.exp(
            -1j * senses[:, None] * aside_rad
        )

        # The nearest that each leg comes to each boat. From too near, a leg may only lead away.
        ahead_m = (boats_m - from_m[:, None])[:, None]
        now_m2 = ahead_m.real**2 + ahead_m.imag**2
        along_m = (ahead_m * legs_m.conj()[..., None]).real / leg_m
        flown_m = along_m.clip(0, leg_m)
        closest_m2 = now_m2 - flown_m * (2 * along_m - flown_m)
        allowed = (closest_m2 >= np.minimum(now_m2, self._clear_m**2)).all(axis=2)
        starts_m = np.broadcast_to(from_m[:, None], legs_m.shape)
        allowed &= self._router.inside(own, starts_m, starts_m + legs_m)
        chosen_m = legs_m[np.arange(len(legs_m)), allowed.argmax(axis=1)]
        ends_m: Complexes = from_m + chosen_m * allowed.any(axis=1)
        return ends_m

    def _gains(self, path_m: Complexes, fleet: Fleet) -> Floats:
        """For each path, the doubt that it would settle, summed over boats."""
        (wanted,) = fleet.weights.nonzero()
        times_s = np.arange(_LEGS + 1)[:, None, None] * self._leg_s
        boats_m = fleet.offsets_m[wanted] + fleet.velocities_mps[wanted] * times_s
        from_boat_m = path_m[..., None] - boats_m
        middles_m = (from_boat_m[1:] + from_boat_m[:-1]) / 2
        swept = np.abs(np.angle(from_boat_m[1:] * from_boat_m[:-1].conj())) * (BEARINGS / math.tau)
        cells = np.floor(np.angle(middles_m) * (BEARINGS / math.tau) + 0.5).astype(int) % BEARINGS
        # A look fades over the last third of the reach.
        strength = (3 - 3 * np.abs(middles_m) / self._reach_m).clip(0, 1)
        looks = (swept * strength * fleet.worths[wanted, cells]).cumsum(axis=0)
        settled = np.diff(-np.exp(-looks / _LOOKS_TO_SETTLE), axis=0, prepend=-1)
        sooner = np.exp(-times_s[1:] / _DISCOUNT_S)
        gains: Floats = (settled * sooner).sum(axis=0).dot(fleet.weights[wanted])
        return gains
