"""What every method first needs of its data: classes, a recipe, located returns, conditions."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import SECTORS, sectors_of
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.datasets.look_sets import LookSet, ProfileSet, Texts
from nextlook.onboard.dsp.detect import LONGEST_BINS, SPAN_BINS, blind_zone_bins, detect
from nextlook.onboard.dsp.features import MAX_CROP_BINS, Kind, Recipe, Returns, locate
from nextlook.onboard.recognition.belief import UNKNOWN
from nextlook.onboard.recognition.model import Conditions, Description
from nextlook.trainer.fit.training_set import COLUMNS, TrainingSet

MAX_CLASSES = 100
#: The methods that can learn from looks whose aspect is not known.
ASPECT_FREE_METHODS = ("pooled", "power")
THIN_LOOKS = 5
_LENGTH_SAMPLE = 200
# A crop holds the longest target, its shadow and some sea on both sides, if the bins allow.
_CROP_PER_LENGTH = 1.8
_LEAST_CROP_PER_LENGTH = 1.3
# Boats within this ratio of length share components and covariances, as do all short ones.
_SIZE_RATIO = 2.5
_LEAST_SHIP_BINS = 42
_ECHO_OVER_FLOOR = 4.0
_LEAST_SHARE_WITH_ECHO = 0.25


def column(sets: Sequence[LookSet], name: str) -> np.ndarray:
    return np.concatenate([getattr(each, name) for each in sets])


def usable_sets(sets: Sequence[ProfileSet], method: str) -> list[ProfileSet]:
    """The looks that a method can learn from."""
    if method in ASPECT_FREE_METHODS:
        return list(sets)
    usable = [each[known] for each in sets if (known := np.isfinite(each.aspect_deg)).any()]
    if not usable:
        raise InputError(f"method {method} needs the boat's heading: give aspect_deg")
    return usable


def choose_recipe(sets: Sequence[ProfileSet], kind: Kind) -> Recipe:
    recipe = Recipe(
        kind,
        max(each.range_bin_m for each in sets),
        reference_range_m=_median(column(sets, "range_m")),
    )
    if not kind.startswith(("shape", "outline")):
        return recipe
    lengths_m = sorted(_class_lengths_m(sets))
    if kind.startswith("shape"):
        bin_m = max(recipe.range_bin_m, _LEAST_CROP_PER_LENGTH * lengths_m[-1] / LONGEST_BINS)
        crop_bins = min(_crop_bins(lengths_m[-1] / bin_m), LONGEST_BINS)
        return dataclasses.replace(recipe, range_bin_m=bin_m, crop_bins=crop_bins)

    # Bins are joined only if even the smallest boat has more than it can use.
    finest_m = max(lengths_m[0] / LONGEST_BINS, lengths_m[-1] / MAX_CROP_BINS)
    bin_m = max(recipe.range_bin_m, _LEAST_CROP_PER_LENGTH * finest_m)
    sizes_m = [[lengths_m[0]]]
    for length_m in lengths_m[1:]:
        if length_m > _SIZE_RATIO * sizes_m[-1][0] and length_m > _LEAST_SHIP_BINS * bin_m:
            sizes_m.append([])
        sizes_m[-1].append(length_m)
    *inner_bins, crop_bins = sorted({_crop_bins(each[-1] / bin_m) for each in sizes_m})
    return dataclasses.replace(
        recipe,
        range_bin_m=bin_m,
        crop_bins=crop_bins,
        inner_bins=tuple(inner_bins),
        span_bins=max(SPAN_BINS, 2 * crop_bins),
        reference_depression_deg=_median(column(sets, "depression_deg")),
    )


def current_recipe(model: Description, looks: TrainingSet) -> Recipe:
    """The model's own, unless it is a default model of release 0.1, which now gets outlines."""
    if model.method != "auto" or model.recipe.levels_db:
        return model.recipe
    depression_deg = _median(looks.depression_deg)
    return dataclasses.replace(
        model.recipe, kind="outline-norm", reference_depression_deg=depression_deg
    )


def _median(values: Floats) -> float | None:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else None


def _crop_bins(length_bins: float) -> int:
    roomy = min(_CROP_PER_LENGTH * length_bins, LONGEST_BINS)
    bins = max(roomy, _LEAST_CROP_PER_LENGTH * length_bins, 16)
    return min(8 * math.ceil(bins / 8 - 1e-9), MAX_CROP_BINS)


def _class_lengths_m(sets: Sequence[ProfileSet]) -> list[float]:
    lengths_m: dict[str, float] = {}
    for data in sets:
        for name in np.unique(data.label).tolist():
            length_m = _length_m(data, np.flatnonzero(data.label == name))
            lengths_m[name] = max(length_m, lengths_m.get(name, 0.0))
    return list(lengths_m.values())


def _length_m(data: ProfileSet, rows: Ints) -> float:
    """The length of the target in these rows, as it shows from bow or stern."""
    rows = np.random.default_rng(0).permutation(rows)[:_LENGTH_SAMPLE]
    blind_bins, longest_bins = blind_zone_bins(data.profiles.shape[1]), LONGEST_BINS
    while True:
        found = (detect(data.profiles[row], 16, longest_bins, blind_bins) for row in rows)
        lengths = [max(each, key=lambda one: one.energy).length_bins for each in found if each]
        length_bins = float(np.quantile(lengths, 0.95)) if lengths else LONGEST_BINS / 2
        # A longer target may have been cut in two at a gap between its scatterers.
        if length_bins <= 0.7 * longest_bins or longest_bins >= 8 * LONGEST_BINS:
            return min(length_bins, longest_bins) * data.range_bin_m
        longest_bins *= 2


def refuse_noise(looks: TrainingSet) -> None:
    """A class with no echo in most of its looks would teach the model its noise."""
    strongest = looks.returns.over_floor.max(axis=1)
    for label, name in enumerate(looks.classes):
        rows = looks.label == label
        if (share := np.mean(strongest[rows] >= _ECHO_OVER_FLOOR)) < _LEAST_SHARE_WITH_ECHO:
            raise InputError(
                f"{1 - share:.0%} of the looks at {name!r} hold only noise: nothing stands 6 dB "
                "over the floor. Was the boat beyond the radar's reach, or out of its beam?"
            )


def classes_of(sets: Sequence[LookSet]) -> tuple[tuple[str, ...], Ints]:
    """The class names, and each look's index into them."""
    return index_classes(column(sets, "label"))


def index_classes(labels: Texts) -> tuple[tuple[str, ...], Ints]:
    classes, label, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if classes[0] == "":
        raise InputError(f"{counts[0]} of {len(label)} looks have no label")
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(f"training takes 2 to {MAX_CLASSES} classes, not {len(classes)}")
    folded = [name.casefold() for name in classes.tolist()]
    if UNKNOWN in folded:
        raise InputError(f"no class may be called {UNKNOWN!r}, which is the answer for strangers")
    if twins := [name for name in classes.tolist() if folded.count(name.casefold()) > 1]:
        raise InputError(f"labels {twins} differ only in letter case; spell each class one way")
    return tuple(classes.tolist()), label


def training_set(
    sets: Sequence[ProfileSet], recipe: Recipe, earlier: TrainingSet | None = None
) -> TrainingSet:
    """The looks of `earlier` come first."""
    parts = [returns_of(each, recipe) for each in sets]
    columns = {name: column(sets, name) for name in COLUMNS}
    labels = column(sets, "label")
    if earlier is not None:
        parts.insert(0, earlier.returns)
        columns = {name: np.append(getattr(earlier, name), new) for name, new in columns.items()}
        labels = np.append(np.array(earlier.classes)[earlier.label], labels)
    classes, label = index_classes(labels)
    return TrainingSet(classes, Returns.join(parts), label, **columns)


def returns_of(data: ProfileSet, recipe: Recipe) -> Returns:
    return locate(data.profiles, data.range_bin_m, recipe.range_bin_m, recipe.span_bins)


def fits_crop(data: ProfileSet, recipe: Recipe) -> bool:
    return max(_class_lengths_m([data])) <= recipe.crop_bins * recipe.range_bin_m


def sector_counts(label: Ints, aspect_deg: Floats, classes: int) -> Ints:
    """Classes × sectors. Looks without an aspect are not counted."""
    counts, known = np.zeros((classes, SECTORS), int), ~np.isnan(aspect_deg)
    np.add.at(counts, (label[known], sectors_of(aspect_deg[known])), 1)
    return counts


def coverage_notes(looks: TrainingSet) -> list[str]:
    counts = sector_counts(looks.label, looks.aspect_deg, len(looks.classes))
    notes = []
    for name, row in zip(looks.classes, counts, strict=True):
        thin = (row > 0) & (row < THIN_LOOKS)
        for state, sectors in (("no looks", row == 0), (f"under {THIN_LOOKS} looks", thin)):
            if sectors.any():
                numbers = ", ".join(map(str, np.flatnonzero(sectors) + 1))
                notes.append(f"{name} has {state} in sector {numbers}")
    return notes


def conditions_of(sets: Sequence[LookSet], method: str = "") -> Conditions:
    def span(values: Floats) -> tuple[float, float] | None:
        known = values[np.isfinite(values)]
        return (float(known.min()), float(known.max())) if len(known) else None

    # A correction that the sets disagree on says nothing about the radar that will fly.
    calibration = dict(set.intersection(*(set(each.calibration.items()) for each in sets)))
    return Conditions(
        span(column(sets, "range_m")),
        span(column(sets, "depression_deg")),
        dict(sorted(calibration.items())),
        fades=method == "auto",
    )
