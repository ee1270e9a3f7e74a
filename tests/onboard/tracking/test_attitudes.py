"""Compasses, gimbals and clocks that disagree, or do not mean what they say."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from nextlook.firmware_iface.samples import Attitude, Gimbal, Position, RadarFrame
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place, toward
from nextlook.onboard.config import Antenna, Config, Input
from nextlook.onboard.core.clock import Timeline
from nextlook.onboard.tracking.navigation import Navigation
from tests.support.streams import decode, sentence

OWN, BOAT = Input("own"), Input("boat", role="target", decoder="nmea")
FRAME = RadarFrame(sequence=0)


def airframe_deg(time_s, seed):
    """From level into a cruise, with gusts and a turn."""
    phases = np.random.default_rng(seed).uniform(0, 6, 3)
    growth = min(time_s / 2, 1)
    roll = 12 * growth * np.sin(0.5 * time_s + phases[0])
    pitch = growth * (-18 + 8 * np.sin(0.7 * time_s + phases[1]))
    return np.array([roll, pitch, 60 * phases[2] + 40 * np.sin(0.4 * time_s)])


def report_deg(kind, lean_deg, azimuth_deg, depression_deg):
    """The roll, pitch and yaw that each kind of mount reports."""
    if kind == "stabilised":
        return 0.0, -depression_deg, azimuth_deg - lean_deg[2]
    beam = Rotation.from_euler("ZY", [azimuth_deg, -depression_deg], True)
    airframe = Rotation.from_euler("xyz", lean_deg, True)
    angles_deg = (airframe.inv() * beam).as_euler("xyz", True)
    if kind == "servo":
        return angles_deg
    angles_deg[0] = 0.0
    if kind == "servo without roll":
        return angles_deg
    rolled = airframe * Rotation.from_euler("xyz", angles_deg, True)
    return rolled.as_euler("xyz", True) - [0, 0, lean_deg[2]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "kind", ["stabilised", "stabilised without roll", "servo", "servo without roll"]
)
def test_the_beam_is_right_between_reports_whatever_the_mount(kind, seed):
    navigation, errors_deg = Navigation(Config()), []

    def beam_deg(time_s):
        return 120.0 * seed + 8 * time_s, 3 + np.sin(0.2 * time_s)

    for step in range(300):
        lean_deg = airframe_deg(time_s := step / 20, seed)
        navigation.add(OWN, time_s, Attitude(None, *lean_deg[:2], lean_deg[2] % 360, "true"))
        if step % 4 == 0:
            roll, pitch, yaw = report_deg(kind, lean_deg, *beam_deg(time_s))
            angles = {"azimuth_deg": yaw % 360, "depression_deg": -pitch, "roll_deg": roll}
            navigation.add(OWN, time_s, Gimbal(azimuth_from="nose", **angles))
            if time_s > 3:
                found = navigation.pointing(FRAME, time_s - 0.1)
                errors_deg.append(
                    np.subtract((found.azimuth_deg, found.depression_deg), beam_deg(time_s - 0.1))
                )
    assert np.abs(signed_deg(np.array(errors_deg))).max() < 0.05


def test_a_cameras_gimbal_is_never_taken_for_the_antennas():
    def azimuth_deg(gimbals, **antenna):
        navigation = Navigation(Config(antenna=Antenna(**antenna)))
        for number, each in gimbals.items():
            report = Gimbal(
                azimuth_deg=each, depression_deg=2, azimuth_from="north", gimbal_id=number
            )
            navigation.add(OWN, 0.0, report)
        pointing = navigation.pointing(FRAME, 0.0)
        return pointing.azimuth_deg if pointing else navigation.faults()

    assert azimuth_deg({1: 10}, azimuth_deg=90) == 90
    assert azimuth_deg({1: 10, 2: 200}, gimbal_id=2) == 200
    assert azimuth_deg({1: 10}, gimbal_id=2) == ["gimbal 2 does not report; heard 1"]
    assert azimuth_deg({1: 10, 2: 200}) == ["gimbals 1, 2 report; set antenna.gimbal_id"]
    # One gimbal, heard itself and through the autopilot.
    assert azimuth_deg({154: 11, 1: 10}) == 10


@pytest.mark.parametrize(("magnetic_deg", "complaints"), [(82, 1), (63, 0)])
def test_the_better_compass_is_used_until_it_stops(magnetic_deg, complaints):
    navigation = Navigation(Config({"boat": BOAT}))
    fluxgate, gyro = sentence(f"HCHDG,{magnetic_deg},,,8.0,E"), sentence("HEHDT,70.0,T")
    for step in range(100):
        for sample in decode("nmea", fluxgate + gyro * (step < 50)):
            navigation.add(BOAT, step / 10, sample)
        if step == 40:
            assert navigation.report(3.8, None, None).heading_deg == pytest.approx(70)
            fault = "boat HCHDG differs by 20° from boat HEHDT, which is used"
            assert navigation.faults() == [f"target compasses disagree: {fault}"] * complaints
    assert navigation.report(9.8, None, None).heading_deg == pytest.approx(magnetic_deg + 8)
    assert navigation.faults() == []


@pytest.mark.parametrize("course_deg", [0, 100, 200, 315])
def test_a_yaw_from_east_is_not_taken_for_a_heading(course_deg):
    for heading_deg, used in ((course_deg + 8, True), (90 - course_deg, False)):
        navigation, velocity_mps = Navigation(Config()), toward(course_deg, 4)
        navigation.add(BOAT, 0.0, Position(1.0, 2.0, None, 0, velocity_mps.real, velocity_mps.imag))
        navigation.add(BOAT, 0.0, Attitude(heading_deg=heading_deg % 360, heading_ref="true"))
        assert (navigation.report(0.0, None, None).heading_deg is not None) == used
        assert bool(navigation.faults()) != used


def test_a_position_that_repeats_under_a_changing_velocity_goes_stale():
    navigation, rng = Navigation(Config()), np.random.default_rng(0)
    for up_mps, start_s, stale in ((0, 0, False), (-1.5, 60, True)):
        for time_s in start_s + np.arange(0, 60, 0.1):
            velocity_mps = rng.normal([0, 0, up_mps], 0.05)
            navigation.add(OWN, time_s, Position(1.0, 2.0, None, 30.0, *velocity_mps))
        assert (navigation.own(time_s) is None) == bool(navigation.warnings(time_s)) == stale
    navigation.add(OWN, 120, Position(*Place(1.0, 2.0).moved(1), None, 30.0, 0, 0, 0))
    assert navigation.own(120) and not navigation.warnings(120)


@pytest.mark.parametrize("wrong_s", [18, -1024 * 604_800, -315_964_782])
def test_a_device_with_the_wrong_date_misplaces_nothing(wrong_s):
    timeline = Timeline()
    for now_s in range(30):
        for port, error_s in (("gps", 0), ("ahrs", wrong_s)):
            timeline.observe(port, "Position", 1.8e9 + now_s + error_s, now_s)
    assert timeline.host_s("gps", 1.8e9 + 29) == pytest.approx(29)
    assert timeline.host_s("ahrs", 1.8e9 + 29 + wrong_s) == pytest.approx(29)
