"""Reading a data set's arrays from `.npz`, MATLAB and CSV files."""

import dataclasses
import pkgutil
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.datasets.look_sets import (
    ARRAYS,
    MAX_BYTES,
    ImageSet,
    ProfileSet,
    image_set,
    profile_set,
)

# It needs scipy, so it lives with the trainer and is named as the commands are.
_MAT_READER = "nextlook.trainer.field.mat_files:read_mat"


@dataclasses.dataclass(frozen=True)
class Reading:
    """What a file may leave unsaid."""

    range_bin_m: float | None = None
    units: str | None = None
    #: For each of our arrays, its name in the file, where that is another.
    variables: Mapping[str, str] = dataclasses.field(default_factory=dict)


def load_looks(path: Path, reading: Reading) -> ProfileSet | ImageSet:
    with blaming(path):
        arrays = _read_arrays(path, {name: name for name in ARRAYS} | dict(reading.variables))
        if missing := [given for name, given in reading.variables.items() if name not in arrays]:
            raise InputError(f"has no variable {missing[0]!r}")
        if "images" in arrays:
            return image_set(arrays, reading.units)
        range_bin_m = reading.range_bin_m
        data = profile_set({"range_bin_m": range_bin_m, **arrays}, reading.units)
        if range_bin_m is not None and not np.isclose(range_bin_m, data.range_bin_m, rtol=1e-3):
            raise InputError(f"its range_bin_m is {data.range_bin_m:g}, not {range_bin_m:g}")
    return data


def _read_arrays(path: Path, names: Mapping[str, str]) -> dict[str, Any]:
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        from nextlook.onboard.datasets.csv_profiles import read_csv

        return read_csv(path)
    if path.suffix.lower() == ".mat":
        arrays: dict[str, Any] = pkgutil.resolve_name(_MAT_READER)(path, names)
        return arrays
    return _read_npz(path, names)


def _read_npz(path: Path, names: Mapping[str, str]) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                entries = archive.zip.infolist() if archive.zip else []
                if sum(entry.file_size for entry in entries) > MAX_BYTES:
                    raise InputError(f"unpacks to over the limit of {MAX_BYTES >> 30} GB")
                stored = {name.lower(): name for name in archive}
                return {
                    name: archive[stored[given.lower()]]
                    for name, given in names.items()
                    if given.lower() in stored
                }
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, OSError, RuntimeError):
            raise InputError("not a .npz data set, or a damaged one") from None
        except ValueError as error:
            if "allow_pickle" in str(error):
                raise InputError("holds Python objects; save text with .astype(str)") from None
            raise InputError(f"damaged .npz file ({error})") from None
