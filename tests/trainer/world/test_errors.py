"""The world's boats, gimbal and GPS, against closed forms."""

import math
from collections import defaultdict

import numpy as np
import pyais
import pytest

from nextlook.onboard.base.geo import Place
from nextlook.onboard.planning.survey import Survey
from nextlook.trainer.world.gimbal import SimulatedGimbal
from nextlook.trainer.world.gps_errors import GpsErrors
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, GimbalLimits, Scenario
from nextlook.trainer.world.truth import Truth
from nextlook.trainer.world.vehicles import ORIGIN, State, boat_state
from nextlook.trainer.world.world import World


def test_a_boat_turns_a_quarter_circle_between_two_straight_lines():
    boat = BoatUnderWay(offset_m=(0, 7), speed_mps=5, turn_deg_per_s=2, turn_at_s=10, turn_for_s=45)
    radius_m, state = 5 / math.radians(2), boat_state(boat, 75)
    assert state.position_m == pytest.approx(complex(50 + radius_m, 7 + radius_m + 100))
    assert (state.heading_deg, state.acceleration_mps2) == (90, 0)


def test_the_gimbal_slews_the_short_way_and_then_lags():
    gimbal = SimulatedGimbal(GimbalLimits(10, 0.5), 350 + 1j, np.random.default_rng(0))
    gimbal.command(0, 15 + 1j)
    assert gimbal.angles_deg(1).real % 360 == pytest.approx(0, abs=1e-9)
    assert gimbal.angles_deg(2.5) == pytest.approx(15 - 5 / math.e + 1j)


def test_the_altitude_holds_the_water_level_the_bias_and_the_wander():
    scenario = Scenario(water_level_m=584, aircraft=Aircraft(alt_bias_m=30, gps_noise_m=2))
    gps = GpsErrors(scenario, np.random.default_rng(0))
    fixes = [gps.believed(60.0 * each, State(0j, 0j, 0, 15)) for each in range(2000)]
    alts_m = [each.alt_m for each in fixes]
    assert np.mean(alts_m) == pytest.approx(629, abs=0.3)
    assert np.std(alts_m) == pytest.approx(2, rel=0.1)
    assert np.corrcoef(alts_m[1:], alts_m[:-1])[0, 1] == pytest.approx(1 / math.e, abs=0.07)


def test_the_closest_approach_is_found_between_frames():
    truth = Truth(Scenario(others=(BoatUnderWay(offset_m=(2000, 0)),)))
    truth.note_aircraft(State(2030 - 100j, 0j, 0), 0)
    truth.note_aircraft(State(2030 + 100j, 0j, 0), 1)
    assert truth.closest_m == pytest.approx(30)


def test_cues_err_as_asked_and_ais_says_what_it_is_told():
    liar = BoatUnderWay("seiner", reports="ais", ais_length_m=8, ais_type=30, cued=False)
    others = (liar, *[BoatUnderWay()] * 49)
    world = World(Scenario(others=others, survey=Survey(), aircraft=Aircraft(pose_rate_hz=1)))
    cues = world.config(defaultdict(str)).survey.cues
    errors_m = [ORIGIN.offset_m(Place(*each)) for each in cues]
    assert len(cues) == 50
    assert np.linalg.norm(errors_m) / math.sqrt(50) == pytest.approx(10, rel=0.2)
    (burst,) = [each for each in world.move() if each.port == "target"]
    particulars = pyais.decode(*burst.data.split()[1:])
    assert (particulars.to_bow + particulars.to_stern, particulars.ship_type) == (8, 30)
