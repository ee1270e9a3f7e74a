"""What a replay changed, against the advice that was given in flight."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from nextlook.onboard.base.advice import Advice
from nextlook.onboard.logs.differences import as_far_as, differences

_MAX_EXAMPLES = 10


class Comparison:
    """Without `by_field` it only counts lines."""

    def __init__(self, *, by_field: bool) -> None:
        self._by_field = by_field
        self.compared = self.different = self.inexact = 0
        #: Lines with samples but no recorded advice, and the other way round.
        self.unrecorded = self.unreplayed = 0
        self._keys: Counter[str] = Counter()
        self._examples: list[str] = []
        self._decisions: tuple[Any, Any] = None, None
        self._turns: list[str] = []

    def add(self, flown: Advice | None, replayed: Advice | None, *, same_release: bool) -> None:
        if flown is None or replayed is None:
            self.unrecorded += flown is None
            self.unreplayed += replayed is None
            return
        self.inexact += replayed["inexact"]
        self.compared += 1
        if not self._by_field:
            return
        where = f"{replayed['time_s']:.1f} s, frame {replayed['frame']}"
        comparable = replayed if same_release else as_far_as(flown, replayed)
        if keys := differences(flown, comparable, rounding=True):
            self.different += 1
            self._keys.update(keys)
            if len(self._examples) < _MAX_EXAMPLES:
                key = keys[0]
                self._examples.append(
                    f"{where}: {key} was {flown.get(key)}, is {replayed.get(key)}"
                )
        decisions = flown.get("decision"), replayed["decision"]
        if decisions != self._decisions and len(self._turns) < _MAX_EXAMPLES:
            flight, now = (each or "undecided" for each in decisions)
            self._turns.append(f"{where}: {flight} in flight, {now} now")
        self._decisions = decisions

    def field_report(self) -> Iterator[str]:
        """For a replay that should have changed nothing."""
        yield from self._examples
        keys = ", ".join(f"{key} in {count}" for key, count in self._keys.most_common())
        summary = f"{self.different} of {self.compared} lines differ from the flight's"
        yield f"{summary}: {keys}" if keys else summary

    def change_report(self) -> Iterator[str]:
        """For a replay with another model or other settings."""
        names = {"label": "label", "decision": "decision", "next_aspect_deg": "next aspect"}
        changes = ", ".join(f"the {name} in {self._keys[key]}" for key, name in names.items())
        yield f"of {self.compared} lines, this changes {changes}"
        yield from self._turns
