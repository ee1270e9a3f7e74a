"""A new model from an old one, the looks kept beside it, and new looks."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Bools
from nextlook.onboard.datasets.look_sets import ProfileSet
from nextlook.onboard.recognition.model import Conditions, Model, model_from_bytes
from nextlook.trainer.fit import prepare
from nextlook.trainer.fit.training_set import Options, Previous, TrainingSet
from nextlook.trainer.models.kept_looks import repeats
from nextlook.trainer.models.train import fit

Span = tuple[float, float] | None


@dataclass(frozen=True)
class Update:
    model: Model
    #: All that the new model was fitted to, and which of it the old one never saw.
    looks: TrainingSet
    added: Bools


def update(model: Model, kept: TrainingSet, sets: Sequence[ProfileSet]) -> Update:
    usable = prepare.usable_sets(sets, model.method)
    looks = prepare.training_set(usable, model.recipe, kept)
    repeated = repeats(looks.returns[len(kept) :], kept.returns)
    if repeated.all():
        raise InputError("the model was already fitted to every one of these looks")
    looks = looks[np.append(np.ones(len(kept), bool), ~repeated)]
    prepare.refuse_noise(looks)
    added = np.arange(len(looks)) >= len(kept)

    # A new class has a row in the table of every aspect.
    same_classes = looks.classes == model.classes
    previous = Previous(model.arrays, looks.aspect_deg[added]) if same_classes else None
    options = dataclasses.replace(Options.of(model), previous=previous)
    fitted = fit(looks, prepare.current_recipe(model, looks), options)

    notes = []
    if dropped := sum(map(len, sets)) - sum(map(len, usable)):
        notes.append(f"left out {dropped} looks that have no aspect")
    if repeated.any():
        notes.append(f"left out {repeated.sum()} looks that the model was already fitted to")
    if not all(prepare.fits_crop(each, model.recipe) for each in usable):
        notes.append("the new targets are longer than the model's crop; train again to widen it")
    if model.method not in prepare.ASPECT_FREE_METHODS:
        notes += prepare.coverage_notes(looks)
    new = dataclasses.replace(
        fitted,
        conditions=_widened(model.conditions, prepare.conditions_of(usable, model.method)),
        report=fitted.report | {"notes": notes + fitted.report["notes"]},
    )
    return Update(model_from_bytes(new.to_bytes(), "the updated model"), looks, added)


def _widened(old: Conditions, new: Conditions) -> Conditions:
    def span(first: Span, second: Span) -> Span:
        # Old looks of unknown range set no limit, and a few new ones must not bring one in.
        return (first and second and (min(*first, *second), max(*first, *second))) or first

    return Conditions(
        span(old.range_m, new.range_m),
        span(old.depression_deg, new.depression_deg),
        {
            name: value
            for name, value in old.calibration.items()
            if new.calibration.get(name, value) == value
        },
        new.fades,
    )
