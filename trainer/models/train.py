"""From labelled profile sets to a model, whatever the method."""

import dataclasses
import pkgutil
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.look_sets import ProfileSet
from nextlook.onboard.dsp.features import Kind, Recipe
from nextlook.onboard.recognition.model import Conditions, Model, model_from_bytes
from nextlook.trainer.fit.prepare import (
    ASPECT_FREE_METHODS,
    choose_recipe,
    conditions_of,
    coverage_notes,
    refuse_noise,
    training_set,
    usable_sets,
)
from nextlook.trainer.fit.training_set import Fitted, Options, TrainingSet

# Each method's fitting function and its usual features.
METHODS: dict[str, tuple[str, Kind]] = {
    "auto": ("nextlook.trainer.fit.auto:fit", "outline-norm"),
    "sector": ("nextlook.trainer.fit.sector:fit", "log-norm"),
    "ks": ("nextlook.trainer.fit.ks:fit", "log-norm"),
    "pooled": ("nextlook.trainer.fit.pooled:fit", "log-norm"),
    "power": ("nextlook.trainer.fit.pooled:fit_power", "power"),
}


def fit(looks: TrainingSet, recipe: Recipe, options: Options) -> Model:
    """A model without conditions, whose report holds the method's notes."""
    fitted: Fitted = pkgutil.resolve_name(METHODS[options.method][0])(looks, recipe, options)
    report = {"looks": len(looks), **fitted.report, "notes": fitted.notes}
    return Model(
        options.method, looks.classes, fitted.recipe, Conditions(), report, arrays=fitted.arrays
    )


def train(sets: Sequence[ProfileSet], options: Options) -> Model:
    """The model as it will be read back from its file. Its report lists what to be wary of."""
    notes = []
    if not any(np.isfinite(each.aspect_deg).any() for each in sets) and options.method == "auto":
        options = dataclasses.replace(
            options, method="pooled", features=options.features or "shape"
        )
        notes.append("no look has an aspect, so one pooled SVM was fitted; it advises no aspect")
    if options.method == "power" and options.features not in (None, "power"):
        raise InputError("method power takes no other features")
    if options.method != "auto" and str(options.features).startswith("outline"):
        raise InputError(f"features {options.features} are for method auto")
    total, sets = sum(map(len, sets)), usable_sets(sets, options.method)
    if dropped := total - sum(map(len, sets)):
        notes.append(f"left out {dropped} looks that have no aspect")

    recipe = choose_recipe(sets, options.features or METHODS[options.method][1])
    looks = training_set(sets, recipe)
    refuse_noise(looks)
    with threadpool_limits(1):
        model = fit(looks, recipe, options)
    if options.method not in ASPECT_FREE_METHODS:
        notes += coverage_notes(looks)
    notes += model.report["notes"]
    if model.recipe.uses_absolute_power:
        corrected = "" if recipe.reference_range_m else ", and at the same range"
        notes.append(f"relies on absolute power: use it with the same radar gain{corrected}")
    report = model.report | {"notes": notes}
    conditions = conditions_of(sets, options.method)
    model = dataclasses.replace(model, conditions=conditions, report=report)
    return model_from_bytes(model.to_bytes(), "the trained model")
