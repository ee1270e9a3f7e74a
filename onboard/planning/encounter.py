"""All that is known about one target, and where to look at it next."""

from nextlook.onboard.base.advice import Teamwork
from nextlook.onboard.base.angles import (
    CELL_DEG,
    CELLS,
    SECTORS,
    reported_deg,
    sector_of,
    signed_deg,
)
from nextlook.onboard.base.answer import BLANK_ANSWER, Answer
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.status import Status
from nextlook.onboard.planning.planner import Planner
from nextlook.onboard.planning.policy import Policy
from nextlook.onboard.planning.reward import information
from nextlook.onboard.planning.route import Geometry
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.recognition.belief import Belief, BeliefSettings, DecisionRule, Look
from nextlook.onboard.recognition.joint_belief import JointBelief
from nextlook.onboard.recognition.model import Model

# A boat has hardly rolled in this time, so a faster radar's frames are counted but not weighed.
_LEAST_INTERVAL_S = 0.45
_NO_LOOK = Look(0.0)


class Mission:
    """What all encounters share: the model, when to decide, and how to plan."""

    def __init__(
        self,
        model: Model | None,
        belief: BeliefSettings | None = None,
        planner: PlannerSettings | None = None,
        frame_s: float = 1.48,
    ) -> None:
        self.model = model
        self.rule = DecisionRule(model.classes, belief or BeliefSettings()) if model else None
        self.planner = Planner(planner or PlannerSettings(), model, frame_s)


class Encounter:
    """Takes the looks at one target in order, and answers after any of them.

    Without a model it only counts looks, and advises the aspects that lack them.
    """

    def __init__(
        self, mission: Mission, belief: Belief | None = None, policy: Policy | None = None
    ) -> None:
        """A belief is given only if it is fed elsewhere, together with those of other targets."""
        #: By aspect where the heading is measured, else by bearing.
        self.looks_per_sector = [0] * SECTORS
        #: Who shared in the latest answer, where aircraft work together.
        self.teamwork: Teamwork | None = None
        self._looks = 0
        self._mission = mission
        self._policy = policy or mission.planner.new_policy()
        self._belief = belief
        if belief is None and mission.model and mission.rule:
            self._belief = mission.model.start(mission.rule)
        self._first = self._last = self._weighed = _NO_LOOK
        self._proposed: str | None = None

    def observe(self, look: Look, code: Floats | None) -> None:
        """Add a look, given as one row from its classifier's `encode` where there is a model."""
        if self._mission.model is None or code is None or self._is_repeat(look):
            self.add(look, None)
            return
        model = self._mission.model.part(imaged=look.imaged)
        look.trust = model.conditions.weight(look.range_m, look.depression_deg)
        self._weighed = look
        self._take(look, code)

    def _take(self, look: Look, code: Floats) -> None:
        assert self._mission.model is not None
        (scores,) = self._mission.model.part(imaged=look.imaged).classifier.score_codes(code)
        self.add(look, scores)

    def _is_repeat(self, look: Look) -> bool:
        last = self._weighed
        if look.time_s is None or last.time_s is None or look.imaged != last.imaged:
            return False
        moved_deg = abs(signed_deg((look.bearing_deg or 0.0) - (last.bearing_deg or 0.0)))
        return 0 <= look.time_s - last.time_s < _LEAST_INTERVAL_S and moved_deg < CELL_DEG / 2

    def add(self, look: Look, scores: Floats | None) -> None:
        if self._belief is not None and scores is not None:
            self._belief.add(look, scores)
        angle_deg = look.bearing_deg if look.measured_aspect_deg is None else look.aspect_deg
        if angle_deg is not None:
            self.looks_per_sector[sector_of(angle_deg)] += 1
        self._first = self._first if self._looks else look
        self._last = look
        self._looks += 1

    def answer(self, geometry: Geometry | None = None, *, plan: bool = True) -> Answer:
        """The belief and the plan after the latest look."""
        look, answer = self._last, BLANK_ANSWER | {"looks": self._looks}
        if self._belief is None:
            aspect_deg = look.measured_aspect_deg
            answer |= {"status": Status.NO_MODEL, "aspect_deg": reported_deg(aspect_deg)}
        else:
            verdict = self._belief.verdict()
            aspect_deg = verdict.aspect_deg
            answer = {**answer, **verdict.fields(look.bearing_deg)}
            if verdict.status != Status.OK or not plan:
                return answer
            repeated, self._proposed = verdict.decision == self._proposed, verdict.decision
            if verdict.decision is not None and (repeated or not self._mission.planner.skips):
                return answer | {"plan": "decided"}
        elapsed_s = (look.time_s or 0.0) - (self._first.time_s or 0.0)
        directions = self._mission.planner.advise(
            self._policy, self._belief, aspect_deg, look.bearing_deg, geometry, elapsed_s
        )
        answer = {**answer, **directions}
        # Where frames are skipped, no neighbour evens out an odd one, so the next must confirm it.
        return answer | {"decision": None, "skip_frames": 0} if answer["decision"] else answer

    def worth(self, bearing_deg: float) -> float:
        """What one more look from this bearing is worth now, from 0 to 1.

        It is 1 where nothing has been seen, and 0 from a bearing that has had its fill of looks.
        """
        return self._belief.freshness(bearing_deg) if self._belief else 1.0

    def prospects(self) -> Floats | None:
        """Both rows of STEPS × half a circle: the share of the doubt that flying so far would end.

        None for a method that cannot tell.
        """
        model, belief = self._mission.model, self._belief
        if not (isinstance(belief, JointBelief) and model and model.plans_by_likelihood):
            return None
        belief.verdict()
        gains: Floats = information(belief.beliefs, CELLS // 2)[belief.row]
        return gains

    def headings(self) -> Floats | None:
        """The belief behind the latest answer's `target_heading_deg`."""
        return self._belief.headings() if self._belief else None
