"""A mesh made ready for tracing from any direction at any frequency."""

import math

import numpy as np

from nextlook.onboard.dsp.radar import LIGHT_MPS
from nextlook.trainer.mesh.geometry.body import Body
from nextlook.trainer.mesh.geometry.mesh import area_vectors_m2
from nextlook.trainer.mesh.tracing.bvh import FAR_M, build_bvh, new_stack
from nextlook.trainer.mesh.tracing.echoes import Echoes
from nextlook.trainer.mesh.tracing.edges import diffract, find_edges
from nextlook.trainer.mesh.tracing.routes import routes
from nextlook.trainer.mesh.tracing.solids import sealed_sides
from nextlook.trainer.mesh.tracing.tubes import Surface, cut_tubes, shoot

# These bound memory: for a ship on fine range bins, and for a wire with next to no area.
_MOST_TUBES = 200_000
_MOST_STEPS = 5000


class Scene:
    """Cuts a body into about `tubes` triangles, or more if that keeps them to `longest_step_m`."""

    def __init__(self, body: Body, tubes: int, longest_step_m: float = math.inf) -> None:
        self._body, mesh = body, body.mesh
        floor_m = 0.0 if body.afloat else -FAR_M
        reflection = np.sqrt(body.reflectivity)[mesh.parts]
        bvh, order = build_bvh(mesh.triangles_m)
        self._bvh = bvh._replace(sealed=sealed_sides(bvh, mesh.faces[order]))
        triangles_m = mesh.triangles_m[order]
        normals = area_vectors_m2(triangles_m)
        areas_m2 = np.linalg.norm(normals, axis=1)
        normals /= areas_m2[:, None]
        self._surface = Surface(normals, reflection[order], float(body.roughness_m), floor_m)

        wanted_m, finest_m = np.sqrt(2 * areas_m2.sum() / np.array([tubes, _MOST_TUBES]))
        step_m = max(min(wanted_m, max(longest_step_m, finest_m)), mesh.size_m.max() / _MOST_STEPS)
        # A small face among large ones may be a corner reflector: it gets its share of tubes too.
        sides_m = np.linalg.norm(triangles_m - np.roll(triangles_m, 1, axis=1), axis=2).max(axis=1)
        fewest_rows = math.sqrt(tubes / len(order) / 4)
        self._tubes = cut_tubes(self._bvh, np.minimum(step_m, sides_m / fewest_rows))
        self._edges = find_edges(mesh, reflection, self._bvh, step_m, floor_m)
        #: Room for a view's echoes. A view that needs more is traced again, so this only grows.
        self._rows = len(self._edges.opening) + len(self._tubes.faces) * (3 if body.afloat else 1)

    def echoes(
        self,
        aspect_deg: float,
        elevation_deg: float,
        frequency_hz: float,
        polarisation: str = "VV",
        wave_height_m: float = 0.0,
    ) -> Echoes:
        """Trace once. `polarisation` is what is sent, then what is received."""
        body, bvh, stack = self._body, self._bvh, new_stack()
        sea = wave_height_m if body.afloat else None
        ways = routes(bvh, aspect_deg, elevation_deg, frequency_hz, polarisation, sea)
        wavenumber = 2 * math.pi * frequency_hz / LIGHT_MPS
        while True:
            out = Echoes.empty(self._rows)
            rows = diffract(self._edges, ways[0], wavenumber, out)
            rows = shoot(
                bvh, stack, self._surface, self._tubes, ways, wavenumber, body.bounces, out, rows
            )
            if rows <= self._rows:
                return out.head(rows)
            self._rows = 2 * rows
