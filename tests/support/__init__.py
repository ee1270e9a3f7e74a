"""Helpers that tests and benchmarks share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nextlook.onboard.datasets.look_sets import profile_set
from nextlook.trainer.sim import data_sets
from nextlook.trainer.sim.library import Boat

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
DATA = Path(os.environ.get("NEXTLOOK_DATA", ROOT.parent / "shared" / "data"))
COMMAND = [sys.executable, "-m", "nextlook.onboard"]


def real_data(name):
    """A path in the folder of third-party data, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip(f"there is no third-party data; set NEXTLOOK_DATA to a folder with {name}")
    if not (path := DATA / name).exists():
        pytest.fail(f"{DATA} lacks {name}")
    return path


def nextlook(*arguments, status=0):
    """Run the command line as a user would, and check its exit status."""
    command = [*COMMAND, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == status, result.stderr
    return result


def refusal(*arguments):
    """The one line with which the command line refuses these arguments."""
    (line,) = nextlook(*arguments, status=2).stderr.splitlines()
    return line


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def random_pieces(data, seed, longest=200):
    rng = np.random.default_rng(seed)
    start = 0
    while start < len(data):
        end = start + int(rng.integers(1, longest))
        yield data[start:end]
        start = end


def simulated(designs, looks=360, hulls=4, **conditions):
    """A profile set of built-in boats."""

    boats, conditions = [Boat(name) for name in designs], data_sets.Spread(**conditions)
    surveys = data_sets.surveys(boats, data_sets.all_round_deg(looks), hulls, conditions)
    parts = [data_sets.profiles(survey) for survey in surveys]
    return profile_set(data_sets.join(parts, conditions))


def peak_rss_mb(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def beat_signal(range_m, speed_mps=0.0, acceleration_mps2=0.0, amplitude=100.0):
    """The paper's radar looking at one point, from the round-trip delay of each sample."""
    in_chirp_s = np.arange(20_000) / 1e6
    time_s = 0.02 * np.arange(16)[:, None] + in_chirp_s - 0.16
    delay_s = 2 * (range_m + speed_mps * time_s + acceleration_mps2 * time_s**2 / 2) / 299_792_458
    frequency_hz = 94e9 + 400e6 * (in_chirp_s / 0.02 - 0.5)
    return (amplitude * np.cos(2 * np.pi * frequency_hz * delay_s)).astype(np.float32)


def untimed(lines):
    """Without what the loop and its outputs add to the pipeline's lines."""
    added = "timing", "setup", "contact_ids"
    return [{key: value for key, value in line.items() if key not in added} for line in lines]
