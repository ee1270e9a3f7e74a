import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from nextlook.firmware_iface.samples import Attitude, Gimbal, Position, RadarFrame, Vessel
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place, bearing_deg, euler_deg, rotation
from nextlook.onboard.config import Antenna, Config, Input
from nextlook.onboard.core.clock import Timeline
from nextlook.onboard.tracking.navigation import Navigation

OWN, TARGET = Input("own"), Input("boat", role="target")
HERE = Place(50.0, 179.999)


def earth_centred_m(place):
    lat, lon = np.radians(place)
    radius_m = 6_378_137 / np.sqrt(1 - 0.00669437999014 * np.sin(lat) ** 2)
    return radius_m * np.array(
        [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), 0.99330562 * np.sin(lat)]
    )


def test_offsets_agree_with_the_ellipsoid_across_the_date_line():
    there = HERE.moved(-1500 + 2000j)
    assert there.lon_deg < -179
    assert np.linalg.norm(earth_centred_m(there) - earth_centred_m(HERE)) == pytest.approx(
        2500, abs=0.01
    )
    assert HERE.offset_m(there) == pytest.approx(-1500 + 2000j, abs=0.01)
    assert bearing_deg(HERE.offset_m(Place(50.0, 179.99))) == pytest.approx(270)


def test_rotations_are_scipys():
    assert rotation(10, -20, 250) == pytest.approx(
        Rotation.from_euler("ZYX", [250, -20, 10], True).as_matrix()
    )
    assert euler_deg(rotation(10, -20, 250)) == pytest.approx((10, -20, 250))


def worst_error_s(device_s, settle_s=1.0):
    """A 50 Hz device behind a USB adapter that hands its messages over every 16 ms."""
    timeline, errors = Timeline(), []
    for true_s in np.arange(0, 120, 0.02):
        timeline.observe("port", "Position", device_s(true_s), np.ceil(true_s / 0.016) * 0.016)
        if true_s % 60 > settle_s:
            errors.append(abs(timeline.host_s("port", device_s(true_s)) - true_s))
    return max(errors)


@pytest.mark.parametrize(
    "device_s",
    [
        lambda t: t + 500,
        lambda t: t * 1.0001,
        lambda t: t * 0.9999,
        lambda t: (t + 4234.967296) % 4294.967296,
        lambda t: t + 1.8e9 * (t >= 60),
        lambda t: t + 1.8e9 - 18 * (t >= 60),
        lambda t: t + 1.8e9 - 1 * (t >= 60),
    ],
    ids=["steady", "fast", "slow", "wraps", "gps lock", "leap seconds", "one second back"],
)
def test_device_clocks_map_onto_the_hosts(device_s):
    assert worst_error_s(device_s) < 0.004


def test_devices_that_stamp_utc_share_the_quickest_ones_offset():
    timeline = Timeline()
    timeline.observe("ahrs", "Position", 1.8e9 + 10, 10.001)
    timeline.observe("radar", "Profile", 1.8e9 + 9, 10.2)
    assert timeline.host_s("radar", 1.8e9 + 9) == pytest.approx(9.001)


def fix(offset_m, **fields):
    place = HERE.moved(offset_m)
    return Position(lat_deg=place.lat_deg, lon_deg=place.lon_deg, **fields)


def test_own_motion_is_that_at_capture_time_and_goes_stale():
    navigation = Navigation(Config())
    for time_s in np.arange(0, 3, 0.2):
        navigation.add(OWN, time_s, fix(time_s**2, north_mps=2 * time_s, east_mps=0.0))
    own = navigation.own(1.5)
    assert HERE.offset_m(own.place) == pytest.approx(2.25, abs=1e-3)
    assert (own.velocity_mps, own.acceleration_mps2) == pytest.approx((3, 2))
    assert navigation.own(5.0) is None


def test_velocity_comes_from_two_fixes_where_none_is_sent():
    navigation = Navigation(Config())
    navigation.add(OWN, 0.0, fix(0))
    assert navigation.own(0.0) is None
    navigation.add(OWN, 1.0, fix(12j))
    assert navigation.own(1.0).velocity_mps == pytest.approx(12j, abs=1e-3)


def heading_deg(source, *attitudes):
    navigation = Navigation(Config())
    for index, attitude in enumerate(attitudes):
        navigation.add(source, index / 58, attitude)
    return navigation.report(0.0, None, None).heading_deg, navigation.faults()


def test_headings_are_averaged_on_the_circle():
    attitudes = [Attitude(heading_deg=each, heading_ref="true") for each in (356, 2, 358, 4)]
    assert signed_deg(heading_deg(TARGET, *attitudes)[0]) == pytest.approx(0, abs=1e-6)


def test_magnetic_is_never_taken_for_true():
    magnetic = Attitude(heading_deg=355.0, heading_ref="magnetic")
    assert heading_deg(TARGET, magnetic) == (
        None,
        ["target heading is not used: set variation_deg"],
    )
    assert heading_deg(TARGET, Attitude(heading_deg=1.0))[0] is None
    assert heading_deg(Input("", role="target", heading_ref="true"), magnetic)[0] is None
    assert heading_deg(Input("", role="target", variation_deg=8), magnetic)[0] == pytest.approx(3)


def test_a_sensor_on_its_side_and_turned_gives_the_boats_heading():
    mount = Rotation.from_euler("ZYX", [90, 0, -90], True)
    yaw, pitch, roll = (Rotation.from_euler("ZYX", [40, 5, 10], True) * mount).as_euler("ZYX", True)
    sensor = Attitude(roll_deg=roll, pitch_deg=pitch, heading_deg=yaw % 360, heading_ref="true")
    assert heading_deg(Input("", role="target", mount_deg=(-90, 0, 90)), sensor)[
        0
    ] == pytest.approx(40)


def test_antenna_angles_from_the_airframe_or_a_gimbal_become_true():
    navigation = Navigation(Config(antenna=Antenna("body")))
    starboard = RadarFrame(sequence=0, azimuth_deg=90.0, depression_deg=2.0)
    assert navigation.pointing(starboard, 0.0) is None
    navigation.add(
        OWN, 0.0, Attitude(roll_deg=10.0, pitch_deg=0.0, heading_deg=300.0, heading_ref="true")
    )
    pointing = navigation.pointing(starboard, 0.0)
    assert (pointing.azimuth_deg, pointing.depression_deg) == pytest.approx((30, 12))
    navigation.add(OWN, 0.0, Gimbal(azimuth_deg=70.0, depression_deg=3.0, azimuth_from="nose"))
    pointing = navigation.pointing(RadarFrame(sequence=0), 0.0)
    assert (pointing.azimuth_deg, pointing.depression_deg) == pytest.approx((10, 3))


def test_an_ais_vessel_is_matched_by_position_or_chosen_by_mmsi():
    navigation = Navigation(Config())
    for mmsi, offset_m, age_s in ((1, 0, 0), (2, 300, 0), (3, 320, 0), (4, 900, 120)):
        lat_deg, lon_deg = HERE.moved(offset_m)
        vessel = Vessel(
            mmsi=mmsi, lat_deg=lat_deg, lon_deg=lon_deg, heading_deg=10.0 * mmsi, age_s=age_s
        )
        navigation.add(OWN, 0.0, vessel)
    assert navigation.report(1.0, None, HERE.moved(15j)).heading_deg == 10
    assert navigation.report(1.0, None, HERE.moved(310)).mmsi is None
    assert navigation.report(1.0, 3, None).heading_deg == 30
    assert navigation.report(1.0, 4, None).motion is None
