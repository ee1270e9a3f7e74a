"""Puts the UDP packets of TI's DCA1000 back together as frames, whatever was lost or reordered.

A packet is a 32-bit sequence number, a 48-bit count of the bytes sent before it, and up to 1,462
bytes of samples. It states no length, so its end is where the next believable header begins.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

HEADER_BYTES = 10
#: Enough of a stream to hold two headers.
SNIFF_BYTES = 1500

_HEADER = np.dtype([("sequence", "<u4"), ("low", "<u4"), ("high", "<u2")])
_USUAL_BYTES = 1456
_MAX_BYTES = 1462
# The card's smallest setting is 48 bytes with the header.
_MIN_BYTES = 32
# Neighbouring packets are no further apart than this. After a longer loss, decoding starts afresh.
_MAX_STEP = 2**14
# A frame with holes waits for late packets until this many later ones have come.
_REORDER_PACKETS = 64


def header_at(stream: bytes | bytearray, at: int) -> tuple[int, int]:
    """The sequence number and the count of bytes."""
    return int.from_bytes(stream[at : at + 4], "little"), int.from_bytes(
        stream[at + 4 : at + 10], "little"
    )


def _believable(sequence: Any, count: Any) -> Any:
    """For numbers or arrays. Numbering starts at 1, and most packets are full."""
    return (
        (sequence >= 1)
        & (count >= (sequence - 1) * _MIN_BYTES)
        & (count <= (sequence - 1) * _MAX_BYTES)
    )


def _follows(header: tuple[int, int], sequence: Any, count: Any) -> Any:
    """Whether a packet could be from the same stream as `header`, earlier or later."""
    steps, grown = sequence - header[0], count - header[1]
    sized = (abs(grown) >= 2 * abs(steps)) & (abs(grown) <= _MAX_BYTES * abs(steps))
    return _believable(sequence, count) & (abs(steps) <= _MAX_STEP) & (steps * grown >= 0) & sized


def _headers(
    stream: bytearray, start: int, stop: int, step: int = 1
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """What would be the sequence numbers and counts, at each place from `start` to `stop`."""
    places = range(start, min(stop, len(stream) - HEADER_BYTES + 1), step)
    if not places:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    fields = np.ndarray(len(places), _HEADER, stream, start, (step,))
    return fields["sequence"].astype(np.int64), fields["low"] + (
        fields["high"].astype(np.int64) << 32
    )


def payload_bytes(stream: bytearray, at: int, usual: int = _USUAL_BYTES) -> int | None:
    """The length of the samples of the packet at `at`, if a following header shows it."""
    header, start = header_at(stream, at), at + HEADER_BYTES
    sequences, counts = _headers(stream, start + 2, start + _MAX_BYTES + 1, 2)
    sizes = 2 + 2 * np.flatnonzero(_follows(header, sequences, counts))
    for size in sizes.tolist():
        sequence, count = header_at(stream, start + size)
        # Early in a stream, small samples can look like a header. The next packet's is exact.
        if (sequence, count) == (header[0] + 1, header[1] + size):
            return int(size)
    if len(stream) < start + _MAX_BYTES + HEADER_BYTES:
        return None
    return usual if usual in sizes else int(sizes[-1]) if len(sizes) else None


@dataclass
class Unfinished:
    data: bytearray
    #: Where each run of bytes that has come starts and ends.
    runs: list[tuple[int, int]] = field(default_factory=list)

    def holes(self) -> list[tuple[int, int]]:
        holes, reached = [], 0
        for start, stop in [*sorted(self.runs), (len(self.data), len(self.data))]:
            if start > reached:
                holes.append((reached, start))
            reached = max(reached, stop)
        return holes


class Reassembler:
    """Gives each frame, in order, as soon as it is whole or its late packets are given up."""

    def __init__(self, frame_bytes: int) -> None:
        self.skipped_bytes = 0
        self._frame_bytes = frame_bytes
        self._stream = bytearray()
        self._usual = _USUAL_BYTES
        self._open: dict[int, Unfinished] = {}
        #: The first frame that has not been given, and the furthest byte that has come.
        self._next = self._reached = 0
        self._done: list[tuple[int, Unfinished]] = []

    def feed(self, data: bytes) -> list[tuple[int, Unfinished]]:
        stream, at = self._stream, 0
        stream += data
        while len(stream) - at >= 2 * HEADER_BYTES + self._usual and (used := self._take(at)):
            at += used
        del stream[:at]
        self._peek()
        done, self._done = self._done, []
        return done

    def finish(self) -> list[tuple[int, Unfinished]]:
        # Padding that no header can be found in lets the packets that still wait be told apart.
        stream, at = self._stream, 0
        length = len(stream)
        stream += bytes(_MAX_BYTES + 2 * HEADER_BYTES)
        while length - at > HEADER_BYTES and _believable(*header_at(stream, at)):
            size = min(
                payload_bytes(stream, at, self._usual) or self._usual, length - at - HEADER_BYTES
            )
            self._place(
                header_at(stream, at)[1], stream[at + HEADER_BYTES : at + HEADER_BYTES + size]
            )
            at += HEADER_BYTES + size
        self.skipped_bytes += length - at
        stream.clear()
        self._release(everything=True)
        done, self._done = self._done, []
        return done

    def _take(self, at: int) -> int:
        """Use up packets or noise from `at` on, and say how many bytes. Zero means: wait."""
        stream, stride = self._stream, HEADER_BYTES + self._usual
        header = header_at(stream, at)
        if _believable(*header):
            # Nearly always, full packets follow each other in order.
            sequences, counts = _headers(stream, at, len(stream), stride)
            in_order = (sequences[1:] - sequences[:-1] == 1) & (
                counts[1:] - counts[:-1] == self._usual
            )
            if run := len(in_order) if in_order.all() else int(in_order.argmin()):
                rows = np.frombuffer(stream, np.uint8, run * stride, at).reshape(run, stride)
                self._place(header[1], rows[:, HEADER_BYTES:].tobytes())
                return run * stride
            if size := payload_bytes(stream, at, self._usual):
                after = header_at(stream, at + HEADER_BYTES + size)
                if (
                    after == (header[0] + 1, header[1] + size)
                    and (header[1] + size) % self._frame_bytes
                ):
                    self._usual = size
                self._place(header[1], stream[at + HEADER_BYTES : at + HEADER_BYTES + size])
                return HEADER_BYTES + size
        window = 2 * (HEADER_BYTES + _MAX_BYTES)
        if len(stream) - at < 2 * window:
            return 0
        if abs(self._reached - header[1]) <= _REORDER_PACKETS * self._usual and _believable(
            *header
        ):
            # A packet of this stream, before a stray datagram or a restart.
            self._place(header[1], stream[at + HEADER_BYTES : at + stride])
            return stride
        # Noise, which only two packets in a row end.
        starts = 1 + np.flatnonzero(_believable(*_headers(stream, at + 1, at + window)))
        skipped = next((each for each in starts.tolist() if self._starts_pair(at + each)), window)
        self.skipped_bytes += skipped
        return int(skipped)

    def _starts_pair(self, at: int) -> bool:
        sequence, count = header_at(self._stream, at)
        return any(
            header_at(self._stream, at + HEADER_BYTES + size) == (sequence + 1, count + size)
            for size in (self._usual, _USUAL_BYTES)
        )

    def _peek(self) -> None:
        """A frame's last packet is used before the next header comes, a whole frame later."""
        stream = self._stream
        if len(stream) <= HEADER_BYTES or not _believable(*(header := header_at(stream, 0))):
            return
        index, start = divmod(header[1], self._frame_bytes)
        size = min(self._frame_bytes - start, self._usual)
        frame, stop = self._open.get(index), HEADER_BYTES + size
        if frame and len(stream) >= stop and frame.holes() == [(start, start + size)]:
            cut_short = _follows(header, *_headers(stream, HEADER_BYTES + 2, stop, 2)).any()
            if not cut_short:
                self._place(header[1], stream[HEADER_BYTES:stop])

    def _place(self, count: int, data: bytes | bytearray) -> None:
        size = self._frame_bytes
        if count + len(data) < self._reached - 2 * max(size, _REORDER_PACKETS * self._usual) or (
            count == 0 and self._next > 0 and self._reached > _REORDER_PACKETS * self._usual
        ):
            # The card has been started again.
            self._release(everything=True)
            self._next = self._reached = 0
        view = memoryview(data)
        while view:
            index, start = divmod(count, size)
            piece, view = view[: size - start], view[size - start :]
            count += len(piece)
            if index >= self._next:
                if index not in self._open:
                    self._open[index] = Unfinished(bytearray(size))
                frame = self._open[index]
                frame.data[start : start + len(piece)] = piece
                if frame.runs and frame.runs[-1][0] <= start <= frame.runs[-1][1]:
                    first, last = frame.runs.pop()
                    frame.runs.append((first, max(last, start + len(piece))))
                elif (start, start + len(piece)) not in frame.runs:
                    frame.runs.append((start, start + len(piece)))
            self._reached = max(self._reached, count)
            self._release()

    def _release(self, *, everything: bool = False) -> None:
        for index in sorted(self._open):
            overdue = (
                self._reached > (index + 1) * self._frame_bytes + _REORDER_PACKETS * self._usual
            )
            if not (everything or overdue or not self._open[index].holes()):
                break
            self._done.append((index, self._open.pop(index)))
            self._next = index + 1
