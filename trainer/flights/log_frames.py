"""A flight log's lines of advice, each with what the onboard pipeline saw in its frame."""

import itertools
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.advice import Advice, read_advice
from nextlook.onboard.core.adviser import Seen
from nextlook.onboard.logs.recording import launch_of, logged_model, logged_origin_s
from nextlook.onboard.logs.replay import Replay, in_flight_order, trusted_config


@dataclass(slots=True)
class Line:
    #: As given in flight, and as replayed. A damaged log may lack either.
    flown: Advice | None
    replayed: Advice | None
    #: By a device that stamps UTC if there is one, else by the computer that wrote the log.
    utc_s: float
    seen: Seen


class WatchedReplay(Replay):
    """Unless `judged`, it has no model, so that none can hide a look or guess its aspect."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        decoders: Collection[str] = (),
        *,
        judged: bool = False,
        earlier: Replay | None = None,
    ) -> None:
        log = LogReader(path)
        self._seen: dict[float, Seen] = {}
        config, model = trusted_config(log, decoders), logged_model(log) if judged else None
        super().__init__(log, config, model, earlier, watcher=self._seen.__setitem__, swaps=judged)
        self._host_offset_s = float(log.header["utc_s"])
        if (origin_s := logged_origin_s(log)) is not None and config.bench is None:
            self._host_offset_s -= log.header["monotonic_s"] - origin_s

    def lines(self) -> Iterator[Line]:
        for flown, replayed in self.pairs():
            time_s = next(filter(None, (replayed, flown)))["time_s"]
            utc_s = time_s + (self.utc_offset_s or self._host_offset_s)
            yield Line(
                flown and read_advice(flown), replayed, utc_s, self._seen.pop(time_s, Seen())
            )


def flight_lines(
    paths: Sequence[Path], decoders: Collection[str] = (), *, judged: bool = False
) -> Iterator[tuple[WatchedReplay, Line | None]]:
    """The lines in the files of one launch, in order. None comes at the end of each file."""
    logs = [LogReader(path) for path in dict.fromkeys(paths)]
    for log in logs:
        if launch_of(log) != launch_of(logs[0]):
            raise InputError(f"{log.path} and {logs[0].path} are different flights; give one")
    replay = None
    for log in in_flight_order(logs):
        replay = WatchedReplay(log.path, decoders, judged=judged, earlier=replay)
        yield from ((replay, line) for line in itertools.chain(replay.lines(), [None]))
