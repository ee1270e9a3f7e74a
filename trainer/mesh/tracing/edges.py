"""Edge diffraction: the fringe waves that physical optics leaves out, after Ufimtsev."""

import math
from typing import NamedTuple

import numpy as np

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.trainer.mesh.geometry.mesh import Mesh
from nextlook.trainer.mesh.tracing.bvh import FAR_M, MISS, Bvh, cast_ray, new_stack
from nextlook.trainer.mesh.tracing.echoes import Echoes
from nextlook.trainer.mesh.tracing.integrals import segment_shares, wave
from nextlook.trainer.mesh.tracing.routes import Route
from nextlook.trainer.mesh.tracing.shadows import hidden
from nextlook.trainer.mesh.tracing.vectors import (
    Vector,
    between,
    compiled,
    cross,
    dot,
    minus,
    moved,
    row,
    scaled,
)

# Gentler folds are taken for the facets of a curved surface.
_SHARP = 1 + 25 / 180
# Rays keep this many touching distances clear of an edge, so that its own faces do not hide it.
_CLEARANCE = 16
# The legs of a walk around an edge: start, heading and length, in clearances.
_SQUARE = (
    (1.0, 0.0, 0.0, 1.0, 1.2),
    (1.0, 1.0, -1.0, 0.0, 2.2),
    (-1.0, 1.0, 0.0, -1.0, 2.2),
    (-1.0, -1.0, 1.0, 0.0, 2.2),
    (1.0, -1.0, 0.0, 1.0, 0.9),
)


class Edges(NamedTuple):
    """Short pieces of the sharp edges."""

    #: Pieces × 6: both ends.
    ends_m: Floats
    #: Pieces × 6: unit vectors along the first face, and out of it into the air.
    axes: Floats
    #: The angle through the air from that face to the next, over 180°: 2 for a sheet's rim.
    opening: Floats
    reflection: Floats


def find_edges(mesh: Mesh, reflection: Floats, bvh: Bvh, step_m: float, floor_m: float) -> Edges:
    """Rims and folds, found without trusting the faces to be wound alike or to share corners."""
    corners = np.concatenate([np.roll(mesh.faces, -shift, axis=1) for shift in range(3)])
    keys = corners[:, :2].min(axis=1) * len(mesh.vertices_m) + corners[:, :2].max(axis=1)
    order = np.argsort(keys, kind="stable")
    _, first, sharing = np.unique(keys[order], return_index=True, return_counts=True)
    one, other = order[first], order[first + sharing - 1]

    start_m, end_m, apex_m = mesh.vertices_m[corners[one].T]
    along = _unit(end_m - start_m)
    normal = _unit(np.cross(along, apex_m - start_m))
    face = np.cross(normal, along)
    second_m = mesh.vertices_m[corners[other, 2]] - start_m
    x, y = (second_m * face).sum(axis=1), (second_m * normal).sum(axis=1)
    normal[y > 0] *= -1
    opening = 2 - np.arctan2(abs(y), x) / math.pi

    lengths_m = np.linalg.norm(end_m - start_m, axis=1)
    pieces = np.ceil(lengths_m / step_m).astype(int) * (opening > _SHARP)
    edge = np.repeat(np.arange(len(pieces)), pieces)
    index = np.arange(len(edge)) - (np.cumsum(pieces) - pieces)[edge]
    piece_m = (end_m - start_m)[edge] / pieces[edge, None]
    start_m = start_m[edge] + piece_m * index[:, None]
    edges = Edges(
        np.hstack([start_m, start_m + piece_m]),
        np.hstack([face, normal])[edge],
        opening[edge],
        reflection[one % len(mesh.faces)][edge],
    )
    _meet_neighbours(bvh, new_stack(), edges)
    keep = (edges.opening > _SHARP) & (start_m[:, 2] + piece_m[:, 2] / 2 > floor_m)
    return Edges(*(array[keep] for array in edges))


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit


@compiled
def _meet_neighbours(bvh: Bvh, stack: Ints, edges: Edges) -> None:
    """Narrow each opening to the surfaces that touch the edge without sharing its corners."""
    for piece in range(len(edges.opening)):
        middle = between(row(edges.ends_m, piece, 0), row(edges.ends_m, piece, 3), 0.5)
        face, normal = row(edges.axes, piece, 0), row(edges.axes, piece, 3)
        above = _opening(bvh, stack, middle, face, normal)
        below = _opening(bvh, stack, middle, face, scaled(normal, -1.0))
        if max(above, below) < edges.opening[piece] - 0.03:
            # The neighbour's rim lies here too, and supplies the other half of the wedge's wave.
            edges.opening[piece] = max(above, below)
            edges.reflection[piece] /= 2
            for axis in range(3):
                edges.axes[piece, 3 + axis] *= 1 if above > below else -1


@compiled
def _opening(bvh: Bvh, stack: Ints, middle: Vector, face: Vector, normal: Vector) -> float:
    """Walk a small square around the edge, from its face to the first surface in the way."""
    gap_m = _CLEARANCE * bvh.touch_m
    # Each leg overshoots its corner, since a ray is blind where it starts.
    for x, y, dx, dy, reach in _SQUARE:
        origin = moved(moved(middle, face, x * gap_m), normal, y * gap_m)
        heading = moved(scaled(face, dx), normal, dy)
        hit, distance_m = cast_ray(bvh, stack, origin, heading, MISS, reach * gap_m)
        if hit != MISS:
            angle = math.atan2(y + dy * distance_m / gap_m, x + dx * distance_m / gap_m)
            return angle / math.pi % 2
    return 2.0


@compiled
def diffract(edges: Edges, route: Route, wavenumber: float, out: Echoes) -> int:
    """Write an echo for each piece that the radar sees, and return their number."""
    towards, count = route.direction, 0
    for piece in range(len(edges.opening)):
        face, normal = row(edges.axes, piece, 0), row(edges.axes, piece, 3)
        x, y = dot(towards, face), dot(towards, normal)
        # The tolerance keeps a radar that lies in the plane of a face on the air's side of it.
        angle = (math.atan2(y, x) + 1e-7) % (2 * math.pi) - 1e-7
        if angle > edges.opening[piece] * math.pi + 1e-7 or x * x + y * y < 1e-12:
            continue
        start, end = row(edges.ends_m, piece, 0), row(edges.ends_m, piece, 3)
        clear_m = _CLEARANCE * route.shadows.touch_m * wave(edges.opening[piece] * math.pi / 2)
        origin = moved(moved(between(start, end, 0.5), face, clear_m.real), normal, clear_m.imag)
        if hidden(route.shadows, origin, MISS, FAR_M, False):
            continue
        span = minus(end, start)
        across = cross(span, towards)
        electric, magnetic = fringe_coefficients(angle, edges.opening[piece])
        strength = electric * dot(route.sent, span) * dot(route.received, span)
        strength -= magnetic * dot(route.sent, across) * dot(route.received, across)
        strength *= math.sqrt(dot(span, span) / math.pi) / dot(across, across)
        a, b = 2 * wavenumber * dot(start, towards), 2 * wavenumber * dot(end, towards)
        at_start, at_end = segment_shares(wave(a), wave(b), b - a)
        for corner, share in enumerate((at_start, 0j, at_end)):
            out.amplitude_m[count, corner] = edges.reflection[piece] * strength * share
            for axis, value in enumerate(between(start, end, corner / 2)):
                out.position_m[count, corner, axis] = value
        out.diffuse_m2[count] = 0
        count += 1
    return count


@compiled
def fringe_coefficients(angle: float, opening: float) -> tuple[float, float]:
    """Backscatter by a wedge, less physical optics, with E and then H along the edge."""
    other_angle = opening * math.pi - angle
    # Square on to a face both terms are infinite, but their difference is smooth.
    if min(abs(math.cos(angle)), abs(math.cos(other_angle))) < 1e-5:
        angle, other_angle = angle + 3e-5, other_angle - 3e-5
    scale, cosine = math.sin(math.pi / opening) / opening, math.cos(math.pi / opening)
    mirror = scale / (cosine - math.cos(2 * angle / opening))
    for from_face in (angle, other_angle):
        if from_face < math.pi:
            mirror += math.tan(from_face) / 2
    return scale / (cosine - 1) - mirror, scale / (cosine - 1) + mirror
