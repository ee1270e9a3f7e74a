"""The ways that advice leaves the loop. None of them can make it wait."""

import contextlib
import json
import math
import os
import queue
import threading
from collections.abc import Callable

from nextlook.firmware_iface import native
from nextlook.firmware_iface.framing import Message
from nextlook.firmware_iface.links import BITS_PER_BYTE
from nextlook.onboard.base.advice import Advice, Setup
from nextlook.onboard.base.wording import advice_line, urgent_news
from nextlook.onboard.base.writing import json_line
from nextlook.onboard.runtime.downlink import Downlink

Send = Callable[[bytes], None]

# Twenty-five minutes of the paper's frames.
_MAX_UNREAD_LINES = 1000
# At exit, a slow reader gets this long to take the last lines.
_FLUSH_S = 2.0
# The rest of a line's rate is left for health and for a radio's retries.
_LINE_SHARE = 0.9
# The longest that a line should spend on the wire, and so the least that it is late by.
_LINE_S = 0.25
#: A person cannot read lines that come faster.
READING_S = 0.5


class Output:
    def __init__(self, send: Send) -> None:
        self.send = send

    def advise(self, advice: Advice) -> None:
        """Pass on one piece of advice."""

    def tick(self, time_s: float) -> None:
        """Send whatever is due by the clock."""

    def health(self, counters: Message) -> None:
        """Pass on the loop's counters, if this output has a place for them."""


def _native_bytes(advice: Advice) -> bytes:
    return native.encode({"type": "advice", **advice})


def _json_bytes(advice: Advice) -> bytes:
    """Without spaces, which would take a tenth of a slow link."""
    return json.dumps(advice, separators=(",", ":"), allow_nan=False).encode() + b"\n"


class PortOutput(Output):
    """Advice on a port whose line carries `baud`, or as much as it is given if that is None."""

    def __init__(self, send: Send, kind: str, setup: Setup, baud: int | None) -> None:
        super().__init__(send)
        self._native = kind == "native"
        bytes_per_s = math.inf if baud is None else baud / BITS_PER_BYTE
        encode = _native_bytes if self._native else _json_bytes
        self._downlink = Downlink(encode, setup, _LINE_SHARE * bytes_per_s, _LINE_S * bytes_per_s)

    def advise(self, advice: Advice) -> None:
        if data := self._downlink.carry(advice):
            self.send(data)

    def health(self, counters: Message) -> None:
        if self._native:
            self.send(native.encode({"type": "health", **counters}))


class JsonOutput(Output):
    """Every line as it is, for standard output."""

    def advise(self, advice: Advice) -> None:
        self.send(f"{json_line(advice)}\n".encode())


class TextOutput(Output):
    """A line for each frame, but none sooner than `least_s` after another unless it is urgent."""

    def __init__(self, send: Send, least_s: float = 0.0) -> None:
        super().__init__(send)
        self._least_s = least_s
        self._shown_s = -math.inf
        self._news: object = None

    def advise(self, advice: Advice) -> None:
        news = urgent_news(advice)
        if news != self._news or not 0 < advice["time_s"] - self._shown_s < self._least_s:
            self._news, self._shown_s = news, advice["time_s"]
            self.send(f"{advice_line(advice)}\n".encode())


class Console:
    """Standard output or error behind a thread. While nobody reads, the oldest lines give way."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._queue: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write, name="console", daemon=True)
        self._thread.start()

    def send(self, data: bytes) -> None:
        if self._queue.qsize() >= _MAX_UNREAD_LINES:
            with contextlib.suppress(queue.Empty):
                self._queue.get_nowait()
        self._queue.put(data)

    def write(self, text: str) -> None:
        """For `logging`."""
        self.send(text.encode(errors="replace"))

    def close(self) -> None:
        self._queue.put(b"")
        self._thread.join(_FLUSH_S)

    def _write(self) -> None:
        while data := self._queue.get():
            # Not through sys.stdout, whose lock a blocked write would hold at exit.
            with contextlib.suppress(OSError):
                while data:
                    data = data[os.write(self._descriptor, data) :]
