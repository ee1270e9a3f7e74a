"""Training for the paper's Algorithm 1."""

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import SECTORS, sectors_of
from nextlook.onboard.dsp.features import Recipe
from nextlook.trainer.fit import pooled
from nextlook.trainer.fit.svm import fit_svm, smoothed_posterior, vote_arrays
from nextlook.trainer.fit.training_set import Fitted, Options, TrainingSet


def fit(looks: TrainingSet, recipe: Recipe, options: Options) -> Fitted:
    features, sector = looks.features(recipe), sectors_of(looks.aspect_deg)
    classes = len(looks.classes)
    planes, posteriors = [], []
    old = options.previous
    for each, rows in enumerate(sector == np.arange(SECTORS)[:, None]):
        if old and each not in sectors_of(old.new_aspects_deg):
            planes.append((old.arrays["sector_weights"][each], old.arrays["sector_bias"][each]))
        else:
            planes.append(fit_svm(features[rows], looks.label[rows], classes))
        posteriors.append(smoothed_posterior(planes[-1], features[rows], looks.label[rows]))

    predictive = np.array(posteriors).diagonal(axis1=1, axis2=2)
    # The paper drops a sector where one of its two classes is no better than a guess.
    useful = (predictive > 1 / classes + 1e-9).sum(axis=1) >= 2
    if not useful.any():
        raise InputError("in no sector can two classes be told apart; try --method pooled")
    order = np.argsort(-np.log(predictive).sum(axis=1), kind="stable")
    order = order[useful[order]]

    arrays = pooled.fit(looks, recipe, options).arrays | vote_arrays("sector_", planes, posteriors)
    dropped = (np.flatnonzero(~useful) + 1).tolist()
    report = {"sector_order": (order + 1).tolist(), "dropped_sectors": dropped}
    notes = [f"dropped as no better than a guess: sector {', '.join(map(str, dropped))}"]
    return Fitted(recipe, arrays | {"order": order.astype(np.int16)}, report, notes * bool(dropped))
