"""An autopilot on pymavlink with the unhelpful habits of ArduPilot and PX4 together.

It speaks MAVLink 1 until it hears 2. It streams slowly until asked, denies a rate over 0.8 of its
loop rate, and lets a ground station cut the rates again. Its servo mount obeys only whoever has
claimed it, and flags angles from the airframe as level. Without GPS it repeats its last position.
"""

import math
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as dialect
from scipy.spatial.transform import Rotation

from nextlook.onboard.base.advice import Advice, Aim
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.runtime.mavlink.whole_advice import MavlinkStation
from nextlook.trainer.world.devices import Device
from nextlook.trainer.world.vehicles import State

_SYSTEM = 7
# ArduPlane's and Rover's. ArduCopter's is 400 Hz.
_LOOP_HZ = 50.0
# Mission Planner asks for its own rates when it connects, and from time to time after.
_STATION_EVERY_S, _STATION_HZ = 30.0, 4.0
_POSES = dialect.MAVLINK_MSG_ID_ATTITUDE, dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT
_STREAMS = (
    *_POSES,
    dialect.MAVLINK_MSG_ID_SYSTEM_TIME,
    dialect.MAVLINK_MSG_ID_EKF_STATUS_REPORT,
    dialect.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS,
)
# Roll, pitch and yaw lock, with yaw from the nose, as ArduCopter 4.6 reports a servo mount.
_MOUNT_FLAGS = 60
_GOOD_ESTIMATE, _NO_POSITION = 0b11_0011_1111, 0b1010_0111
#: The simulated flight's time zero: 1 January 2027.
LAUNCH_UTC_S = 1_798_761_600.0


class Autopilot(Device):
    """It also plays the pilot, who reads the advice that comes down the telemetry link."""

    decoder = "mavlink"
    replies = True

    def __init__(self, rng: np.random.Generator, loop_hz: float = _LOOP_HZ) -> None:
        super().__init__(rng)
        #: Every message that came from the loop.
        self.heard: list[Any] = []
        #: The airframe's roll and pitch.
        self.lean_deg = 0.0, 0.0
        #: Where the mount was last told to point.
        self.aim: Aim | None = None
        self._loop_hz = loop_hz
        self._mav = dialect.MAVLink(None, _SYSTEM, dialect.MAV_COMP_ID_AUTOPILOT1)
        self._mav.robust_parsing = True
        self._station = MavlinkStation()
        self._last_fix: State | None = None
        self.reboot(0.0)

    def reboot(self, time_s: float) -> None:
        super().reboot(time_s)
        self._intervals_s = dict.fromkeys((dialect.MAVLINK_MSG_ID_HEARTBEAT, *_POSES), 1.0)
        self._due_s: dict[int, float] = {}
        self._station_due_s = time_s + _STATION_EVERY_S
        self._answers: list[Any] = []
        self._version_1 = True
        self._mount_owner: tuple[int, int] | None = None

    def send(self, time_s: float, state: State) -> bytes:
        if time_s >= self._station_due_s:
            self._station_due_s += _STATION_EVERY_S
            self._intervals_s |= dict.fromkeys(_POSES, 1 / _STATION_HZ)
        messages, self._answers = self._answers, []
        for message_id, interval_s in self._intervals_s.items():
            if time_s >= (due_s := self._due_s.get(message_id, time_s)):
                self._due_s[message_id] = max(due_s + interval_s, time_s)
                messages.append(self._message(message_id, time_s, state))
        return b"".join(
            each.pack(self._mav, self._version_1)
            for each in messages
            if each and not (self._version_1 and each.id > 255)
        )

    def hear(self, data: bytes) -> list[Advice]:
        for message in self._mav.parse_buffer(data) or []:
            self.heard.append(message)
            self._version_1 &= message.get_msgbuf()[0] == dialect.PROTOCOL_MARKER_V1
            if message.get_type() == "COMMAND_LONG" and message.target_system == _SYSTEM:
                sender = message.get_srcSystem(), message.get_srcComponent()
                accepted = self._obey(message, sender)
                result = dialect.MAV_RESULT_ACCEPTED if accepted else dialect.MAV_RESULT_DENIED
                answer = self._mav.command_ack_encode(message.command, result, 0, 0, *sender)
                self._answers.append(answer)
        lines = self._station.feed(data)
        # Once the loop drives the mount, the beam goes where the mount was told.
        for line in lines if self._mount_owner else ():
            line["antenna"] = line["antenna"] and self.aim
        return lines

    def _obey(self, command: Any, sender: tuple[int, int]) -> bool:
        if command.command == dialect.MAV_CMD_SET_MESSAGE_INTERVAL:
            message_id, interval_s = int(command.param1), command.param2 / 1e6
            if message_id not in _STREAMS or command.param2 < 1e6 / (0.8 * self._loop_hz):
                return False
            self._intervals_s[message_id] = interval_s
            self._due_s.pop(message_id, None)
        elif command.param7 != 1:
            return False
        elif command.command == dialect.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE:
            self._mount_owner = int(command.param1), int(command.param2)
        elif command.command == dialect.MAV_CMD_DO_GIMBAL_MANAGER_PITCHYAW:
            over_earth = int(command.param5) & dialect.GIMBAL_MANAGER_FLAGS_YAW_LOCK
            if sender != self._mount_owner or not over_earth or abs(command.param2) > 180:
                return False
            self.aim = {"azimuth_deg": command.param2 % 360, "depression_deg": -command.param1}
        else:
            return False
        return True

    def _message(self, message_id: int, time_s: float, state: State) -> Any:
        mav, boot_ms = self._mav, round(1e3 * (self.boot_s + time_s)) % 2**32
        match message_id:
            case dialect.MAVLINK_MSG_ID_HEARTBEAT:
                kind = dialect.MAV_TYPE_QUADROTOR, dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
                health = dialect.MAV_STATE_ACTIVE if self.has_fix else dialect.MAV_STATE_CRITICAL
                return mav.heartbeat_encode(*kind, 0, 0, health)
            case dialect.MAVLINK_MSG_ID_EKF_STATUS_REPORT:
                flags = _GOOD_ESTIMATE if self.has_fix else _NO_POSITION
                return mav.ekf_status_report_encode(flags, 0, 0, 0, 0, 0)
            case dialect.MAVLINK_MSG_ID_SYSTEM_TIME:
                return mav.system_time_encode(round(1e6 * (LAUNCH_UTC_S + time_s)), boot_ms)
            case dialect.MAVLINK_MSG_ID_ATTITUDE:
                angles_deg = *self.lean_deg, signed_deg(self.compass_deg(state))
                return mav.attitude_encode(boot_ms, *map(math.radians, angles_deg), 0, 0, 0)
            case dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT:
                return self._position(boot_ms, state)
        return self._mount(boot_ms, state)

    def _position(self, boot_ms: int, state: State) -> Any:
        if self.has_fix:
            self._last_fix = state
        fix = self._last_fix
        place = [round(1e7 * each) for each in fix.place] if fix else [0, 0]
        altitudes = [round(1e3 * (fix or state).alt_m), round(1e3 * state.alt_m)]
        speeds_mps = np.array([state.velocity_mps.real, state.velocity_mps.imag, -state.up_mps])
        if not self.has_fix:
            speeds_mps += self.rng.normal(0, 0.3, 3)
        speeds = [round(100 * each) for each in speeds_mps.tolist()]
        return self._mav.global_position_int_encode(boot_ms, *place, *altitudes, *speeds, 65535)

    def _mount(self, boot_ms: int, state: State) -> Any:
        """Until it is told otherwise, the mount holds a camera's view: ahead and 20° down."""
        aim = self.aim or {"azimuth_deg": state.heading_deg, "depression_deg": 20.0}
        beam = Rotation.from_euler("ZY", [aim["azimuth_deg"], -(aim["depression_deg"] or 0)], True)
        airframe = Rotation.from_euler("xyz", [*self.lean_deg, state.heading_deg], True)
        x, y, z, w = (airframe.inv() * beam).as_quat()
        rates = math.nan, math.nan, math.nan
        return self._mav.gimbal_device_attitude_status_encode(
            0, 0, boot_ms, _MOUNT_FLAGS, (w, x, y, z), *rates, 0, math.nan, math.nan, 1
        )
