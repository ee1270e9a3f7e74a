"""Loading a data set from a file of any format that is read."""

import os
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.base.formats import reader_for
from nextlook.onboard.datasets.look_sets import (
    ImageSet,
    ProfileSet,
    image_set,
    profile_set,
)
from nextlook.onboard.datasets.reading import Reading

__all__ = ["Reading", "load_looks", "load_profiles"]


def load_looks(path: str | os.PathLike[str], reading: Reading) -> ProfileSet | ImageSet:
    path = Path(path)
    with blaming(path):
        arrays = reader_for(path, "data set")(path, reading)
        if "images" in arrays:
            return image_set(arrays, reading.units)
        range_bin_m = reading.range_bin_m
        data = profile_set({"range_bin_m": range_bin_m, **arrays}, reading.units)
        if range_bin_m is not None and not np.isclose(range_bin_m, data.range_bin_m, rtol=1e-3):
            raise InputError(f"its range_bin_m is {data.range_bin_m:g}, not {range_bin_m:g}")
    return data


def load_profiles(
    path: str | os.PathLike[str], range_bin_m: float | None = None, units: str | None = None
) -> ProfileSet:
    data = load_looks(path, Reading(range_bin_m, units))
    if not isinstance(data, ProfileSet):
        raise InputError(f"{path}: holds images, and this needs range profiles")
    return data
