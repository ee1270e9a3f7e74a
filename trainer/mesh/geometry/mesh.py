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
        lowest_m, highest_m = _bounds(self.vertices_m)
        return highest_m - lowest_m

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
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    parts = np.repeat([numbers[name] for name in names], [len(each) for each in sets])
    corners_m = np.concatenate(sets, dtype=float).reshape(-1, 3)

    lowest_m, highest_m = _bounds(corners_m)
    grain_m = _WELD * ((highest_m - lowest_m).max() or 1)
    cells = np.rint((corners_m - lowest_m) / grain_m).astype(np.int64)
    _, first, faces = np.unique(cells @ [1, 2**21, 2**42], return_index=True, return_inverse=True)
    vertices_m, faces = corners_m[first], faces.reshape(-1, 3)

    a, b, c = np.sort(faces).T
    side = a * len(vertices_m) + b
    order = np.lexsort((c, side))
    keep = np.linalg.norm(area_vectors_m2(vertices_m[faces]), axis=1) > grain_m**2
    keep[order[1:][(np.diff(side[order]) == 0) & (np.diff(c[order]) == 0)]] = False
    used = np.bincount(faces[keep].ravel(), minlength=len(vertices_m)) > 0
    return Mesh(vertices_m[used], (np.cumsum(used) - 1)[faces[keep]], parts[keep], tuple(numbers))


def _bounds(points_m: Floats) -> tuple[Floats, Floats]:
    # Column by column, which numpy does several times faster than down the first axis.
    lowest_m, highest_m = np.transpose([(axis.min(), axis.max()) for axis in points_m.T])
    return lowest_m, highest_m
