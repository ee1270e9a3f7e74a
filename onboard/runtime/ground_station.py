"""The ground's end of each kind of output: bytes to whole lines of advice, commands to bytes."""

import json
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from nextlook.firmware_iface import native
from nextlook.firmware_iface.devices.operator import parse_command
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.framing import Deframer, Message
from nextlook.firmware_iface.samples import Command
from nextlook.onboard.base.advice import Advice, Listed, Setup, read_advice

# Fifty contacts take 25 kB.
_MAX_LINE_BYTES = 2**20


class GroundStation(ABC):
    """It does no I/O, skips noise, and checks of a line only that it has the form of advice."""

    def __init__(self) -> None:
        #: The loop's latest counters, on a link that carries them.
        self.health: Message | None = None
        self._setup: Setup | None = None
        self._contacts: dict[int, Listed] = {}
        self._time_s = 0.0

    def feed(self, data: bytes) -> list[Advice]:
        """The lines that `data` completes, each with all contacts and the setup heard so far."""
        return [self._whole(read_advice(each)) for each in self._messages(data) if _is_line(each)]

    def command(self, line: str) -> bytes:
        """An operator's line of text as it goes up the link."""
        try:
            command = parse_command(line)
        except ValueError:
            raise InputError(f"{line[:40]!r} is not a command") from None
        return self._command(" ".join(line.split()), command)

    def hello(self) -> bytes:
        """To be sent once a second, so that whoever listens on UDP learns where to answer."""
        return b"\n"

    @abstractmethod
    def _messages(self, data: bytes) -> list[Any]: ...

    @abstractmethod
    def _command(self, line: str, command: Command) -> bytes: ...

    def _whole(self, advice: Advice) -> Advice:
        # A loop that was launched again numbers its contacts afresh.
        if advice["time_s"] < self._time_s / 2:
            self._contacts = {}
        self._time_s = advice["time_s"]
        sent = {each["id"]: each for each in advice["contacts"] or ()}
        if (ids := advice.pop("contact_ids", None)) is not None:
            known = self._contacts | sent
            sent = {number: known[number] for number in ids if number in known}
            advice["contacts"] = list(sent.values())
        if advice["contacts"] is not None:
            self._contacts = sent
        self._setup = advice.get("setup", self._setup)
        return advice if self._setup is None else advice | {"setup": self._setup}


def _is_line(message: Any) -> bool:
    match message:
        case {"time_s": int() | float(), "status": str()}:
            contacts, ids = message.get("contacts") or [], message.get("contact_ids") or []
            if isinstance(contacts, list) and isinstance(ids, list):
                ids = ids + [isinstance(each, dict) and each.get("id") for each in contacts]
                return all(type(each) is int for each in ids)
    return False


class JsonStation(GroundStation):
    def __init__(self) -> None:
        super().__init__()
        self._rest = b""

    def _messages(self, data: bytes) -> list[Any]:
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest if len(rest) <= _MAX_LINE_BYTES else b""
        return [from_json(line) for line in lines]

    def _command(self, line: str, command: Command) -> bytes:
        return f"{line}\n".encode()


def from_json(data: bytes) -> Any:
    """None for what was damaged on the way."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


class NativeStation(GroundStation):
    def __init__(self) -> None:
        super().__init__()
        self._deframer = Deframer(native.SYNC, live=True)

    def hello(self) -> bytes:
        return native.encode({"type": "hello"})

    def _messages(self, data: bytes) -> list[Any]:
        lines = []
        for message in self._deframer.feed(data):
            kind = message.pop("type", None)
            if kind == "advice":
                lines.append(message)
            elif kind == "health":
                self.health = message
        return lines

    def _command(self, line: str, command: Command) -> bytes:
        return native.encode({"type": "command", "text": line})


def _mavlink_station() -> GroundStation:
    """Named by a string, as it needs an extra."""
    kind: type[GroundStation] = pkgutil.resolve_name(
        "nextlook.onboard.runtime.mavlink.whole_advice:MavlinkStation"
    )
    return kind()


#: By the `format` of the output that they read.
GROUND_STATIONS: dict[str, Callable[[], GroundStation]] = {
    "jsonl": JsonStation,
    "native": NativeStation,
    "mavlink": _mavlink_station,
}
