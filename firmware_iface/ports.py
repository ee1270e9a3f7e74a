"""Ports that read and write on their own threads, apart from the computation."""

import contextlib
import logging
import queue
import threading
import time

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Event, Gap, Received
from nextlook.firmware_iface.links import Link, open_link

# Twelve of the paper's raw frames. A loop that far behind loses bytes instead of memory.
_MAX_INBOX_BYTES = 8 * 2**20
_MAX_OUTBOX_MESSAGES = 32
_TRICKLE_BYTES = 1024
_FIRST_RETRY_S = 0.1
_LAST_RETRY_S = 1.0

logger = logging.getLogger(__name__)


class Inbox:
    """The one ordered queue of events, bounded by the bytes it holds."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._held_bytes = 0
        self._overrun: set[str] = set()

    def put(self, event: Event) -> None:
        with self._lock:
            if not isinstance(event, Received):
                self._queue.put(event)
            elif self._held_bytes < _MAX_INBOX_BYTES:
                self._held_bytes += len(event.data)
                self._overrun.discard(event.port)
                self._queue.put(event)
            elif event.port not in self._overrun:
                self._overrun.add(event.port)
                self._queue.put(Gap(event.time_s, event.port, "overrun"))

    def get(self, timeout_s: float) -> Event | None:
        try:
            event = self._queue.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if isinstance(event, Received):
            with self._lock:
                self._held_bytes -= len(event.data)
        return event


class Port:
    """Opens at once or raises InputError; a later failure is reported and retried for ever.

    Its events carry `name`. What arrives on a port without a name is discarded. `pause_s` lets
    small messages gather between reads, which suits a device that stamps them itself.
    """

    def __init__(
        self, name: str | None, address: str, baud: int | None, inbox: Inbox, pause_s: float = 0.0
    ) -> None:
        self._pause_s = pause_s
        self._name = name
        self._address = address
        self._baud = baud
        self._inbox = inbox
        self._link: Link | None = open_link(address, baud)
        self._outbox: queue.Queue[bytes] = queue.Queue(_MAX_OUTBOX_MESSAGES)
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._read, name=f"read {address}", daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, name=f"write {address}", daemon=True).start()

    def send(self, data: bytes) -> None:
        """Queue bytes without waiting. If the line is blocked, the oldest give way."""
        if self._outbox.full():
            with contextlib.suppress(queue.Empty):
                self._outbox.get_nowait()
        self._outbox.put_nowait(data)

    def close(self) -> None:
        self._closing.set()
        self.send(b"")
        self._reader.join()

    def _read(self) -> None:
        while link := self._link:
            try:
                while not self._closing.is_set():
                    if (data := link.read()) and self._name is not None:
                        self._inbox.put(Received(time.monotonic(), self._name, data))
                    if self._pause_s and len(data) < _TRICKLE_BYTES:
                        time.sleep(self._pause_s)
            except OSError as error:
                logger.warning("lost port %s: %s", self._address, error.strerror or error)
                if self._name is not None:
                    self._inbox.put(Gap(time.monotonic(), self._name, "disconnected"))
            self._link = None
            with contextlib.suppress(OSError):
                link.close()
            self._reopen()

    def _reopen(self) -> None:
        wait_s = _FIRST_RETRY_S
        while self._link is None and not self._closing.wait(wait_s):
            try:
                self._link = open_link(self._address, self._baud)
                logger.info("reopened port %s", self._address)
            except InputError:
                wait_s = min(2 * wait_s, _LAST_RETRY_S)

    def _write(self) -> None:
        while not self._closing.is_set():
            data = self._outbox.get()
            if link := self._link:
                # The reader reports a dead port. pyserial raises TypeError if it closes mid-write.
                with contextlib.suppress(OSError, TypeError):
                    link.write(data)
