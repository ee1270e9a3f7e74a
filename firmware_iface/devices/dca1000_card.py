"""Starts a DCA1000 capture card, with the commands of TI's user's guide SPRUIJ4."""

import socket
import struct
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from nextlook.firmware_iface.devices.dca1000 import Dca1000Decoder
from nextlook.firmware_iface.errors import InputError

_HEADER, _FOOTER = 0xA55A, 0xEEAA
_CONFIGURE, _START, _STOP, _CONNECT, _PACKETS = 0x03, 0x05, 0x06, 0x09, 0x0B
_ANSWER = struct.Struct("<4H")
_ANSWER_S = 1.0
# TI's default pause between packets, 25 µs, in ticks of 8 ns. It allows 325 Mbit/s.
_PAUSE_TICKS = 3125
_PACKET_BYTES = 1470


def start(card_port: str, data_port: str, options: Mapping[str, Any]) -> None:
    """The card answers to its own port's number on the host, at the address that gets its data."""
    card, host = urlsplit(card_port), urlsplit(data_port)
    try:
        if not (
            card.scheme == host.scheme == "udp" and card.hostname and card.port and host.hostname
        ):
            raise ValueError
    except ValueError:
        raise InputError("card_port and port must both be udp://HOST:PORT") from None
    lanes_code = 1 if Dca1000Decoder(**options).lanes == 4 else 2
    commands = {
        _CONNECT: b"",
        # Stopping restarts its count of bytes, from which frames are told apart.
        _STOP: b"",
        # Raw mode, the lanes, capture, over Ethernet, 16 bits, and TI's timer of 30 s.
        _CONFIGURE: bytes([1, lanes_code, 1, 2, 3, 30]),
        _PACKETS: struct.pack("<3H", _PACKET_BYTES, _PAUSE_TICKS, 0),
        _START: b"",
    }
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
            link.settimeout(_ANSWER_S)
            link.bind((host.hostname, card.port))
            for code, data in commands.items():
                message = struct.pack(f"<3H{len(data)}sH", _HEADER, code, len(data), data, _FOOTER)
                link.sendto(message, (card.hostname, card.port))
                if _status(link, code) and code != _STOP:
                    raise InputError(f"the DCA1000 at {card_port} refused command {code}")
    except OSError as error:
        cause = error.strerror or "no answer; check its power, its cable and this host's address"
        raise InputError(f"cannot start the DCA1000 at {card_port}: {cause}") from None


def _status(link: socket.socket, code: int) -> int:
    """The card also reports by itself, so other messages are passed over, but not for ever."""
    for _ in range(100):
        answer = link.recv(_ANSWER.size)
        if len(answer) == _ANSWER.size and _ANSWER.unpack(answer)[:2] == (_HEADER, code):
            return int(_ANSWER.unpack(answer)[2])
    raise TimeoutError
