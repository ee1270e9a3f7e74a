"""Classifying looks that come from a file or a program rather than from a radar."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.answer import Answer
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.base.status import Status
from nextlook.onboard.datasets.look_sets import ImageSet, LookSet, ProfileSet
from nextlook.onboard.dsp.features import Returns, extract, locate
from nextlook.onboard.dsp.image_features import check_geometry, image_features
from nextlook.onboard.planning.encounter import Encounter, Mission
from nextlook.onboard.recognition.belief import Look
from nextlook.onboard.recognition.evidence import leave_out
from nextlook.onboard.recognition.joint_belief import JointBelief, LikelihoodClassifier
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
        recipe = model.recipe
        #: The window round each target, for profiles.
        self.returns: Returns | None = None
        if isinstance(data, ImageSet):
            check_geometry(recipe, data.images, data.pixel_m)
            features, snr_db = image_features(recipe, data.images)
        else:
            returns = locate(data.profiles, data.range_bin_m, recipe.range_bin_m, recipe.span_bins)
            features = extract(recipe, returns, data.range_m, data.depression_deg)
            self.returns, snr_db = returns, returns.snr_db
        columns = map(_known, (data.aspect_deg, data.bearing_deg, data.time_s))
        places = _known(data.range_m), _known(data.depression_deg)
        self.looks = [
            Look(snr, aspect, bearing, time_s, imaged=imaged, trust=trust)
            for trust, snr, aspect, bearing, time_s in zip(
                map(model.conditions.weight, *places), snr_db.tolist(), *columns, strict=True
            )
        ]
        self.covered = list(map(model.conditions.cover, *places))
        self.take(model, features)
        #: For asking what would be said without a class: each look's, to be left out.
        self.left_out: Ints | None = None

    def take(self, model: Model, features: Floats) -> None:
        self.features, classifier = features, model.classifier
        self._codes, self._score = classifier.encode(features), classifier.score_codes
        self.focused: list[bool] = classifier.focused(self._codes).tolist()

    def extend(self, other: "Looks") -> None:
        if other._score != self._score:
            raise InputError("give profiles or images, not both")
        self.features = np.concatenate([self.features, other.features])
        self._codes = np.concatenate([self._codes, other._codes])
        if self.returns is not None and other.returns is not None:
            self.returns = Returns.join([self.returns, other.returns])
        self.looks += other.looks
        self.covered += other.covered
        self.focused += other.focused

    def scores(self, rows: Sequence[int]) -> Floats:
        scores = self._score(self._codes[rows])
        return scores if self.left_out is None else leave_out(scores, self.left_out[rows])

    def scored(self, rows: Sequence[int]) -> Iterator[tuple[Look, Floats]]:
        for start in range(0, len(rows), _BATCH_LOOKS):
            batch = rows[start : start + _BATCH_LOOKS]
            yield from zip((self.looks[row] for row in batch), self.scores(batch), strict=True)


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
    assert mission.model is not None
    if not isinstance(mission.model.classifier, LikelihoodClassifier):
        scored = looks.scored([row for rows in encounters for row in rows])
        for rows in encounters:
            encounter = Encounter(mission)
            for _ in rows:
                encounter.add(*next(scored))
            yield encounter.answer(plan=plan)
        return
    # Encounters of one length go through the belief side by side.
    by_length = sorted(range(len(encounters)), key=lambda each: len(encounters[each]))
    answers: dict[int, Answer] = {}
    for _, group in itertools.groupby(by_length, lambda each: len(encounters[each])):
        while batch := list(itertools.islice(group, _BATCH_LOOKS)):
            together = _together(mission, looks, [encounters[each] for each in batch], plan)
            answers.update(zip(batch, together, strict=True))
    yield from map(answers.pop, range(len(encounters)))


def _together(
    mission: Mission, looks: Looks, encounters: Sequence[Sequence[int]], plan: bool
) -> Iterator[Answer]:
    assert mission.model is not None and mission.rule is not None
    beliefs = mission.model.start_many(mission.rule, len(encounters))
    for rows in zip(*encounters, strict=True):
        beliefs.add([looks.looks[row] for row in rows], looks.scores(list(rows)))
    beliefs.judge()
    policies = mission.planner.new_policies(beliefs) if plan else [None] * len(encounters)
    for target, (each, policy) in enumerate(zip(encounters, policies, strict=True)):
        encounter = Encounter(mission, JointBelief(beliefs, target), policy)
        for row in each:
            encounter.add(looks.looks[row], None)
        yield encounter.answer(plan=plan)


def in_time_order(data: LookSet) -> list[list[int]]:
    """Each encounter's rows by time. Images taken at once go clockwise, however they were filed."""
    if not (data.encounter != "").any():
        return [[row] for row in range(len(data))]
    keys = [data.time_s, *[data.bearing_deg, data.aspect_deg] * isinstance(data, ImageSet)]
    rank = np.lexsort(keys[::-1]).argsort().tolist()
    return [sorted(rows, key=rank.__getitem__) for rows in data.encounters()]
