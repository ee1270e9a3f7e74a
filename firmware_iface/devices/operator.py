"""The operator's commands as lines of text, from a terminal, a radio or a socket."""

from typing import Any

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.samples import Command, Order, Sample

# Four times the longest command.
_MAX_LINE_BYTES = 200
_ORDERS: dict[str, Order] = {
    "contact": "designate",
    "first": "first",
    "skip": "skip",
    "resume": "resume",
}


def _number(word: str) -> float:
    if not abs(number := float(word)) <= 2**30:
        raise ValueError("out of range")
    return number


def parse_command(line: str) -> Command:
    """The command in one line. Raises ValueError if there is none."""
    if len(line) > _MAX_LINE_BYTES or not line.isascii():
        raise ValueError("not a command")
    designation: dict[str, Any] | None
    match line.lower().replace(", ", " ").split():
        case ["restart"]:
            designation = None
        case ["any"]:
            designation = {}
        case ["boresight"]:
            designation = {"boresight": True}
        case ["mmsi", number]:
            designation = {"mmsi": int(_number(number))}
        case ["range" | "position" as word, first, second]:
            numbers = [_number(each) for each in (first, second)]
            designation = {"range_m" if word == "range" else "position_deg": numbers}
        case [word, number] if word in _ORDERS and number.isdigit():
            return Command(order=_ORDERS[word], contact=int(_number(number)))
        case _:
            raise ValueError("not a command")
    return Command(designation=designation)


class OperatorDecoder(Decoder):
    def __init__(self) -> None:
        self._line = b""

    def feed(self, data: bytes) -> list[Sample]:
        *lines, rest = (self._line + data).replace(b"\r", b"\n").split(b"\n")
        self._line = rest[: _MAX_LINE_BYTES + 1]
        self.skipped_bytes += len(rest) - len(self._line)
        samples: list[Sample] = []
        for line in filter(None, lines):
            try:
                samples.append(parse_command(line.decode("ascii")))
            except ValueError:
                self.skipped_bytes += len(line)
        return samples
