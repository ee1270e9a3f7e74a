"""From labelled images or profiles to a model that holds a network."""

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.look_sets import ImageSet, LookSet, ProfileSet
from nextlook.onboard.dsp.features import Recipe
from nextlook.onboard.dsp.image_features import image_features
from nextlook.onboard.recognition.model import Model, model_from_bytes
from nextlook.trainer.cnn import compact, paper
from nextlook.trainer.cnn.optimise import Run
from nextlook.trainer.cnn.views import ImageViews, ProfileViews, image_recipe
from nextlook.trainer.fit import splits
from nextlook.trainer.fit.prepare import column, conditions_of, coverage_notes
from nextlook.trainer.fit.training_set import BLOCKS, TrainingSet
from nextlook.trainer.jobs import content_key

Set = TypeVar("Set", bound=LookSet)
Trained = tuple[Recipe, dict[str, Any], float, str]

# One of these is kept from training, to calibrate the network on.
_FOLDS = 10
_NOTES = {
    BLOCKS: "validated on the same targets and day, so accuracy and confidence are optimistic; "
    "name four or more hulls or flights per class for a fair figure",
    splits.STRATIFIED: "the data names no aspects or flights, so it was validated on a stratified "
    "random split, which flatters accuracy and confidence",
}


def train_network(sets: Sequence[LookSet], method: str, run: Run) -> Model:
    """`method` is `cnn` or `paper-cnn`. The model is as it will be read back from its file."""
    notes, total = [], sum(map(len, sets))
    known = [np.isfinite(each.aspect_deg) for each in sets]
    if not any(map(np.any, known)):
        notes.append("no look has an aspect, so the model advises none")
    elif method == "cnn" and not all(map(np.all, known)):
        sets = [each[rows] for each, rows in zip(sets, known, strict=True) if rows.any()]
        notes.append(f"left out {total - sum(map(len, sets))} looks that have no aspect")

    looks = splits.circumstances(sets)
    run = dataclasses.replace(run, key=content_key(list(sets), method, run.seed, run.epochs))
    recipe, arrays, accuracy, left_out = (_compact if method == "cnn" else _paper)(sets, looks, run)
    if np.isfinite(looks.aspect_deg).all():
        notes += coverage_notes(looks)
    report = {
        "looks": len(looks),
        "validation": {"left_out": left_out, "one_look_accuracy": round(accuracy, 4)},
        "notes": notes + ([_NOTES[left_out]] if left_out in _NOTES else []),
    }
    model = Model(method, looks.classes, recipe, conditions_of(sets), report, arrays=arrays)
    return model_from_bytes(model.to_bytes(), "the trained model")


def _only(kind: type[Set], sets: Sequence[LookSet]) -> list[Set]:
    return [each for each in sets if isinstance(each, kind)]


def _compact(sets: Sequence[LookSet], looks: TrainingSet, run: Run) -> Trained:
    images = _only(ImageSet, sets)
    views = ImageViews(images) if images else ProfileViews(_only(ProfileSet, sets))
    fold, left_out = splits.folds(looks, _FOLDS, run.seed)
    arrays, accuracy = compact.fit(views, looks, fold.nonzero()[0], (fold == 0).nonzero()[0], run)
    return views.recipe, arrays, accuracy, left_out


def _paper(sets: Sequence[LookSet], looks: TrainingSet, run: Run) -> Trained:
    if not (images := _only(ImageSet, sets)):
        raise InputError("method paper-cnn takes images, not range profiles")
    recipe = image_recipe(images, "complex")
    encounters = splits.encounters_of(images)
    if not (radars := splits.radars_of(encounters)):
        raise InputError("method paper-cnn needs the same number of images in every encounter")
    rows = np.array(encounters)
    features, _ = image_features(recipe, column(images, "images"))
    first = looks[rows[:, 0]]
    fold, left_out = splits.folds(first, _FOLDS, run.seed, radars)
    arrays, accuracy = paper.fit(
        features[rows], first.label, fold.nonzero()[0], (fold == 0).nonzero()[0], run
    )
    return recipe, arrays, accuracy, left_out
