"""One vehicle's attitude, from the best of its compasses and never from a blend of them."""

import math
import statistics
from typing import NamedTuple

from nextlook.firmware_iface.samples import Attitude
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import bearing_deg, toward
from nextlook.onboard.tracking.poses import History

# A heading that turned back this often without once repeating is noisy, and so cannot hold still.
_NOISY_REVERSALS = 10
_FROZEN_AFTER_S = 1.0
# The next best compass takes over from one that has missed two reports at 1 Hz.
_SILENT_S = 2.5
# Two sound compasses differ by less than this, which is one cell of the grid of aspects.
_DISAGREEMENT_DEG = 5.0
# The median of so many readings passes over one that lagged in a turn.
_COMPARED = 5
# No vehicle has more. The limit bounds what a damaged stream can make us hold.
_MAX_COMPASSES = 8


class Angles(NamedTuple):
    """Roll, pitch and true heading."""

    roll_deg: float
    pitch_deg: float
    heading_deg: float

    @classmethod
    def of(cls, attitude: Attitude) -> "Angles":
        return cls(attitude.roll_deg or 0.0, attitude.pitch_deg or 0.0, attitude.heading_deg or 0.0)


class _Compass:
    """One source of true headings. It tells a heading that has stuck from one that is steady."""

    def __init__(self, name: str, rank: int) -> None:
        self.name, self.rank = name, rank
        self.history: History[Attitude] = History()
        self.frozen = False
        self.heard_s = -math.inf
        self._heading_deg = self._turn_deg = self._changed_s = 0.0
        self._reversals = 0
        self._repeated = False

    def add(self, time_s: float, attitude: Attitude) -> None:
        self.heard_s = time_s
        heading_deg = attitude.heading_deg or 0.0
        if turn_deg := heading_deg - self._heading_deg:
            if self._repeated:
                self._reversals, self._repeated, self.frozen = 0, False, False
            elif turn_deg * self._turn_deg < 0:
                self._reversals += 1
            self._heading_deg, self._turn_deg, self._changed_s = heading_deg, turn_deg, time_s
        else:
            self._repeated = True
            if self._reversals >= _NOISY_REVERSALS:
                self.frozen = time_s - self._changed_s > _FROZEN_AFTER_S
                return
        self.history.add(time_s, attitude)

    def at(self, time_s: float, max_age_s: float) -> Angles | None:
        found = self.history.between(time_s, max_age_s)
        if found is None:
            return None
        (_, first), (_, last), share = found
        pairs = zip(Angles.of(first), Angles.of(last), strict=True)
        return Angles(*(start + share * signed_deg(end - start) for start, end in pairs))


class Compasses:
    """The compass of the lowest rank answers, for as long as it gives news."""

    def __init__(self) -> None:
        self._by_source: dict[tuple[str, str | None], _Compass] = {}

    def knows(self, port: str, attitude: Attitude) -> bool:
        return (port, attitude.source) in self._by_source

    def admit(self, port: str, attitude: Attitude, name: str, rank: int) -> None:
        """Make room for a new source. The one that has been silent longest may give way."""
        sources = self._by_source
        if len(sources) == _MAX_COMPASSES:
            del sources[min(sources, key=lambda key: sources[key].heard_s)]
        sources[port, attitude.source] = _Compass(name, rank)

    def add(self, port: str, time_s: float, attitude: Attitude) -> None:
        self._by_source[port, attitude.source].add(time_s, attitude)

    def angles(self, time_s: float, max_age_s: float) -> Angles | None:
        compass = self._chosen(time_s)
        return compass.at(time_s, max_age_s) if compass else None

    def heading(self, time_s: float, span_s: float, max_age_s: float) -> tuple[float, float] | None:
        """The circular mean over the span, else the nearest heading; and its age in seconds."""
        if (compass := self._chosen(time_s)) is None:
            return None
        if during := compass.history.within(time_s - span_s / 2, time_s + span_s / 2):
            return bearing_deg(sum([toward(each.heading_deg or 0.0) for each in during])), 0.0
        found = compass.history.nearest(time_s, max_age_s)
        return found and ((found[1].heading_deg or 0.0) % 360, abs(found[0] - time_s))

    def heard_about(self, time_s: float) -> bool:
        return any(time_s - each.heard_s < _SILENT_S for each in self._by_source.values())

    def faults(self, role: str) -> list[str]:
        compasses = self._by_source.values()
        now_s = max((each.heard_s for each in compasses), default=0.0)
        if (chosen := self._chosen(now_s)) is None:
            return []
        faults = [f"{role} heading is frozen"] if chosen.frozen else []
        for other in compasses:
            if other is not chosen and now_s - other.heard_s < _SILENT_S:
                apart_deg = _apart_deg(chosen, other)
                if abs(apart_deg) > _DISAGREEMENT_DEG:
                    faults.append(
                        f"{role} compasses disagree: {other.name} differs by "
                        f"{abs(apart_deg):.0f}° from {chosen.name}, which is used"
                    )
        return faults

    def _chosen(self, time_s: float) -> _Compass | None:
        def preference(compass: _Compass) -> tuple[float, int]:
            times_s = compass.history.times_s
            return max(time_s - times_s[-1] if times_s else math.inf, _SILENT_S), compass.rank

        return min(self._by_source.values(), key=preference, default=None)


def _apart_deg(chosen: _Compass, other: _Compass) -> float:
    latest = zip(
        other.history.times_s[-_COMPARED:], other.history.samples[-_COMPARED:], strict=True
    )
    differences_deg = [
        signed_deg((attitude.heading_deg or 0.0) - angles.heading_deg)
        for time_s, attitude in latest
        if (angles := chosen.at(time_s, _SILENT_S / 2))
    ]
    return statistics.median_low(differences_deg) if differences_deg else 0.0
