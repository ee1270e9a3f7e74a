"""MAVLink 1 and 2, live or from a .tlog.

pymavlink supplies the message layouts and the checksum. Its own parser unpacks every message,
and after a false start drops as many bytes as the false length says, so framing is done here.
"""

import math
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface.devices import options, values
from nextlook.firmware_iface.devices.scanning import NOISE, ScanningDecoder
from nextlook.firmware_iface.samples import ClockMark, Command, Gimbal, Sample

Sender = tuple[int, int]
Fields = tuple[Any, ...]

_CRC_BYTES = 2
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


class MavlinkDecoder(ScanningDecoder):
    """Follows one vehicle: the first autopilot heard, unless the options name another sender."""

    #: Bytes that come before each packet.
    _prefix_bytes = 0

    def __init__(self, *, system: int | None = None, component: int | None = None) -> None:
        super().__init__(b"." * self._prefix_bytes + b"[\xfd\xfe]", self._prefix_bytes + 1)
        self._system = None if system is None else options.whole("system", system, 1, 255)
        self._component = (
            None if component is None else options.whole("component", component, 0, 255)
        )
        #: The system and component being followed, once known.
        self.vehicle: Sender | None = None
        if system is not None and component is not None:
            self.vehicle = (system, component)
        #: For whoever answers on the same port: the vehicle's messages by id and its protocol, and
        #: the senders of commands that await an acknowledgement, with whether each was understood.
        self.heard: Counter[int] = Counter()
        self.speaks_version_1 = False
        self.commanded: deque[tuple[Sender, bool]] = deque(maxlen=8)
        self._other_systems: set[int] = set()
        # Each takes the message's fields in wire order, which sorts them by size.
        self._readers: dict[int, Callable[[Sender, Fields], list[Sample]]] = {
            dialect.MAVLINK_MSG_ID_HEARTBEAT: self._read_heartbeat,
            dialect.MAVLINK_MSG_ID_ATTITUDE: self._read_attitude,
            dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: self._read_position,
            dialect.MAVLINK_MSG_ID_SYSTEM_TIME: self._read_time,
            dialect.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: self._read_gimbal,
            dialect.MAVLINK_MSG_ID_AIS_VESSEL: self._read_vessel,
            dialect.MAVLINK_MSG_ID_COMMAND_INT: self._read_command,
        }

    def _size(self, buffer: bytearray, start: int, at_end: bool) -> int:
        start += self._prefix_bytes
        is_v1 = buffer[start] == dialect.PROTOCOL_MARKER_V1
        size: int = dialect.HEADER_LEN_V1 if is_v1 else dialect.HEADER_LEN_V2
        if len(buffer) >= start + size:
            _, _, message_id = _header(buffer, start)
            layout = dialect.mavlink_map.get(message_id)
            length = buffer[start + 1]
            flags = 0 if is_v1 else buffer[start + 2]
            # Only version 2 may add fields that this dialect does not know.
            if layout is None or (is_v1 and length > layout.unpacker.size):
                return NOISE
            if flags & ~dialect.MAVLINK_IFLAG_SIGNED:
                return NOISE
            size += length + _CRC_BYTES + (dialect.MAVLINK_SIGNATURE_BLOCK_LEN if flags else 0)
        return self._prefix_bytes + size

    def _read(self, message: bytes) -> list[Sample]:
        packet = message[self._prefix_bytes :]
        header_bytes, sender, message_id = _header(packet, 0)
        layout = dialect.mavlink_map[message_id]
        end = header_bytes + packet[1]
        crc = dialect.x25crc(packet[1:end] + bytes((layout.crc_extra,))).crc
        if crc != packet[end] | packet[end + 1] << 8:
            raise ValueError("checksum")
        read = self._readers.get(message_id)
        # Commands come from a ground station, whichever system is followed.
        if read is None or (self._system not in (None, sender[0]) and read != self._read_command):
            return []
        # Version 2 leaves trailing zeros out.
        payload = packet[header_bytes:end].ljust(layout.unpacker.size, b"\0")
        samples = read(sender, layout.unpacker.unpack_from(payload))
        if sender == self.vehicle:
            self.heard[message_id] += 1
            self.speaks_version_1 = header_bytes == dialect.HEADER_LEN_V1
        return samples

    def _read_heartbeat(self, sender: Sender, fields: Fields) -> list[Sample]:
        _, kind, autopilot, *_ = fields
        system, component = sender
        if self._component is not None:
            self._follows(sender)
        elif autopilot != dialect.MAV_AUTOPILOT_INVALID and kind not in _NOT_VEHICLES:
            self.vehicle = self.vehicle or sender
        elif component == dialect.MAV_COMP_ID_AUTOPILOT1:
            self._other_systems.add(system)
            if self.vehicle == sender:
                self.vehicle = None
        return []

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
        _, boot_ms, *_ = fields
        return [ClockMark(time_s=boot_ms / 1e3)] if sender == self.vehicle else []

    def _read_gimbal(self, sender: Sender, fields: Fields) -> list[Sample]:
        if sender[0] != (self.vehicle[0] if self.vehicle else self._system):
            return []
        boot_ms, w, x, y, z, _, _, _, _, flags, *_ = fields
        _, pitch_deg, yaw_deg = values.euler_deg(w, x, y, z)
        # Gimbals older than the two frame flags say it with the yaw lock.
        from_north = not flags & dialect.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME and flags & (
            dialect.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME | dialect.GIMBAL_DEVICE_FLAGS_YAW_LOCK
        )
        gimbal = Gimbal(
            azimuth_deg=values.compass_deg(yaw_deg),
            depression_deg=-pitch_deg,
            azimuth_from="north" if from_north else "nose",
            # A gimbal that speaks for itself counts from its own boot.
            time_s=boot_ms / 1e3 if sender == self.vehicle else None,
        )
        return [gimbal]

    def _read_vessel(self, sender: Sender, fields: Fields) -> list[Sample]:
        mmsi, lat, lon, course_cdeg, heading_cdeg, speed_cmps, _, _, age_s, flags, *_ = fields
        course_deg = course_cdeg / 100 if flags & dialect.AIS_FLAGS_VALID_COG else None
        speed_mps = speed_cmps / 100 if flags & dialect.AIS_FLAGS_VALID_VELOCITY else None
        return values.vessel(
            mmsi, lat / 1e7, lon / 1e7, heading_cdeg / 100, course_deg, speed_mps, float(age_s)
        )

    def _read_command(self, sender: Sender, fields: Fields) -> list[Sample]:
        """The operator's: MAV_CMD_USER_1 in a COMMAND_INT, whose integers can hold an MMSI."""
        action, first, second, _, x, y, _, command, system, component, *_ = fields
        ours = self.vehicle and (self.vehicle[0], dialect.MAV_COMP_ID_ONBOARD_COMPUTER)
        if command != dialect.MAV_CMD_USER_1 or (system, component) != ours:
            return []
        designations: dict[float, dict[str, Any] | None] = {
            0: None,
            1: {},
            2: {"boresight": True},
            3: {"mmsi": x},
            4: {"range_m": [first, second]},
            5: {"position_deg": [x / 1e7, y / 1e7]},
        }
        accepted = action in designations and (action != 4 or 0 <= first < second < 1e6)
        self.commanded.append((sender, accepted))
        return [Command(designation=designations[action])] if accepted else []


class TlogDecoder(MavlinkDecoder):
    """A ground station's log, which puts its own 64-bit time before each packet."""

    _prefix_bytes = 8


def _header(data: bytes | bytearray, start: int) -> tuple[int, Sender, int]:
    """The header's size, the sender and the message id of the packet at `start`."""
    if data[start] == dialect.PROTOCOL_MARKER_V1:
        return dialect.HEADER_LEN_V1, (data[start + 3], data[start + 4]), data[start + 5]
    message_id = data[start + 7] | data[start + 8] << 8 | data[start + 9] << 16
    return dialect.HEADER_LEN_V2, (data[start + 5], data[start + 6]), message_id
