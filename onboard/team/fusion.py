"""One belief from the looks of several aircraft, whatever the order in which they arrived."""

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.recognition.belief import DecisionRule
from nextlook.onboard.recognition.joint_belief import JointBelief, LikelihoodClassifier
from nextlook.onboard.recognition.model import Model
from nextlook.onboard.team.report import Evidence

# A look that had to be sent again falls among the latest this many; an older one costs a rebuild.
_UNSETTLED_LOOKS = 40


def classifier_for(model: Model, *, imaged: bool) -> LikelihoodClassifier:
    classifier = model.part(imaged=imaged).classifier
    if not isinstance(classifier, LikelihoodClassifier):
        raise InputError("a team needs a model trained with --method auto or cnn")
    return classifier


class Fusion:
    def __init__(self) -> None:
        self._settled: list[Evidence] = []
        self._belief: JointBelief | None = None

    def belief(self, model: Model, rule: DecisionRule, looks: list[Evidence]) -> JointBelief:
        """Takes the looks in order of time. The caller may change the belief that it gets."""
        looks = sorted(looks, key=lambda each: (each.look().time_s, each.data))
        if self._belief is None or looks[: len(self._settled)] != self._settled:
            fresh = model.start(rule)
            assert isinstance(fresh, JointBelief)
            self._settled, self._belief = [], fresh
        for evidence in looks[len(self._settled) : -_UNSETTLED_LOOKS]:
            _add(model, self._belief, evidence)
            self._settled.append(evidence)
        belief = self._belief.copy()
        for evidence in looks[len(self._settled) :]:
            _add(model, belief, evidence)
        return belief


def _add(model: Model, belief: JointBelief, evidence: Evidence) -> None:
    look = evidence.look()
    (scores,) = classifier_for(model, imaged=look.imaged).score_codes(evidence.code()[None])
    belief.add(look, scores)
