"""Six generic small boats, three ships and a buoy, with parts named for their materials."""

from collections.abc import Callable

from nextlook.trainer.mesh.geometry.fittings import Piece, block, hull, outboard, post, wheelhouse
from nextlook.trainer.mesh.geometry.mesh import Mesh, assemble
from nextlook.trainer.mesh.geometry.shapes import both_sides, lathe


def _skiff() -> list[Piece]:
    thwarts = [("wood thwarts", block((x, x + 0.3), 1.3, (0.1, 0.4))) for x in (-1.5, -0.2)]
    return [("aluminium hull", hull(4.8, 1.7, 0.55, 0.1)), *thwarts, outboard(-2.4)]


def _inflatable() -> list[Piece]:
    tube = lathe([(-3.4, 0.05), (-3, 0.27), (0.8, 0.27), (1.6, 0.1)], (0, 0.95, 0.5), 0, 24)
    return [
        ("fibreglass hull", hull(6.2, 2.0, 0.5, 0.2)),
        ("rubber tubes", both_sides(tube)),
        ("fibreglass console", block((-0.3, 0.5), 0.8, (0.2, 1.3), 0.3)),
        ("steel arch", both_sides(post(-2.6, 0.7, (0.2, 2.0), 0.03))),
        ("steel arch", block((-2.7, -2.5), 1.5, (2.0, 2.06))),
        outboard(-3.1),
    ]


def _cruiser() -> list[Piece]:
    return [
        ("fibreglass hull", hull(8.5, 2.9, 1.0, 0.5)),
        ("fibreglass cabin", block((0.8, 2.6), 1.5, (0.5, 1.4), 0.6)),
        *wheelhouse("fibreglass", (-1.4, 0.8), 2.1, (0.5, 2.4)),
        outboard(-4.25, 0.45),
        outboard(-4.25, -0.45),
    ]


def _sloop() -> list[Piece]:
    return [
        ("fibreglass hull", hull(9.5, 3.0, 1.0, 0.9)),
        ("fibreglass cabin", block((-1.6, 1.8), 1.7, (0.9, 1.45), 0.8)),
        ("aluminium spars", post(0.9, 0, (1.4, 11.5), 0.08)),
        ("aluminium spars", lathe([(-2.9, 0.06), (0.9, 0.06)], (0, 0, 2.3), 0, 24)),
        ("steel winches", both_sides(post(-2.8, 0.95, (0.9, 1.15), 0.09))),
    ]


def _trawler() -> list[Piece]:
    return [
        ("steel hull", hull(11, 3.8, 1.3, 0.6)),
        *wheelhouse("steel", (0.8, 3.0), 2.2, (0.6, 3.2)),
        ("steel gear", post(0.3, 0, (0.6, 5.5), 0.08)),
        ("steel gear", both_sides(post(-4.7, 1.2, (0.6, 3.6), 0.1))),
        ("steel gear", block((-4.8, -4.6), 2.6, (3.6, 3.8))),
        ("steel gear", lathe([(-0.7, 0.5), (0.7, 0.5)], (-2.6, 0, 1.15), 1, 32)),
        ("wood hatch", block((-1.5, -0.3), 1.4, (0.6, 1.0))),
    ]


def _patrol() -> list[Piece]:
    return [
        ("aluminium hull", hull(13, 3.7, 1.2, 1.05)),
        *wheelhouse("aluminium", (-1.8, 1.6), 2.5, (1.05, 3.1)),
        ("aluminium mast", post(-0.9, 0, (3.1, 4.8), 0.07)),
        ("aluminium mast", block((-0.7, -0.5), 1.2, (3.7, 3.85))),
        ("steel lockers", block((-5.4, -3.6), 1.9, (1.05, 1.5))),
        ("steel mount", post(3.8, 0, (1.1, 2.1), 0.2)),
    ]


def _tug() -> list[Piece]:
    return [
        ("steel hull", hull(18, 6.4, 1.6, 0.8, bluff=3.5)),
        ("steel deckhouse", block((-1.0, 5.0), 4.2, (0.8, 3.2))),
        *wheelhouse("steel", (1.2, 4.2), 3.0, (3.2, 5.6)),
        ("steel funnels", both_sides(post(-0.2, 1.4, (3.2, 5.8), 0.35))),
        ("steel mast", post(2.0, 0, (5.6, 9.0), 0.1)),
        ("steel winch", lathe([(-1.0, 0.7), (1.0, 0.7)], (-3.2, 0, 1.6), 1, 24)),
        ("steel bitts", both_sides(post(-6.5, 0.6, (0.8, 2.0), 0.18))),
    ]


def _ferry() -> list[Piece]:
    return [
        ("steel hull", hull(38, 9.0, 2.4, 1.6)),
        *wheelhouse("steel", (-13.0, 9.0), 7.2, (1.6, 4.2)),
        *wheelhouse("aluminium", (-7.0, 6.0), 6.2, (4.2, 6.7)),
        *wheelhouse("aluminium", (1.5, 5.0), 4.6, (6.7, 9.0)),
        ("steel funnel", block((-6.0, -3.5), 1.8, (6.7, 9.6), 0.6)),
        ("steel mast", post(2.5, 0, (9.0, 13.0), 0.12)),
        ("fibreglass rafts", both_sides(lathe([(-12, 0.4), (-9, 0.4)], (0, 2.8, 4.7), 0, 16))),
    ]


def _freighter() -> list[Piece]:
    hatches = [("steel hatches", block((x, x + 15), 7.0, (2.2, 3.6))) for x in (-15, 3)]
    return [
        ("steel hull", hull(60, 10.5, 3.0, 2.2, bluff=5)),
        ("steel deckhouse", block((-27.0, -18.0), 8.4, (2.2, 7.6))),
        *wheelhouse("steel", (-22.5, -18.5), 9.6, (7.6, 10.2)),
        ("steel funnel", post(-25.0, 0, (7.6, 12.0), 0.9)),
        *hatches,
        ("steel crane", post(1.5, 0, (2.2, 10.0), 0.6)),
        ("steel crane", block((1.5, 14.0), 0.7, (8.4, 9.1))),
        ("steel mast", post(24.0, 0, (2.6, 11.0), 0.15)),
    ]


def _buoy() -> list[Piece]:
    """A float with a pillar, under crossed plates that serve as its radar reflector."""
    return [
        ("steel float", lathe([(-0.5, 0.3), (-0.1, 0.6), (0.4, 0.6)], (0, 0, 0), 2, 32)),
        ("steel pillar", lathe([(0.4, 0.3), (1.6, 0.1)], (0, 0, 0), 2, 24)),
        ("aluminium reflector", block((-0.15, 0.15), 0.01, (1.6, 1.9))),
        ("aluminium reflector", block((-0.005, 0.005), 0.3, (1.6, 1.9))),
    ]


#: The small boats, of 5 to 13 m.
BOATS: dict[str, Callable[[], Mesh]] = {
    "skiff": lambda: assemble(_skiff()),
    "inflatable": lambda: assemble(_inflatable()),
    "cruiser": lambda: assemble(_cruiser()),
    "sloop": lambda: assemble(_sloop()),
    "trawler": lambda: assemble(_trawler()),
    "patrol": lambda: assemble(_patrol()),
}
AFLOAT: dict[str, Callable[[], Mesh]] = BOATS | {
    "tug": lambda: assemble(_tug()),
    "ferry": lambda: assemble(_ferry()),
    "freighter": lambda: assemble(_freighter()),
    "buoy": lambda: assemble(_buoy()),
}
