"""Slicy, a test object with one of each kind of scatterer.

The box and the tall cylinder's height are those of the MSTAR object. The layout is our own.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.trainer.mesh.geometry.mesh import Mesh, assemble
from nextlook.trainer.mesh.geometry.shapes import lathe, sheet

TOP_M = 0.765
# The box is a 3 × 3 block of columns: a step along its stern, and a notch in each bow corner.
_X_M = (-1.375, -0.975, 0.875, 1.375)
_Y_M = (-1.2225, -0.7225, 0.8725, 1.2225)
_HEIGHTS_M = ((0.465, 0.465, 0.465), (TOP_M, TOP_M, TOP_M), (0.365, TOP_M, 0.465))
#: The trihedrals' inner corners, by the aspect that looks into them.
CORNERS_M = {45: (_X_M[2], _Y_M[1], _HEIGHTS_M[2][0]), 315: (_X_M[2], _Y_M[2], _HEIGHTS_M[2][2])}
#: Each cylinder's x, y and radius: the tall solid one, and the short hollow one.
CYLINDERS_M = ((-0.3, 0.55, 0.3), (0.1, -0.45, 0.35))
# Facets of the cylinders are then under a wavelength wide at 10 GHz.
_SECTIONS = 104


def slicy() -> Mesh:
    (*tall_at, tall_m), (*short_at, short_m) = CYLINDERS_M
    tall = [(height, tall_m) for height in np.linspace(0, 0.915, 16)]
    wall = [(height, short_m) for height in np.linspace(0, 0.45, 8)]
    hollow = wall + [(height, radius - 0.04) for height, radius in reversed(wall)]
    # The fans that would close the cylinders' feet lie in the box's top, which is already there.
    cylinders = [
        lathe(profile, (*at, TOP_M), 2, _SECTIONS)
        for profile, at in ((tall, tall_at), (hollow, short_at))
    ]
    solid, cavity = (each[each[:, :, 2].max(axis=1) > TOP_M + 1e-9] for each in cylinders)
    return assemble([("box", np.concatenate([*_box()])), ("top-hat", solid), ("cavity", cavity)])


def _box() -> Iterator[Floats]:
    heights_m = np.pad(_HEIGHTS_M, 1)
    for i, j in itertools.product(range(4), range(3)):
        ys, xs = _Y_M[j : j + 2], _X_M[j : j + 2]
        yield sheet([[(_X_M[i], y, z) for y in ys] for z in heights_m[i : i + 2, j + 1]])
        yield sheet([[(x, _Y_M[i], z) for x in xs] for z in heights_m[j + 1, i : i + 2]])
        if i < 3:
            for z in (0, _HEIGHTS_M[i][j]):
                yield sheet([[(x, y, z) for y in ys] for x in _X_M[i : i + 2]])
