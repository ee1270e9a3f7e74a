"""What every method first needs of its data: classes, a recipe, located returns, conditions."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import SECTORS, sectors_of
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.datasets.look_sets import LookSet, ProfileSet, Texts
from nextlook.onboard.dsp.detect import LONGEST_BINS, blind_zone_bins, detect
from nextlook.onboard.dsp.features import MAX_CROP_BINS, Kind, Recipe, Returns, locate
from nextlook.onboard.recognition.belief import UNKNOWN
from nextlook.onboard.recognition.model import Conditions
from nextlook.trainer.fit.training_set import TrainingSet

MAX_CLASSES = 100
#: The methods that can learn from looks whose aspect is not known.
ASPECT_FREE_METHODS = ("pooled", "power")
THIN_LOOKS = 5
_LENGTH_SAMPLE = 2000
# A crop holds the longest target, its shadow and some sea on both sides, if the bins allow.
_CROP_PER_LENGTH = 1.8
_LEAST_CROP_PER_LENGTH = 1.3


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
    range_m = column(sets, "range_m")
    reference_m = float(np.nanmedian(range_m)) if np.isfinite(range_m).any() else None
    recipe = Recipe(kind, max(each.range_bin_m for each in sets), reference_range_m=reference_m)
    if not kind.startswith("shape"):
        return recipe
    length_m = max(map(_longest_target_m, sets))
    bin_m = max(recipe.range_bin_m, _LEAST_CROP_PER_LENGTH * length_m / MAX_CROP_BINS)
    crop_bins = 8 * math.ceil(_CROP_PER_LENGTH * length_m / bin_m / 8)
    crop_bins = min(max(crop_bins, 16), MAX_CROP_BINS)
    return dataclasses.replace(recipe, range_bin_m=bin_m, crop_bins=crop_bins)


def _longest_target_m(data: ProfileSet) -> float:
    rows = np.random.default_rng(0).permutation(len(data))[:_LENGTH_SAMPLE]
    blind_bins, longest_bins = blind_zone_bins(data.profiles.shape[1]), LONGEST_BINS
    while True:
        found = (detect(data.profiles[row], 16, longest_bins, blind_bins) for row in rows)
        lengths = [max(each, key=lambda one: one.energy).length_bins for each in found if each]
        length_bins = float(np.quantile(lengths, 0.98)) if lengths else LONGEST_BINS / 2
        if length_bins <= longest_bins or longest_bins >= 8 * LONGEST_BINS:
            return min(length_bins, longest_bins) * data.range_bin_m
        longest_bins *= 2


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
    parts = [locate(each.profiles, each.range_bin_m, recipe.range_bin_m) for each in sets]
    columns = {name: column(sets, name) for name in ("aspect_deg", "range_m", "hull", "flight")}
    labels = column(sets, "label")
    if earlier is not None:
        parts.insert(0, earlier.returns)
        columns = {name: np.append(getattr(earlier, name), new) for name, new in columns.items()}
        labels = np.append(np.array(earlier.classes)[earlier.label], labels)
    classes, label = index_classes(labels)
    return TrainingSet(classes, Returns.join(parts), label, **columns)


def fits_crop(data: ProfileSet, recipe: Recipe) -> bool:
    return _longest_target_m(data) <= recipe.crop_bins * recipe.range_bin_m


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


def conditions_of(sets: Sequence[LookSet]) -> Conditions:
    def span(values: Floats) -> tuple[float, float] | None:
        known = values[np.isfinite(values)]
        return (float(known.min()), float(known.max())) if len(known) else None

    # A correction that the sets disagree on says nothing about the radar that will fly.
    calibration = dict(set.intersection(*(set(each.calibration.items()) for each in sets)))
    return Conditions(
        span(column(sets, "range_m")),
        span(column(sets, "depression_deg")),
        dict(sorted(calibration.items())),
    )
