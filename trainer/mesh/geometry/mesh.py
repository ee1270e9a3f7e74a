"""A triangle mesh whose faces belong to named parts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from nextlook.onboard.base.arrays import Floats, Ints

# Corners that agree to this share of the mesh's size are one vertex. Three fit in a 64-bit key.
_WELD = 2.0**-20


@dataclass(frozen=True, eq=False)
class Mesh:
    """Faces may be wound either way, and surfaces may be open."""

    vertices_m: Floats
    faces: Ints
    #: Each face's index into `part_names`.
    parts: Ints
    part_names: tuple[str, ...]

    @property
    def triangles_m(self) -> Floats:
        return self.vertices_m[self.faces]

    @property
    def size_m(self) -> Floats:
        size_m: Floats = np.ptp(self.vertices_m, axis=0)
        return size_m

    def moved(self, matrix: ArrayLike, shift_m: ArrayLike = 0.0) -> "Mesh":
        vertices_m = self.vertices_m @ np.transpose(matrix) + np.asarray(shift_m)
        return replace(self, vertices_m=vertices_m)


def area_vectors_m2(triangles_m: Floats) -> Floats:
    """Each triangle's normal times its area."""
    a, b, c = triangles_m.swapaxes(0, 1)
    return np.cross((b - a) / 2, c - a)


def assemble(pieces: Iterable[tuple[str, Floats]]) -> Mesh:
    """Weld named sets of triangles, dropping faces that are repeated or have no area."""
    names, sets = zip(*pieces, strict=True)
    part_names = tuple(dict.fromkeys(names))
    parts = np.repeat([part_names.index(name) for name in names], [len(each) for each in sets])
    corners_m = np.concatenate(sets, dtype=float).reshape(-1, 3)

    grain_m = _WELD * (np.ptp(corners_m, axis=0).max() or 1)
    cells = np.rint((corners_m - corners_m.min(axis=0)) / grain_m).astype(np.int64)
    keys = cells @ [1, 2**21, 2**42]
    _, first, faces = np.unique(keys, return_index=True, return_inverse=True)
    vertices_m, faces = corners_m[first], faces.reshape(-1, 3)

    keep = np.sort(np.unique(np.sort(faces), axis=0, return_index=True)[1])
    keep = keep[np.linalg.norm(area_vectors_m2(vertices_m[faces[keep]]), axis=1) > grain_m**2]
    used, faces = np.unique(faces[keep], return_inverse=True)
    return Mesh(vertices_m[used], faces.reshape(-1, 3), parts[keep], part_names)
