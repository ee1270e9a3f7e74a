"""Runs one suite. A suite is a module here whose `run()` yields (name, value, unit)."""

import importlib
import json
import os
import sys

if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for name, value, unit in importlib.import_module(f"tests.bench.{sys.argv[1]}").run():
        print(json.dumps({"name": name, "value": float(f"{value:.4g}"), "unit": unit}), flush=True)
