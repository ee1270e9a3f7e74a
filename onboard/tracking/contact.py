"""One boat, for as long as the flight knows of it."""

import math
from collections import deque

from nextlook.onboard.base.geo import Place
from nextlook.onboard.tracking.kalman import INSTANT_S, Track
from nextlook.onboard.tracking.pointer import Pointer
from nextlook.onboard.tracking.poses import Motion
from nextlook.onboard.tracking.returns import SHIP_M, Return, full_extent_m, has_hole
from nextlook.onboard.tracking.scan import Scan

#: Where a boat will be later than this is a guess, so its track stops there.
COAST_S = 120.0
#: A position picked on a chart, or an AIS antenna somewhere on the boat.
CUE_SIGMA_M = 12.0
# A cue may be of any age. A boat that has been under way for longer is too far off to look for.
_CUE_AGE_S = 15.0
# A boat's fixes share their errors for longer than this, so those in between add nothing.
_FRESH_FIX_S = 4.0
# Boats at anchor swing this far, and so keep at least twice as far apart.
_BERTH_M = 15.0
# Dead reckoning errs by about this share of the distance run.
_RECKONING_ERROR = 0.03
# Enough looks to hold the longest that a return seems, through fades and a swaying beam; and the
# fewest from which to judge that.
_MOST_EXTENTS, _LEAST_EXTENTS = 12, 3
# A return has merged with another if it grows by this share of its length, and by this many bins,
# with water between. After this long, the whole of it is taken to be the boat.
_MERGED_GROWTH, _MERGED_BINS, _MERGED_S = 0.6, 13, 20.0


class Contact:
    """A track with an `id` that is never given to another boat. The tracker keeps it up."""

    def __init__(self, number: int, track: Track) -> None:
        self.id = number
        #: As of the latest echo or report.
        self.track = track
        #: Where and when it was first said or seen to be.
        self.origin = track.place, track.time_s
        self.pointer = Pointer()
        #: None for a boat that is only said to be there.
        self.seen_s: float | None = None
        #: For how long the beam has been its own, and has found nothing.
        self.missed_s = 0.0
        #: A return met on the way may be a wave, until it is seen again.
        self.tentative = False
        #: Whether it was met with no cue, and so may be a lost contact's boat.
        self.unexplained = False
        #: Whether it is no longer held. It may still be found again.
        self.lost = False
        #: Whether the latest echo came from near the beam's axis.
        self.centred = False
        self.mmsi: int | None = None
        #: When its own latest report was made.
        self.fix_s: float | None = None
        #: The noise floor at its latest echo.
        self.floor = math.inf
        #: The longest that its return has seemed, twice or more.
        self.length_m = 0.0
        self._extents_m: deque[float] = deque(maxlen=_MOST_EXTENTS)
        self._full_extents_m = self._extents_m.copy()
        self._extents_s = 0.0
        self._prediction: tuple[Track, Track] | None = None

    @property
    def is_cue(self) -> bool:
        """Whether all that is known of it is one place, of no known time."""
        return self.seen_s is None and self.fix_s is None

    @property
    def is_firm(self) -> bool:
        """Whether it has been seen often enough to know its velocity and its extent."""
        return len(self._extents_m) >= _LEAST_EXTENTS

    def place_at(self, time_s: float) -> Place:
        if self.is_cue:
            return self.track.place
        return self.track.place_at(min(time_s, self.track.time_s + COAST_S))

    def sigma_at_m(self, time_s: float) -> float:
        return self.track.sigma_m if self.is_cue else self.track.sigma_at_m(time_s)

    def doubt_m(self, time_s: float) -> float:
        """As `sigma_at_m`, but a cue that was not where it was said to be may be anywhere."""
        if self.is_cue and self.lost:
            return self.track.sigma_at_m(time_s)
        return self.sigma_at_m(time_s)

    def track_at(self, time_s: float) -> Track:
        """The beam is aimed by a prediction for the next frame, which that frame needs again."""
        source, ahead = self._prediction or (None, None)
        if source is not self.track or ahead is None or abs(ahead.time_s - time_s) >= INSTANT_S:
            if self.is_cue and not (self.missed_s or self.lost):
                self.track.time_s = max(self.track.time_s, time_s - _CUE_AGE_S)
            ahead = self.track.at(time_s)
            self._prediction = self.track, ahead
        return ahead.at(time_s)

    def is_about(self, time_s: float) -> bool:
        """Whether `place_at` still says anything of where it is."""
        return abs(time_s - self.track.time_s) < COAST_S or not self.track.sure_velocity_mps

    def berth_m(self, time_s: float) -> float:
        """How far from `place_at` a return is still this boat's, however long it went unseen."""
        run_m = abs(self.track.velocity_mps) * min(abs(time_s - self.track.time_s), COAST_S)
        return _BERTH_M + self.length_m / 2 + _RECKONING_ERROR * run_m

    def is_near(self, place: Place, time_s: float) -> bool:
        return abs(self.place_at(time_s).offset_m(place)) < self.berth_m(time_s)

    def hear(self, fix: Motion, time_s: float) -> None:
        """Take in the boat's own report of where it is."""
        if self.fix_s is not None and 0 <= fix.time_s - self.fix_s < _FRESH_FIX_S:
            return
        self.fix_s = fix.time_s
        if self.seen_s is None or self.lost:
            # Its reports share their errors, so many are worth no more than the latest.
            track = Track.vague(fix.time_s, fix.place, self.track.height)
        else:
            track = self.track_at(time_s)
        track.observe_fix(fix, CUE_SIGMA_M + self.length_m / 4)
        self.track = track

    def see(self, time_s: float, found: Return, centred: bool) -> None:
        self.tentative &= self.seen_s is None
        self.seen_s, self.missed_s, self.lost = time_s, 0.0, False
        self.floor, self.centred = found.detection.floor, centred

    def miss(self, interval_s: float) -> None:
        if self.seen_s is not None and not (self.missed_s or self.lost):
            self.track = self.track.doubted()
        self.missed_s += interval_s

    def search_afresh(self) -> None:
        self.missed_s, self.pointer = 0.0, Pointer()

    def measure(self, time_s: float, scan: Scan, found: Return) -> None:
        """Remember the extent of a return that is the whole boat, and nothing else."""
        self._extents_m.append(found.extent_m)
        self._full_extents_m.append(full_extent_m(scan, found.detection))
        self._extents_s = time_s
        self.length_m = max(self.length_m, sorted(self._extents_m)[-2:][0])

    def has_merged(self, time_s: float, scan: Scan, found: Return, bin_m: float) -> bool:
        """Whether another boat has joined its return. A ship's varies too much to tell."""
        if not self.is_firm or time_s - self._extents_s > _MERGED_S:
            return False
        usual_m = max(self.length_m, *self._full_extents_m)
        grown = found.extent_m - usual_m > max(_MERGED_GROWTH * usual_m, _MERGED_BINS * bin_m)
        return grown and self.length_m <= SHIP_M and has_hole(scan, found.detection)
