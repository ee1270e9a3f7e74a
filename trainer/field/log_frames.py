"""A flight log's lines of advice, each with what the onboard pipeline saw in its frame."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nextlook.firmware_iface.flight_log import LogReader
from nextlook.firmware_iface.samples import Sample
from nextlook.onboard.adviser import BLANK_ADVICE, Advice
from nextlook.onboard.poses import Motion
from nextlook.onboard.recording import logged_origin_s
from nextlook.onboard.replay import Replay, trusted_config
from nextlook.onboard.scan import Scan
from nextlook.onboard.tracker import Contact
from nextlook.trainer.field.clocks import FIRST_UTC_S


@dataclass(slots=True)
class Seen:
    own: Motion | None = None
    #: The ranges that were searched, and the boat in them.
    scan: Scan | None = None
    contact: Contact | None = None
    #: The boat's, where the track shows that it is moving.
    velocity_mps: complex = 0j


@dataclass(slots=True)
class Line:
    #: As given in flight, and as replayed without a model. A damaged log may lack either.
    flown: Advice | None
    replayed: Advice | None
    #: By a device that stamps UTC if there is one, else by the computer that wrote the log.
    utc_s: float
    seen: Seen


class WatchedReplay(Replay):
    """A replay with no model, so that none can hide a look or guess its aspect."""

    def __init__(self, path: Path, decoders: Collection[str] = ()) -> None:
        log = LogReader(path)
        self.config = trusted_config(log, decoders)
        super().__init__(log, self.config, None)
        self._follows_swaps = False
        self._utc_offset_s = float(log.header["utc_s"])
        if (origin_s := logged_origin_s(log)) is not None and self.config.bench is None:
            self._utc_offset_s -= log.header["monotonic_s"] - origin_s
        self._seen, self._by_time = Seen(), dict[float, Seen]()
        # Flight keeps none of this, so its parts are listened to from outside.
        self._adviser = self._pipeline._adviser
        _listen(self._adviser, "advise", self._advised)
        _listen(self._adviser._scanner, "scan", self._scanned)
        _listen(self._adviser._tracker, "look", self._looked)
        _listen(self._adviser.navigation, "add", self._dated)

    def lines(self) -> Iterator[Line]:
        for flown, replayed in self.pairs():
            time_s = (replayed or flown or {})["time_s"]
            seen = self._by_time.pop(time_s, None) or Seen()
            yield Line(flown and BLANK_ADVICE | flown, replayed, time_s + self._utc_offset_s, seen)

    def _advised(self, advice: Advice, frame: Sample, time_s: float) -> None:
        self._dated(None, None, time_s, frame)
        navigation, track = self._adviser.navigation, self._adviser._tracker.track
        self._seen.own = navigation.own(time_s) if navigation.located else None
        if track is not None and abs(track.velocity_mps) > 3 * track.speed_sigma_mps:
            self._seen.velocity_mps = track.velocity_mps
        self._by_time[advice["time_s"]], self._seen = self._seen, Seen()

    def _scanned(self, scan: Scan, *_: object) -> None:
        self._seen.scan = scan

    def _looked(self, found: Contact | str, *_: object) -> None:
        self._seen.contact = None if isinstance(found, str) else found

    def _dated(self, _result: None, _source: object, time_s: float, sample: Sample) -> None:
        if sample.time_s is not None and sample.time_s >= FIRST_UTC_S:
            self._utc_offset_s = sample.time_s - time_s


def _listen(owner: object, method: str, listener: Callable[..., None]) -> None:
    """After each call of the method, `listener` gets its result and its arguments."""
    inner = getattr(owner, method)

    def outer(*arguments: Any) -> Any:
        listener(result := inner(*arguments), *arguments)
        return result

    setattr(owner, method, outer)
