"""Triangles for simple solids, from which the built-in meshes are made."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from nextlook.onboard.base.arrays import Floats

Span = tuple[float, float]


def sheet(grid_m: ArrayLike) -> Floats:
    """The surface through a rows × columns grid of points."""
    grid = np.asarray(grid_m, float)
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)


def loft(rings_m: ArrayLike) -> Floats:
    """A skin over successive outlines, closed at each end by a fan."""
    rings = np.asarray(rings_m, float)
    first, last = (np.broadcast_to(ring.mean(axis=0), (1, *ring.shape)) for ring in rings[[0, -1]])
    rings = np.concatenate([first, rings, last])
    return sheet(np.concatenate([rings, rings[:, :1]], axis=1))


def box(x_m: Span, y_m: Span, z_m: Span, rake_m: float = 0.0) -> Floats:
    """A box whose +x side leans back by `rake_m` at the top."""
    (back, front), (right, left) = x_m, y_m
    return loft(
        [
            [(back, right, z), (x, right, z), (x, left, z), (back, left, z)]
            for x, z in zip((front, front - rake_m), z_m, strict=True)
        ]
    )


def lathe(profile_m: ArrayLike, origin_m: Sequence[float], axis: int, sections: int) -> Floats:
    """A solid of revolution, from pairs of distance along the axis and radius."""
    along_m, radius_m = np.asarray(profile_m, float).T[:, :, None]
    angles = np.arange(sections) * 2 * np.pi / sections
    rings = np.broadcast_arrays(along_m, radius_m * np.cos(angles), radius_m * np.sin(angles))
    return loft(np.roll(np.stack(rings, axis=2), axis, axis=2) + origin_m)


def both_sides(triangles_m: Floats) -> Floats:
    return np.concatenate([triangles_m, triangles_m * [1, -1, 1]])
