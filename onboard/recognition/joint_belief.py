"""One target's belief, for the methods that give likelihoods by class and aspect."""

import copy

import numpy as np

from nextlook.onboard.base.angles import CELLS, SECTORS, cell_of, sector_centre_deg
from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.onboard.recognition.belief import (
    Arrays,
    Belief,
    Classifier,
    DecisionRule,
    Look,
    Verdict,
)
from nextlook.onboard.recognition.beliefs import Beliefs
from nextlook.onboard.recognition.evidence import POWER, EvidenceScale


class JointBelief(Belief):
    """One row of `Beliefs`. Only a target that has them to itself can be given looks this way."""

    def __init__(self, beliefs: Beliefs, row: int = 0) -> None:
        self.beliefs, self.row = beliefs, row
        #: The viewing angles that other aircraft will see to.
        self.left_to_others: Bools | None = None

    @property
    def view_cell(self) -> int:
        return self.beliefs.vantages[self.row].view_cell

    @property
    def by_bearing(self) -> bool:
        """Whether viewing angles follow the bearing, for want of a measured heading."""
        last = self.beliefs.vantages[self.row].last
        return last is None or last.measured_aspect_deg is None

    @property
    def gain_db(self) -> float:
        """How much stronger the echoes have been than in training, under the leading class."""
        counts, totals, _ = self.beliefs.totals()
        best = self.beliefs.probabilities[self.row].argmax()
        return float(totals[self.row, POWER, best] / max(counts[self.row, 1], 1e-6))

    def add(self, look: Look, scores: Floats) -> None:
        self.beliefs.add([look], scores[None])

    def verdict(self) -> Verdict:
        verdict = self.beliefs.judge()[self.row]
        self.probabilities = self.beliefs.probabilities[self.row]
        return verdict

    def copy(self) -> "JointBelief":
        other = copy.copy(self)
        other.beliefs = self.beliefs.copy()
        return other

    def return_to(self, look: Look) -> None:
        """Reckon aspects from where an earlier look was made, and add nothing."""
        last = self.beliefs.vantages[self.row].last
        if last and last.bearing_deg is not None and look.bearing_deg is not None:
            self.beliefs.turn(cell_of(look.bearing_deg) - cell_of(last.bearing_deg))
        self.beliefs.move(self.row, look)

    def leave(self, cells: Bools) -> None:
        """Plan no looks at these cells, counted clockwise from the latest look."""
        self.left_to_others = np.roll(cells, self.view_cell)

    def freshness(self, bearing_deg: float) -> float:
        cell = cell_of(bearing_deg - (self.beliefs.vantages[self.row].heading_deg or 0.0))
        return max(1 - self.beliefs.coverage.item(self.row, 0, cell), 0.0)

    def wanted_aspects_deg(self) -> list[float]:
        shift = cell_of(self.verdict().aspect_deg or 0.0) - self.view_cell
        looks = np.roll(self.beliefs.looks[self.row], shift)
        seen = looks.reshape(SECTORS, -1)[:, 1:].sum(axis=1)
        order = self.beliefs.scale.order.astype(int).tolist()
        return [sector_centre_deg(sector) for sector in order if not seen[sector]]

    def headings(self) -> Floats | None:
        last = self.beliefs.vantages[self.row].last
        if last is None or last.bearing_deg is None or not len(self.beliefs.scale.order):
            return None
        marginal: Floats = self.beliefs.marginal[self.row]
        return marginal[cell_of(last.bearing_deg) - np.arange(CELLS)]


class LikelihoodClassifier(Classifier):
    """Reduces a look to a short code, which is all that another aircraft needs to score it.

    Its scores are those that `evidence` describes.
    """

    code_size: int

    def __init__(self, arrays: Arrays) -> None:
        self.calibration = EvidenceScale.from_arrays(arrays)

    def start(self, rule: DecisionRule) -> Belief:
        return JointBelief(Beliefs((self.calibration, self.calibration), rule))
