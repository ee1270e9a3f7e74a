"""The default method: linear tables that give a likelihood for every class at every aspect."""

import numpy as np

from nextlook.onboard.base.angles import CELLS, GRID_DEG, signed_deg
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.dsp.features import MEASURES
from nextlook.onboard.recognition.belief import Arrays
from nextlook.onboard.recognition.joint_belief import LikelihoodClassifier

#: Degrees of freedom of the Student-t likelihood, whose tails keep one odd look from deciding.
TAIL_DEGREES = 10.0
#: The aspects that share a covariance: six bands from bow to stern, port and starboard together.
BANDS = np.abs(signed_deg(GRID_DEG + 1)).argsort().reshape(6, -1)
#: The arrays of `LikelihoodTables`. Each begins with conditions × bands.
TABLES = ("weights", "bias", "spread", "whitening", "offset", "background_precision", "log_weight")


class LikelihoodTables:
    """Scores looks against each class, and against a last row that stands for any boat at all.

    In models of release 0.1, one of these holds several noise conditions. Within one, each band
    of aspects has a whitened space u, in which the squared distance to a class at an aspect is
    |u|² − 2(w·u + b): a term shared by all classes, less a linear SVM's score.
    """

    def __init__(self, arrays: Arrays) -> None:
        def get(name: str) -> Floats:
            return arrays[name].astype(np.float64)

        # Conditions × bands × rows × aspects in the band, and for weights × dimensions.
        weights, spread = get("weights"), get("spread")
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
        # The likeliest condition stands for their mixture: the others add at most log 3.
        best: Floats = np.log(np.minimum.reduce(scores.reshape(-1, len(BANDS), *scores.shape[1:])))
        best *= self._exponent
        return best.transpose(1, 0, 2).reshape(looks, -1).take(self._by_aspect, axis=1)


class LibraryTables:
    """Tables for each strength of echo and each size of boat. A look meets only its own strength's.

    So the noise says nothing of the class, and a ship's wide scatter does not blur the small boats.
    """

    def __init__(self, arrays: Arrays) -> None:
        size = arrays["size"]
        self._members = [np.flatnonzero(size == each) for each in range(size.max() + 1)]
        self._tables = [
            [
                LikelihoodTables({name: arrays[f"{name}_{each}"][level, None] for name in TABLES})
                for each in range(len(self._members))
            ]
            for level in range(len(arrays["weights_0"]))
        ]
        self._rows = len(size) + 2

    def scores(self, codes: Floats) -> Floats:
        scores = np.zeros((len(codes), self._rows, CELLS), np.float32)
        scores[:, -1, :MEASURES] = codes[:, -MEASURES:]
        # A code may have come over the air.
        level = np.minimum(np.abs(np.rint(codes[:, -MEASURES])), len(self._tables) - 1)
        scores[:, -1, 0] = level
        levels = set(level.tolist())
        for each in levels:
            looks = np.flatnonzero(level == each) if len(levels) > 1 else slice(None)
            scores[looks, :-1] = self._at_level(self._tables[int(each)], codes[looks, :-MEASURES])
        return scores

    def _at_level(self, tables: list[LikelihoodTables], components: Floats) -> Floats:
        parts = [each.log_likelihood(components) for each in tables]
        if len(parts) == 1:
            return parts[0]
        scores = np.empty((len(components), self._rows - 1, CELLS), np.float32)
        for members, part in zip(self._members, parts, strict=True):
            scores[:, members] = part[:, :-1]
        scores[:, -1] = np.maximum.reduce([part[:, -1] for part in parts])
        return scores


class AutoClassifier(LikelihoodClassifier):
    """A code is a look's principal components, and then its measures."""

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self._centre, self._basis = (arrays[name].astype(np.float64) for name in ("centre", "basis"))
        self.code_size = self._basis.shape[1]
        self._tables = LibraryTables(arrays) if "size" in arrays else LikelihoodTables(arrays)

    def encode(self, features: Floats) -> Floats:
        # The clip keeps the squares of an absurd look within float32.
        codes: Floats = (features - self._centre).dot(self._basis)
        return np.minimum(np.maximum(codes, -6e4), 6e4)

    def score_codes(self, codes: Floats) -> Floats:
        if isinstance(self._tables, LibraryTables):
            return self._tables.scores(codes)
        scores = self._tables.log_likelihood(codes)
        return np.concatenate([scores, np.zeros_like(scores[:, :1])], axis=1)
