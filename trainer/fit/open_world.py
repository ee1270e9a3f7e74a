"""Teaches a model its strangers, by running made-up encounters through the belief that flies."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.optimize
from numpy.typing import NDArray
from scipy.special import expit

from nextlook.onboard.base.angles import CELLS
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.datasets.look_sets import Texts
from nextlook.onboard.recognition.belief import (
    UNKNOWN,
    Arrays,
    BeliefSettings,
    DecisionRule,
    Look,
)
from nextlook.onboard.recognition.beliefs import Beliefs
from nextlook.onboard.recognition.evidence import NOVELTY, POWER, EvidenceScale, leave_out, snr_row
from nextlook.onboard.recognition.strangers import FREE_TERMS, Signs, log_ratio
from nextlook.trainer.fit import made_up
from nextlook.trainer.fit.held_out import by_aspect, cells_of
from nextlook.trainer.fit.material import GAIN_DB
from nextlook.trainer.fit.noise import with_noise
from nextlook.trainer.fit.training_set import TrainingSet

#: Scores these looks, which were made from those rows, by tables that never saw the rows.
Scorer = Callable[[TrainingSet, Ints], Floats]

LOOKS = 6
_ENCOUNTERS = 512
_AT_ONCE = 256
# Two classes are twins if a look from most aspects tells less than this between them, in nats.
_TWINS_SEPARATION = 2.0
# The share of encounters in which the echo is weaker still than gain makes it, and by how much.
_FAINT_SHARE, _FAINT_DB = 0.2, 10.0
# Flight is never quite like training, so half of the known boats are made to differ a little: the
# deviations of log length and of each part's strength. A class of one hull is given twice these.
_MISMATCH_SIZE, _MISMATCH_DB = 0.025, 1.25
# Keeps the weights finite where every stranger stands out.
_RIDGE = 2e-5
# About the time that a step takes to fly, in which the belief lets the boat turn.
_STEP_S = 15.0



class Flown(NamedTuple):
    """Encounters after each look, without headings and with: both begin 2 × LOOKS × encounters."""

    signs: Floats
    #: The leading class, and its probability if the target is of any.
    best: Ints
    probability: Floats


def teach(
    looks: TrainingSet, arrays: Arrays, score: Scorer, rng: np.random.Generator
) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The arrays that weigh strangers, and a report of how held-out encounters then end."""
    scale, rule = EvidenceScale.from_arrays(arrays), DecisionRule(looks.classes, BeliefSettings())
    unlike = _unlike(scale.separation)
    has_twin = unlike.sum(axis=1) < len(unlike) - 1
    if "size" in arrays:
        unlike *= arrays["size"][:, None] == arrays["size"]

    steps: dict[str, list[Flown]] = {"known": [], "left_out": [], "made_up": []}
    labels, exposed = [], []
    for _ in range(max(_ENCOUNTERS, 16 * len(unlike)) // _AT_ONCE):
        rows = _draw(looks, rng)
        label = looks.label[rows[:, 0]]
        labels.append(label)
        more = np.where(looks.hulls()[label] > 1, 1, 2) * rng.integers(2, size=len(label))
        mismatch = made_up.sisters(_MISMATCH_SIZE * more, _MISMATCH_DB * more, rng)
        known, other = (
            _seen(looks, rows, changes, rng)
            for changes in (mismatch, made_up.strangers(label, unlike, rng))
        )
        scores = score(known, rows.ravel())
        steps["known"].append(_fly(scale, rule, known, scores))
        steps["left_out"].append(_fly(scale, rule, known, leave_out(scores, known.label)))
        scores = score(other, rows.ravel())
        steps["made_up"].append(_fly(scale, rule, other, scores))
        exposed.append((rows.ravel(), _exposed(scale, other, scores)))

    label = np.concatenate(labels)
    flown = {
        name: Flown(*(np.concatenate(each, axis=2) for each in zip(*parts, strict=True)))
        for name, parts in steps.items()
    }
    # A class that has a twin is no stranger without it: no look could tell.
    lone = flown["left_out"].signs[:, :, ~has_twin[label]]
    others = np.concatenate([flown["made_up"].signs, lone], axis=2)
    weights = [_weights(*pair) for pair in zip(flown["known"].signs, others, strict=True)]
    rows, values = map(np.concatenate, zip(*exposed, strict=True))
    exposure = by_aspect(values[:, None], looks[rows], 20.0)[..., 0]
    taught = {
        "stranger_weights": np.array(weights),
        "exposure": (exposure / exposure.mean()).clip(0.5, 1.5).astype(np.float16),
    }
    names = np.array(looks.classes)[label]
    own, misnamed = (_first_decisions(flown[n], weights, rule) for n in ("known", "left_out"))
    report = {
        "looks": LOOKS,
        "named_rightly": round(float(np.mean(own == names)), 4),
        "named_wrongly": round(float(np.mean(~np.isin(own, ["", UNKNOWN]) & (own != names))), 4),
        "misnamed_when_left_out": {
            name: round(float(np.mean(~np.isin(misnamed[names == name], ["", UNKNOWN]))), 4)
            for name in looks.classes
        },
    }
    return taught, report


def _unlike(separation: Floats) -> Floats:
    """Classes × classes: 1, or 0 for twins. Aspects at which nothing is known do not count."""
    known = np.where(separation.max(axis=1, keepdims=True) > 0, separation, np.nan)
    known[np.isnan(known).all(axis=2)] = 0
    return (np.nanmedian(known, axis=2) > _TWINS_SEPARATION).astype(float)


def _draw(looks: TrainingSet, rng: np.random.Generator) -> Ints:
    """Encounters × LOOKS of rows, each of one hull: most along an arc, and some from all round."""
    label = np.resize(rng.permutation(len(looks.classes)), _AT_ONCE)
    start = looks.nearest(label, rng.uniform(0, 360, _AT_ONCE), looks.label)
    arc = rng.random(_AT_ONCE) < 0.6
    step_deg = np.where(arc, rng.uniform(15, 40, _AT_ONCE), rng.uniform(60, 150, _AT_ONCE))
    step_deg *= rng.choice([-1, 1], _AT_ONCE)
    aspect_deg = looks.aspect_deg[start, None] + step_deg[:, None] * np.arange(LOOKS)
    boat = looks.boats()
    return looks.nearest(boat[start].repeat(LOOKS), aspect_deg.ravel(), boat).reshape(-1, LOOKS)


def _seen(
    looks: TrainingSet, rows: Ints, changes: made_up.Alterations, rng: np.random.Generator
) -> TrainingSet:
    """The encounters' looks one after another, each encounter at a gain of its own."""
    rise_db = rng.uniform(-GAIN_DB, GAIN_DB, len(rows))
    rise_db += _FAINT_DB * rng.random(len(rows)) * (rng.random(len(rows)) < _FAINT_SHARE)
    returns = made_up.altered(looks, rows.ravel(), changes.each(LOOKS), rng)
    same = ((changes.size == 1) & (changes.ripple_db == 0)).repeat(LOOKS)
    recorded = looks[rows.ravel()]
    returns.over_floor[same] = recorded.returns.over_floor[same]
    returns.floor[same] = recorded.returns.floor[same]
    return recorded.seen_as(with_noise(returns, rise_db.repeat(LOOKS), rng))


def _fly(scale: EvidenceScale, rule: DecisionRule, seen: TrainingSet, scores: Floats) -> Flown:
    snr_db, aspect_deg = seen.returns.snr_db.tolist(), seen.aspect_deg.tolist()
    signs, leaders = [], []
    for measured in (False, True):
        beliefs = Beliefs((scale, scale), rule, len(seen) // LOOKS)
        for step in range(LOOKS):
            looks = [
                Look(snr, aspect if measured else None, aspect, step * _STEP_S)
                for snr, aspect in zip(snr_db[step::LOOKS], aspect_deg[step::LOOKS], strict=True)
            ]
            beliefs.add(looks, scores[step::LOOKS])
            beliefs.judge()
            signs.append(beliefs.signs)
            leaders.append(beliefs.probabilities)
    probabilities = np.reshape(leaders, (2, LOOKS, len(looks), -1))
    shaped = np.reshape(signs, (2, LOOKS, len(looks), -1))
    return Flown(shaped, probabilities.argmax(axis=3), probabilities.max(axis=3))


def _exposed(scale: EvidenceScale, seen: TrainingSet, scores: Floats) -> Floats:
    """By how many deviations each look gives away that it is not of the class it was made from."""
    prior = np.eye(CELLS)[cells_of(seen.aspect_deg), None] + 1e-30
    rows = np.array([snr_row(each) for each in seen.returns.snr_db.tolist()])
    signs = scale.weigh(scores, prior, rows)[0][np.arange(len(seen)), NOVELTY:POWER, seen.label]
    signs[:, -1] = np.abs(signs[:, -1])
    return np.asarray(signs.max(axis=1).clip(0, 4))


def _weights(known: Floats, strangers: Floats) -> list[float]:
    """Logistic regression, in which a worse sign can never speak for the class."""
    terms = [
        np.array([Signs(*each).terms() for each in signs.reshape(-1, len(Signs._fields)).tolist()])
        for signs in (known, strangers)
    ]
    signed = np.vstack([-terms[0], terms[1]])
    share = np.concatenate([np.full(len(each), 0.5 / len(each)) for each in terms])

    def loss(weights: Floats) -> tuple[float, Floats]:
        margin = signed @ weights
        value = share @ np.logaddexp(0, -margin) + _RIDGE * weights @ weights
        return value, 2 * _RIDGE * weights - (share * expit(-margin)) @ signed

    bounds = [(None if free else 0, None) for free in FREE_TERMS]
    found = scipy.optimize.minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds)
    return [*map(float, found.x)]


def _first_decisions(flown: Flown, weights: list[list[float]], rule: DecisionRule) -> Texts:
    """What each encounter is first decided to be, if anything, with its heading unknown."""

    def decision(signs: Floats, best: int, probability: float) -> str | None:
        strange = log_ratio(weights, Signs(*signs.tolist()))
        return rule.decision(best, probability, rule.unknown_probability(strange))

    steps = zip(*(each[0].swapaxes(0, 1) for each in flown), strict=True)
    return np.array([next(filter(None, map(decision, *each)), "") for each in steps])
