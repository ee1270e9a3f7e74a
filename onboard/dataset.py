"""Profile sets: looks stored in a file, checked before anything uses them."""

import dataclasses
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.arrays import Bools, Floats, Ints
from nextlook.onboard.radar import Calibration

NUMBER_COLUMNS = ("aspect_deg", "bearing_deg", "time_s", "range_m", "depression_deg")
TEXT_COLUMNS = ("label", "encounter", "hull", "flight")
#: The `[calibration]` under which the looks were recorded.
CALIBRATION = tuple(field.name for field in dataclasses.fields(Calibration))
SCALARS = ("range_bin_m", *CALIBRATION)
UNITS = ("power", "amplitude", "db")

# A million looks of 500 bins. The limit is checked before an archive is unpacked.
MAX_BYTES = 2 * 2**30
MIN_BINS = 8
_MAX_POWER = 1e30
_BOUNDS = {
    "aspect_deg": (-720, 720),
    "bearing_deg": (-720, 720),
    "time_s": (-1e12, 1e12),
    "range_m": (1e-3, 1e7),
    "depression_deg": (-90, 90),
    "range_bin_m": (1e-4, 1e3),
    **dict.fromkeys(CALIBRATION, (-1e4, 1e4)),
}

Texts = NDArray[np.str_]


@dataclass(frozen=True)
class ProfileSet:
    """Looks × bins of linear power. An unknown number is NaN and unknown text is empty."""

    profiles: Floats
    range_bin_m: float
    aspect_deg: Floats
    bearing_deg: Floats
    time_s: Floats
    range_m: Floats
    depression_deg: Floats
    label: Texts
    encounter: Texts
    hull: Texts
    flight: Texts
    calibration: dict[str, float]

    def __len__(self) -> int:
        return len(self.profiles)

    def __getitem__(self, rows: Ints | Bools | slice) -> "ProfileSet":
        names = ("profiles", *NUMBER_COLUMNS, *TEXT_COLUMNS)
        return dataclasses.replace(self, **{name: getattr(self, name)[rows] for name in names})

    def encounters(self) -> list[list[int]]:
        """Each encounter's rows, in order of first appearance. A row with no id stands alone."""
        rows: dict[str | int, list[int]] = {}
        for row, name in enumerate(self.encounter.tolist()):
            rows.setdefault(name or row, []).append(row)
        return list(rows.values())


def load_profiles(path: Path, range_bin_m: float | None = None, units: str = "power") -> ProfileSet:
    """Read a `.npz` or CSV profile set. `range_bin_m` is for files that do not state it."""
    with blaming(path):
        if path.suffix.lower() in (".csv", ".tsv", ".txt"):
            from nextlook.onboard.csv_profiles import read_csv

            arrays = read_csv(path)
        else:
            arrays = _read_npz(path)
        data = profile_set({"range_bin_m": range_bin_m, **arrays}, units)
        if range_bin_m is not None and not np.isclose(range_bin_m, data.range_bin_m, rtol=1e-3):
            raise InputError(f"its range_bin_m is {data.range_bin_m:g}, not {range_bin_m:g}")
    return data


def _read_npz(path: Path) -> dict[str, Any]:
    known = ("profiles", *NUMBER_COLUMNS, *TEXT_COLUMNS, *SCALARS)
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                entries = archive.zip.infolist() if archive.zip else []
                if sum(entry.file_size for entry in entries) > MAX_BYTES:
                    raise InputError(f"unpacks to over the limit of {MAX_BYTES >> 30} GB")
                return {name.lower(): archive[name] for name in archive if name.lower() in known}
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, OSError, RuntimeError):
            raise InputError("not a .npz profile set, or a damaged one") from None
        except ValueError as error:
            if "allow_pickle" in str(error):
                raise InputError("holds Python objects; save text with .astype(str)") from None
            raise InputError(f"damaged .npz file ({error})") from None


def profile_set(arrays: Mapping[str, Any], units: str = "power") -> ProfileSet:
    """Check arrays named as in a `.npz` profile set, and fill in the optional ones."""
    if arrays.get("profiles") is None:
        raise InputError("there is no 'profiles' array")
    if arrays.get("range_bin_m") is None:
        raise InputError("the range bin is not stated; give range_bin_m or --range-bin-m")
    profiles = _power(np.asarray(arrays["profiles"]), units)
    fields: dict[str, Any] = {"profiles": profiles}
    for name in SCALARS:
        if arrays.get(name) is not None:
            values = np.unique(_numbers(name, arrays[name]))
            if len(values) != 1 or np.isnan(values[0]):
                raise InputError(f"{name} must be one number")
            fields[name] = float(values[0])
    fields["calibration"] = {name: fields.pop(name) for name in CALIBRATION if name in fields}
    for name in NUMBER_COLUMNS:
        fields[name] = _per_look(name, _numbers(name, arrays.get(name, np.nan)), len(profiles))
    for name in ("aspect_deg", "bearing_deg"):
        fields[name] = fields[name] % 360
    for name in TEXT_COLUMNS:
        fields[name] = _per_look(name, _texts(arrays.get(name, "")), len(profiles))
    return ProfileSet(**fields)


def _power(values: NDArray[Any], units: str) -> Floats:
    if values.ndim != 2 or not len(values) or values.shape[1] < MIN_BINS:
        raise InputError(
            f"profiles has shape {values.shape}; it must be looks × bins, with {MIN_BINS}+ bins"
        )
    if values.dtype.kind not in "fiu":
        raise InputError(f"profiles holds {values.dtype.name}; it must hold real numbers")
    _refuse_rows(~np.isfinite(values), "is not finite (NaN or infinity)")
    if units != "db":
        _refuse_rows(values < 0, f"has negative {units}; for decibels give --units db")
    with np.errstate(over="ignore"):
        power: Floats = values.astype(np.float32, copy=False)
        if units != "power":
            power = 10 ** (power / 10) if units == "db" else power**2
    _refuse_rows(power > _MAX_POWER, f"has power over {_MAX_POWER:g}; check its units")
    return power


def _refuse_rows(bad: Bools, problem: str) -> None:
    if bad.any():
        raise InputError(f"profile {bad.any(axis=1).argmax() + 1} of {len(bad)} {problem}")


def _numbers(name: str, given: Any) -> Floats:
    if np.asarray(given).dtype.kind not in "fiu":
        raise InputError(f"{name} must hold numbers")
    values = np.asarray(given, np.float64)
    low, high = _BOUNDS[name]
    if (outside := (values < low) | (values > high)).any():
        raise InputError(f"{name} holds {values[outside][0]:g}, outside {low:g} to {high:g}")
    return values


def _texts(given: Any) -> Texts:
    values = np.asarray(given)
    if values.dtype.kind == "f":
        return np.where(np.isnan(values), "", np.char.mod("%.17g", values))
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    return np.char.strip(values.astype(np.str_))


def _per_look(name: str, values: NDArray[Any], looks: int) -> NDArray[Any]:
    if values.ndim == 0:
        return np.broadcast_to(values, looks)
    if values.size != looks or max(values.shape) != looks:
        raise InputError(f"{name} has shape {values.shape}, but there are {looks} profiles")
    return values.ravel()
