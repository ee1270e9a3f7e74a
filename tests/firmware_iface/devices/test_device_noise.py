"""The promises that every decoder keeps on a bad line."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface.decoder import make_decoder
from tests.support import messages
from tests.support.streams import comparable, decode, decode_every_way, run, sentence

ATTITUDE = messages.mavlink_attitude()
YPR = np.array([30, 2, -1], "<f4").tobytes()
RAW = {"sync": "A55AC33C", "trailer": "0D0A", "chirps": 2, "samples_per_chirp": 8}
# The decoder, its options and a good message.
CASES = {
    "mavlink 1": ("mavlink", {}, messages.mavlink(ATTITUDE, v1=True)),
    "mavlink 2": ("mavlink", {}, messages.mavlink(ATTITUDE)),
    "tlog": ("tlog", {}, bytes(range(8)) + messages.mavlink(ATTITUDE)),
    "nmea": ("nmea", {}, sentence("HEHDT,274.1,T").rstrip()),
    "vectornav ascii": ("vectornav", {}, sentence("VNYPR,+030.000,+002.000,-001.000").rstrip()),
    "vectornav binary": (
        "vectornav",
        {},
        messages.vectornav_packet(messages.vectornav_body({0: {3: YPR}})),
    ),
    "xsens": ("xsens", {}, messages.xsens(messages.xsens_item(0x2030, [1, 2, 3]))),
    "ti": ("ti-mmwave", {}, messages.ti_frame(range(1000, 1016))),
    "raw": ("raw", RAW, bytes.fromhex("A55AC33C") + bytes(range(32, 64)) + b"\r\n"),
}
every_decoder = pytest.mark.parametrize(("name", "options", "good"), CASES.values(), ids=CASES)


def garbage(good, size):
    rng = np.random.default_rng(0)
    false_starts = (good[: len(good) // 3] + rng.bytes(40) for _ in range(size // 40))
    return [
        rng.bytes(size),
        rng.integers(32, 127, size, np.uint8).tobytes(),
        b"".join(false_starts)[:size],
        *(bytes([byte]) * (size // 20) for byte in b"\0\xff\xfe\xfd\xfa$!A\n"),
    ]


@every_decoder
def test_garbage_gives_nothing_and_the_next_message_is_decoded(name, options, good):
    for noise in garbage(good, 60_000):
        assert decode(name, noise, **options) == []
        samples = decode(name, noise + good, **options)
        assert comparable(samples) == comparable(decode(name, good, **options)) != []


@every_decoder
def test_a_message_is_given_as_soon_as_its_last_byte_arrives(name, options, good):
    decoder = make_decoder(name, options)
    assert decoder.feed(good[:-1]) == []
    assert len(decoder.feed(good[-1:])) == 1


@every_decoder
def test_a_message_cut_anywhere_costs_only_its_own_bytes(name, options, good):
    expected = comparable(decode(name, good * 2, **options))
    for length in range(1, len(good)):
        samples, skipped_bytes = run(name, [good[:length] + good * 2], **options)
        assert (comparable(samples), skipped_bytes) == (expected, length)


@every_decoder
def test_feeding_goes_on_after_a_break(name, options, good):
    decoder = make_decoder(name, options)
    assert decoder.feed(good[:-3]) + decoder.finish() == []
    assert len(decoder.feed(good)) == 1


@every_decoder
def test_memory_is_bounded_when_a_message_never_ends(name, options, good):
    decoder = make_decoder(name, options)
    decoder.feed(good[: len(good) // 2])
    tracemalloc.start()
    for _ in range(500):
        decoder.feed(b"1" * 10_000)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 200_000


@every_decoder
@given(parts=st.lists(st.binary(max_size=12) | st.slices(100) | st.just(slice(None)), max_size=6))
def test_splitting_never_changes_the_answer(name, options, good, parts):
    data = b"".join(good[part] if isinstance(part, slice) else part for part in parts)
    decode_every_way(name, data, **options)
