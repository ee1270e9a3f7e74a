"""One line of advice. docs/advice.md describes each key, and advice.schema.json its JSON."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict, cast

from nextlook.onboard.base.answer import Answer

HeadingSource = Literal["measured", "course"]
#: `cued`: said to be there, but not yet seen. `passed_over`: by the operator.
ContactState = Literal["cued", "tracked", "lost", "passed_over"]


class Aim(TypedDict):
    """Where to point the antenna for the next frame."""

    azimuth_deg: float
    depression_deg: float | None


class Located(TypedDict):
    """Where a boat is, and what has been measured of it."""

    lat_deg: float
    lon_deg: float
    mmsi: int | None
    length_m: float | None
    #: Null until the track is sure of them. A boat at rest has a speed but no course.
    speed_mps: float | None
    course_deg: float | None


class Declared(TypedDict):
    """What a vessel says of itself on AIS."""

    name: str | None
    #: The code of ITU-R M.1371.
    ship_type: int | None
    length_m: float | None


class Listed(Located):
    """One entry of `contacts`."""

    id: int
    state: ContactState
    #: Whether the operator put it first.
    first: bool
    heading_deg: float | None
    label: str | None
    decision: str | None
    #: Of `label`, counting strangers.
    probability: float | None
    unknown_probability: float | None
    looks: int
    #: Always by true bearing from the boat.
    looks_per_sector: list[int]
    #: The `time_s` of its latest echo.
    seen_s: float | None
    ais: Declared | None
    #: In plain words, how its AIS reports differ from what was measured.
    ais_mismatch: str | None


class Ownship(TypedDict):
    """The aircraft at the frame's time."""

    lat_deg: float
    lon_deg: float
    alt_m: float | None
    #: Above the water.
    height_m: float | None
    speed_mps: float
    course_deg: float | None


class Sketch(TypedDict):
    """The range profile about the boat, small enough for a slow link."""

    start_m: float
    bin_m: float
    #: Over the noise floor.
    db: list[int]


class Reply(TypedDict):
    """The answer to the latest operator command."""

    #: Commands since launch.
    number: int
    accepted: bool
    text: str


class Setup(TypedDict):
    """What a display needs of the configuration."""

    standoff_m: float
    view_range_m: float
    beamwidth_deg: float
    frame_interval_s: float
    survey: bool
    #: Rings of longitude and latitude.
    area: list[list[list[float]]] | None
    #: Drawn afresh whenever the loop starts, and its clock with it.
    launch: NotRequired[int]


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
    own: Ownship | None
    target: Located | None
    #: The `id` of the contact that this line's other keys describe.
    contact: int | None
    contacts: list[Listed] | None
    profile: Sketch | None
    encounter: int | None
    looks_per_sector: list[int] | None
    team: Teamwork | None
    #: Plain words that every output shows first.
    warning: str | None
    note: str | None
    reply: Reply | None
    #: The frame's time in Unix seconds, where a device gives UTC.
    utc_s: float | None
    inexact: bool
    #: Added by whoever runs the pipeline, which has no clock.
    timing: NotRequired[Timing]
    #: Added by outputs to ports. The ids come when a slow link carries only part of `contacts`.
    setup: NotRequired[Setup]
    contact_ids: NotRequired[list[int]]


_ALWAYS = [key for key in Advice.__annotations__ if key in Advice.__required_keys__]
BLANK_ADVICE = cast(Advice, dict.fromkeys(_ALWAYS) | {"inexact": False})


def read_advice(message: Mapping[str, Any]) -> Advice:
    """A line from a log or a link, with null for the keys that its release lacked."""
    return cast(Advice, {**BLANK_ADVICE, **message})


def slowest_ms(advice: Advice) -> float:
    """From the frame's last byte to its advice where that is known, else the computing alone."""
    timing = advice.get("timing")
    return max(timing["compute_ms"], timing.get("latency_ms", 0.0)) if timing else 0.0
