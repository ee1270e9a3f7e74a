"""Asking a refitted model about looks that it has not seen."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.recognition.belief import BeliefSettings, DecisionRule, Look
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.fit.training_set import TrainingSet


def with_arrays(model: Model, arrays: dict[str, Floats]) -> Model:
    return dataclasses.replace(model, arrays={**model.arrays, **arrays})


def beliefs(
    model: Model, looks: TrainingSet, encounters: Iterable[Sequence[int]]
) -> Iterator[Floats]:
    """For each list of rows, looks × classes: the probabilities after each look."""
    rule = DecisionRule(model.classes, BeliefSettings())
    scores = model.classifier.score(looks.features(model.recipe))
    columns = zip(looks.returns.snr_db.tolist(), looks.aspect_deg.tolist(), strict=True)
    seen = [Look(snr_db, None if math.isnan(aspect) else aspect) for snr_db, aspect in columns]
    for rows in encounters:
        belief, steps = model.classifier.start(rule), []
        for row in rows:
            belief.add(seen[row], scores[row])
            belief.verdict()
            steps.append(belief.probabilities)
        yield np.array(steps)


def one_look(model: Model, looks: TrainingSet) -> Floats:
    """Looks × classes, from each look alone."""
    return np.vstack(list(beliefs(model, looks, ([row] for row in range(len(looks))))))
