"""What a flight round the boat would teach. This knows nothing of time or of choosing."""

import functools

import numpy as np

from nextlook.onboard.base.angles import CELL_DEG, CELLS
from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.onboard.planning.policy import STEPS
from nextlook.onboard.recognition.aspects import FROM_CELL
from nextlook.onboard.recognition.beliefs import DEG_PER_LOOK, Beliefs

# Later rivals have too little probability to change a plan.
_RIVALS = 3
# Enough for a port and a starboard hypothesis, each 25° wide.
_ASPECT_HYPOTHESES = 10
# For Gaussians, the Bhattacharyya distance is a quarter of the mean log-likelihood ratio.
_DISTANCE_PER_SEPARATION = 0.25


@functools.cache
def _running_total(steps: int) -> Floats:
    """Cells × both rows of STEPS: sums separations along each path into minus its distance."""
    passed = np.arange(CELLS)[:, None, None] == STEPS[:, :steps] % CELLS
    per_step = _DISTANCE_PER_SEPARATION * CELL_DEG / DEG_PER_LOOK
    return np.asarray(-per_step * passed.cumsum(axis=2).reshape(CELLS, -1), np.float32)


def information(beliefs: Beliefs, steps: int, left_to_others: Bools | None = None) -> Floats:
    """Targets × directions × steps: the expected share of today's confusion that is then gone.

    Confusion is the Bhattacharyya bound on the error between the leading class and its rivals, of
    which one is "none of these". Looks are taken all along the way.
    """
    probabilities, aspects = beliefs.probabilities, beliefs.marginal
    (count, classes), targets = probabilities.shape, np.arange(len(aspects))[:, None]
    unseen = 1 - beliefs.coverage[:, 0] - (0 if left_to_others is None else left_to_others)
    unseen = np.maximum(unseen, 0)[targets, FROM_CELL[[v.view_cell for v in beliefs.vantages]]]

    # The leader's own place among the rivals goes to the strangers, whose row follows the classes'.
    rivals = probabilities.argsort()[:, : -_RIVALS - 2 : -1]
    doubt = np.array(beliefs.doubt)
    shares = probabilities[targets, rivals] * (1 - doubt[:, None]) + 1e-12
    leader = rivals[:, :1, None].copy()
    shares[:, 0], rivals[:, 0] = doubt, classes
    likeliest = aspects.argpartition(-_ASPECT_HYPOTHESES)[:, -_ASPECT_HYPOTHESES:]
    weights = np.sqrt(shares)[..., None] * aspects[targets, likeliest][:, None]
    weights = weights.reshape(count, 1, -1).astype(np.float32)

    ahead = beliefs.scale.separation_ahead[leader, rivals[..., None], likeliest[:, None]]
    ahead = ahead.reshape(count, -1, CELLS) * unseen.astype(np.float32)[:, None]
    remaining = np.exp(ahead.reshape(-1, CELLS).dot(_running_total(steps)))
    left = weights @ remaining.reshape(count, -1, 2 * steps)
    gain: Floats = 1 - left / np.add.reduce(weights, 2, keepdims=True)
    return gain.reshape(-1, 2, steps)
