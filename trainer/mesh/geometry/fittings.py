"""The parts from which the built-in boats are made: bow to +x, and the waterline at z = 0."""

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.trainer.mesh.geometry.shapes import Span, box, lathe, loft

#: Triangles, and a name that says what they are made of.
Piece = tuple[str, Floats]


def hull(
    length_m: float, beam_m: float, freeboard_m: float, deck_m: float, bluff: float = 2.5
) -> Floats:
    """A hard-chine hull with a transom, and bulwarks around a deck that is `deck_m` high.

    `bluff` is about 1.5 for a fine bow, and 8 for a barge's.
    """
    rings = []
    for station in np.linspace(0, 1, 15):
        bow = max(0.0, 2 * station - 1)
        half_m = beam_m / 2 * (1 - bow**bluff) * (0.9 + 0.1 * min(1, 2 * station))
        sheer_m, keel_m = freeboard_m * (1 + 0.35 * bow**2), -0.04 * length_m * (1 - bow**3)
        side = [
            (0, keel_m),
            (0.8 * half_m, keel_m / 4),
            (half_m, sheer_m),
            (0.92 * half_m, sheer_m),
            (0.85 * half_m, deck_m + sheer_m - freeboard_m),
        ]
        outline = side + [(-y, z) for y, z in side[:0:-1]]
        # The stem is raked: points lie further aft the lower they are.
        x_m = (station - 0.5) * length_m
        rings.append([(x_m - 0.6 * bow**2 * (sheer_m - z), y, z) for y, z in outline])
    # The transom closes the deck's well, so its outline has the deck level with the sheer.
    transom = [(x, y, freeboard_m if 4 <= i <= 5 else z) for i, (x, y, z) in enumerate(rings[0])]
    inside = np.add([transom, rings[0]], (0.1, 0, 0))
    return loft(np.concatenate([[transom], inside, rings[1:]]))


def block(x_m: Span, width_m: float, z_m: Span, rake_m: float = 0.0) -> Floats:
    return box(x_m, (-width_m / 2, width_m / 2), z_m, rake_m)


def post(x_m: float, y_m: float, z_m: Span, radius_m: float) -> Floats:
    return lathe([(z, radius_m) for z in z_m], (x_m, y_m, 0), 2, 24)


def outboard(transom_m: float, y_m: float = 0.0) -> Piece:
    cowl = box((transom_m - 0.65, transom_m - 0.05), (y_m - 0.2, y_m + 0.2), (0.5, 1.1), 0.1)
    return "metal engine", np.concatenate([cowl, post(transom_m - 0.3, y_m, (-0.4, 0.5), 0.09)])


def wheelhouse(material: str, x_m: Span, width_m: float, z_m: Span) -> list[Piece]:
    (back_m, front_m), (floor_m, roof_m) = x_m, z_m
    sill_m = roof_m - 0.7
    return [
        (f"{material} cabin", block(x_m, width_m, (floor_m, sill_m))),
        ("glass windows", block(x_m, width_m, (sill_m, roof_m - 0.08), 0.25)),
        (f"{material} cabin", block((back_m - 0.2, front_m), width_m, (roof_m - 0.08, roof_m))),
    ]
