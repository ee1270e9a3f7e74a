"""The default policy: the most information per second of flight."""

import numpy as np

from nextlook.onboard.base.angles import CELL_DEG, CELLS, cell_of
from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.onboard.planning.policy import STEPS, Move, Policy, Situation
from nextlook.onboard.planning.reward import information
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.recognition.beliefs import DEG_PER_LOOK, Beliefs
from nextlook.onboard.recognition.joint_belief import JointBelief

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
# A flight that would remove less of the confusion than this is not advised.
_USEFUL_GAIN = 0.05
_MUCH_DOUBT = 0.2
_SEARCHED = "searched"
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

    @classmethod
    def for_each(cls, settings: PlannerSettings, beliefs: Beliefs, time_s: Floats) -> list[Policy]:
        policies = [cls(settings) for _ in beliefs.vantages]
        cls._search(policies, beliefs, time_s, None)
        for each in policies:
            each._grounds = _SEARCHED
        return [*policies]

    def choose(self, situation: Situation) -> Move | None:
        belief = situation.belief
        assert isinstance(belief, JointBelief)
        if self._grounds == _SEARCHED:
            self._grounds = None
        else:
            # One more look from the same cell, with the same contenders, changes no plan.
            left = belief.left_to_others
            grounds = (
                belief.view_cell,
                cell_of(situation.aspect_deg),
                sorted(belief.probabilities.argsort()[-2:].tolist()),
                belief.beliefs.doubt[belief.row] > _MUCH_DOUBT,
                int(np.count_nonzero(situation.time_s == np.inf)),
                left is not None and left.tobytes(),
            )
            if grounds != self._grounds or self._goal is None:
                self._grounds = grounds
                self._search([self], belief.beliefs, situation.time_s, left)
        if self._goal is None:
            return None

        row, step = self._goal[0], self._step_to_goal(belief.view_cell)
        here_deg = situation.bearing_deg if belief.by_bearing else situation.aspect_deg
        move = Move(_turn_to_middle_deg(STEPS.item(row, step), here_deg))
        if self.settings.cost == "transmissions":
            move.quiet_s = _quiet_s(self._gain[row, : step + 1], situation.time_s[row])
        return move

    @staticmethod
    def _search(
        policies: "list[InformationPerSecond]", beliefs: Beliefs, time_s: Floats, left: Bools | None
    ) -> None:
        """Gives the policy of each target its goal, or None if no look would help."""
        # Half a circle each way reaches every aspect; more steps get round what blocks the way.
        steps = CELLS - 1 if time_s.max() == np.inf else CELLS // 2
        time_s = time_s[:, :steps] + _OVERHEAD_S
        gain = information(beliefs, steps, left) * (time_s < np.inf)
        rate = gain * (_PREFERENCE[:, :steps] / time_s)
        cells = [each.view_cell for each in beliefs.vantages]
        for target, policy in enumerate(policies):
            if policy._goal is not None:
                back, step = 1 - policy._goal[0], policy._step_to_goal(cells[target])
                rate[target, back] /= 1 + _REVERSAL_S / time_s[back]
                rate[target, 1 - back, step : step + 1] *= _LOYALTY
        best = rate.reshape(len(rate), -1).argmax(axis=1).tolist()
        useful = (gain.max(axis=(1, 2)) >= _USEFUL_GAIN).tolist()
        for target, policy in enumerate(policies):
            row, step = divmod(best[target], steps)
            goal = row, (cells[target] + STEPS.item(row, step)) % CELLS
            policy._gain, policy._goal = gain[target], goal if useful[target] else None

    def _step_to_goal(self, view_cell: int) -> int:
        assert self._goal is not None
        row, cell = self._goal
        return ((cell - view_cell) * STEPS.item(row, 0) - 1) % CELLS


def _turn_to_middle_deg(cells: int, here_deg: float) -> float:
    """Aims at a cell's middle, so that the goal holds still while the aircraft moves."""
    return (cells + 0.5) * CELL_DEG - (here_deg + CELL_DEG / 2) % CELL_DEG


def _quiet_s(gain: Floats, time_s: Floats) -> float:
    """The time to the first point on the way where a look is worth sending."""
    step = int((gain >= _WORTHWHILE_SHARE * gain[-1]).argmax())
    step = min(max(step, _STEPS_PER_LOOK - 2), len(gain) - 1)
    return float(time_s[step]) if time_s[step] < np.inf else 0.0
