"""The default policy: the most information per second of flight."""

import numpy as np

from nextlook.onboard.base.angles import CELL_DEG, CELLS, cell_of
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.planning.policy import STEPS, Move, Policy, Situation
from nextlook.onboard.planning.reward import Prospects, information
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.recognition.evidence import EvidenceScale
from nextlook.onboard.recognition.joint_belief import DEG_PER_LOOK, JointBelief

# Charged to every move, so that a trifle close by does not outrank a real answer further on.
_OVERHEAD_S = 40.0
# Turning back stops the aircraft, then speeds it up again.
_REVERSAL_S = 10.0
# A goal stands until another promises this much more.
_LOYALTY = 1.25
# Nearer goals would have the aircraft braking all the time.
_MIN_STEPS = 3
# Where both ways are equally good, clockwise wins, so that rounding never decides.
_PREFERENCE = np.where(np.abs(STEPS) < _MIN_STEPS, 1e-3, 1.0) * [[1.0001], [1.0]]
_USEFUL_GAIN = 0.05
# The radar stays quiet until this share of the move's gain is behind it: the edge of a telling
# sector is where one look is most likely to mislead.
_WORTHWHILE_SHARE = 0.6
_STEPS_PER_LOOK = round(DEG_PER_LOOK / CELL_DEG)


class InformationPerSecond(Policy):
    needs_likelihoods = True

    def __init__(self, settings: PlannerSettings) -> None:
        super().__init__(settings)
        #: The direction, as a row of STEPS, and the viewing angle's cell.
        self._goal: tuple[int, int] | None = None
        self._gain: Floats = np.zeros(0)
        self._grounds: object = None

    def choose(self, situation: Situation) -> Move | None:
        belief = situation.belief
        assert isinstance(belief, JointBelief)
        # One more look from the same cell, with the same contenders, changes no plan.
        contenders = sorted(belief.probabilities.argsort()[-2:].tolist())
        blocked = int(np.count_nonzero(situation.time_s == np.inf))
        grounds = (
            belief.view_cell,
            cell_of(situation.aspect_deg),
            contenders,
            belief.in_doubt,
            blocked,
            belief.left_to_others.tobytes(),
        )
        if grounds != self._grounds or self._goal is None:
            self._grounds = grounds
            self._goal = self._search(
                belief, situation.time_s, CELLS - 1 if blocked else CELLS // 2
            )
        if self._goal is None:
            return None

        row, step = self._goal[0], self._step_to_goal(belief.view_cell)
        here_deg = situation.bearing_deg if belief.by_bearing else situation.aspect_deg
        move = Move(turn_to_middle_deg(STEPS.item(row, step), here_deg))
        if self.settings.cost == "transmissions":
            move.quiet_s = _quiet_s(self._gain[row, : step + 1], situation.time_s[row])
        return move

    def _search(self, belief: JointBelief, flying_s: Floats, steps: int) -> tuple[int, int] | None:
        """Half a circle each way reaches every aspect; more steps get round what blocks the way."""
        if self._goal is not None:
            flying_s = flying_s.copy()
            flying_s[1 - self._goal[0]] += _REVERSAL_S
        gain, rate = _gain_and_rate(Prospects.of(belief), belief.calibration, flying_s, steps)
        self._gain, rate = gain[0], rate[0]
        if self._gain.max() < _USEFUL_GAIN:
            return None
        if self._goal is not None and (step := self._step_to_goal(belief.view_cell)) < steps:
            rate[self._goal[0], step] *= _LOYALTY
        row, step = divmod(int(rate.argmax()), steps)
        return row, (belief.view_cell + int(STEPS[row, step])) % CELLS

    def _step_to_goal(self, view_cell: int) -> int:
        assert self._goal is not None
        row, cell = self._goal
        return ((cell - view_cell) * STEPS.item(row, 0) - 1) % CELLS


def first_steps(
    prospects: Prospects, calibration: EvidenceScale, flying_s: Floats
) -> list[int | None]:
    """For each of many targets that have no goal yet: the cells to turn, if any would help."""
    gain, rate = _gain_and_rate(prospects, calibration, flying_s, CELLS // 2)
    cells = STEPS[:, : CELLS // 2].ravel()[rate.reshape(len(rate), -1).argmax(axis=1)]
    useful = gain.max(axis=(1, 2)) >= _USEFUL_GAIN
    return [each if worth else None for each, worth in zip(cells.tolist(), useful, strict=True)]


def turn_to_middle_deg(cells: int, here_deg: float) -> float:
    """Aims at a cell's middle, so that the goal holds still while the aircraft moves."""
    return (cells + 0.5) * CELL_DEG - (here_deg + CELL_DEG / 2) % CELL_DEG


def _gain_and_rate(
    prospects: Prospects, calibration: EvidenceScale, flying_s: Floats, steps: int
) -> tuple[Floats, Floats]:
    time_s = flying_s[:, :steps] + _OVERHEAD_S
    gain = information(prospects, calibration, steps) * (time_s < np.inf)
    return gain, gain * (_PREFERENCE[:, :steps] / time_s)


def _quiet_s(gain: Floats, time_s: Floats) -> float:
    """The time to the first point on the way where a look is worth sending."""
    step = int((gain >= _WORTHWHILE_SHARE * gain[-1]).argmax())
    step = min(max(step, _STEPS_PER_LOOK - 2), len(gain) - 1)
    return float(time_s[step]) if time_s[step] < np.inf else 0.0
