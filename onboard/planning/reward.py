"""What a flight round the boat would teach. This knows nothing of time or of choosing."""

import functools

import numpy as np

from nextlook.onboard.angles import CELL_DEG
from nextlook.onboard.arrays import Floats, Ints
from nextlook.onboard.methods.joint_belief import DEG_PER_LOOK, JointBelief

_RIVALS = 3
# Enough for a port and a starboard hypothesis, each 25° wide.
_ASPECT_HYPOTHESES = 10
# For Gaussians, the Bhattacharyya distance is a quarter of the mean log-likelihood ratio.
_DISTANCE_PER_SEPARATION = 0.25
# While the leading class fits poorly, any new aspect helps to settle whether it is a stranger.
_DOUBT_SEPARATION = 2.0
_SETTLED_PROBABILITY = 0.9


@functools.cache
def _running_total(steps: int) -> Floats:
    """Sums separations along a path into minus its distance, faster than `cumsum` does."""
    per_step = _DISTANCE_PER_SEPARATION * CELL_DEG / DEG_PER_LOOK
    return np.triu(np.full((steps, steps), -per_step, np.float32))


def information(belief: JointBelief, paths: Ints) -> Floats:
    """The expected share of today's confusion that is gone after each step of each path.

    Confusion is the Bhattacharyya bound on the error between the leading class and its rivals.
    `paths` counts cells from the latest look, and looks are taken all along them.
    """
    probabilities = belief.probabilities
    leader, *rivals = probabilities.argsort()[: -_RIVALS - 2 : -1].tolist()
    aspects = probabilities.dot(belief.aspects)
    likeliest = aspects.argpartition(-_ASPECT_HYPOTHESES)[-_ASPECT_HYPOTHESES:]
    weights = np.multiply.outer(np.sqrt(probabilities[rivals] + 1e-12), aspects[likeliest]).ravel()

    separation = belief.calibration.separation[leader].take(rivals, axis=0).astype(np.float32)
    if belief.in_doubt and probabilities[leader] > _SETTLED_PROBABILITY:
        separation[:] = _DOUBT_SEPARATION
    unseen = np.maximum(1 - belief.coverage - belief.left_to_others, 0)
    unseen = unseen.take(belief.view_cell + paths, mode="wrap")
    ahead = separation.take(likeliest[:, None, None] + paths, axis=1, mode="wrap")
    ahead *= unseen.astype(np.float32)
    steps = paths.shape[-1]
    remaining = np.exp(ahead.reshape(-1, steps).dot(_running_total(steps))).reshape(
        len(weights), -1
    )
    gain: Floats = 1 - weights.dot(remaining).reshape(paths.shape) / weights.sum()
    return gain
