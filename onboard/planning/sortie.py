"""One path for many boats: the leg that leads to the most new aspects for each second flown."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nextlook.onboard.base.angles import CELLS
from nextlook.onboard.base.arrays import Bools, Complexes, Floats, Ints
from nextlook.onboard.base.geo import Place
from nextlook.onboard.planning.route import Router
from nextlook.onboard.planning.settings import PlannerSettings

# The first legs are this share of the viewing range: 20° round a boat, and too long to need
# braking. Later ones are longer, so that a path of nine reaches the far side of a cluster.
_LEG_SHARES = 0.35, 0.35, *[0.6] * 7
# Paths are tried round this many of the nearest boats, in both directions.
_ROUND = 3
# A path gives way to an obstacle by turning outward, in steps of 10°.
_SWERVES = np.exp(-1j * np.radians(np.arange(0, 360, 10)))
# A boat settled sooner is worth more, and a far future is a guess.
_DISCOUNT_S = 400.0
# The direction of flight stands until another promises this much more.
_LOYALTY = 1.1
# Where nothing is within the paths' reach, getting nearer is all that counts.
_NEARNESS = 0.02
# Where a boat will be later than this is a guess.
_MAX_LEAD_S = 40.0
# The share of the room between stand-off and viewing range that is kept in hand.
_SPARE = 0.4


@dataclass(slots=True)
class Fleet:
    """Every contact, as seen from the aircraft. Each array has a row for each."""

    offsets_m: Complexes
    velocities_mps: Complexes
    #: How much each matters. Zero for those that need only be kept clear of.
    weights: Floats
    #: Added to the room that each is given.
    berths_m: Floats


class Circuit(NamedTuple):
    """Round one boat, by its row in the fleet: 1 is clockwise, and −1 the other way."""

    centre: int
    sense: int


class SortiePlanner:
    """Tries a few paths that circle a boat and skirt the rest, and lays the legs of the best.

    Every leg keeps clear of all boats if they hold their courses, and stays in the flight area.
    It remembers nothing: the aircraft's own velocity keeps it from dithering between paths.
    """

    def __init__(self, settings: PlannerSettings, router: Router, reach_m: float) -> None:
        """Looks from further than `reach_m` are worth nothing."""
        self._router = router
        self._reach_m = reach_m
        self._speed_mps = settings.speed_mps
        self._legs_m = router.range_m * np.array(_LEG_SHARES)
        self._times_s = np.cumsum([0, *self._legs_m]) / settings.speed_mps
        self._clear_m = settings.standoff_m + _SPARE * (router.range_m - settings.standoff_m)

    def choose(self, own: Place, own_mps: complex, fleet: Fleet, worths: Floats) -> Circuit | None:
        """The circuit that settles the most, soonest. None if no leg is allowed.

        `worths` has a row for each boat that has weight, and a column for each 5° of bearing from
        it. Looks from bearings whose worths sum to w leave exp(−w) of the doubt about that boat.
        """
        (wanted,) = (fleet.weights == fleet.weights.max()).nonzero()
        nearest = np.abs(fleet.offsets_m[wanted]).argsort(kind="stable")[:_ROUND]
        centres = wanted[nearest].repeat(2)
        senses = np.resize([1, -1], len(centres))
        path_m = np.zeros((len(self._times_s), len(centres)), complex)
        for number in range(len(self._legs_m)):
            path_m[number + 1] = self._step(own, fleet, number, path_m[number], centres, senses)

        scores = self._gains(path_m, fleet, worths)
        left_m = np.abs(fleet.offsets_m[centres] - path_m).min(axis=0)
        scores += _NEARNESS * self._reach_m / np.maximum(left_m, self._reach_m)
        onward = (path_m[1] * np.conj(own_mps)).real / (self._legs_m[0] * self._speed_mps)
        scores *= _LOYALTY ** (onward.clip(-1, 1) / 2) * (path_m[1] != 0)
        # Rounded, so that the first of equal paths wins on any processor.
        best = int((scores / (scores.max() or 1)).round(4).argmax())
        return Circuit(int(centres[best]), int(senses[best])) if scores[best] else None

    def leg(self, own: Place, fleet: Fleet, circuit: Circuit) -> complex:
        """From the aircraft to the end of the next leg; zero if none is allowed."""
        centres, senses = np.array([circuit.centre]), np.array([circuit.sense])
        return complex(self._step(own, fleet, 0, np.zeros(1, complex), centres, senses)[0])

    def _step(
        self, own: Place, fleet: Fleet, number: int, from_m: Complexes, centres: Ints, senses: Ints
    ) -> Complexes:
        """One leg of each path: onto its centre's circle, turned outward until it is clear."""
        ring_m, leg_m = self._router.range_m, self._legs_m.item(number)
        lead_s = min(self._times_s.item(number + 1), _MAX_LEAD_S)
        boats_m = fleet.offsets_m + fleet.velocities_mps * lead_s
        inward_m = boats_m[centres] - from_m
        distance_m = np.maximum(np.abs(inward_m), 1e-3)
        onto = (distance_m**2 + leg_m**2 - ring_m**2) / (2 * distance_m * leg_m)
        # From afar, heading for the circle's side turns the boat sooner than heading for the boat.
        beside_rad = 0.7 * np.arcsin(np.minimum(ring_m / distance_m, 1))
        aside_rad = np.maximum(np.arccos(np.clip(onto, -1, 1)), beside_rad)
        swerves = _SWERVES.real + 1j * senses[:, None] * _SWERVES.imag
        courses = (inward_m / distance_m * np.exp(-1j * senses * aside_rad))[:, None] * swerves

        clear_m = self._clear_m + fleet.berths_m
        if number == 0:
            # The leg that is flown must also clear a boat that stops.
            boats_m, clear_m = np.concatenate([boats_m, fleet.offsets_m]), np.tile(clear_m, 2)
        allowed = _clears(boats_m - from_m[:, None], courses, leg_m, clear_m)
        starts_m, ends_m = np.broadcast_arrays(from_m[:, None], from_m[:, None] + leg_m * courses)
        allowed &= self._router.inside(own, starts_m, ends_m)
        chosen_m = ends_m[np.arange(len(ends_m)), allowed.argmax(axis=1)]
        return np.where(allowed.any(axis=1), chosen_m, from_m)

    def _gains(self, path_m: Complexes, fleet: Fleet, worths: Floats) -> Floats:
        """For each path, the doubt that it would settle, summed over boats."""
        (wanted,) = fleet.weights.nonzero()
        times_s = self._times_s[:, None, None]
        boats_m = fleet.offsets_m[wanted] + fleet.velocities_mps[wanted] * times_s
        from_boat_m = path_m[..., None] - boats_m
        # The worth of a leg is a difference of running totals, over two turns so as not to wrap.
        totals = np.tile(worths, 2).cumsum(axis=1)
        cells = np.rint(np.angle(from_boat_m) * (CELLS / math.tau)).astype(int)
        swept = (np.diff(cells, axis=0) + CELLS // 2) % CELLS - CELLS // 2
        first, rows = (cells[:-1] + np.minimum(swept, 0)) % CELLS, np.arange(len(wanted))
        gained = totals[rows, first + np.abs(swept)] - totals[rows, first]
        # A look fades over the last third of the reach.
        gained *= (3 - 1.5 * np.abs(from_boat_m[1:] + from_boat_m[:-1]) / self._reach_m).clip(0, 1)
        settled = np.diff(-np.exp(-gained.cumsum(axis=0)), axis=0, prepend=-1)
        sooner = np.exp(-times_s[1:] / _DISCOUNT_S)
        gains: Floats = (settled * sooner).sum(axis=0).dot(fleet.weights[wanted])
        return gains


def _clears(boats_m: Complexes, courses: Complexes, leg_m: float, clear_m: Floats) -> Bools:
    """Paths × courses: whether a leg stays `clear_m` from all boats or, from nearer, leads away.

    A boat bars the courses within some angle of it, so each pair needs only one product.
    """
    distance_m = np.maximum(np.abs(boats_m), 1e-3)
    tangent_m = np.sqrt(np.maximum(distance_m**2 - clear_m**2, 0))
    # How far a boat may lie along a course: the leg either grazes its circle, or ends on it.
    limit_m = np.where(tangent_m < leg_m, tangent_m, (tangent_m**2 + leg_m**2) / (2 * leg_m))
    along_m = courses[..., None].view(float) @ boats_m[..., None].view(float).mT
    return np.asarray((along_m <= limit_m[:, None]).all(axis=2))
