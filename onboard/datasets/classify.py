"""Classifying looks that come from a file or a program rather than from a radar."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.answer import Answer
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.status import Status
from nextlook.onboard.datasets import single_looks
from nextlook.onboard.datasets.look_sets import ImageSet, LookSet, ProfileSet
from nextlook.onboard.dsp.features import extract, locate
from nextlook.onboard.dsp.image_features import check_geometry, image_features
from nextlook.onboard.planning.encounter import Encounter, Mission
from nextlook.onboard.recognition.belief import Look
from nextlook.onboard.recognition.joint_belief import LikelihoodClassifier
from nextlook.onboard.recognition.model import Model

# The scores of this many looks stay in cache, and bound the memory that a large file needs.
_BATCH_LOOKS = 128


def _known(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]


class Looks:
    """A data set as one model sees it. Every row is taken to hold a target."""

    def __init__(self, model: Model, data: ProfileSet | ImageSet) -> None:
        imaged = isinstance(data, ImageSet)
        model = model.part(imaged=imaged)
        recipe, classifier = model.recipe, model.classifier
        if isinstance(data, ImageSet):
            check_geometry(recipe, data.images, data.pixel_m)
            self.features, snr_db = image_features(recipe, data.images)
        else:
            returns = locate(data.profiles, data.range_bin_m, recipe.range_bin_m)
            self.features, snr_db = extract(recipe, returns, data.range_m), returns.snr_db
        columns = map(_known, (data.aspect_deg, data.bearing_deg, data.time_s))
        self.looks = [
            Look(snr, aspect, bearing, time_s, imaged=imaged)
            for snr, aspect, bearing, time_s in zip(snr_db.tolist(), *columns, strict=True)
        ]
        self.covered = list(
            map(model.conditions.cover, _known(data.range_m), _known(data.depression_deg))
        )
        self._codes, self._score = classifier.encode(self.features), classifier.score_codes
        self.focused: list[bool] = classifier.focused(self._codes).tolist()
        #: Where the model has likelihoods by aspect.
        self.calibration = None
        if isinstance(classifier, LikelihoodClassifier) and model.plans_by_likelihood:
            self.calibration = classifier.calibration

    def extend(self, other: "Looks") -> None:
        if other._score != self._score:
            raise InputError("give profiles or images, not both")
        self.features = np.concatenate([self.features, other.features])
        self._codes = np.concatenate([self._codes, other._codes])
        self.looks += other.looks
        self.covered += other.covered
        self.focused += other.focused

    def batches(self, rows: Sequence[int]) -> Iterator[tuple[list[Look], Floats]]:
        for start in range(0, len(rows), _BATCH_LOOKS):
            batch = rows[start : start + _BATCH_LOOKS]
            yield [self.looks[row] for row in batch], self._score(self._codes[batch])

    def scored(self, rows: Sequence[int]) -> Iterator[tuple[Look, Floats]]:
        for looks, scores in self.batches(rows):
            yield from zip(looks, scores, strict=True)


def withheld(answer: Answer, status: Status) -> Answer:
    """For an answer that rests on looks which cannot be trusted: its label decides nothing."""
    plan = None if answer["plan"] == "decided" else answer["plan"]
    return answer | {"status": status, "decision": None, "plan": plan}


def classify(
    mission: Mission, looks: Looks, encounters: Sequence[Sequence[int]], *, plan: bool = True
) -> Iterator[Answer]:
    """The final answer for each list of rows. Unfocused rows count only if there is no other."""
    encounters = [[row for row in rows if looks.focused[row]] or rows for rows in encounters]
    for rows, answer in zip(encounters, _answers(mission, looks, encounters, plan), strict=True):
        if not looks.focused[rows[0]]:
            answer = withheld(answer, Status.UNFOCUSED)
        elif not all(looks.covered[row] for row in rows):
            answer = withheld(answer, Status.OUTSIDE_MODEL)
        yield answer


def _answers(
    mission: Mission, looks: Looks, encounters: Sequence[Sequence[int]], plan: bool
) -> Iterator[Answer]:
    for single, group in itertools.groupby(encounters, lambda rows: len(rows) == 1):
        run = list(group)
        rows = [row for each in run for row in each]
        if single and looks.calibration and mission.rule and mission.planner.is_usual:
            planner = mission.planner if plan else None
            for batch in looks.batches(rows):
                yield from single_looks.answers(looks.calibration, mission.rule, planner, *batch)
            continue
        scored = looks.scored(rows)
        for each in run:
            encounter = Encounter(mission)
            for _ in each:
                encounter.add(*next(scored))
            yield encounter.answer(plan=plan)


def in_time_order(data: LookSet) -> list[list[int]]:
    """Each encounter's rows by time. Images taken at once go clockwise, however they were filed."""
    if not (data.encounter != "").any():
        return [[row] for row in range(len(data))]
    keys = [data.time_s, *[data.bearing_deg, data.aspect_deg] * isinstance(data, ImageSet)]
    rank = np.lexsort(keys[::-1]).argsort().tolist()
    return [sorted(rows, key=rank.__getitem__) for rows in data.encounters()]
