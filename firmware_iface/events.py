"""Everything that can happen to the pipeline. One ordered stream of these is a flight.

`time_s` is the host's monotonic clock when the event happened.
"""

from dataclasses import dataclass


@dataclass(slots=True)
class Received:
    """Bytes arrived on an input."""

    time_s: float
    port: str
    data: bytes
    #: They waited so long for the loop that a frame they complete is dropped.
    late: bool = False


@dataclass(slots=True)
class Tick:
    """Time passed, so that silence can be noticed."""

    time_s: float


@dataclass(slots=True)
class Gap:
    """An input's stream broke: the port failed, or bytes were dropped under overload."""

    time_s: float
    port: str
    cause: str


@dataclass(slots=True)
class Reopened:
    """A port that had failed is open again."""

    time_s: float
    port: str


@dataclass(slots=True)
class ModelSwap:
    """The operator asked for a new model: its file's bytes, or why they could not be read."""

    time_s: float
    model: bytes
    error: str = ""


Event = Received | Tick | Gap | Reopened | ModelSwap
