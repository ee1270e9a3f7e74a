"""Data sets saved by MATLAB or Octave, in any version of the format."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.devices.matlab import variables_in
from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.look_sets import MAX_BYTES, NUMBER_COLUMNS, TEXT_COLUMNS
from nextlook.onboard.datasets.reading import Reading


def read_mat(path: Path, reading: Reading) -> dict[str, Any]:
    """In `reading`, `data.hrrp` names a field of a struct."""
    variables = read_variables(path)
    arrays = reading.pick(variables, lambda name: _checked(name, variables[name]))
    name = "images" if "images" in arrays else "profiles"
    if reading.axes:
        return arrays
    # MATLAB programs often keep a look in each column, or each page.
    counts = {arrays[each].size for each in (*NUMBER_COLUMNS, *TEXT_COLUMNS) if each in arrays}
    values = np.array(arrays[name], ndmin=3 if name == "images" else 2, copy=None)
    if values.ndim != (3 if name == "images" else 2):
        raise reading.needs_axes(values)
    if values.shape[-1] in counts - {1} and len(values) not in counts:
        values = np.moveaxis(values, -1, 0)
    elif len(values) > 1 and (len(values) == values.shape[-1] or len(values) not in counts):
        raise reading.needs_axes(values)
    return arrays | {name: np.ascontiguousarray(values)}


def read_variables(path: str | os.PathLike[str]) -> dict[str, NDArray[Any] | None]:
    with Path(path).open("rb") as file:
        return variables_in(file, MAX_BYTES)


def _checked(name: str, values: NDArray[Any] | None) -> NDArray[Any]:
    if values is None:
        raise InputError(
            f"{name} is an object or uneven cells; save a matrix, or for text cellstr({name})"
        )
    return values
