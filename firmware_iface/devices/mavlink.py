"""An autopilot's MAVLink messages as samples, live or from a .tlog."""

import math
from collections import Counter, deque

from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface.devices import mavlink_commands, options, values
from nextlook.firmware_iface.devices.mavlink_packets import Fields, MavlinkPackets, Sender
from nextlook.firmware_iface.samples import ClockMark, FixState, Gimbal, Sample

_GROUND_STATION_SYSTEM = 255
# Some of these name an autopilot in their heartbeat, and some send an ATTITUDE of their own.
_NOT_VEHICLES = {
    dialect.MAV_TYPE_ADSB,
    dialect.MAV_TYPE_ANTENNA_TRACKER,
    dialect.MAV_TYPE_CAMERA,
    dialect.MAV_TYPE_GCS,
    dialect.MAV_TYPE_GIMBAL,
    dialect.MAV_TYPE_ONBOARD_CONTROLLER,
}
_FAILSAFE_STATES = {
    dialect.MAV_STATE_CRITICAL,
    dialect.MAV_STATE_EMERGENCY,
    dialect.MAV_STATE_FLIGHT_TERMINATION,
}
# The estimator reports twice a second, so its word is stale after this many heartbeats without.
_ESTIMATOR_BEATS = 3
# More than can come between two ticks of the loop, which empties the queues.
_MAX_QUEUED = 32
# These come from ground stations, whichever system is followed.
_COMMAND_IDS = (dialect.MAVLINK_MSG_ID_COMMAND_INT, dialect.MAVLINK_MSG_ID_COMMAND_LONG)


class MavlinkDecoder(MavlinkPackets):
    """Follows one vehicle: the first autopilot heard, unless the options name another sender."""

    def __init__(self, *, system: int | None = None, component: int | None = None) -> None:
        super().__init__(
            {
                dialect.MAVLINK_MSG_ID_HEARTBEAT: self._read_heartbeat,
                dialect.MAVLINK_MSG_ID_ATTITUDE: self._read_attitude,
                dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: self._read_position,
                dialect.MAVLINK_MSG_ID_SYSTEM_TIME: self._read_time,
                dialect.MAVLINK_MSG_ID_EKF_STATUS_REPORT: self._read_ardupilot_estimator,
                dialect.MAVLINK_MSG_ID_ESTIMATOR_STATUS: self._read_px4_estimator,
                dialect.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: self._read_gimbal,
                dialect.MAVLINK_MSG_ID_AIS_VESSEL: self._read_vessel,
                dialect.MAVLINK_MSG_ID_COMMAND_INT: self._read_command_int,
                dialect.MAVLINK_MSG_ID_COMMAND_LONG: self._read_command_long,
                dialect.MAVLINK_MSG_ID_COMMAND_ACK: self._read_acknowledgement,
            }
        )
        self._system = None if system is None else options.whole("system", system, 1, 255)
        self._component = (
            None if component is None else options.whole("component", component, 0, 255)
        )
        #: The system and component being followed, once known.
        self.vehicle: Sender | None = None
        if system is not None and component is not None:
            self.vehicle = (system, component)
        #: For whoever answers on the same port. The count of the vehicle's messages, by id.
        self.heard: Counter[int] = Counter()
        #: The sender, command and MAV_RESULT of each command to us that awaits its answer.
        self.commanded: deque[tuple[Sender, int, int]] = deque(maxlen=_MAX_QUEUED)
        #: The command and MAV_RESULT of each of the vehicle's answers to us.
        self.answered: deque[tuple[int, int]] = deque(maxlen=_MAX_QUEUED)
        self._other_systems: set[int] = set()
        self._fix_state = FixState()
        self._failsafe = False
        self._estimator_is_sure: bool | None = None
        self._beats_without_estimator = 0

    def _dispatch(self, message_id: int, sender: Sender, fields: Fields) -> list[Sample]:
        if self._system not in (None, sender[0]) and message_id not in _COMMAND_IDS:
            return []
        samples = self._readers[message_id](sender, fields)
        if sender == self.vehicle:
            self.heard[message_id] += 1
        return samples

    def _read_heartbeat(self, sender: Sender, fields: Fields) -> list[Sample]:
        _, kind, autopilot, _, state, *_ = fields
        system, component = sender
        if self._component is not None:
            self._follows(sender)
        elif autopilot != dialect.MAV_AUTOPILOT_INVALID and kind not in _NOT_VEHICLES:
            self.vehicle = self.vehicle or sender
        elif component == dialect.MAV_COMP_ID_AUTOPILOT1:
            self._other_systems.add(system)
            if self.vehicle == sender:
                self.vehicle = None
        if sender != self.vehicle:
            return []
        self._failsafe = state in _FAILSAFE_STATES
        self._beats_without_estimator += 1
        if self._beats_without_estimator > _ESTIMATOR_BEATS:
            self._estimator_is_sure = None
        return self._changed_fix_state()

    def _follows(self, sender: Sender) -> bool:
        """Whether this is the vehicle. The component number decides until a heartbeat comes."""
        if self.vehicle is None:
            system, component = sender
            is_autopilot = (
                component == dialect.MAV_COMP_ID_AUTOPILOT1
                and system != _GROUND_STATION_SYSTEM
                and system not in self._other_systems
            )
            if is_autopilot if self._component is None else component == self._component:
                self.vehicle = sender
        return sender == self.vehicle

    def _read_attitude(self, sender: Sender, fields: Fields) -> list[Sample]:
        if not self._follows(sender):
            return []
        boot_ms, roll, pitch, yaw, *_ = fields
        degrees = math.degrees
        return values.attitude(boot_ms / 1e3, degrees(roll), degrees(pitch), degrees(yaw), "true")

    def _read_position(self, sender: Sender, fields: Fields) -> list[Sample]:
        if not self._follows(sender):
            return []
        boot_ms, lat, lon, alt_mm, _, north_cmps, east_cmps, down_cmps, *_ = fields
        velocity_mps = (north_cmps / 100, east_cmps / 100, -down_cmps / 100)
        return values.position(boot_ms / 1e3, lat / 1e7, lon / 1e7, alt_mm / 1e3, velocity_mps)

    def _read_time(self, sender: Sender, fields: Fields) -> list[Sample]:
        if sender != self.vehicle:
            return []
        unix_us, boot_ms, *_ = fields
        return [ClockMark(time_s=boot_ms / 1e3, utc_s=values.utc_s(unix_us / 1e6))]

    def _read_ardupilot_estimator(self, sender: Sender, fields: Fields) -> list[Sample]:
        doubts = dialect.EKF_GPS_GLITCHING | dialect.EKF_UNINITIALIZED
        return self._read_estimator(sender, fields[5], doubts)

    def _read_px4_estimator(self, sender: Sender, fields: Fields) -> list[Sample]:
        # PX4 flags a glitch for one rejected fix, and a constant position whenever it is at rest.
        return self._read_estimator(sender, fields[9], 0)

    def _read_estimator(self, sender: Sender, flags: int, doubts: int) -> list[Sample]:
        """Both autopilots use the same bit for a good position on the earth."""
        if sender != self.vehicle:
            return []
        self._estimator_is_sure = bool(flags & dialect.EKF_POS_HORIZ_ABS and not flags & doubts)
        self._beats_without_estimator = 0
        return self._changed_fix_state()

    def _changed_fix_state(self) -> list[Sample]:
        """A heartbeat does not say which failsafe it is, so only the estimator can clear a fix."""
        state = FixState()
        if self._estimator_is_sure is False:
            state = FixState(usable=False, trouble="the autopilot has no reliable position")
        elif self._failsafe:
            usable = bool(self._estimator_is_sure)
            doubt = "" if usable else ", and may have lost its position"
            state = FixState(usable=usable, trouble=f"the autopilot is in failsafe{doubt}")
        changed, self._fix_state = state != self._fix_state, state
        return [state] if changed else []

    def _read_gimbal(self, sender: Sender, fields: Fields) -> list[Sample]:
        if sender[0] != (self.vehicle[0] if self.vehicle else self._system):
            return []
        boot_ms, w, x, y, z, _, _, _, _, flags, *_, device_id = fields
        roll_deg, pitch_deg, yaw_deg = values.euler_deg(w, x, y, z)
        # Gimbals older than the two frame flags say it with the yaw lock.
        from_north = not flags & dialect.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME and flags & (
            dialect.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME | dialect.GIMBAL_DEVICE_FLAGS_YAW_LOCK
        )
        gimbal = Gimbal(
            azimuth_deg=values.compass_deg(yaw_deg),
            depression_deg=-pitch_deg,
            azimuth_from="north" if from_north else "nose",
            roll_deg=roll_deg,
            # An autopilot numbers its own mounts from 1, but older ones leave the number out.
            gimbal_id=device_id or (1 if sender == self.vehicle else sender[1]),
            # A gimbal that speaks for itself counts from its own boot.
            time_s=boot_ms / 1e3 if sender == self.vehicle else None,
        )
        return [gimbal]

    def _read_vessel(self, sender: Sender, fields: Fields) -> list[Sample]:
        mmsi, lat, lon, course_cdeg, heading_cdeg, speed_cmps, bow_m, stern_m = fields[:8]
        age_s, flags, _, _, ship_type, port_m, starboard_m, _, name = fields[8:17]
        course_deg = course_cdeg / 100 if flags & dialect.AIS_FLAGS_VALID_COG else None
        speed_mps = speed_cmps / 100 if flags & dialect.AIS_FLAGS_VALID_VELOCITY else None
        sized = bool(flags & dialect.AIS_FLAGS_VALID_DIMENSIONS)
        named = bool(flags & dialect.AIS_FLAGS_VALID_NAME)
        return values.vessel(
            mmsi, lat / 1e7, lon / 1e7, heading_cdeg / 100, course_deg, speed_mps, float(age_s)
        ) + values.vessel_facts(
            mmsi,
            name.partition(b"\0")[0].decode("ascii", "replace") * named,
            ship_type,
            (bow_m + stern_m) * sized,
            (port_m + starboard_m) * sized,
        )

    def _read_command_int(self, sender: Sender, fields: Fields) -> list[Sample]:
        action, first, second, _, x, y, _, command, system, component, *_ = fields
        parameters = mavlink_commands.Parameters(action, first, second, x, y)
        return self._read_command(sender, (system, component), command, parameters)

    def _read_command_long(self, sender: Sender, fields: Fields) -> list[Sample]:
        action, first, second, _, fifth, sixth, _, command, system, component, *_ = fields
        parameters = mavlink_commands.from_command_long(action, first, second, fifth, sixth)
        return self._read_command(sender, (system, component), command, parameters)

    def _read_command(
        self, sender: Sender, to: Sender, number: int, parameters: mavlink_commands.Parameters
    ) -> list[Sample]:
        """Every command to the onboard computer is owed an answer, the operator's or not."""
        system = self.vehicle[0] if self.vehicle else self._system or to[0]
        if to[0] not in (0, system) or to[1] != dialect.MAV_COMP_ID_ONBOARD_COMPUTER:
            return []
        command, result = None, dialect.MAV_RESULT_UNSUPPORTED
        if number == dialect.MAV_CMD_USER_1:
            command = mavlink_commands.to_command(parameters)
            result = dialect.MAV_RESULT_ACCEPTED if command else dialect.MAV_RESULT_DENIED
        self.commanded.append((sender, number, result))
        return [command] if command else []

    def _read_acknowledgement(self, sender: Sender, fields: Fields) -> list[Sample]:
        command, result, _, _, _, component = fields
        # MAVLink 1, and older autopilots, do not say whom they answer.
        if sender == self.vehicle and component in (0, dialect.MAV_COMP_ID_ONBOARD_COMPUTER):
            self.answered.append((command, result))
        return []


class TlogDecoder(MavlinkDecoder):
    """A ground station's log, which puts its own 64-bit time before each packet."""

    _prefix_bytes = 8
