import pytest

from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import load_config
from tests.support import json_lines, nextlook, refusal
from tests.support.reflector import CONFIG, REFLECTOR, WHERE, record


def test_all_four_errors_are_found_written_and_then_corrected(tmp_path):
    config = tmp_path / "drone.toml"
    config.write_text(CONFIG)
    log = record(tmp_path, config, swing_m=50)
    nextlook("calibrate", log, *WHERE, "--config", config)
    found = load_config(config).calibration
    assert found.range_offset_m == pytest.approx(-2.5, abs=0.05)
    assert found.gain_db == pytest.approx(-6, abs=0.2)
    assert (found.azimuth_offset_deg, found.depression_offset_deg) == pytest.approx(
        (-0.3, 0.2), abs=0.02
    )
    assert found.pose_lag_s == pytest.approx(0.12, abs=0.02)
    assert config.read_text().startswith(CONFIG.partition("9.0")[0])

    target = json_lines(nextlook("replay", log, "--config", config, "--json").stdout)[-1]["target"]
    assert REFLECTOR.offset_m(Place(target["lat_deg"], target["lon_deg"])).real == pytest.approx(
        0, abs=0.5
    )
    assert "0 frames have an echo" in refusal("calibrate", log, "--lat", 48.003, *WHERE[2:])


def test_lag_is_left_alone_when_the_radar_did_not_move(tmp_path):
    (tmp_path / "drone.toml").write_text(CONFIG)
    result = nextlook("calibrate", record(tmp_path, tmp_path / "drone.toml", swing_m=0), *WHERE)
    assert "pose lag is unchanged" in result.stderr
    assert "pose_lag_s = 0.0" in result.stdout
    assert (tmp_path / "drone.toml").read_text() == CONFIG
