"""Scores of looks under tables that never saw them, and the calibration they imply."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from nextlook.onboard.base.angles import CELLS, GRID_DEG, bell
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.recognition.aspects import aspect_prior
from nextlook.onboard.recognition.belief import MEASURED_SIGMA_DEG
from nextlook.onboard.recognition.classifiers.auto import BANDS, LibraryTables
from nextlook.onboard.recognition.evidence import fit_statistic
from nextlook.trainer.fit.critic import fit_critic
from nextlook.trainer.fit.material import Material
from nextlook.trainer.fit.setting import Setting
from nextlook.trainer.fit.tables import cells_of, fit_tables
from nextlook.trainer.fit.training_set import BLOCKS, TrainingSet

# Below 1 even if nothing held out is ever wrong: tomorrow's sea is not in the data.
_TEMPERATURES = np.geomspace(0.05, 0.8, 17)
# The prior leaves next to nothing beyond 40° of the stated aspect.
_NEAR = np.arange(-8, 9)
_SNR_KNOTS = 8
_SHARPNESS_SIGMA = 0.2
# Shares of known targets that are not yet decided, or are called unknown, after 1 to 4 looks.
_DOUBT_SHARE = (0.15, 0.06, 0.04, 0.03)
_UNKNOWN_SHARE = (0.0003, 0.0005, 0.001, 0.002)
# A held-out block lies in a wider gap than any later look will, which overstates its misfit.
_UNKNOWN_SHARE_OF_BLOCKS = (0.0005, 0.002, 0.008, 0.02)
_DRAWS = 40_000
_SEPARATION_WINDOW_DEG = 5.0
# One look's log-likelihood ratio counts up to here; more changes no plan.
_MAX_SEPARATION = 30.0
_AT_ONCE = 4096
_CRITICS = 3
# Width and power follow the aspect about as fast as the profile's detail does.
_USUAL_WINDOW_DEG = 4.0
# Of log-likelihood, log width and the critic's ratio. No real boat repeats itself more closely.
_LEAST_DEVIATIONS = (1.0, 0.025, 0.7)
# A beam that is steered by its own echoes loses up to 3 dB from one look to the next.
_LEAST_POWER_SIGMA_DB = 1.5


@dataclass(frozen=True)
class HeldOut:
    label: Ints
    #: Looks × (classes + 1) × the aspects near each look's own, and the prior over those.
    scores: Floats
    prior: Floats
    #: The critic's log ratio for the true class at those aspects, if there is a critic.
    ratio: Floats | None = None

    def __getitem__(self, rows: Any) -> "HeldOut":
        return HeldOut(self.label[rows], self.scores[rows], self.prior[rows])

    @cached_property
    def _from_peak(self) -> tuple[Floats, Floats]:
        peak = self.scores[:, :-1].max(axis=2)
        return peak, self.scores[:, :-1] - peak[..., None]

    def log_likelihood(self, temperature: float) -> Floats:
        peak, below = self._from_peak
        odds = np.exp(np.float32(temperature) * below)
        return np.asarray(np.log((odds @ self.prior[..., None])[..., 0]) + temperature * peak)

    def best_temperature(self) -> tuple[float, float]:
        """The least mean negative log-probability of the true class, and its temperature."""
        return min((_loss(self.label, self.log_likelihood(t)), float(t)) for t in _TEMPERATURES)

    def true_class_scores(self, temperature: float) -> tuple[Floats, Floats]:
        """At the likeliest aspect: the true class's log-likelihood, and that of any boat."""
        rows = np.arange(len(self.label))
        own = self.scores[rows, self.label]
        likeliest = (temperature * own + np.log(self.prior)).argmax(axis=1)
        return own[rows, likeliest], self.scores[rows, -1, likeliest]


def _loss(label: Ints, log_likelihood: Floats) -> float:
    own = log_likelihood[np.arange(len(label)), label]
    return float(np.mean(logsumexp(log_likelihood, axis=1) - own))


class CrossFit:
    """Tables for each fold, fitted without it."""

    def __init__(
        self,
        looks: TrainingSet,
        codes: Material,
        size: Ints,
        setting: Setting,
        fold: Ints,
        rng: np.random.Generator | None = None,
    ) -> None:
        """With `rng` come critics. They are slow to fit, so each leaves out several folds."""
        self._looks, self._fold = looks, fold
        critics = {
            each: fit_critic(looks[fold % _CRITICS != each], codes[fold % _CRITICS != each], rng)
            for each in np.unique(fold % _CRITICS).tolist()
            if rng
        }
        self._rows = len(looks.classes) * (2 if critics else 1) + 2
        self._tables = {}
        for each in np.unique(fold).tolist():
            arrays = fit_tables(looks[fold != each], codes[fold != each], size, setting)
            self._tables[each] = LibraryTables(arrays | critics.get(each % _CRITICS, {}))

    def scores(self, codes: Floats, rows: Ints) -> Floats:
        """Of codes that were made from those rows of the looks."""
        scores = np.zeros((len(rows), self._rows, CELLS), np.float32)
        for each, tables in self._tables.items():
            if (held := self._fold[rows] == each).any():
                scores[held] = tables.scores(codes[held])
        return scores

    def held_out(self, copies: Floats) -> HeldOut:
        """`copies` is copies × looks × code. The result has one copy after another."""
        looks = self._looks
        near = (cells_of(looks.aspect_deg)[:, None] + _NEAR) % CELLS
        prior = np.array([aspect_prior(a, MEASURED_SIGMA_DEG) for a in looks.aspect_deg.tolist()])
        prior = np.take_along_axis(prior, near, axis=1)
        classes, scores, ratios = len(looks.classes), [], []
        for codes in copies:
            for rows in np.array_split(np.arange(len(looks)), len(looks) // _AT_ONCE + 1):
                every = np.take_along_axis(self.scores(codes[rows], rows), near[rows, None], axis=2)
                scores.append(every[:, [*range(classes), -2]])
                if self._rows > classes + 2:
                    ratios.append(every[np.arange(len(rows)), classes + looks.label[rows]])
        label, prior = np.tile(looks.label, len(copies)), np.tile(prior, (len(copies), 1))
        return HeldOut(label, np.concatenate(scores), prior, np.vstack(ratios) if ratios else None)


def by_aspect(values: Floats, looks: TrainingSet, window_deg: float) -> Floats:
    """Classes × aspects × values: local means, which port and starboard partly share.

    Where looks are few, a mean is drawn toward the class's, and that toward the mean of all.
    """
    index, shape = looks.label * CELLS + cells_of(looks.aspect_deg), (len(looks.classes), CELLS, -1)
    columns = np.column_stack([np.ones(len(values)), values]).T
    sums = np.array([np.bincount(index, each, shape[0] * CELLS) for each in columns])
    sums = sums.T.reshape(shape)
    whole = sums.sum(axis=1, keepdims=True) + columns.mean(axis=1)
    window = bell(GRID_DEG[:, None] - GRID_DEG, window_deg)
    local = (window + 0.5 * window[-np.arange(CELLS)]) @ sums + 0.3 * whole / whole[..., :1]
    return np.asarray(local[..., 1:] / local[..., :1])


def usual_looks(
    looks: TrainingSet, held_out: HeldOut, measures: Floats, temperature: float, levels: int
) -> tuple[Floats, float]:
    """`usual` of `EvidenceScale`, and the deviation of power. Each argument has a row per look."""
    level, power_db, width, _ = measures.T
    # Steep looks get bands of their own only if there are enough of them.
    bands = 2 * levels if np.mean(level >= levels) > 0.1 else levels
    level = level % bands
    assert held_out.ratio is not None
    fit, ratio = held_out.true_class_scores(temperature)[0], held_out.ratio[:, len(_NEAR) // 2]
    values = np.column_stack([-fit, width, -ratio, power_db])
    tables, surplus_db = [], []
    for each in range(bands):
        # A level that hardly any look reaches borrows from those nearest to it.
        apart = np.abs(level % levels - each % levels) + 0.5 * (level // levels != each // levels)
        rows = apart <= np.quantile(apart, 0.04)
        part, where = looks[rows], (looks.label[rows], cells_of(looks.aspect_deg[rows]))
        mean = by_aspect(values[rows], part, _USUAL_WINDOW_DEG)
        mean[..., ::2] = by_aspect(values[rows, ::2], part, 3 * _USUAL_WINDOW_DEG)
        residuals = values[rows] - mean[where]
        variance = by_aspect(residuals[:, :3] ** 2, part, 5 * _USUAL_WINDOW_DEG)
        inverse = 1 / np.sqrt(variance + np.square(_LEAST_DEVIATIONS))
        tables.append(np.concatenate([mean, inverse], axis=2))
        surplus_db.append(residuals[:, 3])
    look_db = max(float(np.concatenate(surplus_db).std()), _LEAST_POWER_SIGMA_DB)
    return np.array(tables, np.float16), look_db


def calibrate(
    looks: TrainingSet, held_out: HeldOut, snr_db: Floats, rng: np.random.Generator | None = None
) -> dict[str, NDArray[Any]]:
    """The arrays of `EvidenceScale`. `snr_db` has a value for each held-out row.

    With `rng` come the limits of novelty, for a model that will not be taught its strangers.
    """
    clean = held_out[: len(looks)]
    _, temperature = clean.best_temperature()
    fit = fit_statistic(*held_out.true_class_scores(temperature))
    log_likelihood = held_out.log_likelihood(temperature)
    cell = cells_of(looks.aspect_deg)
    sharpness = _sharpness(clean, log_likelihood[: len(looks)], cell)
    log_likelihood *= np.resize(sharpness[cell], len(log_likelihood))[:, None]
    groups = np.array_split(snr_db.argsort(), _SNR_KNOTS)
    knots_db = np.array([np.median(snr_db[rows]) for rows in groups])

    shares = np.linspace(1, 0.05, 20)
    best = [
        np.argmin([_loss(held_out.label[rows], s * log_likelihood[rows]) for s in shares])
        for rows in groups
    ]
    # A weaker echo is never worth more than a stronger one, and no echo is worth nothing.
    reliability = np.maximum.accumulate(shares[best])

    level = np.array([fit[rows].mean() for rows in groups])
    deviation = np.array([fit[rows].std() for rows in groups]) + 1e-3
    misfit = (np.interp(snr_db, knots_db, level) - fit) / np.interp(snr_db, knots_db, deviation)
    misfit = misfit[: len(looks)]
    offset = np.bincount(looks.label, misfit) / np.bincount(looks.label)
    fit_mean = level[:, None] - deviation[:, None] * offset
    limits = _novelty_limits(looks, misfit - offset[looks.label], rng) if rng else {}
    return limits | {
        "temperature": np.array(temperature),
        "sharpness": sharpness,
        "snr_db": np.append(knots_db[0] / 3, knots_db),
        "reliability": np.append(0, reliability),
        "fit_mean": np.vstack([fit_mean[0], fit_mean]),
        "fit_deviation": np.append(deviation[0], deviation),
        "separation": _separation(looks, log_likelihood[: len(looks)]).astype(np.float16),
    }


def _sharpness(held_out: HeldOut, log_likelihood: Floats, cell: Ints) -> Floats:
    """The likeliest factor for each band of aspects, under a prior that holds it near 1."""
    sharpness, factors = np.ones(CELLS), np.geomspace(0.4, 2.5, 21)
    for band in BANDS:
        if (rows := np.isin(cell, band)).any():
            losses = [_loss(held_out.label[rows], each * log_likelihood[rows]) for each in factors]
            prior = 0.5 * (np.log(factors) / _SHARPNESS_SIGMA) ** 2
            sharpness[band] = factors[(rows.sum() * np.array(losses) + prior).argmin()]
    return sharpness


def _novelty_limits(
    looks: TrainingSet, misfit: Floats, rng: np.random.Generator
) -> dict[str, NDArray[Any]]:
    """Quantiles of the mean misfit over made-up encounters with one known boat."""
    boats = looks.boats()
    order, sizes = boats.argsort(), np.bincount(boats)
    boat = rng.choice(boats, _DRAWS)[:, None]
    drawn = (sizes.cumsum() - sizes)[boat] + rng.integers(
        sizes[boat], size=(_DRAWS, len(_DOUBT_SHARE))
    )
    means = misfit[order[drawn]].cumsum(axis=1) / np.arange(1, len(_DOUBT_SHARE) + 1)
    unknown_share = _UNKNOWN_SHARE_OF_BLOCKS if looks.folds()[1] == BLOCKS else _UNKNOWN_SHARE
    doubt, unknown = (
        np.array(
            [np.quantile(mean, 1 - share) for mean, share in zip(means.T, shares, strict=True)]
        )
        for shares in (_DOUBT_SHARE, unknown_share)
    )
    return {"doubt_novelty": doubt, "unknown_novelty": unknown}


def _separation(looks: TrainingSet, log_likelihood: Floats) -> Floats:
    """Measured, not read off the tables, whose noise would promise differences everywhere."""
    classes = len(looks.classes)
    own = log_likelihood[np.arange(len(looks)), looks.label]
    ratios = np.clip(own[:, None] - log_likelihood, -_MAX_SEPARATION, _MAX_SEPARATION)
    nearness = bell(looks.aspect_deg[:, None] - GRID_DEG, _SEPARATION_WINDOW_DEG)
    members = [looks.label == label for label in range(classes)]
    # Half a look of nothing, so that an aspect without data promises nothing.
    means = np.array([ratios[m].T @ nearness[m] / (nearness[m].sum(axis=0) + 0.5) for m in members])
    return np.asarray(np.maximum((means + means.transpose(1, 0, 2)) / 2, 0))
