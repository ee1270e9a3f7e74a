"""The split and the score of the studies on simulated airframes."""

import numpy as np

from nextlook.trainer.mesh.geometry.airframes import AIRFRAMES
from tests.support.outcomes import Outcome, bearings_only

# Five radars stand as evenly as the held-out blocks allow.
SPACINGS_DEG = ((0,), (0, 180), (0, 120, 240), (0, 90, 180, 270), (0, 60, 150, 210, 300))


def is_held(data):
    """Within 2° of a multiple of 30°, so that an aspect and its mirror are held out together."""
    return (np.round(data.aspect_deg) + 2) % 30 <= 4


def seen_together(data, radars):
    """Each row with those of the other radars. Rows go round evenly, again and again."""
    step_deg = round(data.aspect_deg[1] - data.aspect_deg[0])
    turn, place = np.divmod(np.arange(len(data))[:, None], each := 360 // step_deg)
    return turn * each + (place + np.array(SPACINGS_DEG[radars - 1]) // step_deg) % each


def percent_right(model, data, radars):
    """Per airframe. The radars know their bearings, but not the target's heading."""
    rows = seen_together(data, radars)[is_held(data)]
    blind, encounters, _ = bearings_only(data, rows.tolist(), np.random.default_rng(0))
    return 100 * Outcome(model, blind, encounters).right.reshape(len(AIRFRAMES), -1).mean(axis=1)
