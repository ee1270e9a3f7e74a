import struct
from datetime import UTC, datetime

import pytest
from hypothesis import given
from pytest import approx
from scipy.spatial.transform import Rotation

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Attitude
from tests.support.messages import crc16_xmodem, vectornav_body, vectornav_packet
from tests.support.streams import (
    angles,
    decode,
    decode_every_way,
    edited,
    edited_fields,
    edits,
    field_edits,
    roll_pitch_heading,
    run,
    sentence,
    velocity,
)

YPR = struct.pack("<3f", -110, 5, -20)
LLA, NED = struct.pack("<3d", 51.5, -1.25, 150), struct.pack("<3f", 3, -4, 0.5)
YMR = "VNYMR,-110.000,+005.000,-020.000" + ",+00.1000" * 9
COMMON = {0: struct.pack("<Q", 2_500_000_000), 3: YPR, 5: bytes(12), 6: LLA, 7: NED, 12: b"\x06\0"}


def ins(status="0206"):
    return f"VNINS,100.5,2400,{status},-110.0,+5.0,-20.0,+51.5,-1.25,+150.0,+3,-4,+0.5,1.0,2.0,0.1"


def binary(groups):
    return vectornav_packet(vectornav_body(groups))


def test_ascii_and_binary_interleave():
    crc_mode = f"${YMR}*{crc16_xmodem(YMR.encode()):04X}\r\n".encode()
    texts = YMR, "VNRRG,08,-110,5,-20", "VNYPR,-110,5,-20,S0000,T1162704", "VNERR,0C"
    data = b"".join(sentence(text) + binary({0: {3: YPR}}) for text in texts) + crc_mode
    expected = Attitude(roll_deg=-20, pitch_deg=5, heading_deg=250, heading_ref="magnetic")
    assert decode_every_way("vectornav", data) == [expected] * 8
    assert run("vectornav", [data])[1] == 0
    assert decode("vectornav", crc_mode.replace(b"110", b"111")) == []


@given(angles)
def test_quaternions_against_scipy(angles_deg):
    quaternion = Rotation.from_euler("xyz", angles_deg, degrees=True).as_quat()
    packed = struct.pack("<4f", *quaternion)
    text = "VNQTN," + ",".join(f"{part:+.6f}" for part in quaternion)
    samples = decode(
        "vectornav", binary({0: {4: packed}}) + binary({4: {2: packed}}) + sentence(text)
    )
    assert list(map(roll_pitch_heading, samples)) == [approx(angles_deg, abs=0.01)] * 3


@pytest.mark.parametrize(
    ("data", "time_s"),
    [
        (sentence(ins()), datetime(2026, 1, 4, 0, 1, 22, 500_000, UTC).timestamp()),
        (binary({0: COMMON}), 2.5),
        (
            binary(
                {
                    1: {1: struct.pack("<Q", 7 * 10**9), 6: bytes(8), 9: b"\7"},
                    2: {4: bytes(4), 9: bytes(12)},
                    3: {3: b"\2", 13: bytes(28), 14: b"\2\0" + bytes(16)},
                    4: {1: YPR, 3: bytes(36)},
                    5: {0: b"\x06\0", 1: LLA, 3: bytes(12), 4: NED},
                }
            ),
            7,
        ),
    ],
    ids=["ascii", "common group", "five groups"],
)
def test_ins_solution(data, time_s):
    attitude, position = decode_every_way("vectornav", data, geoid_height_m=47)
    assert (*roll_pitch_heading(attitude), attitude.heading_ref) == (-20, 5, 250, "true")
    assert (position.lat_deg, position.lon_deg, position.alt_m) == (51.5, -1.25, 103)
    assert velocity(position) == (3, -4, -0.5)
    assert (attitude.time_s, position.time_s) == approx((time_s, time_s), abs=1e-5)
    assert decode("vectornav", data)[1].alt_m is None


@pytest.mark.parametrize(
    ("status", "heading_ref", "positions"),
    [("0080", "magnetic", 0), ("0004", "magnetic", 1), ("0002", "true", 1), ("0003", "true", 0)],
)
def test_ins_modes(status, heading_ref, positions):
    attitude, *rest = decode("vectornav", sentence(ins(status)))
    assert (attitude.heading_ref, len(rest)) == (heading_ref, positions)


def test_a_status_without_a_position_does_not_make_yaw_true():
    data = binary({0: {3: YPR, 12: b"\x02\0"}})
    assert decode("vectornav", data)[0].heading_ref == "magnetic"
    assert decode("vectornav", data, heading_ref="true")[0].heading_ref == "true"


def test_two_clocks_are_not_mixed():
    samples = decode("vectornav", binary({0: COMMON}) + sentence(ins()))
    assert [sample.time_s for sample in samples] == [2.5, 2.5, None, None]


@pytest.mark.parametrize(
    "text", [YMR[:-9], YMR + ",0", "VNYPR,10,95,0", "VNYPR,10,,0", "VNQTN,0,0,0,0", "GPYPR,1,2,3"]
)
def test_malformed_sentences(text):
    assert decode("vectornav", sentence(text)) == []


@pytest.mark.parametrize("options", [{"heading_ref": True}, {"geoid_height_m": float("nan")}])
def test_bad_options(options):
    with pytest.raises(InputError, match=f"option {next(iter(options))} "):
        make_decoder("vectornav", options)


@given(edits, field_edits)
def test_damage_under_a_good_checksum_stays_in_range(changes, field_changes):
    data = sentence(edited_fields(ins(), field_changes))
    data += vectornav_packet(edited(vectornav_body({0: COMMON}), changes))
    assert decode("vectornav", data + sentence("VNYPR,1,2,3"), geoid_height_m=0)[-1].roll_deg == 3
