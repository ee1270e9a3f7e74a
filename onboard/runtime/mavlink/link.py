"""nextlook as a MAVLink onboard component. It asks for data and reports, and never steers."""

from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface.devices.mavlink import MavlinkDecoder
from nextlook.firmware_iface.devices.mavlink_packets import pack
from nextlook.onboard.base.advice import Advice, Setup
from nextlook.onboard.runtime.downlink import Downlink
from nextlook.onboard.runtime.mavlink import whole_advice
from nextlook.onboard.runtime.mavlink.gimbal import GimbalPointer
from nextlook.onboard.runtime.mavlink.streams import StreamRequests
from nextlook.onboard.runtime.mavlink.summary import Summary
from nextlook.onboard.runtime.outputs import Output, Send

# Once a second, but a little early, or ticks that fall just short would stretch the interval.
_BEAT_S = 0.9
# The link is taken to end in a 57,600 baud radio that the autopilot's own telemetry half fills.
# Whole lines get a fifth of it, and each takes at most 0.15 s on the air.
_ADVICE_BYTES_PER_S = 1100
_ADVICE_BYTES = 3 * whole_advice.PART_BYTES


class MavlinkLink(Output):
    """`decoder` reads the same port, if anything does. Without a `setup`, no advice is reported."""

    def __init__(
        self,
        send: Send,
        decoder: MavlinkDecoder | None,
        *,
        setup: Setup | None,
        system: int = 1,
        pointer: GimbalPointer | None = None,
    ) -> None:
        super().__init__(send)
        self._decoder = decoder
        self._pointer = pointer
        self._downlink = setup and Downlink(
            whole_advice.deflate, setup, _ADVICE_BYTES_PER_S, _ADVICE_BYTES
        )
        self._streams, self._summary = StreamRequests(), Summary()
        self._mav = dialect.MAVLink(None, system, dialect.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._start_s: float | None = None
        self._now_s = self._beat_due_s = self._report_due_s = 0.0
        self._latest: Advice | None = None
        self._unreported = False
        self._lines = 0

    def advise(self, advice: Advice) -> None:
        messages = self._summary.warnings(self._now_s, advice) if self._downlink else []
        vehicle = self._decoder and self._decoder.vehicle
        if self._pointer and vehicle and advice["antenna"]:
            messages += self._pointer.point(self._now_s, vehicle, advice["antenna"])
        if self._downlink:
            # The summary waits for a tick, since autopilots drop part of a long burst.
            self._latest, self._unreported = advice, True
            if data := self._downlink.carry(advice):
                self._lines += 1
                messages += whole_advice.parts(self._lines, data)
        self._send(messages)

    def tick(self, time_s: float) -> None:
        self._start_s = time_s if self._start_s is None else self._start_s
        self._now_s = now_s = time_s - self._start_s
        messages = []
        if now_s >= self._beat_due_s:
            self._beat_due_s = now_s + _BEAT_S
            kind = dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_AUTOPILOT_INVALID
            messages.append(self._mav.heartbeat_encode(*kind, 0, 0, dialect.MAV_STATE_ACTIVE))
        if self._decoder is not None:
            messages += self._answers(self._decoder)
        if self._latest is not None and now_s >= self._report_due_s:
            refused = self._pointer is not None and self._pointer.refused
            trouble = "the autopilot refuses to point the gimbal" if refused else None
            messages += self._summary.texts(now_s, self._latest, trouble)
            if self._unreported:
                messages += self._summary.numbers(now_s, self._latest)
                self._unreported, self._report_due_s = False, now_s + _BEAT_S
        self._send(messages)

    def _answers(self, decoder: MavlinkDecoder) -> list[Any]:
        while decoder.answered:
            command, result = decoder.answered.popleft()
            if command == dialect.MAV_CMD_SET_MESSAGE_INTERVAL:
                self._streams.answered(result)
            elif command == dialect.MAV_CMD_DO_GIMBAL_MANAGER_PITCHYAW and self._pointer:
                self._pointer.answered(result)
        messages = []
        while decoder.commanded:
            sender, command, result = decoder.commanded.popleft()
            messages.append(self._mav.command_ack_encode(command, result, 0, 0, *sender))
        if decoder.vehicle is not None:
            messages += self._streams.due(self._now_s, decoder.vehicle, decoder.heard)
        return messages

    def _send(self, messages: list[Any]) -> None:
        """Always in MAVLink 2: older PX4 speaks version 1, with no gimbal, until it hears 2."""
        if self._decoder is not None and self._decoder.vehicle is not None:
            self._mav.srcSystem = self._decoder.vehicle[0]
        if messages:
            self.send(pack(self._mav, messages))
