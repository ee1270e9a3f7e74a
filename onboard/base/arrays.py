"""Names for the array types used throughout, and one way of indexing them."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Complexes = NDArray[np.complexfloating[Any, Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def pick(values: NDArray[Any], index: Any) -> Any:
    """One value from each last axis, as `take_along_axis` gives at five times the cost."""
    return values.take(_starts(values.shape) + index)


@functools.lru_cache(maxsize=32)
def _starts(shape: tuple[int, ...]) -> Ints:
    return np.arange(0, math.prod(shape), shape[-1]).reshape(shape[:-1])
