import re
import struct
import zlib

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface import native
from nextlook.firmware_iface.framing import Deframer
from nextlook.firmware_iface.samples import Attitude, ClockMark, IfFrame, Position, Profile
from tests.support import ROOT, random_pieces

POSE = native.encode_pose(
    Position(time_s=1.5, lat_deg=-34.9, lon_deg=138.3, north_mps=1.0, east_mps=-2.0),
    Attitude(heading_deg=359.5, heading_ref="true"),
)


def decode(*pieces):
    decoder = native.NativeDecoder()
    return [sample for piece in pieces for sample in decoder.feed(piece)], decoder


def test_the_framing_is_as_specified():
    body = msgpack.packb({"type": "clock", "time_us": 7})
    length = struct.pack("<I", len(body))
    header = b"\xa5NL1" + length + struct.pack("<H", zlib.crc32(length) & 0xFFFF)
    wire = header + body + struct.pack("<I", zlib.crc32(body))
    assert decode(wire)[0] == [ClockMark(time_s=7e-6)]


def test_the_examples_in_the_manual_decode():
    text = (ROOT / "docs" / "native-protocol.md").read_text()
    samples, decoder = decode(*map(bytes.fromhex, re.findall(r"```hex\n(.*?)```", text, re.S)))
    clock, position, attitude, raw, profile = samples
    assert decoder.skipped_bytes == 0
    assert clock == ClockMark(time_s=1.0)
    assert (position.lat_deg, attitude.heading_deg) == (-34.5, 90)
    assert raw.samples.tolist() == [[1, -1], [2, -2]]
    assert profile.power == pytest.approx([1, 100, 0.1])


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.complex64])
def test_raw_frames_come_back_whole(dtype):
    values = np.arange(24).reshape(3, 8) * (1 - 2j if dtype is np.complex64 else -1)
    frame = IfFrame(sequence=9, time_s=2.25, azimuth_deg=10.5, samples=values.astype(dtype))
    ((decoded,), _) = decode(native.encode_frame(frame))
    assert (decoded.sequence, decoded.time_s, decoded.azimuth_deg) == (9, 2.25, 10.5)
    assert decoded.samples.tolist() == values.tolist()


def test_iq_in_int16_is_interleaved():
    data = struct.pack("<4h", 1, 2, -3, 4)
    message = {
        "type": "if",
        "sequence": 0,
        "chirps": 1,
        "iq": True,
        "format": "int16",
        "data": data,
    }
    assert decode(native.encode(message))[0][0].samples.tolist() == [[1 + 2j, -3 + 4j]]


@given(st.lists(st.binary(max_size=40), min_size=1, max_size=6), st.integers(0, 99))
def test_noise_and_splitting_change_nothing_but_the_count(noises, seed):
    stream = b"".join(noise + native.SYNC[: len(noise) % 5] + POSE for noise in noises)
    for pieces in ([stream], random_pieces(stream, seed, 30), [bytes([b]) for b in stream]):
        samples, decoder = decode(*pieces)
        assert samples == decode(POSE)[0] * len(noises)
        assert decoder.skipped_bytes == len(stream) - len(POSE) * len(noises)


def test_every_flipped_bit_loses_only_its_own_message():
    for bit in range(8 * len(POSE)):
        damaged = bytearray(POSE)
        damaged[bit // 8] ^= 1 << bit % 8
        assert decode(bytes(damaged) + POSE)[0] == decode(POSE)[0]


def test_a_frame_that_lost_its_tail_does_not_hold_back_the_next():
    frame = native.encode_frame(Profile(sequence=1, power=np.ones(50_000), range_bin_m=0.4))
    assert len(decode(frame[:1000], POSE)[0]) == 2


def test_a_length_over_the_limit_is_noise_at_once():
    length = struct.pack("<I", 2**31)
    deframer = Deframer(native.SYNC)
    header = native.SYNC + length + struct.pack("<H", zlib.crc32(length) & 0xFFFF)
    assert len(deframer.feed(header + POSE)) == 1


VALUES = st.one_of(
    st.none(),
    st.integers(-(2**63), 2**63),
    st.floats(),
    st.binary(max_size=16),
    st.sampled_from(["int16", "float32", "centi_db", "true", [], {}]),
)
KEYS = "sequence time_us chirps iq format data range_bin_m lat_deg lon_deg heading_deg heading_ref"


@given(
    st.sampled_from(["if", "profile", "pose", "clock", "other", 3]),
    st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=3),
)
def test_a_well_framed_message_of_any_content_gives_finite_samples_or_none(kind, changes):
    good = {"sequence": 1, "chirps": 1, "format": "float32", "data": bytes(8), "range_bin_m": 1}
    for sample in decode(native.encode({"type": kind} | good | changes))[0]:
        values = [getattr(sample, name) for name in sample.__dataclass_fields__]
        assert all(
            np.isfinite(each).all() for each in values if isinstance(each, float | np.ndarray)
        )


def test_a_heading_just_west_of_north_does_not_round_up_to_360():
    (attitude,) = native.NativeDecoder().feed(
        native.encode({"type": "pose", "heading_deg": -1e-30})
    )
    assert attitude.heading_deg == 0
