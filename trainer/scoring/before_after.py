"""What an update changed: both models scored on the same held-out blocks, and what to collect."""

import contextlib
import dataclasses
from typing import Any

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import GRID_DEG, SECTORS, sectors_of
from nextlook.onboard.base.arrays import Bools, Floats, Ints
from nextlook.onboard.recognition.classifiers.auto import BANDS
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.fit import auto
from nextlook.trainer.fit.prepare import THIN_LOOKS, sector_counts
from nextlook.trainer.fit.training_set import FOLDS, Options, TrainingSet, block_folds
from nextlook.trainer.models.refitting import one_look
from nextlook.trainer.models.train import fit
from nextlook.trainer.models.update import Update

_SCORED_LOOKS = 6000
_WANTED_ERROR = 0.15
_MOST_WANTED = 8


def compare(old: Model, update: Update) -> dict[str, Any]:
    """Accuracy is that of one look, from models fitted without the look's block of aspect."""
    classes, everything = update.looks.classes, update.looks
    rows = everything.sample(_SCORED_LOOKS, np.random.default_rng(0))
    looks, added = everything[rows], update.added[rows]
    fold = block_folds(looks.aspect_deg, FOLDS)
    # The old classes are fitted the new way too, so that only the added looks make the difference.
    like_old = dataclasses.replace(update.model, classes=old.classes)
    before = _held_out_right(like_old, looks, fold, ~added)
    after = _held_out_right(update.model, looks, fold, np.ones(len(looks), bool))

    def score(scored: Bools, counted: Bools) -> dict[str, Any]:
        counts = {"looks": int(counted.sum()), "added": int((counted & update.added).sum())}
        return counts | {"before": _mean(before[scored]), "after": _mean(after[scored])}

    known = np.isin(classes, old.classes)
    return {
        "refitted_sectors": _refitted_sectors(old, update.model),
        "classes": {
            name: score(looks.label == label, everything.label == label)
            for label, name in enumerate(classes)
        },
        "old_classes": score(known[looks.label], known[everything.label]),
        "collect_next": _wanted(everything, looks, after),
    }


def _mean(right: Floats) -> float | None:
    return None if np.isnan(right).all() else round(float(np.nanmean(right)), 4)


def _held_out_right(model: Model, looks: TrainingSet, fold: Ints, usable: Bools) -> Floats:
    """1 or 0 for each look; NaN for a class the model lacks, or where too few looks are left."""
    names = np.array(looks.classes)[looks.label]
    known = np.isin(names, model.classes)
    label = np.searchsorted(model.classes, names)
    looks = dataclasses.replace(looks, classes=model.classes, label=label)
    options, right = Options.of(model), np.full(len(looks), np.nan)
    for each in np.unique(fold[known]):
        held, rest = known & (fold == each), usable & (fold != each)
        if len(np.unique(label[rest])) < len(model.classes):
            continue
        with contextlib.suppress(InputError):
            if options.setting:
                guesses = auto.guesses(looks[rest], looks[held], model.recipe, options.setting)
            else:
                guesses = one_look(fit(looks[rest], model.recipe, options), looks[held]).argmax(1)
            right[held] = guesses == label[held]
    return right


def _refitted_sectors(old: Model, new: Model) -> list[int]:
    """Read off the tables themselves."""
    changed = np.arange(SECTORS)
    if old.classes == new.classes and "weights_0" in old.arrays:
        bands = (old.arrays["weights_0"] != new.arrays["weights_0"]).any(axis=(0, 2, 3, 4))
        changed = np.unique(sectors_of(GRID_DEG[BANDS[bands]]))
    elif old.classes == new.classes and old.method == "sector":
        changed = changed[(old.arrays["sector_bias"] != new.arrays["sector_bias"]).any(axis=1)]
    return [int(sector) + 1 for sector in changed]


def _wanted(everything: TrainingSet, looks: TrainingSet, right: Floats) -> list[dict[str, Any]]:
    """The classes and sectors with the fewest looks or the most errors, worst first."""
    classes = len(looks.classes)
    held = sector_counts(everything.label, everything.aspect_deg, classes)
    scored, wrong = (
        sector_counts(looks.label[rows], looks.aspect_deg[rows], classes)
        for rows in (~np.isnan(right), right == 0)
    )
    # Empty sectors first, then by Laplace's estimate of the error rate.
    need = (held == 0) + (wrong + 1) / (scored + 2)
    wanted = held.any() & ((held < THIN_LOOKS) | (wrong > _WANTED_ERROR * scored))
    worst = sorted(map(tuple, np.argwhere(wanted).tolist()), key=lambda place: -need[place])
    return [
        {
            "class": looks.classes[label],
            "sector": sector + 1,
            "aspect_deg": [sector * 360 // SECTORS, (sector + 1) * 360 // SECTORS],
            "looks": int(held[label, sector]),
            "wrong": _mean(np.arange(scored[label, sector]) < wrong[label, sector]),
        }
        for label, sector in worst[:_MOST_WANTED]
    ]
