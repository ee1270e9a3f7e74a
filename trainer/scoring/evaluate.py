"""Scores a model on labelled looks, through the classifier that flies."""

import copy
import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import SECTORS, sectors_of
from nextlook.onboard.base.answer import Answer
from nextlook.onboard.datasets.classify import Looks, classify, in_time_order
from nextlook.onboard.datasets.look_sets import LookSet
from nextlook.onboard.dsp.features import Returns, extract
from nextlook.onboard.planning.encounter import Mission
from nextlook.onboard.recognition.belief import UNKNOWN
from nextlook.onboard.recognition.joint_belief import LikelihoodClassifier
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.fit.material import GAIN_DB
from nextlook.trainer.fit.noise import with_noise
from nextlook.trainer.fit.svm import kernel_svm
from nextlook.trainer.scoring import metrics

_DRAWS = 600
# Strangers and gain are tried on encounters of this many looks, if the data has the sectors.
_OPEN_LOOKS = 4


def draw_encounters(
    data: LookSet, looks: int, draws: int, rng: np.random.Generator, order: Sequence[int] = ()
) -> list[list[int]]:
    """Made-up encounters: one look at one hull from each of several sectors.

    Every class gets as many, and its hulls take turns. Sectors are taken in `order` if that is
    given, else at random. Where no hull has looks from enough sectors, the class's hulls are mixed.
    """
    known = np.flatnonzero(np.isfinite(data.aspect_deg))
    sectors = sectors_of(data.aspect_deg[known]).tolist()
    by_class: dict[str, dict[str | None, dict[int, list[int]]]] = {}
    for row, sector in zip(known.tolist(), sectors, strict=True):
        for hull in (str(data.hull[row]), None):
            boat = by_class.setdefault(str(data.label[row]), {}).setdefault(hull, {})
            boat.setdefault(sector, []).append(row)
    encounters = []
    for hulls in by_class.values():
        usable = {
            hull: (rows, seen)
            for hull, rows in hulls.items()
            if len(seen := [each for each in order or sorted(rows) if each in rows]) >= looks
        }
        boats = [each for hull, each in usable.items() if hull is not None] or [*usable.values()]
        for rows, seen in itertools.islice(itertools.cycle(boats), -(-draws // len(by_class))):
            chosen = seen[:looks] if order else rng.permutation(seen)[:looks].tolist()
            encounters.append([rows[each][rng.integers(len(rows[each]))] for each in chosen])
    return encounters


def evaluate(mission: Mission, model: Model, data: LookSet, looks: Looks) -> dict[str, Any]:
    if (data.label == "").any():
        raise InputError("every look needs a label")
    index = {name: number for number, name in enumerate(model.classes)}
    known = np.isin(data.label, model.classes)
    if not known.any():
        raise InputError(f"no label is one of the model's classes: {', '.join(model.classes)}")

    def answers(encounters: list[list[int]], seen: Looks = looks) -> list[tuple[str, Answer]]:
        truths = [str(data.label[rows[0]]) for rows in encounters]
        return list(zip(truths, classify(mission, seen, encounters, plan=False), strict=True))

    def score(pairs: list[tuple[str, Answer]]) -> dict[str, Any]:
        strangers = [each["decision"] for truth, each in pairs if truth not in index]
        pairs = [(truth, each) for truth, each in pairs if truth in index]
        actual = np.array([index[truth] for truth, _ in pairs], int)
        predicted = np.array([index[each["label"] or ""] for _, each in pairs], int)
        confidence = np.array(
            [(each["probabilities"] or {})[each["label"] or ""] for _, each in pairs]
        )
        decided = [(truth, each["decision"]) for truth, each in pairs if each["decision"]]
        right = (actual == predicted).astype(float)
        return metrics.summary(actual, predicted, model.classes) | {
            "calibration_error": metrics.calibration_error(confidence, right) if pairs else None,
            "decided": len(decided) / len(pairs) if pairs else None,
            "wrong_decisions": _share([truth != decision for truth, decision in decided]),
            "strangers_named": _share([decision not in (None, UNKNOWN) for decision in strangers]),
            "strangers_unknown": _share([decision == UNKNOWN for decision in strangers]),
        }

    singles = answers([[row] for row in range(len(data))])
    sector = np.where(np.isnan(data.aspect_deg), -1, sectors_of(np.nan_to_num(data.aspect_deg)))
    result: dict[str, Any] = {"method": model.method, "classes": model.classes}
    result["overall"] = score(singles)
    result["per_sector"] = {
        str(each + 1): score([singles[row] for row in np.flatnonzero(sector == each)])
        for each in range(SECTORS)
        if (sector == each).any()
    }
    # The paper's methods are scored in their own order of sectors, as the paper scores them.
    order = (
        [] if model.plans_by_likelihood else [s - 1 for s in model.report.get("sector_order", [])]
    )
    rng = np.random.default_rng(0)
    drawn = {
        count: draw_encounters(data, count, _DRAWS, rng, order) for count in range(1, SECTORS + 1)
    }
    result["by_looks"] = {str(count): score(answers(each)) for count, each in drawn.items() if each}
    some = next((drawn[count] for count in range(_OPEN_LOOKS, 0, -1) if drawn[count]), [])
    if some and isinstance(model.classifier, LikelihoodClassifier):
        without = copy.copy(looks)
        without.left_out = np.array([index.get(name, 0) for name in data.label.tolist()])
        ended = answers([rows for rows in some if known[rows[0]]], without)
        result["misnamed_when_left_out"] = {
            name: _share(
                [each["decision"] not in (None, UNKNOWN) for t, each in ended if t == name]
            )
            for name in model.classes
        }
    if some and looks.returns is not None:
        result["by_gain_db"] = {
            f"{gain_db:+g}": score(answers(some, _at_gain(model, data, looks, gain_db)))
            for gain_db in (-GAIN_DB, 0.0, GAIN_DB)
        }
    result["open_world_looks"] = len(some[0]) if some else None
    if (data.encounter != "").any():
        encounters = in_time_order(data)
        if mixed := [rows for rows in encounters if len(set(data.label[rows].tolist())) > 1]:
            raise InputError(f"encounter {data.encounter[mixed[0][0]]} has more than one label")
        result["encounters"] = score(answers(encounters))
    return result


def _at_gain(model: Model, data: LookSet, looks: Looks, gain_db: float) -> Looks:
    """The looks with their echoes that much stronger, over the same noise."""
    assert looks.returns is not None
    if not gain_db:
        return looks
    moved = with_noise(looks.returns, np.full(len(data), -gain_db), np.random.default_rng(0))
    moved = Returns(moved.over_floor, moved.floor * 10 ** (gain_db / 10))
    other = copy.copy(looks)
    other.take(model, extract(model.recipe, moved, data.range_m, data.depression_deg))
    pairs = zip(looks.looks, moved.snr_db.tolist(), strict=True)
    other.looks = [dataclasses.replace(look, snr_db=snr_db) for look, snr_db in pairs]
    return other


def _share(flags: list[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None


def kernel_comparison(
    training: LookSet, training_looks: Looks, data: LookSet, looks: Looks
) -> dict[str, Any]:
    """Pooled SVMs with the paper's three kernels, on the model's features."""
    classes, label = np.unique(training.label, return_inverse=True)
    if len(classes) < 2 or classes[0] == "":
        raise InputError("the training set for --kernels needs labels of two or more classes")
    known = np.isin(data.label, classes)
    results = {}
    for kernel in ("linear", "rbf", "poly"):
        svm = kernel_svm(kernel)
        predicted = svm.fit(training_looks.features, label).predict(looks.features)[known]
        actual = np.searchsorted(classes, data.label[known])
        results[kernel] = metrics.summary(actual, predicted, classes.tolist())
    return results
