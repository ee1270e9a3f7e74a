"""What a planning policy is told, and what it answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from nextlook.onboard.base.angles import CELL_DEG, CELLS, cell_of
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.recognition.belief import Belief
from nextlook.onboard.recognition.beliefs import Beliefs

#: Cells turned about the boat after each step: clockwise in row 0, anticlockwise in row 1.
STEPS: Ints = np.outer([1, -1], np.arange(1, CELLS))


@dataclass(slots=True)
class Situation:
    belief: Belief | None
    #: Of the latest look. Where only one of the two is known, both hold it.
    aspect_deg: float
    bearing_deg: float
    #: Seconds to fly each of STEPS; infinite where the area or the time budget forbids it.
    time_s: Floats

    def turn_to(self, aspect_deg: float) -> float | None:
        """The quicker way round to an aspect, or None if neither way is allowed."""
        clockwise_deg = (aspect_deg - self.aspect_deg) % 360
        cells = cell_of(clockwise_deg)
        if cells == 0:
            return (clockwise_deg + 180) % 360 - 180
        clockwise_s, anticlockwise_s = self.time_s[0, cells - 1], self.time_s[1, CELLS - cells - 1]
        if min(clockwise_s, anticlockwise_s) == np.inf:
            return None
        return clockwise_deg if clockwise_s <= anticlockwise_s else clockwise_deg - 360

    def farthest_deg(self, row: int) -> float:
        """How far one may fly in one direction."""
        (allowed,) = np.isfinite(self.time_s[row]).nonzero()
        return float(STEPS[row, allowed[-1]]) * CELL_DEG if len(allowed) else 0.0


@dataclass(slots=True)
class Move:
    #: About the boat, clockwise from above, so that bearing and aspect both grow by it.
    turn_deg: float
    #: Seconds until a look is worth a transmission again.
    quiet_s: float = 0.0


class Policy(ABC):
    """Chooses moves for one encounter."""

    #: Whether it needs a `JointBelief`.
    needs_likelihoods = False

    def __init__(self, settings: PlannerSettings) -> None:
        self.settings = settings

    @classmethod
    def for_each(
        cls, settings: PlannerSettings, beliefs: Beliefs, time_s: Floats
    ) -> "list[Policy]":
        """One for each of many targets that have been judged, and are to be advised once."""
        return [cls(settings) for _ in beliefs.vantages]

    @abstractmethod
    def choose(self, situation: Situation) -> Move | None:
        """The next move, or None when no aspect within reach would help."""
