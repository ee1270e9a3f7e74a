"""Boats drawn at random, to stand for all those that a library lacks.

The spans are those of ordinary working and pleasure craft, and were fitted to no data.
"""

import numpy as np

from nextlook.trainer.mesh.geometry.fittings import Piece, block, hull, outboard, post, wheelhouse
from nextlook.trainer.mesh.geometry.mesh import Mesh, assemble
from nextlook.trainer.mesh.geometry.shapes import both_sides, lathe

# Fibreglass is drawn twice as often, as it is the commonest.
_MATERIALS = ("steel", "aluminium", "fibreglass", "fibreglass", "wood")
# The plan is drawn at this length or more and then scaled, as cabins are sized for people.
_SHORTEST_M = 4.0


def generated_boat(number: int, length_m: float) -> Mesh:
    """The same number gives the same kind of boat, fitted out for this length."""
    rng, length_m = np.random.default_rng([number, 1]), max(length_m, _SHORTEST_M)
    material, twin_hulled = str(rng.choice(_MATERIALS)), rng.random() < 0.15
    beam_m = 0.62 * length_m**0.7 * rng.uniform(0.7, 1.35) * (1.5 if twin_hulled else 1)
    freeboard_m = 0.21 * length_m**0.68 * rng.uniform(0.6, 1.5)
    deck_m, bluff = freeboard_m * rng.uniform(0.25, 0.95), 1.5 * 5 ** rng.random()
    if twin_hulled:
        one = hull(length_m, beam_m / 3.5, freeboard_m, deck_m, bluff)
        bridge = block((-0.42 * length_m, 0.25 * length_m), 0.8 * beam_m, (deck_m, freeboard_m))
        shell = np.concatenate([both_sides(one + np.array([0, 0.36 * beam_m, 0])), bridge])
    else:
        shell = hull(length_m, beam_m, freeboard_m, deck_m, bluff)
    pieces = [(f"{material} hull", shell)]
    if rng.random() < 0.85:
        pieces += _cabins(rng, material, length_m, beam_m, deck_m)
    for _ in range(rng.integers(0, 4 + round(length_m / 4))):
        pieces.append(_gear(rng, length_m, beam_m, deck_m))
    if length_m < 11 and rng.random() < 0.5:
        pieces.append(outboard(-length_m / 2))
    return assemble(pieces)


def _cabins(
    rng: np.random.Generator, material: str, length_m: float, beam_m: float, floor_m: float
) -> list[Piece]:
    """One to three storeys, each standing within the one below."""
    long_m, wide_m = length_m * rng.uniform(0.12, 0.6), beam_m * rng.uniform(0.4, 0.8)
    back_m = rng.uniform(-0.45 * length_m, 0.3 * length_m - long_m)
    pieces = []
    for _ in range(rng.integers(1, min(2 + int(length_m / 9), 4))):
        x_m, roof_m = (back_m, back_m + long_m), floor_m + rng.uniform(0.5, 1) * 2.4
        if rng.random() < 0.6:
            pieces += wheelhouse(material, x_m, wide_m, (floor_m, roof_m))
        else:
            rake_m = rng.uniform(0, min(0.6 * long_m, 2))
            pieces.append((f"{material} cabin", block(x_m, wide_m, (floor_m, roof_m), rake_m)))
        share = rng.uniform(0.4, 0.8)
        back_m += rng.uniform(0, 1 - share) * long_m
        long_m, wide_m, floor_m = long_m * share, wide_m * rng.uniform(0.7, 0.95), roof_m
    return pieces


def _gear(rng: np.random.Generator, length_m: float, beam_m: float, deck_m: float) -> Piece:
    x_m, size_m = rng.uniform(-0.45, 0.32) * length_m, rng.uniform(0.1, 0.3) * length_m**0.6
    y_m, top_m = rng.uniform(0.1, 0.33) * beam_m, deck_m + rng.uniform(1, 3) * size_m
    mast_m = deck_m + min(rng.uniform(0.25, 1.2) * length_m, 22)
    kinds = (
        post(x_m, 0, (deck_m, mast_m), 0.04 + 0.004 * length_m),
        both_sides(post(x_m, y_m, (deck_m, top_m + size_m), size_m / 6)),
        block((x_m - size_m, x_m + size_m), 2 * y_m, (deck_m, top_m), size_m * rng.random()),
        lathe([(-y_m, size_m / 2), (y_m, size_m / 2)], (x_m, 0, deck_m + size_m / 2), 1, 24),
    )
    return f"{rng.choice(_MATERIALS)} gear", kinds[rng.integers(len(kinds))]
