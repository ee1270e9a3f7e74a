"""A recorded flight, as the page would have shown it at any time."""

import bisect
import json
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.framing import Message
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.writing import json_line
from nextlook.onboard.commands.inspect import is_log
from nextlook.onboard.core.intake import SILENT_FRAMES
from nextlook.onboard.runtime.downlink import setup_of
from nextlook.trainer.console.alerts import alert
from nextlook.trainer.console.board import Board, Scene
from nextlook.trainer.console.live import Receiver
from nextlook.trainer.flights.flown import flown_lines

Told = tuple[Advice, Message | None]

_READ_BYTES = 2**16
_EXPIRED = alert("stop", "The advice has expired", "The log holds no line for this moment.")


class PastFlight:
    """Holds each line's scene compressed, which is a few kilobytes even with 50 contacts."""

    def __init__(self, lines: Iterable[Told], name: str) -> None:
        self._times_s: list[float] = []
        self._scenes: list[bytes] = []
        # The same in every scene, and large if it has a detailed flight area.
        self._setup: Scene | None = None
        board = Board()
        for advice, health in lines:
            if board.take(advice, health):
                if board.launch:
                    raise InputError(f"{name}: holds more than one launch; give one")
                scene, self._setup = board.scene | {"setup": None}, board.scene["setup"]
                # A frame's time can lie just before that of the line before it.
                self._times_s.append(max([board.scene["time_s"], *self._times_s[-1:]]))
                self._scenes.append(zlib.compress(json_line(scene).encode(), 1))
        if not self._scenes:
            raise InputError(f"{name}: holds no advice; give a flight log, or advice as JSON lines")

    def scene_at(self, time_s: float) -> Scene:
        time_s = min(max(time_s, self._times_s[0]), self._times_s[-1])
        # A slider's value comes back as a decimal, which may fall just short of a line's time.
        index = bisect.bisect_right(self._times_s, time_s + 1e-6) - 1
        scene: Scene = json.loads(zlib.decompress(self._scenes[index]))
        return scene | {
            "log": {"from_s": self._times_s[0], "to_s": self._times_s[-1]},
            "setup": self._setup,
            "left_s": scene["expires_s"] - time_s,
            "lapse": _EXPIRED,
        }


def read_past_flight(paths: Sequence[Path], decoders: Collection[str] = ()) -> PastFlight:
    """The files of one flight log, or a capture of what a link carried."""
    lines = _logged(paths, decoders) if is_log(paths[0]) else _captured(paths)
    return PastFlight(lines, str(paths[0]))


def _logged(paths: Sequence[Path], decoders: Collection[str]) -> Iterator[Told]:
    lines = ((replay, advice) for replay, advice in flown_lines(paths, decoders) if advice)
    for count, (replay, advice) in enumerate(lines):
        if not count:
            advice["setup"] = setup_of(replay.config)
        # The oldest logs do not say.
        life_s = SILENT_FRAMES * replay.config.radar.frame_interval_s
        advice["expires_s"] = advice["expires_s"] or advice["time_s"] + life_s
        yield advice, replay.health.counters if replay.health else None


def _captured(paths: Sequence[Path]) -> Iterator[Told]:
    receiver = Receiver()
    for path in paths:
        with path.open("rb") as file:
            while data := file.read(_READ_BYTES):
                yield from ((advice, receiver.health) for advice in receiver.feed(data))
        yield from ((advice, receiver.health) for advice in receiver.feed(b"\n"))
