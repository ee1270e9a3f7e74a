"""Opening a connection by name, and moving bytes over it in bulk."""

import errno
import io
import os
import select
from typing import Protocol

import serial

from nextlook.firmware_iface.errors import InputError

# How long a read waits, and so how soon a reader notices that it should stop.
READ_TIMEOUT_S = 0.2
READ_BYTES = 2**16


class Link(Protocol):
    """A two-way byte stream. Its methods raise OSError when it fails."""

    def read(self) -> bytes:
        """All that is waiting, or nothing after READ_TIMEOUT_S."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class SerialLink:
    """A serial port or any pyserial URL, opened exclusively."""

    def __init__(self, name: str, baud: int) -> None:
        self._port = serial.serial_for_url(name, baud, timeout=READ_TIMEOUT_S, exclusive=True)
        try:
            self._descriptor: int | None = self._port.fileno()
        except io.UnsupportedOperation:
            self._descriptor = None

    def read(self) -> bytes:
        if self._descriptor is None:
            return self._port.read(max(1, self._port.in_waiting))
        # pyserial's own read waits to fill a count, and its sockets report one byte waiting.
        if not select.select([self._descriptor], [], [], READ_TIMEOUT_S)[0]:
            return b""
        if data := os.read(self._descriptor, READ_BYTES):
            return data
        raise OSError(errno.ENODEV, "disconnected")

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def close(self) -> None:
        self._port.close()


def open_link(name: str, baud: int) -> Link:
    """Open a port, or say in one line why that is impossible."""
    try:
        return SerialLink(name, baud)
    except (OSError, ValueError) as error:
        code = getattr(error, "errno", None)
        if code == errno.EAGAIN:
            raise InputError(f"cannot open port {name}: another program holds it") from None
        raise InputError(
            f"cannot open port {name}: {os.strerror(code) if code else error}"
        ) from None
