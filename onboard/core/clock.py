"""Maps each device's clock onto the host's monotonic one."""

import math

from nextlook.firmware_iface.devices.values import UTC_FROM_S

# Short enough to follow drift, long enough to hold a message that was not delayed.
_WINDOW_S = 10.0
# Messages of one kind may swap places on a network, but not by this much.
_STEP_BACK_S = 0.25
# More than a frame takes on a slow line, and less than the 18 s by which GPS time leads UTC.
_MAX_DELAY_S = 5.0


class _Clock:
    """Arrival less device time is the offset plus a delay, so its minimum is the offset."""

    def __init__(self) -> None:
        self.offset_s = self._recent_s = math.inf
        self.window_start_s = -math.inf

    def observe(self, device_s: float, arrival_s: float) -> None:
        age_s = arrival_s - self.window_start_s
        if age_s > _WINDOW_S:
            self.offset_s = self._recent_s if age_s < 6 * _WINDOW_S else math.inf
            self._recent_s, self.window_start_s = math.inf, arrival_s
        if arrival_s - device_s < self._recent_s:
            self._recent_s = arrival_s - device_s
            self.offset_s = min(self.offset_s, self._recent_s)


class Timeline:
    """One clock per port. Those that stamp UTC, and agree, share the quickest one's offset."""

    def __init__(self) -> None:
        self._clocks: dict[str, _Clock] = {}
        self._utc_clocks: dict[str, _Clock] = {}
        self._latest_s: dict[tuple[str, str, bool], float] = {}
        self._told_utc_offset_s: float | None = None

    def observe(self, port: str, kind: str, device_s: float, arrival_s: float) -> float:
        """Learn from a message that left the device no earlier than `device_s`; give its time."""
        utc = device_s >= UTC_FROM_S
        stream, clocks = (port, kind, utc), self._utc_clocks if utc else self._clocks
        clock = clocks.get(port)
        # A reboot, a counter that wrapped or a corrected clock: what was learnt no longer holds.
        if clock is None or device_s < self._latest_s.get(stream, device_s) - _STEP_BACK_S:
            clock = clocks[port] = _Clock()
        self._latest_s[stream] = device_s
        clock.observe(device_s, arrival_s)
        return device_s + (self._shared_offset_s(clock) if utc else clock.offset_s)

    def tell_utc(self, host_s: float, utc_s: float) -> None:
        """A device that stamps its own clock has said what UTC was at a moment."""
        self._told_utc_offset_s = utc_s - host_s

    @property
    def utc_offset_s(self) -> float | None:
        """UTC less the host's time, if some device knows it."""
        told = [] if self._told_utc_offset_s is None else [self._told_utc_offset_s]
        # Delays make a time early, and so does a GPS week number that has rolled over.
        return max(told + [-each.offset_s for each in self._utc_clocks.values()], default=None)

    def host_s(self, port: str, device_s: float) -> float:
        """When something stamped `device_s` happened. The port's clock must have been observed."""
        if device_s >= UTC_FROM_S:
            return device_s + self._shared_offset_s(self._utc_clocks[port])
        return device_s + self._clocks[port].offset_s

    def _shared_offset_s(self, clock: _Clock) -> float:
        """A device with the wrong date, or one that has fallen silent, misleads no other."""
        return min(
            other.offset_s
            for other in self._utc_clocks.values()
            if clock.offset_s - other.offset_s < _MAX_DELAY_S
            and clock.window_start_s - other.window_start_s < 2 * _WINDOW_S
        )
