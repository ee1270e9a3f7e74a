"""Turns a classifier's raw likelihoods into evidence, by what held-out looks showed of them.

Its functions take one look, or many along a first axis.
"""

import functools
import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nextlook.onboard.base.angles import CELLS
from nextlook.onboard.base.arrays import Floats, pick
from nextlook.onboard.recognition.belief import Arrays

# Beating the background alone would pass a target that is far from everything.
_ABSOLUTE_FIT_WEIGHT = 0.25
_SNR_STEP_DB = 0.25
_SNR_GRID_DB = np.arange(0, 100, _SNR_STEP_DB)


def fit_statistic(own: Floats, background: Floats) -> Floats:
    """How much better a class explains a look than boats in general do."""
    return (1 + _ABSOLUTE_FIT_WEIGHT) * own - background


def snr_row(snr_db: float) -> int:
    return min(max(round(snr_db / _SNR_STEP_DB), 0), len(_SNR_GRID_DB) - 1)


@dataclass(frozen=True)
class EvidenceScale:
    """Curves run over the knots in `snr_db`."""

    temperature: Floats
    #: Per aspect, a factor on the odds between classes. Broadside looks tend to overclaim.
    sharpness: Floats
    snr_db: Floats
    #: The share of a full look that a look at each SNR is worth.
    reliability: Floats
    #: Mean and deviation of `fit_statistic` for the true class: knots × classes, and knots.
    fit_mean: Floats
    fit_deviation: Floats
    #: Novelty above which no class is decided, and above which the answer is unknown, for 1, 2…
    doubt_novelty: Floats
    unknown_novelty: Floats
    #: Mean log-likelihood ratio that one look gives between two classes: classes² × aspects.
    separation: Floats
    #: Sectors from the most telling to the least; none if the training data had no aspects.
    order: Floats

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "EvidenceScale":
        return cls(**{field.name: arrays[field.name].astype(np.float64) for field in fields(cls)})

    @functools.cached_property
    def reliability_by_row(self) -> Floats:
        return np.asarray(np.interp(_SNR_GRID_DB, self.snr_db, self.reliability))

    @functools.cached_property
    def _fit_by_row(self) -> tuple[Floats, Floats]:
        curves = np.column_stack([self.fit_deviation, self.fit_mean])
        table = np.array([np.interp(_SNR_GRID_DB, self.snr_db, each) for each in curves.T]).T
        return table[:, 1:], table[:, :1]

    @functools.cached_property
    def separation_ahead(self) -> Floats:
        """Classes² × aspects × the cells from there on, clockwise."""
        twice = np.tile(self.separation.astype(np.float32), 2)
        return sliding_window_view(twice, CELLS, axis=2)

    def weigh(self, scores: Floats, prior: Floats, row: Any) -> tuple[Floats, Floats, Floats]:
        """Each class's log-likelihood and misfit, and its tempered log-likelihood by aspect.

        `prior` is over aspects, and `row` is from `snr_row`.
        """
        own = scores[..., :-1, :]
        tempered = own * float(self.temperature)
        peak = pick(tempered, tempered.argmax(-1))
        tempered -= peak[..., None]
        joint = prior * np.exp(tempered)
        likeliest = joint.argmax(-1)
        log_likelihood = np.log(np.add.reduce(joint, -1), dtype=np.float64) + peak
        log_likelihood *= self.sharpness[pick(likeliest, log_likelihood.argmax(-1)), None]
        fit = pick(fit_statistic(own, scores[..., -1:, :]), likeliest)
        mean, deviation = self._fit_by_row
        return log_likelihood, (mean[row] - fit) / deviation[row], tempered

    def doubts(self, novelty: Any, looks: Any, most_looks: float) -> tuple[Any, Any]:
        """Whether no class may be decided, and whether the target is outside the library.

        Targets that are judged together share the thresholds for `most_looks`.
        """
        place = min(max(most_looks, 1), len(self.doubt_novelty)) - 1
        low, high, share = math.floor(place), math.ceil(place), place % 1
        doubtful, strange = (
            novelty > (1 - share) * limits.item(low) + share * limits.item(high)
            for limits in (self.doubt_novelty, self.unknown_novelty)
        )
        return doubtful | (looks < 0.5), doubtful & strange & (looks >= 0.5)
