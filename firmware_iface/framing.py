"""Sync word, length, msgpack body and CRC: the framing of the native protocol and the log."""

import struct
import zlib
from typing import Any

import msgpack

# Twenty-five times the paper's raw frame, and room for a large model in a log's header.
MAX_BODY_BYTES = 16 * 2**20

_HEADER = struct.Struct("<4sIH")
_CRC = struct.Struct("<I")

Message = dict[str, Any]


def _length_check(length: int) -> int:
    return zlib.crc32(length.to_bytes(4, "little")) & 0xFFFF


def pack(sync: bytes, message: Message) -> bytes:
    """One message as it goes on the wire."""
    body = msgpack.packb(message)
    header = _HEADER.pack(sync, len(body), _length_check(len(body)))
    return b"".join((header, body, _CRC.pack(zlib.crc32(body))))


class Deframer:
    """Finds messages in a byte stream, however it is split, and counts the bytes it skips.

    With `live` set, a header inside an unfinished body ends that body at once, so a frame that
    lost its tail does not hold back the messages behind it.
    """

    def __init__(self, sync: bytes, *, live: bool = False) -> None:
        self.skipped_bytes = 0
        self._sync = sync
        self._live = live
        self._buffer = bytearray()
        self._searched = 0

    def feed(self, data: bytes) -> list[Message]:
        """The messages that `data` completes."""
        self._buffer += data
        return self._drain(at_end=False)

    def finish(self) -> list[Message]:
        """The messages still hidden behind an unfinished one when the stream ends."""
        messages = self._drain(at_end=True)
        self._skip(len(self._buffer))
        return messages

    def _drain(self, *, at_end: bool) -> list[Message]:
        messages = []
        while len(self._buffer) >= _HEADER.size:
            start, length = self._find_header(0)
            self._skip(start)
            if length is None:
                break
            end = _HEADER.size + length + _CRC.size
            if len(self._buffer) < end:
                if not (at_end or (self._live and self._cut_short())):
                    break
                self._skip(1)
            elif (message := self._body(length)) is None:
                self._skip(1)
            else:
                messages.append(message)
                del self._buffer[:end]
                self._searched = 0
        return messages

    def _find_header(self, start: int) -> tuple[int, int | None]:
        """The first header's offset and body length, or the offset where one could yet begin."""
        undecided = max(start, len(self._buffer) - _HEADER.size + 1)
        while 0 <= (start := self._buffer.find(self._sync, start)) < undecided:
            _, length, check = _HEADER.unpack_from(self._buffer, start)
            if length <= MAX_BODY_BYTES and check == _length_check(length):
                return start, length
            start += 1
        return undecided, None

    def _cut_short(self) -> bool:
        self._searched, length = self._find_header(max(self._searched, 1))
        return length is not None

    def _body(self, length: int) -> Message | None:
        end = _HEADER.size + length
        with memoryview(self._buffer)[_HEADER.size : end] as body:
            if (zlib.crc32(body),) != _CRC.unpack_from(self._buffer, end):
                return None
            try:
                message = msgpack.unpackb(body)
            except (ValueError, TypeError):
                return None
        return message if isinstance(message, dict) else None

    def _skip(self, count: int) -> None:
        if count:
            del self._buffer[:count]
            self.skipped_bytes += count
            self._searched = 0
