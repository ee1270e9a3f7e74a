"""The answers to many encounters of one look each, worked out together.

They equal those of `Encounter`, which is several times slower for want of whole arrays.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from nextlook.onboard.base.answer import BLANK_ANSWER, Answer
from nextlook.onboard.base.arrays import Floats, pick
from nextlook.onboard.planning import greedy
from nextlook.onboard.planning.planner import Planner, fly_on
from nextlook.onboard.planning.reward import Prospects
from nextlook.onboard.recognition.belief import UNKNOWN, DecisionRule, Look, reported
from nextlook.onboard.recognition.evidence import EvidenceScale, snr_row
from nextlook.onboard.recognition.joint_belief import (
    ANY_ASPECT,
    SHARING,
    aspect_prior,
    inferred_aspect_deg,
    mean_near_mode_deg,
    steered,
)


def answers(
    calibration: EvidenceScale,
    rule: DecisionRule,
    planner: Planner | None,
    looks: Sequence[Look],
    scores: Floats,
) -> Iterator[Answer]:
    """`planner` must have the default policy, and None plans nothing."""
    rows = np.array([snr_row(look.snr_db) for look in looks])
    priors = [
        ANY_ASPECT
        if look.aspect_deg is None
        else aspect_prior(look.aspect_deg, look.aspect_sigma_deg)
        for look in looks
    ]
    prior, weight = np.array(priors)[:, None], calibration.reliability_by_row[rows]
    log_likelihood, misfit, tempered = calibration.weigh(scores, prior, rows)
    probabilities, best, against = rule.weigh(weight[:, None] * log_likelihood)
    novelty = weight * pick(misfit, best) / np.maximum(weight, 1e-6)
    in_doubt, strange = calibration.doubts(novelty, weight, 1.0)
    verdicts = list(map(rule.verdict, reported(probabilities), best.tolist(), against.tolist()))
    for verdict, look, *judged in zip(
        verdicts, looks, novelty.tolist(), in_doubt.tolist(), strange.tolist(), strict=True
    ):
        verdict.novelty, verdict.aspect_deg = judged[0], look.aspect_deg
        if judged[1]:
            verdict.decision = UNKNOWN if judged[2] else None

    # Only an open question needs the belief over aspects.
    (open_rows,) = np.nonzero(
        [each.decision is None or each.aspect_deg is None for each in verdicts]
    )
    steps: dict[int, int | None] = {}
    if len(open_rows):
        worth = weight[open_rows, None, None].astype(np.float32)
        aspects = steered(prior[open_rows], tempered[open_rows], worth)
        marginal = (probabilities[open_rows, None] @ aspects)[:, 0]
        means_deg = mean_near_mode_deg(marginal).tolist()
        for row, mean_deg in zip(open_rows.tolist(), means_deg, strict=True):
            if verdicts[row].aspect_deg is None:
                verdicts[row].aspect_deg = inferred_aspect_deg(mean_deg, looks[row].bearing_deg)
        if planner is not None:
            unseen = 1 - weight[open_rows, None] * SHARING[0]
            prospects = Prospects(probabilities[open_rows], marginal, unseen, in_doubt[open_rows])
            found = greedy.first_steps(prospects, calibration, planner.router.times_s(None, 0.0))
            steps = dict(zip(open_rows.tolist(), found, strict=True))

    for row, (verdict, look) in enumerate(zip(verdicts, looks, strict=True)):
        answer: Answer = {**BLANK_ANSWER, **verdict.fields(look.bearing_deg), "looks": 1}
        if planner is not None and verdict.decision is not None:
            answer["plan"] = "decided"
        elif planner is not None and (cells := steps[row]) is not None:
            by_bearing = look.aspect_deg is None and look.bearing_deg is not None
            here_deg = look.bearing_deg if by_bearing else verdict.aspect_deg
            turn_deg = greedy.turn_to_middle_deg(cells, here_deg or 0.0)
            answer = {**answer, **fly_on(verdict.aspect_deg, look.bearing_deg, turn_deg)}
        elif planner is not None:
            answer["plan"] = "exhausted"
        yield answer
