"""Each class's mean features as a smooth function of aspect, by Gaussian-process regression."""

import functools
from typing import NamedTuple

import numpy as np
import scipy.linalg

from nextlook.onboard.base.angles import CELLS, bell
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.trainer.fit.setting import Setting
from nextlook.trainer.fit.training_set import TrainingSet

# Looks are pooled in half cells, so the work does not grow with their number.
_NODES = 2 * CELLS
_NODE_DEG = np.arange(_NODES) * 360 / _NODES
_OUTLINE_DEG = 30.0


class Regression(NamedTuple):
    #: Looks × values. Residuals are held out, and scaled to one variance.
    values: Floats
    residuals: Floats
    #: Classes × aspects × values; and the same for each fold left out.
    means: Floats
    jackknife: Floats
    #: Classes × aspects: the variance of a new look, which grows where data is thin.
    variance: Floats

    def part(self, columns: Ints) -> "Regression":
        values, residuals, means, jackknife = (each[..., columns] for each in self[:4])
        return Regression(values, residuals, means, jackknife, self.variance)


def regress(looks: TrainingSet, values: Floats, setting: Setting) -> Regression:
    classes, (fold, _) = len(looks.classes), looks.folds()
    node = np.round(looks.aspect_deg * _NODES / 360).astype(int) % _NODES
    residuals, jackknife = np.empty_like(values), []
    for held in fold == np.unique(fold)[:, None]:
        means, variance = _class_means(
            values[~held], looks.label[~held], node[~held], classes, setting
        )
        where = looks.label[held], node[held]
        residuals[held] = (values[held] - means[where]) / np.sqrt(variance[where])[:, None]
        jackknife.append(means[:, ::2])
    means, variance = _class_means(values, looks.label, node, classes, setting)
    return Regression(values, residuals, means[:, ::2], np.array(jackknife), variance[:, ::2])


@functools.lru_cache(maxsize=4)
def _kernel(window_deg: float, symmetry: float) -> Floats:
    """Detail and outline, each partly mirrored, over a constant."""

    def alike(apart_deg: Floats) -> Floats:
        return (bell(apart_deg, window_deg) + bell(apart_deg, _OUTLINE_DEG)) / 2

    return (
        alike(_NODE_DEG[:, None] - _NODE_DEG) + symmetry * alike(_NODE_DEG[:, None] + _NODE_DEG) + 1
    )


def _class_means(
    values: Floats, label: Ints, node: Ints, classes: int, setting: Setting
) -> tuple[Floats, Floats]:
    """Gaussian-process regression on aspect: classes × nodes of means, and a look's variance."""
    kernel = _kernel(setting.window_deg, setting.symmetry)
    index = label * _NODES + node
    counts = np.bincount(index, minlength=classes * _NODES).reshape(classes, _NODES)
    sums = np.stack([np.bincount(index, each, classes * _NODES) for each in values.T], axis=1)
    means = np.zeros((classes, _NODES, values.shape[1]))
    variance = np.tile(kernel.diagonal() + setting.smoothing, (classes, 1))
    for each, (count, total) in enumerate(zip(counts, sums.reshape(means.shape), strict=True)):
        if (seen := count > 0).any():
            noisy = kernel[np.ix_(seen, seen)] + np.diag(setting.smoothing / count[seen])
            factor = scipy.linalg.cho_factor(noisy, check_finite=False)
            gain = scipy.linalg.cho_solve(factor, kernel[seen], check_finite=False)
            means[each] = gain.T @ (total[seen] / count[seen, None])
            variance[each] -= (gain * kernel[seen]).sum(axis=0)
    return means, variance
