"""Linear SVMs as plain weight tables, and the paper's way of turning votes into probabilities."""

import numpy as np

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.recognition.belief import Arrays


class VoteTable:
    """One SVM per sector, and for each of its outputs the smoothed probability of each class.

    `weights` is sectors × classes × features and `posterior` is sectors × output × class. With
    two classes, row 0 is zero and row 1 is the SVM's hyperplane.
    """

    def __init__(self, arrays: Arrays, prefix: str) -> None:
        self._weights = arrays[f"{prefix}weights"].astype(np.float64)
        self._bias = arrays[f"{prefix}bias"].astype(np.float64)
        self._posterior = arrays[f"{prefix}posterior"].astype(np.float64)
        self.sectors, self.classes, _ = self._weights.shape
        if self._posterior.shape != (self.sectors, self.classes, self.classes):
            raise ValueError("posterior")
        self._tables = list(zip(self._weights, self._bias, strict=True))

    def vote(self, features: Floats, sector: int = 0) -> int:
        weights, bias = self._tables[sector]
        return int((weights.dot(features) + bias).argmax())

    def votes(self, features: Floats, sector: int = 0) -> Ints:
        weights, bias = self._tables[sector]
        votes: Ints = (features @ weights.T + bias).argmax(axis=1)
        return votes

    def posterior(self, features: Floats, sector: int = 0) -> Floats:
        probabilities: Floats = self._posterior[sector, self.vote(features, sector)]
        return probabilities
