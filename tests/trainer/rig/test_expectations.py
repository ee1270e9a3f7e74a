"""Every check of the rig passes a sound flight, and fails the flight that it is there to catch."""

import pytest

from nextlook.onboard.base.advice import BLANK_ADVICE
from nextlook.onboard.planning.survey import Survey
from nextlook.trainer.rig.expectations import judge
from nextlook.trainer.rig.serial_rig import Flight, Heard
from nextlook.trainer.world.faults import Fault
from nextlook.trainer.world.scenario import BoatUnderWay, Expect, Scenario
from nextlook.trainer.world.truth import Truth
from nextlook.trainer.world.vehicles import ORIGIN

SURVEY = {"survey": Survey(), "others": (BoatUnderWay("yacht", offset_m=(0, 200)),)}


def line(time_s, **fields):
    usual = {"time_s": time_s, "expires_s": time_s + 3.7, "status": "ok"}
    return Heard(time_s, time_s, BLANK_ADVICE | usual | {"probabilities": {"cabin": 1}} | fields)


def contact(number, east_m, decision=None, looks=1):
    place = ORIGIN.moved(1j * east_m)._asdict()
    return {"id": number, "looks": looks, "decision": decision, **place}


def listing(time_s, *contacts):
    return line(time_s, contacts=list(contacts))


def failures(settings, lines, **flown):
    scenario = Scenario(**settings)
    truth = Truth(scenario)
    vars(truth).update({"closest_m": 550, "lowest_m": 15, "highest_m": 15} | flown)
    results = judge(scenario, Flight(lines, latencies_s=[0.02]), truth)
    return [each.name for each in results if not each.passed]


def test_sound_flights_pass():
    assert not failures({"expect": Expect(decides_within_s=2)}, [line(1, decision="cabin")])
    both = listing(1, contact(1, 0, "cabin"), contact(2, 200, "unknown"))
    assert not failures(SURVEY | {"expect": Expect(decides_within_s=2)}, [both])


def test_silence_fails():
    assert len(failures({}, [])) == 2


@pytest.mark.parametrize(
    ("settings", "lines", "failure"),
    [
        ({}, [line(1), line(2, status="internal_error")], "stays up"),
        ({}, [line(1), line(9)], "before it expires"),
        ({}, [line(1, status="no_target")], "sees its boat"),
        ({}, [line(1, target=contact(1, 300))], "sees its boat"),
        ({}, [line(1, decision="dinghy"), line(2, decision="cabin")], "no decision is wrong"),
        (
            {"others": SURVEY["others"]},
            [line(t, decision="cabin", target=contact(1, 200 * t)) for t in (0, 1)],
            "no decision is wrong",
        ),
        ({"expect": Expect(never=("crowded",))}, [line(1), line(2, status="crowded")], "never"),
        ({"expect": Expect(sees_boat=False)}, [line(1)], "sees no boat"),
        ({"expect": Expect(decides_within_s=1)}, [line(2, decision="cabin")], "decides within"),
        ({"expect": Expect(latency_ms=10)}, [line(1)], "answers in"),
        ({"expect": Expect(standoff_m=560)}, [line(1)], "keeps 560"),
        ({"expect": Expect(height_m=(16, 20))}, [line(1)], "stays 16 to 20"),
        ({"expect": Expect(descends_to_m=12)}, [line(1)], "descends"),
        ({"expect": Expect(in_beam=0.5)}, [line(1)], "holds the boat"),
        ({"expect": Expect(says=("height",))}, [line(1, note="other")], "says"),
        ({"expect": Expect(counters={"breaks": 1})}, [line(1)], "counts 1"),
        ({"expect": Expect(log_states=("stopped",))}, [line(1)], "the log is"),
        ({"faults": (Fault("lost", 0, 1),)}, [line(2, status="no_target"), line(7)], "normal"),
        ({"faults": (Fault("lost", 0, 1, status="clipped"),)}, [line(2)], "reports clipped"),
        (SURVEY, [listing(1, contact(1, 0), contact(2, 200, looks=0))], "sees every boat"),
        (SURVEY, [listing(1, contact(1, 0), contact(2, 200, "cabin"))], "no decision is wrong"),
        (
            SURVEY,
            [listing(1, contact(1, 0), contact(2, 200), contact(3, 900, "cabin"))],
            "no decision is wrong",
        ),
        (
            SURVEY,
            [listing(1, contact(1, 0)), listing(2, contact(1, 200, looks=2), contact(2, 0))],
            "changes boats",
        ),
        (
            SURVEY | {"expect": Expect(decides_within_s=9)},
            [listing(1, contact(1, 0, "cabin"), contact(2, 200))],
            "decides boat 2",
        ),
    ],
)
def test_each_expectation_can_fail(settings, lines, failure):
    (failed,) = failures(settings, lines)
    assert failure in failed


@pytest.mark.parametrize(
    ("flown", "failure"),
    [
        ({"closest_m": 499}, "keeps 500 m away"),
        ({"lowest_m": 9}, "stays 10 to 120 m over the water"),
        ({"highest_m": 121}, "stays 10 to 120 m over the water"),
    ],
)
def test_the_planners_limits_are_checked_unasked(flown, failure):
    assert failures({}, [line(1)], **flown) == [failure]
