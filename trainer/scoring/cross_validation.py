"""k-fold evaluation, with each class's mean ± deviation as in the ISAR paper's tables."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nextlook.onboard.datasets.classify import Looks, classify, in_time_order
from nextlook.onboard.datasets.look_sets import ImageSet, ProfileSet
from nextlook.onboard.planning.encounter import Mission
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.fit import splits

Sets = Sequence[ProfileSet | ImageSet]


def cross_validate(
    sets: Sets, fit: Callable[[Sets], Model], count: int, seed: int
) -> dict[str, Any]:
    """Encounters stay whole, and are scored by a model that was fitted without their fold."""
    looks, encounters = splits.circumstances(sets), splits.encounters_of(sets)
    radars = splits.radars_of(encounters) or 1
    by_encounter, left_out = splits.folds(
        looks[np.array([r[0] for r in encounters])], count, seed, radars
    )
    fold = np.empty(len(looks), int)
    fold[np.concatenate(encounters)] = by_encounter.repeat(list(map(len, encounters)))
    parts = list(zip(sets, np.split(fold, np.cumsum(list(map(len, sets)))[:-1]), strict=True))

    shares: dict[str, list[float]] = {name: [] for name in looks.classes}
    for held in np.unique(fold):
        model = fit([data[rows != held] for data, rows in parts if (rows != held).any()])
        right: dict[str, list[bool]] = {}
        for data in (data[rows == held] for data, rows in parts if (rows == held).any()):
            groups = in_time_order(data)
            answers = classify(Mission(model), Looks(model, data), groups, plan=False)
            for rows, answer in zip(groups, answers, strict=True):
                truth = str(data.label[rows[0]])
                right.setdefault(truth, []).append(answer["label"] == truth)
        for name, flags in right.items():
            shares[name].append(100 * float(np.mean(flags)))
    percent = {
        name: [round(float(np.mean(each)), 2), round(float(np.std(each, ddof=1)), 2)]
        for name, each in shares.items()
    }
    return {"folds": len(np.unique(fold)), "left_out": left_out, "percent_right": percent}
