"""Three small weight tables that say how much likelier a look is from a class than a stranger."""

import numpy as np

from nextlook.onboard.base.angles import CELLS, GRID_DEG, signed_deg
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.dsp.features import MEASURES
from nextlook.onboard.recognition.belief import Arrays

#: It answers at this many aspects from bow to stern, for port and starboard alike.
KNOTS = 13
#: Knots × cells: the weights that interpolate between them.
BETWEEN_KNOTS: Floats = np.maximum(
    1 - np.abs(np.abs(signed_deg(GRID_DEG)) * (KNOTS - 1) / 180 - np.arange(KNOTS)[:, None]), 0
).astype(np.float32)
LAYERS = ("critic_0", "critic_1", "critic_2")
# It never saw enough looks to tell odds beyond this, in nats.
_MOST_LOG_RATIO = 7.0


def inputs(codes: Floats) -> Floats:
    """The components, the width and the steepness. Power stays out, for it is no cue to class."""
    return np.concatenate([codes[:, :-MEASURES], codes[:, -2:]], axis=1, dtype=np.float32)


def activations(layers: list[Floats], values: Floats) -> list[Floats]:
    """What enters each layer, and then the output. A layer's last row is its bias."""
    found = [values]
    for layer in layers:
        values = values.dot(layer[:-1]) + layer[-1]
        found.append(values if layer is layers[-1] else np.maximum(values, 0, out=values))
    return found


class Critic:
    """A perceptron with an output for each class at each knot, and for strangers at each knot.

    The Gaussian tables know only how far a look is from a class. This has also seen in which
    directions other boats lie, which tells them apart several times sooner.
    """

    def __init__(self, arrays: Arrays) -> None:
        self._layers = [arrays[name].astype(np.float32) for name in LAYERS]

    def log_ratio(self, codes: Floats) -> Floats:
        """Looks × classes × aspects."""
        logits = activations(self._layers, inputs(codes))[-1].reshape(len(codes), -1, KNOTS)
        ratio = np.minimum(logits[:, :-1] - logits[:, -1:], _MOST_LOG_RATIO)
        ratio = np.maximum(ratio, -_MOST_LOG_RATIO).reshape(-1, KNOTS).dot(BETWEEN_KNOTS)
        return np.asarray(ratio.reshape(len(codes), -1, CELLS))
