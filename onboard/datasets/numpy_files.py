"""Data sets saved by NumPy."""

import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.formats import refusing
from nextlook.onboard.datasets.look_sets import MAX_BYTES
from nextlook.onboard.datasets.reading import Reading


def read_npz(path: Path, reading: Reading) -> dict[str, Any]:
    with refusing("not a .npz data set, or a damaged one"), zipfile.ZipFile(path) as archive:
        _check_size(sum(entry.file_size for entry in archive.infolist()))
        entries = {name.removesuffix(".npy"): name for name in archive.namelist()}
        return reading.pick(entries, lambda name: _array(archive.open(entries[name])))


def read_npy(path: Path, reading: Reading) -> dict[str, Any]:
    _check_size(path.stat().st_size)
    with refusing("not a .npy array, or a damaged one"):
        return reading.pick(["its array"], lambda _: _array(path.open("rb")))


def _array(file: IO[bytes]) -> NDArray[Any]:
    with file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False)
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
    raise InputError("holds Python objects; save text with .astype(str)")


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_BYTES:
        raise InputError(f"unpacks to over the limit of {MAX_BYTES >> 30} GB")
