"""From a located return to a feature vector. Flight and training both use only this code."""

import functools
import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats, Ints, pick
from nextlook.onboard.base.settings import bounded
from nextlook.onboard.dsp import outline
from nextlook.onboard.dsp.detect import SPAN_BINS, strongest_returns

RECIPE_VERSION = 1
PAPER_CROP_BINS = 50
#: Outlines may be this long; the other kinds take at most a span's half.
MAX_CROP_BINS = 512
#: The last features of a recipe that has `levels_db`: the look's band; its power in dB at the
#: reference range; the logarithm of its width; and its steepness, the log ratio of its depression
#: to the reference. Bands are the rows of `levels_db`, and then the same again for steep looks.
MEASURES = 4

ProfileKind = Literal[
    "log-norm", "log", "linear-norm", "linear", "power", "shape", "shape-norm", "outline",
    "outline-norm",
]  # fmt: skip
ImageKind = Literal["magnitude", "complex"]
Kind = Literal[ProfileKind, ImageKind]
KINDS: tuple[Kind, ...] = get_args(ProfileKind)

# Coarser data has lost detail that the model needs; much finer data is likely a unit mistake.
_COARSEST_BIN_RATIO = 1.25
_FINEST_BIN_RATIO = 1 / 16
_SAME_BIN_TOLERANCE = 0.005
# Between the logarithm, which magnifies clutter, and amplitude, which one glint dominates.
_SHAPE_EXPONENT = 0.2
_SMOOTHING_BINS = 0.6
_SMOOTHING_TAPS = np.arange(-2, 4)
_BINS = np.arange(SPAN_BINS)
_MOMENTS = np.column_stack([np.ones(SPAN_BINS), _BINS])
_CROP_MEAN = np.full(PAPER_CROP_BINS, 1 / PAPER_CROP_BINS, np.float32)
_MIDDLE = SPAN_BINS // 2
# A target ends where it sinks into the noise, or to the range window's sidelobes.
_EDGE_OVER_FLOOR = 4.0
_EDGE_UNDER_PEAK = 1e-3
# From nearly overhead a profile shows the boat's height, which no stretching turns into length.
_LEAST_COSINE = 0.3
# About the steepest third of a library that spans the heights and ranges that drones fly.
_STEEP = 0.25
_ROWS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Recipe:
    """How a model's features are made."""

    kind: Kind
    range_bin_m: float = bounded(0.375, 1e-4, 1e3)
    crop_bins: int = bounded(PAPER_CROP_BINS, 8, MAX_CROP_BINS)
    #: Power is corrected to this range by the fourth-power law, where a look's range is known.
    reference_range_m: float | None = bounded(None, 1e-3, 1e7)
    #: Rows and columns, for a model of images; and their size, where the data states it.
    image_shape: tuple[int, int] | None = bounded(None, 8, 256)
    pixel_m: float | None = bounded(None, 1e-4, 1e3)
    version: int = RECIPE_VERSION
    #: The window that is cut round a target's strongest bin, which may lie at either end of it.
    span_bins: int = bounded(SPAN_BINS, SPAN_BINS, 16 * SPAN_BINS)
    #: Shorter crops within `crop_bins`, one for each size of boat but the largest.
    inner_bins: tuple[int, ...] = bounded((), 8, MAX_CROP_BINS)
    #: An outline shows what lies up to this far under the echo's typical bin.
    depth_db: float = bounded(18.0, 0, 60)
    #: The least strength over the noise in each band of echoes, strongest first.
    levels_db: tuple[float, ...] = bounded((), 0, 200)
    #: Outlines are stretched to what they would be from this depression, where a look's is known.
    reference_depression_deg: float | None = bounded(None, -90, 90)

    @property
    def crops(self) -> tuple[int, ...]:
        return *self.inner_bins, self.crop_bins

    @property
    def longest_m(self) -> float:
        """The longest target that the model can take in whole."""
        return self.span_bins / 2 * self.range_bin_m

    @property
    def uses_absolute_power(self) -> bool:
        return self.image_shape is None and not self.kind.endswith("-norm")


@dataclass(frozen=True)
class Returns:
    """Windows centred on each target's strongest bin, in units of its noise floor."""

    over_floor: Floats
    floor: Floats

    def __getitem__(self, rows: Ints | slice) -> "Returns":
        return Returns(self.over_floor[rows], self.floor[rows])

    @classmethod
    def join(cls, parts: list["Returns"]) -> "Returns":
        return cls(
            np.concatenate([part.over_floor for part in parts]),
            np.concatenate([part.floor for part in parts]),
        )

    @property
    def snr_db(self) -> Floats:
        """The paper's measure: mean power over its 50-bin crop, against the floor."""
        mean: Floats = _paper_crop(self, PAPER_CROP_BINS).dot(_CROP_MEAN)
        return np.log10(mean) * 10


def bin_ratio(data_bin_m: float, model_bin_m: float) -> float:
    """Model bins per data bin; refuses data that cannot be brought to the model's bins."""
    ratio = data_bin_m / model_bin_m
    if not _FINEST_BIN_RATIO <= ratio <= _COARSEST_BIN_RATIO:
        raise InputError(
            f"range bins of {data_bin_m:.4g} m are too {'coarse' if ratio > 1 else 'fine'} "
            f"to resample to the model's {model_bin_m:.4g} m"
        )
    return 1.0 if abs(ratio - 1) < _SAME_BIN_TOLERANCE else ratio


def resample(profiles: Floats, ratio: float) -> Floats:
    """Mean power over each new bin, of which there are `ratio` to an old one."""
    if ratio == 1:
        return profiles
    bins = profiles.shape[1]
    edges = np.minimum(np.arange(max(1, int(bins * ratio + 1e-6)) + 1) / ratio, bins)
    whole = np.minimum(edges.astype(int), bins - 1)
    through = np.cumsum(profiles, axis=1, dtype=np.float64)[:, whole]
    integral = through - (whole + 1 - edges) * profiles[:, whole]
    return np.asarray(np.maximum(np.diff(integral) * ratio, 0).astype(np.float32))


def cut(profiles: Floats, peak_bins: Ints, floor: Floats, span_bins: int = SPAN_BINS) -> Returns:
    """Where a window runs off the profile, it is filled with the floor."""
    # Keeps noiseless data finite: no radar spans 120 dB inside one window.
    floor = np.maximum(floor, 1e-12 * pick(profiles, peak_bins))
    looks, bins = profiles.shape
    padded = np.empty((looks, bins + span_bins), profiles.dtype)
    padded[:] = floor[:, None]
    padded[:, span_bins // 2 : span_bins // 2 + bins] = profiles
    windows = _spans(padded, peak_bins[:, None] + np.arange(span_bins)) / floor[:, None]
    return Returns(np.maximum(windows, 1e-3, out=windows), floor)


def _spans(rows: Floats, columns: Ints) -> Floats:
    """These columns of each row."""
    if len(rows) > 1:
        columns += np.arange(0, rows.size, rows.shape[1])[:, None]
    return rows.take(columns)


def locate(
    profiles: Floats, data_bin_m: float, model_bin_m: float, span_bins: int = SPAN_BINS
) -> Returns:
    """The return in each row of a data set, on the model's range bins."""
    ratio = bin_ratio(data_bin_m, model_bin_m)
    parts = []
    for rows in np.array_split(profiles, min(len(profiles), profiles.size // _ROWS_AT_ONCE + 1)):
        resampled = resample(rows, ratio)
        parts.append(cut(resampled, *strongest_returns(resampled, span_bins), span_bins))
    return Returns.join(parts)


def extent_m(returns: Returns, bin_m: float) -> Floats:
    """How far each return reaches along the line of sight; NaN where nothing clears the noise.

    It is the boat's length from bow or stern and its beam from abeam, less whatever is hidden.
    """
    power, middle = outline.over_spikes(returns.over_floor)[0], returns.over_floor.shape[1] // 2
    level = np.maximum(_EDGE_OVER_FLOOR, _EDGE_UNDER_PEAK * power[:, middle, None])
    # A lone bin is a sea spike: the range window spreads a real echo over two or more.
    hit = (power[:, 1:] >= level) & (power[:, :-1] >= level / 2)
    hit |= (power[:, :-1] >= level) & (power[:, 1:] >= level / 2)
    # Nor is a spike far out to one side a part of the boat.
    amplitude = np.sqrt(power[:, 1:]) * hit + 1e-6
    amplitude /= np.add.reduce(amplitude, 1, keepdims=True)
    bins = np.arange(hit.shape[1])
    apart = np.abs(bins - amplitude.dot(bins)[:, None])
    hit &= apart <= 6 * np.vecdot(apart, amplitude)[:, None] + 6
    first, last = hit.argmax(axis=1), hit.shape[1] - 1 - hit[:, ::-1].argmax(axis=1)
    return np.where(hit.any(axis=1), np.maximum(last - first - 1, 1) * bin_m, np.nan)


def extract(
    recipe: Recipe,
    returns: Returns,
    range_m: Floats,
    depression_deg: Floats | None = None,
    size: Floats | None = None,
) -> Floats:
    """Features for each return. Range and depression are NaN where they are unknown.

    Training asks with `size` for the outline of a boat that is so many times as long.
    """
    outlined = recipe.kind.startswith("outline")
    if not (outlined or recipe.levels_db):
        return _plain(recipe, returns, range_m)
    over_floor, rise = outline.over_spikes(returns.over_floor.astype(np.float32, copy=False))
    level_db, weights = outline.strength(over_floor)
    centre, width = outline.centre_and_width(weights)
    spacing, steepness = _from_above(recipe, depression_deg, len(centre))
    if size is not None:
        spacing = (spacing / size).astype(np.float32)
    if outlined:
        excess_db = level_db - recipe.depth_db
        shape = outline.outline(over_floor, excess_db, centre, spacing, recipe.crop_bins)
        parts = [shape, *(outline.spectrum(shape, n, spectrum_terms(n)) for n in recipe.crops)]
    else:
        parts = [_plain(recipe, returns, range_m)]
    if recipe.levels_db:
        row = np.add.reduce(level_db[:, None] < recipe.levels_db[:-1], 1)
        row += len(recipe.levels_db) * (steepness > _STEEP)
        power_db = level_db + 10 * np.log10(rise * _scale(recipe, returns, range_m))
        parts.append(np.array([row, power_db, np.log(width / spacing), steepness], np.float32).T)
    return np.concatenate(parts, axis=1)


def spectrum_terms(bins: int) -> int:
    """The finest detail changes from look to look; and a ship is known by its coarser parts."""
    return min(bins * 3 // 8, 24)


def _from_above(recipe: Recipe, depression_deg: Floats | None, looks: int) -> tuple[Floats, Floats]:
    """The bins that a deck spans for each one from the reference depression; and the steepness."""
    if (reference_deg := recipe.reference_depression_deg) is None or depression_deg is None:
        return np.ones(looks, np.float32), np.zeros(looks)
    seen_deg = np.abs(np.where(np.isnan(depression_deg), reference_deg, depression_deg))
    cosine = np.maximum(np.cos(np.radians(seen_deg, dtype=np.float32)), _LEAST_COSINE)
    spacing = cosine / max(math.cos(math.radians(reference_deg)), _LEAST_COSINE)
    return spacing, np.log((seen_deg + 2) / (abs(reference_deg) + 2))


def _plain(recipe: Recipe, returns: Returns, range_m: Floats) -> Floats:
    """The papers' features, and the `shape` that the network and release 0.1 take."""
    if recipe.kind in ("shape", "shape-norm"):
        shape = _centred_shape(returns.over_floor, recipe.crop_bins)
        if recipe.uses_absolute_power:
            shape *= _scale(recipe, returns, range_m)[:, None] ** _SHAPE_EXPONENT
        else:
            shape *= recipe.crop_bins / np.add.reduce(shape, 1, keepdims=True)
        detail = _spectrum(shape, recipe.crop_bins * 3 // 8 + 1)[:, 1:] * math.sqrt(
            recipe.crop_bins
        )
        return np.concatenate([shape, detail], axis=1)

    scale = _scale(recipe, returns, range_m) if recipe.uses_absolute_power else returns.floor
    crop = _paper_crop(returns, recipe.crop_bins) * scale.astype(np.float64)[:, None]
    if recipe.kind == "power":
        return np.asarray(10 * np.log10(crop.mean(axis=1, keepdims=True)))
    if recipe.kind in ("log", "log-norm"):
        crop = 10 * np.log10(crop)
    if not recipe.uses_absolute_power:
        crop -= crop.min(axis=1, keepdims=True)
        crop /= np.maximum(crop.max(axis=1, keepdims=True), np.finfo(float).tiny)
    return _spectrum(crop, recipe.crop_bins // 2 + 1)


def _scale(recipe: Recipe, returns: Returns, range_m: Floats) -> Floats:
    """From units of the floor to power, as it would be at the reference range."""
    scale = returns.floor.astype(np.float64)
    if recipe.reference_range_m is not None:
        spreading = (range_m / recipe.reference_range_m) ** 4
        scale *= np.where(np.isnan(spreading), 1.0, spreading)
    return scale


def _paper_crop(returns: Returns, bins: int) -> Floats:
    middle = returns.over_floor.shape[1] // 2
    return returns.over_floor[:, middle - bins // 2 : middle + (bins + 1) // 2]


def _spectrum(rows: Floats, terms: int) -> Floats:
    """Magnitudes of the first terms of each row's Fourier series."""
    return np.abs((rows @ _fourier_basis(rows.shape[1], terms)).view(np.complex128))


@functools.cache
def _fourier_basis(bins: int, terms: int) -> Floats:
    # At this size a product costs a third of an FFT call.
    basis = np.fft.rfft(np.eye(bins), norm="forward")[:, :terms]
    return np.ascontiguousarray(basis).view(np.float64)


def _centred_shape(over_floor: Floats, bins: int) -> Floats:
    """The compressed profile about its centroid. The strongest bin jumps between scatterers."""
    excess = np.maximum(over_floor - 1, 1e-9)
    moments = excess.dot(_first_moments(bins))
    moments = (excess * (np.abs(_BINS - moments[:, 1:] / moments[:, :1]) < 0.4 * bins)).dot(
        _MOMENTS
    )
    whole, fraction = np.divmod(moments[:, 1:] / moments[:, :1] - (bins - 1) / 2, 1)
    taps = np.exp(np.square(_SMOOTHING_TAPS - fraction) * (-0.5 / _SMOOTHING_BINS**2))
    taps /= np.add.reduce(taps, 1, keepdims=True)
    nearby = _spans(over_floor**_SHAPE_EXPONENT, _tap_columns(bins)[whole[:, 0].astype(int)])
    smoothed: Floats = taps[:, None] @ nearby.reshape(-1, len(_SMOOTHING_TAPS), bins)
    return smoothed[:, 0]


@functools.cache
def _first_moments(bins: int) -> Floats:
    return np.where((np.abs(_BINS - _MIDDLE) < 0.5 * bins)[:, None], _MOMENTS, 0.0)


@functools.cache
def _tap_columns(bins: int) -> Ints:
    """The bins under each tap, for each start of the crop. Negative starts index from the end."""
    starts = np.roll(np.arange(-bins, SPAN_BINS), -bins)[:, None]
    return (starts + (_SMOOTHING_TAPS[:, None] + np.arange(bins)).ravel()).clip(0, SPAN_BINS - 1)
