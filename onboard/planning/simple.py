"""Policies that ignore the evidence: the paper's order, coverage, and baselines to compare with."""

import random

import numpy as np

from nextlook.onboard.base.angles import SECTORS, sector_centre_deg, sector_of
from nextlook.onboard.planning.policy import Move, Policy, Situation
from nextlook.onboard.planning.settings import PlannerSettings

_ORBIT_LEAD_DEG = 30.0
# Well inside the sector, yet before the aircraft would brake for its middle.
_ARRIVED_DEG = 10.0


class Hover(Policy):
    def choose(self, situation: Situation) -> Move | None:
        return Move(0.0)


class Orbit(Policy):
    """Clockwise, turning back only at the edge of the flight area."""

    _row = 0

    def choose(self, situation: Situation) -> Move | None:
        if not situation.farthest_deg(self._row):
            self._row = 1 - self._row
        turn_deg = situation.farthest_deg(self._row)
        return Move(max(min(turn_deg, _ORBIT_LEAD_DEG), -_ORBIT_LEAD_DEG)) if turn_deg else None


class PaperOrder(Policy):
    """The paper's: every sector in order of rank, however far away and even if passed before."""

    _left_deg: list[float] | None = None

    def choose(self, situation: Situation) -> Move | None:
        if self._left_deg is None:
            self._left_deg = situation.belief.wanted_aspects_deg() if situation.belief else []
        while self._left_deg:
            turn_deg = situation.turn_to(self._left_deg[0])
            if turn_deg is not None and abs(turn_deg) > _ARRIVED_DEG:
                return Move(turn_deg)
            del self._left_deg[0]
        return None


class BestUnseen(Policy):
    """The paper's order, less the sectors that were seen on the way to others."""

    def choose(self, situation: Situation) -> Move | None:
        wanted_deg = situation.belief.wanted_aspects_deg() if situation.belief else []
        turns_deg = (situation.turn_to(aspect_deg) for aspect_deg in wanted_deg)
        return next((Move(turn_deg) for turn_deg in turns_deg if turn_deg is not None), None)


class _SectorBySector(Policy):
    """Flies to one sector, and picks the next only on getting there."""

    def __init__(self, settings: PlannerSettings) -> None:
        super().__init__(settings)
        self._looks = np.zeros(SECTORS, int)
        self._goal: int | None = None

    def choose(self, situation: Situation) -> Move | None:
        here = sector_of(situation.aspect_deg)
        self._looks[here] += 1
        turns_deg = {
            sector: turn_deg
            for sector in range(SECTORS)
            if sector != here
            and (turn_deg := situation.turn_to(sector_centre_deg(sector))) is not None
        }
        if not turns_deg:
            return None
        if self._goal is None or self._goal not in turns_deg:
            self._goal = self._pick(turns_deg)
        return Move(turns_deg[self._goal])

    def _pick(self, turns_deg: dict[int, float]) -> int:
        raise NotImplementedError


class Coverage(_SectorBySector):
    """For collecting training data: the sector with the fewest looks, the nearest of equals."""

    def _pick(self, turns_deg: dict[int, float]) -> int:
        return min(turns_deg, key=lambda sector: (self._looks[sector], abs(turns_deg[sector])))


class RandomSector(_SectorBySector):
    def __init__(self, settings: PlannerSettings) -> None:
        super().__init__(settings)
        self._random = random.Random(settings.seed)

    def _pick(self, turns_deg: dict[int, float]) -> int:
        return self._random.choice(list(turns_deg))
