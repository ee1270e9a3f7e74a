import contextlib
import dataclasses
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface import native
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.ports import Inbox, Port
from nextlook.firmware_iface.samples import Position, Profile
from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import Config, Input, Own, TargetSettings
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.runtime.doctor.lines import check_port
from nextlook.onboard.runtime.doctor.listening import Listener
from nextlook.onboard.runtime.doctor.preparation import check_area, check_reach
from tests.support import json_lines, nextlook
from tests.support.messages import mavlink, mavlink_attitude
from tests.support.rig import HandTerminal

# A board with a patch antenna and 12 dBm.
BOARD = Radar(
    carrier_hz=77e9,
    sample_rate_hz=1e7,
    samples_per_chirp=4096,
    chirp_interval_s=5e-4,
    beamwidth_deg=70,
    transmit_dbm=12,
    antenna_gain_dbi=10,
    noise_figure_db=15,
)


def frame(echo):
    power = np.random.default_rng(0).gamma(16, 1 / 16, 4000).astype(np.float32)
    power[1590:1610] += echo
    fields = {"sequence": 0, "azimuth_deg": 0.0, "depression_deg": 1.43}
    return native.encode_frame(Profile(power=power, range_bin_m=0.375, **fields))


def fix(alt_m):
    return native.encode_pose(Position(1.0, 2.0, None, alt_m, 0.0, 0.0), None)


def heard(tmp_path, captures, **settings):
    """The findings that are not `ok`, by subject. `captures` are by decoder."""
    inputs = {}
    for decoder, data in captures.items():
        (tmp_path / decoder).write_bytes(data)
        inputs[decoder] = Input(f"file://{tmp_path / decoder}", decoder=decoder)
    findings = Listener(Config(inputs, **settings), None).listen(0.2)
    return {each.subject: f"{each.level} {each.text}" for each in findings if each.level != "ok"}


def test_a_radar_that_sees_only_noise_fails(tmp_path):
    assert heard(tmp_path, {"native": fix(15) + frame(300)}) == {}
    findings = heard(tmp_path, {"native": fix(15) + frame(0)})
    assert findings["radar"].startswith("FAIL it sees only noise")


def test_a_lake_that_was_not_configured_fails(tmp_path):
    capture = {"native": fix(599) + frame(300)}
    assert "target.alt_m" in heard(tmp_path, capture)["height"].partition("FAIL")[2]
    assert heard(tmp_path, capture, target=TargetSettings(alt_m=584)) == {}


def test_a_drone_without_a_fix_is_told_to_wait_for_one(tmp_path):
    beat = dialect.MAVLink_heartbeat_message(2, 3, 0, 0, dialect.MAV_STATE_STANDBY, 3)
    findings = heard(
        tmp_path, {"native": frame(300), "mavlink": mavlink(beat) + mavlink(mavlink_attitude())}
    )
    assert "GPS fix" in findings["own"] and "stationary" not in findings["own"]
    assert "attitude rate is too low" in findings["inputs.mavlink"]
    assert "own.stationary" in heard(tmp_path, {"native": frame(300)})["own"]


def test_a_radar_that_cannot_reach_the_viewing_range_fails():
    def verdict(radar, view_m=600, **settings):
        config = Config(radar=radar, planner=PlannerSettings(view_range_m=view_m), **settings)
        (finding,) = check_reach(config, None)
        return f"{finding.level} {finding.text}"

    assert verdict(Radar()).startswith("ok")
    assert verdict(BOARD).startswith("FAIL its power budget")
    assert verdict(BOARD, 30).startswith("ok")
    assert verdict(BOARD, own=Own(stationary=True)).startswith("warn")
    short = dataclasses.replace(Radar(), samples_per_chirp=2000)
    assert verdict(short).startswith("FAIL its sample rate reaches 375 m")


def test_an_area_across_the_date_line_has_its_size_and_holds_the_aircraft():
    ring = [[179.99, 0], [-179.99, 0], [-179.99, 0.02], [179.99, 0.02], [179.99, 0]]
    config = Config(planner=PlannerSettings(area={"type": "Polygon", "coordinates": [ring]}))
    (inside,), (outside,) = (check_area(config, Place(0.01, lon_deg)) for lon_deg in (180, 0))
    assert inside == ("ok", "area", "4.95 km²; the aircraft is inside it")
    assert outside.level == "warn" and outside.text.endswith("is outside it")


def test_a_port_that_another_program_reads_is_refused_by_name():
    master, slave = os.openpty()
    name = os.ttyname(slave)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=slave) as reader:
        try:
            with pytest.raises(InputError, match=rf"holds it: .*\(pid {reader.pid}\)"):
                Port("radar", name, None, Inbox())
            assert check_port("", name, None, is_input=True).level == "FAIL"
        finally:
            reader.kill()
    assert check_port("", name, None, is_input=True).level == "ok"
    os.close(master), os.close(slave)


@contextlib.contextmanager
def talking(data):
    """A port on which `data` comes again and again."""
    stop = threading.Event()

    def talk():
        while not stop.wait(0.1):
            terminal.write(data)

    with contextlib.closing(HandTerminal()) as terminal:
        thread = threading.Thread(target=talk)
        thread.start()
        yield terminal.path
        stop.set()
        thread.join()


def doctor(tmp_path, text, status):
    (tmp_path / "c.toml").write_text(text)
    result = nextlook("doctor", tmp_path / "c.toml", "--seconds", 1.5, "--json", status=status)
    return [
        f"{each['level']} {each['subject']}: {each['text']}" for each in json_lines(result.stdout)
    ]


def test_doctor_passes_a_good_setup(tmp_path, model_path):
    (tmp_path / "capture").write_bytes(fix(15) + frame(300))
    findings = doctor(
        tmp_path, f"model = '{model_path}'\n[inputs.radar]\nport = 'file://{tmp_path}/capture'", 0
    )
    assert all(each.startswith("ok") for each in findings)
    assert findings[-1].endswith("of 1480 ms")


def test_doctor_tells_missing_silent_undecodable_and_slow_ports_apart(tmp_path, model):
    conditions = dataclasses.replace(model.conditions, calibration={"gain_db": 3.0})
    dataclasses.replace(model, conditions=conditions).save(tmp_path / "m.nlm")
    with talking(b"") as silent, talking(bytes(range(128, 160))) as noisy:
        findings = doctor(
            tmp_path,
            f"model = 'm.nlm'\n[radar]\nbandwidth_hz = 1e8\n"
            f"[inputs.gone]\nport = '{tmp_path}/tty'\n"
            f"[inputs.radar]\nport = '{silent}'\n[inputs.gps]\nport = '{noisy}'\ndecoder = 'nmea'",
            1,
        )
    for start, middle in (
        ("FAIL model", "too coarse"),
        ("warn calibration", "gain_db is 0, but was 3"),
        ("FAIL inputs.gone", "No such file"),
        ("warn inputs.radar", "also held by"),
        ("FAIL inputs.radar", "silent"),
        ("FAIL inputs.radar", "4,324,324 baud"),
        ("FAIL inputs.gps", "not as nmea"),
    ):
        assert any(each.startswith(start) and middle in each for each in findings), (
            start,
            findings,
        )


def test_doctor_survives_an_onnxruntime_that_kills_the_interpreter(tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text("import os; os.kill(os.getpid(), 9)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    findings = doctor(tmp_path, f"[inputs.radar]\nport = '{tmp_path}/tty'", 1)
    assert findings[0].startswith("warn onnxruntime: its import fails with status -9")
