import dataclasses
import os
import subprocess
import sys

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
from tests.support.messages import mavlink, mavlink_attitude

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
