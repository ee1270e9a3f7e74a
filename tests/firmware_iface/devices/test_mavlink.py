import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v20 import ardupilotmega as dialect
from pytest import approx
from scipy.spatial.transform import Rotation

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Attitude, ClockMark, Position, Vessel, VesselFacts
from tests.support import real_data
from tests.support.messages import mavlink, mavlink_attitude
from tests.support.streams import (
    angles,
    decode,
    decode_every_way,
    edited,
    edits,
    of_type,
    roll_pitch_heading,
    run,
    velocity,
)

# Counts of attitudes, positions with a fix and clock marks; the first and last of the first two.
CAPTURES = {
    "copter_2015.tlog": (
        (2829, 2833 - 149, 2812),
        [
            (44.918, 0.01319359, -0.00010097, -1.48159039),
            (816.291, -0.00790813, 0.02732868, -1.54333079),
        ],
        (816.146, -35.3623295, 149.1657436, 590.35, -0.13, 0.05, -0.03),
    ),
    "ardusub_2023.tlog": (
        (5245, 792, 792),
        [
            (689.235, -0.02430039, 0.02468785, -2.34799957),
            (952.866, -0.02217851, 0.00729827, -2.91510224),
        ],
        (952.75, 48.3861419, -124.6305723, 0.23, -0.05, -0.02, 0.24),
    ),
}


def heartbeat(kind=dialect.MAV_TYPE_QUADROTOR, autopilot=dialect.MAV_AUTOPILOT_PX4):
    return dialect.MAVLink_heartbeat_message(kind, autopilot, 0, 0, 0, 3)


def global_position(lat=515_000_000, lon=-12_500_000):
    return dialect.MAVLink_global_position_int_message(2000, lat, lon, 95_000, 0, 300, -400, 50, 0)


def gimbal(flags, quaternion=(1, 0, 0, 0)):
    return dialect.MAVLink_gimbal_device_attitude_status_message(
        0, 0, 7000, flags, quaternion, 0, 0, 0, 0
    )


def ais(flags, heading=9000, lat=515_000_000):
    return dialect.MAVLink_ais_vessel_message(
        235_000_001,
        lat,
        -12_500_000,
        8550,
        heading,
        420,
        0,
        0,
        0,
        5,
        5,
        2,
        2,
        b"",
        b"TERN",
        1,
        flags,
    )


def times_s(data, **options):
    return [sample.time_s for sample in decode("mavlink", data, **options)]


@pytest.mark.parametrize("name", CAPTURES)
def test_real_logs(name):
    counts, first_last, last_position = CAPTURES[name]
    data = real_data(f"captures/mavlink-tlog/{name}").read_bytes()
    samples = decode_every_way("tlog", data, bytewise_bytes=100_000)
    attitudes, positions, marks = (of_type(k, samples) for k in (Attitude, Position, ClockMark))
    assert (len(attitudes), len(positions), len(marks)) == counts
    for sample, (time_s, *radians) in zip((attitudes[0], attitudes[-1]), first_last, strict=True):
        assert (sample.time_s, sample.heading_ref) == (time_s, "true")
        assert roll_pitch_heading(sample) == approx(
            np.degrees(radians) + np.array([0, 0, 360]), abs=1e-5
        )
    last = positions[-1]
    assert (last.time_s, last.lat_deg, last.lon_deg, last.alt_m, *velocity(last)) == last_position


@given(angles, st.sampled_from([{}, {"v1": True}, {"signed": True}]))
def test_attitude_as_pymavlink_packs_it(angles_deg, wire):
    (sample,), skipped_bytes = run("mavlink", [mavlink(mavlink_attitude(1500, angles_deg), **wire)])
    assert roll_pitch_heading(sample) == approx(angles_deg, abs=1e-4)
    assert (sample.time_s, skipped_bytes) == (1.5, 0)


def test_angles_at_the_ends_of_their_ranges():
    message = dialect.MAVLink_attitude_message(0, math.pi, -math.pi / 2, -1e-30, 0, 0, 0)
    assert roll_pitch_heading(*decode("mavlink", mavlink(message))) == (180, -90, 0)


def test_position_needs_a_fix():
    (sample,) = decode("mavlink", mavlink(global_position(0, 0)) + mavlink(global_position()))
    assert (sample.lat_deg, sample.lon_deg, sample.alt_m) == (51.5, -1.25, 95)
    assert velocity(sample) == (3, -4, -0.5)


def test_locks_on_to_the_first_autopilot_and_keeps_it_through_a_reboot():
    decoder = make_decoder("mavlink", {})
    others = (
        mavlink(mavlink_attitude(1), (255, 1))
        + mavlink(heartbeat(dialect.MAV_TYPE_GCS, dialect.MAV_AUTOPILOT_INVALID), (255, 190))
        + mavlink(heartbeat(dialect.MAV_TYPE_ANTENNA_TRACKER), (2, 1))
        + mavlink(mavlink_attitude(2), (2, 1))
        + mavlink(heartbeat(dialect.MAV_TYPE_GIMBAL, dialect.MAV_AUTOPILOT_GENERIC), (7, 154))
        + mavlink(mavlink_attitude(3), (7, 154))
        + mavlink(dialect.MAVLink_system_time_message(0, 4), (255, 190))
    )
    assert (decoder.feed(others), decoder.vehicle) == ([], None)
    decoder.feed(mavlink(heartbeat(), (7, 50)) + mavlink(heartbeat(), (8, 1)))
    assert decoder.vehicle == (7, 50)
    data = others + mavlink(mavlink_attitude(5), (8, 1))
    data += b"".join(mavlink(mavlink_attitude(ms), (7, 50)) for ms in (900_000, 250))
    data += mavlink(dialect.MAVLink_system_time_message(0, 500), (7, 50))
    assert [sample.time_s for sample in decoder.feed(data)] == [900, 0.25, 0.5]


def test_a_heartbeat_corrects_a_lock_made_on_the_component_number():
    tracker = mavlink(heartbeat(dialect.MAV_TYPE_ANTENNA_TRACKER), (2, 1))
    both = mavlink(mavlink_attitude(2000), (2, 1)) + mavlink(mavlink_attitude(1000), (1, 1))
    assert times_s(both + tracker + both) == [2, 1]


def test_options_choose_the_sender():
    senders = {1000: (1, 1), 2000: (2, 1), 3000: (2, 154), 4000: (1, 154)}
    data = b"".join(mavlink(mavlink_attitude(ms), sender) for ms, sender in senders.items())
    assert times_s(data, system=2) == [2]
    assert times_s(data, component=154) == [3]
    assert times_s(data, system=1, component=154) == [4]
    assert make_decoder("mavlink", {"system": 3, "component": 1}).vehicle == (3, 1)


@pytest.mark.parametrize("options", [{"system": 0}, {"system": "1"}, {"component": True}])
def test_bad_options(options):
    with pytest.raises(InputError, match=f"option {next(iter(options))} "):
        make_decoder("mavlink", options)


def test_ais_validity():
    valid = dialect.AIS_FLAGS_VALID_COG | dialect.AIS_FLAGS_VALID_VELOCITY
    reports = (ais(valid), ais(0, heading=51_100), ais(valid, lat=910_000_000))
    place = {"mmsi": 235_000_001, "lat_deg": 51.5, "lon_deg": -1.25, "age_s": 1}
    assert decode("mavlink", b"".join(map(mavlink, reports))) == [
        Vessel(**place, heading_deg=90, course_deg=85.5, speed_mps=4.2),
        Vessel(**place),
    ]


@given(angles, st.sampled_from([(0, "nose"), (16, "north"), (64, "north"), (16 | 32, "nose")]))
def test_gimbal_against_scipy(angles_deg, frame):
    x, y, z, w = Rotation.from_euler("xyz", angles_deg, degrees=True).as_quat()
    message = gimbal(frame[0], (w, x, y, z))
    data = mavlink(heartbeat()) + b"".join(
        mavlink(message, s) for s in [(1, 1), (1, 154), (2, 154)]
    )
    relayed, own = decode("mavlink", data)
    assert (own.depression_deg, own.azimuth_deg) == approx(
        (-angles_deg[1], angles_deg[2]), abs=1e-3
    )
    assert (own.azimuth_from, own.time_s, relayed.time_s) == (frame[1], None, 7)


def test_a_long_false_start_delays_messages_but_loses_none():
    false_start = bytes([0xFD, 255, 0, 0, 0, 1, 1, 30, 0, 0])
    good = b"".join(mavlink(mavlink_attitude(1000 * second)) for second in range(12))
    samples = make_decoder("mavlink", {}).feed(false_start + good)
    assert [sample.time_s for sample in samples] == list(range(12))


@pytest.mark.parametrize(
    "header",
    [
        [0xFE, 255, 0, 1, 1, 30],
        [0xFD, 255, 2, 0, 0, 1, 1, 30, 0, 0],
        [0xFD, 255, 0, 0, 0, 1, 1, 30, 0, 200],
    ],
    ids=["too long for its id", "unknown flag", "unknown id"],
)
def test_an_impossible_header_delays_nothing(header):
    assert len(make_decoder("mavlink", {}).feed(bytes(header) + mavlink(mavlink_attitude()))) == 1


def test_no_flipped_bit_gets_through():
    packet = mavlink(mavlink_attitude())
    for bit in range(8 * len(packet)):
        damaged = (int.from_bytes(packet) ^ 1 << bit).to_bytes(len(packet))
        assert decode("mavlink", damaged) == []


@pytest.mark.parametrize("message", [mavlink_attitude(), global_position(), gimbal(16), ais(6)])
@given(edits)
def test_damage_under_a_good_checksum_stays_in_range(message, changes):
    packet = mavlink(message)
    body = packet[1:10] + edited(packet[10:-2], changes)
    crc = dialect.x25crc(body + bytes([message.crc_extra])).crc
    data = mavlink(heartbeat()) + b"\xfd" + body + crc.to_bytes(2, "little")
    assert times_s(data + mavlink(mavlink_attitude(123_000)))[-1] == 123


def test_another_dialects_message_is_not_noise_unless_it_is_damaged():
    body = bytes([4, 0, 0, 0, 1, 1, 0x34, 0x12, 0x0F]) + b"data"
    for extra in (0, 77, 255):
        crc = dialect.x25crc(body + bytes([extra])).crc.to_bytes(2, "little")
        start = mavlink(heartbeat()) + b"\xfd" + body
        assert run("mavlink", [start + crc + mavlink(mavlink_attitude())])[1] == 0
        assert run("mavlink", [start[:-1] + b"!" + crc])[1] == 16


def test_an_ais_vessels_name_and_size():
    flags = dialect.AIS_FLAGS_VALID_NAME | dialect.AIS_FLAGS_VALID_DIMENSIONS
    _, facts = decode("mavlink", mavlink(ais(flags)))
    assert facts == VesselFacts(mmsi=235_000_001, name="TERN", length_m=10, beam_m=4)


@pytest.mark.parametrize(
    ("estimator", "state", "usable"),
    [
        (None, dialect.MAV_STATE_CRITICAL, False),
        # A low battery, with a good fix.
        (dialect.MAVLink_ekf_status_report_message(831, 0, 0, 0, 0, 0), 5, True),
        (dialect.MAVLink_ekf_status_report_message(167, 0, 0, 0, 0, 0), 4, False),
        (dialect.MAVLink_ekf_status_report_message(831 | 32768, 0, 0, 0, 0, 0), 4, False),
        (dialect.MAVLink_estimator_status_message(0, 0b1111, *[0] * 8), 4, False),
        (dialect.MAVLink_estimator_status_message(0, 0b1011_1111, *[0] * 8), 5, True),
    ],
)
def test_the_autopilots_word_on_its_position(estimator, state, usable):
    beat = dialect.MAVLink_heartbeat_message(2, 3, 0, 0, state, 3)
    messages = [heartbeat(), estimator, beat]
    (word,) = decode("mavlink", b"".join(mavlink(each) for each in messages if each))
    assert word.usable == usable and word.trouble


def test_utc_is_kept_once_the_autopilot_knows_it():
    times = [dialect.MAVLink_system_time_message(us, 5000) for us in (0, 10**8, 18 * 10**14)]
    marks = decode("mavlink", b"".join(map(mavlink, [heartbeat(), *times])))
    assert [each.utc_s for each in marks] == [None, None, 1.8e9]
