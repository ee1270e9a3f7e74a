"""The boat paper's measures of a classifier, from a confusion matrix."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nextlook.onboard.base.arrays import Floats, Ints

_CALIBRATION_BINS = 10


def _ratio(part: float, rest: float) -> float | None:
    return part / (part + rest) if part + rest else None


def class_metrics(confusion: Ints, positive: int) -> dict[str, float | None]:
    """One class against the rest. Rows are actual classes; an undefined measure is None."""
    tp = int(confusion[positive, positive])
    fn = int(confusion[positive].sum()) - tp
    fp = int(confusion[:, positive].sum()) - tp
    tn = int(confusion.sum()) - tp - fn - fp
    tpr, tnr, ppv, omission = _ratio(tp, fn), _ratio(tn, fp), _ratio(tp, fp), _ratio(fn, tn)
    return {
        "tpr": tpr,
        "tnr": tnr,
        "ppv": ppv,
        "npv": _ratio(tn, fn),
        "informedness": None if tpr is None or tnr is None else tpr + tnr - 1,
        "llr": math.log10(ppv / omission) if ppv and omission else None,
    }


def summary(actual: Ints, predicted: Ints, classes: Sequence[str]) -> dict[str, Any]:
    """With two classes the first is the positive one, as in the paper; with more, the mean."""
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (actual, predicted), 1)
    per_class = [class_metrics(confusion, index) for index in range(len(classes))]
    counted = per_class[:1] if len(classes) == 2 else per_class
    overall = {}
    for name in per_class[0]:
        known = [value for each in counted if (value := each[name]) is not None]
        # A class without errors has no finite LLR, and leaving it out would lower the mean.
        defined = len(known) == len(counted) if name == "llr" else bool(known)
        overall[name] = sum(known) / len(known) if defined else None
    return {
        "count": len(actual),
        "accuracy": _ratio(int(confusion.trace()), int(confusion.sum() - confusion.trace())),
        **overall,
        "confusion": confusion.tolist(),
        "per_class": dict(zip(classes, per_class, strict=True)),
    }


def calibration_error(confidence: Floats, right: Floats) -> float:
    """How far the top label's probability is from how often it is right, over ten equal bins."""
    gaps = np.bincount(confidence_bins(confidence), confidence - right)
    return float(np.abs(gaps).sum() / len(right))


def confidence_bins(confidence: Floats) -> Ints:
    return np.asarray(
        np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    )
