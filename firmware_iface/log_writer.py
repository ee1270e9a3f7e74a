"""Writes the flight log from its own thread, so that a slow or full disk never stalls the loop."""

import contextlib
import errno
import fcntl
import itertools
import logging
import math
import os
import queue
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, Literal

from nextlook.firmware_iface.events import Event
from nextlook.firmware_iface.flight_log import FORMAT_VERSION, SYNC, event_record
from nextlook.firmware_iface.framing import Message, pack

# A batch is written when it is this old or this large.
_BATCH_INTERVAL_S = 0.5
_BATCH_BYTES = 2**19
_SYNC_INTERVAL_S = 0.9
# Over a minute of raw frames; past it the disk is too slow and records are dropped.
_MAX_BACKLOG_BYTES = 32 * 2**20
_FIRST_RETRY_S = 1.0
_LAST_RETRY_S = 30.0
_CLOSING_PATIENCE_S = 5.0
# Samples stop with this share of the quota, or half the reserve, left for advice and health.
_ADVICE_SHARE = 0.1
# A disk in trouble. Any other error at launch is a mistake in the settings.
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS)

State = Literal["recording", "behind", "advice only", "stopped"]
_Kind = Literal["header", "event", "other"]

logger = logging.getLogger(__name__)


class LogWriter:
    """One launch's log, as one or more files in `directory`. It never replaces or deletes one.

    All logs there stay within `quota_bytes`, and samples leave `reserve_bytes` of the disk free.
    """

    def __init__(
        self,
        directory: Path,
        header: Message,
        quota_bytes: float = math.inf,
        reserve_bytes: int = 0,
    ) -> None:
        self.state: State = "stopped"
        #: The file being written, and the bytes given for it so far.
        self.path: Path | None = None
        self.part_bytes = 0
        self.dropped_records = 0
        #: Recording was interrupted, and a new part could take it up again.
        self.can_resume = False
        self._directory = directory
        self._quota_bytes, self._reserve_bytes = quota_bytes, reserve_bytes
        self._file: BinaryIO | None = None
        self._first: Path | None = None
        self._parts = self._number = 0
        self._used_bytes = self._free_bytes = self._header_bytes = 0
        self._retry_s, self._retry_wait_s = 0.0, _FIRST_RETRY_S
        self._queue: queue.SimpleQueue[tuple[_Kind, bytes]] = queue.SimpleQueue()
        self._queued_bytes = self._handled_bytes = 0
        self._wake, self._closing = threading.Event(), False
        self.begin_part(header)
        try:
            self._write_batch()
        except OSError as error:
            if error.errno not in _DISK_ERRORS:
                raise
            self._stop(str(error.strerror))
        self._thread = threading.Thread(target=self._run, name="flight log", daemon=True)
        self._thread.start()

    def begin_part(self, header: Message) -> None:
        """What follows goes to a new file."""
        self.part_bytes = self._number = 0
        self.state, self.can_resume = "recording", False
        self._retry_s = time.monotonic() + self._retry_wait_s
        # Twice, so that damage to one copy does not take the whole file with it.
        self._enqueue(
            "header", 2 * pack(SYNC, {"type": "header", "version": FORMAT_VERSION, **header})
        )

    def event(self, event: Event) -> None:
        if self.state != "advice only":
            self._put("event", event_record(event))

    def advice(self, advice: Mapping[str, object]) -> None:
        self._put("other", {"type": "advice", "advice": advice})

    def health(self, counters: Message) -> None:
        self._put("other", {"type": "health", "health": counters})

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(_CLOSING_PATIENCE_S)
        if self._thread.is_alive():
            logger.error("the disk does not answer: the end of the log is lost")

    def _put(self, kind: _Kind, record: Message) -> None:
        record["n"] = self._number
        self._number += 1
        if self.state == "recording" and self._backlog_bytes > _MAX_BACKLOG_BYTES:
            self.state = "behind"
            logger.warning("the disk is too slow; records are being dropped")
        if self.state == "stopped" or self._backlog_bytes > _MAX_BACKLOG_BYTES:
            self.dropped_records += 1
        else:
            self._enqueue(kind, data := pack(SYNC, record))
            self.part_bytes += len(data)

    def _enqueue(self, kind: _Kind, data: bytes) -> None:
        self._queued_bytes += len(data)
        self._queue.put((kind, data))
        if self._backlog_bytes > _BATCH_BYTES:
            self._wake.set()

    @property
    def _backlog_bytes(self) -> int:
        return self._queued_bytes - self._handled_bytes

    def _run(self) -> None:
        synced_s, closing = -math.inf, False
        while not closing:
            self._wake.wait(_BATCH_INTERVAL_S)
            self._wake.clear()
            closing = self._closing
            try:
                self._write_batch()
                if self._file and (closing or time.monotonic() - synced_s >= _SYNC_INTERVAL_S):
                    synced_s = time.monotonic()
                    os.fsync(self._file.fileno())
                self._offer_to_resume()
            except OSError as error:
                self._stop(str(error.strerror))
        self._close_file()

    def _write_batch(self) -> None:
        with self._turn_at_quota():
            self._write_queued()

    @contextlib.contextmanager
    def _turn_at_quota(self) -> Iterator[None]:
        """Loops that share a folder count and write in turn, so that together they keep to it."""
        with contextlib.ExitStack() as stack:
            if self._quota_bytes < math.inf and self._queue.qsize():
                self._directory.mkdir(parents=True, exist_ok=True)
                stack.callback(os.close, folder := os.open(self._directory, os.O_RDONLY))
                fcntl.flock(folder, fcntl.LOCK_EX)
            yield

    def _write_queued(self) -> None:
        if self._file:
            self._measure()
        for _ in range(self._queue.qsize()):
            kind, data = self._queue.get()
            self._handled_bytes += len(data)
            if kind == "header":
                self._open_part(data)
            elif kind == "event" and self.state == "advice only":
                continue
            elif self._file is None:
                self.dropped_records += 1
            elif kind == "event" and not self._has_room(len(data), for_samples=True):
                self.state = "advice only"
                logger.warning("the log is near its limit on disk; samples are no longer recorded")
                self._append(pack(SYNC, {"type": "samples_stopped"}))
            else:
                self._append(data)
        if self._file:
            self._file.flush()

    def _has_room(self, size: int, *, for_samples: bool) -> bool:
        quota_bytes = self._quota_bytes * (1 - _ADVICE_SHARE * for_samples)
        reserve_bytes = self._reserve_bytes if for_samples else self._reserve_bytes // 2
        return size <= min(quota_bytes - self._used_bytes, self._free_bytes - reserve_bytes)

    def _append(self, data: bytes) -> None:
        if self._file and self._has_room(len(data), for_samples=False):
            self._file.write(data)
            self._used_bytes += len(data)
            self._free_bytes -= len(data)
        else:
            self._stop("the log has reached its limit on disk")

    def _open_part(self, header: bytes) -> None:
        if self._file:
            self._file.flush()
            os.fsync(self._file.fileno())
        self._close_file()
        self._header_bytes = len(header)
        self._measure()
        if not self._has_room(len(header), for_samples=False):
            self._stop("the log has reached its limit on disk")
            return
        self._file = self._create()
        path = Path(self._file.name)
        try:
            self._append(header)
            self._file.flush()
        except OSError:
            # It holds no flight, and each retry would leave another.
            path.unlink()
            raise
        self.path, self._first, self._parts = path, self._first or path, self._parts + 1
        # After a power cut, a file whose name was never synced is gone.
        descriptor = os.open(self._directory, os.O_RDONLY)
        with contextlib.suppress(OSError):
            os.fsync(descriptor)
        os.close(descriptor)

    def _create(self) -> BinaryIO:
        """Named after the launch. A wrong clock may repeat a name, so names are counted."""
        stem = f"flight-{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{{}}"
        if self._first:
            stem = f"{self._first.stem}.part{{:04}}"
        for number in itertools.count(self._parts + 1):
            with contextlib.suppress(FileExistsError):
                return (self._directory / f"{stem.format(number)}.nll").open("xb")
        raise AssertionError("unreachable")

    def _measure(self) -> None:
        self._directory.mkdir(parents=True, exist_ok=True)
        self._free_bytes = shutil.disk_usage(self._directory).free
        if self._quota_bytes < math.inf:
            self._used_bytes = 0
            for log in self._directory.glob("*.nll"):
                # The crew may be moving old logs away.
                with contextlib.suppress(FileNotFoundError):
                    self._used_bytes += log.stat().st_size

    def _offer_to_resume(self) -> None:
        now_s = time.monotonic()
        if now_s < self._retry_s:
            return
        if self.state == "recording":
            self._retry_wait_s = _FIRST_RETRY_S
        elif self._backlog_bytes < _MAX_BACKLOG_BYTES / 2:
            self._retry_wait_s = min(2 * self._retry_wait_s, _LAST_RETRY_S)
            self._retry_s = now_s + self._retry_wait_s
            self._measure()
            # Room for well over a header, or each new part would stop at its first frame.
            needed = self._header_bytes + min(_MAX_BACKLOG_BYTES, self._quota_bytes / 2)
            self.can_resume = self._has_room(int(needed), for_samples=True)

    def _stop(self, cause: str) -> None:
        if self.state != "stopped":
            logger.error("%s: %s; the flight goes on unlogged", self._directory, cause)
        self.state = "stopped"
        self._close_file()

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            with contextlib.suppress(OSError):
                file.close()
