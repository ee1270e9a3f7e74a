"""Turns a classifier's raw likelihoods into evidence, by what held-out looks showed of them.

Scores are looks × rows × aspects. The rows are each class's log-likelihood; each class's log
ratio against strangers, if there is a critic; the log-likelihood of any boat at all; and a last row
that begins with the look's `features.MEASURES`, if the model takes them.
"""

import functools
import math
from dataclasses import dataclass, field, fields

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nextlook.onboard.base.angles import CELLS
from nextlook.onboard.base.arrays import Floats, Ints, pick
from nextlook.onboard.recognition.belief import Arrays
from nextlook.onboard.recognition.strangers import UNTAUGHT_WEIGHTS

# Beating the background alone would pass a target that is far from everything.
_ABSOLUTE_FIT_WEIGHT = 0.25
# One look's misfit or length counts up to this many standard deviations: it may be a wave.
_MOST_DEVIATIONS = 6.0
# Power is Student-t with these degrees of freedom, for a beam may stray and a receiver's gain step.
_POWER_DEGREES = 4.0
# For the planner, in the units of `separation`: what one look takes from the odds of a lookalike.
_STRANGER_SEPARATION = 2.0
# A boat is half taken for a sister when the critic finds it this many deviations odd. This and the
# refunds were tuned on the measured sister vehicles.
_SISTER_UNUSUAL = 1.0
_LENGTH_REFUND, _MOST_LENGTH_SQUARED, _CRITIC_REFUND = 0.7, 25.0, 0.5
# A boat shows this much of its length from any arc of 60°, even one about the beam.
_SHOWN_SHARE = 0.65
_SNR_STEP_DB = 0.25
_SNR_GRID_DB = np.arange(0, 100, _SNR_STEP_DB)

#: What `EvidenceScale.weigh` gives for each class, in order.
LIKELIHOOD, NOVELTY, MISFIT, LENGTH, UNUSUAL, UNLIKE, SHOWN, POWER, POWER_SQUARED = range(9)
KINDS = 9


def fit_statistic(own: Floats, background: Floats) -> Floats:
    """How much better a class explains a look than boats in general do."""
    return (1 + _ABSOLUTE_FIT_WEIGHT) * own - background


def leave_out(scores: Floats, label: Ints) -> Floats:
    """The scores as if the library lacked that class, which is given for each look."""
    without = scores.copy()
    without[np.arange(len(label)), label] = -1e4
    return without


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
    #: Mean log-likelihood ratio that one look gives between two classes: classes² × aspects.
    separation: Floats
    #: Sectors from the most telling to the least; none if the training data had no aspects.
    order: Floats
    #: Novelty above which no class is decided, and above which the answer is unknown, for 1, 2…
    #: looks. Only for models that were not taught strangers.
    doubt_novelty: Floats | None = None
    unknown_novelty: Floats | None = None
    #: Bands of strength × classes × aspects × 7. For a true look: the mean of minus its
    #: log-likelihood, its log width, minus the critic's ratio, and its power in dB; then one over
    #: the deviation of each of the first three.
    usual: Floats | None = None
    #: The deviation of power from look to look, and of gain between encounters; and the most that
    #: an unusual gain may count against a class, in nats.
    power_sigmas_db: Floats | None = None
    #: For `strangers.likelihood_ratio`.
    stranger_weights: Floats = field(default_factory=UNTAUGHT_WEIGHTS.copy)
    #: Classes × aspects: how well a look from there tells the class from strangers; about 1.
    exposure: Floats | None = None
    #: Present if training met only one hull of some class.
    lone: Floats | None = None

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "EvidenceScale":
        names = (each.name for each in fields(cls) if each.name in arrays)
        return cls(**{name: arrays[name].astype(np.float64) for name in names})

    @functools.cached_property
    def reliability_by_row(self) -> list[float]:
        return [*map(float, np.interp(_SNR_GRID_DB, self.snr_db, self.reliability))]

    @functools.cached_property
    def _fit_by_row(self) -> tuple[Floats, Floats]:
        curves = np.column_stack([self.fit_deviation, self.fit_mean])
        table = np.array([np.interp(_SNR_GRID_DB, self.snr_db, each) for each in curves.T]).T
        return table[:, 1:], table[:, :1]

    @functools.cached_property
    def _full_width(self) -> Floats:
        """Bands × classes: the log width from which an echo shows most of the class's length."""
        assert self.usual is not None
        return np.asarray(np.quantile(self.usual[..., 1], 0.85, axis=2) + math.log(_SHOWN_SHARE))

    @functools.cached_property
    def separation_ahead(self) -> Floats:
        """Classes × (classes, then strangers) × aspects × the cells from there on, clockwise."""
        exposure = np.ones_like(self.separation[0]) if self.exposure is None else self.exposure
        both = np.concatenate([self.separation, _STRANGER_SEPARATION * exposure[:, None]], axis=1)
        return sliding_window_view(np.tile(both.astype(np.float32), 2), CELLS, axis=2)

    def weigh(self, scores: Floats, prior: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """Looks × KINDS × classes, and each class's tempered log-likelihood by aspect.

        `prior` is over aspects, and `rows` are from `snr_row`. All kinds but the first are taken at
        the aspect that is likeliest for the class.
        """
        classes = len(self.separation)
        own = scores[:, :classes]
        tempered = own * float(self.temperature)
        peak = pick(tempered, tempered.argmax(-1))
        tempered -= peak[..., None]
        joint = prior * np.exp(tempered)
        likeliest = joint.argmax(-1)
        log_likelihood = np.log(np.add.reduce(joint, -1), dtype=np.float64) + peak
        log_likelihood *= self.sharpness[pick(likeliest, log_likelihood.argmax(-1)), None]

        looks = len(scores)
        evidence = np.zeros((looks, KINDS, classes))
        evidence[:, LIKELIHOOD] = log_likelihood
        fit = pick(own, likeliest)
        background = scores[np.arange(looks)[:, None], -2, likeliest]
        mean, deviation = self._fit_by_row
        evidence[:, NOVELTY] = (mean[rows] - fit_statistic(fit, background)) / deviation[rows]
        if self.usual is not None:
            level, power_db, width = scores[:, -1, :3, None].transpose(1, 0, 2)
            # A code may have come over the air.
            band = np.abs(level.astype(int)) % len(self.usual)
            usual = self.usual[band, np.arange(classes), likeliest].transpose(0, 2, 1)
            evidence[:, MISFIT], evidence[:, LENGTH] = -fit, width
            evidence[:, UNUSUAL] = evidence[:, UNLIKE] = -pick(scores[:, classes:-2], likeliest)
            evidence[:, MISFIT:UNLIKE] = (evidence[:, MISFIT:UNLIKE] - usual[:, :3]) * usual[:, 4:]
            signs = evidence[:, NOVELTY:UNLIKE]
            np.minimum(np.maximum(signs, -_MOST_DEVIATIONS), _MOST_DEVIATIONS, out=signs)
            evidence[:, SHOWN] = width > self._full_width[band[:, 0]]
            evidence[:, POWER] = surplus_db = power_db - usual[:, 3]
            evidence[:, POWER_SQUARED] = surplus_db * surplus_db
        else:
            evidence[:, SHOWN] = 1
        return evidence, tempered

    def log_likelihood(self, totals: Floats, looks: Floats) -> Floats:
        """Targets × classes, from the sums of `weigh` over that many looks.

        Under each class, the gain is the looks' mean surplus of power, and what is left over must
        be small. An unusual gain counts against the class once, and not again at each look.
        """
        if self.power_sigmas_db is None:
            return totals[:, LIKELIHOOD]
        look_db, gain_sigma_db, most = self.power_sigmas_db.tolist()
        gain_db = totals[:, POWER] / np.maximum(looks, 1e-6)
        left = np.maximum(totals[:, POWER_SQUARED] - gain_db * totals[:, POWER], 0)
        spread = np.log1p(left / (_POWER_DEGREES * look_db**2))
        spread *= (looks + _POWER_DEGREES) * (float(self.temperature) / 2)
        unusual = gain_db * gain_db * (0.5 * looks / (looks * gain_sigma_db**2 + look_db**2))
        total: Floats = totals[:, LIKELIHOOD] - spread - np.minimum(unusual, most)
        return total if self.lone is None else total + self._as_sisters(total, totals, looks)

    def _as_sisters(self, log_likelihood: Floats, totals: Floats, looks: Floats) -> Floats:
        """What each class gets back, as far as the boat fits no hull that was trained.

        It may then be a sister. Her length is one unknown for the encounter, which the tables
        have charged for at every look, and the critic knows only the other hull's details.
        """
        looks = np.maximum(looks, 1e-6)
        unusual = pick(totals[:, UNUSUAL], log_likelihood.argmax(-1))[:, None] / looks
        sister = 0.5 + 0.5 * np.tanh(2 * (unusual - _SISTER_UNUSUAL))
        length = np.minimum(totals[:, LENGTH] ** 2 / looks, _MOST_LENGTH_SQUARED)
        refund: Floats = _LENGTH_REFUND * length + _CRITIC_REFUND * totals[:, UNLIKE]
        return np.asarray(sister * refund * np.maximum(1 - 1 / looks, 0))

    def doubts(self, novelty: float, looks: float) -> tuple[bool, bool]:
        """Whether no class may be decided, and whether the target is surely of none."""
        if looks < 0.5 or self.doubt_novelty is None or self.unknown_novelty is None:
            return looks < 0.5, False
        place = min(max(looks, 1), len(self.doubt_novelty)) - 1
        low, high, share = math.floor(place), math.ceil(place), place % 1
        doubtful, strange = (
            novelty > (1 - share) * limits.item(low) + share * limits.item(high)
            for limits in (self.doubt_novelty, self.unknown_novelty)
        )
        return doubtful, doubtful and strange
