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
from nextlook.onboard.recognition.evidence import UNLIKE, EvidenceScale, leave_out, snr_row
from nextlook.onboard.recognition.strangers import FREE_TERMS, SIGNS, likelihood_ratio, terms
from nextlook.trainer.fit import made_up
from nextlook.trainer.fit.held_out import by_aspect
from nextlook.trainer.fit.material import GAIN_DB
from nextlook.trainer.fit.noise import with_noise
from nextlook.trainer.fit.tables import cells_of
from nextlook.trainer.fit.training_set import TrainingSet

#: Scores these looks, which were made from those rows, by tables that never saw the rows.
Scorer = Callable[[TrainingSet, Ints], Floats]

# Each kind of encounter: how many, its looks, and the least and most degrees between them. The
# first is an arc as flown, at 15 m/s and 600 m; the second is a look each from a few sides.
_ARCS = (192, 20, (5.0, 7.0))
_SIDES = (384, 4, (30.0, 150.0))
_SECONDS_PER_DEG = 0.7
# A hull with fewer looks than this cannot supply an arc alone.
_LEAST_HULL_LOOKS = 24
# Two classes are twins if a look from most aspects tells less than this between them, in nats.
_TWINS_SEPARATION = 2.0
# The share of encounters in which the echo is weaker still than gain makes it, and by how much.
_FAINT_SHARE, _FAINT_DB = 0.15, 10.0
# Flight is never quite like training, so this share of known boats is made to differ a little, by
# these deviations of log length and of each part's strength. One hull doubles all three.
_MISMATCHED, _MISMATCH_SIZE, _MISMATCH_DB = 0.35, 0.02, 1.2
_EXPOSURE_WINDOW_DEG = 20.0
# Keeps the weights finite where every stranger stands out.
_RIDGE = 2e-5


class Flown(NamedTuple):
    """Encounters after each look, without headings and with: all begin 2 × looks × encounters."""

    signs: Floats
    #: The leading class, and its probability if the target is of any.
    best: Ints
    probability: Floats


class Rehearsal(NamedTuple):
    """One kind of encounter: with known boats, with their class left out, and with strangers."""

    label: Ints
    known: Flown
    left_out: Flown
    made_up: Flown
    #: The made-up strangers' looks, and how surely each gives itself away.
    strangers: TrainingSet
    exposed: Floats


def teach(
    looks: TrainingSet, arrays: Arrays, score: Scorer, rng: np.random.Generator
) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The arrays that weigh strangers, and a report of how held-out encounters then end."""
    scale, rule = EvidenceScale.from_arrays(arrays), DecisionRule(looks.classes, BeliefSettings())
    unlike = _unlike(scale.separation)
    unlike *= arrays["size"][:, None] == arrays["size"]

    def rehearse(count: int, steps: int, apart_deg: tuple[float, float]) -> Rehearsal:
        rows = _draw(looks, max(count, len(unlike)), steps, apart_deg, rng)
        label = looks.label[rows[:, 0]]
        lone = looks.hulls()[label] < 2
        more = (1 + lone) * (rng.random(len(label)) < (1 + lone) * _MISMATCHED)
        mismatch = made_up.sisters(_MISMATCH_SIZE * more, _MISMATCH_DB * more, rng)
        known = _seen(looks, rows, mismatch, rng)
        other = _seen(looks, rows, made_up.strangers(label, unlike, rng), rng)
        own, others = score(known, rows.ravel()), score(other, rows.ravel())
        cases = (known, own), (known, leave_out(own, known.label)), (other, others)
        step_s = _SECONDS_PER_DEG * min(apart_deg)
        named, left_out, made = (_fly(scale, rule, *case, steps, step_s) for case in cases)
        return Rehearsal(label, named, left_out, made, other, _exposed(scale, other, others))

    arcs, sides = rehearse(*_ARCS), rehearse(*_SIDES)
    weights = []
    for measured in (0, 1):
        known = [each.known.signs[measured] for each in (arcs, sides)]
        others = [each.made_up.signs[measured] for each in (arcs, sides)]
        weights.append(_weights(known, others))
    exposure = by_aspect(arcs.exposed[:, None], arcs.strangers, _EXPOSURE_WINDOW_DEG)[..., 0]
    taught = {
        "stranger_weights": np.array(weights),
        "exposure": (exposure / exposure.mean()).clip(0.5, 1.5).astype(np.float16),
    }

    truth = np.array(looks.classes)[arcs.label]
    own, misnamed = (_names(each, weights, rule) for each in (arcs.known, arcs.left_out))
    report = {
        "arc_deg": round((_ARCS[1] - 1) * sum(_ARCS[2]) / 2),
        "named_rightly": round(float(np.mean(own == truth)), 4),
        "named_wrongly": round(float(np.mean((own != "") & (own != truth))), 4),
        "misnamed_when_left_out": {
            name: round(float(np.mean(misnamed[truth == name] != "")), 4) for name in looks.classes
        },
    }
    return taught, report


def _unlike(separation: Floats) -> Floats:
    """Classes × classes: 1, or 0 for twins. Aspects at which nothing is known do not count."""
    known = np.where(separation.max(axis=1, keepdims=True) > 0, separation, np.nan)
    known[np.isnan(known).all(axis=2)] = 0
    return (np.nanmedian(known, axis=2) > _TWINS_SEPARATION).astype(float)


def _draw(
    looks: TrainingSet,
    count: int,
    steps: int,
    apart_deg: tuple[float, float],
    rng: np.random.Generator,
) -> Ints:
    """Encounters × steps of rows. Each goes one way round a boat.

    A flight keeps to one hull and about one height. Few data sets have enough looks for both, so
    where heights vary, half of the encounters keep to a height instead.
    """
    label = np.resize(rng.permutation(len(looks.classes)), count)
    start = looks.nearest(label, rng.uniform(0, 360, count), looks.label)
    step_deg = rng.uniform(*apart_deg, count) * rng.choice([-1, 1], count)
    aspect_deg = looks.aspect_deg[start, None] + step_deg[:, None] * np.arange(steps)
    boats = looks.boats()
    groups = [boats if np.median(np.bincount(boats)) >= _LEAST_HULL_LOOKS else looks.label]
    depression_deg = np.nan_to_num(looks.depression_deg)
    edges_deg = np.quantile(depression_deg, (0.25, 0.5, 0.75))
    if np.ptp(edges_deg) > 2:
        groups.append(4 * looks.label + np.searchsorted(edges_deg, depression_deg))
    rows = [looks.nearest(each[start].repeat(steps), aspect_deg.ravel(), each) for each in groups]
    chosen = rng.integers(len(groups), size=count)
    return np.asarray(np.reshape(rows, (-1, count, steps))[chosen, np.arange(count)])


def _seen(
    looks: TrainingSet, rows: Ints, changes: made_up.Alterations, rng: np.random.Generator
) -> TrainingSet:
    """The encounters' looks one after another, each encounter at a gain of its own."""
    steps = rows.shape[1]
    rise_db = rng.uniform(-GAIN_DB, GAIN_DB, len(rows))
    rise_db += _FAINT_DB * rng.random(len(rows)) * (rng.random(len(rows)) < _FAINT_SHARE)
    returns = made_up.altered(
        looks, rows.ravel(), changes.at(np.arange(len(rows)).repeat(steps)), rng
    )
    same = ((changes.size == 1) & (changes.ripple_db == 0)).repeat(steps)
    recorded = looks[rows.ravel()]
    returns.over_floor[same] = recorded.returns.over_floor[same]
    returns.floor[same] = recorded.returns.floor[same]
    return recorded.seen_as(with_noise(returns, rise_db.repeat(steps), rng))


def _fly(
    scale: EvidenceScale,
    rule: DecisionRule,
    seen: TrainingSet,
    scores: Floats,
    steps: int,
    step_s: float,
) -> Flown:
    snr_db, aspect_deg = seen.returns.snr_db.tolist(), seen.aspect_deg.tolist()
    signs, leaders = [], []
    for measured in (False, True):
        beliefs = Beliefs((scale, scale), rule, len(seen) // steps)
        for step in range(steps):
            looks = [
                Look(snr, aspect if measured else None, aspect, step * step_s)
                for snr, aspect in zip(snr_db[step::steps], aspect_deg[step::steps], strict=True)
            ]
            beliefs.add(looks, scores[step::steps])
            beliefs.weigh()
            signs.append(beliefs.signs)
            leaders.append(beliefs.probabilities)
    probabilities = np.reshape(leaders, (2, steps, len(looks), -1))
    shaped = np.reshape(signs, (2, steps, len(looks), -1))
    return Flown(shaped, probabilities.argmax(axis=3), probabilities.max(axis=3))


def _exposed(scale: EvidenceScale, seen: TrainingSet, scores: Floats) -> Floats:
    """How surely the critic sees that each look is not of the class that it was made from."""
    prior = np.eye(CELLS)[cells_of(seen.aspect_deg), None] + 1e-30
    rows = np.array([snr_row(each) for each in seen.returns.snr_db.tolist()])
    evidence, _ = scale.weigh(scores, prior, rows)
    return np.asarray(expit(evidence[np.arange(len(seen)), UNLIKE, seen.label]))


def _weights(known: list[Floats], strangers: list[Floats]) -> list[float]:
    """Logistic regression, in which a worse sign can never speak for the class."""
    sides = [
        np.array(terms([*np.vstack([each.reshape(-1, len(SIGNS)) for each in parts]).T])).T
        for parts in (known, strangers)
    ]
    signed = np.vstack([-sides[0], sides[1]])
    share = np.concatenate([np.full(len(each), 0.5 / len(each)) for each in sides])

    def loss(weights: Floats) -> tuple[float, Floats]:
        margin = signed @ weights
        value = share @ np.logaddexp(0, -margin) + _RIDGE * weights @ weights
        return value, 2 * _RIDGE * weights - (share * expit(-margin)) @ signed

    bounds = [(None if free else 0, None) for free in FREE_TERMS]
    found = scipy.optimize.minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds)
    return [*map(float, found.x)]


def _names(flown: Flown, weights: list[list[float]], rule: DecisionRule) -> Texts:
    """The class that each encounter is first decided to be, if any, with its heading unknown."""
    strange = np.array([likelihood_ratio(np.array(weights), [*each.T]) for each in flown.signs[0]])

    def decision(best: int, probability: float, ratio: float) -> str | None:
        return rule.decision(best, probability, rule.unknown_probability(ratio))

    steps = zip(flown.best[0].T, flown.probability[0].T, strange.T, strict=True)
    first = np.array([next(filter(None, map(decision, *each)), "") for each in steps])
    return np.where(first == UNKNOWN, "", first)
