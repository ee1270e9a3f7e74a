"""Finds MAVLink 1 and 2 packets in a byte stream.

pymavlink supplies the message layouts and the checksum. Its own parser unpacks every message,
and after a false start drops as many bytes as the false length says, so framing is done here.
"""

from collections.abc import Callable
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface.devices.scanning import NOISE, ScanningDecoder
from nextlook.firmware_iface.samples import Sample

#: System and component.
Sender = tuple[int, int]
#: A message's fields in wire order, which sorts them by size.
Fields = tuple[Any, ...]
Reader = Callable[[Sender, Fields], list[Sample]]

_CRC_BYTES = 2
# The checksum ends with a byte that only the message's own dialect knows. Whatever that byte is,
# it turns a checksum `crc` into `crc >> 8` xor one of these, which 1 in 256 damaged packets match.
_LAST_STEPS = frozenset(dialect.x25crc(bytes((extra,))).crc ^ 0xFF for extra in range(256))


class MavlinkPackets(ScanningDecoder):
    """Gives each sound message to the reader that a subclass has listed for its id."""

    #: Bytes that come before each packet.
    _prefix_bytes = 0

    def __init__(self, readers: dict[int, Reader]) -> None:
        super().__init__(b"." * self._prefix_bytes + b"[\xfd\xfe]", self._prefix_bytes + 1)
        self._readers = readers
        self._systems: set[int] = set()

    def _size(self, buffer: bytearray, start: int, at_end: bool) -> int:
        start += self._prefix_bytes
        is_v1 = buffer[start] == dialect.PROTOCOL_MARKER_V1
        size: int = dialect.HEADER_LEN_V1 if is_v1 else dialect.HEADER_LEN_V2
        if len(buffer) >= start + size:
            _, sender, message_id = _header(buffer, start)
            layout = dialect.mavlink_map.get(message_id)
            length = buffer[start + 1]
            flags = 0 if is_v1 else buffer[start + 2]
            if layout is None:
                # Another dialect's message is believed only of a system that has been heard.
                if sender[0] not in self._systems:
                    return NOISE
            # Only version 2 may add fields that this dialect does not know.
            elif is_v1 and length > layout.unpacker.size:
                return NOISE
            if flags & ~dialect.MAVLINK_IFLAG_SIGNED:
                return NOISE
            size += length + _CRC_BYTES + (dialect.MAVLINK_SIGNATURE_BLOCK_LEN if flags else 0)
        return self._prefix_bytes + size

    def _read(self, message: bytes) -> list[Sample]:
        packet = message[self._prefix_bytes :]
        header_bytes, sender, message_id = _header(packet, 0)
        layout = dialect.mavlink_map.get(message_id)
        end = header_bytes + packet[1]
        crc = packet[end] | packet[end + 1] << 8
        if layout is None:
            if crc ^ dialect.x25crc(packet[1:end]).crc >> 8 not in _LAST_STEPS:
                raise ValueError("checksum")
            return []
        if crc != dialect.x25crc(packet[1:end] + bytes((layout.crc_extra,))).crc:
            raise ValueError("checksum")
        self._systems.add(sender[0])
        if message_id not in self._readers:
            return []
        # Version 2 leaves trailing zeros out.
        payload = packet[header_bytes:end].ljust(layout.unpacker.size, b"\0")
        return self._dispatch(message_id, sender, layout.unpacker.unpack_from(payload))

    def _dispatch(self, message_id: int, sender: Sender, fields: Fields) -> list[Sample]:
        return self._readers[message_id](sender, fields)


def pack(link: Any, messages: list[Any]) -> bytes:
    """pymavlink's messages as numbered MAVLink 2 packets from `link`."""
    packets = []
    for message in messages:
        packets.append(message.pack(link))
        link.seq = (link.seq + 1) % 256
    return b"".join(packets)


def _header(data: bytes | bytearray, start: int) -> tuple[int, Sender, int]:
    """The header's size, the sender and the message id of the packet at `start`."""
    if data[start] == dialect.PROTOCOL_MARKER_V1:
        return dialect.HEADER_LEN_V1, (data[start + 3], data[start + 4]), data[start + 5]
    message_id = data[start + 7] | data[start + 8] << 8 | data[start + 9] << 16
    return dialect.HEADER_LEN_V2, (data[start + 5], data[start + 6]), message_id
