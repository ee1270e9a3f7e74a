"""Shooting and bouncing rays, with physical optics at every bounce.

Each face is cut into small triangles, and each of those that the radar sees starts a tube. The
tube's central ray decides what it hits and what hides it. Its footprint is integrated exactly, so
the number of tubes need not follow the wavelength.
"""

import math
from typing import NamedTuple

import numpy as np

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.trainer.mesh.tracing.bvh import FAR_M, MISS, Bvh, cast_ray
from nextlook.trainer.mesh.tracing.echoes import Echoes
from nextlook.trainer.mesh.tracing.integrals import triangle_shares
from nextlook.trainer.mesh.tracing.routes import Route
from nextlook.trainer.mesh.tracing.shadows import hidden
from nextlook.trainer.mesh.tracing.vectors import (
    Triangle,
    Vector,
    between,
    compiled,
    cross,
    dot,
    length,
    minus,
    mirrored,
    moved,
    row,
    scaled,
)

# Of the power that roughness takes from a mirror reflection, this share goes everywhere (Lambert).
# The rest stays in a lobe, as from facets with this mean square slope. Both are assumptions.
_LAMBERT_SHARE = 0.3
_SLOPE_SQUARED = 0.15**2
# A reflected tube that grazes a face would leave a footprint far longer than the face.
_GRAZING = 0.05
# The cosine below which a face is edge on, and the share of power below which a tube is dropped.
_EDGE_ON = 1e-9
_FADED = 1e-6


class Surface(NamedTuple):
    """What the tracer knows of the faces, in the hierarchy's order."""

    normals: Floats
    #: The share of the field that each face reflects.
    reflection: Floats
    roughness_m: float
    #: The sea's height, or -FAR_M.
    floor_m: float


class Tubes(NamedTuple):
    #: Tubes × 9: three corners.
    corners_m: Floats
    faces: Ints


def cut_tubes(bvh: Bvh, step_m: Floats) -> Tubes:
    """Cut each face into triangles whose sides are about its `step_m` long, or shorter."""
    tubes = Tubes(np.empty((0, 9)), np.empty(0, np.int64))
    count = _cut(bvh.faces, step_m, tubes)
    tubes = Tubes(np.empty((count, 9)), np.empty(count, np.int64))
    _cut(bvh.faces, step_m, tubes)
    return tubes


@compiled
def _cut(faces: Floats, step_m: Floats, tubes: Tubes) -> int:
    """Rows parallel to the shortest side, so that a sliver costs its length and not its square."""
    count = 0
    for face in range(len(faces)):
        apex = row(faces, face, 0)
        left, right = moved(apex, row(faces, face, 3), 1.0), moved(apex, row(faces, face, 6), 1.0)
        for _ in range(2):
            shorter_m = min(length(minus(apex, left)), length(minus(apex, right)))
            if length(minus(left, right)) > shorter_m:
                apex, left, right = left, right, apex
        rows = math.ceil(max(length(minus(apex, left)), length(minus(apex, right))) / step_m[face])
        steps = length(minus(left, right)) / step_m[face]
        for index in range(rows):
            near, far = index / rows, (index + 1) / rows
            tops, bottoms = math.ceil(steps * near), math.ceil(steps * far)
            top_end, bottom_end = between(apex, right, near), between(apex, right, far)
            top_start, bottom_start = between(apex, left, near), between(apex, left, far)
            a, b, top, bottom = top_start, bottom_start, 0, 0
            for _ in range(tops + bottoms):
                on_top = (top + 1) * bottoms < (bottom + 1) * tops or bottom == bottoms
                if on_top:
                    top += 1
                    c = between(top_start, top_end, top / tops)
                else:
                    bottom += 1
                    c = between(bottom_start, bottom_end, bottom / bottoms)
                if count < len(tubes.faces):
                    tubes.faces[count] = face
                    for column, value in enumerate(a + b + c):
                        tubes.corners_m[count, column] = value
                count += 1
                a, b = (c, b) if on_top else (a, c)
    return count


@compiled
def shoot(
    bvh: Bvh,
    stack: Ints,
    surface: Surface,
    tubes: Tubes,
    routes: tuple[Route, Route],
    wavenumber: float,
    bounces: int,
    out: Echoes,
    count: int,
) -> int:
    """Add every tube's echoes to the `count` in `out`, while they fit, and return the total."""
    for tube in range(len(tubes.faces)):
        face, corners = tubes.faces[tube], tubes.corners_m
        start = row(corners, tube, 0), row(corners, tube, 3), row(corners, tube, 6)
        centre = _centre(start)
        if centre[2] < surface.floor_m:
            continue
        lit = (
            _lit(bvh, surface, centre, face, routes[0], routes[0]),
            _lit(bvh, surface, centre, face, routes[1], routes[0]),
        )
        for way in range(2):
            if lit[way]:
                count = _follow(
                    bvh,
                    stack,
                    surface,
                    start,
                    face,
                    routes,
                    way,
                    lit,
                    wavenumber,
                    bounces,
                    out,
                    count,
                )
    return count


@compiled
def _lit(
    bvh: Bvh, surface: Surface, point: Vector, face: int, route: Route, straight: Route
) -> bool:
    facing = dot(row(surface.normals, face, 0), route.direction)
    if route.sent_gain == 0 or abs(facing) < _EDGE_ON or facing * bvh.sealed[face] > 0:
        return False
    return _in_sight(point, face, route, straight, surface.floor_m, True)


@compiled
def _follow(
    bvh: Bvh,
    stack: Ints,
    surface: Surface,
    start: Triangle,
    face: int,
    routes: tuple[Route, Route],
    way_in: int,
    lit: tuple[bool, bool],
    wavenumber: float,
    bounces: int,
    out: Echoes,
    count: int,
) -> int:
    """Bounce one lit tube, adding an echo for each route by which each footprint sees the radar.

    `lit` says by which routes the first footprint does.
    """
    inward = routes[way_in]
    heading, field, coherence = scaled(inward.direction, -1.0), inward.sent, inward.coherence
    section_m2 = abs(dot(cross(minus(start[1], start[0]), minus(start[2], start[0])), heading)) / 2
    corners, path_m = start, _along(start, heading)
    for bounce in range(bounces):
        centre, normal = _centre(corners), row(surface.normals, face, 0)
        if dot(normal, heading) > 0:
            normal = scaled(normal, -1.0)
        incidence = -dot(normal, heading)
        field = scaled(field, surface.reflection[face])
        current = cross(normal, cross(heading, field))
        smooth = _smoothness(wavenumber * surface.roughness_m * incidence)
        lambert = _LAMBERT_SHARE * (1 - smooth**2)

        for way_out, outward in enumerate(routes):
            leaving = dot(normal, outward.direction)
            if outward.received_gain == 0 or leaving < _EDGE_ON:
                continue
            if bounce == 0:
                seen = lit[way_out]
            else:
                seen = incidence >= _GRAZING and _in_sight(
                    centre, face, outward, routes[0], surface.floor_m, False
                )
            if not seen:
                continue
            if count < len(out.diffuse_m2):
                gain = inward.sent_gain * outward.received_gain
                in_phase = coherence * smooth * outward.coherence
                peak_m = wavenumber / math.sqrt(math.pi) * section_m2 / incidence
                peak_m *= in_phase * dot(outward.received, current)
                trip_m = minus(path_m, _along(corners, outward.direction))
                a, b, c = scaled(trip_m, -wavenumber)
                for corner, share in enumerate(triangle_shares(a, b, c)):
                    out.amplitude_m[count, corner] = -1j * gain * peak_m * share
                    first, last = _image(start[corner], inward), _image(corners[corner], outward)
                    # Fermat: turning the target changes the path as if by the first and last hits.
                    place, towards = between(first, last, 0.5), routes[0].direction
                    place = moved(place, towards, -trip_m[corner] / 2 - dot(place, towards))
                    for axis in range(3):
                        out.position_m[count, corner, axis] = place[axis]
                # Lambert's part has no polarisation, so half of it is received.
                spread = 2 * lambert * leaving * dot(field, field)
                lobe = 1 - lambert - in_phase**2
                if lobe > 0:
                    reflected = dot(outward.received, mirrored(field, normal))
                    spread += lobe * reflected**2 * _lobe(normal, minus(outward.direction, heading))
                out.diffuse_m2[count] = (gain.real**2 + gain.imag**2) * section_m2 * spread
            count += 1

        if bounce == bounces - 1 or dot(field, field) < _FADED:
            break
        heading = mirrored(heading, normal)
        field = scaled(mirrored(field, normal), -math.sqrt(1 - lambert))
        coherence *= smooth / math.sqrt(1 - lambert)
        limit_m = _to_floor_m(centre, heading, surface.floor_m)
        face, distance_m = cast_ray(bvh, stack, centre, heading, face, limit_m)
        if face == MISS:
            break
        normal = row(surface.normals, face, 0)
        plane_m, closing = dot(normal, moved(centre, heading, distance_m)), dot(normal, heading)
        a, b, c = scaled(minus((plane_m, plane_m, plane_m), _along(corners, normal)), 1 / closing)
        path_m = moved(path_m, (a, b, c), 1.0)
        corners = (
            moved(corners[0], heading, a),
            moved(corners[1], heading, b),
            moved(corners[2], heading, c),
        )
    return count


@compiled
def _in_sight(
    point: Vector, face: int, route: Route, straight: Route, floor_m: float, tie: bool
) -> bool:
    """Whether the way to the radar is clear, both before the sea and after it."""
    limit_m = _to_floor_m(point, route.direction, floor_m)
    if hidden(route.shadows, point, face, limit_m, tie):
        return False
    if not route.by_sea:
        return True
    return not hidden(straight.shadows, moved(point, route.direction, limit_m), face, FAR_M, False)


@compiled
def _to_floor_m(point: Vector, direction: Vector, floor_m: float) -> float:
    if direction[2] >= 0 or floor_m == -FAR_M:
        return FAR_M
    return (floor_m - point[2]) / direction[2]


@compiled
def _image(point: Vector, route: Route) -> Vector:
    """Where the radar sees a point by this route."""
    return point[0], point[1], -point[2] if route.by_sea else point[2]


@compiled
def _smoothness(roughness_rad: float) -> float:
    """The share of the field that a surface with Gaussian heights reflects as a mirror does."""
    return math.exp(-2 * roughness_rad**2) if roughness_rad > 0 else 1.0


@compiled
def _lobe(normal: Vector, bisector: Vector) -> float:
    """Cross-section per unit of lit area from the facets that are tilted to mirror the radar."""
    tilt_squared = dot(bisector, bisector) / dot(normal, bisector) ** 2 - 1
    spreads = tilt_squared / _SLOPE_SQUARED
    return math.exp(-spreads) / _SLOPE_SQUARED if spreads < 30 else 0.0


@compiled
def _centre(corners: Triangle) -> Vector:
    return between(between(corners[0], corners[1], 1 / 2), corners[2], 1 / 3)


@compiled
def _along(corners: Triangle, direction: Vector) -> Vector:
    return dot(corners[0], direction), dot(corners[1], direction), dot(corners[2], direction)
