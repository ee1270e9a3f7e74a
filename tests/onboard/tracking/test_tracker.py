"""Holding the right boat, and pointing the beam at it, on closed forms and in simulated flights."""

import cmath
import dataclasses
import math
from collections import Counter

import numpy as np
import pytest
from scipy.linalg import block_diag

from nextlook.firmware_iface import native
from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.samples import Position, Profile
from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import Designation, Own, TargetSettings
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.tracking import kalman
from nextlook.trainer.world.faults import Fault
from nextlook.trainer.world.in_process import fly_in_process
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, GimbalLimits, Scenario
from nextlook.trainer.world.world import World
from tests.support.sorties import turning
from tests.support.tower import Bench

BOAT = {600: 300}
ORIGIN = Place(10.0, 20.0)


def tracking(frames=6, **settings):
    bench = Bench(**settings)
    for _ in range(frames):
        bench.see(BOAT)
    return bench


def fly(scenario):
    """The lines, and how far the beam was from the first boat in each frame."""
    world, lines, errors_deg = World(scenario), [], []
    for line in fly_in_process(world, None):
        lines.append(line)
        errors_deg.append(abs(world.truth.beam_errors_deg[0]))
    return lines, np.array(errors_deg)


def test_each_mode_takes_a_measurement_as_the_textbook_filter_does():
    track = kalman.Track(0.0, ORIGIN, 12.0, kalman.Estimate(0.0, 100.0)).at(3.0)
    before, offsets = track.covariances.copy(), track.offsets.copy()
    row = np.array([0.6, 0.8, 2.8, 3.8, 0, 0, 0.02])
    track.observe(row, 9.0, 4.0)
    # The information form, which shares no step with the gain form.
    expected = np.linalg.inv(np.linalg.inv(before) + np.outer(row, row) / 4.0)
    assert block_diag(*track.covariances) == pytest.approx(block_diag(*expected), abs=1e-6)
    pulled = expected @ row * ((9.0 - offsets @ row) / 4.0)[:, None]
    assert track.offsets == pytest.approx(offsets + pulled)


def test_a_track_follows_a_circle_ahead_of_its_measurements():
    def place_m(time_s):
        return 220 * cmath.exp(1j * math.radians(2 * time_s))

    track = kalman.Track(0.0, ORIGIN.moved(place_m(0)), 12.0, kalman.Estimate(0.0, 100.0))
    for time_s in range(1, 30):
        track = track.at(time_s)
        error_m = track.place.offset_m(ORIGIN.moved(place_m(time_s)))
        track.observe(kalman.row({kalman.NORTH: 1}), error_m.real, 1.0)
        track.observe(kalman.row({kalman.EAST: 1}), error_m.imag, 1.0)
        track.settle()
    assert abs(track.sure_velocity_mps) == pytest.approx(220 * math.radians(2), abs=0.2)
    # A straight line would be 8.6 m off by then.
    assert abs(ORIGIN.offset_m(track.at(37).place) - place_m(37)) < 4


def test_a_turning_boat_is_held_by_advice_alone_and_its_speed_is_measured():
    flights = [fly(turning(seed, 80)) for seed in (101, 102, 103)]
    assert np.mean([errors_deg <= 0.5 for _, errors_deg in flights]) > 0.8
    for lines, _ in flights:
        assert {line["encounter"] for line in lines} - {None} == {1}
        assert lines[-1]["contacts"][0]["speed_mps"] == pytest.approx(7.72, abs=0.5)


def test_a_gimbal_that_lags_is_led():
    lines, errors_deg = fly(turning(101, 60, gimbal=GimbalLimits(lag_s=1.2)))
    assert np.median(errors_deg[-20:]) < 0.4
    assert lines[-1]["encounter"] == 1


@pytest.mark.parametrize(("bias_m", "sends_angles"), [(-25, True), (20, False)])
def test_a_cue_is_found_and_centred_with_a_wrong_altitude(bias_m, sends_angles):
    aircraft = Aircraft(
        alt_m=40,
        frames="profile",
        pose_rate_hz=2,
        operator_frames=0,
        alt_bias_m=bias_m,
        sends_angles=sends_angles,
    )
    cue = Designation(position_deg=Place(*BoatUnderWay.position_deg).moved(6 + 8j))
    lines, errors_deg = fly(Scenario(duration_s=100, aircraft=aircraft, designate=cue))
    assert np.median(errors_deg[-15:]) < 0.35
    assert lines[-1]["own"]["height_m"] == pytest.approx(40, abs=4)


def test_a_boat_under_way_that_vanishes_is_searched_for_and_keeps_its_encounter():
    scenario = turning(101, 60, faults=(Fault("empty_sea", 15, 12),))
    boat = dataclasses.replace(scenario.boat, turn_deg_per_s=0)
    lines, _ = fly(dataclasses.replace(scenario, boat=boat))
    assert any(line["contacts"][0]["state"] == "lost" for line in lines)
    assert all(line["antenna"] for line in lines)
    assert (lines[-1]["encounter"], lines[-1]["contacts"][0]["state"]) == (1, "tracked")


def test_a_camera_loses_no_looks_to_a_boat_that_reports_its_place():
    aircraft = Aircraft(frames="profile", pose_rate_hz=4, pointing="camera")
    boat = BoatUnderWay("launch", speed_mps=2, reports="position")
    lines, _ = fly(Scenario(duration_s=18, boat=boat, aircraft=aircraft))
    assert Counter(line["status"] for line in lines)["no_model"] >= len(lines) - 1


@pytest.mark.parametrize(("range_m", "same"), [(604, True), (655, False), (545, False)])
@pytest.mark.parametrize("gap", ["empty sea", "no frames"])
def test_after_a_gap_only_a_boat_in_the_same_place_keeps_the_evidence(range_m, same, gap):
    bench = tracking()
    for _ in range(37):
        if gap == "empty sea":
            bench.see({})
        else:
            bench.time_s += 1.48
    advice = [bench.see({range_m: 300}) for _ in range(8)][-1]
    assert (advice["contact"], advice["encounter"]) == ((1, 1) if same else (2, 2))
    assert (advice["looks"] > 8) == same


def test_the_spikes_of_a_rough_sea_are_no_rivals_and_add_no_length():
    bench, statuses = Bench(), Counter()
    for _ in range(40):
        # K-distributed with shape 0.5, and its tallest spikes 30 dB under the boat.
        sea = bench.rng.gamma(0.5, 2, 4000)
        power = (1 + sea * 100 / sea.max()) * bench.rng.gamma(16, 1 / 16, 4000)
        power[1590:1610] += 1e5
        angles = {"azimuth_deg": 90.0, "depression_deg": 1.43}
        advice = bench.send(Profile(sequence=1, power=power, range_bin_m=0.375, **angles))
        statuses[advice["status"]] += 1
    assert statuses["no_model"] >= 38
    assert advice["target"]["length_m"] == pytest.approx(7.5, abs=1.5)


def test_a_flash_that_hides_the_rest_of_a_boat_does_not_make_it_crowded():
    bench = Bench()
    parts = {595: 300, 601: 300, 607: 300}
    lines = [bench.see(parts | {595: level}) for level in [1e7] * 5 + [300] * 3]
    assert not {line["status"] for line in lines} & {"crowded", "ambiguous"}
    assert lines[-1]["looks"] >= 7


def test_the_pieces_of_a_ship_are_one_boat():
    ship = dict.fromkeys([580, 586, 592, 598, 620], 300)
    advice = [
        Bench().see(ship),
        Bench(target=TargetSettings(max_length_m=60)).see({580: 300, 620: 300}),
    ]
    assert [each["status"] for each in advice] == ["no_model"] * 2
    assert advice[0]["target"]["length_m"] == pytest.approx(43, abs=1)
    assert Bench().see({580: 300, 620: 300})["status"] == "ambiguous"


@pytest.mark.parametrize(("scene", "range_m"), [(BOAT | {930: 300}, None), (BOAT, 600)])
def test_boresight_does_not_guess_between_boats_that_an_error_of_altitude_would_swap(
    scene, range_m
):
    bench = Bench(own=Own(), designate=Designation(boresight=True))
    fix = Position(lat_deg=10.0, lon_deg=20.0, alt_m=25.0, north_mps=0.0, east_mps=0.0)
    bench.pipeline.handle(Received(1.0, "radar", native.encode_pose(fix, None)))
    advice = bench.see(scene)
    assert advice["range_m"] == pytest.approx(range_m, abs=3)
    assert advice["status"] == ("no_model" if range_m else "ambiguous")


def test_a_fast_radar_loses_a_boat_in_seconds_and_not_in_frames():
    bench = Bench(radar=Radar(frame_interval_s=0.05, chirp_interval_s=1e-3))

    def state_after(scene, frames):
        for _ in range(frames):
            bench.time_s -= 1.43
            advice = bench.see(scene)
        return advice["contacts"][0]["state"]

    assert [state_after(BOAT, 20), state_after({}, 40), state_after({}, 70)] == [
        "tracked",
        "tracked",
        "lost",
    ]
