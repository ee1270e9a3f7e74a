"""Judges a flight against what its scenario expects, and against what must always hold."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.status import FAULTS
from nextlook.onboard.logs.recording import logged_config, logged_model
from nextlook.onboard.logs.replay import Replay, differences
from nextlook.onboard.recognition.belief import UNKNOWN
from nextlook.trainer.rig.serial_rig import Flight, Heard
from nextlook.trainer.world.faults import KILLS, Fault
from nextlook.trainer.world.scenario import Scenario

#: A kill may cost the log this much of its end.
MAX_LOST_S = 2.0

# Time for the loop's tick, and for a line to cross its wire.
_SLACK_S = 1.0


class Result(NamedTuple):
    name: str
    passed: bool
    detail: str


def judge(scenario: Scenario, flight: Flight, closest_m: float) -> Iterator[Result]:
    expect, statuses = scenario.expect, {each.advice["status"] for each in flight.lines}
    failure = flight.failure or ("it had an internal error" if "internal_error" in statuses else "")
    yield Result("the loop stays up", not failure, failure or f"{len(flight.lines)} lines")
    yield _keeps_talking(scenario, flight)
    yield from _decisions(scenario, flight)
    for fault in scenario.faults:
        if fault.status:
            yield _reports(scenario, flight, fault)
        if recovery := recovers(scenario, flight, fault):
            yield recovery
    for status in expect.statuses:
        yield Result(f"reports {status}", status in statuses, f"saw {', '.join(sorted(statuses))}")
    if expect.latency_ms is not None:
        worst_ms = 1e3 * max(flight.latencies_s, default=math.inf)
        detail = f"at worst {worst_ms:.1f} ms over {len(flight.latencies_s)} frames"
        yield Result(f"answers in {expect.latency_ms:g} ms", worst_ms <= expect.latency_ms, detail)
    if expect.standoff_m is not None:
        kept = math.inf > closest_m >= expect.standoff_m
        yield Result(f"keeps {expect.standoff_m:g} m away", kept, f"came to {closest_m:.0f} m")
    for name, least in expect.counters.items():
        count = _counter(flight, name)
        yield Result(f"counts {least} or more {name}", count >= least, f"counted {count}")
    if expect.log_states:
        seen = [state for state, _ in itertools.groupby(each["log"] for each in flight.health)]
        remaining = iter(seen)
        passed = all(state in remaining for state in expect.log_states)
        yield Result(f"the log is {', then '.join(expect.log_states)}", passed, ", ".join(seen))


def judge_wingman(scenario: Scenario, flight: Flight, node: int) -> Iterator[Result]:
    yield Result(f"node {node} keeps running", flight.failure is None, flight.failure or "")
    wrong = [line.advice["decision"] for line, right in decisions(scenario, flight) if not right]
    yield Result(f"no decision of node {node} is wrong", not wrong, ", ".join(map(str, wrong)))


def _counter(flight: Flight, name: str) -> int:
    """One of the loop's own, or the sum of one that each input has."""
    counts = [
        each.get(name, sum(traffic.get(name, 0) for traffic in each["inputs"].values()))
        for each in flight.health
    ]
    return max((count for count in counts if isinstance(count, int)), default=0)


def _keeps_talking(scenario: Scenario, flight: Flight) -> Result:
    name, interval_s = "every line is replaced before it expires", scenario.radar.frame_interval_s
    for before, after in itertools.pairwise(flight.lines):
        valid_s = before.advice["expires_s"] - before.advice["time_s"]
        down = any(
            fault.kind in KILLS and before.time_s - _SLACK_S <= fault.at_s <= after.time_s
            for fault in scenario.faults
        )
        if after.time_s - before.time_s > valid_s + interval_s + _SLACK_S and not down:
            return Result(name, False, f"nothing from {before.time_s:.1f} to {after.time_s:.1f} s")
    return Result(name, bool(flight.lines), "" if flight.lines else "no line came at all")


def decisions(scenario: Scenario, flight: Flight) -> list[tuple[Heard, bool]]:
    """Each line that announces a decision other than the last, and whether it is right."""
    decided = (each for each in flight.lines if each.advice["decision"] is not None)
    firsts = [next(run) for _, run in itertools.groupby(decided, lambda e: e.advice["decision"])]
    label, given = scenario.boat.label, scenario.expect.decision
    judged = []
    for line in firsts:
        truth = given or (label if label in (line.advice["probabilities"] or ()) else UNKNOWN)
        judged.append((line, line.advice["decision"] == truth))
    return judged


def _decisions(scenario: Scenario, flight: Flight) -> Iterator[Result]:
    made, limit_s = decisions(scenario, flight), scenario.expect.decides_within_s
    told = [f"{line.advice['decision']} at {line.time_s:.0f} s" for line, _ in made[:10]]
    detail = ", ".join(told) or "no decision"
    # What a real radar or a recording shows is known only if the scenario says.
    known = scenario.expect.decision or (scenario.plays("radar") and not scenario.recording)
    if known:
        yield Result("no decision is wrong", all(right for _, right in made), detail)
    if limit_s is not None:
        in_time = any(line.time_s <= limit_s and (right or not known) for line, right in made)
        yield Result(f"decides within {limit_s:g} s", in_time, detail)


def _reports(scenario: Scenario, flight: Flight, fault: Fault) -> Result:
    until_s = fault.end_s + scenario.radar.frame_interval_s
    seen = {each.advice["status"] for each in flight.lines if fault.at_s <= each.time_s <= until_s}
    name = f"reports {fault.status} during the {fault}"
    return Result(name, fault.status in seen, f"saw {', '.join(sorted(seen)) or 'nothing'}")


def recovers(scenario: Scenario, flight: Flight, fault: Fault) -> Result | None:
    """None if the flight ends, or another fault acts, before the loop has had its frames."""
    frames, interval_s = scenario.expect.recover_frames, scenario.radar.frame_interval_s
    end_s = flight.restarts_s.get(fault, fault.end_s)
    # Counted in the frames that were really sent, where the rig plays the radar.
    sent_s = [each for each in flight.frames_s if each >= end_s][:frames]
    if flight.frames_s and len(sent_s) < frames:
        return None
    deadline_s = (sent_s[-1] if sent_s else end_s + frames * interval_s) + 0.95 * interval_s
    others = (each for each in scenario.faults if each is not fault)
    if any(each.at_s <= deadline_s and each.end_s > end_s for each in others):
        return None
    seen = [each.advice["status"] for each in flight.lines if end_s <= each.time_s <= deadline_s]
    detail = ", ".join(status for status, _ in itertools.groupby(seen)) or "no line came"
    name = f"is back to normal {frames} frames after the {fault}"
    return Result(name, any(status not in FAULTS for status in seen), detail)


def judge_logs(flight: Flight, logs: Sequence[Path], killed_s: list[float]) -> Iterator[Result]:
    """Each file must replay by itself, and hold what the rig heard."""
    recorded, compared, differing = set(), 0, []
    try:
        for log in map(LogReader, logs):
            for flown, replayed in Replay(log, logged_config(log), logged_model(log)).pairs():
                if flown and replayed:
                    recorded.add((flown["frame"], flown["time_s"]))
                if flown and replayed and not replayed["inexact"]:
                    compared += 1
                    differing += [f"{flown['time_s']} s: {k}" for k in differences(flown, replayed)]
    except InputError as error:
        differing.append(str(error))
    detail = ", ".join(differing[:5]) or f"{compared} lines in {len(logs)} files"
    yield Result("the log replays exactly", not differing, detail)
    if all(each["log"] == "recording" and not each["unlogged_records"] for each in flight.health):
        missing = [
            line
            for line in flight.lines
            if (line.advice["frame"], line.advice["time_s"]) not in recorded
            and not any(-_SLACK_S < each - line.wall_s <= MAX_LOST_S for each in killed_s)
        ]
        yield Result("the log holds the flight", not missing, f"{len(missing)} lines are missing")
