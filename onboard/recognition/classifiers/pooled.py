"""The paper's references, `pooled` and `power`: one linear table for all aspects."""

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
from nextlook.onboard.recognition.classifiers.linear import VoteTable


class PooledClassifier(Classifier):
    def __init__(self, arrays: Arrays) -> None:
        self.pooled = VoteTable(arrays, "pooled_")

    def start(self, rule: DecisionRule) -> Belief:
        return PooledBelief(self.pooled, rule)


class PooledBelief(Belief):
    """The whole circle is one sector, so the sum rule averages all looks."""

    def __init__(self, table: VoteTable, rule: DecisionRule) -> None:
        self._pooled = table
        self._rule = rule
        self._pooled_sum: Floats = np.zeros(table.classes)
        self.probabilities = np.full(table.classes, 1 / table.classes)
        self._aspect_deg: float | None = None

    def add(self, look: Look, scores: Floats) -> None:
        self._pooled_sum += self._pooled.posterior(scores)
        self._aspect_deg = look.measured_aspect_deg

    def verdict(self) -> Verdict:
        return self._verdict_from(np.log(self._pooled_sum))

    def _verdict_from(self, log_likelihood: Floats) -> Verdict:
        verdict, _, self.probabilities = self._rule.apply(log_likelihood)
        verdict.aspect_deg = self._aspect_deg
        return verdict

    def _provisional(self) -> Verdict:
        """What a multi-aspect method says before it has looks from the aspects it needs."""
        verdict = PooledBelief.verdict(self)
        verdict.decision = None
        if self._aspect_deg is None:
            verdict.status = Status.NEED_HEADING
        return verdict
