import numpy as np
import pytest

from nextlook.onboard.dsp.front_end import range_profile
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.flights.calibrate import UNIT_RANGE_M
from nextlook.trainer.sim.boats import DESIGNS, PointBoat
from nextlook.trainer.sim.echo import Echo, Sea, View
from nextlook.trainer.sim.target import Scatterers
from nextlook.trainer.world.scenario import Aircraft
from nextlook.trainer.world.vehicles import Drone

RADAR = Radar()


class Point:
    def __init__(self, *position_m):
        self.position_m = position_m or (0, 0, 0)

    def scatterers(self, aspect_deg, depression_deg):
        return Scatterers(np.array([self.position_m], float), np.ones(1))


def mean_profile(target, view, bins, looks=300):
    rng = np.random.default_rng(0)
    return np.mean(
        [Echo(RADAR, Sea(0), target, view, rng).profile(bins) for _ in range(looks)], axis=0
    )


def test_simulated_profiles_are_what_the_front_end_makes_of_simulated_samples():
    view, bins = View(30, 600, 1.4, rate_mps=-8, curvature_mps2=0.5), range(1420, 1580)
    echo = Echo(RADAR, Sea(0.3), PointBoat(DESIGNS["cabin"]), view, np.random.default_rng(0))
    walk_bins = (-8 + RADAR.coupling_s * 0.5) * 0.02 / RADAR.range_bin_m
    raw, formed = range_profile(echo.if_samples(), walk_bins, bins), echo.profile(bins)
    strong = formed > formed.max() / 30
    assert np.abs(10 * np.log10(raw / formed))[strong].mean() < 0.5
    assert np.median(raw) == pytest.approx(np.median(formed), rel=0.15)


def test_power_follows_range_and_beam_in_calibrated_units():
    def energy(range_m, error_deg=0j):
        middle = round(range_m / RADAR.range_bin_m)
        view = View(0, range_m, 1, pointing_error_deg=error_deg)
        return mean_profile(Point(), view, range(middle - 4, middle + 5)).sum()

    assert energy(300) / energy(600) == pytest.approx(16, rel=0.02)
    assert energy(300, 0.5) / energy(300) == pytest.approx(0.25, rel=0.02)
    assert 10 * np.log10(energy(600) / 1.5 / (UNIT_RANGE_M / 600) ** 4) == pytest.approx(0, abs=1)


@pytest.mark.parametrize(("aspect_deg", "nearer_m"), [(0, 6), (90, 3), (180, -6), (270, -3)])
def test_aspect_0_is_the_bow_and_90_starboard(aspect_deg, nearer_m):
    bins = range(1560, 1640)
    peak = mean_profile(Point(6, -3, 0), View(aspect_deg, 600, 0), bins, 3).argmax()
    assert bins[peak] * RADAR.range_bin_m == pytest.approx(600 - nearer_m, abs=0.3)


def test_the_cabin_hides_what_lies_behind_it():
    def hidden(design, depression_deg):
        return (PointBoat(DESIGNS[design]).scatterers(0, depression_deg).rcs_m2 == 0).sum()

    assert hidden("cabin", 1) > hidden("cabin", 60)
    assert hidden("dinghy", 1) == 0


def test_the_aircraft_keeps_its_limits_and_stops_on_its_waypoint():
    drone = Drone(Aircraft())
    drone.waypoint_m = 600 + 500j
    for frame in range(50):
        drone.steer(1.48 * frame, 1.48)
        state = drone.state(1.48 * (frame + 1))
        assert abs(state.velocity_mps) <= 15.001
        assert abs(state.acceleration_mps2) <= 3.001
    assert state.position_m == pytest.approx(600 + 500j, abs=0.5)
