"""The paper's Algorithm 2: one SVM on the top Kolmogorov–Smirnov features of several sectors."""

import numpy as np

from nextlook.onboard.base.angles import SECTORS, sector_centre_deg, sector_of
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.recognition.belief import Arrays, Belief, DecisionRule, Look, Verdict
from nextlook.onboard.recognition.classifiers.linear import VoteTable
from nextlook.onboard.recognition.classifiers.pooled import PooledBelief, PooledClassifier


class KsClassifier(PooledClassifier):
    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self.table = VoteTable(arrays, "ks_")
        #: The sector and the feature index of each of the top a, best first.
        self.top_sectors = np.arange(SECTORS)[arrays["top_sectors"]]
        self.top_features = np.arange(arrays["pooled_weights"].shape[2])[arrays["top_features"]]

    def start(self, rule: DecisionRule) -> Belief:
        return KsBelief(self, rule)


class KsBelief(PooledBelief):
    """Several looks from one sector are averaged feature by feature."""

    def __init__(self, classifier: KsClassifier, rule: DecisionRule) -> None:
        super().__init__(classifier.pooled, rule)
        self._classifier = classifier
        self._sums = np.zeros(len(classifier.top_sectors))
        self._counts = np.zeros(len(classifier.top_sectors))

    def add(self, look: Look, scores: Floats) -> None:
        super().add(look, scores)
        if self._aspect_deg is not None:
            here = self._classifier.top_sectors == sector_of(self._aspect_deg)
            self._sums += here * scores[self._classifier.top_features]
            self._counts += here

    def verdict(self) -> Verdict:
        if not self._counts.all():
            return self._provisional()
        posterior = self._classifier.table.posterior(self._sums / self._counts)
        return self._verdict_from(np.log(posterior))

    def wanted_aspects_deg(self) -> list[float]:
        unseen = self._classifier.top_sectors[self._counts == 0]
        return [sector_centre_deg(sector) for sector in unseen.tolist()]
