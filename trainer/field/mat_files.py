"""Data sets saved by MATLAB or Octave, in any version of the format."""

import contextlib
import math
import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import scipy.io
import scipy.sparse
from numpy.typing import NDArray

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.formats import refusing
from nextlook.onboard.datasets.look_sets import MAX_BYTES, NUMBER_COLUMNS, TEXT_COLUMNS
from nextlook.onboard.datasets.reading import Reading

_BYTES_PER_VALUE = 8
_HDF5_VERSION = 2
_OCTAVE_TEXT = b"# Created by Octave"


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
    """Every variable and field by its name in lower case, without axes of length one.

    What is not an array of numbers or text, such as an object, is None.
    """
    path = Path(path)
    with (
        path.open("rb") as file,
        warnings.catch_warnings(action="ignore"),
        refusing("not a MATLAB file, or a damaged one"),
    ):
        if file.read(len(_OCTAVE_TEXT)) == _OCTAVE_TEXT:
            raise InputError("is in Octave's text format; save it with save -v7")
        version, _ = scipy.io.matlab.matfile_version(file)
        _check_size(os.fstat(file.fileno()).st_size)
        content = _hdf5_variables(path) if version == _HDF5_VERSION else _variables(file, version)
        return dict(_flattened(dict(content)))


def _variables(file: BinaryIO, version: int) -> Iterator[tuple[str, Any]]:
    """One at a time, because scipy loses an object's name and cannot size a file that has one."""
    size_bytes = 0
    for _, part in scipy.io.matlab.varmats_from_mat(file) if version else [("", file)]:
        with contextlib.suppress(TypeError):
            shapes = [shape for _, shape, _ in scipy.io.whosmat(part)]
            size_bytes += _BYTES_PER_VALUE * sum(map(math.prod, shapes))
        _check_size(size_bytes)
        for name, value in scipy.io.loadmat(part, simplify_cells=True).items():
            if isinstance(value, scipy.io.matlab.MatlabOpaque):
                yield value.item()[0].decode() if name == "None" else name, None
            elif not name.startswith("__"):
                yield name, value


def _hdf5_variables(path: Path) -> Iterator[tuple[str, Any]]:
    """One at a time, so that one that cannot be read does not take the others with it."""
    # Imported late: together they take a tenth of a second.
    import h5py
    import pymatreader

    sizes_bytes: list[int] = []
    with h5py.File(path) as file:
        file.visititems(lambda _, each: sizes_bytes.append(getattr(each, "nbytes", 0)))
        _check_size(sum(sizes_bytes))
        for name, each in file.items():
            if isinstance(each, h5py.Dataset) and each.dtype.names == ("real", "imag"):
                # pymatreader fails on complex integers, which is how converters' samples are kept.
                parts = each[()]
                yield name, np.squeeze(parts["real"] + 1j * parts["imag"]).T
            elif "MATLAB_object_decode" in each.attrs:
                yield name, None
            elif not name.startswith("#"):
                try:
                    yield name, pymatreader.read_mat(path, [name])[name]
                except (LookupError, RuntimeError, TypeError, ValueError):
                    yield name, None


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_BYTES:
        raise InputError(f"unpacks to over the limit of {MAX_BYTES >> 30} GB")


def _flattened(struct: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        # An array of structs becomes a struct of arrays.
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            value = {field: [each.get(field) for each in value] for field in value[0]}
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}".lower(), _array(value)


def _array(value: Any) -> NDArray[Any] | None:
    if scipy.sparse.issparse(value):
        _check_size(_BYTES_PER_VALUE * math.prod(value.shape))
        value = value.toarray()
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    if isinstance(value, list) and any(isinstance(each, str) for each in value):
        # An empty cell among text is an empty matrix.
        value = [each if np.size(each) else "" for each in value]
    try:
        values = np.asarray(value)
    except ValueError:
        return None
    return None if values.dtype.hasobject else values


def _checked(name: str, values: NDArray[Any] | None) -> NDArray[Any]:
    if values is None:
        raise InputError(
            f"{name} is an object or uneven cells; save a matrix, or for text cellstr({name})"
        )
    return values
