"""Exact integrals of a wave whose phase is linear along a segment or across a triangle.

Each integral is shared among the corners by their linear interpolation weights (Filon's rule). The
shares sum to the whole. Placed at the corners, they also give the integral at nearby frequencies
and angles, with neighbouring triangles still cancelling as they should. A single point at the
centre would paint a ghost over every flat surface.
"""

import math

import numpy as np

from nextlook.trainer.mesh.tracing.vectors import compiled

# Below this spread of phase the closed forms lose digits, and a series takes over.
_FLAT_RAD = 0.01
# The series of cos x and of sin x / x in x², highest term first: enough for an eighth of a turn.
_TAYLOR = tuple(
    ((-1) ** n / math.factorial(2 * n), (-1) ** n / math.factorial(2 * n + 1))
    for n in range(7, -1, -1)
)


@compiled
def wave(phase_rad: float) -> complex:
    """exp(j phase), to 1e-13. The library's sine and cosine took a third of all tracing."""
    turns = phase_rad * (1 / math.tau)
    x = (turns - np.rint(turns)) * (math.tau / 4)
    cosine = sine = 0.0
    for term in _TAYLOR:
        cosine, sine = cosine * (x * x) + term[0], sine * (x * x) + term[1]
    quarter = complex(cosine, sine * x)
    half = quarter * quarter
    return half * half


@compiled
def segment_shares(start: complex, end: complex, turn_rad: float) -> tuple[complex, complex]:
    """The mean of a wave that turns from `start` to `end`, shared between those ends."""
    z = 1j * turn_rad
    if abs(turn_rad) < _FLAT_RAD:
        return (
            start * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120)))),
            start * (1 / 2 + z * (1 / 3 + z * (1 / 8 + z * (1 / 30)))),
        )
    over_z = -1j * (1 / turn_rad)
    mean = (end - start) * over_z
    return (mean - start) * over_z, (end - mean) * over_z


@compiled
def triangle_shares(a: float, b: float, c: float) -> tuple[complex, complex, complex]:
    """The mean of exp(j phase) over a triangle with these phases at its corners, in three."""
    low, high = min(a, b, c), max(a, b, c)
    middle = max(min(a, b), min(max(a, b), c))
    if high - low < _FLAT_RAD:
        mean = (a + b + c) / 3
        third = wave(mean) * (1 / 3)
        return (
            third * complex(1, (a - mean) / 4),
            third * complex(1, (b - mean) / 4),
            third * complex(1, (c - mean) / 4),
        )
    # Divided differences of the exponential, always divided by the widest gap.
    at_middle, over_gap = wave(middle), -1j * (1 / (high - low))
    lower = segment_shares(wave(low), at_middle, middle - low)
    upper = segment_shares(at_middle, wave(high), high - middle)
    half = (upper[0] + upper[1] - lower[0] - lower[1]) * over_gap
    shares = (
        2 * (half - lower[0]) * over_gap,
        2 * (upper[0] - lower[1]) * over_gap,
        2 * (upper[1] - half) * over_gap,
    )
    return shares[(a > b) + (a > c)], shares[(b >= a) + (b > c)], shares[(c >= a) + (c >= b)]
