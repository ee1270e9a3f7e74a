"""The belief over class, aspect, gain and "none of these", for any number of targets at once."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nextlook.onboard.base.angles import CELLS, GRID_DEG, bell, cell_of
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.recognition import aspects, strangers
from nextlook.onboard.recognition.belief import UNKNOWN, DecisionRule, Look, Verdict, reported
from nextlook.onboard.recognition.evidence import KINDS, NOVELTY, POWER, EvidenceScale, snr_row

# Looks this far apart share most of their error, so a steady sweep earns one look per 15°.
_SHARED_ERROR_DEG = 6.0
DEG_PER_LOOK = _SHARED_ERROR_DEG * math.sqrt(2 * math.pi)
# A likeness between two hulls lasts longer: a sweep earns one view of a stranger per 30°.
_SHARED_LIKENESS_DEG = 12.0
_SHARING = np.hstack(
    [bell(GRID_DEG[:, None] - GRID_DEG, deg) for deg in (_SHARED_ERROR_DEG, _SHARED_LIKENESS_DEG)]
)
_BOTH = np.array([[0], [CELLS]])
# Each cell remembers about this many looks, so that a long hover can still change its mind.
_CELL_MEMORY_LOOKS = 8.0
# A repeated look adds no class evidence, but must still steer the heading of a turning boat.
_MIN_HEADING_WEIGHT = 0.3
# A cell's sums begin with these: its looks, the same by their trust, and those with a heading.
_LOOKS, _TRUSTED, _MEASURED = range(_COUNTS := 3)


@dataclass(slots=True)
class Vantage:
    """Where one target was last seen from.

    The viewing angle is the bearing less the last measured heading. It is the aspect when the
    heading is measured; otherwise only the radar's own movement counts as a new view.
    """

    last: Look | None = None
    heading_deg: float | None = None
    view_cell: int = 0
    #: The place in `Beliefs._sums` of each viewing cell that has had a look.
    slots: dict[int, int] = field(default_factory=dict)


class Beliefs:
    """Each array has a row for each target, and every `add` brings one look at each of them.

    Flight holds one target in each; `classify` and training hold many, for speed. The aspect is
    followed under each class, and evidence is summed per 5° of viewing angle, so that looks from
    one side count once. `probabilities`, `doubt` and `signs` are as of the last `judge`.
    """

    def __init__(
        self,
        scales: tuple[EvidenceScale, EvidenceScale],
        rule: DecisionRule,
        targets: int = 1,
    ) -> None:
        """`scales` are for profiles and for images. One `add` takes looks of one kind."""
        classes = len(scales[0].separation)
        self.vantages = [Vantage() for _ in range(targets)]
        #: How many looks already stand at or near each viewing angle, for error and for likeness.
        self.coverage: Floats = np.zeros((targets, 2, CELLS))
        #: How many were made from each viewing angle itself.
        self.looks: Floats = np.zeros((targets, CELLS))
        # Only for the cells that have had looks, with where each is in `coverage`.
        self._sums: Floats = np.zeros((targets, 1, _COUNTS + KINDS * classes))
        self._places: Ints = np.zeros((targets, 1), np.intp)
        #: Each class's probability if the target is of one; the weight of the doubt that it is;
        #: and the grounds for that doubt.
        self.probabilities: Floats = np.full((targets, classes), 1 / classes)
        self.doubt = [0.0] * targets
        self.signs: Floats = np.zeros((targets, len(strangers.SIGNS)))
        self._scales = scales
        self._rule = rule
        # What `aspects` is made from. With a measured heading, most frames never need it.
        flat = np.zeros((targets, classes, CELLS), np.float32)
        self._steering: tuple[Floats, Floats, Floats] = aspects.ANY_ASPECT, flat, flat[:, :1, :1]
        self._aspects: Floats | None = None
        self._verdicts: list[Verdict] | None = None

    @property
    def scale(self) -> EvidenceScale:
        """For the kind of look that came last, which is the kind to plan for."""
        last = self.vantages[0].last
        return self._scales[last is not None and last.imaged]

    @property
    def aspects(self) -> Floats:
        """Targets × classes × aspects: where the latest look came from, under each class."""
        if self._aspects is None:
            self._aspects = aspects.steered(*self._steering)
        return self._aspects

    @property
    def marginal(self) -> Floats:
        return (self.probabilities[:, None] @ self.aspects)[:, 0]

    def add(self, looks: Sequence[Look], scores: Floats) -> None:
        scale = self._scales[looks[0].imaged]
        priors = [self._predict(target, look) for target, look in enumerate(looks)]
        mixed = len({each.ndim for each in priors}) > 1
        prior = np.array(np.broadcast_arrays(*priors) if mixed else priors)
        prior = prior.reshape(len(looks), -1, CELLS)
        rows = [snr_row(look.snr_db) for look in looks]
        evidence, tempered = scale.weigh(scores, prior, np.array(rows))

        slots, shares = [], []
        for target, (look, row) in enumerate(zip(looks, rows, strict=True)):
            cell = self.move(target, look)
            slots.append(self._slot(target, cell))
            reliability = scale.reliability_by_row[row]
            held = self.looks.item(target, cell)
            kept = 1 - reliability / held if held >= _CELL_MEMORY_LOOKS else 1.0
            self.looks[target, cell] = kept * held + reliability
            freshness = max(_MIN_HEADING_WEIGHT, 1 / (1 + self.coverage.item(target, 0, cell)))
            trusted = reliability * look.trust
            measured = 0.0 if look.measured_aspect_deg is None else trusted
            shares.append((reliability, trusted, measured, kept, trusted * freshness))
        share = np.array(shares)
        added = share[:, _TRUSTED, None] * evidence.reshape(len(looks), -1)
        where = (np.arange(len(looks)), np.array(slots)) if len(looks) > 1 else (0, slots[0])
        added = np.concatenate((share[:, :_COUNTS], added), axis=1)
        self._sums[where] = share[:, 3:4] * self._sums[where] + added
        self.coverage = self.looks.dot(_SHARING).reshape(-1, 2, CELLS)
        self._steering = prior, tempered, share[:, 4:, None].astype(np.float32)
        self._aspects = self._verdicts = None

    def _slot(self, target: int, cell: int) -> int:
        slots = self.vantages[target].slots
        if cell not in slots:
            slots[cell] = len(slots)
            if len(slots) > self._sums.shape[1]:
                self._sums = np.concatenate([self._sums, 0 * self._sums[:, :8]], axis=1)
                self._places = np.concatenate([self._places, 0 * self._places[:, :8]], axis=1)
            self._places[target, slots[cell]] = 2 * CELLS * target + cell
        return slots[cell]

    def move(self, target: int, look: Look) -> int:
        """Take this as the place of the target's latest look, and return its viewing cell."""
        vantage, aspect_deg = self.vantages[target], look.measured_aspect_deg
        if aspect_deg is not None and look.bearing_deg is not None:
            heading_deg = look.bearing_deg - aspect_deg
            if vantage.heading_deg is None and vantage.last is not None:
                # Views from before the heading was known must not be counted again as new.
                shift = -cell_of(heading_deg)
                vantage.slots = {(cell + shift) % CELLS: n for cell, n in vantage.slots.items()}
                places = self._places[target]
                places[:] = 2 * CELLS * target + (places + shift) % CELLS
                self.looks[target] = np.roll(self.looks[target], shift)
                self.coverage[target] = np.roll(self.coverage[target], shift, axis=1)
            vantage.heading_deg = heading_deg
        if aspect_deg is not None:
            vantage.view_cell = cell_of(aspect_deg)
        elif look.bearing_deg is not None:
            vantage.view_cell = cell_of(look.bearing_deg - (vantage.heading_deg or 0.0))
        vantage.last, self._verdicts = look, None
        return vantage.view_cell

    def turn(self, cells: int) -> None:
        """Every aspect grows by this much, with no new look."""
        prior, tempered, weight = self._steering
        self._steering = np.roll(prior, cells, axis=-1), np.roll(tempered, cells, axis=-1), weight
        self._aspects = self._verdicts = None

    def copy(self) -> "Beliefs":
        other = copy.copy(self)
        other.looks, other.coverage = self.looks.copy(), self.coverage.copy()
        other._sums, other._places = self._sums.copy(), self._places.copy()
        other.vantages = [replace(each, slots=each.slots.copy()) for each in self.vantages]
        return other

    def totals(self) -> tuple[Floats, Floats, Floats]:
        """For each target: the counts of looks, KINDS × classes of evidence, and its views."""
        both = (
            np.reciprocal(np.maximum(self.coverage.take(self._places[:, None] + _BOTH), 1))
            @ self._sums
        )
        evidence = both[:, 0, _COUNTS:].reshape(len(both), KINDS, -1)
        return both[:, 0, :_COUNTS], evidence, both[:, 1, _TRUSTED]

    def weigh(self) -> tuple[Ints, Floats]:
        """Each target's leading class, and the odds of the other classes against it."""
        counts, totals, views = self.totals()
        looks = counts[:, _TRUSTED, None]
        # Power comes from profiles alone, and theirs is the first scale.
        log_likelihood = self._scales[0].log_likelihood(totals, looks)
        self.probabilities, best, against = self._rule.weigh(log_likelihood)
        sums = totals[np.arange(len(best)), NOVELTY:POWER, best], counts[:, _MEASURED:]
        means = np.concatenate(sums, axis=1) / np.maximum(looks, 1e-6)
        lost = 1 - (looks + 1e-9) / (counts[:, :_TRUSTED] + 1e-9)
        self.signs = np.concatenate([means, looks, views[:, None], lost], axis=1)
        return best, against

    def judge(self) -> list[Verdict]:
        if self._verdicts is not None:
            return self._verdicts
        scale, (best, against) = self.scale, self.weigh()
        rows = self.signs.tolist()
        signs = rows[0] if len(rows) == 1 else [*self.signs.T]
        strange = strangers.likelihood_ratio(scale.stranger_weights, signs).reshape(-1)
        columns = (each.tolist() for each in (best, against, strange))
        self._verdicts = [*map(self._rule.verdict, reported(self.probabilities), *columns)]
        self.doubt = []
        for verdict, signs in zip(self._verdicts, rows, strict=True):
            verdict.novelty = novelty = signs[strangers.NOVELTY]
            doubtful, stranger = scale.doubts(novelty, signs[strangers.LOOKS])
            if doubtful and verdict.decision != UNKNOWN:
                verdict.decision = UNKNOWN if stranger else None
            self.doubt.append(max(verdict.unknown_probability or 0.0, 0.5 * doubtful))
        self._set_aspects(self._verdicts)
        return self._verdicts

    def _set_aspects(self, verdicts: list[Verdict]) -> None:
        means_deg = None
        for target, (verdict, vantage) in enumerate(zip(verdicts, self.vantages, strict=True)):
            look = vantage.last or Look(0.0)
            verdict.aspect_deg = look.measured_aspect_deg
            if verdict.aspect_deg is None and len(self.scale.order):
                means_deg = means_deg or aspects.mean_near_mode_deg(self.marginal).tolist()
                verdict.aspect_deg = aspects.inferred_aspect_deg(
                    means_deg[target], look.bearing_deg
                )

    def _predict(self, target: int, look: Look) -> Floats:
        """Aspects, or classes × aspects: where this look comes from, before it is weighed."""
        if look.aspect_deg is not None:
            return aspects.aspect_prior(look.aspect_deg, look.aspect_sigma_deg)
        last = self.vantages[target].last
        if last is None or last.bearing_deg is None or look.bearing_deg is None:
            return aspects.ANY_ASPECT
        elapsed_s = 0.0
        if look.time_s is not None and last.time_s is not None:
            elapsed_s = abs(look.time_s - last.time_s)
        shift = (cell_of(look.bearing_deg) - cell_of(last.bearing_deg)) % CELLS
        turned = self.aspects[target] @ aspects.walk(max(round(2 * elapsed_s) / 2, 0.5))
        moved: Floats = turned.take(aspects.FROM_CELL[-shift], axis=1)
        return moved
