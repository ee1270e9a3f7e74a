"""Runs an ONNX graph as a companion computer should: on one thread, idle between frames."""

import os

import numpy as np

from nextlook.onboard.base.arrays import Floats

# Its Linux builds report to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

# Larger batches leave the cache and are no faster.
_BATCH = 16
_FATAL_ONLY = 4


class Graph:
    """One float input and one float output, each with a row per look."""

    def __init__(self, serialised: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = _FATAL_ONLY
        try:
            self._session = onnxruntime.InferenceSession(
                serialised, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # its own errors share no narrower base
            raise ValueError(f"ONNX graph: {error}") from None
        (self._input,) = (each.name for each in self._session.get_inputs())

    def run(self, rows: Floats) -> Floats:
        rows = rows.astype(np.float32, copy=False)
        batches = (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))
        try:
            outputs = [self._session.run(None, {self._input: batch})[0] for batch in batches]
        except Exception as error:
            raise ValueError(f"ONNX graph: {error}") from None
        return np.concatenate(outputs)
