"""`nextlook replay` on one faulty flight whose log rotates and whose model changes."""

import contextlib
import dataclasses
import hashlib
import os
import struct
import subprocess
import zlib

import pytest

from nextlook.firmware_iface import flight_log, native
from nextlook.firmware_iface.framing import Deframer, pack
from nextlook.onboard.cli import main
from nextlook.onboard.commands import replay as replay_command
from nextlook.onboard.config import Log
from nextlook.onboard.recognition.belief import BeliefSettings
from nextlook.onboard.recognition.model import MAGIC
from nextlook.trainer.rig.flight import fly_and_file
from nextlook.trainer.world.faults import Fault
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from nextlook.trainer.world.world import World
from tests.support import COMMAND, FIXTURES, json_lines, untimed
from tests.support.rig import HandTerminal

OTHER_MODEL = FIXTURES / "model-v1.nlm"


@pytest.fixture(scope="module")
def flight(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("flight")
    classes = ("cabin\x1b[2J", *model.classes[1:])
    dataclasses.replace(model, classes=classes).save(folder / "model.nlm")
    scenario = Scenario(
        str(folder / "model.nlm"),
        duration_s=44,
        stop_at_decision=False,
        boat=BoatUnderWay("cabin"),
        aircraft=Aircraft(frames="profile", pose_rate_hz=10),
        belief=BeliefSettings(stranger_prior=0),
        log=Log(rotate_mb=0.1),
        faults=(Fault("garbage", 2, 4), Fault("model_swap", 20, model=str(OTHER_MODEL))),
    )
    flown = untimed(fly_and_file(World(scenario), folder))
    logs = [folder / "flight.nll", *sorted(folder.glob("flight.*.nll"))]
    assert len(logs) >= 3
    return logs, flown


@pytest.fixture
def replayed(capsys):
    def run(*arguments, status=0):
        assert main(["replay", "--json", *map(str, arguments)]) == status
        out, err = capsys.readouterr()
        return untimed(json_lines(out)), err

    return run


def rewritten(log, path, change):
    records = Deframer(flight_log.SYNC).feed(log.read_bytes())
    path.write_bytes(b"".join(pack(flight_log.SYNC, each) for each in change(records)))
    return path


def test_each_file_replays_alone_and_follows_the_change_of_model(flight, replayed):
    logs, flown = flight
    assert [line for log in logs for line in replayed(log, "--check")[0]] == flown
    assert [len(line["probabilities"]) for line in (flown[0], flown[-1])] == [4, 2]


def test_check_names_the_field_that_differs(flight, replayed, tmp_path):
    def change(records):
        next(each for each in records if "advice" in each)["advice"]["antenna"]["azimuth_deg"] += 1
        return records

    _, report = replayed(rewritten(flight[0][0], tmp_path / "a.nll", change), "--check", status=1)
    assert "frame 1: antenna was" in report
    assert "1 of " in report


def test_lines_after_damage_are_inexact_and_the_loss_is_reported(
    flight, replayed, tmp_path, caplog
):
    whole, _ = replayed(flight[0][1])
    data = bytearray(flight[0][1].read_bytes())
    data[-50_000:-49_000] = bytes(1000)
    (tmp_path / "a.nll").write_bytes(data + bytes(5000))
    lines, _ = replayed(tmp_path / "a.nll")
    exact = [line for line in lines if not line["inexact"]]
    assert 0 < len(exact) < len(lines)
    assert lines[: len(exact)] == whole[: len(exact)]
    assert len(lines) >= len(whole) - 1
    assert "damaged bytes" in caplog.text
    assert "records were lost to damage" in caplog.text


def test_advice_whose_samples_the_quota_stopped_can_still_be_read(
    flight, replayed, tmp_path, caplog
):
    def change(records):
        later = [each for each in records[14:] if each["type"] == "advice"]
        return [*records[:14], {"type": "samples_stopped"}, *later]

    log = rewritten(flight[0][0], tmp_path / "a.nll", change)
    assert len(replayed(log, "--check", status=1)[0]) <= 3
    assert "limit on disk" in caplog.text
    assert replayed(log, "--recorded")[0] == replayed(flight[0][0])[0]


def test_start_and_speed(flight, replayed, monkeypatch):
    logs, flown = flight
    naps_s = []
    monkeypatch.setattr(replay_command.time, "monotonic", lambda: 100 + sum(naps_s))
    monkeypatch.setattr(replay_command.time, "sleep", naps_s.append)
    lines, _ = replayed(*logs, "--start", 9, "--speed", 4)
    assert lines == [each for each in flown if each["time_s"] >= 9]
    assert sum(naps_s) == pytest.approx((lines[-1]["time_s"] - lines[0]["time_s"]) / 4)


def test_another_model_holds_throughout_and_its_changes_are_summed_up(flight, replayed, caplog):
    lines, _ = replayed(*flight[0], "--model", FIXTURES / "sector-v1.nlm")
    assert {line["status"] for line in lines if line["label"]} == {"need_heading"}
    assert f"of {len(lines)} lines, this changes the label in" in caplog.text
    assert "cabin in flight, undecided now" in caplog.text


def test_a_terminal_gets_a_live_status_that_no_class_name_can_steer(flight):
    with contextlib.closing(HandTerminal()) as terminal:
        command, environment = [*COMMAND, "replay", flight[0][0]], os.environ | {"TERM": "xterm"}
        process, screen = (
            subprocess.Popen(command, stdout=terminal.descriptors[1], env=environment),
            b"",
        )
        while (data := terminal.read(0.1)) or process.poll() is None:
            screen += data
    assert process.returncode == 0
    assert b"%  cabin\\x1b[2J" in screen
    assert b"\x1b[2J" not in screen
    assert screen.endswith(b"\x1b[?7h")


def framed(sync, body, length):
    size = struct.pack("<I", length)
    check = struct.pack("<H", zlib.crc32(size) & 0xFFFF)
    return sync + size + check + body + struct.pack("<I", zlib.crc32(body))


HUGE_LIST = b"\xdd\x7f\xff\xff\xff"


@pytest.mark.parametrize(
    ("command", "data", "status", "answer"),
    [
        (["replay"], framed(flight_log.SYNC, b"", 2**32 - 1), 2, "header is damaged"),
        (["replay"], framed(flight_log.SYNC, HUGE_LIST, 5), 2, "header is damaged"),
        (["decode", "native"], framed(native.SYNC, HUGE_LIST, 5), 0, "19 bytes skipped"),
        (["inspect"], MAGIC + hashlib.sha256(HUGE_LIST).digest() + HUGE_LIST, 2, "malformed"),
    ],
    ids=["log record", "list in a log", "list on the wire", "list in a model"],
)
def test_a_claim_of_gigabytes_is_refused_within_500_mb(tmp_path, command, data, status, answer):
    (tmp_path / "file").write_bytes(data)
    capped = ["prlimit", "--as=500000000", *COMMAND, *command, tmp_path / "file"]
    result = subprocess.run(capped, capture_output=True, text=True)
    assert (result.returncode, answer in result.stderr) == (status, True), result.stderr
