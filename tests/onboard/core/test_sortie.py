"""A survey: its contacts, its one path, and the operator's orders."""

import dataclasses
import json
from collections import defaultdict

import msgpack
import numpy as np
import pytest

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.samples import Command, VesselFacts
from nextlook.onboard.base.angles import CELLS
from nextlook.onboard.base.geo import Place
from nextlook.onboard.base.settings import parse
from nextlook.onboard.core.ais_check import mismatch
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.planning.route import Router
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.planning.sortie import Circuit, Fleet, SortiePlanner
from nextlook.onboard.planning.survey import Survey
from nextlook.onboard.recognition.model import Conditions
from nextlook.trainer.world.in_process import fly_in_process
from nextlook.trainer.world.scenario import BoatUnderWay
from nextlook.trainer.world.world import World
from tests.support.sorties import field
from tests.support.tower import Bench

ORIGIN = Place(*BoatUnderWay.position_deg)


class Flight:
    def __init__(self, scenario, model=None):
        self.world = World(scenario)
        self.config = self.world.config(defaultdict(str))
        self.pipeline = Pipeline(self.config, model)

    def fly(self, frames):
        lines = []
        for _ in range(frames):
            for burst in self.world.step():
                lines += self.pipeline.handle(Received(*burst))
            self.world.follow(lines[-1])
        return lines

    def order(self, order, contact):
        self.pipeline.adviser.obey(Command(order=order, contact=contact))


def layout(*boats, **changes):
    """Seen from 700 m north of the origin."""
    given = field(1, **changes)
    aircraft = dataclasses.replace(given.aircraft, bearing_deg=0, range_m=700)
    return dataclasses.replace(given, boat=boats[0], others=boats[1:], aircraft=aircraft)


def test_six_boats_are_settled_together_from_outside_every_stand_off(model):
    world = World(field(7, duration_s=400))
    last = list(fly_in_process(world, model))[-1]
    assert (last["plan"], last["viewpoint"], len(last["contacts"])) == ("decided", None, 6)
    assert (world.truth.swapped, world.truth.closest_m > 500) == (set(), True)
    for number, boat in enumerate(world.scenario.fleet):
        right = boat.label if boat.label in model.classes else "unknown"
        assert world.truth.decisions[number][0] in (right, "unknown")
    assert sum(each["decision"] != "unknown" for each in last["contacts"]) >= 3


def test_contacts_come_from_cues_from_ais_and_from_returns_met_on_the_way():
    liar = BoatUnderWay("workboat", offset_m=(0, 250), reports="ais", ais_length_m=40, cued=False)
    behind = BoatUnderWay("launch", offset_m=(-150, 0), cued=False)
    flight = Flight(layout(BoatUnderWay("cabin"), liar, behind))
    contacts = flight.fly(45)[-1]["contacts"]
    assert sorted(flight.world.truth.boat_of.values()) == [0, 1, 2]
    (heard,) = (each for each in contacts if each["mmsi"])
    assert heard["ais_mismatch"].startswith("AIS says 40 m, but it measures")
    assert [each["state"] for each in contacts] == ["tracked"] * 3


def test_without_ais_in_the_survey_a_vessel_is_no_contact():
    vessel = BoatUnderWay("workboat", offset_m=(0, 400), reports="ais", cued=False)
    flight = Flight(layout(BoatUnderWay("cabin"), vessel, survey=Survey(ais=False)))
    assert [each["mmsi"] for each in flight.fly(10)[-1]["contacts"]] == [None]


def test_the_operator_puts_a_boat_first_or_passes_it_over():
    flight = Flight(layout(BoatUnderWay("cabin"), BoatUnderWay("launch", offset_m=(700, 2500))))
    flight.fly(3)
    flight.order("first", 2)
    line = flight.fly(10)[-1]
    assert line["reply"] == {"number": 1, "accepted": True, "text": "contact 2 goes first"}
    assert 60 < line["viewpoint"]["course_deg"] < 120
    flight.order("skip", 2)
    flight.order("skip", 1)
    line = flight.fly(1)[-1]
    assert (line["plan"], line["viewpoint"]) == ("exhausted", None)
    assert {each["state"] for each in line["contacts"]} == {"passed_over"}
    flight.order("resume", 1)
    flight.order("first", 9)
    line = flight.fly(1)[-1]
    assert (line["plan"], line["reply"]["accepted"]) == ("fly", False)


def test_orders_about_turns_need_a_survey():
    bench = Bench()
    bench.see({600: 300})
    bench.type("skip 1")
    assert "needs [survey]" in bench.see({600: 300})["reply"]["text"]


def test_a_cue_to_nothing_is_given_up_and_two_cues_to_one_boat_become_one():
    cues = Survey((ORIGIN.moved(4 - 3j), ORIGIN.moved(100 + 300j)))
    contacts = Flight(layout(BoatUnderWay("cabin"), survey=cues)).fly(60)[-1]["contacts"]
    assert sorted(each["state"] for each in contacts) == ["lost", "tracked"]


def test_the_time_budget_ends_a_survey():
    lines = Flight(field(1, planner=PlannerSettings(time_budget_s=10))).fly(10)
    assert (lines[0]["plan"], lines[-1]["plan"]) == ("fly", "out_of_reach")


def test_a_survey_goes_on_exactly_from_saved_state(model):
    steady, resumed = Flight(field(2), model), Flight(field(2), model)
    for _ in range(4):
        assert json.dumps(resumed.fly(5)) == json.dumps(steady.fly(5))
        state = msgpack.unpackb(msgpack.packb(resumed.pipeline.state()))
        resumed.pipeline = Pipeline(resumed.config, model)
        resumed.pipeline.resume(state)


def planner():
    settings = PlannerSettings()
    return SortiePlanner(settings, Router(settings, Conditions()), 1200.0)


@pytest.mark.parametrize(("telling_deg", "sense"), [(70, 1), (290, -1)])
def test_the_path_turns_toward_the_bearing_that_tells(telling_deg, sense):
    fleet = Fleet(np.array([-600 + 0j]), np.zeros(1, complex), np.ones(1), np.zeros(1))
    worths = 3.0 * (np.arange(CELLS) == telling_deg // 5)[None]
    assert planner().choose(ORIGIN, 0j, fleet, worths) == Circuit(0, sense)


def test_no_leg_comes_within_the_stand_off_of_any_boat():
    rng, flown = np.random.default_rng(0), 0
    for _ in range(200):
        boats_m = rng.uniform(505, 1200, 8) * np.exp(2j * np.pi * rng.uniform(size=8))
        fleet = Fleet(boats_m, np.zeros(8, complex), np.ones(8), np.zeros(8))
        leg_m = planner().leg(ORIGIN, fleet, Circuit(0, 1))
        assert np.abs(np.linspace(0, leg_m, 100)[:, None] - boats_m).min() >= 504.9
        flown += abs(leg_m) > 0
    assert flown > 150


@pytest.mark.parametrize(
    ("said", "length_m", "end_on", "decision", "words"),
    [
        ({"length_m": 8}, 18.0, False, None, "AIS says 8 m, but it measures 18 m"),
        ({"length_m": 18}, 6.0, False, None, None),
        ({"length_m": 18}, 6.0, True, None, "AIS says 18 m, but it measures 6 m"),
        ({"length_m": 12}, 10.4, True, None, None),
        ({"ship_type": 70}, 9.0, True, "Sloop-2", "AIS says cargo ship, but its class is Sloop-2"),
        ({"ship_type": 36}, 9.0, True, "sloop", None),
        ({"ship_type": 70}, 9.0, True, "boat-b", None),
    ],
)
def test_what_ais_says_is_compared_with_what_was_measured(said, length_m, end_on, decision, words):
    assert mismatch(VesselFacts(mmsi=1, **said), length_m, end_on, decision) == words


@pytest.mark.parametrize("cues", [[[138.3, -34.9]], [[1.0, 2.0]] * 51, [1.0, 2.0]])
def test_cues_that_make_no_sense_are_refused(cues):
    with pytest.raises(InputError, match="cues"):
        parse(Survey, {"cues": cues}, "survey")
