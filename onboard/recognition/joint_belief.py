"""A belief over class and aspect together, in which looks from one aspect count once."""

import copy
import functools
import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nextlook.onboard.base.angles import (
    CELL_DEG,
    CELLS,
    GRID_DEG,
    SECTORS,
    bell,
    cell_of,
    sector_centre_deg,
    signed_deg,
)
from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.onboard.recognition.belief import (
    UNKNOWN,
    Arrays,
    Belief,
    Classifier,
    DecisionRule,
    Look,
    Verdict,
)
from nextlook.onboard.recognition.evidence import EvidenceScale, snr_row

# Looks this far apart share most of their error, so a steady sweep earns one look per 15°.
_SHARED_ERROR_DEG = 6.0
DEG_PER_LOOK = _SHARED_ERROR_DEG * math.sqrt(2 * math.pi)
SHARING = bell(GRID_DEG[:, None] - GRID_DEG, _SHARED_ERROR_DEG)
# Each cell remembers about this many looks, so that a long hover can still change its mind.
_CELL_MEMORY_LOOKS = 8.0
# The scale of a Cauchy walk in heading: mostly steady, yet able to follow a real turn.
_TURN_DEG_PER_S = 0.4
# A repeated look adds no class evidence, but must still steer the heading of a turning boat.
_MIN_HEADING_WEIGHT = 0.3
# From each cell: which others lie within two of it, and by how many cells they are ahead.
_OFFSETS = signed_deg(GRID_DEG - GRID_DEG[:, None]) / CELL_DEG
_NEAR = np.abs(_OFFSETS) <= 2
_OFFSETS *= _NEAR
_ONE = np.ones(1)

ANY_ASPECT = np.full(CELLS, 1 / CELLS, np.float32)


@functools.lru_cache(maxsize=32)
def _aspect_priors(sigma_deg: int) -> Floats:
    """Whole degrees of aspect × cells. Heavy-tailed: compasses are often worse than they claim."""
    offsets_deg = np.arange(360.0).reshape(CELLS, -1)
    wide_deg = sigma_deg + 9
    prior = 0.7 * bell(offsets_deg, sigma_deg) / sigma_deg
    prior += 0.3 * bell(offsets_deg, wide_deg) / wide_deg
    # A course is no heading at all when the boat drifts, so a vague aspect may be plain wrong.
    prior += 1e-5 * (sigma_deg / 3) ** 2
    twice = np.tile((prior / prior.sum(axis=0)).ravel().astype(np.float32), 2)
    return sliding_window_view(twice, 360)[:0:-1, :: round(CELL_DEG)]


def aspect_prior(aspect_deg: float, sigma_deg: float) -> Floats:
    prior: Floats = _aspect_priors(max(round(sigma_deg), 2))[round(aspect_deg) % 360]
    return prior


@functools.lru_cache(maxsize=8)
def _transition(shift_cells: int, elapsed_s: float) -> Floats:
    """How aspect moves on when the bearing changes and the boat may have turned."""
    scale_cells = _TURN_DEG_PER_S * elapsed_s / CELL_DEG
    frequencies = 2 * np.sin(np.pi * np.arange(CELLS // 2 + 1) / CELLS)
    kernel = np.fft.irfft(np.exp(-scale_cells * frequencies))
    return np.asarray(kernel[(np.arange(CELLS) - np.arange(CELLS)[:, None] - shift_cells) % CELLS])


def steered(prior: Floats, tempered: Floats, weight: Any) -> Floats:
    """Each class's belief over aspect after a look of this weight. Takes one look or many."""
    joint = prior * np.exp(weight * tempered)
    aspects: Floats = joint / np.add.reduce(joint, -1, keepdims=True)
    return aspects


def mean_near_mode_deg(marginal: Floats) -> Any:
    """Over the whole circle, the mean would fall between port and starboard."""
    mode = marginal.argmax(-1)
    return (
        mode + np.vecdot(marginal, _OFFSETS[mode]) / np.vecdot(marginal, _NEAR[mode])
    ) * CELL_DEG


def inferred_aspect_deg(mean_deg: float, bearing_deg: float | None) -> float:
    """The belief moves in whole cells, so the rest of the bearing is added back."""
    if bearing_deg is not None:
        mean_deg += signed_deg(bearing_deg - cell_of(bearing_deg) * CELL_DEG)
    return mean_deg % 360


class JointBelief(Belief):
    """Follows the aspect under each class, and keeps class evidence per 5° of viewing angle.

    The viewing angle is the bearing less the last measured heading. It is the aspect when the
    heading is measured; otherwise only the radar's own movement counts as a new view.
    """

    def __init__(
        self,
        calibration: EvidenceScale,
        rule: DecisionRule,
        for_images: EvidenceScale | None = None,
    ) -> None:
        classes = len(calibration.separation)
        self._calibrations = calibration, for_images or calibration
        self.probabilities: Floats = np.full(classes, 1 / classes)
        #: How many looks already stand at or near each viewing angle.
        self.coverage: Floats = np.zeros(CELLS)
        self.view_cell = 0
        #: The viewing angles that other aircraft will see to.
        self.left_to_others: Bools = np.zeros(CELLS, bool)
        #: Whether only the fit to the library stands between the leading class and a decision.
        self.in_doubt = False
        self._rule = rule
        # What `aspects` is made from. With a measured heading, most frames never need it.
        self._steering: tuple[Floats, Floats, float] = ANY_ASPECT, np.zeros((classes, CELLS)), 0.0
        # Per viewing angle: the weight of its looks, then their log-likelihoods and their misfits.
        self._sums = np.zeros((CELLS, 1 + 2 * classes))
        self._heading_deg: float | None = None
        self._last: Look | None = None

    @property
    def aspects(self) -> Floats:
        """Classes × aspects: where the latest look came from, if the target is of that class."""
        return steered(*self._steering)

    @property
    def marginal(self) -> Floats:
        return self.probabilities @ self.aspects

    @property
    def calibration(self) -> EvidenceScale:
        """For the kind of look that came last, which is the kind to plan for."""
        return self._calibrations[self._last is not None and self._last.imaged]

    def add(self, look: Look, scores: Floats) -> None:
        calibration, row = self._calibrations[look.imaged], snr_row(look.snr_db)
        reliability = calibration.reliability_by_row.item(row)
        self._move_view(look)
        prior = self._predict_aspects(look)
        log_likelihood, misfit, tempered = calibration.weigh(scores, prior, row)
        freshness = max(_MIN_HEADING_WEIGHT, 1 / (1 + self.coverage.item(self.view_cell)))
        self._steering = prior, tempered, reliability * freshness

        sums = self._sums[self.view_cell]
        if sums[0] >= _CELL_MEMORY_LOOKS:
            sums *= 1 - reliability / sums[0]
        sums += reliability * np.concatenate((_ONE, log_likelihood, misfit))
        self.coverage = SHARING.dot(self._sums[:, 0])
        self._last = look

    def copy(self) -> "JointBelief":
        other = copy.copy(self)
        other._sums = self._sums.copy()
        return other

    def return_to(self, look: Look) -> None:
        """Reckon aspects from where an earlier look was made, and add nothing."""
        if self._last and self._last.bearing_deg is not None and look.bearing_deg is not None:
            shift_cells = cell_of(look.bearing_deg) - cell_of(self._last.bearing_deg)
            prior, tempered, weight = self._steering
            turned = (np.roll(each, shift_cells, axis=-1) for each in (prior, tempered))
            self._steering = next(turned), next(turned), weight
        self._move_view(look)
        self._last = look

    def leave(self, cells: Bools) -> None:
        """Plan no looks at these cells, counted clockwise from the latest look."""
        self.left_to_others = np.roll(cells, self.view_cell)

    def verdict(self) -> Verdict:
        totals = np.reciprocal(np.maximum(self.coverage, 1)).dot(self._sums)
        looks, classes = totals.item(0), len(self.probabilities)
        verdict, best, self.probabilities = self._rule.apply(totals[1 : 1 + classes])
        verdict.novelty = totals.item(1 + classes + best) / max(looks, 1e-6)
        in_doubt, strange = self.calibration.doubts(verdict.novelty, looks, looks)
        self.in_doubt = in_doubt
        if in_doubt:
            verdict.decision = UNKNOWN if strange else None
        if len(self.calibration.order) or not self.by_bearing:
            verdict.aspect_deg = self._aspect_deg()
        return verdict

    @property
    def by_bearing(self) -> bool:
        """Whether viewing angles follow the bearing, for want of a measured heading."""
        return self._last is None or self._last.measured_aspect_deg is None

    def wanted_aspects_deg(self) -> list[float]:
        shift = cell_of(self._aspect_deg()) - self.view_cell
        seen = np.roll(self._sums[:, 0], shift).reshape(SECTORS, -1)[:, 1:].sum(axis=1)
        order = self.calibration.order.astype(int).tolist()
        return [sector_centre_deg(sector) for sector in order if not seen[sector]]

    def freshness(self, bearing_deg: float) -> float:
        cell = cell_of(bearing_deg - (self._heading_deg or 0.0))
        return max(1 - self.coverage.item(cell), 0.0)

    def headings(self) -> Floats | None:
        if self._last is None or self._last.bearing_deg is None or not len(self.calibration.order):
            return None
        return self.marginal[cell_of(self._last.bearing_deg) - np.arange(CELLS)]

    def _move_view(self, look: Look) -> None:
        aspect_deg = look.measured_aspect_deg
        if aspect_deg is not None and look.bearing_deg is not None:
            heading_deg = look.bearing_deg - aspect_deg
            if self._heading_deg is None:
                # Views from before the heading was known must not be counted again as new.
                self._sums = np.roll(self._sums, -cell_of(heading_deg), axis=0)
                self.coverage = np.roll(self.coverage, -cell_of(heading_deg))
            self._heading_deg = heading_deg
        if aspect_deg is not None:
            self.view_cell = cell_of(aspect_deg)
        elif look.bearing_deg is not None:
            self.view_cell = cell_of(look.bearing_deg - (self._heading_deg or 0.0))

    def _predict_aspects(self, look: Look) -> Floats:
        if look.aspect_deg is not None:
            return aspect_prior(look.aspect_deg, look.aspect_sigma_deg)
        last = self._last
        if last is None or last.bearing_deg is None or look.bearing_deg is None:
            return ANY_ASPECT
        elapsed_s = 0.0
        if look.time_s is not None and last.time_s is not None:
            elapsed_s = abs(look.time_s - last.time_s)
        shift_cells = cell_of(look.bearing_deg) - cell_of(last.bearing_deg)
        return self.aspects @ _transition(shift_cells % CELLS, max(round(2 * elapsed_s) / 2, 0.5))

    def _aspect_deg(self) -> float:
        if self._last is not None and self._last.measured_aspect_deg is not None:
            return self._last.measured_aspect_deg
        mean_deg = float(mean_near_mode_deg(self.marginal))
        return inferred_aspect_deg(mean_deg, self._last.bearing_deg if self._last else None)


class LikelihoodClassifier(Classifier):
    """Reduces a look to a short code, which is all that another aircraft needs to score it.

    Scores are log-likelihoods: looks × (classes, then any boat at all) × aspects.
    """

    code_size: int

    def __init__(self, arrays: Arrays) -> None:
        self.calibration = EvidenceScale.from_arrays(arrays)

    def start(self, rule: DecisionRule) -> Belief:
        return JointBelief(self.calibration, rule)
