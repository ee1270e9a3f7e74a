"""Recordings of raw samples through `nextlook import`."""

import numpy as np
import pytest
import scipy.io

from nextlook.onboard.datasets.data_files import load_profiles
from tests.support import real_data
from tests.support.field import command

START = "2026-05-03T14:05:00"
START_S = 1_777_817_100
CONFIG = """
[inputs.radar]
port = "none"
[radar]
chirps = 8
samples_per_chirp = 256
frame_interval_s = 0.5
sample_rate_hz = 12800
[calibration]
gain_db = 10
range_offset_m = 1
"""


def cube():
    """Frame, receiver, chirp, sample: leakage in bin 1, a boat in 40 and a weaker one in 90."""
    turns = np.arange(256) / 256
    tones = sum(a * np.cos(2 * np.pi * n * turns) for n, a in ((1, 900), (40, 200), (90, 100)))
    return np.round(tones + np.random.default_rng(0).normal(0, 20, (4, 2, 8, 256))).astype("<i2")


def imported(folder, source, *options):
    command("import", source, "--label", "tug", "-o", folder / "out.npz", *options)
    return load_profiles(folder / "out.npz")


@pytest.mark.parametrize("name", ["cube.npy", "cube.mat"])
def test_a_cube_with_named_axes_gives_the_boat_and_not_the_leakage(tmp_path, name):
    np.save(tmp_path / "cube.npy", cube().T)
    scipy.io.savemat(tmp_path / "cube.mat", {"adc": cube().T})
    arguments = "import", tmp_path / name, "--label", "tug", "-o", tmp_path / "out.npz"
    assert "--axes frame,receiver,chirp,sample" in command(*arguments, status=2)
    axes = "--axes", "Samples, chirp, receiver, frame"
    assert "--range-bin-m" in command(*arguments, *axes, status=2)
    data = imported(tmp_path, tmp_path / name, *axes, "--range-bin-m", 0.5)
    assert (data.profiles.argmax(axis=1).tolist(), data.range_m.tolist()) == ([40] * 4, [20] * 4)


def test_the_configuration_gives_chirp_calibration_times_and_the_boat_meant(tmp_path):
    np.save(tmp_path / "cube.npy", cube())
    (tmp_path / "radar.toml").write_text(CONFIG + "[designate]\nrange_m = [25, 45]")
    (tmp_path / "boat.csv").write_text(f"time,heading\n{START_S},10\n{START_S + 2},14\n")
    source = tmp_path / "cube.npy", "--axes", "frame,receiver,chirp,sample"
    joined = "--heading", tmp_path / "boat.csv", "--start", START, "--bearing-deg", 90
    data = imported(tmp_path, *source, "--config", tmp_path / "radar.toml", *joined)
    assert data.range_m == pytest.approx(1 + 90 * 0.37474, abs=0.01)
    assert data.aspect_deg == pytest.approx([80, 79, 78, 77], abs=0.01)
    plain = imported(tmp_path, *source, "--range-bin-m", 0.375)
    assert data.profiles[:, 90] == pytest.approx(10 * plain.profiles[:, 90], rel=0.01)
    assert (data.calibration["gain_db"], plain.calibration["gain_db"]) == (10, 0)


@pytest.mark.parametrize(
    ("name", "options", "looks", "peaks"),
    [
        ("infineon", "", 128, {11, 17}),
        (
            "awr1243.bin",
            "--range-bin-m 1 --option chirps=8 samples_per_chirp=256",
            32,
            {13, 16, 39},
        ),
    ],
)
def test_real_recordings_keep_their_peaks(tmp_path, name, options, looks, peaks):
    data = imported(tmp_path, real_data(f"raw-recordings/{name}"), *options.split())
    assert len(data) == looks
    assert peaks < set(np.argsort(-data.profiles.mean(axis=0))[:5].tolist())
