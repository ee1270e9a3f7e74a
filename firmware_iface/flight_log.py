"""The flight log's records, and reading them. The format is described in docs/flight-log.md."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Event, Gap, ModelSwap, Received, Reopened, Tick
from nextlook.firmware_iface.framing import MAX_BODY_BYTES, Deframer, Message

FORMAT_VERSION = 1
# Not the native sync word: after damage, a reader must not mistake logged bytes for records.
SYNC = b"\xa5NLL"

_READ_BYTES = 2**17
# A century. It keeps a damaged time out of the arithmetic.
_MAX_TIME_S = 3e9

# Each record type's event, and its fields after `time_s`.
_EVENTS: dict[str, tuple[Callable[..., Event], dict[str, type]]] = {
    "received": (Received, {"port": str, "data": bytes}),
    "tick": (Tick, {}),
    "gap": (Gap, {"port": str, "cause": str}),
    "reopened": (Reopened, {"port": str}),
    "model": (ModelSwap, {"model": bytes, "error": str}),
}
_RECORD_TYPES = {event: (kind, ("time_s", *fields)) for kind, (event, fields) in _EVENTS.items()}


@dataclass(slots=True)
class Health:
    """The loop's counters, as they stood at this point of the log."""

    counters: Message


@dataclass(slots=True)
class Loss:
    """Records are missing here: the file is damaged, or the writer could not keep them."""

    records: int
    cause: str


Record = Event | Message | Health | Loss


def event_record(event: Event) -> Message:
    kind, fields = _RECORD_TYPES[type(event)]
    record = {"type": kind} | {name: getattr(event, name) for name in fields}
    if isinstance(event, Received) and event.late:
        record["late"] = True
    return record


class LogReader:
    """Streams a log. Damaged stretches are skipped and counted in `skipped_bytes`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path = Path(path)
        self.skipped_bytes = 0
        # The header is written twice, so one of the two is within this reach.
        reach_bytes = 2 * (MAX_BODY_BYTES + _READ_BYTES)
        self.header = next((batch[0] for batch in self._batches(reach_bytes) if batch), {})
        if self.header.get("type") != "header":
            with path.open("rb") as file:
                if file.read(len(SYNC)) != SYNC:
                    raise InputError(f"{path}: not a nextlook flight log")
            raise InputError(f"{path}: the flight log's header is damaged")
        if self.header.get("version") != FORMAT_VERSION:
            raise InputError(
                f"{path}: log format {self.header.get('version')!r} needs a newer nextlook"
            )

    def __iter__(self) -> Iterator[Event | Message]:
        """Events, and the advice that was given in flight as dictionaries."""
        return (record for record in self.records() if not isinstance(record, Health | Loss))

    def records(self) -> Iterator[Record]:
        """The same, with the health counters and the places where something is missing."""
        expected, cause = 0, "damage or a slow disk"
        for batch in self._batches():
            for message in batch:
                number = message.get("n", expected)
                if number != expected and type(number) is int:
                    yield Loss(max(number - expected, 0), cause)
                    expected = number
                kind, time_s = message.get("type"), message.get("time_s")
                expected += kind != "header"
                # Nearly every record is one of these, so they skip the table.
                if kind == "received" and type(time_s) is float and abs(time_s) < _MAX_TIME_S:
                    port, data = message.get("port"), message.get("data")
                    if type(port) is str and type(data) is bytes:
                        yield Received(time_s, port, data, "late" in message)
                        continue
                if kind == "samples_stopped":
                    yield Loss(0, cause := "the log's limit on disk")
                elif (record := self._record(str(kind), message)) is not None:
                    yield record

    def _record(self, kind: str, message: Message) -> Record | None:
        if kind in _EVENTS:
            event, fields = _EVENTS[kind]
            time_s = message.get("time_s")
            timed = isinstance(time_s, float) and abs(time_s) < _MAX_TIME_S
            if not (timed and all(type(message.get(name)) is fields[name] for name in fields)):
                raise InputError(f"{self.path}: a {kind!r} record is malformed")
            return event(time_s, *(message[name] for name in fields))
        if kind in ("advice", "health") and isinstance(body := message.get(kind), dict):
            return body if kind == "advice" else Health(body)
        if message.get("required"):
            raise InputError(f"{self.path}: {kind!r} records need a newer nextlook")
        return None

    def _batches(self, reach_bytes: float = float("inf")) -> Iterator[list[Message]]:
        deframer = Deframer(SYNC)
        with self.path.open("rb", buffering=0) as file:
            while deframer.skipped_bytes < reach_bytes and (data := file.read(_READ_BYTES)):
                yield deframer.feed(data)
        yield deframer.finish()
        self.skipped_bytes = deframer.skipped_bytes
