"""Fitting `recognition.classifiers.critic` by Adam, in numpy, so that training needs no torch."""

import itertools

import numpy as np
from scipy.special import softmax

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.recognition.classifiers.critic import (
    BETWEEN_KNOTS,
    KNOTS,
    LAYERS,
    activations,
    inputs,
)
from nextlook.trainer.fit.material import Material
from nextlook.trainer.fit.tables import Tables, cells_of
from nextlook.trainer.fit.training_set import TrainingSet

# Chosen on simulated boats against generated hulls, and on measured sisters.
_HIDDEN = (96, 48)
_BATCH = 256
_RATE, _DECAY = 8e-3, 0.1
# Added to the inputs, in deviations, so that no single look is learnt by heart.
_NOISE = 0.2
# Of a made-up sister's difference, it sees this share: more would hide strangers of another length.
_SISTER = 0.8
_STEPS_PER_LOOK, _FEWEST_STEPS, _MOST_STEPS = 0.6, 500, 2000


def fit_critic(looks: TrainingSet, codes: Material, rng: np.random.Generator) -> Tables:
    classes, gains = len(looks.classes), len(codes.own)
    own, sister, stranger = (
        inputs(each.reshape(-1, each.shape[2]))
        for each in (codes.own, codes.sister, codes.stranger)
    )
    # If the classes were seen from different heights, the height would be taken for a cue to class.
    steepness = [own[: len(looks)][looks.label == label, -1] for label in range(classes)]
    spans = np.array([np.quantile(each, (0.2, 0.8)) for each in steepness])
    by_height = np.ptp(spans, axis=0).max() < 0.5 * np.diff(spans).min()
    own[:, -1] *= by_height
    stranger[:, -1] *= by_height
    centre, deviation = own.mean(axis=0), own.std(axis=0) + 1e-3
    values = (np.vstack([own, stranger]) - centre) / deviation
    sister *= _SISTER / deviation
    knots = BETWEEN_KNOTS.T[cells_of(looks.aspect_deg)]

    steps = int(np.clip(_STEPS_PER_LOOK * len(looks), _FEWEST_STEPS, _MOST_STEPS))
    half, row = _BATCH // 2, np.arange(_BATCH)
    # Every class is drawn equally often, however many looks it has.
    share = 1 / np.bincount(looks.label)[looks.label]
    drawn = rng.choice(len(looks), (steps, _BATCH), p=share / share.sum())
    sizes = values.shape[1], *_HIDDEN, (classes + 1) * KNOTS
    layers = [_start(*pair, rng) for pair in itertools.pairwise(sizes)]
    moments = [(np.zeros_like(each), np.zeros_like(each)) for each in layers]
    noise = _NOISE * rng.standard_normal((8 * _BATCH, values.shape[1]), np.float32)
    for step, rows in enumerate(drawn):
        index, label = rows.copy(), looks.label[rows]
        index[:half] += len(looks) * rng.integers(gains, size=half)
        index[half:] += len(own) + len(looks) * rng.integers(len(codes.stranger), size=half)
        label[half:] = classes
        batch = values[index] + noise[rng.integers(len(noise), size=_BATCH)]
        batch[:half] += sister[index[:half]]
        *entering, logits = activations(layers, batch)
        error = softmax(logits, axis=1)
        error.reshape(_BATCH, -1, KNOTS)[row, label] -= knots[rows]
        rate = _RATE * min((step + 1) / 30, 1 - step / steps)
        for layer, (mean, square), before in zip(
            layers[::-1], moments[::-1], entering[::-1], strict=True
        ):
            slope = np.vstack([before.T @ error, error.sum(axis=0)])
            error = (error @ layer[:-1].T) * (before > 0)
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-6) + _DECAY * layer)

    first = layers[0]
    first[:-1] /= deviation[:, None]
    first[-2] *= by_height
    first[-1] -= centre @ first[:-1]
    # Strangers were drawn as often as all the classes together.
    layers[-1][-1, -KNOTS:] -= np.log(classes)
    return {name: each.astype(np.float16) for name, each in zip(LAYERS, layers, strict=True)}


def _start(rows: int, columns: int, rng: np.random.Generator) -> Floats:
    weights = rng.normal(0, np.sqrt(2 / rows), (rows, columns))
    return np.vstack([weights, np.zeros(columns)]).astype(np.float32)
