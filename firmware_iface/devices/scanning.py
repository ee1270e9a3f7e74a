"""The loop that finds a device's messages in a noisy byte stream and resynchronises after noise."""

import re
from abc import abstractmethod

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.samples import Sample

#: The size of what turned out not to be a message.
NOISE = 0


class ScanningDecoder(Decoder):
    """Tries a message wherever `start`, a pattern `start_bytes` long, matches.

    A failed try costs one byte, so a false start never swallows the messages behind it. The
    bytes in `filler` may lie between messages without counting as noise.
    """

    def __init__(self, start: bytes, start_bytes: int, *, filler: bytes = b"") -> None:
        self._find_start = re.compile(start, re.DOTALL).search
        self._start_bytes = start_bytes
        self._filler = filler
        self._buffer = bytearray()
        self._awaited_bytes = 0

    @abstractmethod
    def _size(self, buffer: bytearray, start: int, at_end: bool) -> int:
        """The size of the message at `start`, or NOISE.

        A size that reaches past the buffer means: ask again when that much is there.
        """

    @abstractmethod
    def _read(self, message: bytes) -> list[Sample]:
        """The samples in one message. Raises ValueError if it is damaged."""

    def feed(self, data: bytes) -> list[Sample]:
        self._buffer += data
        return self._scan(at_end=False) if len(self._buffer) >= self._awaited_bytes else []

    def finish(self) -> list[Sample]:
        return self._scan(at_end=True)

    def _scan(self, *, at_end: bool) -> list[Sample]:
        buffer = self._buffer
        samples: list[Sample] = []
        done = searched = self._awaited_bytes = 0
        while match := self._find_start(buffer, searched):
            start = match.start()
            end = start + self._size(buffer, start, at_end)
            if end > len(buffer) and not at_end:
                self._awaited_bytes = end - start
                kept = start
                break
            searched = start + 1
            if start < end <= len(buffer):
                try:
                    samples += self._read(bytes(buffer[start:end]))
                except ValueError:
                    continue
                self._skip(done, start)
                done = searched = end
        else:
            kept = len(buffer) if at_end else max(done, len(buffer) - self._start_bytes + 1)
        self._skip(done, kept)
        del buffer[:kept]
        return samples

    def _skip(self, start: int, end: int) -> None:
        if start < end:
            self.skipped_bytes += len(self._buffer[start:end].translate(None, self._filler))


def may_be_cut_short(buffer: bytearray, start: int, size: int, sync: bytes) -> bool:
    """Whether a sync word begins inside this complete frame, as it does after lost bytes.

    Nothing past the frame is looked at, so the answer does not depend on what has arrived.
    """
    end = start + size
    return buffer.find(sync, start + 1, end) >= 0 or any(
        buffer.endswith(sync[:length], start + 1, end) for length in range(1, len(sync))
    )
