"""Points the antenna's gimbal through the autopilot's gimbal manager.

DO_GIMBAL_MANAGER_PITCHYAW reaches only the gimbal, on ArduPilot and on PX4. A region of interest
or DO_MOUNT_CONTROL turns an ArduCopter whose mount cannot pan, so those are never sent.
"""

import math
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface.devices.mavlink_packets import Sender
from nextlook.onboard.base.advice import Aim
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.dsp.radar import Calibration

# All three angles are over the earth. PX4 takes an axis that is not locked from the airframe.
_FLAGS = (
    dialect.GIMBAL_MANAGER_FLAGS_ROLL_LOCK
    | dialect.GIMBAL_MANAGER_FLAGS_PITCH_LOCK
    | dialect.GIMBAL_MANAGER_FLAGS_YAW_LOCK
)
_UNCHANGED = -1
# Whoever has taken the gimbal from us keeps it this long before we ask for it back.
_RECLAIM_S = 5.0


class GimbalPointer:
    def __init__(self, gimbal_id: int, calibration: Calibration) -> None:
        #: Whether the manager refused the latest angles.
        self.refused = False
        self._gimbal_id = gimbal_id
        self._calibration = calibration
        self._claimed_s = -math.inf
        self._obeyed = False
        self._pitch_deg = 0.0

    def answered(self, result: int) -> None:
        self._obeyed = result == dialect.MAV_RESULT_ACCEPTED
        self.refused = not self._obeyed

    def point(self, now_s: float, vehicle: Sender, aim: Aim) -> list[Any]:
        commands: list[tuple[int, tuple[float, ...]]] = []
        # PX4 obeys only the component that it has been told is in control.
        if not self._obeyed and now_s - self._claimed_s >= _RECLAIM_S:
            self._claimed_s = now_s
            us = vehicle[0], dialect.MAV_COMP_ID_ONBOARD_COMPUTER
            claim = *us, _UNCHANGED, _UNCHANGED, 0, 0
            commands.append((dialect.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE, claim))
        elif self._obeyed:
            self._claimed_s = now_s
        # Advice gives the beam's angles, which are the gimbal's plus the calibration.
        if aim["depression_deg"] is not None:
            self._pitch_deg = self._calibration.depression_offset_deg - aim["depression_deg"]
        yaw_deg = signed_deg(aim["azimuth_deg"] - self._calibration.azimuth_offset_deg)
        angles = self._pitch_deg, yaw_deg, math.nan, math.nan, _FLAGS, 0
        commands.append((dialect.MAV_CMD_DO_GIMBAL_MANAGER_PITCHYAW, angles))
        return [
            dialect.MAVLink_command_long_message(*vehicle, command, 0, *numbers, self._gimbal_id)
            for command, numbers in commands
        ]
