"""Judges a flight against what its scenario expects, and against what must always hold."""

import itertools
import math
from collections.abc import Iterator

from nextlook.onboard.base.status import FAULTS
from nextlook.trainer.rig.outcome_checks import decisions, judge_outcome
from nextlook.trainer.rig.serial_rig import SLACK_S, Flight
from nextlook.trainer.rig.verdict import Result
from nextlook.trainer.world.faults import KILLS, Fault
from nextlook.trainer.world.scenario import Scenario
from nextlook.trainer.world.truth import Truth


def judge(scenario: Scenario, flight: Flight, truth: Truth | None) -> Iterator[Result]:
    """`truth` is None for a recording."""
    expect, statuses = scenario.expect, {each.advice["status"] for each in flight.lines}
    failure = flight.failure or ("it had an internal error" if "internal_error" in statuses else "")
    yield Result("the loop stays up", not failure, failure or f"{len(flight.lines)} lines")
    yield _keeps_talking(scenario, flight)
    yield from judge_outcome(scenario, flight, truth)
    for fault in scenario.faults:
        if fault.status:
            yield _reports(scenario, flight, fault)
        if recovery := recovers(scenario, flight, fault):
            yield recovery
    for status in expect.statuses:
        yield Result(f"reports {status}", status in statuses, f"saw {', '.join(sorted(statuses))}")
    for status in expect.never:
        count = sum(each.advice["status"] == status for each in flight.lines)
        yield Result(f"never reports {status}", not count, f"{count} of {len(flight.lines)} lines")
    if expect.latency_ms is not None:
        worst_ms = 1e3 * max(flight.latencies_s, default=math.inf)
        detail = f"at worst {worst_ms:.1f} ms over {len(flight.latencies_s)} frames"
        yield Result(f"answers in {expect.latency_ms:g} ms", worst_ms <= expect.latency_ms, detail)
    for words in expect.says:
        said = [each for each in flight.lines if words in (each.advice["note"] or "")]
        detail = f"first at {said[0].time_s:.0f} s" if said else "never"
        yield Result(f"says {words!r}", bool(said), detail)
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
            fault.kind in KILLS and before.time_s - SLACK_S <= fault.at_s <= after.time_s
            for fault in scenario.faults
        )
        if after.time_s - before.time_s > valid_s + interval_s + SLACK_S and not down:
            return Result(name, False, f"nothing from {before.time_s:.1f} to {after.time_s:.1f} s")
    return Result(name, bool(flight.lines), "" if flight.lines else "no line came at all")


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
    if end_s >= scenario.duration_s or (flight.frames_s and len(sent_s) < frames):
        return None
    deadline_s = (sent_s[-1] if sent_s else end_s + frames * interval_s) + 0.95 * interval_s
    others = (each for each in scenario.faults if each is not fault)
    if any(each.at_s <= deadline_s and each.end_s > end_s for each in others):
        return None
    seen = [each.advice["status"] for each in flight.lines if end_s <= each.time_s <= deadline_s]
    detail = ", ".join(status for status, _ in itertools.groupby(seen)) or "no line came"
    name = f"is back to normal {frames} frames after the {fault}"
    return Result(name, any(status not in FAULTS for status in seen), detail)
