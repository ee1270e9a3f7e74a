"""The variables of a MATLAB or Octave file of any version. It needs the `train` extra."""

import contextlib
import math
import os
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
import scipy.io
import scipy.sparse
from numpy.typing import NDArray

from nextlook.firmware_iface.errors import InputError

_BYTES_PER_VALUE = 8
_HDF5_VERSION = 2
_OCTAVE_TEXT = b"# Created by Octave"


def variables_in(file: BinaryIO, max_bytes: int) -> dict[str, NDArray[Any] | None]:
    """Every variable and field by its name in lower case, without axes of length one.

    What is not an array of numbers or text, such as an object, is None.
    """
    if file.read(len(_OCTAVE_TEXT)) == _OCTAVE_TEXT:
        raise InputError("is in Octave's text format; save it with save -v7")
    _check_size(file.seek(0, os.SEEK_END), max_bytes)
    try:
        with warnings.catch_warnings(action="ignore"):
            version, _ = scipy.io.matlab.matfile_version(file)
            hdf5 = version == _HDF5_VERSION
            content = (
                _hdf5_variables(file, max_bytes) if hdf5 else _variables(file, version, max_bytes)
            )
            return dict(_flattened(dict(content), max_bytes))
    except (InputError, ModuleNotFoundError):
        raise
    # Each library fails on a bad file in many ways of its own.
    except Exception:
        raise InputError("not a MATLAB file, or a damaged one") from None


def _variables(file: BinaryIO, version: int, max_bytes: int) -> Iterator[tuple[str, Any]]:
    """One at a time, because scipy loses an object's name and cannot size a file that has one."""
    size_bytes = 0
    for _, part in scipy.io.matlab.varmats_from_mat(file) if version else [("", file)]:
        with contextlib.suppress(TypeError):
            shapes = [shape for _, shape, _ in scipy.io.whosmat(part)]
            size_bytes += _BYTES_PER_VALUE * sum(map(math.prod, shapes))
        _check_size(size_bytes, max_bytes)
        for name, value in scipy.io.loadmat(part, simplify_cells=True).items():
            if isinstance(value, scipy.io.matlab.MatlabOpaque):
                yield value.item()[0].decode() if name == "None" else name, None
            elif not name.startswith("__"):
                yield name, value


def _hdf5_variables(file: BinaryIO, max_bytes: int) -> Iterator[tuple[str, Any]]:
    """One at a time, so that one that cannot be read does not take the others with it."""
    # Imported late: together they take a tenth of a second.
    import h5py
    import pymatreader

    sizes_bytes: list[int] = []
    with h5py.File(file) as root:
        root.visititems(lambda _, each: sizes_bytes.append(getattr(each, "nbytes", 0)))
        _check_size(sum(sizes_bytes), max_bytes)
        for name, each in root.items():
            if isinstance(each, h5py.Dataset) and each.dtype.names == ("real", "imag"):
                # pymatreader fails on complex integers, which is how converters' samples are kept.
                parts = each[()]
                yield name, np.squeeze(parts["real"] + 1j * parts["imag"]).T
            elif "MATLAB_object_decode" in each.attrs:
                yield name, None
            elif not hasattr(file, "name"):
                # pymatreader needs a path. A stream's bytes can still give their plain arrays.
                yield name, np.squeeze(each[()]).T if isinstance(each, h5py.Dataset) else None
            elif not name.startswith("#"):
                try:
                    yield name, pymatreader.read_mat(file.name, [name])[name]
                except (LookupError, RuntimeError, TypeError, ValueError):
                    yield name, None


def _check_size(size_bytes: int, max_bytes: int) -> None:
    if size_bytes > max_bytes:
        raise InputError(f"unpacks to over the limit of {max_bytes / 2**30:g} GB")


def _flattened(
    struct: Mapping[str, Any], max_bytes: int, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        # An array of structs becomes a struct of arrays.
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            value = {field: [each.get(field) for each in value] for field in value[0]}
        if isinstance(value, dict):
            yield from _flattened(value, max_bytes, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}".lower(), _array(value, max_bytes)


def _array(value: Any, max_bytes: int) -> NDArray[Any] | None:
    if scipy.sparse.issparse(value):
        _check_size(_BYTES_PER_VALUE * math.prod(value.shape), max_bytes)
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
