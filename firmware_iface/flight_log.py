"""The flight log: a header, then every event and every line of advice in the order they came."""

import itertools
import logging
import os
import queue
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Event, Gap, Received, Tick
from nextlook.firmware_iface.framing import Deframer, Message, pack

FORMAT_VERSION = 1
# Not the native sync word: after damage, a reader must not mistake logged bytes for records.
SYNC = b"\xa5NLL"

_SYNC_INTERVAL_S = 1.0
_BATCH_INTERVAL_S = 0.5
# Over a minute of raw frames; past it the disk is too slow and records are dropped.
_MAX_BACKLOG_BYTES = 32 * 2**20
_READ_BYTES = 2**18

_EVENT_TYPES: dict[str, tuple[type[Event], dict[str, type]]] = {
    "received": (Received, {"time_s": float, "port": str, "data": bytes}),
    "tick": (Tick, {"time_s": float}),
    "gap": (Gap, {"time_s": float, "port": str, "cause": str}),
}

logger = logging.getLogger(__name__)


def create_log_file(directory: Path) -> BinaryIO:
    """A new file named after the time. It never replaces one, even if the clock is wrong."""
    directory.mkdir(parents=True, exist_ok=True)
    stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    for attempt in itertools.count(1):
        try:
            return (directory / f"flight-{stamp}-{attempt}.nll").open("xb")
        except FileExistsError:
            continue
    raise AssertionError("unreachable")


class LogWriter:
    """Appends records from its own thread, so a slow or full disk never stalls the caller."""

    def __init__(self, file: BinaryIO, header: Message) -> None:
        self.dropped_records = 0
        self._file = file
        self._queue: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._queued_bytes = self._handled_bytes = 0
        self._closing = threading.Event()
        file.write(pack(SYNC, {"type": "header", "version": FORMAT_VERSION, **header}))
        file.flush()
        self._thread = threading.Thread(target=self._write, name="flight log", daemon=True)
        self._thread.start()

    def event(self, event: Event) -> None:
        kind = type(event).__name__.lower()
        self._put({"type": kind} | {name: getattr(event, name) for name in event.__slots__})

    def advice(self, advice: Message) -> None:
        self._put({"type": "advice", "advice": advice})

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        if self.dropped_records:
            logger.warning("the disk was too slow: the log lacks %d records", self.dropped_records)

    def _put(self, record: Message) -> None:
        if self._queued_bytes - self._handled_bytes > _MAX_BACKLOG_BYTES:
            self.dropped_records += 1
        elif self._thread.is_alive():
            data = pack(SYNC, record)
            self._queued_bytes += len(data)
            self._queue.put(data)

    def _write(self) -> None:
        synced_s = time.monotonic()
        try:
            with self._file:
                closing = False
                while not closing:
                    closing = self._closing.wait(_BATCH_INTERVAL_S)
                    for _ in range(self._queue.qsize()):
                        self._handled_bytes += self._file.write(self._queue.get())
                    self._file.flush()
                    if closing or time.monotonic() - synced_s >= _SYNC_INTERVAL_S:
                        os.fsync(self._file.fileno())
                        synced_s = time.monotonic()
        except OSError as error:
            logger.error("%s: %s; the flight goes on unlogged", self._file.name, error.strerror)


class LogReader:
    """Streams a log. Damaged stretches are skipped and counted in `skipped_bytes`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.skipped_bytes = 0
        with path.open("rb") as file:
            if file.read(len(SYNC)) != SYNC:
                raise InputError(f"{path}: not a nextlook flight log")
        self.header = next(self._messages(), {})
        if self.header.get("type") != "header":
            raise InputError(f"{path}: the flight log's header is damaged")
        if self.header.get("version") != FORMAT_VERSION:
            raise InputError(
                f"{path}: log format {self.header.get('version')!r} needs a newer nextlook"
            )

    def __iter__(self) -> Iterator[Event | Message]:
        """Events, and the advice that was given in flight as dictionaries."""
        for record in itertools.islice(self._messages(), 1, None):
            kind = str(record.get("type"))
            if kind in _EVENT_TYPES:
                event_type, fields = _EVENT_TYPES[kind]
                if not all(isinstance(record.get(name), fields[name]) for name in fields):
                    raise InputError(f"{self.path}: a {kind!r} record is malformed")
                yield event_type(*(record[name] for name in fields))
            elif kind == "advice" and isinstance(record.get("advice"), dict):
                yield record["advice"]
            elif record.get("required"):
                raise InputError(f"{self.path}: {kind!r} records need a newer nextlook")

    def _messages(self) -> Iterator[Message]:
        deframer = Deframer(SYNC)
        with self.path.open("rb") as file:
            while data := file.read(_READ_BYTES):
                yield from deframer.feed(data)
        yield from deframer.finish()
        self.skipped_bytes = deframer.skipped_bytes
