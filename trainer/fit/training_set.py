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
#: What is known of each look besides its class, in the order of `TrainingSet`.
COLUMNS = ("aspect_deg", "range_m", "hull", "flight", "depression_deg")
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
            # Release 0.1 also chose between two losses.
            setting = Setting(**{name: each for name, each in settings.items() if name != "fit"})
            return cls(features=model.recipe.kind, setting=setting)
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
    depression_deg: Floats

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: Ints | Bools) -> "TrainingSet":
        names = ("returns", "label", *COLUMNS)
        return dataclasses.replace(self, **{name: getattr(self, name)[rows] for name in names})

    def seen_as(self, returns: Returns) -> "TrainingSet":
        return dataclasses.replace(self, returns=returns)

    def features(self, recipe: Recipe, size: Floats | None = None) -> Floats:
        batches = (slice(row, row + _BATCH_LOOKS) for row in range(0, len(self), _BATCH_LOOKS))
        columns = self.range_m, self.depression_deg, np.ones(len(self)) if size is None else size
        return np.vstack(
            [extract(recipe, self.returns[rows], *(c[rows] for c in columns)) for rows in batches]
        )

    def boats(self) -> Ints:
        """A number for each look's hull. Hulls of two classes differ even if they share a name."""
        hull = np.unique(self.hull, return_inverse=True)[1]
        return np.unique(hull * len(self.classes) + self.label, return_inverse=True)[1]

    def hulls(self) -> Ints:
        """How many each class has."""
        first = np.unique(self.boats(), return_index=True)[1]
        return np.bincount(self.label[first], minlength=len(self.classes))

    def nearest(self, wanted: Ints, aspect_deg: Floats, group: Ints) -> Ints:
        """For each wanted group, its row that is nearest in aspect. `group` is every row's."""
        turns_deg = np.concatenate([self.aspect_deg + each for each in (-360, 0, 360)])
        keys = np.tile(group, 3) * 2000 + turns_deg
        order, sought = keys.argsort(), wanted * 2000 + aspect_deg % 360
        after = np.searchsorted(keys[order], sought)
        after -= sought - keys[order[after - 1]] < keys[order[after]] - sought
        return np.asarray(order[after] % len(self))

    def sample(self, looks: int, rng: np.random.Generator) -> Ints:
        """About that many rows, in which small classes stay whole."""
        share = looks // len(self.classes)
        rows = [np.flatnonzero(self.label == label) for label in range(len(self.classes))]
        return np.sort(np.concatenate([rng.permutation(each)[:share] for each in rows]))

    def folds(
        self, count: int = FOLDS, fewest_groups: int = 2, radars: int = 1
    ) -> tuple[Ints, str]:
        """A fold for each row, and what is left out: hulls, else flights, else blocks of aspect.

        Every class needs `fewest_groups` hulls or flights, none of them most of its looks.
        Neighbouring aspects are near duplicates; evenly spaced `radars` see one block together.
        """
        members = [self.label == label for label in range(len(self.classes))]
        for name, groups in (("hulls", self.hull), ("flights", self.flight)):
            ranks = [np.unique(groups[rows], return_inverse=True)[1] for rows in members]
            sizes = [np.bincount(each, minlength=1) for each in ranks]
            if all(
                len(each) >= fewest_groups and each.max() <= _LARGEST_GROUP_SHARE * each.sum()
                for each in sizes
            ):
                fold = np.empty(len(self), int)
                for rows, rank in zip(members, ranks, strict=True):
                    fold[rows] = rank % count
                return fold, name
        return block_folds(self.aspect_deg % (360 / radars), count), BLOCKS


def block_folds(aspect_deg: Floats, count: int) -> Ints:
    """Deals out blocks of aspect. Looks without one are cut into runs of consecutive rows."""
    runs = np.arange(len(aspect_deg)) * (360 // _BLOCK_DEG) // len(aspect_deg)
    blocks = np.where(np.isnan(aspect_deg), runs, aspect_deg // _BLOCK_DEG)
    return np.unique(blocks, return_inverse=True)[1] % count
