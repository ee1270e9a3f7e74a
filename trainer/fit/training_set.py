"""Labelled looks ready for fitting, and how to hold some of them out."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.onboard.arrays import Bools, Floats, Ints
from nextlook.onboard.dataset import Texts
from nextlook.onboard.features import Kind, Recipe, Returns, extract

FOLDS = 6
BLOCKS = "blocks of aspect"
_BLOCK_DEG = 5


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    features: Kind | None = None
    top_a: int = 10
    max_sectors: int | None = None
    seed: int = 0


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
        return extract(recipe, self.returns, self.range_m)

    def sample(self, looks: int, rng: np.random.Generator) -> Ints:
        """About that many rows, in which small classes stay whole."""
        share = looks // len(self.classes)
        rows = [np.flatnonzero(self.label == label) for label in range(len(self.classes))]
        return np.sort(np.concatenate([rng.permutation(each)[:share] for each in rows]))

    def folds(self, count: int = FOLDS) -> tuple[Ints, str]:
        """A fold for each row, and what is left out. Neighbouring aspects are near duplicates."""
        blocks = (self.aspect_deg // _BLOCK_DEG).astype(int)
        members = [self.label == label for label in range(len(self.classes))]
        for name, groups in (("hulls", self.hull), ("flights", self.flight)):
            ranks = [np.unique(groups[rows], return_inverse=True)[1] for rows in members]
            if all(each.any() for each in ranks):
                fold = np.empty(len(self), int)
                for rows, rank in zip(members, ranks, strict=True):
                    fold[rows] = rank % count
                return fold, name
        return np.unique(blocks, return_inverse=True)[1] % count, BLOCKS
