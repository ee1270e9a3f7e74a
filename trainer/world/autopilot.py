"""An autopilot on pymavlink that, like real ones, streams only what it has been asked for."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.onboard.base.advice import Advice, read_advice
from nextlook.onboard.base.angles import signed_deg
from nextlook.trainer.world.devices import Device
from nextlook.trainer.world.vehicles import State

_SYSTEM = 7


class Autopilot(Device):
    """It also plays the pilot, who reads the advice off a ground station."""

    decoder = "mavlink"
    replies = True

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        #: Every message that came from the loop.
        self.heard: list[Any] = []
        self._mav = dialect.MAVLink(None, _SYSTEM, dialect.MAV_COMP_ID_AUTOPILOT1)
        self._mav.robust_parsing = True
        self._values: defaultdict[str, float | None] = defaultdict(lambda: None)
        self._text = ""
        self.reboot(0.0)

    def reboot(self, time_s: float) -> None:
        super().reboot(time_s)
        self._intervals_s = {dialect.MAVLINK_MSG_ID_HEARTBEAT: 1.0}
        self._due_s: dict[int, float] = {}

    def send(self, time_s: float, state: State) -> bytes:
        packets = []
        for message_id, interval_s in self._intervals_s.items():
            if time_s >= self._due_s.get(message_id, 0.0):
                self._due_s[message_id] = time_s + 0.95 * interval_s
                boot_ms = round(1e3 * (self.boot_s + time_s)) % 2**32
                if message := self._message(message_id, boot_ms, state):
                    packets.append(message.pack(self._mav))
        return b"".join(packets)

    def hear(self, data: bytes) -> list[Advice]:
        advice = []
        for message in self._mav.parse_buffer(data) or []:
            self.heard.append(message)
            kind = message.get_type()
            if kind == "COMMAND_LONG" and message.target_system == _SYSTEM:
                if message.command == dialect.MAV_CMD_SET_MESSAGE_INTERVAL:
                    self._intervals_s[int(message.param1)] = message.param2 / 1e6
            elif kind == "STATUSTEXT":
                self._text = message.text
            elif kind == "NAMED_VALUE_FLOAT":
                self._values[message.name] = None if message.value == -1 else message.value
                if message.name == "NL_ANT_DEP":
                    advice.append(self._advice())
        return advice

    def _message(self, message_id: int, boot_ms: int, state: State) -> Any:
        if message_id == dialect.MAVLINK_MSG_ID_HEARTBEAT:
            kind = dialect.MAV_TYPE_QUADROTOR, dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
            return self._mav.heartbeat_encode(*kind, 0, 0, dialect.MAV_STATE_ACTIVE)
        if message_id == dialect.MAVLINK_MSG_ID_ATTITUDE:
            yaw_rad = math.radians(signed_deg(self.compass_deg(state)))
            return self._mav.attitude_encode(boot_ms, 0, 0, yaw_rad, 0, 0, 0)
        if message_id == dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT and self.has_fix:
            place = [round(1e7 * each) for each in state.place] + [round(1e3 * state.alt_m)] * 2
            speeds_mps = state.velocity_mps.real, state.velocity_mps.imag, -state.up_mps
            speeds = [round(100 * each) for each in speeds_mps]
            return self._mav.global_position_int_encode(boot_ms, *place, *speeds, 65535)
        return None

    def _advice(self) -> Advice:
        values = self._values
        advice: dict[str, Any] = {
            "status": "ok" if values["NL_PROB"] else self._text.removeprefix("NL ")
        }
        if self._text.startswith("NL decided "):
            advice["decision"] = self._text.removeprefix("NL decided ")
        if values["NL_COURSE"] is not None:
            names = {"course_deg": "NL_COURSE", "distance_m": "NL_DIST", "alt_m": "NL_ALT"}
            advice["viewpoint"] = {key: values[name] for key, name in names.items()}
        if values["NL_ANT_AZ"] is not None:
            advice["antenna"] = {
                "azimuth_deg": values["NL_ANT_AZ"],
                "depression_deg": values["NL_ANT_DEP"],
            }
        return read_advice(advice)
