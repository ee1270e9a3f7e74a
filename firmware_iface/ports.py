"""Ports that read and write on their own threads, apart from the computation."""

import contextlib
import logging
import queue
import threading
import time
from collections import Counter, defaultdict, deque

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Event, Gap, Received, Reopened
from nextlook.firmware_iface.links import Link, claim_link, open_link

# Twelve of the paper's raw frames. A loop that far behind loses bytes instead of memory.
_MAX_INBOX_BYTES = 8 * 2**20
# Enough to ride out a hiccup of the line; what is older is of no use to anyone.
_MAX_OUTBOX_MESSAGES = 32
# A read this large means that the port is busy, and a pause might overrun its buffer.
_TRICKLE_BYTES = 1024
# At exit, the last lines get this long to leave.
_FLUSH_S = 0.2
_FIRST_RETRY_S = 0.05
# Well inside a frame interval, so that a replugged radar loses at most the frame under way.
_LAST_RETRY_S = 0.5

logger = logging.getLogger(__name__)


class Inbox:
    """The one ordered queue of events. A port that is too far ahead loses its oldest bytes."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._held: defaultdict[str, deque[Received]] = defaultdict(deque)
        self._held_bytes: Counter[str] = Counter()
        self._overrun: set[str] = set()

    def put(self, event: Event) -> None:
        if isinstance(event, Received):
            with self._lock:
                self._held[event.port].append(event)
                self._held_bytes[event.port] += len(event.data)
                while self._held_bytes[event.port] > _MAX_INBOX_BYTES:
                    self._release(event.port).data = b""
        self._queue.put(event)

    def get(self, timeout_s: float) -> Event | None:
        with contextlib.suppress(queue.Empty):
            while isinstance(event := self._queue.get(timeout=timeout_s), Received):
                with self._lock:
                    if event.data:
                        self._overrun.discard(event.port)
                        return self._release(event.port)
                if event.port not in self._overrun:
                    self._overrun.add(event.port)
                    return Gap(event.time_s, event.port, "overrun")
            return event
        return None

    def _release(self, port: str) -> Received:
        oldest = self._held[port].popleft()
        self._held_bytes[port] -= len(oldest.data)
        return oldest


class Port:
    """Opens at once or raises InputError; a later failure is reported and retried for ever.

    Its events carry `name`. What arrives on a port without a name is discarded. `pause_s` lets
    small messages gather between reads, which suits a device that stamps them itself.
    """

    def __init__(
        self, name: str | None, address: str, baud: int | None, inbox: Inbox, pause_s: float = 0.0
    ) -> None:
        #: Messages that gave way because the line was blocked.
        self.unsent = 0
        self._pause_s = pause_s
        self._garbled = False
        self._name = name
        self._address = address
        self.baud = baud
        self._inbox = inbox
        self._link: Link | None = (claim_link if name else open_link)(address, baud)
        self._outbox: queue.Queue[bytes] = queue.Queue(_MAX_OUTBOX_MESSAGES)
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._read, name=f"read {address}", daemon=True)
        self._reader.start()
        self._writer = threading.Thread(target=self._write, name=f"write {address}", daemon=True)
        self._writer.start()

    def send(self, data: bytes) -> None:
        """Queue bytes without waiting. If the line is blocked, the oldest give way."""
        if self._outbox.full():
            with contextlib.suppress(queue.Empty):
                self._outbox.get_nowait()
                self.unsent += 1
        self._outbox.put_nowait(data)

    @property
    def busy(self) -> bool:
        """Whether bytes that were sent still wait for the line."""
        return not self._outbox.empty()

    def reset(self) -> None:
        """Close and reopen a serial device. Some UARTs deliver only garbage until then."""
        self._garbled = self._address.startswith("/")

    def close(self) -> None:
        self.send(b"")
        self._writer.join(_FLUSH_S)
        self._closing.set()
        self._reader.join()

    def _read(self) -> None:
        while link := self._link:
            try:
                while not (self._closing.is_set() or self._garbled):
                    if (data := link.read()) and self._name is not None:
                        self._inbox.put(Received(time.monotonic(), self._name, data))
                    if self._pause_s and len(data) < _TRICKLE_BYTES:
                        time.sleep(self._pause_s)
                cause = "garbled"
            except OSError as error:
                logger.warning("lost port %s: %s", self._address, error.strerror or error)
                cause = "disconnected"
            self._link, self._garbled = None, False
            with contextlib.suppress(OSError):
                link.close()
            if self._name is not None and not self._closing.is_set():
                self._inbox.put(Gap(time.monotonic(), self._name, cause))
            self._reopen()

    def _reopen(self) -> None:
        wait_s = _FIRST_RETRY_S
        while not self._closing.wait(wait_s):
            try:
                self._link = open_link(self._address, self.baud)
            except InputError:
                wait_s = min(2 * wait_s, _LAST_RETRY_S)
                continue
            logger.info("reopened port %s", self._address)
            if self._name is not None:
                self._inbox.put(Reopened(time.monotonic(), self._name))
            return

    def _write(self) -> None:
        while data := self._outbox.get():
            if link := self._link:
                # The reader reports a dead port. pyserial raises TypeError if it closes mid-write.
                with contextlib.suppress(OSError, TypeError):
                    link.write(data)
