"""The default policy: the most information per second of flight."""

import numpy as np

from nextlook.onboard.angles import CELL_DEG, CELLS
from nextlook.onboard.arrays import Floats
from nextlook.onboard.methods.joint_belief import DEG_PER_LOOK, JointBelief
from nextlook.onboard.planning.policy import STEPS, Move, Policy, Situation
from nextlook.onboard.planning.reward import information
from nextlook.onboard.planning.settings import PlannerSettings

# Charged to every move, so that a trifle close by does not outrank a real answer further on.
_OVERHEAD_S = 20.0
# Turning back stops the aircraft, then speeds it up again.
_REVERSAL_S = 10.0
# A goal stands until another promises this much more.
_LOYALTY = 1.25
# Nearer goals would have the aircraft braking all the time.
_MIN_STEPS = 3
_USEFUL_GAIN = 0.05
# A look is sent if it is expected to bring this share of what the best look on the way does.
_WORTHWHILE_SHARE = 0.3
_STEPS_PER_LOOK = round(DEG_PER_LOOK / CELL_DEG)


class InformationPerSecond(Policy):
    needs_likelihoods = True

    def __init__(self, settings: PlannerSettings) -> None:
        super().__init__(settings)
        #: The direction, as a row of STEPS, and the viewing angle's cell.
        self._goal: tuple[int, int] | None = None

    def choose(self, situation: Situation) -> Move | None:
        belief = situation.belief
        assert isinstance(belief, JointBelief)
        # Half a circle each way reaches every aspect, unless something blocks the way.
        steps = CELLS // 2 if np.isfinite(situation.time_s[:, CELLS // 2]).all() else CELLS - 1
        time_s = situation.time_s[:, :steps] + _OVERHEAD_S
        gain = information(belief, STEPS[:, :steps]) * (time_s < np.inf)
        if gain.max() < _USEFUL_GAIN:
            return None
        if self._goal is not None:
            time_s[1 - self._goal[0]] += _REVERSAL_S
        rate = gain / time_s
        rate[:, : _MIN_STEPS - 1] *= 1e-3
        if self._goal is not None:
            row, cell = self._goal
            step = ((cell - belief.view_cell) * int(STEPS[row, 0]) - 1) % CELLS
            if step < steps:
                rate[row, step] *= _LOYALTY
        row, step = divmod(int(rate.argmax()), steps)
        self._goal = row, (belief.view_cell + int(STEPS[row, step])) % CELLS

        # Aim at the cell's middle, so that the goal holds still while the aircraft moves.
        here_deg = situation.bearing_deg if belief.by_bearing else situation.aspect_deg
        past_middle_deg = (here_deg + CELL_DEG / 2) % CELL_DEG - CELL_DEG / 2
        move = Move(float(STEPS[row, step]) * CELL_DEG - past_middle_deg)
        if self.settings.cost == "transmissions":
            move.quiet_s = _quiet_s(gain[row, : step + 1], situation.time_s[row])
        return move


def _quiet_s(gain: Floats, time_s: Floats) -> float:
    """The time to the first point on the way where a look is worth sending."""
    worth = np.diff(gain, prepend=0)
    step = int((worth >= _WORTHWHILE_SHARE * worth.max()).argmax())
    step = min(max(step, _STEPS_PER_LOOK - 2), len(gain) - 1)
    return float(time_s[step]) if time_s[step] < np.inf else 0.0
