"""Data sets saved by MATLAB or Octave."""

import math
import warnings
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.look_sets import MAX_BYTES, NUMBER_COLUMNS, TEXT_COLUMNS

_BYTES_PER_VALUE = 8
_DAMAGE = (ArithmeticError, LookupError, MemoryError, OSError, TypeError, ValueError, zlib.error)


def read_mat(path: Path, names: Mapping[str, str]) -> dict[str, Any]:
    """`names` gives each array's variable; `data.hrrp` is a field of a struct."""
    variables = _variables(path)
    arrays = {
        name: _plain(name, variables[given.lower()])
        for name, given in names.items()
        if given.lower() in variables
    }
    name = "images" if "images" in arrays else "profiles"
    if name not in arrays:
        raise InputError(f"name its profiles with --var profiles=NAME: {', '.join(variables)}")
    # MATLAB programs often keep a look in each column, or each page.
    counts = {arrays[each].size for each in (*NUMBER_COLUMNS, *TEXT_COLUMNS) if each in arrays}
    values = np.array(arrays[name], ndmin=3 if name == "images" else 2, copy=None)
    if values.shape[-1] in counts - {1} and len(values) not in counts:
        values = np.moveaxis(values, -1, 0)
    elif len(values) > 1 and (len(values) == values.shape[-1] or len(values) not in counts):
        raise InputError(
            f"cannot tell which axis of {names[name]} {values.shape} counts the looks; "
            "add a variable with one value per look, such as label, and keep their number unique"
        )
    return arrays | {name: np.ascontiguousarray(values)}


def _variables(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            values = sum(math.prod(shape) for _, shape, _ in scipy.io.whosmat(file))
            content = None
            if values * _BYTES_PER_VALUE <= MAX_BYTES:
                content = scipy.io.loadmat(file, simplify_cells=True)
        except NotImplementedError:
            raise InputError("is a version 7.3 file; save it with save(..., '-v7')") from None
        except (*_DAMAGE, scipy.io.matlab.MatReadError):
            raise InputError("not a MATLAB file, or a damaged one") from None
    if content is None:
        raise InputError(f"unpacks to over the limit of {MAX_BYTES >> 30} GB")
    variables: dict[str, Any] = {}
    for name, value in content.items():
        if isinstance(value, dict):
            variables |= {f"{name}.{field}".lower(): each for field, each in value.items()}
        elif not name.startswith("__"):
            variables[name.lower()] = value
    return variables


def _plain(name: str, value: Any) -> Any:
    values = np.asarray(value)
    if values.dtype == object and all(isinstance(each, str) for each in values.flat):
        return values.astype(np.str_)
    if values.dtype.hasobject:
        raise InputError(f"{name} must be a matrix or a cell array of text; try cellstr()")
    return values
