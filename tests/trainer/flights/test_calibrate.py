import numpy as np
import pytest

from nextlook.firmware_iface import native
from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.log_writer import LogWriter
from nextlook.firmware_iface.samples import IfFrame, Position
from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import load_config
from nextlook.onboard.logs.recording import make_header
from tests.support import beat_signal, json_lines, nextlook, refusal

REFLECTOR = Place(48.0, 11.0)
WHERE = ("--lat", 48, "--lon", 11, "--rcs-m2", 10)
CONFIG = "# Our radar\n[inputs.radar]\nport = 'x'  # on the left\n\n[Calibration]\nGain_dB = 9.0\n"


def record(folder, config_path, swing_m, frames=36):
    """A radar that reads 2.5 m long and 6 dB high, with skewed angles and poses 0.12 s late."""
    rng = np.random.default_rng(0)
    log = LogWriter(folder, make_header(load_config(config_path), None))

    def south_m(time_s, order=0):
        return 600 * (order == 0) + swing_m * 0.15**order * np.sin(
            0.15 * time_s + order * np.pi / 2
        )

    for frame in range(frames):
        middle_s = 1.48 * frame + 1.32
        for time_s in middle_s + np.arange(-1.2, 0.17, 0.08):
            lat_deg, lon_deg = REFLECTOR.moved(-south_m(time_s - 0.12))
            speeds = {"north_mps": -south_m(time_s - 0.12, 1), "east_mps": 0.0}
            fix = Position(time_s=time_s, lat_deg=lat_deg, lon_deg=lon_deg, alt_m=0.0, **speeds)
            log.event(Received(time_s, "radar", native.encode_pose(fix, None)))
        off_deg = rng.uniform(-0.4, 0.4, 2)
        power = 10**0.6 * 10 * (2000 / south_m(middle_s)) ** 4 * 2 ** (-8 * (off_deg**2).sum())
        motion = south_m(middle_s) + 2.5, south_m(middle_s, 1), south_m(middle_s, 2)
        samples = beat_signal(*motion, 2 * np.sqrt(power)) + rng.normal(0, 20, (16, 20_000))
        angles = {"azimuth_deg": off_deg[0] + 0.3, "depression_deg": off_deg[1] - 0.2}
        sent = IfFrame(sequence=frame, time_s=middle_s, samples=samples.astype(np.int16), **angles)
        log.event(Received(middle_s + 0.16, "radar", native.encode_frame(sent)))
    log.close()
    return log.path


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
