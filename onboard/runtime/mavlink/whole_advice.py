"""Whole lines of advice over MAVLink, for the crew's page: both ends of one format.

A line is JSON without its null keys, deflated against a fixed dictionary and cut into
V2_EXTENSION messages. Autopilots relay those and make nothing of them.
"""

import json
import struct
import zlib
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface.devices.mavlink_commands import to_parameters
from nextlook.firmware_iface.devices.mavlink_packets import Fields, MavlinkPackets, Sender, pack
from nextlook.firmware_iface.samples import Command, Sample
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.runtime.ground_station import GroundStation, from_json

# MAVLink leaves types from 32768 on for local use. A new dictionary needs a new type.
_MESSAGE_TYPE = 0xCE4C
# The line's number, this part's number, the count of parts, and the bytes in this one.
_HEADER = struct.Struct("BBBB")
_PAYLOAD_BYTES = 249
PART_BYTES = _PAYLOAD_BYTES - _HEADER.size
_MAX_PARTS = 255
_MAX_LINE_BYTES = 2**18
# Two aircraft on one link take turns more often than this, so the first has fallen silent.
_MAX_PARTS_OF_OTHERS = 30
# Words that most lines hold, in their usual order. A key that is missing here merely costs more.
_DICTIONARY = (
    b'"setup":{"standoff_m":500.0,"view_range_m":600.0,"beamwidth_deg":1.0,"frame_interval_s":'
    b'1.48,"survey":false,"area":[[["reply":{"number":1,"accepted":true,"text":"contact '
    b'"warning":"stand-off "note":"team":{"nodes":["ais":{"name":"","ship_type":"passed_over",'
    b'"cued","lost","unknown","decided","no_target","measured","course","skip_frames":'
    b'{"frame":1,"time_s":1,"expires_s":1,"status":"ok","label":"","probabilities":{"":0.0,'
    b'"unknown_probability":0.0,"decision":"","novelty":0.0,"llr":0,"aspect_deg":1,'
    b'"target_heading_deg":1,"plan":"fly","next_aspect_deg":1,"next_bearing_deg":1,"viewpoint":'
    b'{"lat_deg":1,"lon_deg":1,"alt_m":1,"course_deg":1,"distance_m":1,"bearing_deg":1},"looks":1,'
    b'"antenna":{"azimuth_deg":1,"depression_deg":1},"snr_db":1,"range_m":1,"bearing_deg":1,'
    b'"depression_deg":1,"heading_source":"","own":{"lat_deg":1,"lon_deg":1,"alt_m":1,"height_m":1,'
    b'"speed_mps":1,"course_deg":1},"target":{"lat_deg":1,"lon_deg":1,"mmsi":null,"length_m":null,'
    b'"speed_mps":null,"course_deg":null},"contact":1,"contacts":[{"id":1,"state":"tracked",'
    b'"first":false,"heading_deg":null,"label":null,"decision":null,"probability":null,'
    b'"unknown_probability":null,"looks":0,"looks_per_sector":[0,0,0,0,0,0,0,0,0,0,0,0],'
    b'"seen_s":null,"ais":null,"ais_mismatch":null}],"profile":{"start_m":1,"bin_m":0.375,"db":['
    b'0,1,-1,0]},"encounter":1,"utc_s":17,"inexact":false,"contact_ids":[1,2,3,4,5,6,7,8,9,10]}'
)
# No autopilot takes this for its ground station, so it cannot hold off a lost-link failsafe.
_STATION = 254, dialect.MAV_COMP_ID_USER1


def deflate(advice: Advice) -> bytes:
    line = {key: value for key, value in advice.items() if value is not None and key != "timing"}
    if probabilities := advice["probabilities"]:
        line["probabilities"] = {name: round(each, 5) for name, each in probabilities.items()}
    packer = zlib.compressobj(zdict=_DICTIONARY)
    return packer.compress(json.dumps(line, separators=(",", ":")).encode()) + packer.flush()


def parts(number: int, data: bytes) -> list[Any]:
    """The messages that carry one deflated line."""
    pieces = [data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES)]
    messages = []
    for index, piece in enumerate(pieces if len(pieces) <= _MAX_PARTS else ()):
        payload = _HEADER.pack(number % 256, index, len(pieces), len(piece)) + piece
        padded = payload.ljust(_PAYLOAD_BYTES, b"\0")
        messages.append(dialect.MAVLink_v2_extension_message(0, 0, 0, _MESSAGE_TYPE, padded))
    return messages


class _Joiner(MavlinkPackets):
    """Gathers the lines of the first loop that it hears. A line that lost a part is dropped."""

    def __init__(self) -> None:
        super().__init__({dialect.MAVLINK_MSG_ID_V2_EXTENSION: self._read_part})
        self.lines: list[Any] = []
        self.system: int | None = None
        self._number = -1
        self._pieces: dict[int, bytes] = {}
        self._others = 0

    def _read_part(self, sender: Sender, fields: Fields) -> list[Sample]:
        if fields[0] != _MESSAGE_TYPE:
            return []
        payload = bytes(fields[4:])
        number, index, count, size = _HEADER.unpack_from(payload)
        self._others = 0 if self.system in (None, sender[0]) else self._others + 1
        if 0 < self._others <= _MAX_PARTS_OF_OTHERS:
            return []
        self.system = sender[0]
        if number != self._number or index in self._pieces:
            self._number, self._pieces = number, {}
        self._pieces[index] = payload[_HEADER.size :][:size]
        if self._pieces.keys() == set(range(count)):
            data = b"".join(self._pieces[each] for each in range(count))
            try:
                text = zlib.decompressobj(zdict=_DICTIONARY).decompress(data, _MAX_LINE_BYTES)
            except zlib.error:
                raise ValueError("not a line of advice") from None
            self.lines.append(from_json(text))
        return []


class MavlinkStation(GroundStation):
    def __init__(self) -> None:
        super().__init__()
        self._joiner = _Joiner()
        self._mav = dialect.MAVLink(None, *_STATION)

    def hello(self) -> bytes:
        kind = dialect.MAV_TYPE_GENERIC, dialect.MAV_AUTOPILOT_INVALID
        return pack(self._mav, [self._mav.heartbeat_encode(*kind, 0, 0, dialect.MAV_STATE_ACTIVE)])

    def _messages(self, data: bytes) -> list[Any]:
        self._joiner.feed(data)
        lines, self._joiner.lines = self._joiner.lines, []
        return lines

    def _command(self, line: str, command: Command) -> bytes:
        action, first, second, x, y = to_parameters(command)
        to = self._joiner.system or 0, dialect.MAV_COMP_ID_ONBOARD_COMPUTER
        kind = dialect.MAV_FRAME_GLOBAL, dialect.MAV_CMD_USER_1, 0, 0
        message = self._mav.command_int_encode(*to, *kind, action, first, second, 0, x, y, 0)
        return pack(self._mav, [message])
