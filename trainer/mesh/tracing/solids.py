"""Which side of each face looks into a closed solid, and so can never see the radar.

Tracing gives the same echoes without this. Knowing it spares about half of the shadow tests.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.trainer.mesh.tracing.bvh import FAR_M, MISS, Bvh, cast_ray, new_stack
from nextlook.trainer.mesh.tracing.vectors import compiled, cross, length, moved, row, scaled


def sealed_sides(bvh: Bvh, faces: Ints) -> Floats:
    """For each face: 1 if its normal points into a solid, −1 if it points out of one, else 0.

    `faces` holds the corners' numbers, in the hierarchy's order.
    """
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    keys = np.minimum(starts, ends) * (faces.max() + 1) + np.maximum(starts, ends)
    order = np.argsort(keys)
    first = np.flatnonzero(np.diff(keys[order], prepend=-1))
    sharing = np.diff(first, append=len(order))
    one, other = order[first], order[first + sharing - 1]
    # On a solid, every edge is shared by two faces that run along it in opposite directions.
    joined = (sharing == 2) & (starts[one] == ends[other])
    links = coo_array((joined[joined], (one[joined] // 3, other[joined] // 3)), (len(faces),) * 2)
    _, shells = connected_components(links, directed=False)
    corner, side, other_side = np.hsplit(bvh.faces, 3)
    volumes = np.bincount(shells, np.einsum("ij,ij->i", corner, np.cross(side, other_side)))
    volumes[shells[order[np.repeat(~joined, sharing)] // 3]] = 0
    sealed: Floats = -np.sign(volumes)[shells]
    _unseal_inside_out(bvh, new_stack(), sealed)
    return sealed


@compiled
def _unseal_inside_out(bvh: Bvh, stack: Ints, sealed: Floats) -> None:
    """A shell that passes through itself has parts whose inner side faces the open air."""
    for face in range(len(sealed)):
        if sealed[face]:
            side, other_side = row(bvh.faces, face, 3), row(bvh.faces, face, 6)
            centre = moved(moved(row(bvh.faces, face, 0), side, 1 / 3), other_side, 1 / 3)
            normal = cross(side, other_side)
            inward = scaled(normal, sealed[face] / length(normal))
            if cast_ray(bvh, stack, centre, inward, face, FAR_M)[0] == MISS:
                sealed[face] = 0
