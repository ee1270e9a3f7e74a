"""What the tests of every decoder share: feeding it, and the promises that all samples keep."""

import dataclasses
import math

import numpy as np
from hypothesis import strategies as st

from nextlook.firmware_iface.decoder import make_decoder
from tests.support import random_pieces

RANGES = {
    "roll_deg": (-180, 180),
    "pitch_deg": (-90, 90),
    "depression_deg": (-90, 90),
    "heading_deg": (0, math.nextafter(360, 0)),
    "course_deg": (0, math.nextafter(360, 0)),
    "azimuth_deg": (-360, 360),
    "lat_deg": (-90, 90),
    "lon_deg": (-180, 180),
    "alt_m": (-1e5, 1e5),
    **dict.fromkeys(("north_mps", "east_mps", "up_mps", "speed_mps"), (-1e3, 1e3)),
}

angles = st.tuples(st.floats(-179, 179), st.floats(-85, 85), st.floats(0.5, 359.5))
# Where to overwrite a message, and with what. The runs spell NaN, infinity and huge numbers.
edits = st.lists(
    st.tuples(
        st.integers(0, 1000),
        st.binary(min_size=1, max_size=4)
        | st.sampled_from([b"\xff" * 8, b"\0" * 8, b"\x7f\x80\0\0\x80\x7f", b"\x7f" * 8]),
    ),
    min_size=1,
    max_size=3,
)
# Which field of a sentence to replace, and with what.
field_edits = st.lists(
    st.tuples(
        st.integers(0, 30),
        st.sampled_from(
            ["", "nan", "inf", "-1e999", "1e300", "9" * 30, "-5", "N", "1,2", "0.", " "]
        )
        | st.text("0123456789.-+AEVW", max_size=12),
    ),
    min_size=1,
    max_size=3,
)


def edited(data, changes):
    data = bytearray(data)
    for at, new in changes:
        at %= len(data)
        data[at : at + len(new)] = new[: len(data) - at]
    return bytes(data)


def edited_fields(text, changes):
    address, *fields = text.split(",")
    for at, new in changes:
        fields[at % len(fields)] = new
    return ",".join([address, *fields])


def sentence(text, start="$"):
    return f"{start}{text}*{np.bitwise_xor.reduce(list(text.encode())):02X}\r\n".encode()


def run(name, pieces, **options):
    """The samples, each checked to be in range, and the count of skipped bytes."""
    decoder = make_decoder(name, options)
    samples = [sample for piece in pieces for sample in decoder.feed(piece)] + decoder.finish()
    for sample in samples:
        for field in dataclasses.fields(sample):
            value = getattr(sample, field.name)
            if isinstance(value, np.ndarray):
                assert value.size and np.isfinite(value).all()
            elif isinstance(value, float | int):
                low, high = RANGES.get(field.name, (-1e20, 1e20))
                assert low <= value <= high, sample
    return samples, decoder.skipped_bytes


def decode(name, data, **options):
    return run(name, [data], **options)[0]


def comparable(samples):
    return [
        [type(sample)]
        + [
            value.tobytes() if isinstance(value, np.ndarray) else value
            for value in (getattr(sample, field.name) for field in dataclasses.fields(sample))
        ]
        for sample in samples
    ]


def decode_every_way(name, data, *, bytewise_bytes=None, **options):
    """The samples, after checking that no way of splitting the bytes changes the result."""

    def result(pieces):
        samples, skipped_bytes = run(name, pieces, **options)
        return comparable(samples), skipped_bytes

    samples, skipped_bytes = run(name, [data], **options)
    assert result(random_pieces(data, seed=len(data))) == (comparable(samples), skipped_bytes)
    head = data[:bytewise_bytes]
    assert result(head[at : at + 1] for at in range(len(head))) == result([head])
    return samples


def of_type(kind, samples):
    return [sample for sample in samples if isinstance(sample, kind)]


def roll_pitch_heading(attitude):
    return attitude.roll_deg, attitude.pitch_deg, attitude.heading_deg


def velocity(position):
    return position.north_mps, position.east_mps, position.up_mps
