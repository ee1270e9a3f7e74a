"""The default method: linear tables that give a likelihood for every class at every aspect."""

import numpy as np

from nextlook.onboard.base.angles import GRID_DEG, signed_deg
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.recognition.belief import Arrays
from nextlook.onboard.recognition.joint_belief import LikelihoodClassifier

#: Degrees of freedom of the Student-t likelihood, whose tails keep one odd look from deciding.
TAIL_DEGREES = 10.0
#: The aspects that share a covariance: six bands from bow to stern, port and starboard together.
BANDS = np.abs(signed_deg(GRID_DEG + 1)).argsort().reshape(6, -1)


class LikelihoodTables:
    """Scores looks against each class, and against a last row that stands for any boat at all.

    There is a set of tables for each noise condition that training covered. Within one, each band
    of aspects has a whitened space u, in which the squared distance to a class at an aspect is
    |u|² − 2(w·u + b): a term shared by all classes, less a linear SVM's score.
    """

    def __init__(self, arrays: Arrays) -> None:
        def get(name: str) -> Floats:
            return arrays[name].astype(np.float64)

        # Conditions × bands × rows × aspects in the band, and for weights × dimensions.
        weights, spread = get("weights"), get("spread")
        conditions, bands, rows, cells, dimensions = weights.shape
        self._centre, self._basis = get("centre"), get("basis")
        self._whitening = np.hstack(list(get("whitening").reshape(-1, dimensions, dimensions)))
        self._offset = get("offset").ravel()
        self._exponent = np.float32(-(TAIL_DEGREES + dimensions) / 2)

        # Sums u² plainly for the classes, and by its precision for the background.
        precision = get("background_precision").reshape(conditions * bands, dimensions)
        self._norms = np.stack([np.ones_like(precision), precision], axis=2, dtype=np.float32)
        log_norm = get("log_weight")[..., None, None] - 0.5 * dimensions * np.log(spread)
        log_norm[:, :, -1] += 0.5 * np.log(precision).sum(axis=1).reshape(conditions, bands, 1)

        # One product of [u, both sums, 1] with this table gives 1 + distance² / degrees of freedom.
        which_sum = np.zeros((*spread.shape, 2))
        which_sum[:, :, :-1, :, 0] = which_sum[:, :, -1, :, 1] = 1
        table = np.concatenate([-2 * weights, which_sum, -2 * get("bias")[..., None]], axis=-1)
        table /= TAIL_DEGREES * spread[..., None]
        table[..., -1] += 1
        # With each density's constant folded in, conditions can be compared before the logarithm.
        least = np.exp(log_norm / self._exponent)
        table = (table * least[..., None]).reshape(conditions * bands, rows * cells, -1)
        self._table = np.ascontiguousarray(table.transpose(0, 2, 1), np.float32)
        self._least = least.reshape(conditions * bands, 1, -1).astype(np.float32)
        flat = np.arange(bands * rows * cells).reshape(bands, rows, cells)
        self._by_aspect = np.hstack(list(flat))[:, BANDS.ravel().argsort()]

    def components(self, features: Floats) -> Floats:
        # The clip keeps the squares of an absurd look within float32.
        components: Floats = (features - self._centre).dot(self._basis)
        return np.minimum(np.maximum(components, -6e4), 6e4)

    def log_likelihood(self, features: Floats) -> Floats:
        return self.from_components(self.components(features))

    def from_components(self, components: Floats) -> Floats:
        """Looks × (classes + 1) × aspects."""
        looks, spaces = len(components), len(self._table)
        whitened = components.dot(self._whitening) - self._offset
        whitened = whitened.reshape(looks, spaces, -1).transpose(1, 0, 2)
        terms = np.ones((spaces, looks, self._table.shape[1]), np.float32)
        linear = terms[..., :-3]
        linear[:] = whitened
        np.matmul(np.square(linear), self._norms, out=terms[..., -3:-1])
        scores = terms @ self._table
        np.maximum(scores, self._least, out=scores)
        # The likeliest condition stands for their mixture: the others add at most log 3.
        best: Floats = np.log(np.minimum.reduce(scores.reshape(-1, len(BANDS), *scores.shape[1:])))
        best *= self._exponent
        return best.transpose(1, 0, 2).reshape(looks, -1).take(self._by_aspect, axis=1)


class AutoClassifier(LikelihoodClassifier):
    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self.code_size = arrays["basis"].shape[1]
        self._tables = LikelihoodTables(arrays)

    def encode(self, features: Floats) -> Floats:
        return self._tables.components(features)

    def score_codes(self, codes: Floats) -> Floats:
        return self._tables.from_components(codes)
