"""The arrays of numbers in the bytes of a MATLAB file. It needs the `train` extra."""

import contextlib
import io
import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.io
from numpy.typing import NDArray

from nextlook.firmware_iface.errors import InputError

_HDF5_VERSION = 2
_BYTES_PER_VALUE = 8


def numeric_arrays(content: bytes, max_bytes: int) -> dict[str, NDArray[Any]]:
    """By name in lower case, with the axes in MATLAB's order."""
    file = io.BytesIO(content)
    try:
        with warnings.catch_warnings(action="ignore"):
            hdf5 = scipy.io.matlab.matfile_version(file)[0] == _HDF5_VERSION
            found = dict((_hdf5_arrays if hdf5 else _classic_arrays)(file, max_bytes))
    except (InputError, ModuleNotFoundError):
        raise
    except Exception:
        raise InputError("the MATLAB file is damaged or cut short") from None
    return {name.lower(): each for name, each in found.items() if each.dtype.kind in "iufc"}


def _classic_arrays(file: io.BytesIO, max_bytes: int) -> Iterator[tuple[str, NDArray[Any]]]:
    # scipy cannot size a file that holds an object.
    with contextlib.suppress(TypeError):
        shapes = [shape for _, shape, _ in scipy.io.whosmat(file)]
        _check_size(_BYTES_PER_VALUE * sum(map(math.prod, shapes)), max_bytes)
    for name, value in scipy.io.loadmat(file).items():
        yield name, np.asarray(value)


def _hdf5_arrays(file: io.BytesIO, max_bytes: int) -> Iterator[tuple[str, NDArray[Any]]]:
    # Imported late: it takes a tenth of a second.
    import h5py

    with h5py.File(file) as root:
        stored = {name: each for name, each in root.items() if isinstance(each, h5py.Dataset)}
        _check_size(sum(each.nbytes for each in stored.values()), max_bytes)
        for name, each in stored.items():
            values = np.asarray(each[()]).T
            yield name, values["real"] + 1j * values["imag"] if values.dtype.names else values


def _check_size(size_bytes: int, max_bytes: int) -> None:
    if size_bytes > max_bytes:
        raise InputError(f"the MATLAB file unpacks to over {max_bytes >> 20} MB")
