"""Judges what a flight achieved against the truth: what it saw, decided and came near."""

import itertools
import math
from collections.abc import Iterator

from nextlook.onboard.base.geo import Place, toward
from nextlook.onboard.base.status import FAULTS
from nextlook.onboard.recognition.belief import UNKNOWN
from nextlook.trainer.rig.serial_rig import Flight, Heard
from nextlook.trainer.rig.verdict import Result
from nextlook.trainer.world.scenario import BoatUnderWay, Scenario
from nextlook.trainer.world.truth import Truth

# A pilot holds a place and a height by a fix that wanders: this many of its deviations, and more.
_WANDER_SIGMAS = 4.0
_PILOTING_M = 1.0


def judge_outcome(scenario: Scenario, flight: Flight, truth: Truth | None) -> Iterator[Result]:
    """`truth` is None for a recording."""
    if scenario.survey and truth:
        yield from _survey(scenario, flight)
    else:
        yield _sees_boat(scenario, flight, truth)
        yield from _decisions(scenario, flight)
    yield from _distances(scenario, truth)
    if (share := scenario.expect.in_beam) is not None:
        held = truth.frames_in_beam[0] / max(truth.frames, 1) if truth else 0.0
        yield Result(f"holds the boat in {share:.0%} of frames", held >= share, f"{held:.0%}")


def _sees_boat(scenario: Scenario, flight: Flight, truth: Truth | None) -> Result:
    looks = [each for each in flight.lines if each.advice["status"] not in FAULTS]
    if not scenario.expect.sees_boat:
        return Result("the loop sees no boat", not looks, f"{len(looks)} looks")
    if truth and scenario.plays("radar") and scenario.flies:
        looks = [each for each in looks if _boat_in(each, truth) == 0]
    detail = f"{len(looks)} of {len(flight.lines)} lines"
    return Result("the loop sees its boat", bool(looks), detail)


def _boat_in(line: Heard, truth: Truth) -> int | None:
    """The boat that a line speaks of. Without a place, it can only mean the first."""
    if (target := line.advice["target"]) is None:
        return 0
    return truth.boat_at(Place(target["lat_deg"], target["lon_deg"]), line.time_s)


def _right_decision(boat: BoatUnderWay, line: Heard) -> str:
    modelled = boat.label in (line.advice["probabilities"] or ())
    return boat.decision or (boat.label if modelled else UNKNOWN)


def decisions(scenario: Scenario, flight: Flight) -> list[tuple[Heard, bool]]:
    """Each line that gives a new decision, or the old one to another boat, and if it is right."""
    truth, given, judged = Truth(scenario), scenario.expect.decision, []
    decided = (each for each in flight.lines if each.advice["decision"] is not None)

    def claim(line: Heard) -> tuple[int, str | None]:
        return (scenario.others and _boat_in(line, truth)) or 0, line.advice["decision"]

    for (boat, decision), run in itertools.groupby(decided, claim):
        first = next(run)
        judged.append((first, decision == (given or _right_decision(scenario.fleet[boat], first))))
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


def _survey(scenario: Scenario, flight: Flight) -> Iterator[Result]:
    """Scored from the rig's own port, since a pilot on MAVLink hears no list of contacts."""
    truth, fleet = Truth(scenario), scenario.fleet
    for line in flight.lines:
        truth.note_advice(line.advice, line.time_s)
    by_ais = bool(scenario.survey and scenario.survey.ais)
    tasks = [n for n, boat in enumerate(fleet) if boat.cued or (by_ais and boat.reports == "ais")]
    unseen = [_name(scenario, each) for each in tasks if each not in truth.boat_of.values()]
    detail = f"never saw {', '.join(unseen)}" if unseen else f"{len(truth.boat_of)} contacts"
    yield Result("the loop sees every boat", bool(truth.boat_of) and not unseen, detail)
    swapped = ", ".join(f"contact {each}" for each in sorted(truth.swapped))
    yield Result("no contact changes boats", not swapped, swapped)

    judged = [each for each in flight.lines if each.advice["probabilities"]]
    right = [_right_decision(boat, judged[-1]) if judged else None for boat in fleet]
    wrong = [
        f"{_name(scenario, boat)} as {decision} at {time_s:.0f} s"
        for time_s, boat, decision in truth.announced
        if boat is None or decision != right[boat]
    ]
    yield Result("no decision is wrong", not wrong, ", ".join(wrong[:10]))
    if (limit_s := scenario.expect.decides_within_s) is not None:
        for boat in tasks:
            decision, time_s = truth.decisions.get(boat, (None, math.inf))
            name = f"decides {_name(scenario, boat)} within {limit_s:g} s"
            detail = f"{decision} at {time_s:.0f} s" if decision else "no decision"
            yield Result(name, decision == right[boat] and time_s <= limit_s, detail)


def _name(scenario: Scenario, boat: int | None) -> str:
    return "empty sea" if boat is None else f"boat {boat + 1}, {scenario.fleet[boat].label},"


def _distances(scenario: Scenario, truth: Truth | None) -> Iterator[Result]:
    """Unless the scenario says, the planner's limits hold, widened to where the flight began."""
    expect, planner, aircraft = scenario.expect, scenario.planner, scenario.aircraft
    standoff_m, heights_m = expect.standoff_m, expect.height_m
    if truth and scenario.flies:
        slack_m = _PILOTING_M + _WANDER_SIGMAS * aircraft.gps_noise_m
        start_m = toward(aircraft.bearing_deg, aircraft.range_m)
        first_m = min(abs(each.position_m - start_m) for each in truth.boats(0))
        if standoff_m is None:
            standoff_m = round(min(planner.standoff_m, first_m - slack_m))
        heights_m = heights_m or (
            min(planner.min_height_m, aircraft.alt_m - slack_m),
            max(planner.max_height_m, aircraft.alt_m + slack_m),
        )
    truth = truth or Truth(scenario)
    if standoff_m is not None:
        kept = math.inf > truth.closest_m >= standoff_m
        yield Result(f"keeps {standoff_m:g} m away", kept, f"came to {truth.closest_m:.0f} m")
    flown = f"flew at {truth.lowest_m:.1f} to {truth.highest_m:.1f} m"
    if heights_m:
        kept = heights_m[0] <= truth.lowest_m <= truth.highest_m <= heights_m[1]
        yield Result(f"stays {heights_m[0]:g} to {heights_m[1]:g} m over the water", kept, flown)
    if (low_m := expect.descends_to_m) is not None:
        yield Result(f"descends to {low_m:g} m", truth.lowest_m <= low_m, flown)
