"""nextlook as a MAVLink onboard component. It asks for data and reports; it never commands."""

from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface.devices.mavlink import MavlinkDecoder
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.status import FAULTS, Status
from nextlook.onboard.runtime.outputs import Output, Send

_HEARTBEAT_S = 1.0
_REQUEST_S = 2.0
# A report is at most 300 bytes, a twentieth of what a 57,600 baud radio carries in this time.
_REPORT_S = 1.0
# Ground stations read text aloud, so it is repeated seldom.
_TEXT_REPEAT_S = 10.0
_TEXT_BYTES = 50
_INTERVALS_US = {
    dialect.MAVLINK_MSG_ID_ATTITUDE: 17_241,
    dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 100_000,
    dialect.MAVLINK_MSG_ID_SYSTEM_TIME: 1_000_000,
    dialect.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: 100_000,
    dialect.MAVLINK_MSG_ID_AIS_VESSEL: 1_000_000,
}
_ESSENTIAL = (dialect.MAVLINK_MSG_ID_ATTITUDE, dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT)


class MavlinkLink(Output):
    """`decoder` reads the same port, if anything does. Without `reports`, it only asks for data."""

    def __init__(
        self, send: Send, decoder: MavlinkDecoder | None, *, reports: bool, system: int
    ) -> None:
        super().__init__(send)
        self._decoder = decoder
        self._reports = reports
        self._mav = dialect.MAVLink(None, system, dialect.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._start_s: float | None = None
        self._now_s = 0.0
        self._due_s = dict.fromkeys(("heartbeat", "request", "report", "text"), 0.0)
        self._counts: dict[int, int] = {}
        self._unsent: Advice | None = None
        self._news: object = None

    def advise(self, advice: Advice) -> None:
        if self._reports:
            self._unsent = advice
            self._send(self._report())

    def tick(self, time_s: float) -> None:
        self._start_s = time_s if self._start_s is None else self._start_s
        self._now_s = time_s - self._start_s
        messages = []
        if self._is_due("heartbeat", _HEARTBEAT_S):
            kind = dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_AUTOPILOT_INVALID
            messages.append(self._mav.heartbeat_encode(*kind, 0, 0, dialect.MAV_STATE_ACTIVE))
        if self._decoder is not None:
            messages += self._requests(self._decoder)
            while self._decoder.commanded:
                sender, _, result = self._decoder.commanded.popleft()
                messages.append(
                    self._mav.command_ack_encode(dialect.MAV_CMD_USER_1, result, 0, 0, *sender)
                )
        self._send(messages + self._report())

    def _is_due(self, name: str, interval_s: float) -> bool:
        due = self._now_s >= self._due_s[name]
        if due:
            # A little early, or ticks that fall just short would stretch the interval.
            self._due_s[name] = self._now_s + 0.9 * interval_s
        return due

    def _requests(self, decoder: MavlinkDecoder) -> list[Any]:
        """Asks until the streams come, and again when they stop, as they do at a reboot."""
        if decoder.vehicle is None or not self._is_due("request", _REQUEST_S):
            return []
        before, self._counts = self._counts, {each: decoder.heard[each] for each in _ESSENTIAL}
        if before and all(self._counts[each] > before[each] for each in _ESSENTIAL):
            return []
        command = *decoder.vehicle, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, 0
        return [
            self._mav.command_long_encode(*command, message_id, interval_us, 0, 0, 0, 0, 0)
            for message_id, interval_us in _INTERVALS_US.items()
        ]

    def _report(self) -> list[Any]:
        advice = self._unsent
        if advice is None or not self._is_due("report", _REPORT_S):
            return []
        self._unsent = None
        messages = []
        news = advice["status"], advice["decision"], advice["plan"]
        if news != self._news:
            self._news, self._due_s["text"] = news, 0.0
        if self._is_due("text", _TEXT_REPEAT_S):
            fault = advice["status"] in FAULTS
            severity = dialect.MAV_SEVERITY_WARNING if fault else dialect.MAV_SEVERITY_NOTICE
            messages.append(self._mav.statustext_encode(severity, _text(advice)))
        boot_ms = round(self._now_s * 1e3) % 2**32
        values = _values(advice).items()
        return messages + [self._mav.named_value_float_encode(boot_ms, *each) for each in values]

    def _send(self, messages: list[Any]) -> None:
        decoder, packets = self._decoder, []
        if decoder is not None and decoder.vehicle is not None:
            self._mav.srcSystem = decoder.vehicle[0]
        for message in messages:
            packets.append(message.pack(self._mav))
            self._mav.seq = (self._mav.seq + 1) % 256
        if packets:
            self.send(b"".join(packets))


def _values(advice: Advice) -> dict[bytes, float]:
    """A ground station shows the last value for ever, so −1 replaces one that no longer holds."""
    viewpoint, antenna = advice["viewpoint"], advice["antenna"]
    decision, probabilities = advice["decision"], advice["probabilities"] or {}
    values = {
        b"NL_PROB": probabilities.get(advice["label"] or ""),
        b"NL_CLASS": [*probabilities, decision].index(decision) if decision else None,
        b"NL_ASPECT": advice["next_aspect_deg"],
        b"NL_COURSE": viewpoint["course_deg"] if viewpoint else None,
        b"NL_DIST": viewpoint["distance_m"] if viewpoint else None,
        b"NL_ALT": viewpoint["alt_m"] if viewpoint else None,
        b"NL_ANT_AZ": antenna["azimuth_deg"] if antenna else None,
        b"NL_ANT_DEP": antenna["depression_deg"] if antenna else None,
    }
    return {name: -1.0 if value is None else value for name, value in values.items()}


def _text(advice: Advice) -> bytes:
    head, name, tail = "NL ", str(advice["status"]), ""
    if advice["decision"] is not None:
        head, name = "NL decided ", advice["decision"]
    elif advice["status"] == Status.OK and advice["label"] and advice["probabilities"]:
        name, tail = advice["label"], f" {advice['probabilities'][advice['label']]:.0%}"
    if advice["next_aspect_deg"] is not None:
        tail += f" aspect {advice['next_aspect_deg']:03.0f}"
    if viewpoint := advice["viewpoint"]:
        tail += f" fly {viewpoint['course_deg']:03.0f} {viewpoint['distance_m']:.0f}m"
    elif advice["plan"] not in (None, "decided", "fly"):
        tail += f" {advice['plan']}"
    text: str = head + name[: _TEXT_BYTES - len(head + tail)] + tail
    return text.encode("ascii", "replace")
