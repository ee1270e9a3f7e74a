"""Classifying looks that come from a file or a program rather than from a radar."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nextlook.onboard.arrays import Floats
from nextlook.onboard.belief import Look
from nextlook.onboard.dataset import ProfileSet
from nextlook.onboard.encounter import Encounter, Mission
from nextlook.onboard.features import extract, locate
from nextlook.onboard.model import Model

# The scores of this many looks stay in cache, and bound the memory that a large file needs.
_BATCH_LOOKS = 128


def _known(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]


class Looks:
    """A profile set as one model sees it. Every row is taken to hold a target."""

    def __init__(self, model: Model, data: ProfileSet) -> None:
        returns = locate(data.profiles, data.range_bin_m, model.recipe.range_bin_m)
        self.features = extract(model.recipe, returns, data.range_m)
        columns = map(_known, (data.aspect_deg, data.bearing_deg, data.time_s))
        self.looks = [Look(*row) for row in zip(returns.snr_db.tolist(), *columns, strict=True)]
        self.covered = list(
            map(model.conditions.cover, _known(data.range_m), _known(data.depression_deg))
        )
        self._classifier = model.classifier

    def scored(self, rows: Sequence[int]) -> Iterator[tuple[Look, Floats]]:
        for start in range(0, len(rows), _BATCH_LOOKS):
            batch = rows[start : start + _BATCH_LOOKS]
            scores = self._classifier.score(self.features[batch])
            yield from zip((self.looks[row] for row in batch), scores, strict=True)


def flag_outside(answer: dict[str, Any]) -> dict[str, Any]:
    """For an answer that rests on a range or depression the model never saw."""
    plan = None if answer["plan"] == "decided" else answer["plan"]
    return answer | {"status": "outside_model", "decision": None, "plan": plan}


def classify(
    mission: Mission, looks: Looks, encounters: Sequence[Sequence[int]], *, plan: bool = True
) -> Iterator[dict[str, Any]]:
    """The final answer for each list of rows."""
    scored = looks.scored([row for rows in encounters for row in rows])
    for rows in encounters:
        encounter = Encounter(mission)
        for _ in rows:
            encounter.add(*next(scored))
        answer = encounter.answer(plan=plan)
        yield answer if all(looks.covered[row] for row in rows) else flag_outside(answer)


def in_time_order(data: ProfileSet) -> list[list[int]]:
    """Each encounter's rows, sorted by time where they have one."""
    times_s = np.nan_to_num(data.time_s, nan=np.inf).tolist()
    return [sorted(rows, key=times_s.__getitem__) for rows in data.encounters()]
