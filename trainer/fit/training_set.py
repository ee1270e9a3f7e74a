"""Labelled looks ready for fitting, and how to hold some of them out."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.onboard.base.arrays import Bools, Floats, Ints
from nextlook.onboard.datasets.look_sets import Texts
from nextlook.onboard.dsp.features import Kind, Recipe, Returns, extract
from nextlook.onboard.recognition.belief import Arrays
from nextlook.onboard.recognition.model import Description
from nextlook.trainer.fit.setting import Setting

FOLDS = 6
BLOCKS = "blocks of aspect"
_BLOCK_DEG = 5
# Leaving out a hull or flight that holds more of a class than this leaves too little to fit.
_LARGEST_GROUP_SHARE = 0.75
# The work on this many looks stays in cache.
_BATCH_LOOKS = 1024


@dataclass(frozen=True)
class Previous:
    """The tables of a model that is being updated, and the aspects of its new looks."""

    arrays: Arrays
    new_aspects_deg: Floats


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    features: Kind | None = None
    top_a: int = 10
    max_sectors: int | None = None
    seed: int = 0
    #: The default method's settings, if they are not to be chosen.
    setting: Setting | None = None
    #: A method may keep those of these tables that the new looks do not touch.
    previous: Previous | None = None

    @classmethod
    def of(cls, model: Description) -> "Options":
        """What fits the same kind of model again."""
        settings = model.report.get("settings", {})
        if model.method == "auto":
            return cls(features=model.recipe.kind, setting=Setting(**settings))
        return cls(model.method, model.recipe.kind, **settings)


@dataclass(frozen=True)
class Fitted:
    """What a method's `fit` returns."""

    recipe: Recipe
    arrays: dict[str, NDArray[Any]]
    report: dict[str, Any]
    notes: list[str]


@dataclass(frozen=True)
class TrainingSet:
    classes: tuple[str, ...]
    returns: Returns
    #: Indices into `classes`.
    label: Ints
    aspect_deg: Floats
    range_m: Floats
    hull: Texts
    flight: Texts

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: Ints | Bools) -> "TrainingSet":
        names = ("returns", "label", "aspect_deg", "range_m", "hull", "flight")
        return dataclasses.replace(self, **{name: getattr(self, name)[rows] for name in names})

    def features(self, recipe: Recipe) -> Floats:
        batches = (slice(row, row + _BATCH_LOOKS) for row in range(0, len(self), _BATCH_LOOKS))
        return np.vstack([extract(recipe, self.returns[b], self.range_m[b]) for b in batches])

    def sample(self, looks: int, rng: np.random.Generator) -> Ints:
        """About that many rows, in which small classes stay whole."""
        share = looks // len(self.classes)
        rows = [np.flatnonzero(self.label == label) for label in range(len(self.classes))]
        return np.sort(np.concatenate([rng.permutation(each)[:share] for each in rows]))

    def folds(self, count: int = FOLDS) -> tuple[Ints, str]:
        """A fold for each row, and what is left out. Neighbouring aspects are near duplicates."""
        members = [self.label == label for label in range(len(self.classes))]
        for name, groups in (("hulls", self.hull), ("flights", self.flight)):
            ranks = [np.unique(groups[rows], return_inverse=True)[1] for rows in members]
            if all(
                np.bincount(each, minlength=1).max() <= _LARGEST_GROUP_SHARE * len(each)
                for each in ranks
            ):
                fold = np.empty(len(self), int)
                for rows, rank in zip(members, ranks, strict=True):
                    fold[rows] = rank % count
                return fold, name
        return block_folds(self.aspect_deg, count), BLOCKS


def block_folds(aspect_deg: Floats, count: int) -> Ints:
    """Deals out blocks of aspect. Looks without one are cut into runs of consecutive rows."""
    runs = np.arange(len(aspect_deg)) * (360 // _BLOCK_DEG) // len(aspect_deg)
    blocks = np.where(np.isnan(aspect_deg), runs, aspect_deg // _BLOCK_DEG)
    return np.unique(blocks, return_inverse=True)[1] % count
