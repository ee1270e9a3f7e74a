"""The operator's commands as lines of text, from a terminal, a radio or a socket."""

from typing import Any

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.samples import Command, Sample

_MAX_LINE_BYTES = 200


def _number(word: str) -> float:
    if not abs(number := float(word)) <= 2**30:
        raise ValueError("out of range")
    return number


def _command(line: bytes) -> Command:
    designation: dict[str, Any] | None
    match line.decode("ascii").lower().replace(", ", " ").split():
        case ["restart"]:
            designation = None
        case ["any"]:
            designation = {}
        case ["boresight"]:
            designation = {"boresight": True}
        case ["mmsi", number]:
            designation = {"mmsi": int(_number(number))}
        case ["range", nearest, farthest]:
            designation = {"range_m": [_number(nearest), _number(farthest)]}
        case ["position", latitude, longitude]:
            designation = {"position_deg": [_number(latitude), _number(longitude)]}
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
                samples.append(_command(line if len(line) <= _MAX_LINE_BYTES else b""))
            except ValueError:
                self.skipped_bytes += len(line)
        return samples
