"""Asks an autopilot for the messages that the loop needs, and keeps them coming."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface.devices.mavlink_packets import Sender

# Long enough to count even a 1 Hz stream.
_CHECK_S = 2.0
# A message that never came may belong to a device that was still starting.
_ABSENT_CHECKS = 15
# Links drop packets and autopilots round intervals, so only a stream this slow is asked for again.
_SLOW_SHARE = 0.45
_REFUSALS = (dialect.MAV_RESULT_DENIED, dialect.MAV_RESULT_FAILED, dialect.MAV_RESULT_UNSUPPORTED)

# The rates to try in turn. ArduPilot denies more than 0.8 of its loop rate, which on planes and
# rovers is 50 Hz. Each autopilot has only one of the two estimator messages.
_RATES_HZ = {
    dialect.MAVLINK_MSG_ID_ATTITUDE: (58, 40, 20, 10),
    dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: (10, 5),
    dialect.MAVLINK_MSG_ID_SYSTEM_TIME: (1,),
    dialect.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: (10,),
    dialect.MAVLINK_MSG_ID_EKF_STATUS_REPORT: (2,),
    dialect.MAVLINK_MSG_ID_ESTIMATOR_STATUS: (2,),
    dialect.MAVLINK_MSG_ID_AIS_VESSEL: (1,),
}
_ESSENTIAL = (dialect.MAVLINK_MSG_ID_ATTITUDE, dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT)


@dataclass
class _Stream:
    message_id: int
    step: int = 0
    #: The answer to the latest request, once it has come.
    accepted: bool | None = None
    #: Checks in a row that found it slow.
    slow_checks: int = 0

    @property
    def rate_hz(self) -> int:
        return _RATES_HZ[self.message_id][self.step]

    def slow_down(self) -> bool:
        """False if there is no lower rate to try."""
        lower = self.step + 1 < len(_RATES_HZ[self.message_id])
        self.step += lower
        return lower


class StreamRequests:
    """Measures each stream, and asks again for one that a reboot or a ground station has cut."""

    def __init__(self) -> None:
        self._streams = [_Stream(message_id) for message_id in _RATES_HZ]
        self._checked_s: float | None = None
        self._counts: Counter[int] = Counter()
        #: An answer does not say which message it is about, but answers come in order.
        self._asked: deque[_Stream] = deque()
        self._again: list[_Stream] = []

    def answered(self, result: int) -> None:
        if self._asked:
            stream = self._asked.popleft()
            stream.accepted = result == dialect.MAV_RESULT_ACCEPTED
            if result in _REFUSALS and stream.slow_down():
                self._again.append(stream)

    def due(self, now_s: float, vehicle: Sender, heard: Counter[int]) -> list[Any]:
        """The requests to send now, given the count of each message since launch."""
        wanted, self._again = self._again, []
        if self._checked_s is None or now_s - self._checked_s >= _CHECK_S:
            wanted = self._check(now_s, heard)
            self._checked_s, self._counts = now_s, heard.copy()
            self._asked.clear()
        self._asked += wanted
        command = *vehicle, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, 0
        requests = []
        for stream in wanted:
            stream.accepted = None
            parameters = stream.message_id, round(1e6 / stream.rate_hz), 0, 0, 0, 0, 0
            requests.append(dialect.MAVLink_command_long_message(*command, *parameters))
        return requests

    def _check(self, now_s: float, heard: Counter[int]) -> list[_Stream]:
        if self._checked_s is None:
            return self._streams
        counts, span_s = heard - self._counts, now_s - self._checked_s
        wanted = []
        for stream in self._streams:
            slow = counts[stream.message_id] < _SLOW_SHARE * stream.rate_hz * span_s
            stream.slow_checks = stream.slow_checks + 1 if slow else 0
            # AIS comes only when there are vessels, so its rate says nothing.
            steady = stream.message_id != dialect.MAVLINK_MSG_ID_AIS_VESSEL
            expected = stream.message_id in _ESSENTIAL or (steady and heard[stream.message_id])
            if slow and (expected or stream.slow_checks % _ABSENT_CHECKS == 0):
                wanted.append(stream)
            # The refusal may have been lost, or never sent, while the autopilot is plainly there.
            unanswered = stream.accepted is None and counts[dialect.MAVLINK_MSG_ID_HEARTBEAT]
            if stream.slow_checks > 1 and unanswered:
                stream.slow_down()
        # Without attitude there has been a reboot, which forgets every request.
        return wanted if counts[dialect.MAVLINK_MSG_ID_ATTITUDE] else self._streams
