"""One boat, for as long as the flight knows of it."""

from collections import deque

from nextlook.onboard.base.geo import Place
from nextlook.onboard.tracking.kalman import INSTANT_S, Track
from nextlook.onboard.tracking.pointer import Pointer

#: Where a boat will be later than this is a guess, so its track stops there.
COAST_S = 120.0
# Enough looks to hold the longest that a return seems, through fades and a swaying beam.
_REMEMBERED_EXTENTS = 12
# Boats at anchor swing this far, and so keep at least twice as far apart.
_BERTH_M = 15.0
# Dead reckoning errs by about this share of the distance run.
_RECKONING_ERROR = 0.03


class Contact:
    """A track with an `id` that is never given to another boat. The tracker keeps it up."""

    def __init__(self, number: int, track: Track) -> None:
        self.id = number
        #: As of the latest echo or report.
        self.track = track
        self.pointer = Pointer()
        #: None for a cue: a boat that is only said to be there.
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
        self.fix_s: float | None = None
        #: The noise floor at its latest echo.
        self.floor = float("inf")
        #: The longest that its return has seemed, twice or more.
        self.length_m = 0.0
        self._extents_m: deque[float] = deque(maxlen=_REMEMBERED_EXTENTS)
        self._full_extents_m = self._extents_m.copy()
        self._extents_s = 0.0
        self._prediction: tuple[Track, Track] | None = None

    @property
    def is_cue(self) -> bool:
        """Whether all that is known of it is one place, of no known time."""
        return self.seen_s is None and self.fix_s is None

    def place_at(self, time_s: float) -> Place:
        if self.is_cue:
            return self.track.place
        return self.track.place_at(min(time_s, self.track.time_s + COAST_S))

    def track_at(self, time_s: float) -> Track:
        """The beam is aimed by a prediction for the next frame, which that frame then needs again."""
        source, ahead = self._prediction or (None, None)
        if source is not self.track or ahead is None or abs(ahead.time_s - time_s) > INSTANT_S:
            ahead = self.track.at(time_s)
            self._prediction = self.track, ahead
        return ahead.at(time_s)

    def is_about(self, time_s: float) -> bool:
        """Whether `place_at` still says anything of where it is."""
        return not self.track.sure_velocity_mps or abs(time_s - self.track.time_s) < COAST_S

    def search_afresh(self) -> None:
        self.missed_s, self.pointer = 0.0, Pointer()

    def berth_m(self, time_s: float) -> float:
        """How far from `place_at` a return is still this boat's, however long it went unseen."""
        run_m = abs(self.track.velocity_mps) * min(abs(time_s - self.track.time_s), COAST_S)
        return _BERTH_M + self.length_m / 2 + _RECKONING_ERROR * run_m

    def is_near(self, place: Place, time_s: float) -> bool:
        return abs(self.place_at(time_s).offset_m(place)) < self.berth_m(time_s)

    def usual_extent_m(self, time_s: float, memory_s: float) -> float | None:
        """The most that its return has spanned of late, if that is known."""
        if len(self._extents_m) < 3 or time_s - self._extents_s > memory_s:
            return None
        return max(self.length_m, *self._full_extents_m)

    def measure(self, time_s: float, extent_m: float, full_extent_m: float) -> None:
        self._extents_m.append(extent_m)
        self._full_extents_m.append(full_extent_m)
        self._extents_s = time_s
        self.length_m = max(self.length_m, sorted(self._extents_m)[-2:][0])
