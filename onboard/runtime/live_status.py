"""What a person watching the loop sees: a live status on a terminal, health lines elsewhere."""

import logging
import math
import os
import sys
import time

from nextlook.firmware_iface.framing import Message
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.wording import (
    contact_line,
    gist,
    health_line,
    look_line,
    place_lines,
    printable,
    urgent_news,
    warning_line,
)
from nextlook.onboard.runtime.outputs import READING_S, Output, Send

#: Erases the status, on whose first line the cursor rests, so that other text can take its place.
ERASE = "\r\x1b[J"

_WRAP_OFF, _WRAP_ON = "\x1b[?7l", "\x1b[?7h"
# Four drawings of 300 bytes a second suit even a slow radio link.
_REDRAW_S = 0.25
# With these, the status fits a terminal of 24 lines by 80 columns.
_SHOWN_CLASSES = 3
_SHOWN_CONTACTS = 8
_BAR_CELLS = 20

logger = logging.getLogger(__name__)


def can_draw() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


class HealthLines(Output):
    def __init__(self) -> None:
        super().__init__(lambda _: None)

    def health(self, counters: Message) -> None:
        logger.info("health at %.0f s: %s", counters["time_s"], health_line(counters))


class LiveStatus(Output):
    """A few lines redrawn in place. Each change of status or decision scrolls up above them."""

    def __init__(self, send: Send) -> None:
        super().__init__(send)
        self._advice: Advice | None = None
        self._health = ""
        self._news: object = None
        self._urgent_news: object = None
        self._drawn_s = self._scrolled_s = -math.inf
        self._stale = True

    def advise(self, advice: Advice) -> None:
        self._advice, self._stale = advice, True
        news = advice["status"], advice["inexact"], gist(advice["note"])
        urgent = urgent_news(advice)
        # A fast radar's status may flicker with every frame.
        readable = not 0 < advice["time_s"] - self._scrolled_s < READING_S
        if urgent != self._urgent_news or (news != self._news and readable):
            self._news, self._urgent_news, self._scrolled_s = news, urgent, advice["time_s"]
            line = "  ".join(filter(None, (warning_line(advice), look_line(advice))))
            self.send(f"{ERASE}{line}\n".encode())
            self._drawn_s = -math.inf
        self.tick(0.0)

    def health(self, counters: Message) -> None:
        self._health, self._stale = health_line(counters), True

    def tick(self, time_s: float) -> None:
        if self._stale and time.monotonic() - self._drawn_s >= _REDRAW_S:
            self._drawn_s, self._stale = time.monotonic(), False
            lines = self._lines()
            self._draw(lines, f"\x1b[{len(lines)}A")

    def close(self) -> None:
        """Leave the last status on the screen, with the cursor below it."""
        self._draw(self._lines(), "")

    def _draw(self, lines: list[str], then: str) -> None:
        # A wrapped line would upset the count of lines to move up by.
        text = "".join(f"{line}\n" for line in lines)
        self.send(f"{ERASE}{_WRAP_OFF}{text}{_WRAP_ON}{then}".encode())

    def _lines(self) -> list[str]:
        lines = ["-" * 60]
        if (advice := self._advice) is None:
            return [*lines, "waiting for the radar"]
        lines += filter(None, (warning_line(advice), look_line(advice)))
        stranger = advice["unknown_probability"] or 0.0
        chances = [
            (p * (1 - stranger), name) for name, p in (advice["probabilities"] or {}).items()
        ]
        chances += [(stranger, "(none of these)")] if stranger else []
        for probability, name in sorted(chances, key=lambda each: -each[0])[:_SHOWN_CLASSES]:
            bar = "#" * round(_BAR_CELLS * probability)
            lines.append(f"  {bar:.<{_BAR_CELLS}} {probability:6.1%}  {printable(name)}")
        details = place_lines(advice)
        if antenna := advice["antenna"]:
            details.append(f"point {antenna['azimuth_deg']:05.1f}°")
        if len(contacts := advice["contacts"] or []) > 1:
            details += map(contact_line, contacts[:_SHOWN_CONTACTS])
            if len(contacts) > _SHOWN_CONTACTS:
                details.append(f"and {len(contacts) - _SHOWN_CONTACTS} more")
        if reply := advice["reply"]:
            details.append(f"command {reply['number']}: {printable(reply['text'])}")
        return lines + [f"  {each}" for each in (*details, self._health) if each]
