"""Fitting the linear SVMs behind `onboard.methods.linear.VoteTable`."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.onboard.base.arrays import Floats, Ints

#: For standardised features. The paper states none; a few dozen looks want a soft margin.
PENALTY = 0.1
# The score of a class that the SVM never saw.
_NEVER = -1e30

Hyperplanes = tuple[Floats, Floats]


def fit_svm(features: Floats, label: Ints, classes: int) -> Hyperplanes:
    """Hinge loss, one class against the rest. Standardisation is folded into the weights."""
    # Imported late: it is slow to load, and updating the default method seldom needs it.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    weights, bias = np.zeros((classes, features.shape[1])), np.full(classes, _NEVER)
    present = np.unique(label)
    bias[present] = 0
    if len(present) > 1:
        mean, deviation = features.mean(axis=0), features.std(axis=0)
        deviation[deviation <= 1e-9 * np.abs(mean)] = np.inf
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(C=PENALTY, loss="hinge", tol=1e-3, random_state=0)
            svm.fit((features - mean) / deviation, label)
        rows = present[-len(svm.coef_) :]
        weights[rows] = svm.coef_ / deviation
        bias[rows] = svm.intercept_ - weights[rows] @ mean
    return weights, bias


def smoothed_posterior(plane: Hyperplanes, features: Floats, label: Ints) -> Floats:
    """P(class | output), Laplace-smoothed. For two classes its diagonal is the PPV and the NPV."""
    weights, bias = plane
    classes = len(bias)
    counts = np.ones((classes, classes))
    np.add.at(counts, ((features @ weights.T + bias).argmax(axis=1), label), 1)
    # Having no looks of a class here is no evidence against it.
    seen = np.bincount(label, minlength=classes) > 0
    posterior = np.full((classes, classes), 1 / classes)
    posterior[:, seen] = counts[:, seen] / counts[:, seen].sum(axis=1, keepdims=True) * seen.mean()
    return posterior


def vote_arrays(
    prefix: str, planes: list[Hyperplanes], posteriors: list[Floats]
) -> dict[str, NDArray[Any]]:
    # Linear power spans more decades than float32 does.
    return {
        f"{prefix}weights": np.array([weights for weights, _ in planes]),
        f"{prefix}bias": np.array([bias for _, bias in planes]),
        f"{prefix}posterior": np.array(posteriors, np.float32),
    }


def kernel_svm(kernel: str) -> Any:
    """For the paper's comparison of kernels only: flight has no use for one."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    return make_pipeline(StandardScaler(), SVC(kernel=kernel, coef0=1))
