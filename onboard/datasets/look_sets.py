"""Profile sets and image sets: stored looks, checked before anything uses them."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Bools, Floats, Ints
from nextlook.onboard.dsp.radar import Calibration

NUMBER_COLUMNS = ("aspect_deg", "bearing_deg", "time_s", "range_m", "depression_deg")
TEXT_COLUMNS = ("label", "encounter", "hull", "flight")
#: The `[calibration]` under which the looks were recorded.
CALIBRATION = tuple(field.name for field in dataclasses.fields(Calibration))
SCALARS = ("range_bin_m", *CALIBRATION)
ARRAYS = ("profiles", "images", "pixel_m", *NUMBER_COLUMNS, *TEXT_COLUMNS, *SCALARS)
UNITS = ("power", "amplitude", "db")

# A million looks of 500 bins. The limit is checked before an archive is unpacked.
MAX_BYTES = 2 * 2**30
MIN_BINS = 8
MAX_IMAGE_PIXELS = 256
_MAX_POWER = 1e30
_SAMPLED_LOOKS = 200
_BOUNDS = {
    "aspect_deg": (-720, 720),
    "bearing_deg": (-720, 720),
    "time_s": (-1e12, 1e12),
    "range_m": (1e-3, 1e7),
    "depression_deg": (-90, 90),
    "range_bin_m": (1e-4, 1e3),
    "pixel_m": (1e-4, 1e3),
    **dict.fromkeys(CALIBRATION, (-1e4, 1e4)),
}

Texts = NDArray[np.str_]


@dataclass(frozen=True)
class LookSet:
    """What is known of each look. An unknown number is NaN and unknown text is empty."""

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
        return len(self.label)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        arrays: dict[str, Any] = {
            name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)
        }
        return dataclasses.replace(self, **arrays)

    def encounters(self) -> list[list[int]]:
        """Each encounter's rows, in order of first appearance. A row with no id stands alone."""
        rows: dict[str | int, list[int]] = {}
        for row, name in enumerate(self.encounter.tolist()):
            rows.setdefault(name or row, []).append(row)
        return list(rows.values())


def join_columns(sets: Sequence[LookSet]) -> LookSet:
    """Each set's encounters stay its own, whatever they are called."""
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in sets])
        for name in (*NUMBER_COLUMNS, *TEXT_COLUMNS)
    }
    if len(sets) > 1:
        source = np.repeat([f" of file {n + 1}" for n in range(len(sets))], list(map(len, sets)))
        named = columns["encounter"] != ""
        columns["encounter"] = np.where(named, np.char.add(columns["encounter"], source), "")
    return LookSet(**columns, calibration={})


@dataclass(frozen=True)
class ProfileSet(LookSet):
    #: Looks × bins of linear power.
    profiles: Floats
    range_bin_m: float


@dataclass(frozen=True)
class ImageSet(LookSet):
    #: Looks × rows × columns, complex or magnitude.
    images: NDArray[Any]
    pixel_m: float | None


def profile_set(arrays: Mapping[str, Any], units: str | None = None) -> ProfileSet:
    """Check arrays named as in a `.npz` profile set, and fill in the optional ones."""
    if arrays.get("profiles") is None:
        raise InputError("there is no 'profiles' array")
    if (range_bin_m := _scalar("range_bin_m", arrays)) is None:
        raise InputError("the range bin is not stated; give range_bin_m or --range-bin-m")
    values = np.asarray(arrays["profiles"])
    if values.ndim != 2 or not len(values) or values.shape[1] < MIN_BINS:
        raise InputError(
            f"profiles has shape {values.shape}; it must be looks × bins, with {MIN_BINS}+ bins"
        )
    if values.dtype.kind == "c":
        values, units = np.abs(values), "amplitude"
    profiles = _power("profile", values, units or "power")
    if units is None and _look_like_decibels(profiles):
        raise InputError("the profiles look like decibels; give --units db, or --units power")
    return ProfileSet(**_columns(arrays, len(values)), profiles=profiles, range_bin_m=range_bin_m)


def image_set(arrays: Mapping[str, Any], units: str | None = None) -> ImageSet:
    """The same for images, whose real values are amplitudes unless `units` says otherwise."""
    values = np.asarray(arrays["images"])
    if values.ndim != 3 or not len(values) or min(values.shape[1:]) < MIN_BINS:
        raise InputError(f"images has shape {values.shape}; it must be looks × rows × columns")
    if max(values.shape[1:]) > MAX_IMAGE_PIXELS:
        raise InputError(f"images are over {MAX_IMAGE_PIXELS} pixels wide; crop them to the target")
    if values.dtype.kind == "c":
        _power("image", np.abs(values), "amplitude")
        images: NDArray[Any] = values.astype(np.complex64, copy=False)
    else:
        images = np.sqrt(_power("image", values, units or "amplitude"))
    pixel_m = _scalar("pixel_m", arrays)
    return ImageSet(**_columns(arrays, len(values)), images=images, pixel_m=pixel_m)


def _columns(arrays: Mapping[str, Any], looks: int) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name in NUMBER_COLUMNS:
        columns[name] = _per_look(name, _numbers(name, arrays.get(name, np.nan)), looks)
    for name in ("aspect_deg", "bearing_deg"):
        columns[name] = columns[name] % 360
    for name in TEXT_COLUMNS:
        columns[name] = _per_look(name, _texts(arrays.get(name, "")), looks)
    known = [name for name in CALIBRATION if arrays.get(name) is not None]
    return columns | {"calibration": {name: _scalar(name, arrays) for name in known}}


def _scalar(name: str, arrays: Mapping[str, Any]) -> float | None:
    if arrays.get(name) is None:
        return None
    values = np.unique(_numbers(name, arrays[name]))
    if len(values) != 1 or np.isnan(values[0]):
        raise InputError(f"{name} must be one number")
    return float(values[0])


def _power(noun: str, values: NDArray[Any], units: str) -> Floats:
    if values.dtype.kind not in "fiu":
        raise InputError(f"{noun}s holds {values.dtype.name}; it must hold numbers")
    _refuse_rows(noun, ~np.isfinite(values), "is not finite (NaN or infinity)")
    if units != "db":
        _refuse_rows(noun, values < 0, f"has negative {units}; for decibels give --units db")
    with np.errstate(over="ignore"):
        power: Floats = values.astype(np.float32, copy=False)
        if units != "power":
            power = 10 ** (power / 10) if units == "db" else power**2
    _refuse_rows(noun, power > _MAX_POWER, f"has power over {_MAX_POWER:g}; check its units")
    return power


def _look_like_decibels(profiles: Floats) -> bool:
    """Noise and speckle multiply power, but add a few units to decibels, whatever their level.

    So power whose floor wanders by less than a tenth of itself, yet by about one unit, is
    suspect, unless something stands far above that floor.
    """
    rows = profiles[:: len(profiles) // _SAMPLED_LOOKS + 1]
    low, floor, peak = np.median(np.quantile(rows, (0.16, 0.5, 1), axis=1), axis=1)
    wander = floor - low
    return bool(0.1 < wander < min(8, 0.1 * floor) and floor + 5 * wander < peak < floor + 100)


def _refuse_rows(noun: str, bad: Bools, problem: str) -> None:
    if bad.any():
        raise InputError(f"{noun} {np.argwhere(bad)[0, 0] + 1} of {len(bad)} {problem}")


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
        raise InputError(f"{name} has shape {values.shape}, but there are {looks} looks")
    return values.ravel()
