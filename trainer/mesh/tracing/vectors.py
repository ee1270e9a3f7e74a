"""Three-vectors for compiled code. They are tuples, because arrays would be allocated."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from nextlook.onboard.base.arrays import Floats

Vector = tuple[float, float, float]
Triangle = tuple[Vector, Vector, Vector]
F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Machine code, cached on disk, that lets other threads run. It cannot allocate arrays.

    That is the price of dropping numba's reference counts, which cost more than the rays do.
    """
    jit: Any = numba.njit
    options = {"error_model": "numpy", "fastmath": {"contract", "nsz", "arcp", "nnan", "ninf"}}
    return cast(F, jit(cache=True, nogil=True, _nrt=False, forceinline=True, **options)(function))


def vector(values: Floats) -> Vector:
    x, y, z = values.tolist()
    return x, y, z


@compiled
def row(array: Floats, index: int, start: int) -> Vector:
    at = np.uint64(index)  # spares the test for a negative index
    return array[at, start], array[at, start + 1], array[at, start + 2]


@compiled
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@compiled
def moved(a: Vector, direction: Vector, distance: float) -> Vector:
    x, y, z = direction
    return a[0] + x * distance, a[1] + y * distance, a[2] + z * distance


@compiled
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@compiled
def between(a: Vector, b: Vector, share: float) -> Vector:
    return moved(a, minus(b, a), share)


@compiled
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@compiled
def mirrored(a: Vector, normal: Vector) -> Vector:
    return moved(a, normal, -2 * dot(a, normal))
