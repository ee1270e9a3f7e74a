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


Event = Received | Tick | Gap
