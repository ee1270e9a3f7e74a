"""Gathers a view's thousands of echoes into the few hundred points that make a range profile."""

import math

import numpy as np
from numpy.typing import NDArray

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.trainer.mesh.geometry.body import Body
from nextlook.trainer.mesh.geometry.mesh import area_vectors_m2
from nextlook.trainer.mesh.tracing.echoes import Echoes
from nextlook.trainer.mesh.tracing.routes import view_axes
from nextlook.trainer.mesh.tracing.scene import Scene
from nextlook.trainer.mesh.tracing.vectors import compiled

# Chosen on the built-in boats. Their profiles then differ by a mean of 0.4 dB from those traced
# with 80,000 tubes, and twice as many gain under 0.1 dB. Sister hulls differ by 1 to 2 dB.
_TUBES = 2500
# Tubes two range bins long have their centres about a bin apart, so a profile has no gaps. A ship,
# or a radar with very fine bins, gets longer ones rather than many more: its rows of tubes are
# staggered enough to fill the bins.
_LONGEST_STEP_BINS = 2
_MOST_TUBES = 15_000
# A ship is wider than the beam, so it needs points across the view as well as along it.
_POINTS, _POINTS_PER_M = 300, 20
# No hull is flat to a fraction of a wavelength for long, so echoes add in phase only within cubes
# this many wavelengths wide. That also widens each flash to about the degree that a view is held.
_PATCH_WAVELENGTHS = 64
# 2⁶⁴ over the golden ratio, which spreads neighbouring keys over a hash table.
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Gatherer:
    """One body, on one sea, as one radar sees it in vertical polarisation."""

    def __init__(
        self, body: Body, carrier_hz: float, wavelength_m: float, bin_m: float, wave_height_m: float
    ) -> None:
        area_m2 = np.linalg.norm(area_vectors_m2(body.mesh.triangles_m), axis=1).sum()
        step_m = max(_LONGEST_STEP_BINS * bin_m, math.sqrt(2 * area_m2 / _MOST_TUBES))
        self._scene = Scene(body, _TUBES, longest_step_m=step_m)
        self._conditions = carrier_hz, "VV", wave_height_m
        self._patch_m, self._bin_m = _PATCH_WAVELENGTHS * wavelength_m, bin_m
        self._most = max(_POINTS, _POINTS_PER_M * body.mesh.size_m.max())

    def points(self, aspect_deg: float, elevation_deg: float) -> NDArray[np.float32]:
        """Rows of x, y, z and cross-section: one for each cell of a grid that is fine in range."""
        echoes = self._scene.echoes(aspect_deg, elevation_deg, *self._conditions)
        axes = view_axes(aspect_deg, elevation_deg)
        seen_m = np.tile(axes / 3, 3) @ echoes.position_m.reshape(-1, 9).T
        rcs_m2 = _power_m2(echoes, _cells(seen_m, (self._patch_m,) * 3))
        echoing = rcs_m2 > 0
        if not echoing.any():
            return np.empty((0, 4), np.float32)
        seen_m, rcs_m2 = seen_m.compress(echoing, axis=1), rcs_m2[echoing]

        depth_m, *across_m = np.ptp(seen_m, axis=1)
        slice_m = min(max(depth_m / _POINTS, self._bin_m / 3), self._bin_m * 0.9)
        width_m = max(*across_m, slice_m) / 16
        while True:
            cell = _cells(seen_m - seen_m.min(axis=1, keepdims=True), (slice_m, width_m, width_m))
            moments = np.array([np.bincount(cell, rcs_m2 * axis) for axis in seen_m])
            rcs_m2 = np.bincount(cell, rcs_m2).astype(float)
            seen_m = moments / rcs_m2
            if len(rcs_m2) <= self._most or width_m > max(across_m):
                return np.column_stack([seen_m.T @ axes, rcs_m2]).astype(np.float32)
            width_m *= math.sqrt(2)


def _power_m2(echoes: Echoes, patch: Ints) -> Floats:
    """Each patch's power is handed back to its echoes, so that it stays where it arose."""
    amplitude_m = echoes.amplitude_m @ np.ones(3)
    own_m2 = amplitude_m.real**2 + amplitude_m.imag**2
    patch_m2 = np.bincount(patch, amplitude_m.real) ** 2 + np.bincount(patch, amplitude_m.imag) ** 2
    gain = patch_m2 / np.maximum(np.bincount(patch, own_m2), 1e-300)
    power_m2: Floats = own_m2 * gain[patch] + echoes.diffuse_m2
    return power_m2


def _cells(places_m: Floats, cell_m: tuple[float, float, float]) -> Ints:
    """Number the cells of a grid that hold points, and give each point's. Points are columns."""
    count = places_m.shape[1]
    cells, table = np.empty(count, np.int64), np.full(2 ** (2 * count).bit_length(), -1, np.int32)
    _number_cells(places_m, cell_m, table, np.empty(count, np.int64), cells)
    return cells


@compiled
def _number_cells(
    places_m: Floats, cell_m: tuple[float, float, float], table: Ints, keys: Ints, cells: Ints
) -> None:
    """By a hash table of cells' numbers, which is several times faster than sorting the keys."""
    found, mask = 0, len(table) - 1
    for point in range(len(cells)):
        key = 0
        for axis in range(3):
            key = (key << 21) + math.floor(places_m[axis, point] / cell_m[axis])
        slot = np.int64(np.uint64(key) * _SCRAMBLE >> np.uint64(32)) & mask
        while table[slot] >= 0 and keys[table[slot]] != key:
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot], keys[found] = found, key
            found += 1
        cells[point] = table[slot]
