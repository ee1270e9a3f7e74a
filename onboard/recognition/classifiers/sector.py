"""The paper's Algorithm 1: an SVM per sector, the sum rule within and the product rule across."""

import numpy as np

from nextlook.onboard.base.angles import sector_centre_deg, sector_of
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.recognition.belief import Arrays, Belief, DecisionRule, Look, Verdict
from nextlook.onboard.recognition.classifiers.linear import VoteTable
from nextlook.onboard.recognition.classifiers.pooled import PooledBelief, PooledClassifier


class SectorClassifier(PooledClassifier):
    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self.table = VoteTable(arrays, "sector_")
        #: The useful sectors, best first.
        self.order: list[int] = np.arange(self.table.sectors)[arrays["order"]].tolist()

    def start(self, rule: DecisionRule) -> Belief:
        return SectorBelief(self, rule)


class SectorBelief(PooledBelief):
    def __init__(self, classifier: SectorClassifier, rule: DecisionRule) -> None:
        super().__init__(classifier.pooled, rule)
        self._table = classifier.table
        self._order = classifier.order
        self._sums: dict[int, Floats] = {}

    def add(self, look: Look, scores: Floats) -> None:
        super().add(look, scores)
        if self._aspect_deg is not None:
            sector = sector_of(self._aspect_deg, self._table.sectors)
            if sector in self._order:
                self._sums[sector] = self._sums.get(sector, 0) + self._table.posterior(
                    scores, sector
                )

    def verdict(self) -> Verdict:
        if not self._sums:
            return self._provisional()
        # Sums serve as well as means: each sector's count cancels when the product is normalised.
        return self._verdict_from(np.log(list(self._sums.values())).sum(axis=0))

    def wanted_aspects_deg(self) -> list[float]:
        unseen = [sector for sector in self._order if sector not in self._sums]
        return [sector_centre_deg(sector, self._table.sectors) for sector in unseen]
