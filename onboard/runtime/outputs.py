"""The ways that advice leaves the loop. None of them can make it wait."""

import contextlib
import os
import queue
import threading
from collections.abc import Callable

from nextlook.firmware_iface import native
from nextlook.firmware_iface.framing import Message
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.wording import advice_line
from nextlook.onboard.base.writing import json_line

Send = Callable[[bytes], None]

# Twenty-five minutes of the paper's frames.
_MAX_UNREAD_LINES = 1000
_FLUSH_S = 2.0


class Output:
    def __init__(self, send: Send) -> None:
        self.send = send

    def advise(self, advice: Advice) -> None:
        """Pass on one piece of advice."""

    def tick(self, time_s: float) -> None:
        """Send whatever is due by the clock."""

    def health(self, counters: Message) -> None:
        """Pass on the loop's counters, if this output has a place for them."""


class NativeOutput(Output):
    def advise(self, advice: Advice) -> None:
        self.send(native.encode({"type": "advice", **advice}))

    def health(self, counters: Message) -> None:
        self.send(native.encode({"type": "health", **counters}))


class JsonOutput(Output):
    def advise(self, advice: Advice) -> None:
        self.send(f"{json_line(advice)}\n".encode())


class TextOutput(Output):
    def advise(self, advice: Advice) -> None:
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
