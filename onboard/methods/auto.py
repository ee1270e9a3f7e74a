"""The default method: linear tables that give a likelihood for every class at every aspect."""

import numpy as np

from nextlook.onboard.angles import CELLS
from nextlook.onboard.arrays import Floats
from nextlook.onboard.belief import Arrays, Belief, Classifier, DecisionRule
from nextlook.onboard.methods.joint_belief import Calibration, JointBelief

#: Degrees of freedom of the Student-t likelihood, whose tails keep one odd look from deciding.
TAIL_DEGREES = 10.0


class LikelihoodTables:
    """Scores looks against each class, and against a last row that stands for any boat at all.

    There is one set of tables for each noise condition that training covered; a look's
    likelihood is their mixture. In a condition's whitened space u, the squared distance to a
    class at an aspect is |u|² − 2(w·u + b): a term shared by all, less a linear SVM's score.
    """

    def __init__(self, arrays: Arrays) -> None:
        def get(name: str) -> Floats:
            return arrays[name].astype(np.float64)

        weights, spread = get("weights"), get("spread")
        conditions, self.rows, _, dimensions = weights.shape
        projection = get("projection")
        self._projection = projection.transpose(1, 0, 2).reshape(projection.shape[1], -1)
        self._offset = get("offset").ravel()
        self._exponent = np.float32(-(TAIL_DEGREES + dimensions) / 2)

        # One product of [u, u², 1] with this table gives 1 + distance² / degrees of freedom.
        quadratic = np.ones_like(weights)
        quadratic[:, -1] = get("background_precision")[:, None]
        table = np.concatenate([-2 * weights, quadratic, -2 * get("bias")[..., None]], axis=3)
        table /= TAIL_DEGREES * spread[..., None]
        table[..., -1] += 1
        table = table.reshape(conditions, self.rows * CELLS, -1).transpose(0, 2, 1)
        self._table = np.ascontiguousarray(table, np.float32)
        log_norm = 0.5 * (np.log(quadratic).sum(axis=3) - dimensions * np.log(spread))
        log_norm += get("log_weight")[:, None, None]
        self._log_norm = log_norm.reshape(conditions, 1, -1).astype(np.float32)

    def log_likelihood(self, features: Floats) -> Floats:
        """Looks × (classes + 1) × aspects."""
        looks, conditions = len(features), len(self._table)
        # The clip keeps the squares of an absurd look within float32.
        whitened = np.minimum(np.maximum(features @ self._projection - self._offset, -1e6), 1e6)
        whitened = whitened.reshape(looks, conditions, -1).transpose(1, 0, 2)
        terms = (whitened, whitened**2, np.ones((conditions, looks, 1)))
        scores = np.concatenate(terms, axis=2, dtype=np.float32) @ self._table
        np.log(np.maximum(scores, 1, out=scores), out=scores)
        scores *= self._exponent
        scores += self._log_norm
        # The likeliest condition stands for the mixture: the others add at most log 3.
        best: Floats = scores.max(axis=0)
        return best.reshape(looks, self.rows, CELLS)


class AutoClassifier(Classifier):
    def __init__(self, arrays: Arrays) -> None:
        self._tables = LikelihoodTables(arrays)
        self._calibration = Calibration.from_arrays(arrays)

    def score(self, features: Floats) -> Floats:
        return self._tables.log_likelihood(features)

    def start(self, rule: DecisionRule) -> Belief:
        return JointBelief(self._calibration, rule)
