"""What a flight round the boat would teach. This knows nothing of time or of choosing."""

import functools
from typing import NamedTuple

import numpy as np

from nextlook.onboard.base.angles import CELL_DEG, CELLS
from nextlook.onboard.base.arrays import Bools, Floats, Ints
from nextlook.onboard.planning.policy import STEPS
from nextlook.onboard.recognition.evidence import EvidenceScale
from nextlook.onboard.recognition.joint_belief import DEG_PER_LOOK, JointBelief

_RIVALS = 3
# Enough for a port and a starboard hypothesis, each 25° wide.
_ASPECT_HYPOTHESES = 10
# For Gaussians, the Bhattacharyya distance is a quarter of the mean log-likelihood ratio.
_DISTANCE_PER_SEPARATION = 0.25
# While the leading class fits poorly, any new aspect helps to settle whether it is a stranger.
_DOUBT_SEPARATION = 2.0
_SETTLED_PROBABILITY = 0.9
_FROM_CELL: Ints = (np.arange(CELLS)[:, None] + np.arange(CELLS)) % CELLS


class Prospects(NamedTuple):
    """What the reward needs of a belief, with a row for each of several targets."""

    probabilities: Floats
    #: Over the aspect of the latest look.
    aspects: Floats
    #: The share of a look that is still to be had in each cell, clockwise from the latest.
    unseen: Floats
    in_doubt: Bools

    @classmethod
    def of(cls, belief: JointBelief) -> "Prospects":
        unseen = np.maximum(1 - belief.coverage - belief.left_to_others, 0)
        rows = belief.probabilities, belief.marginal, unseen.take(_FROM_CELL[belief.view_cell])
        return cls(rows[0][None], rows[1][None], rows[2][None], np.array([belief.in_doubt]))


@functools.cache
def _running_total(steps: int) -> Floats:
    """Cells × both rows of STEPS: sums separations along each path into minus its distance."""
    passed = np.arange(CELLS)[:, None, None] == STEPS[:, :steps] % CELLS
    per_step = _DISTANCE_PER_SEPARATION * CELL_DEG / DEG_PER_LOOK
    return np.asarray(-per_step * passed.cumsum(axis=2).reshape(CELLS, -1), np.float32)


def information(prospects: Prospects, calibration: EvidenceScale, steps: int) -> Floats:
    """Targets × directions × steps: the expected share of today's confusion that is then gone.

    Confusion is the Bhattacharyya bound on the error between the leading class and its rivals.
    Looks are taken all along the way.
    """
    probabilities, aspects, unseen, in_doubt = prospects
    count, targets = len(aspects), np.arange(len(aspects))[:, None]
    ranked = probabilities.argsort()[:, : -_RIVALS - 2 : -1]
    shares = probabilities[targets, ranked]
    likeliest = aspects.argpartition(-_ASPECT_HYPOTHESES)[:, -_ASPECT_HYPOTHESES:]
    weights = np.sqrt(shares[:, 1:, None] + 1e-12) * aspects[targets, likeliest][:, None]
    weights = weights.reshape(count, 1, -1).astype(np.float32)

    rows = ranked[:, :1, None], ranked[:, 1:, None], likeliest[:, None]
    ahead = calibration.separation_ahead[rows].reshape(count, -1, CELLS)
    if np.count_nonzero(in_doubt):
        ahead[in_doubt & (shares[:, 0] > _SETTLED_PROBABILITY)] = _DOUBT_SEPARATION
    ahead *= unseen.astype(np.float32)[:, None]
    remaining = np.exp(ahead.reshape(-1, CELLS).dot(_running_total(steps)))
    left = weights @ remaining.reshape(count, -1, 2 * steps)
    gain: Floats = 1 - left / np.add.reduce(weights, 2, keepdims=True)
    return gain.reshape(-1, 2, steps)
