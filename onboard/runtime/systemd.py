"""Tells systemd that the loop is up, and keeps telling it that the loop is turning."""

import contextlib
import socket

from nextlook.onboard.runtime.outputs import Output


class Watchdog(Output):
    """`address` is the value of NOTIFY_SOCKET."""

    def __init__(self, address: str) -> None:
        super().__init__(self._notify)
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._due_s: float | None = None

    def tick(self, time_s: float) -> None:
        if self._due_s is None or time_s >= self._due_s:
            self.send(b"READY=1" if self._due_s is None else b"WATCHDOG=1")
            self._due_s = time_s + 1

    def _notify(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            self._socket.sendto(data, self._address)
