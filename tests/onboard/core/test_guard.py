"""The guard alone, flown by the rig's aircraft against boats whose motion it is told."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.onboard.base.advice import BLANK_ADVICE
from nextlook.onboard.base.geo import toward
from nextlook.onboard.core.guard import Guard
from nextlook.onboard.planning.route import Geometry, Router, leg_to
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.planning.standoff import Hazard
from nextlook.onboard.recognition.model import Conditions
from nextlook.onboard.tracking.beam_proof import BeamEcho, BeamProof
from nextlook.onboard.tracking.height import HeightGauge, implausible_height
from nextlook.onboard.tracking.poses import Motion
from nextlook.trainer.world.scenario import Aircraft
from nextlook.trainer.world.vehicles import ORIGIN, Drone

FRAME_S = 1.48


def box(south_m, west_m, north_m, east_m):
    corners = [(south_m, west_m), (south_m, east_m), (north_m, east_m), (north_m, west_m)]
    ring = [ORIGIN.moved(complex(*each))[::-1] for each in [*corners, corners[0]]]
    return {"type": "Polygon", "coordinates": [ring]}


def fly(boats, range_m=600, seconds=240, area=None, orbit=False, fix_until_s=math.inf):
    """Boats are (start, velocity). Gives the closest approach, the lines and the path."""
    settings = PlannerSettings(area=area)
    guard, router = (
        Guard(settings, HeightGauge(settings, 0, BeamProof(1))),
        Router(settings, Conditions()),
    )
    drone, closest_m, lines, path_m = Drone(Aircraft(range_m=range_m)), math.inf, [], []
    for time_s in (FRAME_S * frame for frame in range(round(seconds / FRAME_S))):
        now = drone.state(time_s)
        boats_m = [start_m + velocity_mps * time_s for start_m, velocity_mps in boats]
        hazards = [
            Hazard(ORIGIN.moved(at_m), velocity_mps, 3, 0.5)
            for at_m, (_, velocity_mps) in zip(boats_m, boats, strict=True)
        ]
        advice = BLANK_ADVICE | {"time_s": time_s, "expires_s": time_s + 2.5 * FRAME_S}
        if orbit:
            geometry = Geometry(hazards[0].place, boats[0][1], now.position_m - boats_m[0], 15)
            advice["viewpoint"] = router.viewpoint(geometry, 30)
        own = Motion(time_s, now.place, 15, now.velocity_mps) if time_s <= fix_until_s else None
        guard.check(advice, own, hazards, router)
        if viewpoint := advice["viewpoint"]:
            drone.waypoint_m = now.position_m + toward(
                viewpoint["course_deg"], viewpoint["distance_m"]
            )
        drone.steer(time_s, FRAME_S)
        closest_m = min(closest_m, *(abs(each - now.position_m) for each in boats_m))
        lines.append(advice)
        path_m.append(now.position_m)
    return closest_m, lines, path_m


def warnings(lines):
    return {each["warning"].split(":")[0] for each in lines if each["warning"]}


@pytest.mark.parametrize("orbit", [False, True])
@pytest.mark.parametrize("north_m", [600.5, 620, 900])
def test_with_the_edge_of_the_area_behind_it_steps_aside(orbit, north_m):
    closest_m, lines, path_m = fly([(0, 3)], area=box(-2e3, -2e3, north_m, 2e3), orbit=orbit)
    assert closest_m >= 500
    assert max(each.real for each in path_m) <= north_m + 1
    assert warnings(lines) <= {"stand-off"}


def test_a_faster_boat_is_missed_by_nearly_as_much_as_can_be():
    closest_m, lines, _ = fly([(0, 20)], range_m=700, seconds=90)
    # At once and at full speed, the widest miss is the distance times the ratio of the speeds.
    assert 0.85 * 525 < closest_m < 525
    assert lines[0]["warning"].startswith("stand-off cannot be kept: the boat will pass at ")
    assert float(lines[0]["warning"].split()[-2]) == pytest.approx(closest_m, abs=30)
    assert lines[0]["note"] == lines[0]["warning"]
    assert lines[-1]["warning"] is None


def test_a_channel_too_narrow_to_pass_in_is_told_in_good_time():
    closest_m, lines, path_m = fly([(0, 5)], area=box(-100, -200, 900, 200))
    told = next(each for each in lines if "cannot be kept" in (each["warning"] or ""))
    assert told["time_s"] < 10
    assert closest_m > 150
    assert max(abs(each.imag) for each in path_m) < 200


def test_it_steps_away_from_one_boat_without_running_into_another():
    closest_m, _, _ = fly([(0, 6), (600 + 620j, 0), (1300, 0)])
    assert closest_m >= 500


def test_an_orbit_is_bent_round_a_second_boat():
    closest_m, _, path_m = fly([(0, 0), (300j, 0)], orbit=True)
    assert closest_m >= 500
    assert min(each.real for each in path_m) < -450


@pytest.mark.parametrize("velocity_mps", [0, 4, 5j, -7])
def test_an_orbit_that_is_safe_is_left_alone(velocity_mps):
    closest_m, lines, _ = fly([(0, velocity_mps)], orbit=True)
    assert closest_m >= 500
    assert not any(each["note"] for each in lines)


def test_a_hover_is_left_alone_unless_a_boat_comes_or_is_too_near():
    assert not any(each["viewpoint"] for each in fly([(0, -3), (-2000, 2)])[1])
    _, lines, path_m = fly([(0, 0)], range_m=300, seconds=60)
    assert lines[0]["warning"] == "stand-off broken: the boat is 300 m away"
    assert 500 < abs(path_m[-1]) < 800


def test_a_pilot_who_flies_at_a_boat_unadvised_is_warned_in_time():
    settings = PlannerSettings()
    guard, router = (
        Guard(settings, HeightGauge(settings, 0, BeamProof(1))),
        Router(settings, Conditions()),
    )

    def warning(range_m):
        advice = BLANK_ADVICE | {"time_s": 0, "expires_s": 3.7}
        own = Motion(0, ORIGIN.moved(range_m), 15, -15 + 0j)
        guard.check(advice, own, [Hazard(ORIGIN, 0j, 3, 0.5)], router)
        return advice["warning"]

    assert warning(700) is None
    assert warning(640) == "stand-off: step aside from the boat"


@pytest.mark.parametrize(("sigma_m", "sigma_mps", "warns"), [(15, 4, 0), (80, 1, 0), (80, 4, 1)])
def test_an_unseen_boat_of_unknown_speed_is_warned_of(sigma_m, sigma_mps, warns):
    settings, advice = PlannerSettings(), BLANK_ADVICE | {"time_s": 0, "expires_s": 3.7}
    guard = Guard(settings, HeightGauge(settings, 0, BeamProof(1)))
    own, boat = Motion(0, ORIGIN.moved(600), 15, 0j), Hazard(ORIGIN, 0j, sigma_m, sigma_mps)
    guard.check(advice, own, [boat], Router(settings, Conditions()))
    assert warnings([advice]) == ({"stand-off unsure"} if warns else set())


def test_without_a_fix_it_reckons_and_says_so():
    closest_m, lines, _ = fly([(-400, 8)], seconds=60, fix_until_s=1)
    assert closest_m >= 500
    assert any("own position is stale" in (each["warning"] or "") for each in lines)


def advised(alt_m, wanted_m, by_radar_m=None, sigma_m=2.0, age_s=0, level_m=0, proved=True):
    settings = PlannerSettings()
    gauge = HeightGauge(settings, level_m, proof := BeamProof(1))
    if by_radar_m is not None:
        gauge.observe(Motion(0, ORIGIN, alt_m), by_radar_m, sigma_m, 600)
    if by_radar_m and alt_m is not None and proved:
        proof.hear(0, alt_m, math.degrees(math.asin(by_radar_m / 600)), BeamEcho(1, 40, 600))
    advice = BLANK_ADVICE | {"viewpoint": leg_to(ORIGIN, 0j, 100, wanted_m, 0)}
    own = Motion(age_s, ORIGIN, alt_m, 0j)
    Guard(settings, gauge).check(advice, own, [], Router(settings, Conditions()))
    return advice["viewpoint"]["alt_m"], advice["note"] or ""


@pytest.mark.parametrize(
    ("case", "alt_m", "words"),
    [
        ((100, 26, 100), 26, ""),
        ((684, 610, 100, 2, 0, 584), 610, ""),
        ((150, 150, 150), 120, ""),
        ((15, 300, 15), 120, ""),
        ((0.1, 0.1), 10, ""),
        ((15, 15), 15, ""),
        ((599, 26, 15), 599, "target.alt_m) is 584 m"),
        ((45, 26, 15), 45, "15 m by radar but 45 m by altitude"),
        ((45, 45, 4), 51, "by radar"),
        ((100, 26, 100, 2, 0, 0, False), 100, "has not confirmed"),
        ((599, 26), 599, "has not confirmed"),
        ((100, 26, 100, 60), 100, "has not confirmed"),
        ((100, 26, 100, 2, 30), 100, "has not confirmed"),
        ((15, 599, None, 2, 0, 584), 15, "under the water"),
        ((None, 2, 15), None, ""),
    ],
)
def test_heights(case, alt_m, words):
    got_m, note = advised(*case)
    assert got_m == alt_m
    assert words in note
    assert bool(note) == bool(words)


@given(st.floats(10, 200), st.floats(-600, 600), st.floats(-8, 8), st.floats(-600, 600))
def test_no_error_of_altitude_brings_the_aircraft_under_the_lowest_height(
    true_m, bias_m, radar_error_m, wanted_m
):
    alt_m, _ = advised(true_m + bias_m, wanted_m, true_m + radar_error_m)
    assert alt_m - bias_m >= 9.9


def test_a_model_that_needs_other_heights_says_so():
    def objection(depression_deg, **settings):
        return Router(PlannerSettings(**settings), Conditions(None, depression_deg)).objection

    assert objection((1, 2.5)) is None
    assert "346 to 420 m at 600 m, but planner.max_height_m is 120" in objection((30, 35))
    assert objection((30, 35), max_height_m=400) is None
    assert "min_height_m is 300" in objection((1, 2.5), min_height_m=300, max_height_m=400)


def test_an_altitude_that_fits_no_flight_is_named():
    assert implausible_height(590, 584, PlannerSettings()) is None
    assert "584 m over the water" in implausible_height(584, None, PlannerSettings())
    assert "under the water" in implausible_height(3, 584, PlannerSettings())
