import json
import math

import pytest

from nextlook.onboard.cli import main
from nextlook.trainer.assess import assessment, orbits
from tests.support.radars import SHORT_RANGE


@pytest.fixture
def assess(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(orbits, "_TRAINING_LOOKS_IN_ALL", 480)
    monkeypatch.setattr(orbits, "_FEWEST_TRAINING_LOOKS", 0)
    monkeypatch.setattr(orbits, "STARTS", 3)
    monkeypatch.setattr(assessment, "_RANGES", 3)
    monkeypatch.setattr(orbits, "_TEST_HULLS_IN_ALL", 2)

    def run(config, *arguments):
        (tmp_path / "radar.toml").write_text(config)
        words = "assess", tmp_path / "radar.toml", *arguments, "--json", "--workers", 1
        status, found = main(list(map(str, words))), json.loads(capsys.readouterr().out)
        assert status == (not found["ok"])
        return found

    return run


def test_detection_range_follows_the_radar_equation(assess):
    def range_m(**budget):
        config = "[radar]\n" + "\n".join(f"{key} = {value}" for key, value in budget.items())
        return assess(config, "cabin", "--budget-only")["classes"]["cabin"]["detect_range_m"]

    weak_m = range_m(transmit_dbm=-10, antenna_gain_dbi=40)
    for better in (
        {"transmit_dbm": 2, "antenna_gain_dbi": 40},
        {"transmit_dbm": -10, "antenna_gain_dbi": 46},
        {"transmit_dbm": -10, "antenna_gain_dbi": 40, "noise_figure_db": 21, "loss_db": 3},
    ):
        assert range_m(**better) / weak_m == pytest.approx(10 ** (12 / 40), rel=1e-3)


def test_bins_and_rates_follow_the_waveform(assess):
    found = assess(SHORT_RANGE.replace("dbm = 12", "dbm = 40"), "cabin", "--budget-only")
    cabin, radar = found["classes"]["cabin"], found["radar"]
    assert cabin["range_bins"] == pytest.approx(9.1 / 0.2, abs=0.1)
    assert cabin["usable_range_m"] == pytest.approx(radar["max_range_m"] - 9.1 / 2, abs=0.02)
    assert cabin["detect_range_m"] > 2 * cabin["usable_range_m"]
    frame_bytes = 128 * 4 * 512 * 4
    assert radar["raw_link_mbit_per_s"] == pytest.approx(frame_bytes * 20 * 8 / 1e6, rel=1e-3)
    assert radar["raw_disk_gb_per_hour"] == pytest.approx(frame_bytes * 72_000 / 1e9, rel=1e-3)


def test_a_radar_that_cannot_reach_from_the_stand_off_will_not_do(assess):
    found = assess(SHORT_RANGE + "[planner]\nmin_standoff_m = 100", "cabin", "dinghy")
    assert (found["ok"], found["view_range_m"]) == (False, None)
    assert "dinghy sinks into the noise" in found["notes"][0]


def test_the_detector_finds_a_boat_about_as_far_as_the_budget_says(assess):
    found = assess("[radar]\nbeamwidth_deg = 12", "dinghy")
    reach_m, (near, *_, far) = found["classes"]["dinghy"]["detect_range_m"], found["by_range"]
    assert far["range_m"] == pytest.approx(0.95 * reach_m, rel=0.01)
    assert near["detected"] > 0.95 > far["detected"] > 0.4
    assert found["view_range_m"] < 0.85 * reach_m
    assert f"view_range_m = {found['view_range_m']:g}" in found["notes"][1]


def test_the_papers_radar_tells_the_papers_boats_apart(assess, tmp_path):
    found = assess("[radar]", "cabin", "dinghy", "-o", tmp_path / "page.html")
    assert (found["ok"], found["view_range_m"], found["confused"]) == (True, 600, [])
    assert [row["height_m"] for row in found["by_height"]] == [10, 42, 120]
    assert len(found["by_sea"]) == 4
    assert all(math.isfinite(row["time_to_decide_s"]) for row in found["by_range"])
    assert (tmp_path / "page.html").read_text().count("<img") == 2


def test_boats_that_are_one_range_bin_long_are_confused(assess):
    coarse = "[radar]\nbandwidth_hz = 5e6\nsamples_per_chirp = 2000"
    found = assess(coarse, "launch", "launch-refit")
    assert not found["ok"]
    assert [pair["classes"] for pair in found["confused"]] == [["launch", "launch-refit"]]
    assert "launch spans only 0.3 range bins" in found["notes"][1]
