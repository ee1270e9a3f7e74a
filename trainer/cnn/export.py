"""A trained network as an ONNX graph, checked against torch."""

import logging
import warnings

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.recognition.classifiers.onnx_graph import Graph

# What the oldest onnxruntime that nextlook allows can read.
_OPSET, _IR_VERSION = 18, 10
_CHECKED_LOOKS = 32
_TOLERANCE = 1e-3


def export(network: nn.Module, examples: Floats) -> NDArray[np.uint8]:
    """Raises if onnxruntime, run as in flight, gives other numbers for these examples."""
    inputs = torch.tensor(
        np.resize(examples, (_CHECKED_LOOKS, *examples.shape[1:])), dtype=torch.float32
    )
    network.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network, (inputs,), dynamic_shapes=({0: "looks"},), opset_version=_OPSET, verbose=False
        )
    assert program is not None
    model = program.model_proto
    model.ir_version = _IR_VERSION
    # The exporter notes source lines, with the paths of this computer.
    graph = model.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        del part.metadata_props[:]
    serialised = model.SerializeToString()
    with torch.no_grad():
        expected = network(inputs).numpy()
    error = np.abs(Graph(serialised).run(inputs.numpy()) - expected).max()
    if not error <= _TOLERANCE * max(np.abs(expected).max(), 1):
        raise RuntimeError(f"the exported network differs from torch's by {error:g}")
    return np.frombuffer(serialised, np.uint8)
