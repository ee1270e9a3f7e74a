"""Fitting the tables of `recognition.classifiers.auto`."""

import dataclasses
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from nextlook.onboard.base.angles import CELL_DEG, CELLS, GRID_DEG, bell, signed_deg
from nextlook.onboard.base.arrays import Bools, Floats, Ints
from nextlook.onboard.dsp.features import MEASURES
from nextlook.onboard.recognition.classifiers.auto import BANDS
from nextlook.trainer.fit.material import Material
from nextlook.trainer.fit.regression import Regression, regress
from nextlook.trainer.fit.setting import Setting
from nextlook.trainer.fit.training_set import Previous, TrainingSet

Tables = dict[str, NDArray[Any]]

_SPREAD_WINDOW_DEG = 20.0
_SPREAD_PRIOR_LOOKS = 10.0
# Of the looks that stand for any boat at all, this share is of made-up strangers.
_STRANGER_SHARE = 0.5
_OFF_BOW_DEG = np.abs(signed_deg(GRID_DEG))


def table_bytes(components: int, classes: int, gains: int) -> int:
    return gains * components * (CELLS * (classes + 1) + 2 * len(BANDS) * components)


def fit_tables(looks: TrainingSet, codes: Material, size: Ints, setting: Setting) -> Tables:
    """The arrays of `LibraryTables`. `size` has each class's."""
    size = np.unique(size, return_inverse=True)[1]
    arrays: Tables = {"size": size.astype(np.int16)}
    for each in range(size.max() + 1):
        (members,), rows = (size == each).nonzero(), size[looks.label] == each
        part = dataclasses.replace(
            looks[rows],
            classes=tuple(looks.classes[label] for label in members),
            label=np.searchsorted(members, looks.label[rows]),
        )
        arrays |= {f"{n}_{each}": t for n, t in _fit_gains(part, codes[rows], setting).items()}
    return arrays


def keep_untouched(arrays: Tables, previous: Previous) -> None:
    """The bands of aspect that have no new look keep their tables, bit for bit."""
    untouched = ~changed_bands(previous)
    for name, table in arrays.items():
        if name != "size":
            table[:, untouched] = previous.arrays[name][:, untouched]


def changed_bands(previous: Previous) -> Bools:
    return np.asarray(np.isin(BANDS, cells_of(previous.new_aspects_deg)).any(axis=1))


def cells_of(aspect_deg: Floats) -> Ints:
    return np.asarray(np.round(aspect_deg / CELL_DEG).astype(int) % CELLS)


def _fit_gains(looks: TrainingSet, codes: Material, setting: Setting) -> Tables:
    """Each array starts with gains × bands."""
    own, sister, stranger = (each[..., :-MEASURES] for each in vars(codes).values())
    offsets = own.mean(axis=1, keepdims=True)
    regression = regress(looks, np.hstack(list(own - offsets)), setting)
    parts = np.arange(offsets.size).reshape(len(own), -1)
    arrays = _stack(
        [
            _fit_gain(looks, regression.part(columns), kin, other, setting)
            for columns, kin, other in zip(
                parts, sister, stranger[: len(own)] - offsets, strict=True
            )
        ]
    )
    whitening = arrays["whitening"].astype(np.float64)
    offset = np.einsum("kd,kbde->kbe", offsets[:, 0], whitening).astype(np.float32)
    return arrays | {"offset": offset, "log_weight": np.linalg.slogdet(whitening)[1]}


def _stack(parts: list[Tables]) -> Tables:
    return {name: np.array([each[name] for each in parts]) for name in parts[0]}


def _fit_gain(
    looks: TrainingSet, fit: Regression, sister: Floats, stranger: Floats, setting: Setting
) -> Tables:
    cell = cells_of(looks.aspect_deg)
    background = fit.means.mean(axis=0)
    # Residuals are in units of a look's own deviation.
    sister = sister / np.sqrt(fit.variance[looks.label, cell, None])
    scatter = _scatter_by_cell(fit.residuals, cell) + _scatter_by_cell(sister, cell)
    background_scatter = (1 - _STRANGER_SHARE) * _scatter_by_cell(
        fit.values - background[cell], cell
    )
    background_scatter += _STRANGER_SHARE * _scatter_by_cell(stranger - background[cell], cell)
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
    spread = fit.variance * _local_spread(looks, cell, squares / squares.mean())

    tables = []
    for band, (precision, stored) in zip(BANDS, spaces, strict=True):
        whitening = stored.astype(np.float64)
        means = fit.means[:, band] @ whitening
        sharing = _sharing(means, fit.jackknife[:, :, band] @ whitening, setting.pooling)
        means = np.einsum("cka,kad->cad", sharing, means)
        weights = np.vstack([means, [background[band] @ whitening * precision]])
        scale = np.vstack([np.ones((len(means), len(precision))), precision])[:, None]
        bias = -0.5 * (weights**2 / scale).sum(axis=2)
        # A byte each. The bias follows the rounding, so that a distance stays a distance.
        step = (np.abs(weights).max(axis=(0, 1)) / 126 + 1e-4).astype(np.float16)
        whole = np.rint(weights / step)
        bias -= 0.5 * (((whole * step) ** 2 - weights**2) / scale).sum(axis=2)
        shared_spread = (sharing * spread[:, band]).sum(axis=1)
        tables.append(
            {
                "whitening": stored,
                "weights": whole.astype(np.int8),
                "step": step,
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
