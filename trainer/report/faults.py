"""What went wrong in a flight, as runs of time."""

from collections import Counter
from dataclasses import dataclass

from nextlook.firmware_iface.flight_log import Health
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.status import FAULTS
from nextlook.onboard.base.wording import health_line, printable


@dataclass(slots=True)
class FaultSpan:
    from_s: float
    to_s: float
    text: str


class Faults:
    def __init__(self) -> None:
        self.runs: list[FaultSpan] = []
        self._open: dict[str, FaultSpan] = {}
        self._health: Health | None = None
        self._mishaps = ""
        self._losses = Counter[str]()

    def add(self, advice: Advice, health: Health | None, losses: Counter[str]) -> None:
        self.note_counters(advice["time_s"], health, losses)
        status = advice["status"].replace("_", " ") if advice["status"] in FAULTS else ""
        text = printable(": ".join(filter(None, (status, advice["note"]))))
        warning = printable(advice["warning"] or "")
        self._follow("warning", "warning" * bool(warning), warning, advice["time_s"])
        self._follow("advice", status or text, text, advice["time_s"])

    def note_counters(self, time_s: float, health: Health | None, losses: Counter[str]) -> None:
        if health is not None and health is not self._health:
            _, _, mishaps = health_line(health.counters).partition(", ")
            kind = "counters" if mishaps and mishaps != self._mishaps else ""
            self._follow("health", kind, f"so far: {mishaps}", health.counters["time_s"])
            self._health, self._mishaps = health, mishaps
        for cause, records in losses.items():
            if self._losses.get(cause) != records:
                self.runs.append(
                    FaultSpan(time_s, time_s, f"the log lacks records because of {cause}")
                )
        self._losses = losses.copy()

    def spans_s(self) -> list[tuple[float, float]]:
        return [(run.from_s, run.to_s) for run in self.runs]

    def _follow(self, source: str, kind: str, text: str, time_s: float) -> None:
        """A run lasts while its source keeps reporting the same kind of fault."""
        key = f"{source} {kind}"
        self._open = {k: v for k, v in self._open.items() if k == key or not k.startswith(source)}
        if key in self._open:
            self._open[key].to_s, self._open[key].text = time_s, text
        elif kind:
            self._open[key] = FaultSpan(time_s, time_s, text)
            self.runs.append(self._open[key])
