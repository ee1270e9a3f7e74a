"""Which triangle a ray meets: a bounding volume hierarchy. Triangles have two sides."""

from typing import NamedTuple

import numpy as np

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.trainer.mesh.tracing.vectors import Vector, compiled, cross, dot, minus, row

FAR_M = 1e30
MISS = -1
# Deeper nodes stay leaves, so a traversal's stack never holds more than this.
_DEPTH = 64
_LEAF_FACES = 2
_BINS = 16
#: Triangles overlap by this share of their size, so that no ray slips between two of them.
OVERLAP = 1e-9


class Bvh(NamedTuple):
    #: Nodes × 6: the lowest corner, then the highest.
    boxes: Floats
    #: Nodes × 2: a leaf's first face and its count, or the first of two children and 0.
    spans: Ints
    #: Faces × 9: a corner, and the two sides that leave it.
    faces: Floats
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
    return Bvh(boxes[:nodes], spans[:nodes], faces.reshape(-1, 9), touch_m), order


def new_stack() -> Ints:
    """Scratch space for one thread's rays."""
    return np.empty(_DEPTH, np.int64)


@compiled
def cast_ray(
    bvh: Bvh, stack: Ints, origin: Vector, direction: Vector, own_face: int, limit_m: float
) -> tuple[int, float]:
    """The nearest other face within the limit, or MISS, and its distance."""
    boxes, spans = bvh.boxes, bvh.spans
    inverse = _inverse(direction[0]), _inverse(direction[1]), _inverse(direction[2])
    found, depth, node = MISS, 0, 0
    while True:
        first, count = spans[node, 0], spans[node, 1]
        if count == 0:
            left_m = _entry_m(boxes, first, origin, inverse)
            right_m = _entry_m(boxes, first + 1, origin, inverse)
            if min(left_m, right_m) < limit_m:
                node = first + (right_m < left_m)
                if max(left_m, right_m) < limit_m:
                    stack[depth] = 2 * first + 1 - node
                    depth += 1
                continue
        for face in range(first, first + count):
            distance_m = _face_distance_m(bvh.faces, face, origin, direction)
            if bvh.touch_m < distance_m < limit_m and face != own_face:
                found, limit_m = face, distance_m
        if depth == 0:
            return found, limit_m
        depth -= 1
        node = stack[depth]


@compiled
def _face_distance_m(faces: Floats, face: int, origin: Vector, direction: Vector) -> float:
    """Along the ray to one face, or FAR_M (Möller and Trumbore)."""
    side, other_side = row(faces, face, 3), row(faces, face, 6)
    across = cross(direction, other_side)
    determinant = dot(side, across)
    if determinant**2 <= 1e-24 * dot(side, side) * dot(other_side, other_side):
        return FAR_M
    offset = minus(origin, row(faces, face, 0))
    upright = cross(offset, side)
    u, v = dot(offset, across) / determinant, dot(direction, upright) / determinant
    if min(u, v, 1 - u - v) < -OVERLAP:
        return FAR_M
    return dot(other_side, upright) / determinant


@compiled
def _inverse(component: float) -> float:
    return 1 / component if abs(component) > 1e-20 else 1e20


@compiled
def _entry_m(boxes: Floats, node: int, origin: Vector, inverse: Vector) -> float:
    low, high = minus(row(boxes, node, 0), origin), minus(row(boxes, node, 3), origin)
    x0, y0, z0 = low[0] * inverse[0], low[1] * inverse[1], low[2] * inverse[2]
    x1, y1, z1 = high[0] * inverse[0], high[1] * inverse[1], high[2] * inverse[2]
    enter_m = max(max(min(x0, x1), min(y0, y1)), max(min(z0, z1), 0.0))
    leave_m = min(max(x0, x1), max(y0, y1), max(z0, z1))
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
