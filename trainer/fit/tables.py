"""Fitting the tables of `onboard.methods.auto.LikelihoodTables`."""

import functools
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from nextlook.onboard.angles import CELL_DEG, CELLS, GRID_DEG, bell, signed_deg
from nextlook.onboard.arrays import Floats, Ints
from nextlook.onboard.features import Kind
from nextlook.trainer.fit.svm import fit_svm
from nextlook.trainer.fit.training_set import TrainingSet

# Looks are pooled in half cells, so the work does not grow with their number.
_NODES = 2 * CELLS
_NODE_DEG = np.arange(_NODES) * 360 / _NODES
_OUTLINE_DEG = 30.0
_SPREAD_WINDOW_DEG = 20.0
_SPREAD_PRIOR_LOOKS = 10.0
_HINGE_WINDOW_DEG = 15.0
_HINGE_CELLS = 2
_CLEAN_SHARE = 0.9


@dataclass(frozen=True)
class Setting:
    """Everything that cross-validation chooses."""

    features: Kind = "shape-norm"
    components: int = 28
    #: How fast the detail of a profile changes with aspect.
    window_deg: float = 5.0
    #: A look's noise against the class's own variation: more gives smoother tables.
    smoothing: float = 0.5
    #: How much a look from port says about starboard.
    symmetry: float = 0.4
    shrinkage: float = 0.05
    fit: Literal["least-squares", "hinge"] = "least-squares"


@functools.lru_cache(maxsize=4)
def _kernel(window_deg: float, symmetry: float) -> Floats:
    """Detail and outline, each partly mirrored, over a constant."""

    def alike(apart_deg: Floats) -> Floats:
        return (bell(apart_deg, window_deg) + bell(apart_deg, _OUTLINE_DEG)) / 2

    return (
        alike(_NODE_DEG[:, None] - _NODE_DEG) + symmetry * alike(_NODE_DEG[:, None] + _NODE_DEG) + 1
    )


def _node(aspect_deg: Floats) -> Ints:
    return np.asarray(np.round(aspect_deg * _NODES / 360).astype(int) % _NODES)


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


def fit_tables(
    looks: TrainingSet, features: list[Floats], setting: Setting
) -> dict[str, NDArray[Any]]:
    """`features` holds the looks' features in each noise condition, the recorded one first."""
    classes, node = len(looks.classes), _node(looks.aspect_deg)
    # One basis serves all conditions, or their likelihoods could not be compared.
    centred = features[0] - features[0].mean(axis=0)
    basis = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, : setting.components]
    centres = [each.mean(axis=0) for each in features]
    values = np.hstack(
        [(each - centre) @ basis for each, centre in zip(features, centres, strict=True)]
    )

    # Residuals are held out, so that the covariance is that of looks the means have not seen.
    fold, _ = looks.folds()
    residuals = np.empty_like(values)
    for held in fold == np.unique(fold)[:, None]:
        means, variance = _class_means(
            values[~held], looks.label[~held], node[~held], classes, setting
        )
        where = looks.label[held], node[held]
        residuals[held] = (values[held] - means[where]) / np.sqrt(variance[where])[:, None]
    means, variance = _class_means(values, looks.label, node, classes, setting)

    count = len(features)
    parts = [np.split(each, count, axis=-1) for each in (values, residuals, means[:, ::2])]
    conditions = [
        _fit_condition(looks, part[0], part[1], part[2], variance[:, ::2], setting)
        for part in zip(*parts, strict=True)
    ]
    arrays = {name: np.array([each[name] for each in conditions]) for name in conditions[0]}
    whitening = arrays.pop("whitening")
    projection = (basis @ whitening).astype(np.float32)
    share = np.array([_CLEAN_SHARE] + [(1 - _CLEAN_SHARE) / max(count - 1, 1)] * (count - 1))
    log_weight = np.linalg.slogdet(whitening)[1] + np.log(share)
    return arrays | {
        "projection": projection,
        "offset": np.einsum("kf,kfd->kd", centres, projection.astype(np.float64)),
        # Relative to the first, so that the unit of power cancels.
        "log_weight": log_weight - log_weight[0],
    }


def _fit_condition(
    looks: TrainingSet,
    values: Floats,
    residuals: Floats,
    means: Floats,
    variance: Floats,
    setting: Setting,
) -> dict[str, NDArray[Any]]:
    dimensions = values.shape[1]
    cell = np.round(looks.aspect_deg / CELL_DEG).astype(int) % CELLS
    # Few looks cannot fill a covariance; and noiseless ones must not make it singular.
    shrinkage = max(setting.shrinkage, min(dimensions / len(values), 1))
    floor = (1e-4 * values.var(axis=0).mean() + 1e-30) * np.eye(dimensions)

    def covariance(rows: Floats) -> Floats:
        full = rows.T @ rows / len(rows)
        return np.asarray((1 - shrinkage) * full + shrinkage * np.diag(full.diagonal()) + floor)

    # The axes in which a class's covariance is white and that of all boats is diagonal.
    background = means.mean(axis=0)
    breadth, whitening = scipy.linalg.eigh(
        covariance(values - background[cell]), covariance(residuals)
    )
    weights = (np.concatenate([means, background[None]]) @ whitening).astype(np.float16)
    centres = weights.astype(np.float64)
    precision = 1 / breadth
    bias = -0.5 * (centres**2).sum(axis=2)
    weights[-1] = centres[-1] * precision
    bias[-1] = -0.5 * (weights[-1].astype(np.float64) ** 2 / precision).sum(axis=1)

    # Some classes scatter more than others, and more at some aspects.
    squares, counts = np.zeros((2, len(means), CELLS))
    np.add.at(squares, (looks.label, cell), ((residuals @ whitening) ** 2).mean(axis=1))
    np.add.at(counts, (looks.label, cell), 1)
    window = bell(GRID_DEG[:, None] - GRID_DEG, _SPREAD_WINDOW_DEG)
    local = (squares @ window + _SPREAD_PRIOR_LOOKS) / (counts @ window + _SPREAD_PRIOR_LOOKS)
    if setting.fit == "hinge":
        _refit_with_hinge_loss(looks, values @ whitening, weights[:-1], bias[:-1])
    return {
        "whitening": whitening,
        "weights": weights,
        "bias": bias.astype(np.float32),
        "spread": np.vstack([variance * local, np.ones(CELLS)]).astype(np.float16),
        "background_precision": precision,
    }


def _refit_with_hinge_loss(
    looks: TrainingSet, whitened: Floats, weights: Floats, bias: Floats
) -> None:
    """Replace what sets the classes apart by hinge-loss SVMs, scaled to the same log-odds."""
    for first in range(0, CELLS, _HINGE_CELLS):
        cells = slice(first, first + _HINGE_CELLS)
        rows = np.abs(signed_deg(looks.aspect_deg - GRID_DEG[cells].mean())) <= _HINGE_WINDOW_DEG
        if len(np.unique(looks.label[rows])) < len(bias):
            continue
        plane_weights, plane_bias = fit_svm(whitened[rows], looks.label[rows], len(bias))
        plane_weights -= plane_weights.mean(axis=0)
        plane_bias -= plane_bias.mean()
        margins = whitened[rows] @ plane_weights.T + plane_bias
        scores = whitened[rows] @ weights[:, first].T + bias[:, first]
        scale = (margins * scores).sum() / max((margins**2).sum(), 1e-12)
        weights[:, cells] = weights[:, cells].mean(axis=0) + scale * plane_weights[:, None]
        bias[:, cells] = bias[:, cells].mean(axis=0) + scale * plane_bias[:, None]
