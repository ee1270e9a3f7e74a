"""The belief about one target and the plan for it: a `classify` line, and part of all advice."""

from typing import Literal, TypedDict, cast

from nextlook.onboard.base.status import Status

Plan = Literal["fly", "decided", "exhausted", "out_of_reach", "no_bearing"]


class Viewpoint(TypedDict):
    """The end of the next straight leg."""

    lat_deg: float
    lon_deg: float
    alt_m: float | None
    course_deg: float
    distance_m: float
    bearing_deg: float


class Judgement(TypedDict):
    """What the belief says."""

    status: Status
    label: str | None
    #: Given that the target is one of the classes, so they sum to 1.
    probabilities: dict[str, float] | None
    #: That it is none of them. Null for the papers' methods, which cannot tell.
    unknown_probability: float | None
    decision: str | None
    novelty: float | None
    llr: float | None
    aspect_deg: float | None
    target_heading_deg: float | None


class Directions(TypedDict):
    """What the planner says."""

    plan: Plan | None
    next_aspect_deg: float | None
    next_bearing_deg: float | None
    viewpoint: Viewpoint | None
    skip_frames: int | None


class Answer(Judgement, Directions):
    looks: int | None


NO_DIRECTIONS = cast(Directions, dict.fromkeys(Directions.__annotations__))
BLANK_ANSWER = cast(Answer, dict.fromkeys(Answer.__annotations__))


def label_probability(judgement: Judgement) -> float | None:
    """That the target is of the class in `label`, counting strangers. People are shown this."""
    label, probabilities = judgement["label"], judgement["probabilities"]
    if label is None or probabilities is None:
        return None
    # Advice in logs of release 0.1 lacks the key.
    return probabilities[label] * (1 - (judgement.get("unknown_probability") or 0.0))
