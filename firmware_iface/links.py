"""Opening a connection by name, and moving bytes over it in bulk."""

import contextlib
import errno
import fcntl
import io
import logging
import os
import select
import socket
import stat
import sys
import termios
import time
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

import serial

from nextlook.firmware_iface.errors import InputError

# How long a read waits, and so how soon a reader notices that it should stop.
READ_TIMEOUT_S = 0.2
READ_BYTES = 2**16
SERIAL_BAUD = 115_200
#: A start bit and a stop bit go with each byte.
BITS_PER_BYTE = 10

# A read this large is part of a frame, whose next part comes within this time over USB.
_POURING_BYTES = 512
_POURING_WAIT_S = 0.0003
# Bounds on one read: 128 kB from a terminal, a radar cube of 512 kB in 360 datagrams, 1 MB of file.
_MAX_PIECES = 32
_MAX_DATAGRAMS = 512
_MAX_FILE_READ_BYTES = 2**20
# Twice what the paper's raw frames need.
_FILE_BAUD = 10_000_000
# A radar sends a whole frame of datagrams at once. The kernel may grant less.
_UDP_BUFFER_BYTES = 4 * 2**20

logger = logging.getLogger(__name__)


class Link(Protocol):
    """A two-way byte stream. Its methods raise OSError when it fails."""

    def read(self) -> bytes:
        """All that is waiting, or nothing after READ_TIMEOUT_S."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


def _readable(source: int | socket.socket, timeout_s: float = READ_TIMEOUT_S) -> bool:
    return bool(select.select([source], [], [], timeout_s)[0])


class SerialLink:
    """A serial port or any pyserial URL, opened exclusively."""

    def __init__(self, name: str, baud: int) -> None:
        self._port = serial.serial_for_url(name, baud, timeout=READ_TIMEOUT_S, exclusive=True)
        try:
            self._descriptor: int | None = self._port.fileno()
        except io.UnsupportedOperation:
            self._descriptor = None
        self._device = name if name.startswith("/") else None
        self._robbed = False
        # pyserial's lock binds only programs that ask for it. This one binds all but root's. It
        # would outlive us on a pseudo-terminal, which stays open at its other end.
        if self._device and not _is_virtual(name):
            fcntl.ioctl(self._port.fileno(), termios.TIOCEXCL)

    def read(self) -> bytes:
        if self._descriptor is None:
            return self._port.read(max(1, self._port.in_waiting))
        # pyserial's own read waits to fill a count, and its sockets report one byte waiting.
        if not _readable(self._descriptor):
            return b""
        pieces = [b""]
        with contextlib.suppress(BlockingIOError):
            pieces = [os.read(self._descriptor, READ_BYTES)]
        if not pieces[0]:
            self._explain_empty_read()
            return b""
        # A terminal hands over 4 kB at a time. While a frame pours in, gather those into one read.
        with contextlib.suppress(OSError):
            while len(pieces[-1]) >= _POURING_BYTES and len(pieces) < _MAX_PIECES:
                if not _readable(self._descriptor, _POURING_WAIT_S):
                    break
                pieces.append(os.read(self._descriptor, READ_BYTES))
        return b"".join(pieces)

    def _explain_empty_read(self) -> None:
        """Raises OSError if the port has gone. If it is still there, another reader was quicker."""
        if self._device is None or not os.isatty(self._port.fileno()):
            raise OSError(errno.ENODEV, "disconnected")
        if not self._robbed:
            self._robbed = True
            readers = ", ".join(other_readers(self._device)) or "another program"
            logger.warning("%s is taking bytes from port %s; stop it", readers, self._device)

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def close(self) -> None:
        self._port.close()


class UdpLink:
    """`udp://` listens there and answers whoever spoke last; `udpout://` speaks first."""

    def __init__(self, name: str) -> None:
        url = urlsplit(name)
        if not url.hostname or not url.port:
            raise ValueError("give a host and a port, as in udp://127.0.0.1:14550")
        family, *_, address = socket.getaddrinfo(url.hostname, url.port, type=socket.SOCK_DGRAM)[0]
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _UDP_BUFFER_BYTES)
        self._peer: Any = None
        if url.scheme == "udp":
            self._socket.bind(address)
        else:
            self._socket.connect(address)
            self._peer = address

    def read(self) -> bytes:
        pieces: list[bytes] = []
        timeout_s = READ_TIMEOUT_S
        # A peer that is not up yet refuses what was sent, which is no reason to give up on it.
        with contextlib.suppress(ConnectionRefusedError):
            # While a frame pours in, gather its datagrams into one read.
            while len(pieces) < _MAX_DATAGRAMS and _readable(self._socket, timeout_s):
                with contextlib.suppress(BlockingIOError):
                    while len(pieces) < _MAX_DATAGRAMS:
                        data, self._peer = self._socket.recvfrom(READ_BYTES, socket.MSG_DONTWAIT)
                        pieces.append(data)
                if not pieces or len(pieces[-1]) < _POURING_BYTES:
                    break
                # A card sends a packet every 37 µs, and select would wake for each.
                time.sleep(_POURING_WAIT_S)
                timeout_s = 0.0
        return b"".join(pieces)

    def write(self, data: bytes) -> None:
        if self._peer is not None:
            self._socket.sendto(data, self._peer)

    def close(self) -> None:
        self._socket.close()


class FileLink:
    """A file, named pipe or standard input, read no faster than `baud` and followed as it grows."""

    def __init__(self, descriptor: int, baud: int) -> None:
        self._descriptor = descriptor
        self._bytes_per_s = baud / BITS_PER_BYTE
        self._read_bytes = int(self._bytes_per_s / 50) + 1

    def read(self) -> bytes:
        if not _readable(self._descriptor):
            return b""
        data = os.read(self._descriptor, min(_MAX_FILE_READ_BYTES, self._read_bytes))
        time.sleep(len(data) / self._bytes_per_s if data else READ_TIMEOUT_S)
        return data

    def write(self, data: bytes) -> None:
        """A file is never written to, as it may be somebody's only recording."""

    def close(self) -> None:
        os.close(self._descriptor)


def _is_virtual(device: str) -> bool:
    return Path(device).resolve().parent == Path("/dev/pts")


def line_baud(name: str, baud: int | None) -> int | None:
    """The rate that limits a port, or None. A network link is as slow as it is said to be."""
    if not name.startswith("/") or _is_virtual(name):
        return baud
    # A USB modem runs at its own speed, whatever baud rate it is given.
    return None if "ttyACM" in Path(name).resolve().name else baud or SERIAL_BAUD


def other_readers(name: str, *, with_maker: bool = False) -> list[str]:
    """Other programs that have a device open to read. Only root sees those of other users."""
    device, virtual, readers = os.path.realpath(name), _is_virtual(name), []
    for process in Path("/proc").glob("[0-9]*") if name.startswith("/") else ():
        held: dict[Path, str] = {}
        with contextlib.suppress(OSError):
            for link in (process / "fd").iterdir():
                with contextlib.suppress(OSError):
                    held[link] = str(link.readlink())
            # Whoever makes a pseudo-terminal, as socat does, holds both ends and reads the other.
            maker = virtual and any(target.endswith("/ptmx") for target in held.values())
            ours = [link for link, target in held.items() if target == device]
            reads = any(link.lstat().st_mode & stat.S_IRUSR for link in ours)
            if reads and (with_maker or not maker) and process.name != str(os.getpid()):
                readers.append(f"{(process / 'comm').read_text().strip()} (pid {process.name})")
    return readers


def claim_link(name: str, baud: int | None = None) -> Link:
    """Open a port for the first time. Two readers would each get some of its bytes."""
    if readers := other_readers(name):
        raise InputError(f"cannot open port {name}: another program holds it: {', '.join(readers)}")
    return open_link(name, baud)


def open_link(name: str, baud: int | None = None) -> Link:
    """Open a port, or say in one line why that is impossible."""
    try:
        if name == "-":
            return FileLink(os.dup(sys.stdin.fileno()), baud or _FILE_BAUD)
        if name.startswith("file://"):
            descriptor = os.open(name.removeprefix("file://"), os.O_RDONLY | os.O_NONBLOCK)
            return FileLink(descriptor, baud or _FILE_BAUD)
        if name.startswith(("udp://", "udpout://")):
            return UdpLink(name)
        return SerialLink(name.replace("tcp://", "socket://", 1), baud or SERIAL_BAUD)
    # A port that vanishes while it is being set up raises termios.error, which is no OSError.
    except (OSError, ValueError, termios.error) as error:
        code = getattr(error, "errno", None) or 0
        cause = os.strerror(code) if code > 0 else str(error)
        if code in (errno.EAGAIN, errno.EBUSY):
            cause = "another program holds it"
        raise InputError(f"cannot open port {name}: {cause}") from None
