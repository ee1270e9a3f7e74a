"""The ISAR paper's network, which takes the images of a fixed number of radars at once."""

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.status import Status
from nextlook.onboard.recognition.belief import (
    Arrays,
    Belief,
    Classifier,
    DecisionRule,
    Look,
    Verdict,
)
from nextlook.onboard.recognition.classifiers.onnx_graph import Graph


class PaperNetworkClassifier(Classifier):
    def __init__(self, arrays: Arrays) -> None:
        self.graph = Graph(arrays["onnx"].tobytes())
        self.radars = int(arrays["radars"])

    def start(self, rule: DecisionRule) -> Belief:
        return PaperNetworkBelief(self, rule)


class PaperNetworkBelief(Belief):
    """Holds the latest image of each radar. A missing one is blank, and bars a decision."""

    def __init__(self, classifier: PaperNetworkClassifier, rule: DecisionRule) -> None:
        self._classifier = classifier
        self._rule = rule
        self._views: list[Floats] = []

    def add(self, look: Look, scores: Floats) -> None:
        self._views = [*self._views, scores][-self._classifier.radars :]

    def verdict(self) -> Verdict:
        missing = self._classifier.radars - len(self._views)
        channels = np.concatenate(self._views + missing * [np.zeros_like(self._views[0])])
        (logits,) = self._classifier.graph.run(channels[None])
        verdict, _, self.probabilities = self._rule.apply(logits.astype(np.float64))
        if missing:
            verdict.decision, verdict.status = None, Status.NEED_RADARS
        return verdict
