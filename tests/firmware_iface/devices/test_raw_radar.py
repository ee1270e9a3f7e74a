import itertools
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.errors import InputError
from tests.support.streams import decode, decode_every_way, edited, edits, run

SYNC = bytes.fromhex("A55AC33C")
SMALL = {"sync": "A5 5A C3 3C", "chirps": 2, "samples_per_chirp": 4}
HEADER = SMALL | {
    "header_bytes": 20,
    "byte_order": "big",
    "sample_type": "float32",
    "sequence_offset": 4,
    "sequence_type": "uint16",
    "time_offset": 6,
    "time_type": "float64",
    "time_unit_s": 1e-3,
    "azimuth_offset": 14,
    "depression_offset": 16,
    "angle_type": "int16",
    "angle_unit_deg": 0.01,
}
WITH_HEADER = SYNC + struct.pack(">Hdhh2x8f", 513, 2500, -9000, 150, *range(8))


def frame(first=0, sync=SYNC):
    return sync + np.arange(first, first + 8, dtype="<i2").tobytes()


def firsts(data, **options):
    return [f.samples[0, 0] for f in decode_every_way("raw", data, **SMALL | options)]


@pytest.mark.parametrize(
    ("layout", "channels_alternate", "loops"),
    [
        ("chirp-major", "sample", "csr"),
        ("chirp-major", "chirp", "crs"),
        ("chirp-major", "frame", "rcs"),
        ("interleaved", "sample", "scr"),
        ("interleaved", "frame", "rsc"),
    ],
)
@given(
    st.sampled_from(["int8", "uint8", "int16", "uint16", "int32", "uint32", "float32"]),
    st.sampled_from(["little", "big"]),
    st.sampled_from(["real", "iq", "qi"]),
    st.integers(0, 1),
)
def test_every_layout(
    layout, channels_alternate, loops, sample_type, byte_order, components, channel
):
    counts = {"r": 2, "c": 3, "s": 5}
    truth = np.random.default_rng(1).integers(-100, 100, (2, 3, 5, 2))
    words = []
    for indices in itertools.product(*(range(counts[loop]) for loop in loops)):
        i, q = truth[tuple(indices[loops.index(loop)] for loop in "rcs")]
        words += {"real": [i], "iq": [i, q], "qi": [q, i]}[components]
    dtype = np.dtype(sample_type).newbyteorder(byte_order)
    zero = 2 ** (8 * dtype.itemsize - 1) if dtype.kind == "u" else 0
    (decoded,) = decode(
        "raw",
        SYNC + (np.array(words) + zero).astype(dtype).tobytes(),
        sync=SYNC.hex(),
        chirps=3,
        samples_per_chirp=5,
        channels=2,
        channel=channel,
        layout=layout,
        channels_alternate=channels_alternate,
        sample_type=sample_type,
        byte_order=byte_order,
        components=components,
    )
    assert (
        decoded.samples.tolist()
        == (truth[channel] @ [1, 0 if components == "real" else 1j]).tolist()
    )
    assert decoded.samples.dtype in (np.int16, np.float32, np.complex64)


@pytest.mark.parametrize(
    ("sample_type", "expected"), [("int16", [0, 2047, -2048, -1]), ("uint16", [-2048, -1, 0, 2047])]
)
def test_twelve_bits_in_sixteen(sample_type, expected):
    data = SYNC + struct.pack(">8H", *[0, 0x7FF, 0x800, 0xFFF] * 2)
    (decoded,) = decode(
        "raw", data, **SMALL, sample_type=sample_type, adc_bits=12, byte_order="big"
    )
    assert decoded.samples.tolist() == [expected] * 2


def test_header_fields():
    (decoded,) = decode("raw", WITH_HEADER, **HEADER)
    fields = decoded.sequence, decoded.time_s, decoded.azimuth_deg, decoded.depression_deg
    assert fields == (513, 2.5, -90, 1.5)
    assert [f.sequence for f in decode("raw", frame() * 3, **SMALL)] == [0, 1, 2]


def test_lost_bytes_are_noticed_without_a_trailer():
    for length in range(1, len(frame())):
        assert firsts(frame(1) + frame(2)[:length] + frame(3) + frame(4)) == [1, 3, 4]


def test_samples_that_spell_the_sync_word_are_kept():
    awkward = frame(1)[:8] + SYNC + frame(1)[12:]
    assert firsts(awkward + frame(2) + awkward) == [1, 2, 1]


def test_a_short_sync_word_waits_for_the_next_one():
    one, two = frame(1, b"\xaa\x55"), frame(2, b"\xaa\x55")
    assert firsts(b"\xaa\x55" + bytes(30) + one + two, sync="AA55") == [1, 2]
    decoder = make_decoder("raw", SMALL | {"sync": "AA55"})
    assert (len(decoder.feed(one)), len(decoder.feed(two[:2]))) == (0, 1)


def test_a_trailer_may_follow_bytes_that_are_not_read():
    data = frame(1) + b"xy\r\n" + frame(2) + b"xy\r\r" + frame(3) + b"zz\r\n"
    assert firsts(data, trailer="0D0A", trailer_bytes=4) == [1, 3]


def test_full_size_frames_in_small_pieces():
    truth = np.random.default_rng(0).integers(-(2**15), 2**15, (2, 16, 20_000), np.int16)
    data = b"noise" + b"".join(SYNC + burst.astype("<i2").tobytes() for burst in truth)
    pieces = (data[at : at + 4096] for at in range(0, len(data), 4096))
    frames, skipped_bytes = run("raw", pieces, sync=SYNC.hex(), chirps=16, samples_per_chirp=20_000)
    assert np.array_equal([f.samples for f in frames], truth) and skipped_bytes == 5


def test_impossible_samples_drop_the_frame():
    assert decode("raw", SYNC + b"\xff" * 32, **SMALL, sample_type="float32") == []
    assert decode("raw", SYNC + b"\xff" * 16, **SMALL, sample_type="uint16", adc_bits=12) == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sync": 1234}, "hex digits in quotes"),
        ({"sync": "A5A"}, "hex digits in quotes"),
        ({"sync": "00" * 65}, "at most 64 bytes"),
        ({"header_bytes": 3}, "header_bytes is 3"),
        ({"chirps": 2.0}, "chirps must be a whole number"),
        ({"chirps": 1000, "samples_per_chirp": 20_000}, "40,000,004 bytes; the limit is 16 MB"),
        ({"sample_type": "int12"}, "choose from int8"),
        ({"sample_type": "float32", "adc_bits": 12}, "needs an integer"),
        ({"channel": 1}, "channel is 1"),
        ({"layout": "interleaved", "channels_alternate": "chirp"}, "choose from sample, frame"),
        ({"header_bytes": 8, "time_offset": 5}, "past the end"),
        ({"time_unit_s": 0}, "time_unit_s is 0"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(InputError, match=cause):
        make_decoder("raw", SMALL | options)


@given(edits)
def test_damage_stays_in_range(changes):
    assert decode("raw", edited(WITH_HEADER, changes) + WITH_HEADER, **HEADER)[-1].sequence == 513


@pytest.mark.parametrize(
    ("turns", "channels_turn", "order"),
    [
        ("sample", "sample", (0, 2, 1, 3)),
        ("channels", "sample", (0, 2, 3, 1)),
        ("chirp", "chirp", (0, 1, 3, 2)),
    ],
)
def test_frames_without_a_sync_word_keep_every_channel(turns, channels_turn, order):
    words = np.arange(2 * 3 * 4 * 2, dtype="<i2").reshape(2, 3, 4, 2)
    options = {"chirps": 2, "samples_per_chirp": 4, "channels": 3, "components": "iq"}
    options |= {"components_alternate": turns, "channels_alternate": channels_turn}
    frames = decode_every_way("raw", 2 * words.transpose(order).tobytes() + b"odd", **options)
    assert [each.sequence for each in frames] == [0, 1]
    assert np.array_equal(frames[1].unpack(frames[1].samples)[:, 0], words @ [1, 1j])


def test_pairs_of_i_then_pairs_of_q():
    options = {"components_alternate": "pair", "channels_alternate": "chirp", "components": "iq"}
    data = np.arange(8, dtype="<i2").tobytes()
    (decoded,) = decode_every_way("raw", data, chirps=1, samples_per_chirp=4, **options)
    assert decoded.samples.tolist() == [[2j, 1 + 3j, 4 + 6j, 5 + 7j]]
