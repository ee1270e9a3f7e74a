"""Decides which return in a frame is the boat, and keeps its track."""

import math
from collections import deque
from dataclasses import dataclass

from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place, toward
from nextlook.onboard.base.status import Status
from nextlook.onboard.config import Config
from nextlook.onboard.dsp.detect import Detection
from nextlook.onboard.tracking.kalman import Sight, Track
from nextlook.onboard.tracking.navigation import Pointing
from nextlook.onboard.tracking.poses import Motion
from nextlook.onboard.tracking.scan import Echoes, Scan, Scanner

_MISSES_TO_LOSE = 4
_MAX_COAST_S = 60.0
_GATE_SIGMAS = 3.0
# The middle of an extended return wanders by about this share of the longest target.
_CENTRE_WANDER = 0.06
# Inside the gate, a return 20 dB under the boat's is a wave or a sidelobe, not another boat.
_RIVAL_ENERGY_RATIO = 0.01
# A position picked on a chart, of a boat that has since moved.
_DESIGNATED_SIGMA_M = 12.0
# A noise floor this far over the last look's, 15 dB, is another transmitter and not the sea.
_INTERFERENCE_RATIO = 30.0
# A return that grows by this share of the longest target within seconds has merged with another.
_MERGED_GROWTH = 0.2
_LENGTH_MEMORY_S = 20.0
_LENGTH_MEMORY_LOOKS = 8
# The boat is there, though the frame cannot be used.
_NOT_MISSES = (Status.INTERFERENCE, Status.CROWDED)


@dataclass(slots=True)
class Contact:
    """The boat in one frame."""

    scan: Scan
    detection: Detection
    sight: Sight


class Tracker:
    def __init__(self, config: Config, scanner: Scanner) -> None:
        self.designation = config.designate
        self.track: Track | None = None
        #: Apparent ranges of the returns between which the last frame could not choose.
        self.candidates_m: list[float] = []
        #: What the latest look searched, if it got that far.
        self.scan: Scan | None = None
        self._radar = config.radar
        self._water_m = config.target.alt_m or 0.0
        self._scanner = scanner
        self._misses = 0
        self._seen_s = 0.0
        self._floor = math.inf
        self._lengths_m: deque[float] = deque(maxlen=_LENGTH_MEMORY_LOOKS)

    def sight(self, own: Motion, track: Track) -> Sight:
        place = track.place_at(own.time_s)
        return Sight.between(own, place, track.velocity_mps, self._height_m(own))

    def place_at(self, time_s: float) -> Place | None:
        return self.track.place_at(time_s) if self.track else None

    def expected(self, time_s: float, fix: Motion | None) -> Track | None:
        """The track at `time_s`; without one, where the boat is said to be."""
        if self.track is not None and abs(time_s - self._seen_s) > _MAX_COAST_S:
            self.track = None
        track = self.track
        if track is not None:
            track.predict(time_s)
        elif fix is not None:
            track = Track(time_s, fix.at(time_s).place, _DESIGNATED_SIGMA_M)
        elif self.designation.position_deg is not None:
            track = Track(time_s, Place(*self.designation.position_deg), _DESIGNATED_SIGMA_M)
        if track is not None and fix is not None:
            track.observe_fix(fix)
        return track

    def look(
        self, frame: Echoes, own: Motion, pointing: Pointing | None, track: Track | None
    ) -> Contact | Status:
        """The boat in this frame, or the status that says why not. `track` is from `expected`."""
        self.scan = None
        if self.track is None or own.time_s - self._seen_s > _LENGTH_MEMORY_S:
            self._lengths_m.clear()
        if track is not None:
            found = self._follow(frame, own, pointing, track)
        elif pointing is not None:
            found = self._acquire(frame, own, pointing)
        else:
            return Status.NO_ANTENNA_ANGLES
        if isinstance(found, Contact):
            self._misses, self._seen_s, self._floor = 0, own.time_s, found.detection.floor
            self._lengths_m.append(found.detection.length_bins * found.scan.bin_m)
        elif found not in _NOT_MISSES:
            self._misses += 1
            if self._misses >= _MISSES_TO_LOSE:
                self.track = None
        return found

    def _follow(
        self, frame: Echoes, own: Motion, pointing: Pointing | None, track: Track
    ) -> Contact | Status:
        coupling_s = self._radar.coupling_s
        sight = self.sight(own, track)
        along_m, across_m = track.sigmas_m(sight, coupling_s)
        sigma_m = self._sigma_m(self._scanner.bin_m(frame), sight, pointing)
        off_axis_deg = signed_deg(pointing.azimuth_deg - sight.azimuth_deg) if pointing else 0.0
        off_axis_m = math.radians(off_axis_deg) * abs(sight.offset_m)
        if abs(off_axis_m) > _GATE_SIGMAS * math.hypot(across_m, sigma_m.imag):
            return Status.OFF_TARGET

        reach_m = _GATE_SIGMAS * math.hypot(along_m, sigma_m.real)
        expected_m = sight.apparent_range_m(coupling_s)
        scan = self.scan = self._scanner.scan(
            frame, sight.apparent_rate_mps(coupling_s), (expected_m, reach_m)
        )
        near = [
            each
            for each in scan.detections
            if abs(scan.range_m(each) - expected_m) <= reach_m + each.length_bins * scan.bin_m / 2
        ]
        if self.track is None:
            near = self._designated(scan, near, own, pointing, expected_m - sight.range_m)
        elif (near[0].floor if near else scan.median_power) > _INTERFERENCE_RATIO * self._floor:
            return Status.INTERFERENCE
        elif near:
            strongest = max(each.energy for each in near)
            near = [each for each in near if each.energy > _RIVAL_ENERGY_RATIO * strongest]
        if len(near) != 1:
            return self._no_contact(scan, near)
        longest_m, lengths_m = self._scanner.longest_m(scan.bin_m), self._lengths_m
        length_m = near[0].length_bins * scan.bin_m
        if len(lengths_m) > 1 and length_m > max(lengths_m) + _MERGED_GROWTH * longest_m:
            return Status.CROWDED

        error_m = complex(scan.range_m(near[0]) - expected_m, off_axis_m)
        track.observe_echo(sight, coupling_s, error_m, sigma_m)
        self.track = track
        if len(scan.detections) > 1 and _has_neighbour(scan, near[0], longest_m / 2):
            self._misses, self._seen_s = 0, own.time_s
            return Status.CROWDED
        return Contact(scan, near[0], self.sight(own, track))

    def _acquire(self, frame: Echoes, own: Motion, pointing: Pointing) -> Contact | Status:
        coupling_s, height_m = self._radar.coupling_s, self._height_m(own)

        def sight_at(range_m: float) -> Sight:
            ground_m = math.sqrt(max(range_m**2 - height_m**2, 1e-6))
            place = own.place.moved(toward(pointing.azimuth_deg, ground_m))
            return Sight.between(own, place, 0j, height_m)

        # Until the range is known, the aircraft's own motion along the beam is the best guess.
        far = sight_at(1e4)
        scan = self.scan = self._scanner.scan(frame, far.apparent_rate_mps(coupling_s), None)
        doppler_m = coupling_s * far.rate_mps
        found = self._designated(scan, scan.detections, own, pointing, doppler_m)
        if len(found) != 1:
            return self._no_contact(scan, found)
        sight = sight_at(max(scan.range_m(found[0]) - doppler_m, 0.0))
        # A vague start lets the filter learn that the boat's own speed may have shifted its echo.
        track = Track(own.time_s, own.place.moved(sight.offset_m), 1e3)
        track.observe_echo(sight, coupling_s, 0j, self._sigma_m(scan.bin_m, sight, pointing))
        self.track = track
        return Contact(scan, found[0], sight)

    def _sigma_m(self, bin_m: float, sight: Sight, pointing: Pointing | None) -> complex:
        """An echo's error in range + i·across the beam, where only antenna angles place it."""
        across_m = math.radians(self._radar.beamwidth_deg) * sight.range_m / 3 if pointing else 1e6
        return complex(_CENTRE_WANDER * self._scanner.longest_m(bin_m), across_m)

    def _designated(
        self,
        scan: Scan,
        found: list[Detection],
        own: Motion,
        pointing: Pointing | None,
        doppler_m: float,
    ) -> list[Detection]:
        nearest_m, farthest_m = self.designation.range_m or (0.0, math.inf)
        if self.designation.boresight:
            height_m = self._height_m(own)
            if pointing is None or pointing.depression_deg is None or height_m <= 0:
                return []
            steep_rad, shallow_rad = (
                math.radians(min(max(pointing.depression_deg + side_deg, 1e-3), 90))
                for side_deg in (self._radar.beamwidth_deg / 2, -self._radar.beamwidth_deg / 2)
            )
            nearest_m = max(nearest_m, height_m / math.sin(steep_rad))
            farthest_m = min(farthest_m, height_m / math.sin(shallow_rad))
        return [each for each in found if nearest_m <= scan.range_m(each) - doppler_m <= farthest_m]

    def _no_contact(self, scan: Scan, candidates: list[Detection]) -> Status:
        self.candidates_m = [round(scan.range_m(each), 2) for each in candidates[:16]]
        return Status.AMBIGUOUS if candidates else Status.NO_TARGET

    def _height_m(self, own: Motion) -> float:
        return 0.0 if own.alt_m is None else own.alt_m - self._water_m


def _has_neighbour(scan: Scan, boat: Detection, reach_m: float) -> bool:
    """Whether another return reaches into the stretch that the boat's features are cut from."""
    return any(
        other is not boat
        and other.energy > _RIVAL_ENERGY_RATIO * boat.energy
        and (abs(other.centre_bin - boat.centre_bin) - other.length_bins / 2) * scan.bin_m < reach_m
        for other in scan.detections
    )
