"""One line of advice. docs/advice.md describes each key, and advice.schema.json its JSON."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict, cast

from nextlook.onboard.base.answer import Answer

HeadingSource = Literal["measured", "course"]


class Aim(TypedDict):
    """Where to point the antenna for the next frame."""

    azimuth_deg: float
    depression_deg: float | None


class Located(TypedDict):
    """What is known of the boat in this frame."""

    lat_deg: float
    lon_deg: float
    mmsi: int | None


class Teamwork(TypedDict):
    nodes: list[int]
    looks: int


class Timing(TypedDict):
    compute_ms: float
    latency_ms: NotRequired[float]


class Stamp(TypedDict):
    frame: int | None
    time_s: float
    expires_s: float


class Advice(Stamp, Answer):
    """A dictionary, as it goes to msgpack and JSON unchanged, whose keys mypy checks."""

    antenna: Aim | None
    snr_db: float | None
    range_m: float | None
    bearing_deg: float | None
    depression_deg: float | None
    heading_source: HeadingSource | None
    target: Located | None
    encounter: int | None
    looks_per_sector: list[int] | None
    team: Teamwork | None
    note: str | None
    inexact: bool
    #: Added by whoever runs the pipeline, which has no clock.
    timing: NotRequired[Timing]


BLANK_ADVICE = cast(
    Advice, {key: None for key in Advice.__annotations__ if key != "timing"} | {"inexact": False}
)


def read_advice(message: Mapping[str, Any]) -> Advice:
    """A line from a log or a link, with null for the keys that its release lacked."""
    return cast(Advice, {**BLANK_ADVICE, **message})


def slowest_ms(advice: Advice) -> float:
    """From the frame's last byte to its advice where that is known, else the computing alone."""
    timing = advice.get("timing")
    return max(timing["compute_ms"], timing.get("latency_ms", 0.0)) if timing else 0.0
