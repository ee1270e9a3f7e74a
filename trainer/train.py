"""From labelled profile sets to a model, whatever the method."""

import dataclasses
import math
import pkgutil
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.angles import SECTORS, sectors_of
from nextlook.onboard.arrays import Floats
from nextlook.onboard.belief import UNKNOWN
from nextlook.onboard.dataset import ProfileSet
from nextlook.onboard.detect import LONGEST_BINS, blind_zone_bins, detect
from nextlook.onboard.features import MAX_CROP_BINS, Kind, Recipe, Returns, locate
from nextlook.onboard.model import Conditions, Model, model_from_bytes
from nextlook.trainer.fit.training_set import Fitted, Options, TrainingSet

# Each method's fitting function, its usual features, and whether it needs aspects.
METHODS: dict[str, tuple[str, Kind, bool]] = {
    "auto": ("nextlook.trainer.fit.auto:fit", "shape", True),
    "sector": ("nextlook.trainer.fit.sector:fit", "log-norm", True),
    "ks": ("nextlook.trainer.fit.ks:fit", "log-norm", True),
    "pooled": ("nextlook.trainer.fit.pooled:fit", "log-norm", False),
    "power": ("nextlook.trainer.fit.pooled:fit_power", "power", False),
}

MAX_CLASSES = 100
_THIN_LOOKS = 5
_LENGTH_SAMPLE = 2000
# A crop holds the longest target, its shadow and some sea on both sides, if the bins allow.
_CROP_PER_LENGTH = 1.8
_LEAST_CROP_PER_LENGTH = 1.3


def train(sets: Sequence[ProfileSet], options: Options) -> Model:
    """The model as it will be read back from its file. Its report lists what to be wary of."""
    notes = []
    if not any(np.isfinite(each.aspect_deg).any() for each in sets) and options.method == "auto":
        options = dataclasses.replace(
            options, method="pooled", features=options.features or "shape"
        )
        notes.append("no look has an aspect, so one pooled SVM was fitted; it advises no aspect")
    function, kind, needs_aspect = METHODS[options.method]
    if options.method == "power" and options.features not in (None, "power"):
        raise InputError("method power takes no other features")
    if needs_aspect:
        total = sum(map(len, sets))
        sets = [each[known] for each in sets if (known := np.isfinite(each.aspect_deg)).any()]
        if not sets:
            raise InputError(f"method {options.method} needs the boat's heading: give aspect_deg")
        if dropped := total - sum(map(len, sets)):
            notes.append(f"left out {dropped} looks that have no aspect")

    recipe = _recipe(sets, options.features or kind)
    looks = _training_set(sets, recipe)
    with threadpool_limits(1):
        fitted: Fitted = pkgutil.resolve_name(function)(looks, recipe, options)
    notes += (_coverage_notes(looks) if needs_aspect else []) + fitted.notes
    if fitted.recipe.uses_absolute_power:
        corrected = "" if recipe.reference_range_m else ", and at the same range"
        notes.append(f"relies on absolute power: use it with the same radar gain{corrected}")
    model = Model(
        options.method,
        looks.classes,
        fitted.recipe,
        _conditions(sets),
        {"looks": len(looks), **fitted.report, "notes": notes},
        arrays=fitted.arrays,
    )
    return model_from_bytes(model.to_bytes(), "the trained model")


def _column(sets: Sequence[ProfileSet], name: str) -> np.ndarray:
    return np.concatenate([getattr(each, name) for each in sets])


def _recipe(sets: Sequence[ProfileSet], kind: Kind) -> Recipe:
    range_m = _column(sets, "range_m")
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


def _training_set(sets: Sequence[ProfileSet], recipe: Recipe) -> TrainingSet:
    classes, label, counts = np.unique(
        _column(sets, "label"), return_inverse=True, return_counts=True
    )
    if classes[0] == "":
        raise InputError(f"{counts[0]} of {len(label)} looks have no label")
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(f"training takes 2 to {MAX_CLASSES} classes, not {len(classes)}")
    folded = [name.casefold() for name in classes.tolist()]
    if UNKNOWN in folded:
        raise InputError(f"no class may be called {UNKNOWN!r}, which is the answer for strangers")
    if twins := [name for name in classes.tolist() if folded.count(name.casefold()) > 1]:
        raise InputError(f"labels {twins} differ only in letter case; spell each class one way")
    parts = [locate(each.profiles, each.range_bin_m, recipe.range_bin_m) for each in sets]
    columns = (_column(sets, name) for name in ("aspect_deg", "range_m", "hull", "flight"))
    return TrainingSet(tuple(classes.tolist()), Returns.join(parts), label, *columns)


def _coverage_notes(looks: TrainingSet) -> list[str]:
    counts = np.zeros((len(looks.classes), SECTORS), int)
    np.add.at(counts, (looks.label, sectors_of(looks.aspect_deg)), 1)
    notes = []
    for name, row in zip(looks.classes, counts, strict=True):
        thin = (row > 0) & (row < _THIN_LOOKS)
        for state, sectors in (("no looks", row == 0), (f"under {_THIN_LOOKS} looks", thin)):
            if sectors.any():
                numbers = ", ".join(map(str, np.flatnonzero(sectors) + 1))
                notes.append(f"{name} has {state} in sector {numbers}")
    return notes


def _conditions(sets: Sequence[ProfileSet]) -> Conditions:
    def span(values: Floats) -> tuple[float, float] | None:
        known = values[np.isfinite(values)]
        return (float(known.min()), float(known.max())) if len(known) else None

    # A correction that the sets disagree on says nothing about the radar that will fly.
    calibration = dict(set.intersection(*(set(each.calibration.items()) for each in sets)))
    return Conditions(
        span(_column(sets, "range_m")),
        span(_column(sets, "depression_deg")),
        dict(sorted(calibration.items())),
    )
