"""Judges the logs that a flight left."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.logs.differences import differences
from nextlook.onboard.logs.recording import logged_config, logged_model
from nextlook.onboard.logs.replay import Replay
from nextlook.trainer.rig.serial_rig import SLACK_S, Flight
from nextlook.trainer.rig.verdict import Result
from nextlook.trainer.world.scenario import Scenario

#: A kill may cost the log this much of its end.
MAX_LOST_S = 2.0


def judge_logs(
    scenario: Scenario, flight: Flight, logs: Sequence[Path], killed_s: Sequence[float]
) -> Iterator[Result]:
    """Each file must replay by itself, and hold what the rig heard."""
    # Only what the scenario itself does to the log excuses a hole in it.
    may_lose = scenario.log.quota_mb is not None or any(each.is_timed for each in scenario.faults)
    recorded, exact, excused, failures = set(), 0, 0, []
    try:
        for log in map(LogReader, logs):
            replay = Replay(log, logged_config(log), logged_model(log))
            for flown, replayed in replay.pairs():
                if flown is None:
                    continue
                recorded.add((flown["frame"], flown["time_s"]))
                if replayed and not replayed["inexact"]:
                    exact += 1
                    causes = differences(flown, replayed)
                elif may_lose and replay.losses:
                    excused, causes = excused + 1, []
                else:
                    causes = ["inexact" if replayed else "not replayed"]
                failures += [f"{flown['time_s']} s: {each}" for each in causes]
    except InputError as error:
        failures.append(str(error))
    detail = f"{exact} lines in {len(logs)} files"
    if excused:
        detail += f"; {excused} more follow a loss that the scenario caused"
    passed = exact > 0 and not failures
    yield Result("the log replays exactly", passed, ", ".join(failures[:5]) or detail)

    lost = any(each["log"] != "recording" or each["unlogged_records"] for each in flight.health)
    if not (may_lose and lost):
        missing = [
            line
            for line in flight.lines
            if (line.advice["frame"], line.advice["time_s"]) not in recorded
            and not any(-SLACK_S < each - line.wall_s <= MAX_LOST_S for each in killed_s)
        ]
        yield Result("the log holds the flight", not missing, f"{len(missing)} lines are missing")
