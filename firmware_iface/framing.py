"""Sync word, length, msgpack body and CRC: the framing of the native protocol and the log."""

import functools
import struct
import zlib
from typing import Any

import msgpack

from nextlook.firmware_iface.errors import InputError

# Twenty-five times the paper's raw frame, and room for a large model in a log's header.
MAX_BODY_BYTES = 16 * 2**20

_HEADER = struct.Struct("<4sIH")
_CRC = struct.Struct("<I")
_HEADER_BYTES, _CRC_BYTES = _HEADER.size, _CRC.size
# Under this size, a copy costs less than a memoryview.
_COPIED_BYTES = 2048
# Reads this large soon fill any body, whose CRC then tells more cheaply whether it was cut short.
_POURING_BYTES = 2**16

Message = dict[str, Any]


@functools.lru_cache(maxsize=256)
def _length_check(length: int) -> int | None:
    """None, which matches no header, for a length over the limit."""
    return zlib.crc32(length.to_bytes(4, "little")) & 0xFFFF if length <= MAX_BODY_BYTES else None


def pack(sync: bytes, message: Message) -> bytes:
    """One message as it goes on the wire."""
    body = msgpack.packb(message)
    if len(body) > MAX_BODY_BYTES:
        raise InputError(f"a message of {len(body):,} bytes is over the limit of 16 MB")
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
        messages: list[Message] = []
        # Most reads hold whole messages, which need no copy in the buffer.
        taken = 0 if self._buffer else self._take(data, messages)
        if taken < len(data):
            self._buffer += memoryview(data)[taken:]
            messages += self._drain(at_end=False, wary=self._live and len(data) < _POURING_BYTES)
        return messages

    def finish(self) -> list[Message]:
        """The messages still hidden behind an unfinished one when the stream ends."""
        messages = self._drain(at_end=True, wary=False)
        self._skip(len(self._buffer))
        return messages

    def _take(self, data: bytes | bytearray, messages: list[Message]) -> int:
        """Append the intact messages at the start of `data`, and return their size."""
        taken, size = 0, len(data)
        while (start := taken + _HEADER_BYTES) < size:
            sync, length, check = _HEADER.unpack_from(data, taken)
            end = start + length
            if end + _CRC_BYTES > size or sync != self._sync or check != _length_check(length):
                break
            body = data[start:end] if length < _COPIED_BYTES else memoryview(data)[start:end]
            if zlib.crc32(body) != _CRC.unpack_from(data, end)[0]:
                break
            try:
                message = msgpack.unpackb(body)
            except (ValueError, TypeError):
                break
            if type(message) is not dict:
                break
            messages.append(message)
            taken = end + _CRC_BYTES
        return taken

    def _drain(self, *, at_end: bool, wary: bool) -> list[Message]:
        messages: list[Message] = []
        while len(self._buffer) >= _HEADER_BYTES:
            if taken := self._take(self._buffer, messages):
                del self._buffer[:taken]
                self._searched = 0
                continue
            start, length = self._find_header(0)
            if start or length is None:
                self._skip(start)
                continue
            whole = len(self._buffer) >= _HEADER_BYTES + length + _CRC_BYTES
            if not (whole or at_end or (wary and self._cut_short())):
                break
            self._skip(1)
        return messages

    def _find_header(self, start: int) -> tuple[int, int | None]:
        """The first header's offset and body length, or the offset where one could yet begin."""
        undecided = max(start, len(self._buffer) - _HEADER_BYTES + 1)
        while 0 <= (start := self._buffer.find(self._sync, start)) < undecided:
            _, length, check = _HEADER.unpack_from(self._buffer, start)
            if check == _length_check(length):
                return start, length
            start += 1
        return undecided, None

    def _cut_short(self) -> bool:
        self._searched, length = self._find_header(max(self._searched, 1))
        return length is not None

    def _skip(self, count: int) -> None:
        if count:
            del self._buffer[:count]
            self.skipped_bytes += count
            self._searched = 0
