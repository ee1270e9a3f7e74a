"""What hides a point from a distant radar.

All such rays are parallel, so the faces are sorted once into the cells of a grid that faces the
radar. A ray then tests one cell's faces, several times faster than it could search a hierarchy.
"""

import math
from typing import NamedTuple

import numpy as np

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.trainer.mesh.tracing.bvh import OVERLAP, Bvh
from nextlook.trainer.mesh.tracing.vectors import (
    Triangle,
    Vector,
    compiled,
    cross,
    dot,
    minus,
    row,
    vector,
)

# Finer grids take longer to fill than they save. Timed on the built-in boats and a fine sphere.
_CELLS_PER_FACE = 1
# Along each side. The fewest suits a mesh of long thin faces, and the most bounds memory.
_FEWEST_CELLS, _MOST_CELLS = 96, 1000


class Shadows(NamedTuple):
    #: From metres to: metres towards the radar, and two places in the grid, counted in cells.
    axes: Triangle
    origin: Vector
    cells: int
    #: Faces × 9, in those axes: a corner, then the gradients of two barycentric coordinates, each
    #: led by the depth of the side that it runs along.
    faces: Floats
    #: Cell i holds the faces `members[starts[i] : starts[i + 1]]`.
    starts: Ints
    members: Ints
    touch_m: float


def cast_shadows(bvh: Bvh, view: Floats) -> Shadows:
    """`view` has orthonormal rows, of which the first points to the radar."""
    cells = int(np.clip(math.sqrt(_CELLS_PER_FACE * len(bvh.faces)), _FEWEST_CELLS, _MOST_CELLS))
    low_m, high_m = bvh.boxes[0, :3], bvh.boxes[0, 3:]
    scale = np.append(1, cells / (abs(view[1:]) @ (high_m - low_m)))
    axes = view * scale[:, None]
    origin = axes @ (low_m + high_m) / 2 - cells / 2
    shadows = Shadows(
        (vector(axes[0]), vector(axes[1]), vector(axes[2])),
        vector(origin),
        cells,
        np.empty_like(bvh.faces),
        np.zeros(cells**2 + 1, np.int64),
        np.empty(0, np.uint32),
        bvh.touch_m,
    )
    _sort_faces(bvh, shadows, False)
    np.cumsum(shadows.starts, out=shadows.starts)
    shadows = shadows._replace(members=np.empty(shadows.starts[-1], np.uint32))
    _sort_faces(bvh, shadows, True)
    return shadows


@compiled
def hidden(shadows: Shadows, point: Vector, own_face: int, limit_m: float, tie: bool) -> bool:
    """Whether a face lies within the limit on the way to the radar.

    With `tie`, a face that lies on `own_face` and precedes it counts too. Meshes often hold a
    surface twice, and this lets only one copy echo.
    """
    seen = minus(_project(shadows, point), shadows.origin)
    if not (0 <= seen[1] < shadows.cells and 0 <= seen[2] < shadows.cells):
        return False
    cell = int(seen[1]) * shadows.cells + int(seen[2])
    for face in shadows.members[shadows.starts[cell] : shadows.starts[cell + 1]]:
        depth_m, x, y = minus(seen, row(shadows.faces, face, 0))
        one, other = row(shadows.faces, face, 3), row(shadows.faces, face, 6)
        u, v = one[1] * x + one[2] * y, other[1] * x + other[2] * y
        distance_m = u * one[0] + v * other[0] - depth_m
        start_m = -shadows.touch_m if tie and face < own_face else shadows.touch_m
        # One branch rather than five, which the processor would mostly guess wrong.
        inside = (u >= -OVERLAP) & (v >= -OVERLAP) & (u + v <= 1 + OVERLAP)
        if inside & (start_m < distance_m) & (distance_m < limit_m) and face != own_face:
            return True
    return False


@compiled
def _sort_faces(bvh: Bvh, shadows: Shadows, filling: bool) -> None:
    """Count each cell's faces; or, once `starts` holds where each cell ends, fill backwards."""
    faces, last = bvh.faces, shadows.cells - 1
    for face in range(len(faces)):
        a, b = _project(shadows, row(faces, face, 3)), _project(shadows, row(faces, face, 6))
        area = cross(a, b)[0]
        if abs(area) <= 1e-9 * (abs(a[1]) + abs(a[2])) * (abs(b[1]) + abs(b[2])) + 1e-12:
            continue
        # A ray that meets the far side of a solid meets its near side too.
        if area * bvh.sealed[face] > 0:
            continue
        corner = minus(_project(shadows, row(faces, face, 0)), shadows.origin)
        if filling:
            gradients = a[0], b[2] / area, -b[1] / area, b[0], -a[2] / area, a[1] / area
            for column, value in enumerate(corner + gradients):
                shadows.faces[face, column] = value
        left, right = corner[1] + min(0, a[1], b[1]), corner[1] + max(0, a[1], b[1])
        low, high = corner[2] + min(0, a[2], b[2]), corner[2] + max(0, a[2], b[2])
        # The face also lies in a band about its widest side, which spares a slanted sliver's box.
        side, other = (a, b) if abs(a[1]) > abs(b[1]) else (b, a)
        slope = side[2] / side[1]
        width = other[2] - slope * other[1]
        for i in range(max(int(left - 1e-6), 0), min(int(right + 1e-6), last) + 1):
            band = corner[2] + slope * (i - corner[1])
            start = max(low, band + min(0, slope) + min(0, width))
            end = min(high, band + max(0, slope) + max(0, width))
            for j in range(max(int(start - 1e-6), 0), min(int(end + 1e-6), last) + 1):
                cell = np.uint64(i * shadows.cells + j)
                shadows.starts[cell] += -1 if filling else 1
                if filling:
                    shadows.members[np.uint64(shadows.starts[cell])] = face


@compiled
def _project(shadows: Shadows, point: Vector) -> Vector:
    return dot(shadows.axes[0], point), dot(shadows.axes[1], point), dot(shadows.axes[2], point)
