"""Recent positions of one vehicle, and what they say about a given moment."""

import bisect
import dataclasses
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from nextlook.firmware_iface.samples import Position
from nextlook.onboard.base.geo import Place

T = TypeVar("T")

# A frame is joined to its poses sooner than this. The counts suit devices from 0.1 to 400 Hz.
_KEPT_S = 8.0
_MIN_KEPT, _MAX_KEPT = 32, 1024
# Differences over less time than this are mostly noise.
_BASELINE_S = 0.4
# Over more time than this, a boat may have turned.
_MAX_BASELINE_S = 15.0
# At this speed even a coarse fix changes within a second or two.
_MOVING_MPS = 1.5
# Level and upright: a coarse NMEA fix steps by 18 m, and its altitude by 1 m.
_UNSEEN_M = 25.0, 3.0
# A velocity says nothing of a longer gap in the stream.
_MAX_STEP_S = 1.0


class History(Generic[T]):
    """The latest samples of one kind, in order of capture time."""

    def __init__(self) -> None:
        self.times_s: list[float] = []
        self.samples: list[T] = []
        self._limit = 2 * _MIN_KEPT

    def add(self, time_s: float, sample: T) -> None:
        times_s = self.times_s
        if times_s and time_s < times_s[-1]:
            index = bisect.bisect(times_s, time_s)
            times_s.insert(index, time_s)
            self.samples.insert(index, sample)
        else:
            times_s.append(time_s)
            self.samples.append(sample)
        if len(times_s) > self._limit:
            recent = len(times_s) - bisect.bisect(times_s, times_s[-1] - _KEPT_S)
            kept = min(max(recent, _MIN_KEPT), _MAX_KEPT)
            del times_s[:-kept], self.samples[:-kept]
            self._limit = 2 * kept

    def nearest(self, time_s: float, max_age_s: float) -> tuple[float, T] | None:
        times_s = self.times_s
        if not times_s:
            return None
        index = min(bisect.bisect(times_s, time_s), len(times_s) - 1)
        if index and time_s - times_s[index - 1] < times_s[index] - time_s:
            index -= 1
        fresh = abs(times_s[index] - time_s) <= max_age_s
        return (times_s[index], self.samples[index]) if fresh else None

    def between(
        self, time_s: float, max_age_s: float
    ) -> tuple[tuple[float, T], tuple[float, T], float] | None:
        """The samples before and after `time_s`, and the share of the way from one to the other.

        Where only one is fresh enough, it stands for both.
        """
        times_s, after = self.times_s, bisect.bisect(self.times_s, time_s)
        if 0 < after < len(times_s):
            start_s, end_s = times_s[after - 1], times_s[after]
            if max(time_s - start_s, end_s - time_s) <= max_age_s:
                share = (time_s - start_s) / (end_s - start_s)
                return (start_s, self.samples[after - 1]), (end_s, self.samples[after]), share
        found = self.nearest(time_s, max_age_s)
        return found and (found, found, 0.0)

    def around(self, time_s: float) -> tuple[float, T, T] | None:
        """Two samples about `time_s`, far enough apart to differentiate, and the time between."""
        last = min(bisect.bisect(self.times_s, time_s + _BASELINE_S / 2), len(self.times_s) - 1)
        first = bisect.bisect(self.times_s, self.times_s[last] - _BASELINE_S) - 1
        elapsed_s = self.times_s[last] - self.times_s[first]
        if first < 0 or elapsed_s > _MAX_BASELINE_S:
            return None
        return elapsed_s, self.samples[first], self.samples[last]

    def only(self, wanted: Callable[[T], bool]) -> "History[T]":
        chosen: History[T] = History()
        marks = list(map(wanted, self.samples))
        chosen.times_s = list(itertools.compress(self.times_s, marks))
        chosen.samples = list(itertools.compress(self.samples, marks))
        return chosen

    def within(self, start_s: float, end_s: float) -> list[T]:
        return self.samples[
            bisect.bisect(self.times_s, start_s) : bisect.bisect(self.times_s, end_s)
        ]


@dataclass(slots=True)
class Motion:
    """Where a vehicle is at `time_s`. Velocity is None until it can be known."""

    time_s: float
    place: Place
    alt_m: float | None = None
    velocity_mps: complex | None = None
    up_mps: float = 0.0
    acceleration_mps2: complex = 0j

    def at(self, time_s: float) -> "Motion":
        elapsed_s = time_s - self.time_s
        if self.velocity_mps is None:
            return dataclasses.replace(self, time_s=time_s)
        gained_mps = self.acceleration_mps2 * elapsed_s
        return Motion(
            time_s,
            self.place.moved((self.velocity_mps + gained_mps / 2) * elapsed_s),
            None if self.alt_m is None else self.alt_m + self.up_mps * elapsed_s,
            self.velocity_mps + gained_mps,
            self.up_mps,
            self.acceleration_mps2,
        )


def _velocity_mps(fix: Position) -> complex:
    return complex(fix.north_mps or 0.0, fix.east_mps or 0.0)


class Fixes:
    """One vehicle's positions. What a frozen device repeats is left out."""

    def __init__(self) -> None:
        self.fixes: History[Position] = History()
        #: The place stays the same, though the velocity says that the vehicle has left it.
        self.frozen = False
        self._last = 0.0, Position(0.0, 0.0)
        self._unseen_m = 0j, 0.0
        self._fixes_are_whole = True

    def add(self, time_s: float, fix: Position) -> None:
        (last_s, last), self._last = self._last, (time_s, fix)
        if fix.lat_deg == last.lat_deg and fix.lon_deg == last.lon_deg:
            velocity_mps, elapsed_s = _velocity_mps(fix), min(time_s - last_s, _MAX_STEP_S)
            if fix.alt_m is not None and fix.alt_m == last.alt_m:
                level_m = self._unseen_m[0] + velocity_mps * elapsed_s
                up_m = self._unseen_m[1] + (fix.up_mps or 0.0) * elapsed_s
                self._unseen_m = level_m, up_m
                self.frozen |= abs(level_m) > _UNSEEN_M[0] or abs(up_m) > _UNSEEN_M[1]
            moving = abs(velocity_mps) > _MOVING_MPS and velocity_mps == _velocity_mps(last)
            if self.frozen or moving:
                return
        else:
            self.frozen, self._unseen_m = False, (0j, 0.0)
        if fix.north_mps is None or fix.east_mps is None or fix.alt_m is None:
            self._fixes_are_whole = False
        self.fixes.add(time_s, fix)

    def motion(self, time_s: float, max_age_s: float) -> Motion | None:
        """The fix nearest to `time_s`, as of its own time; None if there is no fresh one."""
        found = self.fixes.nearest(time_s, max_age_s)
        if found is None:
            return None
        fix_s, fix = found
        motion = Motion(fix_s, Place(fix.lat_deg, fix.lon_deg), up_mps=fix.up_mps or 0.0)
        with_altitude = with_velocity = self.fixes
        # NMEA gives altitude and velocity in different sentences.
        if not self._fixes_are_whole:
            with_altitude = self.fixes.only(lambda each: each.alt_m is not None)
            with_velocity = self.fixes.only(
                lambda each: None not in (each.north_mps, each.east_mps)
            )
        if high := with_altitude.nearest(fix_s, max_age_s):
            motion.alt_m = high[1].alt_m
        if moving := with_velocity.nearest(fix_s, max_age_s):
            motion.velocity_mps = _velocity_mps(moving[1])
            if fixes := with_velocity.around(fix_s):
                gained_mps = _velocity_mps(fixes[2]) - _velocity_mps(fixes[1])
                motion.acceleration_mps2 = gained_mps / fixes[0]
        elif fixes := self.fixes.around(fix_s):
            first, last = (Place(each.lat_deg, each.lon_deg) for each in fixes[1:])
            motion.velocity_mps = first.offset_m(last) / fixes[0]
        return motion
