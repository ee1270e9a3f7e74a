"""Fitting the tables of `onboard.methods.auto.LikelihoodTables`."""

from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from nextlook.onboard.base.angles import CELL_DEG, CELLS, GRID_DEG, bell, signed_deg
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.recognition.classifiers.auto import BANDS
from nextlook.trainer.fit.regression import Regression, regress
from nextlook.trainer.fit.setting import Setting
from nextlook.trainer.fit.svm import fit_svm
from nextlook.trainer.fit.training_set import Previous, TrainingSet

Tables = dict[str, NDArray[Any]]

_SPREAD_WINDOW_DEG = 20.0
_SPREAD_PRIOR_LOOKS = 10.0
_HINGE_WINDOW_DEG = 15.0
# About as many as a window held when the setting was chosen. An SVM's time grows faster than this.
_HINGE_LOOKS = 400
# Flight is mostly as clear as training was: the other conditions share a tenth of the prior.
_NOISY_WEIGHT = 0.055
_OFF_BOW_DEG = np.abs(signed_deg(GRID_DEG))


def table_bytes(components: int, classes: int, conditions: int) -> int:
    return 2 * conditions * components * (CELLS * (classes + 1) + len(BANDS) * components)


def fit_tables(looks: TrainingSet, features: list[Floats], setting: Setting) -> Tables:
    """`features` holds the looks' features in each noise condition, the recorded one first."""
    # One basis serves all conditions, or their likelihoods could not be compared.
    centre = features[0].mean(axis=0)
    centred = features[0] - centre
    variance, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    top = slice(-1, -setting.components - 1, -1)
    basis = (axes[:, top] / np.sqrt(variance[top] + 1e-4 * variance[-1] + 1e-30)).astype(np.float32)
    bands = _fit_bands(looks, features, setting, centre, basis)
    return _complete(bands, centre, basis)


def refit_tables(
    looks: TrainingSet, features: list[Floats], setting: Setting, previous: Previous
) -> Tables:
    """The bands of aspect that have no new look keep their tables, bit for bit."""
    changed = np.isin(BANDS, cells_of(previous.new_aspects_deg)).any(axis=1)
    if changed.all():
        return fit_tables(looks, features, setting)
    centre, basis = previous.arrays["centre"], previous.arrays["basis"]
    bands = _fit_bands(looks, features, setting, centre, basis)
    for name, table in bands.items():
        table[:, ~changed] = previous.arrays[name][:, ~changed]
    return _complete(bands, centre, basis)


def cells_of(aspect_deg: Floats) -> Ints:
    return np.asarray(np.round(aspect_deg / CELL_DEG).astype(int) % CELLS)


def _fit_bands(
    looks: TrainingSet, features: list[Floats], setting: Setting, centre: Floats, basis: Floats
) -> Tables:
    """Each array starts with conditions × bands."""
    values = np.hstack([(each - centre) @ basis for each in features])
    offsets = values.mean(axis=0)
    regression = regress(looks, values - offsets, setting)
    parts = np.arange(len(offsets)).reshape(len(features), -1)
    arrays = _stack([_fit_condition(looks, regression.part(each), setting) for each in parts])
    offset = np.einsum("kd,kbde->kbe", offsets[parts], arrays["whitening"].astype(np.float64))
    return arrays | {"offset": offset.astype(np.float32)}


def _complete(bands: Tables, centre: Floats, basis: Floats) -> Tables:
    log_weight = np.linalg.slogdet(bands["whitening"].astype(np.float64))[1]
    log_weight[1:] += np.log(_NOISY_WEIGHT)
    log_weight -= log_weight[0].mean()
    return bands | {"centre": centre, "basis": basis, "log_weight": log_weight}


def _stack(parts: list[Tables]) -> Tables:
    return {name: np.array([each[name] for each in parts]) for name in parts[0]}


def _fit_condition(looks: TrainingSet, fit: Regression, setting: Setting) -> Tables:
    cell = cells_of(looks.aspect_deg)
    background = fit.means.mean(axis=0)
    scatter = _scatter_by_cell(fit.residuals, cell)
    background_scatter = _scatter_by_cell(fit.values - background[cell], cell)
    looks_by_cell = np.bincount(cell, minlength=CELLS)

    # The axes in which a class's covariance is white and that of all boats is diagonal.
    spaces, squares = [], np.empty(len(looks))
    for band in BANDS:
        window = bell(_OFF_BOW_DEG - _OFF_BOW_DEG[band].mean(), setting.covariance_deg)
        breadth, whitening = scipy.linalg.eigh(
            *(
                _covariance(each, looks_by_cell, window, setting)
                for each in (background_scatter, scatter)
            )
        )
        spaces.append((1 / breadth, whitening.astype(np.float16)))
        rows = np.isin(cell, band)
        squares[rows] = ((fit.residuals[rows] @ whitening) ** 2).mean(axis=1)
    spread = fit.variance * _local_spread(looks, cell, squares)

    tables = []
    for band, (precision, stored) in zip(BANDS, spaces, strict=True):
        whitening = stored.astype(np.float64)
        means = fit.means[:, band] @ whitening
        sharing = _sharing(means, fit.jackknife[:, :, band] @ whitening, setting.pooling)
        means = np.einsum("cka,kad->cad", sharing, means)
        weights = np.vstack([means, [background[band] @ whitening * precision]]).astype(np.float16)
        squared = weights.astype(np.float64) ** 2
        squared[-1] /= precision
        bias = -0.5 * squared.sum(axis=2)
        if setting.fit == "hinge":
            _refit_with_hinge_loss(looks, fit.values @ whitening, band, weights[:-1], bias[:-1])
        shared_spread = (sharing * spread[:, band]).sum(axis=1)
        tables.append(
            {
                "whitening": stored,
                "weights": weights,
                "bias": bias.astype(np.float32),
                "spread": np.vstack([shared_spread, np.ones(len(band))]).astype(np.float16),
                "background_precision": precision.astype(np.float32),
            }
        )
    return _stack(tables)


def _scatter_by_cell(rows: Floats, cell: Ints) -> Floats:
    ordered = np.split(rows[cell.argsort()], np.bincount(cell, minlength=CELLS).cumsum()[:-1])
    return np.array([each.T @ each for each in ordered])


def _covariance(scatter: Floats, looks: Ints, window: Floats, setting: Setting) -> Floats:
    """A window's covariance, drawn toward that of all aspects as far as its looks are few."""
    dimensions = scatter.shape[1]
    overall = scatter.sum(axis=0) / looks.sum()
    local = (np.tensordot(window, scatter, 1) + dimensions * overall) / (
        window @ looks + dimensions
    )
    shrinkage = max(setting.shrinkage, min(dimensions / looks.sum(), 1))
    # The floor keeps noiseless data from making it singular.
    return np.asarray((1 - shrinkage) * local + np.diag(shrinkage * local.diagonal() + 1e-4))


def _local_spread(looks: TrainingSet, cell: Ints, squares: Floats) -> Floats:
    """Classes × aspects. Some classes scatter more than others, and more at some aspects."""
    sums, counts = np.zeros((2, len(looks.classes), CELLS))
    np.add.at(sums, (looks.label, cell), squares)
    np.add.at(counts, (looks.label, cell), 1)
    window = bell(GRID_DEG[:, None] - GRID_DEG, _SPREAD_WINDOW_DEG)
    return np.asarray(
        (sums @ window + _SPREAD_PRIOR_LOOKS) / (counts @ window + _SPREAD_PRIOR_LOOKS)
    )


def _sharing(means: Floats, jackknife: Floats, pooling: float) -> Floats:
    """Classes × classes × aspects: the weights with which each class's tables are averaged.

    Where two classes differ by no more than the error of their means, they share one table.
    Otherwise near twins would gather false evidence at every aspect but the one that matters.
    """
    if not pooling:
        return np.eye(len(means))[..., None].repeat(means.shape[1], axis=2)
    error = (len(jackknife) - 1) * jackknife.var(axis=0).sum(axis=2)
    products = np.einsum("cad,kad->cka", means, means)
    lengths = (means**2).sum(axis=2)
    apart = lengths[:, None] + lengths - 2 * products
    weights = np.clip(2 - apart / (pooling * (error[:, None] + error) + 1e-9), 0, 1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _refit_with_hinge_loss(
    looks: TrainingSet, whitened: Floats, band: Ints, weights: Floats, bias: Floats
) -> None:
    """Replace what sets the classes apart by hinge-loss SVMs, scaled to the same log-odds."""
    # One SVM serves two neighbouring cells.
    for cells in GRID_DEG[band].argsort().reshape(-1, 2):
        first = cells[0]
        apart_deg = signed_deg(looks.aspect_deg - GRID_DEG[band[first]] - CELL_DEG / 2)
        rows = np.flatnonzero(np.abs(apart_deg) <= _HINGE_WINDOW_DEG)
        if len(rows) > _HINGE_LOOKS:
            rows = np.random.default_rng(0).choice(rows, _HINGE_LOOKS, replace=False)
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
