"""The rig's ends of the wires: pseudo-terminals or real ports, paced at a baud rate."""

import contextlib
import math
import os
import time
import tty
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.links import BITS_PER_BYTE, READ_BYTES
from nextlook.firmware_iface.ports import Inbox, Port

# Paced bytes leave in pieces of this length.
_PIECE_S = 0.005


class Terminal:
    """A pseudo-terminal. The loop opens `path`, a link that outlives replugging, as a port."""

    def __init__(self, path: Path) -> None:
        self.path = str(path)
        #: The rig's end, and the loop's. Empty while it is unplugged.
        self.descriptors: Sequence[int] = ()
        self.plug()

    def plug(self) -> None:
        self.descriptors = master, slave = os.openpty()
        tty.setraw(slave)
        os.set_blocking(master, False)
        Path(self.path).symlink_to(os.ttyname(slave))

    def offer(self, data: memoryview) -> int:
        """Write as much as fits without waiting, and say how much that was."""
        try:
            return os.write(self.descriptors[0], data) if self.descriptors else len(data)
        except BlockingIOError:
            return 0

    def heard(self) -> Iterator[tuple[float, bytes]]:
        """What has arrived, and when."""
        with contextlib.suppress(BlockingIOError):
            while self.descriptors and (data := os.read(self.descriptors[0], READ_BYTES)):
                yield time.monotonic(), data

    def close(self) -> None:
        Path(self.path).unlink(missing_ok=True)
        for descriptor in self.descriptors:
            os.close(descriptor)
        self.descriptors = ()


class RealPort:
    """Any port that the loop itself could open."""

    descriptors: Sequence[int] = ()

    def __init__(self, address: str, baud: int | None) -> None:
        self.path = address
        self._inbox = Inbox()
        self._port = Port(address, address, baud, self._inbox)

    def offer(self, data: memoryview) -> int:
        if self._port.busy:
            return 0
        self._port.send(piece := bytes(data[: READ_BYTES // 2]))
        return len(piece)

    def heard(self) -> Iterator[tuple[float, bytes]]:
        while event := self._inbox.get(0):
            if isinstance(event, Received):
                yield event.time_s, event.data

    def close(self) -> None:
        self._port.close()


class Wire:
    """Sends each burst from its time on, no faster than `baud` allows."""

    def __init__(self, end: Terminal | RealPort, baud: int | None) -> None:
        self.end = end
        self.byte_s = BITS_PER_BYTE / baud if baud else 0.0
        self._piece_bytes = math.ceil(_PIECE_S / self.byte_s) if baud else READ_BYTES
        self._queue: deque[tuple[float, memoryview, Sequence[int]]] = deque()
        self._free_s = 0.0

    def send(self, time_s: float, data: bytes, frames: Sequence[int] = ()) -> None:
        """`time_s` is on the monotonic clock, and `frames` are those that this burst completes."""
        self._queue.append((time_s, memoryview(data), frames))

    @property
    def idle(self) -> bool:
        return not self._queue

    @property
    def due_s(self) -> float:
        """When the next piece would have finished crossing the line."""
        if self.idle:
            return math.inf
        time_s, data, _ = self._queue[0]
        return max(time_s, self._free_s) + self.byte_s * min(len(data), self._piece_bytes)

    def flush(self) -> dict[int, float]:
        """Write what is due. Gives the time of the last byte of each frame that went out."""
        sent_s: dict[int, float] = {}
        while self.due_s <= (now_s := time.monotonic()):
            time_s, data, frames = self._queue[0]
            if not (size := self.end.offer(data[: self._piece_bytes])):
                break
            self._free_s = max(time_s, self._free_s) + self.byte_s * size
            self._queue[0] = time_s, data[size:], frames
            if size == len(data):
                self._queue.popleft()
                sent_s |= dict.fromkeys(frames, now_s)
        return sent_s
