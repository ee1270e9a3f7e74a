"""A link to a loop in flight: what it has said, how long that holds, and orders for it."""

import importlib.util
import math

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Event, Gap, Received, Reopened
from nextlook.firmware_iface.framing import Message
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.runtime.ground_station import GROUND_STATIONS
from nextlook.onboard.runtime.outputs import Send
from nextlook.trainer.console.alerts import Alert, alert
from nextlook.trainer.console.board import ANSWER_SHOWN_S, BLANK_SCENE, Board, Scene, answer

# Ten times the drift between two poor crystals.
_DRIFT = 1e-3
# The loop replaces every line by the time it expires. Beyond this, the next is not merely slow.
_GRACE_S = 1.0
# Longer than the gap between the heartbeats of a MAVLink link.
_QUIET_S = 2.0
_BY_EYE = "Do not follow this page. Keep clear of boats by eye"


class Receiver:
    """Tries every format until one gives advice, and then keeps to that one."""

    def __init__(self, format_name: str | None = None) -> None:
        self._stations = [
            make()
            for name, make in GROUND_STATIONS.items()
            if name == format_name or (not format_name and _is_installed(name))
        ]
        self._sure = format_name is not None

    @property
    def health(self) -> Message | None:
        return self._stations[0].health

    def feed(self, data: bytes) -> list[Advice]:
        for station in self._stations:
            if lines := station.feed(data):
                self._stations, self._sure = [station], True
                return lines
        return []

    def hello(self) -> bytes:
        """A loop that listens on UDP sends nothing until it has been spoken to."""
        return self._stations[0].hello() if self._sure else b"\n"

    def command(self, line: str) -> bytes:
        return self._stations[0].command(line)


def _is_installed(format_name: str) -> bool:
    return format_name != "mavlink" or importlib.util.find_spec("pymavlink") is not None


class Live:
    """Takes a port's events, and gives the scene at any moment of the same clock. It does no I/O.

    The loop's clock is set by the line that came soonest after its own time. A line that has waited
    in a radio's queue is therefore known to be old, though it has only just arrived.
    """

    def __init__(self, name: str, send: Send | None, format_name: str | None = None) -> None:
        self._name = name
        self._send = send
        self._receiver = Receiver(format_name)
        self._board = Board()
        self._unplugged = False
        self._bytes_s = self._line_s = -math.inf
        self._offset_s = math.inf
        #: The latest order that has had no reply, and when it went.
        self._waiting: tuple[str, float] | None = None

    def take(self, event: Event) -> bool:
        """Whether the page has something new to show. A tick sends the link's greeting."""
        if isinstance(event, Received):
            self._bytes_s = event.time_s
            taken = [self._advise(each, event.time_s) for each in self._receiver.feed(event.data)]
            return any(taken)
        if isinstance(event, Gap | Reopened):
            self._unplugged = isinstance(event, Gap) and event.cause == "disconnected"
            return True
        if self._send and (hello := self._receiver.hello()):
            self._send(hello)
        return False

    def order(self, line: str, now_s: float) -> None:
        """Raises InputError if it is no command, or cannot be sent."""
        if self._send is None:
            raise InputError("this source cannot carry orders back")
        if self._unplugged or self._board.scene is BLANK_SCENE:
            raise InputError("there is no link to the aircraft")
        self._send(self._receiver.command(line))
        self._waiting = line, now_s

    def scene_at(self, now_s: float) -> Scene:
        scene = self._board.scene
        heard = scene is not BLANK_SCENE
        left_s = scene["expires_s"] + self._offset_s - now_s if heard else 0.0
        scene = scene | {"left_s": 0.0 if self._unplugged else left_s}
        scene["lapse"] = self._lapse(now_s) if heard else self._unheard(now_s)
        if now_s > self._line_s + ANSWER_SHOWN_S:
            scene["answer"] = None
        if self._waiting:
            line, sent_s = self._waiting
            overdue_s = now_s - sent_s - scene["life_s"] - _GRACE_S
            if overdue_s < 0:
                scene["answer"] = answer("note", f"Sent “{line}”. Waiting for the aircraft…")
            elif overdue_s < 3 * ANSWER_SHOWN_S:
                remedy = "Try again. The aircraft obeys only if this link is one of its [inputs]."
                scene["answer"] = answer("stop", f"No answer to “{line}”. {remedy}")
        return scene

    def _advise(self, advice: Advice, now_s: float) -> bool:
        board = self._board
        launch, replies = board.launch, board.replies
        if not board.take(advice, self._receiver.health):
            return False
        if board.launch != launch:
            self._offset_s = math.inf
        elif board.replies != replies:
            self._waiting = None
        time_s = board.scene["time_s"]
        self._offset_s = min(self._offset_s + _DRIFT * (now_s - self._line_s), now_s - time_s)
        self._line_s = now_s
        return True

    def _unheard(self, now_s: float) -> Alert:
        if self._unplugged:
            return self._lapse(now_s)
        if now_s - self._bytes_s > _QUIET_S:
            remedy = f"Nothing has come from {self._name}. Is nextlook run sending to it?"
            return alert("stop", "Waiting for the aircraft", remedy)
        remedy = "Check the baud rate, and that the aircraft has an [outputs] table for this link."
        if not _is_installed("mavlink"):
            remedy += " MAVLink needs the devices extra here."
        return alert("stop", "Data is coming, but no advice", remedy)

    def _lapse(self, now_s: float) -> Alert:
        """What to say once the advice no longer holds."""
        if self._unplugged:
            remedy = f"{_BY_EYE}, and check {self._name}. It is being tried again."
            return alert("stop", "The link is down", remedy)
        waited_s = now_s - self._line_s
        if waited_s <= self._board.scene["life_s"] + _GRACE_S:
            behind_s = self._line_s - self._offset_s - self._board.scene["time_s"]
            if behind_s < _GRACE_S:
                return alert("stop", "The advice has expired", f"{_BY_EYE} until the next comes.")
            remedy = f"{_BY_EYE}. The link is too slow for what is sent over it."
            return alert("stop", f"Advice arrives {behind_s:.0f} s late", remedy)
        if now_s - self._bytes_s <= _QUIET_S:
            remedy = f"{_BY_EYE}. The link carries data, so check that nextlook run is running."
            return alert("stop", f"No advice for {waited_s:.0f} s", remedy)
        remedy = f"{_BY_EYE}, and check the radio."
        return alert("stop", f"The link has been silent for {waited_s:.0f} s", remedy)
