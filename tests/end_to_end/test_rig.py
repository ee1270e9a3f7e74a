"""`nextlook hil`: the shipped scenarios, its verdicts, and real ports."""

import contextlib
import dataclasses
import os
import select
import threading
from xml.etree import ElementTree

import numpy as np
import pytest

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.cli import main
from nextlook.onboard.config import Config, Input, Log, OutputSettings
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.rig import wires
from nextlook.trainer.rig.flight import run_flight
from nextlook.trainer.rig.log_checks import judge_logs
from nextlook.trainer.world.faults import KINDS
from nextlook.trainer.world.scenario import Aircraft, Scenario, load_scenario
from nextlook.trainer.world.world import World
from tests.support import FIXTURES, json_lines, real_data, simulated
from tests.support.field import command
from tests.support.rig import IN_PROCESS, SCENARIOS, HandTerminal, running

# They are won or lost by the machine's speed, or are flown in test_flights.py.
FLOWN_ELSEWHERE = {"bad-disk", "overload", "uart", "anchored", "mavlink-ais", "team"}
# Its radar needs a model of its own.
FLOWN_ELSEWHERE.add("fast-chirp")
QUICK = (
    "stop_at_decision = false\n[radar]\nframe_interval_s = 0.4\n[aircraft]\nframes = 'profile'\n"
)


def hil(folder, text, *arguments, status=0):
    (folder / "s.toml").write_text(text)
    output = command("hil", folder / "s.toml", "--out", folder, *arguments, status=status)
    return output if status else json_lines((folder / "advice.jsonl").read_text())


def test_the_shipped_scenarios_hold_every_kind_of_fault():
    kinds = {fault.kind for path in SCENARIOS.values() for fault in load_scenario(path).faults}
    assert kinds == set(KINDS)


@pytest.mark.parametrize("name", sorted(set(SCENARIOS) - IN_PROCESS - FLOWN_ELSEWHERE))
def test_a_shipped_scenario_passes(name, model_path, tmp_path, capsys):
    status = main(["hil", str(SCENARIOS[name]), f"--model={model_path}", f"--out={tmp_path}"])
    assert status == 0, capsys.readouterr().out


def test_a_flight_that_never_sees_its_boat_fails(tmp_path, capsys):
    (tmp_path / "s.toml").write_text(
        "duration_s = 9\n[aircraft]\nframes = 'profile'\ngain_db = -60\npose_rate_hz = 5"
    )
    assert main(["hil", str(tmp_path / "s.toml"), "--no-model", f"--out={tmp_path}"]) == 1
    assert "FAIL  the loop sees its boat (0 of " in capsys.readouterr().out


def test_the_replay_check_fails_when_restoring_is_broken(tmp_path, monkeypatch):
    def refuse(pipeline, state):
        raise InputError("its saved state does not fit")

    def replays(logs):
        return next(judge_logs(scenario, rig.flight, logs, []))

    aircraft = Aircraft(frames="profile", pose_rate_hz=5)
    scenario = Scenario(duration_s=20, aircraft=aircraft, log=Log(rotate_mb=0.02))
    rig, logs = run_flight(World(scenario), tmp_path, real_time=False, tell=False)
    assert len(logs) > 1
    assert replays(logs).passed
    assert not replays([]).passed
    monkeypatch.setattr(Pipeline, "resume", refuse)
    assert not replays(logs).passed
    assert "inexact" in replays(logs).detail
    # Restoring nothing, without a word, is the worse fault.
    monkeypatch.setattr(Pipeline, "resume", lambda pipeline, state: None)
    assert not replays(logs).passed


def test_a_failed_expectation_sets_the_exit_status_and_the_junit_file(model_path, tmp_path):
    hil(
        tmp_path,
        'duration_s = 5\n[aircraft]\nframes = "profile"\n[expect]\nstatuses = ["<&\\u0007", "ok"]',
        "--model",
        model_path,
        status=1,
    )
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    failed = [
        case.get("name") for case in root.iter("testcase") if case.find("failure") is not None
    ]
    assert (failed, root.get("failures")) == (["reports <&\\x07"], "1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("[[faults]]\nkind = 'unplugg'", "did you mean unplug?"),
        ("[[faults]]\nkind = 'lost'\namount = 5", "from 0 to 1"),
        ("[[faults]]\nkind = 'lost'\nat_s = 900", "comes after duration_s"),
        ("[[faults]]\nkind = 'frozen'\ndevice = 'target'", "plays no device 'target'"),
        ("[ports.radar]\nport = 'loop://'", "ports.advice.port"),
        ("[ports.radar]\nbaud = 115200", "too low for frames of 640,"),
        ("[ports.advice]\nport = 'loop://'\n[[faults]]\nkind = 'sigkill'", "separate computer"),
    ],
)
def test_a_scenario_that_cannot_be_flown_is_refused(tmp_path, text, cause):
    assert cause in hil(tmp_path, text, "--no-model", status=2)


def test_bytes_leave_at_the_baud_rate(monkeypatch):
    now_s = 0.0
    monkeypatch.setattr(wires.time, "monotonic", lambda: now_s)
    with contextlib.closing(HandTerminal()) as terminal:
        wire = wires.Wire(terminal, 9600)
        wire.send(1.0, bytes(960), frames=[7])
        now_s = 1.5
        assert wire.flush() == {}
        sent, slave = b"", terminal.descriptors[1]
        while select.select([slave], [], [], 0.2 if len(sent) >= 475 else 30)[0]:
            sent += os.read(slave, 9999)
        assert 475 <= len(sent) <= 480
        now_s = 2.01
        assert wire.flush() == {7: 2.01}


@contextlib.contextmanager
def null_modem():
    """Two ports, joined as by a cable."""
    stop = threading.Event()

    def carry():
        while not stop.is_set():
            select.select([each.descriptors[0] for each in ends], [], [], 0.05)
            for source, sink in (ends, ends[::-1]):
                sink.write(source.read(0))

    with contextlib.closing(HandTerminal()) as one, contextlib.closing(HandTerminal()) as other:
        ends, thread = (one, other), threading.Thread(target=carry)
        thread.start()
        try:
            yield one.path, other.path
        finally:
            stop.set()
            thread.join()


def test_a_separate_loop_is_flown_through_named_ports(model_path, tmp_path):
    with null_modem() as radar, null_modem() as own, null_modem() as advice:
        inputs = {"radar": Input(radar[0]), "own": Input(own[0])}
        config = Config(
            inputs, {"rig": OutputSettings(advice[0])}, str(model_path), str(tmp_path / "logs")
        )
        ports = {"radar": f"{radar[1]},921600", "own": own[1], "advice": advice[1]}
        with running(dataclasses.replace(config, radar=Radar(frame_interval_s=0.4))):
            options = [f"--port={name}={port}" for name, port in ports.items()]
            flown = hil(tmp_path, f"duration_s = 2\n{QUICK}", *options)
    assert [each["label"] for each in flown if each["frame"]][-2:] == ["cabin"] * 2


def test_a_real_device_takes_the_place_of_a_simulated_one(model_path, tmp_path):
    (tmp_path / "compass").write_bytes(b"$HEHDT,274.07,T*19\r\n" * 500)
    real = f"[inputs.target]\nport = 'file://{tmp_path}/compass'\ndecoder = 'nmea'\nrole = 'target'"
    text = (
        f"duration_s = 1.2\n{QUICK}[boat]\nreports = 'ahrs'\nheading_deg = 270\n{real}\nbaud = 4800"
    )
    assert hil(tmp_path, text, "--model", model_path)[-1]["target_heading_deg"] == 274.07


def test_a_recorded_flight_is_played_out_byte_for_byte_with_its_own_model(tmp_path):
    def sent(path, until_s):
        events = [each for each in LogReader(path) if isinstance(each, Received)]
        return b"".join(e.data for e in events if e.port == "radar" and e.time_s < until_s)

    recording = FIXTURES / "flight-v1.nll"
    flown = hil(tmp_path, f"recording = '{recording}'\nduration_s = 3.5")
    # The first frame was logged at the same instant as the first poses, and may overtake them.
    assert [each["label"] for each in flown if each["frame"]][1:] == ["dinghy"]
    assert sent(tmp_path / "flight.nll", np.inf) == sent(recording, 3.5)


def test_measured_profiles_are_served_by_aspect(model_path, tmp_path):
    data = simulated(["cabin", "dinghy"], looks=72, hulls=1, seed=7)
    arrays = {name: getattr(data, name) for name in ("profiles", "label", "aspect_deg", "range_m")}
    np.savez(tmp_path / "held-out.npz", range_bin_m=data.range_bin_m, **arrays)
    boat = "[boat]\nreports = 'ahrs'\nmeasured = { data = 'held-out.npz', label = '%s' }"
    assert hil(tmp_path, boat % "dinghy", "--model", model_path)[-1]["decision"] == "dinghy"
    assert "there are cabin, dinghy" in hil(tmp_path, boat % "yacht", "--no-model", status=2)


def test_a_model_is_flown_against_held_out_measured_looks(tmp_path):
    """Vehicles recorded from 15°, which is 102 m up at 380 m, to a model of them from 17°."""
    folder = real_data("measured-sisters")
    command("train", folder / "train.npz", "-o", tmp_path / "model.nlm")
    text = f"""
        [boat]
        measured = {{ data = '{folder / "same.npz"}', label = 'T72' }}
        [aircraft]
        range_m = 380
        alt_m = 102
        pose_rate_hz = 10
        [planner]
        view_range_m = 380
        [expect]
        decides_within_s = 200
    """
    assert hil(tmp_path, text, "--model", tmp_path / "model.nlm")[-1]["decision"] == "T72"
