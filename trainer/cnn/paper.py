"""Training the ISAR paper's network on sets of images, one from each radar."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.recognition.classifiers.onnx_graph import Graph
from nextlook.trainer.cnn.export import export
from nextlook.trainer.cnn.networks import paper_network
from nextlook.trainer.cnn.optimise import DEVICE, Run, mixed_precision, optimise, tensor

# The paper states neither.
_RATE, _EPOCHS_PER_RADAR = 5e-4, 10


def fit(
    features: Floats, label: Ints, rows: Ints, held: Ints, run: Run
) -> tuple[dict[str, NDArray[Any]], float]:
    """`features` is sets × radars × 2 × rows × columns. Returns what `compact.fit` does."""
    _, radars, _, height, width = features.shape
    torch.manual_seed(run.seed)
    network = paper_network(radars, (height, width), int(label.max()) + 1)

    def channels(sets: Floats) -> Floats:
        return sets.reshape(len(sets), -1, height, width)

    def loss(batch: Ints, rng: np.random.Generator) -> Tensor:
        # Any radar may be the first, since the target may face any way.
        turned = (np.arange(radars) + rng.integers(radars, size=(len(batch), 1))) % radars
        with mixed_precision():
            logits = network(tensor(channels(features[batch[:, None], turned])))
        return functional.cross_entropy(
            logits.float(), torch.as_tensor(label[batch], device=DEVICE)
        )

    optimise(network, loss, rows, run, _EPOCHS_PER_RADAR * radars, _RATE, 0.0)
    graph = export(network, channels(features[held]))
    guesses = Graph(graph.tobytes()).run(channels(features[held])).argmax(axis=1)
    arrays: dict[str, NDArray[Any]] = {"onnx": graph, "radars": np.array(radars, np.int16)}
    return arrays, float(np.mean(guesses == label[held]))
