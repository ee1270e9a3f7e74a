"""Scores a model on labelled looks, through the classifier that flies."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import SECTORS, sectors_of
from nextlook.onboard.base.answer import Answer
from nextlook.onboard.datasets.classify import Looks, classify, in_time_order
from nextlook.onboard.datasets.look_sets import LookSet
from nextlook.onboard.planning.encounter import Mission
from nextlook.onboard.recognition.belief import UNKNOWN
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.fit.svm import kernel_svm
from nextlook.trainer.scoring import metrics

_DRAWS = 600


def draw_encounters(
    data: LookSet, looks: int, draws: int, rng: np.random.Generator, order: Sequence[int] = ()
) -> list[list[int]]:
    """Made-up encounters: one look at a class from each of several sectors.

    Sectors are taken in `order` if that is given, else at random.
    """
    known = np.flatnonzero(np.isfinite(data.aspect_deg))
    by_class: dict[str, dict[int, list[int]]] = {}
    for row, sector in zip(
        known.tolist(), sectors_of(data.aspect_deg[known]).tolist(), strict=True
    ):
        by_class.setdefault(str(data.label[row]), {}).setdefault(sector, []).append(row)
    encounters = []
    for rows in by_class.values():
        sectors = [each for each in order if each in rows] if order else sorted(rows)
        for _ in range(-(-draws // len(by_class)) * (len(sectors) >= looks)):
            chosen = sectors[:looks] if order else rng.permutation(sectors)[:looks].tolist()
            encounters.append([rows[each][rng.integers(len(rows[each]))] for each in chosen])
    return encounters


def evaluate(mission: Mission, model: Model, data: LookSet, looks: Looks) -> dict[str, Any]:
    if (data.label == "").any():
        raise InputError("every look needs a label")
    index = {name: number for number, name in enumerate(model.classes)}
    known = np.isin(data.label, model.classes)
    if not known.any():
        raise InputError(f"no label is one of the model's classes: {', '.join(model.classes)}")

    def answers(encounters: list[list[int]]) -> list[tuple[str, Answer]]:
        truths = [str(data.label[rows[0]]) for rows in encounters]
        return list(zip(truths, classify(mission, looks, encounters, plan=False), strict=True))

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
    if (data.encounter != "").any():
        encounters = in_time_order(data)
        if mixed := [rows for rows in encounters if len(set(data.label[rows].tolist())) > 1]:
            raise InputError(f"encounter {data.encounter[mixed[0][0]]} has more than one label")
        result["encounters"] = score(answers(encounters))
    return result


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
