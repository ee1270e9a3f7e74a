"""From labelled profile sets to a model, whatever the method."""

import dataclasses
import pkgutil
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.dataset import ProfileSet
from nextlook.onboard.features import Kind
from nextlook.onboard.model import Model, model_from_bytes
from nextlook.trainer.fit.training_set import Fitted, Options
from nextlook.trainer.prepare import choose_recipe, conditions_of, coverage_notes, training_set

# Each method's fitting function, its usual features, and whether it needs aspects.
METHODS: dict[str, tuple[str, Kind, bool]] = {
    "auto": ("nextlook.trainer.fit.auto:fit", "shape", True),
    "sector": ("nextlook.trainer.fit.sector:fit", "log-norm", True),
    "ks": ("nextlook.trainer.fit.ks:fit", "log-norm", True),
    "pooled": ("nextlook.trainer.fit.pooled:fit", "log-norm", False),
    "power": ("nextlook.trainer.fit.pooled:fit_power", "power", False),
}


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

    recipe = choose_recipe(sets, options.features or kind)
    looks = training_set(sets, recipe)
    with threadpool_limits(1):
        fitted: Fitted = pkgutil.resolve_name(function)(looks, recipe, options)
    notes += (coverage_notes(looks) if needs_aspect else []) + fitted.notes
    if fitted.recipe.uses_absolute_power:
        corrected = "" if recipe.reference_range_m else ", and at the same range"
        notes.append(f"relies on absolute power: use it with the same radar gain{corrected}")
    model = Model(
        options.method,
        looks.classes,
        fitted.recipe,
        conditions_of(sets),
        {"looks": len(looks), **fitted.report, "notes": notes},
        arrays=fitted.arrays,
    )
    return model_from_bytes(model.to_bytes(), "the trained model")
