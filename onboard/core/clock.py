"""Maps each device's clock onto the host's monotonic one."""

import math

# Device times from the year 2001 on are UTC, which all such devices share.
_UTC_FROM_S = 1e9
# Short enough to follow drift, long enough to hold a message that was not delayed.
_WINDOW_S = 10.0
# Messages of one kind may swap places on a network, but not by this much.
_STEP_BACK_S = 0.25


class _Clock:
    """Arrival less device time is the offset plus a delay, so its minimum is the offset."""

    def __init__(self) -> None:
        self.offset_s = self._recent_s = math.inf
        self._window_start_s = -math.inf

    def observe(self, device_s: float, arrival_s: float) -> None:
        age_s = arrival_s - self._window_start_s
        if age_s > _WINDOW_S:
            self.offset_s = self._recent_s if age_s < 6 * _WINDOW_S else math.inf
            self._recent_s, self._window_start_s = math.inf, arrival_s
        if arrival_s - device_s < self._recent_s:
            self._recent_s = arrival_s - device_s
            self.offset_s = min(self.offset_s, self._recent_s)


class Timeline:
    """One clock per port, and one for every device that stamps UTC."""

    def __init__(self) -> None:
        self._clocks: dict[str | None, _Clock] = {}
        self._latest_s: dict[tuple[str, str, bool], float] = {}

    def observe(self, port: str, kind: str, device_s: float, arrival_s: float) -> float:
        """Learn from a message that left the device no earlier than `device_s`; give its time."""
        utc = device_s >= _UTC_FROM_S
        stream, clock = (port, kind, utc), self._clocks.get(None if utc else port)
        # A reboot, a counter that wrapped or a corrected clock: what was learnt no longer holds.
        if clock is None or device_s < self._latest_s.get(stream, device_s) - _STEP_BACK_S:
            clock = self._clocks[None if utc else port] = _Clock()
        self._latest_s[stream] = device_s
        clock.observe(device_s, arrival_s)
        return device_s + clock.offset_s

    @property
    def utc_offset_s(self) -> float | None:
        """UTC less the host's time, if some device stamps UTC."""
        return -self._clocks[None].offset_s if None in self._clocks else None

    def host_s(self, port: str, device_s: float) -> float:
        """When something stamped `device_s` happened. The port's clock must have been observed."""
        return device_s + self._clocks[None if device_s >= _UTC_FROM_S else port].offset_s
