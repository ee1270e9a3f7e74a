"""The default method: linear tables that give a likelihood for every class at every aspect."""

import functools

import numpy as np

from nextlook.onboard.base.angles import CELLS, GRID_DEG, signed_deg
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.dsp.features import MEASURES
from nextlook.onboard.recognition.belief import Arrays
from nextlook.onboard.recognition.classifiers.critic import LAYERS, Critic
from nextlook.onboard.recognition.joint_belief import LikelihoodClassifier

#: Degrees of freedom of the Student-t likelihood, whose tails keep one odd look from deciding.
TAIL_DEGREES = 10.0
#: The aspects that share a covariance: six bands from bow to stern, port and starboard together.
BANDS = np.abs(signed_deg(GRID_DEG + 1)).argsort().reshape(6, -1)
# The critic errs in other ways than the tables, so its word on class and aspect is added to theirs.
_CRITIC_WEIGHT = 1.0


class LikelihoodTables:
    """Scores looks against each class, and against a last row that stands for any boat at all.

    There is a set of tables for each condition of gain that training covered. Within one, each band
    of aspects has a whitened space u, in which the squared distance to a class at an aspect is
    |u|² − 2(w·u + b): a term shared by all classes, less a linear SVM's score.
    """

    def __init__(self, arrays: Arrays) -> None:
        def get(name: str) -> Floats:
            return arrays[name].astype(np.float64)

        # Conditions × bands × rows × aspects in the band, and for weights × dimensions.
        weights, spread = get("weights"), get("spread")
        if "step" in arrays:
            weights *= get("step")[:, :, None, None]
        conditions, bands, rows, cells, dimensions = weights.shape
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

    def log_likelihood(self, components: Floats) -> Floats:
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
        # The likeliest condition stands for their mixture: the others add at most log 4.
        best: Floats = np.log(np.minimum.reduce(scores.reshape(-1, len(BANDS), *scores.shape[1:])))
        best *= self._exponent
        return best.transpose(1, 0, 2).reshape(looks, -1).take(self._by_aspect, axis=1)


class LibraryTables:
    """Tables for each size of boat, so that a ship's wide scatter does not blur the small ones."""

    def __init__(self, arrays: Arrays) -> None:
        # A model of release 0.1 has one size, and its codes have no measures.
        self._measures = MEASURES * ("size" in arrays)
        size = arrays.get("size", np.zeros(len(arrays.get("separation", ())), int))
        suffixes = [f"_{each}" for each in range(size.max() + 1)] if self._measures else [""]
        self._members = [np.flatnonzero(size == each) for each in range(len(suffixes))]
        self._tables = [
            LikelihoodTables(
                {n.removesuffix(suffix): arrays[n] for n in arrays if n.endswith(suffix)}
            )
            for suffix in suffixes
        ]
        self._critic = Critic(arrays) if LAYERS[0] in arrays else None
        self._classes = len(size)

    def scores(self, codes: Floats) -> Floats:
        components, classes = codes.shape[1] - self._measures, self._classes
        rows = classes * (2 if self._critic else 1) + 2
        scores = np.zeros((len(codes), rows, CELLS), np.float32)
        scores[:, -1, : self._measures] = codes[:, components:]
        parts = [each.log_likelihood(codes[:, :components]) for each in self._tables]
        for members, part in zip(self._members, parts, strict=True):
            scores[:, members if len(parts) > 1 else slice(classes)] = part[:, :-1]
        scores[:, -2] = functools.reduce(np.maximum, [part[:, -1] for part in parts])
        if self._critic:
            scores[:, classes:-2] = ratio = self._critic.log_ratio(codes)
            scores[:, :classes] += _CRITIC_WEIGHT * ratio
        return scores


class AutoClassifier(LikelihoodClassifier):
    """A code is a look's principal components, and then its measures."""

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self._centre, self._basis = (
            arrays[name].astype(np.float64) for name in ("centre", "basis")
        )
        self.code_size = self._basis.shape[1]
        self._tables = LibraryTables(arrays)

    def encode(self, features: Floats) -> Floats:
        # The clip keeps the squares of an absurd look within float32.
        codes: Floats = (features - self._centre).dot(self._basis)
        return np.minimum(np.maximum(codes, -6e4), 6e4)

    def score_codes(self, codes: Floats) -> Floats:
        return self._tables.scores(codes)
