"""Six generic small boats: bow to +x, waterline at z = 0, parts named for their materials."""

from collections.abc import Callable

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.trainer.mesh.geometry.mesh import Mesh, assemble
from nextlook.trainer.mesh.geometry.shapes import Span, both_sides, box, lathe, loft

_Piece = tuple[str, Floats]


def _hull(length_m: float, beam_m: float, freeboard_m: float, deck_m: float) -> Floats:
    """A hard-chine hull with a transom, and bulwarks around a deck that is `deck_m` high."""
    rings = []
    for station in np.linspace(0, 1, 15):
        bow = max(0.0, 2 * station - 1)
        half_m = beam_m / 2 * (1 - bow**2.5) * (0.9 + 0.1 * min(1, 2 * station))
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


def _block(x_m: Span, width_m: float, z_m: Span, rake_m: float = 0.0) -> Floats:
    return box(x_m, (-width_m / 2, width_m / 2), z_m, rake_m)


def _post(x_m: float, y_m: float, z_m: Span, radius_m: float) -> Floats:
    return lathe([(z, radius_m) for z in z_m], (x_m, y_m, 0), 2, 24)


def _outboard(transom_m: float, y_m: float = 0.0) -> _Piece:
    cowl = box((transom_m - 0.65, transom_m - 0.05), (y_m - 0.2, y_m + 0.2), (0.5, 1.1), 0.1)
    return "metal engine", np.concatenate([cowl, _post(transom_m - 0.3, y_m, (-0.4, 0.5), 0.09)])


def _wheelhouse(material: str, x_m: Span, width_m: float, z_m: Span) -> list[_Piece]:
    (back_m, front_m), (floor_m, roof_m) = x_m, z_m
    sill_m = roof_m - 0.7
    return [
        (f"{material} cabin", _block(x_m, width_m, (floor_m, sill_m))),
        ("glass windows", _block(x_m, width_m, (sill_m, roof_m - 0.08), 0.25)),
        (f"{material} cabin", _block((back_m - 0.2, front_m), width_m, (roof_m - 0.08, roof_m))),
    ]


def _skiff() -> list[_Piece]:
    thwarts = [("wood thwarts", _block((x, x + 0.3), 1.3, (0.1, 0.4))) for x in (-1.5, -0.2)]
    return [("aluminium hull", _hull(4.8, 1.7, 0.55, 0.1)), *thwarts, _outboard(-2.4)]


def _inflatable() -> list[_Piece]:
    tube = lathe([(-3.4, 0.05), (-3, 0.27), (0.8, 0.27), (1.6, 0.1)], (0, 0.95, 0.5), 0, 24)
    return [
        ("fibreglass hull", _hull(6.2, 2.0, 0.5, 0.2)),
        ("rubber tubes", both_sides(tube)),
        ("fibreglass console", _block((-0.3, 0.5), 0.8, (0.2, 1.3), 0.3)),
        ("steel arch", both_sides(_post(-2.6, 0.7, (0.2, 2.0), 0.03))),
        ("steel arch", _block((-2.7, -2.5), 1.5, (2.0, 2.06))),
        _outboard(-3.1),
    ]


def _cruiser() -> list[_Piece]:
    return [
        ("fibreglass hull", _hull(8.5, 2.9, 1.0, 0.5)),
        ("fibreglass cabin", _block((0.8, 2.6), 1.5, (0.5, 1.4), 0.6)),
        *_wheelhouse("fibreglass", (-1.4, 0.8), 2.1, (0.5, 2.4)),
        _outboard(-4.25, 0.45),
        _outboard(-4.25, -0.45),
    ]


def _sloop() -> list[_Piece]:
    return [
        ("fibreglass hull", _hull(9.5, 3.0, 1.0, 0.9)),
        ("fibreglass cabin", _block((-1.6, 1.8), 1.7, (0.9, 1.45), 0.8)),
        ("aluminium spars", _post(0.9, 0, (1.4, 11.5), 0.08)),
        ("aluminium spars", lathe([(-2.9, 0.06), (0.9, 0.06)], (0, 0, 2.3), 0, 24)),
        ("steel winches", both_sides(_post(-2.8, 0.95, (0.9, 1.15), 0.09))),
    ]


def _trawler() -> list[_Piece]:
    return [
        ("steel hull", _hull(11, 3.8, 1.3, 0.6)),
        *_wheelhouse("steel", (0.8, 3.0), 2.2, (0.6, 3.2)),
        ("steel gear", _post(0.3, 0, (0.6, 5.5), 0.08)),
        ("steel gear", both_sides(_post(-4.7, 1.2, (0.6, 3.6), 0.1))),
        ("steel gear", _block((-4.8, -4.6), 2.6, (3.6, 3.8))),
        ("steel gear", lathe([(-0.7, 0.5), (0.7, 0.5)], (-2.6, 0, 1.15), 1, 32)),
        ("wood hatch", _block((-1.5, -0.3), 1.4, (0.6, 1.0))),
    ]


def _patrol() -> list[_Piece]:
    return [
        ("aluminium hull", _hull(13, 3.7, 1.2, 1.05)),
        *_wheelhouse("aluminium", (-1.8, 1.6), 2.5, (1.05, 3.1)),
        ("aluminium mast", _post(-0.9, 0, (3.1, 4.8), 0.07)),
        ("aluminium mast", _block((-0.7, -0.5), 1.2, (3.7, 3.85))),
        ("steel lockers", _block((-5.4, -3.6), 1.9, (1.05, 1.5))),
        ("steel mount", _post(3.8, 0, (1.1, 2.1), 0.2)),
    ]


BOATS: dict[str, Callable[[], Mesh]] = {
    "skiff": lambda: assemble(_skiff()),
    "inflatable": lambda: assemble(_inflatable()),
    "cruiser": lambda: assemble(_cruiser()),
    "sloop": lambda: assemble(_sloop()),
    "trawler": lambda: assemble(_trawler()),
    "patrol": lambda: assemble(_patrol()),
}
