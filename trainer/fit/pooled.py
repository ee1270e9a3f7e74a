"""The paper's references: one SVM for all aspects, and a threshold on power."""

import itertools

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.dsp.features import Recipe
from nextlook.trainer.fit.svm import fit_svm, smoothed_posterior, vote_arrays
from nextlook.trainer.fit.training_set import Fitted, Options, TrainingSet


def fit(looks: TrainingSet, recipe: Recipe, options: Options) -> Fitted:
    features = looks.features(recipe)
    plane = fit_svm(features, looks.label, len(looks.classes))
    arrays = vote_arrays("pooled_", [plane], [smoothed_posterior(plane, features, looks.label)])
    return Fitted(recipe, arrays, {}, [])


def fit_power(looks: TrainingSet, recipe: Recipe, options: Options) -> Fitted:
    """Classes in order of mean power, with the best threshold between each and the next."""
    features = looks.features(recipe)
    power_db = [features[looks.label == label, 0] for label in range(len(looks.classes))]
    order = np.argsort([each.mean() for each in power_db])
    pairs = itertools.pairwise(order)
    thresholds_db = np.sort([_threshold(power_db[low], power_db[high]) for low, high in pairs])
    # Lines of slope 0, 1, 2… that cross at the thresholds: the highest line names the class.
    weights, bias = np.zeros((len(order), 1)), np.zeros(len(order))
    weights[order, 0] = np.arange(len(order))
    bias[order[1:]] = -thresholds_db.cumsum()
    posterior = smoothed_posterior((weights, bias), features, looks.label)
    report = {"thresholds_db": thresholds_db.round(2).tolist()}
    return Fitted(recipe, vote_arrays("pooled_", [(weights, bias)], [posterior]), report, [])


def _threshold(weak: Floats, strong: Floats) -> float:
    values = np.sort(np.concatenate([weak, strong]))
    cuts = (values[1:] + values[:-1]) / 2
    gain = np.searchsorted(np.sort(weak), cuts) - np.searchsorted(np.sort(strong), cuts)
    return float(cuts[gain.argmax()])
