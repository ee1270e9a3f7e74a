"""A flight log's radar frames, as the onboard pipeline sees them when it has no model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nextlook.firmware_iface.events import Event
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.firmware_iface.samples import IfFrame, Profile, Sample
from nextlook.onboard.adviser import Advice, Adviser
from nextlook.onboard.config import Config, Input
from nextlook.onboard.navigation import Navigation, Pointing
from nextlook.onboard.pipeline import Pipeline
from nextlook.onboard.poses import Motion
from nextlook.onboard.scan import Scan, Scanner
from nextlook.onboard.track import Track
from nextlook.onboard.tracker import Contact, Tracker
from nextlook.trainer.field.clocks import FIRST_UTC_S


@dataclass(slots=True)
class Frame:
    advice: Advice
    #: By a device that stamps UTC if there is one, else by the computer that wrote the log.
    utc_s: float
    own: Motion | None
    #: The ranges that were searched, and the boat in them.
    scan: Scan | None
    contact: Contact | None
    #: The boat's, where the track shows that it is moving.
    velocity_mps: complex


def log_frames(log: LogReader, config: Config, events: Iterable[Event]) -> Iterator[Frame]:
    """`events` are the log's own. No model, so that none can hide a look or guess its aspect."""
    pipeline = _WatchedPipeline(config, log.header["utc_s"])
    for event in events:
        if pipeline.handle(event):
            yield from pipeline.witness.frames
            pipeline.witness.frames.clear()


class _WatchedPipeline(Pipeline):
    def __init__(self, config: Config, start_utc_s: float) -> None:
        super().__init__(config, None)
        self.witness = self._adviser = _Witness(config, start_utc_s)


class _Witness(Adviser):
    """An adviser whose parts keep what they saw."""

    def __init__(self, config: Config, start_utc_s: float) -> None:
        super().__init__(config, None)
        self.frames: list[Frame] = []
        self._dating = self.navigation = _DatingNavigation(config, start_utc_s)
        self._scans = self._scanner = _KeepingScanner(config, None)
        self._contacts = self._tracker = _KeepingTracker(config, self._scanner)

    def advise(self, frame: IfFrame | Profile, time_s: float) -> Advice:
        self._scans.latest = self._contacts.latest = None
        self._dating.date(time_s, frame)
        advice = super().advise(frame, time_s)
        track = self._tracker.track
        moving = track is not None and abs(track.velocity_mps) > 3 * track.speed_sigma_mps
        self.frames.append(
            Frame(
                advice,
                time_s + self._dating.utc_offset_s,
                self.navigation.own(time_s) if self.navigation.located else None,
                self._scans.latest,
                self._contacts.latest,
                track.velocity_mps if track and moving else 0j,
            )
        )
        return advice


class _DatingNavigation(Navigation):
    def __init__(self, config: Config, start_utc_s: float) -> None:
        super().__init__(config)
        self.utc_offset_s = start_utc_s

    def add(self, source: Input, time_s: float, sample: Sample) -> None:
        self.date(time_s, sample)
        super().add(source, time_s, sample)

    def date(self, time_s: float, sample: Sample) -> None:
        if sample.time_s is not None and sample.time_s >= FIRST_UTC_S:
            self.utc_offset_s = sample.time_s - time_s


class _KeepingScanner(Scanner):
    latest: Scan | None = None

    def scan(
        self, frame: IfFrame | Profile, rate_mps: float, around_m: tuple[float, float] | None
    ) -> Scan:
        self.latest = super().scan(frame, rate_mps, around_m)
        return self.latest


class _KeepingTracker(Tracker):
    latest: Contact | None = None

    def look(
        self, frame: IfFrame | Profile, own: Motion, pointing: Pointing | None, track: Track | None
    ) -> Contact | str:
        found = super().look(frame, own, pointing, track)
        self.latest = None if isinstance(found, str) else found
        return found
