"""Scores of looks under tables that never saw them, and the calibration they imply."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from nextlook.onboard.base.angles import CELLS, GRID_DEG, bell
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.recognition.belief import MEASURED_SIGMA_DEG
from nextlook.onboard.recognition.classifiers.auto import BANDS, LikelihoodTables
from nextlook.onboard.recognition.evidence import fit_statistic
from nextlook.onboard.recognition.joint_belief import aspect_prior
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


@dataclass(frozen=True)
class HeldOut:
    label: Ints
    #: Looks × (classes + 1) × the aspects near each look's own, and the prior over those.
    scores: Floats
    prior: Floats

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

    def true_class_fit(self, temperature: float) -> Floats:
        rows = np.arange(len(self.label))
        own = self.scores[rows, self.label]
        likeliest = (temperature * own + np.log(self.prior)).argmax(axis=1)
        return fit_statistic(own[rows, likeliest], self.scores[rows, -1, likeliest])


def _loss(label: Ints, log_likelihood: Floats) -> float:
    own = log_likelihood[np.arange(len(label)), label]
    return float(np.mean(logsumexp(log_likelihood, axis=1) - own))


def cross_validate(
    looks: TrainingSet, features: list[Floats], setting: Setting, folds: int
) -> HeldOut:
    """Every look in every noise condition, one condition after another."""
    near = (cells_of(looks.aspect_deg)[:, None] + _NEAR) % CELLS
    prior = np.array([aspect_prior(each, MEASURED_SIGMA_DEG) for each in looks.aspect_deg.tolist()])
    scores = np.empty((len(features), len(looks), len(looks.classes) + 1, len(_NEAR)), np.float32)
    fold, _ = looks.folds(folds)
    for held in fold == np.unique(fold)[:, None]:
        tables = LikelihoodTables(
            fit_tables(looks[~held], [each[~held] for each in features], setting)
        )
        for condition, each in enumerate(features):
            everywhere = tables.log_likelihood(each[held])
            scores[condition, held] = np.take_along_axis(everywhere, near[held, None], axis=2)
    prior = np.take_along_axis(prior, near, axis=1).astype(np.float32)
    count = len(features)
    return HeldOut(np.tile(looks.label, count), np.concatenate(scores), np.tile(prior, (count, 1)))


def calibrate(
    looks: TrainingSet, held_out: HeldOut, snr_db: Floats, rng: np.random.Generator
) -> dict[str, NDArray[Any]]:
    """The arrays of `onboard.methods.calibration`. `snr_db` has a value for each held-out row."""
    clean = held_out[: len(looks)]
    _, temperature = clean.best_temperature()
    fit = held_out.true_class_fit(temperature)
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
    doubt, unknown = _novelty_thresholds(looks, misfit - offset[looks.label], rng)
    return {
        "temperature": np.array(temperature),
        "sharpness": sharpness,
        "snr_db": np.append(knots_db[0] / 3, knots_db),
        "reliability": np.append(0, reliability),
        "fit_mean": np.vstack([fit_mean[0], fit_mean]),
        "fit_deviation": np.append(deviation[0], deviation),
        "doubt_novelty": doubt,
        "unknown_novelty": unknown,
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


def _novelty_thresholds(
    looks: TrainingSet, misfit: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Quantiles of the mean misfit over made-up encounters with one known boat."""
    boats = np.unique(
        np.char.add(looks.hull, np.char.mod(" %d", looks.label)), return_inverse=True
    )[1]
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
    return doubt, unknown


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
