"""Which triangle a ray meets: a bounding volume hierarchy. Triangles have two sides."""

from typing import NamedTuple

import numpy as np

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.trainer.mesh.tracing.vectors import Vector, compiled, cross, dot, minus, row

# Stands for infinity, which the compiled code assumes away.
FAR_M = 1e30
MISS = -1
# Deeper nodes stay leaves, so a traversal's stack never holds more than this.
_DEPTH = 64
# The usual sizes for a binned surface area heuristic. They change only the speed.
_LEAF_FACES = 2
_BINS = 16
#: Triangles overlap by this share of their size, so that no ray slips between two of them.
OVERLAP = 1e-9
# A ray along one axis: the columns of a box's near and far walls, and from a wall to its distance.
_Slab = tuple[np.uint64, np.uint64, float, float]


class Bvh(NamedTuple):
    #: Nodes × 6: the lowest corner, then the highest.
    boxes: Floats
    #: Nodes × 2: a leaf's first face and its count, or the first of two children and 0.
    spans: Ints
    #: Faces × 9: a corner, and the two sides that leave it.
    faces: Floats
    #: Each node's parent, and each face's leaf.
    parents: Ints
    leaves: Ints
    #: For each face, the sign of the side that looks into a solid, or 0: see `solids`.
    sealed: Floats
    #: Surfaces closer than this touch.
    touch_m: float


def build_bvh(triangles_m: Floats) -> tuple[Bvh, Ints]:
    """The hierarchy, and the order in which it holds the triangles."""
    # Well above the rounding of the 32-bit coordinates in mesh files.
    touch_m = 2e-6 * float(np.ptp(triangles_m, axis=(0, 1)).max())
    bounds = np.hstack([triangles_m.min(axis=1) - touch_m, triangles_m.max(axis=1) + touch_m])
    order = np.arange(len(bounds))
    boxes, spans = np.empty((2 * len(bounds), 6)), np.zeros((2 * len(bounds), 2), np.int64)
    nodes = _split_nodes(bounds, order, boxes, spans, np.empty((2 * _BINS + 1, 7)))
    faces = triangles_m[order]
    faces[:, 1:] -= faces[:, :1]
    firsts, counts = spans[:nodes].T
    # Children are made in pairs, in the order of their parents.
    parents = np.append(0, np.repeat(np.flatnonzero(counts == 0), 2))
    by_first = np.argsort(firsts)
    leaves = np.repeat(by_first, counts[by_first])
    tree = boxes[:nodes], spans[:nodes], faces.reshape(-1, 9), parents, leaves
    return Bvh(*tree, np.zeros(len(order)), touch_m), order


def new_stack() -> Ints:
    """Scratch space for one thread's rays."""
    return np.empty(_DEPTH, np.int64)


@compiled
def cast_ray(
    bvh: Bvh, stack: Ints, origin: Vector, direction: Vector, own_face: int, limit_m: float
) -> tuple[int, float]:
    """The nearest other face within the limit, or MISS, and its distance.

    A ray that leaves a face starts at that face's leaf and climbs, trying each sibling on the way.
    That tests half as many boxes as coming down from the root.
    """
    boxes, spans = bvh.boxes, bvh.spans
    slabs = _slab(origin, direction, 0), _slab(origin, direction, 1), _slab(origin, direction, 2)
    found, depth = MISS, 0
    node = searched = 0 if own_face == MISS else bvh.leaves[own_face]
    while True:
        first, count = spans[np.uint64(node), 0], spans[np.uint64(node), 1]
        if count == 0:
            left_m = _entry_m(boxes, first, slabs)
            right_m = _entry_m(boxes, first + 1, slabs)
            if min(left_m, right_m) < limit_m:
                node = first + (right_m < left_m)
                if max(left_m, right_m) < limit_m:
                    stack[depth] = 2 * first + 1 - node
                    depth += 1
                continue
        for face in range(first, first + count):
            if face != own_face:
                distance_m = _face_distance_m(bvh.faces, face, origin, direction)
                if bvh.touch_m < distance_m < limit_m:
                    found, limit_m = face, distance_m
        if depth:
            depth -= 1
            node = stack[depth]
            continue
        while True:
            if searched == 0:
                return found, limit_m
            node, searched = ((searched - 1) ^ 1) + 1, bvh.parents[np.uint64(searched)]
            if _entry_m(boxes, node, slabs) < limit_m:
                break


@compiled
def _face_distance_m(faces: Floats, face: int, origin: Vector, direction: Vector) -> float:
    """Along the ray to one face, or FAR_M (Möller and Trumbore)."""
    side, other_side = row(faces, face, 3), row(faces, face, 6)
    normal, offset = cross(side, other_side), minus(row(faces, face, 0), origin)
    closing, height = dot(normal, direction), dot(normal, offset)
    # Most faces that are tried are neighbours of the ray's own, and lie behind it.
    if closing * height <= 0 or closing**2 <= 1e-24 * dot(side, side) * dot(other_side, other_side):
        return FAR_M
    across = cross(direction, offset)
    u, v = -dot(other_side, across) / closing, dot(side, across) / closing
    return FAR_M if min(u, v, 1 - u - v) < -OVERLAP else height / closing


@compiled
def _slab(origin: Vector, direction: Vector, axis: int) -> _Slab:
    scale = 1 / direction[axis] if abs(direction[axis]) > 1e-20 else 1e20
    near, far = (axis, axis + 3) if scale > 0 else (axis + 3, axis)
    return np.uint64(near), np.uint64(far), scale, -origin[axis] * scale


@compiled
def _entry_m(boxes: Floats, node: int, slabs: tuple[_Slab, _Slab, _Slab]) -> float:
    enter_m, leave_m, at = 0.0, FAR_M, np.uint64(node)
    for near, far, scale, shift_m in slabs:
        enter_m = max(enter_m, boxes[at, near] * scale + shift_m)
        leave_m = min(leave_m, boxes[at, far] * scale + shift_m)
    return enter_m if enter_m <= leave_m else FAR_M


@compiled
def _split_nodes(bounds: Floats, order: Ints, boxes: Floats, spans: Ints, bins: Floats) -> int:
    """Split breadth first, each node where the surface area heuristic is least."""
    spans[0, 1] = len(order)
    node, nodes, depth, level_end = 0, 1, 1, 1
    while node < nodes:
        if node == level_end:
            depth, level_end = depth + 1, nodes
        first, count = spans[node, 0], spans[node, 1]
        _clear(boxes, node)
        for index in range(first, first + count):
            _grow(boxes, node, bounds, order[index])
        if count > _LEAF_FACES and depth < _DEPTH:
            axis, last_bin = _best_split(bounds, order[first : first + count], boxes, node, bins)
            middle = first
            for index in range(first, first + count):
                if _bin(bounds, order[index], boxes, node, axis) <= last_bin:
                    order[index], order[middle] = order[middle], order[index]
                    middle += 1
            if last_bin < 0:  # the centres are too close to tell apart
                middle = first + count // 2
            spans[nodes, 0], spans[nodes, 1] = first, middle - first
            spans[nodes + 1, 0], spans[nodes + 1, 1] = middle, first + count - middle
            spans[node, 0], spans[node, 1] = nodes, 0
            nodes += 2
        node += 1
    return nodes


@compiled
def _best_split(
    bounds: Floats, faces: Ints, boxes: Floats, node: int, bins: Floats
) -> tuple[int, int]:
    """`bins` is scratch: a box and a count for each bin, for all above each, and for all below."""
    best, least, below = (0, -1), FAR_M, 2 * _BINS
    for axis in range(3):
        for index in range(len(bins)):
            _clear(bins, index)
            bins[index, 6] = 0
        for face in faces:
            index = _bin(bounds, face, boxes, node, axis)
            _grow(bins, index, bounds, face)
            bins[index, 6] += 1
        for index in range(_BINS - 2, -1, -1):
            for source in (index + 1, _BINS + index + 1):
                _grow(bins, _BINS + index, bins, source)
                bins[_BINS + index, 6] += bins[source, 6]
        for index in range(_BINS - 1):
            _grow(bins, below, bins, index)
            bins[below, 6] += bins[index, 6]
            if 0 < bins[below, 6] < len(faces):
                cost = _cost(bins, below) + _cost(bins, _BINS + index)
                if cost < least:
                    best, least = (axis, index), cost
    return best


@compiled
def _bin(bounds: Floats, face: int, boxes: Floats, node: int, axis: int) -> int:
    centre = (bounds[face, axis] + bounds[face, axis + 3]) / 2
    return int(_BINS * (centre - boxes[node, axis]) / (boxes[node, axis + 3] - boxes[node, axis]))


@compiled
def _cost(bins: Floats, index: int) -> float:
    x, y, z = minus(row(bins, index, 3), row(bins, index, 0))
    return float((x * y + y * z + z * x) * bins[index, 6])


@compiled
def _clear(boxes: Floats, index: int) -> None:
    for axis in range(3):
        boxes[index, axis], boxes[index, axis + 3] = FAR_M, -FAR_M


@compiled
def _grow(boxes: Floats, index: int, others: Floats, other: int) -> None:
    for axis in range(3):
        boxes[index, axis] = min(boxes[index, axis], others[other, axis])
        boxes[index, axis + 3] = max(boxes[index, axis + 3], others[other, axis + 3])
