import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place, toward
from nextlook.onboard.planning.route import Geometry, Router
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.recognition.model import Conditions
from nextlook.trainer.world.in_process import fly_in_process
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from nextlook.trainer.world.vehicles import ORIGIN
from nextlook.trainer.world.world import World


def polygon(*corners_m):
    ring = [ORIGIN.moved(corner)[::-1] for corner in (*corners_m, corners_m[0])]
    return {"type": "Polygon", "coordinates": [ring]}


def fly(model, start_deg, boat=None, pointing="camera", duration_s=300, **planner):
    """By default at the twin that differs from 30° to 60°, heading north."""
    boat = boat or BoatUnderWay("launch-twin", reports="ahrs")
    aircraft = Aircraft(start_deg, frames="profile", pose_rate_hz=4, pointing=pointing)
    settings = PlannerSettings(**planner)
    world = World(Scenario(duration_s=duration_s, boat=boat, aircraft=aircraft, planner=settings))
    return world, list(fly_in_process(world, model))


@given(
    st.floats(200, 3000),
    st.floats(0, 360),
    st.floats(-355, 355),
    st.floats(0, 12),
    st.floats(0, 360),
)
def test_no_leg_cuts_inside_the_stand_off(range_m, bearing, turn_deg, speed_mps, course_deg):
    geometry = Geometry(ORIGIN, toward(course_deg, speed_mps), toward(bearing, range_m))
    viewpoint = Router(PlannerSettings(min_standoff_m=580), Conditions()).viewpoint(
        geometry, turn_deg
    )
    end_m = ORIGIN.offset_m(Place(viewpoint["lat_deg"], viewpoint["lon_deg"]))
    leg = shapely.LineString([(each.real, each.imag) for each in (geometry.own_m, end_m)])
    assert leg.distance(shapely.Point(0, 0)) >= min(580, range_m) - 0.02
    assert viewpoint["distance_m"] == pytest.approx(leg.length, abs=0.1)
    if speed_mps == 0:
        assert abs(end_m) == pytest.approx(600, abs=0.02)


def test_going_round_a_moving_boat_is_slower_against_its_course():
    router = Router(PlannerSettings(), Conditions())
    # North of a boat that runs east, clockwise is east.
    clockwise_s, anticlockwise_s = router.times_s(Geometry(ORIGIN, 5j, 600 + 0j), 0)[:, 0]
    step_m = 600 * np.radians(5)
    assert (clockwise_s, anticlockwise_s) == pytest.approx((step_m / 10, step_m / 20), rel=0.01)


@pytest.mark.parametrize(("start_deg", "sign"), [(130, -1), (310, 1)])
def test_it_takes_the_short_way_to_the_telling_sector_without_dithering(model, start_deg, sign):
    world, advice = fly(model, start_deg)
    assert world.decision == "launch-twin"
    assert world.time_s < 75
    flying = [each for each in advice[3:] if each["plan"] == "fly"]
    assert {
        np.sign(signed_deg(each["next_aspect_deg"] - each["aspect_deg"])) for each in flying
    } == {sign}
    assert advice[-1]["next_aspect_deg"] is None


def test_sparing_transmissions_costs_little_time(model):
    plain, _ = fly(model, 170)
    sparing, advice = fly(model, 170, cost="transmissions")
    assert sparing.decision == "launch-twin"
    assert sparing.transmissions < plain.transmissions / 4
    assert sparing.time_s < 1.3 * plain.time_s
    assert {each["status"] for each in advice} == {"ok"}


def test_hovering_never_decides_between_twins(model):
    world, _ = fly(model, 150, policy="hover", duration_s=150)
    assert world.decision is None


def test_a_blocked_way_is_flown_round_and_the_area_never_left(model):
    # A slot cut from the east, across the short way.
    area = polygon(
        -900 - 900j,
        900 - 900j,
        900 + 900j,
        60 + 900j,
        60 + 100j,
        -60 + 100j,
        -60 + 900j,
        -900 + 900j,
    )
    world, advice = fly(model, 120, area=area)
    assert world.decision == "launch-twin"
    assert any(250 < each["bearing_deg"] < 290 for each in advice)
    points = [each["viewpoint"] for each in advice if each["viewpoint"]]
    path = shapely.LineString([(each["lon_deg"], each["lat_deg"]) for each in points])
    assert shapely.geometry.shape(area).covers(path)


@pytest.mark.parametrize(
    "limit", [{"time_budget_s": 30}, {"area": polygon(-900 - 900j, -900j, 900j, -900 + 900j)}]
)
def test_it_says_when_the_telling_sector_is_out_of_reach(model, limit):
    _, advice = fly(model, 200, duration_s=150, **limit)
    assert (advice[-1]["plan"], advice[-1]["viewpoint"], advice[-1]["decision"]) == (
        "out_of_reach",
        None,
        None,
    )


@pytest.mark.parametrize(
    ("boat", "pointing", "source"),
    [
        (BoatUnderWay("launch-twin", speed_mps=4, reports="position"), "advice", "course"),
        (BoatUnderWay("launch-twin", speed_mps=4), "camera", "course"),
        (
            BoatUnderWay("launch-twin", speed_mps=2, turn_deg_per_s=0.5, reports="ais"),
            "camera",
            "measured",
        ),
        (BoatUnderWay("launch"), "camera", None),
    ],
)
def test_each_source_of_heading_leads_to_the_right_decision(model, boat, pointing, source):
    world, advice = fly(model, 140, boat, pointing)
    assert world.decision == boat.design
    assert advice[-1]["heading_source"] == source
    assert world.closest_m > 500


def test_day_one_covers_every_sector():
    _, advice = fly(None, 10)
    assert min(advice[-1]["looks_per_sector"]) > 0


@pytest.mark.parametrize(
    ("area", "message"),
    [
        ({"type": "Point", "coordinates": [1, 2]}, "no polygon"),
        ({"features": [{}]}, "not valid GeoJSON"),
        (polygon(0, 100 + 100j, 100, 100j), "Self-intersection"),
        (
            {"type": "Polygon", "coordinates": [[[-34, 138], [-35, 138], [-35, 139]]]},
            "longitude, latitude",
        ),
    ],
)
def test_a_bad_area_is_refused(area, message):
    with pytest.raises(InputError, match=message):
        Router(PlannerSettings(area=area), Conditions())
