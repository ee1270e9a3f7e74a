"""The things that a scenario can break, each described in docs/hil.md."""

import difflib
from dataclasses import dataclass
from typing import NamedTuple

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.settings import bounded


class Kind(NamedTuple):
    #: `line`, `clock`, `pose`, `scene` or `computer`.
    acts_on: str
    #: The usual, least and greatest `amount`, for a kind that takes one.
    amounts: tuple[float, float, float] | None = None


KINDS = {
    "bit_errors": Kind("line", (1e-4, 0, 0.5)),
    "garbage": Kind("line", (200, 1, 1e6)),
    "lost": Kind("line", (0.5, 0, 1)),
    "repeated": Kind("line"),
    "stale": Kind("line"),
    "wrong_baud": Kind("line", (2, 0.05, 20)),
    "silent": Kind("line"),
    "unplug": Kind("line"),
    "reboot": Kind("clock"),
    "clock_step": Kind("clock", (-3600, -1e9, 2e9)),
    "clock_drift": Kind("clock", (500, -1e5, 1e5)),
    "frozen": Kind("pose"),
    "no_fix": Kind("pose"),
    "clipping": Kind("scene", (30, 0, 100)),
    "interference": Kind("scene", (25, 0, 60)),
    "empty_sea": Kind("scene"),
    "second_boat": Kind("scene", (10, -300, 300)),
    "flood": Kind("scene", (3000, 2, 10_000)),
    "blocked_output": Kind("computer"),
    "closed_output": Kind("computer"),
    "full_disk": Kind("computer"),
    "slow_disk": Kind("computer"),
    "sigterm": Kind("computer"),
    "sigkill": Kind("computer"),
    "model_swap": Kind("computer"),
}
KILLS = ("sigterm", "sigkill")


@dataclass(frozen=True)
class Fault:
    kind: str
    at_s: float = bounded(5.0, 0, 1e6)
    for_s: float = bounded(6.0, 0, 1e6)
    device: str | None = None
    amount: float | None = None
    #: A status that must be reported while it lasts.
    status: str | None = None
    #: The file that a `model_swap` offers.
    model: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", self.kind.lower())
        if self.kind not in KINDS:
            close = difflib.get_close_matches(self.kind, KINDS, 1)
            hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(KINDS)}"
            raise InputError(f"kind is {self.kind!r}; {hint}")
        amounts = KINDS[self.kind].amounts
        if self.amount is not None and not (amounts and amounts[1] <= self.amount <= amounts[2]):
            allowed = f"from {amounts[1]:g} to {amounts[2]:g}" if amounts else "left out"
            raise InputError(f"amount is {self.amount:g}; for {self.kind} it must be {allowed}")
        if (self.model is None) == (self.kind == "model_swap"):
            raise InputError("model goes with the kind model_swap, which needs it")
        misplaced = self.acts_on in ("scene", "computer") and self.device
        if misplaced or (self.acts_on, self.port) == ("pose", "radar"):
            raise InputError(f"device cannot be {self.device!r} for {self.kind}")

    def __str__(self) -> str:
        where = "" if self.acts_on in ("scene", "computer") else f" on {self.port}"
        return f"{self.kind} fault{where} at {self.at_s:g} s"

    @property
    def acts_on(self) -> str:
        return KINDS[self.kind].acts_on

    @property
    def port(self) -> str:
        return self.device or ("own" if self.acts_on == "pose" else "radar")

    @property
    def size(self) -> float:
        return (KINDS[self.kind].amounts or (0.0,))[0] if self.amount is None else self.amount

    @property
    def end_s(self) -> float:
        return self.at_s + (0 if self.kind in ("clock_step", "model_swap") else self.for_s)

    @property
    def is_timed(self) -> bool:
        """Whether it is a race, which means nothing unless the loop runs on its own clock."""
        return self.kind in ("flood", "full_disk", "slow_disk")

    def holds(self, time_s: float) -> bool:
        return self.at_s <= time_s < self.end_s
