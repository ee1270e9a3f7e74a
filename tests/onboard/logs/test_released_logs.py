"""The logs that each release stored open whole, and say how far they can be trusted."""

import pytest

from nextlook.firmware_iface import flight_log
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.firmware_iface.framing import Deframer, pack
from nextlook.onboard.cli import main
from nextlook.onboard.logs.differences import as_far_as, differences
from tests.support import FIXTURES, json_lines

ROTATED = [FIXTURES / "rotated-v1.nll", FIXTURES / "rotated-v1.2.nll"]
#: The keys that this release means to give otherwise than 0.1.0: it tracks and decides with care.
CHANGED = {"decision", "plan", "next_aspect_deg", "next_bearing_deg", "viewpoint", "skip_frames"}
CHANGED |= {"antenna", "target"}
#: Those that move a little with them, and by how much.
NEAR = {"range_m": 1.5, "snr_db": 1.0, "llr": 0.2, "novelty": 0.2, "probabilities": 1e-3}
NEAR |= {"bearing_deg": 0.5, "depression_deg": 0.3, "aspect_deg": 1.0, "target_heading_deg": 1.0}


@pytest.fixture
def replay(capsys):
    def run(*arguments):
        status = main(["replay", "--json", *map(str, arguments)])
        out, err = capsys.readouterr()
        return json_lines(out), err, status

    return run


def recorded(*paths):
    return [each for path in paths for each in LogReader(str(path)) if isinstance(each, dict)]


def with_header(log, path, change):
    records = Deframer(flight_log.SYNC).feed(log.read_bytes())
    for header in records[:2]:
        change(header)
    path.write_bytes(b"".join(pack(flight_log.SYNC, each) for each in records))
    return path


@pytest.mark.parametrize(
    ("logs", "count"),
    [([FIXTURES / "flight-v1.nll"], 8), ([FIXTURES / "checked-v1.nll"], 9), (ROTATED, 25)],
)
def test_a_first_release_flight_replays_whole_from_its_files_in_any_order(logs, count, replay):
    lines, report, _ = replay("--check", *reversed(logs))
    assert len(lines) == count
    assert "recorded by nextlook 0.1.0" in report
    for flown, line in zip(recorded(*logs), lines, strict=True):
        for key in set(differences(flown, as_far_as(flown, line), rounding=True)) - CHANGED:
            assert line[key] == pytest.approx(flown[key], abs=NEAR[key]), key
        assert line["decision"] in (None, flown["decision"])
        assert not line["inexact"]


def test_another_releases_state_is_not_restored(replay, caplog):
    lines, _, status = replay("--check", ROTATED[1])
    assert [(line["inexact"], line["looks"]) for line in lines] == [(True, n) for n in (1, 2, 3, 4)]
    assert status == 1
    assert "saved state is that of nextlook 0.1.0" in caplog.text


def test_a_replay_does_not_carry_on_over_a_missing_stretch(replay, tmp_path):
    (tmp_path / "cut.nll").write_bytes(ROTATED[0].read_bytes()[:-20_000])
    lines, _, _ = replay(tmp_path / "cut.nll", ROTATED[1])
    assert [line["inexact"] for line in lines[-5:]] == [False, True, True, True, True]


def test_a_setting_that_only_another_release_knows_does_not_shut_its_log(replay, tmp_path, caplog):
    def add_setting(header):
        header["config"]["planner"]["tack_deg"] = 5.0

    lines, _, _ = replay(with_header(ROTATED[0], tmp_path / "a.nll", add_setting))
    assert len(lines) == 21
    assert "ignoring the settings planner.tack_deg" in caplog.text


@pytest.mark.parametrize("name", ["rotated-v2.nll", "rotated-v2.2.nll"])
def test_each_file_of_this_releases_flight_passes_the_check_alone(name, replay):
    """A change that is meant to alter advice needs a new release number, and a new flight here."""
    lines, report, status = replay("--check", FIXTURES / name)
    assert (status, report) == (0, f"0 of {len(lines)} lines differ from the flight's\n")
    assert lines
    assert not any(line["inexact"] for line in lines)
