"""The default network: it encodes one view, and a table turns that code into likelihoods."""

import numpy as np

from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.onboard.recognition.belief import Arrays
from nextlook.onboard.recognition.classifiers.onnx_graph import Graph
from nextlook.onboard.recognition.joint_belief import LikelihoodClassifier


class NetworkClassifier(LikelihoodClassifier):
    """A code is a unit vector, then the log-odds that the view is out of focus.

    Its product with a class's direction at an aspect is a von Mises–Fisher log-likelihood.
    """

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self._graph = Graph(arrays["onnx"].tobytes())
        self._table = direction_table(arrays["directions"])
        self.code_size = len(self._table)
        self._unfocused_above = float(arrays["unfocused_above"])

    def encode(self, features: Floats) -> Floats:
        return self._graph.run(features)

    def score_codes(self, codes: Floats) -> Floats:
        return score_codes(self._table, codes)

    def focused(self, codes: Floats) -> Bools:
        return codes[:, -1] <= self._unfocused_above


def direction_table(directions: Floats) -> Floats:
    """Dimensions × rows of scores × aspects. Any boat at all is as likely in every direction."""
    table = np.pad(directions.astype(np.float32), ((0, 2), (0, 0), (0, 1)))
    return np.ascontiguousarray(table.transpose(2, 0, 1))


def score_codes(table: Floats, codes: Floats) -> Floats:
    scores: Floats = codes @ table.reshape(len(table), -1)
    return scores.reshape(len(codes), *table.shape[1:])
