"""Training for the paper's Algorithm 2, and the Kolmogorov–Smirnov ranking behind it."""

import dataclasses

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import SECTORS, sectors_of
from nextlook.onboard.base.arrays import Bools, Floats, Ints
from nextlook.onboard.dsp.features import Recipe
from nextlook.trainer.fit import pooled
from nextlook.trainer.fit.svm import fit_svm, smoothed_posterior, vote_arrays
from nextlook.trainer.fit.training_set import Fitted, Options, TrainingSet

# The paper's 1,000 matched vectors and its 25% holdout.
_MATCHES_PER_CLASS = 500
_VALIDATION_SHARE = 0.25
_MIN_LOOKS = 3


def ks_statistic(features: Floats, label: Ints) -> Floats:
    """For each feature, the two-sample statistic, averaged over all pairs of classes present."""
    present, counts = np.unique(label, return_counts=True)
    if len(present) < 2:
        return np.zeros(features.shape[1])
    first, second = np.triu_indices(len(present), 1)
    statistic = np.empty(features.shape[1])
    for index, values in enumerate(features.T):
        order = values.argsort()
        # A distribution function steps only after the last of equal values.
        steps = np.append(np.diff(values[order]) > 0, True)
        below = (label[order, None] == present).cumsum(axis=0)[steps] / counts
        statistic[index] = np.abs(below[:, first] - below[:, second]).max(axis=0).mean()
    return statistic


def rank(features: Floats, label: Ints, sector: Ints) -> tuple[Floats, Ints, Ints]:
    """The statistic of each sector and feature; and all their sectors and features, best first."""
    statistic, spread = np.zeros((2, SECTORS, features.shape[1]))
    for index in np.unique(sector):
        here, labels = features[sector == index], label[sector == index]
        statistic[index] = ks_statistic(here, labels)
        means = np.array([here[labels == each].mean(axis=0) for each in np.unique(labels)])
        spread[index] = means.var(axis=0) / np.maximum(here.var(axis=0), np.finfo(float).tiny)
    # Small samples tie at 1 all the time; the wider gap between the classes then wins.
    order = np.lexsort((-spread.ravel(), -statistic.ravel().round(9)))
    sectors, indices = np.divmod(order, features.shape[1])
    return statistic, sectors, indices


def fit(looks: TrainingSet, recipe: Recipe, options: Options) -> Fitted:
    fitted = fit_combined(looks, recipe, options)
    return dataclasses.replace(
        fitted, arrays=pooled.fit(looks, recipe, options).arrays | fitted.arrays
    )


def fit_combined(looks: TrainingSet, recipe: Recipe, options: Options) -> Fitted:
    """Without the pooled SVM, which answers until every chosen sector has been seen."""
    rng = np.random.default_rng(options.seed)
    features, sector = looks.features(recipe), sectors_of(looks.aspect_deg)
    counts = np.zeros((SECTORS, len(looks.classes)), int)
    np.add.at(counts, (sector, looks.label), 1)
    usable = counts.min(axis=1) >= _MIN_LOOKS
    if not usable.any():
        raise InputError(f"ks needs a sector with {_MIN_LOOKS} looks of every class")
    validation = _validation_rows(looks, sector)
    training = ~validation & usable[sector]

    statistic, sectors, indices = rank(features[training], looks.label[training], sector[training])
    allowed = list(dict.fromkeys(sectors[usable[sectors]].tolist()))[: options.max_sectors]
    top = np.flatnonzero(np.isin(sectors, allowed))[: options.top_a]
    sectors, indices = sectors[top], indices[top]

    def matched(rows: Bools) -> tuple[Floats, Ints]:
        """Vectors that join one random look of a class from each sector."""
        vectors = np.empty((len(looks.classes), _MATCHES_PER_CLASS, len(top)))
        for label, each in np.ndindex(len(looks.classes), SECTORS):
            if (here := sectors == each).any():
                candidates = np.flatnonzero(rows & (looks.label == label) & (sector == each))
                drawn = features[rng.choice(candidates, _MATCHES_PER_CLASS)]
                vectors[label][:, here] = drawn[:, indices[here]]
        return vectors.reshape(-1, len(top)), np.arange(len(vectors)).repeat(_MATCHES_PER_CLASS)

    plane = fit_svm(*matched(training), len(looks.classes))
    posterior = smoothed_posterior(plane, *matched(validation))
    arrays = vote_arrays("ks_", [plane], [posterior])
    arrays |= {"top_sectors": sectors.astype(np.int16), "top_features": indices.astype(np.int16)}
    report = {
        "settings": {"top_a": options.top_a, "max_sectors": options.max_sectors},
        "sector_order": list(dict.fromkeys((sectors + 1).tolist())),
        "top_sectors": (sectors + 1).tolist(),
        "top_features": indices.tolist(),
        "top_statistics": statistic[sectors, indices].round(3).tolist(),
        "validation_predictive_values": posterior.diagonal().round(4).tolist(),
    }
    unused = (np.flatnonzero(~usable) + 1).tolist()
    notes = [f"too few looks of some class to use sector {', '.join(map(str, unused))}"]
    return Fitted(recipe, arrays, report, notes * bool(unused))


def _validation_rows(looks: TrainingSet, sector: Ints) -> Bools:
    """One end of each class's aspects in each sector: random rows would have twins in training."""
    validation = np.zeros(len(looks), bool)
    for label, each in np.ndindex(len(looks.classes), SECTORS):
        rows = np.flatnonzero((looks.label == label) & (sector == each))
        rows = rows[looks.aspect_deg[rows].argsort(kind="stable")]
        validation[rows[: max(1, round(_VALIDATION_SHARE * len(rows)))]] = True
    return validation
