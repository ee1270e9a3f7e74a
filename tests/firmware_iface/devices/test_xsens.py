import struct
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

from nextlook.firmware_iface.samples import Attitude, Position
from tests.support import real_data
from tests.support.messages import xsens
from tests.support.messages import xsens_item as item
from tests.support.streams import (
    angles,
    decode,
    decode_every_way,
    edited,
    edits,
    of_type,
    roll_pitch_heading,
    velocity,
)

# Positions, the last sample time, and the first and last roll, pitch and yaw, all in ENU.
CAPTURES = {
    "1_float32": (
        76,
        51712623,
        (-99.461823, 0.133054, -179.190598),
        (-99.579399, 0.103859, -179.078613),
    ),
    "2_fp1220": (
        88,
        51723766,
        (-99.764153, -0.239947, 178.621353),
        (-99.649956, -0.157213, 178.718246),
    ),
    "3_fp1632": (
        74,
        51734922,
        (-99.520187, -0.357785, 177.873642),
        (-99.610840, -0.132641, 177.951950),
    ),
    "4_float64": (
        93,
        51746062,
        (-99.496803, -0.033391, 179.805862),
        (-99.552757, -0.438422, 179.977722),
    ),
}
FLIP = np.diag([1, -1, -1])
# By axes code: the matrix from north-east-down, and the one from the body's forward-right-down.
AXES = {
    0: (np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]]), FLIP),
    4: (np.eye(3),) * 2,
    8: (FLIP, FLIP),
}
EULER, LAT_LON = item(0x2034, [1, 2, 3]), item(0x5043, [51.5, -1.25])


@pytest.mark.parametrize("name", CAPTURES)
def test_real_captures(name):
    position_count, last_ticks, *first_last = CAPTURES[name]
    samples = decode_every_way(
        "xsens", real_data(f"captures/xsens/mtig710_{name}.bin").read_bytes()
    )
    attitudes, positions = of_type(Attitude, samples), of_type(Position, samples)
    assert (len(attitudes), len(positions)) == (95, position_count)
    assert attitudes[-1].time_s == last_ticks / 1e4
    for sample, (roll, pitch, yaw) in zip((attitudes[0], attitudes[-1]), first_last, strict=True):
        assert roll_pitch_heading(sample) == approx((roll, -pitch, (90 - yaw) % 360), abs=1e-5)


@pytest.mark.parametrize("axes", AXES)
@given(angles, st.integers(0, 3))
def test_every_format_and_axes_against_scipy(axes, angles_deg, number_format):
    world, body = AXES[axes]
    in_ned = Rotation.from_euler("xyz", angles_deg, degrees=True).as_matrix()
    rotation = Rotation.from_matrix(world @ in_ned @ body)
    flags = axes | number_format
    data = xsens(item(0x2030 | flags, rotation.as_euler("xyz", degrees=True)))
    data += xsens(
        item(0x2010 | flags, np.roll(rotation.as_quat(), 1))
        + item(0x5040 | flags, [-33.75, 151.25])
        + item(0x5010 | flags, [-2.5])
        + item(0xD010 | flags, world @ [3, -4, 0.5])
    )
    *attitudes, position = decode("xsens", data)
    assert list(map(roll_pitch_heading, attitudes)) == [approx(angles_deg, abs=0.01)] * 2
    assert (position.lat_deg, position.lon_deg, position.alt_m) == (-33.75, 151.25, -2.5)
    assert velocity(position) == (3, -4, -0.5)


def test_north_is_unknown_unless_configured():
    assert decode("xsens", xsens(EULER))[0].heading_ref == "unknown"
    assert decode("xsens", xsens(EULER), heading_ref="true")[0].heading_ref == "true"


def test_long_messages_and_unknown_items():
    assert len(decode_every_way("xsens", xsens(item(0x7020, bytes(250)) + EULER))) == 1


def test_utc_is_the_time_when_it_is_valid_and_there_is_no_sample_clock():
    def time_s(flags):
        utc = item(0x1010, struct.pack(">IH6B", 250_000_000, 2026, 3, 4, 5, 6, 7, flags))
        return decode("xsens", xsens(utc + EULER))[0].time_s

    assert time_s(7) == datetime(2026, 3, 4, 5, 6, 7, 250_000, UTC).timestamp()
    assert time_s(1) is None


def test_position_needs_a_fix():
    assert decode("xsens", xsens(LAT_LON + item(0xE020, b"\0\0\0\3"))) == []
    assert len(decode("xsens", xsens(LAT_LON + item(0xE010, b"\7")))) == 1


def test_ellipsoid_height_needs_the_geoid():
    fix = xsens(LAT_LON + item(0x5020, [150]))
    solution = bytes(20) + b"\3" + bytes(11) + struct.pack(">ii", 149_000, 102_000) + bytes(54)
    samples = decode("xsens", fix + xsens(item(0x7010, solution)) + fix)
    assert [sample.alt_m for sample in samples] == [None, 103]
    assert decode("xsens", fix, geoid_height_m=50)[0].alt_m == 100


@pytest.mark.parametrize(
    "payload",
    [
        EULER + b"\x10",
        EULER[:-1],
        item(0x2030, [1, 2]),
        item(0x2030, [1, 2, 1e6]),
        item(0x2030, [1, 91, 3]),
        item(0x203C, [1, 2, 3]),
        item(0x2010, [1, 1, 0, 0]),
        EULER + item(0x5040, [95, 0]),
    ],
)
def test_a_good_sum_is_not_enough(payload):
    assert decode("xsens", xsens(payload)) == []


def test_a_message_that_ran_into_the_next_is_refused_whatever_the_sum():
    good = xsens(item(0x2034, [4, 5, 6]))
    for filler in range(256):
        cut = xsens(EULER + item(0x4020, bytes([filler] * 11 + [0])))[:-6]
        assert [sample.roll_deg for sample in decode("xsens", cut + good)] == [4]


@given(edits, st.integers(0, 3))
def test_damage_under_a_good_checksum_stays_in_range(changes, number_format):
    numbers = {0x2030: [1, 2, 3], 0x5040: [51, -1], 0x5010: [9], 0xD010: [1, 2, 3]}
    payload = item(0x1010, struct.pack(">IH6B", 0, 2026, 3, 4, 5, 6, 7, 7))
    payload += b"".join(item(kind | number_format, numbers[kind]) for kind in numbers)
    assert decode("xsens", xsens(edited(payload, changes)) + xsens(EULER))[-1].heading_deg == 3
