"""A mesh as a target for the simulated radar: a few hundred scatterers for each view, cached."""

import contextlib
import functools
import math
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.jobs import content_key, load_arrays, save_arrays
from nextlook.trainer.mesh.geometry.body import Body, MeshSpec, load_body, varied
from nextlook.trainer.mesh.tracing.echoes import Echoes
from nextlook.trainer.mesh.tracing.routes import view_axes
from nextlook.trainer.mesh.tracing.scene import Scene
from nextlook.trainer.sim.target import Scatterers, Target

__all__ = ["MeshSpec", "mesh_target"]

_TUBES = 5000
_MOST_POINTS = 300
# No hull is flat to a fraction of a wavelength for long, so echoes add in phase only within cubes
# this many wavelengths wide. That also widens each flash to about the degree that a view is held.
_PATCH_WAVELENGTHS = 64


def mesh_target(spec: MeshSpec, radar: Radar, wave_height_m: float, variant: int = 0) -> Target:
    """The mesh on a sea of this significant wave height. Variant 0 is the mesh as given."""
    body = load_body(spec)
    if variant:
        body = varied(body, np.random.default_rng([variant, len(body.mesh.faces)]))
    conditions = body, radar.carrier_hz, radar.wavelength_m, radar.range_bin_m, float(wave_height_m)
    return _MeshTarget(spec.name, content_key(_source(), conditions), body, radar, wave_height_m)


@dataclass(frozen=True)
class _MeshTarget:
    name: str
    #: Stands for all the fields below, so that copies sent to a worker share what it has traced.
    key: str
    body: Body = field(compare=False, repr=False)
    radar: Radar = field(compare=False)
    wave_height_m: float = field(compare=False)

    def scatterers(self, aspect_deg: float, depression_deg: float) -> Scatterers:
        # At zero grazing the sea's image would cancel the boat exactly.
        lowest_deg = 1 if self.body.afloat else -90
        return _view(self, round(aspect_deg) % 360, min(max(round(depression_deg), lowest_deg), 90))


@functools.lru_cache(maxsize=20_000)  # 100 MB at most
def _view(target: _MeshTarget, aspect_deg: int, depression_deg: int) -> Scatterers:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nextlook" / "mesh"
    path = folder / target.key / f"{aspect_deg}_{depression_deg}.npz"
    arrays = load_arrays(path)
    if arrays is None:
        radar = target.radar
        echoes = _scene(target).echoes(
            aspect_deg, depression_deg, radar.carrier_hz, "VV", target.wave_height_m
        )
        arrays = {"points": _cluster(echoes, view_axes(aspect_deg, depression_deg), radar)}
        with contextlib.suppress(OSError):  # a full or read-only disk only costs time
            save_arrays(path, arrays)
    points = arrays["points"]
    points.flags.writeable = False
    return Scatterers(points[:, :3], points[:, 3])


@functools.lru_cache(maxsize=32)
def _scene(target: _MeshTarget) -> Scene:
    return Scene(target.body, _TUBES, longest_step_m=target.radar.range_bin_m)


@functools.cache
def _source() -> list[bytes]:
    """Part of the cache's key, so that no change to the physics can leave stale views behind."""
    here = Path(__file__)
    return [path.read_bytes() for path in [here, *sorted(here.parents[1].glob("mesh/*/*.py"))]]


def _cluster(echoes: Echoes, axes: Floats, radar: Radar) -> Floats:
    """Rows of x, y, z and cross-section, one for each cell of a grid that is fine only in range."""
    seen_m = np.einsum("icx->ix", echoes.position_m) @ (axes.T / 3)
    amplitude_m = np.einsum("ic->i", echoes.amplitude_m)
    own_m2 = amplitude_m.real**2 + amplitude_m.imag**2
    if not (own_m2.any() or echoes.diffuse_m2.any()):
        return np.empty((0, 4), np.float32)
    # Each patch's power is handed back to its echoes, so that it stays where it arose.
    patch = _cells(seen_m / (_PATCH_WAVELENGTHS * radar.wavelength_m))
    patch_m2 = np.bincount(patch, amplitude_m.real) ** 2 + np.bincount(patch, amplitude_m.imag) ** 2
    gain = patch_m2 / np.maximum(np.bincount(patch, own_m2), 1e-300)
    points = np.column_stack([seen_m, own_m2 * gain[patch] + echoes.diffuse_m2])
    points = points[points[:, 3] > 0]

    depth_m, *across_m = np.ptp(points[:, :3], axis=0)
    slice_m = np.clip(depth_m / _MOST_POINTS, radar.range_bin_m / 3, radar.range_bin_m * 0.9)
    width_m = max(*across_m, slice_m) / 16
    while True:
        cell = _cells((points[:, :3] - points[:, :3].min(axis=0)) / (slice_m, width_m, width_m))
        rcs_m2 = np.bincount(cell, points[:, 3])
        centres_m = [np.bincount(cell, points[:, 3] * axis) / rcs_m2 for axis in points.T[:3]]
        points = np.column_stack([*centres_m, rcs_m2])
        if len(points) <= _MOST_POINTS or width_m > max(across_m):
            points[:, :3] = points[:, :3] @ axes
            return points.astype(np.float32)
        width_m *= math.sqrt(2)


def _cells(coordinates: Floats) -> Ints:
    """Number the unit cubes that hold points, and give each point's."""
    keys = np.floor(coordinates).astype(np.int64) @ [1, 2**21, 2**42]
    return np.unique(keys, return_inverse=True)[1]
