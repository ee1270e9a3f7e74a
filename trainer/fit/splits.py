"""Folds for looks of any kind: by hull or flight, else by aspect, else stratified."""

from collections.abc import Sequence

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Ints
from nextlook.onboard.datasets.classify import in_time_order
from nextlook.onboard.datasets.look_sets import LookSet
from nextlook.onboard.dsp.features import Returns
from nextlook.trainer.fit.prepare import classes_of, column
from nextlook.trainer.fit.training_set import BLOCKS, COLUMNS, TrainingSet, block_folds

STRATIFIED = "rows drawn at random from each class"

# Leaving out one of fewer hulls or flights would cost a model too much of its data.
_FEWEST_GROUPS = 4


def circumstances(sets: Sequence[LookSet]) -> TrainingSet:
    """All that is known of the looks, without the looks themselves."""
    classes, label = classes_of(sets)
    nothing = Returns(np.empty((len(label), 0)), np.ones(len(label)))
    columns = (column(sets, name) for name in COLUMNS)
    return TrainingSet(classes, nothing, label, *columns)


def folds(looks: TrainingSet, count: int, seed: int, radars: int = 1) -> tuple[Ints, str]:
    """`TrainingSet.folds` for a method that must find every class in each fold it holds out."""
    known = bool(np.isfinite(looks.aspect_deg).all())
    fold, left_out = looks.folds(count, _FEWEST_GROUPS, radars)
    rng = np.random.default_rng(seed)
    for label, name in enumerate(looks.classes):
        rows = np.flatnonzero(looks.label == label)
        if left_out == BLOCKS and known:
            fold[rows] = block_folds(looks.aspect_deg[rows] % (360 / radars), count)
        elif left_out == BLOCKS:
            fold[rows] = rng.permutation(len(rows)) % count
        if not fold[rows].any():
            raise InputError(f"class {name!r} needs more looks, or looks from more aspects")
    return fold, STRATIFIED if left_out == BLOCKS and not known else left_out


def encounters_of(sets: Sequence[LookSet]) -> list[list[int]]:
    """Each encounter's rows, counted through all the sets."""
    starts = np.cumsum([0, *map(len, sets)]).tolist()
    return [
        [start + row for row in rows]
        for start, each in zip(starts, sets, strict=False)
        for rows in in_time_order(each)
    ]


def radars_of(encounters: list[list[int]]) -> int:
    """The number of views in every encounter, or 0 if they differ."""
    sizes = set(map(len, encounters))
    return sizes.pop() if len(sizes) == 1 else 0
