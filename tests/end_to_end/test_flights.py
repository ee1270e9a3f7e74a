"""The real loop in its own process, over pseudo-terminals."""

import dataclasses
import socket

import pytest
from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface import native
from nextlook.onboard.config import Config, Input, Own
from nextlook.trainer.rig.flight import fly_and_file
from nextlook.trainer.sim import data_sets
from nextlook.trainer.sim.library import Boat
from nextlook.trainer.world.scenario import load_scenario
from nextlook.trainer.world.transponder import MMSI
from nextlook.trainer.world.world import World
from tests.support import ROOT, json_lines, nextlook, refusal, untimed
from tests.support.rig import next_line, running

SCENARIOS = ROOT / "deploy" / "scenarios"
HARMLESS = {"HEARTBEAT", "STATUSTEXT", "NAMED_VALUE_FLOAT", "COMMAND_ACK"}
HARMLESS |= {"NAMED_VALUE_INT", "V2_EXTENSION"}


@pytest.fixture(scope="module")
def frames():
    surveys = data_sets.surveys([Boat("cabin")], [0.0] * 3, 1, data_sets.Spread(range_m=(600, 600)))
    return list(data_sets.frames(surveys))


def assert_replays(folder):
    flown = json_lines((folder / "advice.jsonl").read_text())
    assert untimed(
        json_lines(nextlook("replay", folder / "flight.nll", "--json").stdout)
    ) == untimed(flown)
    return flown


def test_hil_steers_the_aircraft_replays_exactly_and_keeps_earlier_flights(model_path, tmp_path):
    (tmp_path / "flight.nll").write_bytes(b"an earlier flight")
    result = nextlook("hil", SCENARIOS / "anchored.toml", "--model", model_path, "--out", tmp_path)
    assert result.stdout.startswith("decided launch after")
    flown = assert_replays(tmp_path)
    assert flown[0]["decision"] is None
    assert flown[-1]["bearing_deg"] - flown[0]["bearing_deg"] > 50
    assert (tmp_path / "flight-1.nll").read_bytes() == b"an earlier flight"


def test_a_flight_on_the_loops_own_clock_replays_exactly(model_path, tmp_path):
    (tmp_path / "s.toml").write_text("duration_s = 4\nstop_at_decision = false")
    nextlook("hil", tmp_path / "s.toml", "--model", model_path, "--out", tmp_path, "--real-time")
    flown = [line for line in assert_replays(tmp_path) if line["frame"]]
    assert [(line["frame"], line["label"]) for line in flown] == [(n, "cabin") for n in (1, 2, 3)]


def test_mavlink_and_ais_decide_rightly_and_nothing_but_harmless_messages_is_sent(
    model_path, tmp_path
):
    world = World(
        dataclasses.replace(load_scenario(SCENARIOS / "mavlink-ais.toml"), model=str(model_path))
    )
    last = fly_and_file(world, tmp_path)[-1]
    # The world knows of the decision only through the autopilot's link.
    assert world.decision == "launch-twin"
    assert (last["target"]["mmsi"], last["heading_source"]) == (MMSI, "measured")
    heard = world.devices["own"].heard
    requests = [each for each in heard if each.get_type() not in HARMLESS]
    assert {(each.get_type(), each.command) for each in requests} == {
        ("COMMAND_LONG", dialect.MAV_CMD_SET_MESSAGE_INTERVAL)
    }
    assert_replays(tmp_path)


def test_a_users_decoder_is_imported_only_when_the_user_names_it(tmp_path, frames, monkeypatch):
    marker = tmp_path / "imported"
    (tmp_path / "mine.py").write_text(
        f"open({str(marker)!r}, 'w')\n"
        "from nextlook.firmware_iface.native import NativeDecoder as Mine\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    (tmp_path / "capture").write_bytes(b"".join(map(native.encode_frame, frames)))
    inputs = {"radar": Input(f"file://{tmp_path}/capture", decoder="mine:Mine")}
    config = Config(inputs, log_dir=str(tmp_path / "logs"), own=Own(stationary=True))
    with running(config) as companion:
        flown = [next_line(companion) for _ in frames]
    assert [line["status"] for line in flown] == ["no_model"] * 3

    marker.unlink()
    (log,) = (tmp_path / "logs").iterdir()
    assert "name it with --decoder" in refusal("replay", log)
    nextlook("inspect", log)
    assert not marker.exists()
    replayed = json_lines(nextlook("replay", log, "--decoder", "mine:Mine", "--json").stdout)
    assert untimed(replayed[:3]) == untimed(flown)


def test_the_loop_tells_systemd_that_it_is_ready_and_alive(tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(20)
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        with running(Config({"radar": Input("loop://")}, log_dir=str(tmp_path))):
            assert [manager.recv(99), manager.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
