"""Decides which return in a frame is which boat, and keeps their tracks."""

import math
from dataclasses import dataclass

from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place, toward
from nextlook.onboard.base.status import Status
from nextlook.onboard.config import Config, Designation
from nextlook.onboard.dsp.detect import Detection
from nextlook.onboard.planning.survey import MAX_CONTACTS
from nextlook.onboard.tracking.association import Claim, assign, is_same_boat
from nextlook.onboard.tracking.beam_proof import BeamEcho, BeamProof
from nextlook.onboard.tracking.contact import Contact
from nextlook.onboard.tracking.forecast import Forecast
from nextlook.onboard.tracking.gimbals import Pointing
from nextlook.onboard.tracking.imaging import Picture
from nextlook.onboard.tracking.kalman import Estimate, Track
from nextlook.onboard.tracking.pointer import DWELL_S
from nextlook.onboard.tracking.poses import Motion
from nextlook.onboard.tracking.returns import (
    SHIP_M,
    Return,
    full_extent_m,
    has_hole,
    has_neighbour,
    returns_of,
    strength_db,
)
from nextlook.onboard.tracking.scan import Echoes, Scan, Scanner
from nextlook.onboard.tracking.sight import Sight

# A position picked on a chart, or an AIS antenna somewhere on the boat.
_CUE_SIGMA_M = 12.0
# A cue may be of any age. A boat that has been under way for longer is too far off to look for.
_CUE_AGE_S = 15.0
# Four of the paper's frames without an echo, and never less than a long fade.
_LOST_AFTER_FRAMES, _LOST_AFTER_S = 3.5, 5.0
# GPS altitude and the water's level together; or a surveyed mast and the tide; or no altitude.
_HEIGHT_SIGMA_M, _MAST_SIGMA_M, _NO_ALTITUDE_SIGMA_M = 10.0, 2.0, 100.0
# How fast that error wanders. Without an altitude it is the height itself, which a climb changes.
_HEIGHT_M2_PER_S, _CLIMB_M2_PER_S = 0.02, 1.0
# How fast the search for a lost boat widens in height: a beamwidth in the time it is given.
_DOUBT_M_PER_S = 0.4
# A gimbal that follows advice comes this near it, in beamwidths.
_FOLLOWING = 0.5
# A noise floor this far over the last look's, 15 dB, is another transmitter and not the sea.
_INTERFERENCE_RATIO = 30.0
# An echo that has lost this much is of one end of the boat, or of its mast.
_OFF_AXIS_DB = 10.0
# A return has merged with another if it grows by this share of its length, and by this many bins,
# with water between. After this long, the whole of it is taken to be the boat.
_MERGED_GROWTH, _MERGED_BINS, _MERGED_S = 0.6, 13, 20.0
# A model's window has room for a vessel half as long again as its longest class.
_STRANGER_SHARE = 1.5
# Each boat that a frame updates costs a look's worth of computing.
_MOST_UPDATES = 4
# A return this near a known boat, in beamwidths and metres, may be that boat in a sidelobe.
_SIDELOBE_WIDTHS, _SIDELOBE_M = 6.0, 25.0


@dataclass(slots=True)
class Sighting:
    """One boat in one frame. `fault` says why the frame is no evidence of what it is."""

    contact: Contact
    scan: Scan
    detection: Detection
    sight: Sight
    fault: Status | None = None


@dataclass(slots=True)
class _Frame:
    echoes: Echoes
    own: Motion
    #: As reported, or else as advised.
    pointing: Pointing | None
    #: Whether advice chose that direction, so that it says nothing of where a boat is.
    ours: bool


class Tracker:
    """Keeps up to MAX_CONTACTS contacts, and the radar's height over the water that they share.

    Call `look` with each frame, then `aim` for the next. A return goes to at most one contact, and
    to none if two fit it alike. A contact found after a gap keeps its id only if no other boat is
    likely to have taken its place. It knows nothing of classes or plans, and reads no clock.
    """

    def __init__(self, config: Config, scanner: Scanner) -> None:
        self.contacts: dict[int, Contact] = {}
        #: The contact that the beam is meant for.
        self.focus: Contact | None = None
        #: Which return to take as a new focus, outside a survey.
        self.designation: Designation = config.designate
        #: Apparent ranges of the returns between which the last frame could not choose.
        self.candidates_m: list[float] = []
        #: What the latest look searched, if it got that far.
        self.scan: Scan | None = None
        self._radar = config.radar
        self._surveys = config.survey is not None
        self._water_m = config.target.alt_m or 0.0
        self._scanner = scanner
        self._numbers = 0
        self._lost_s = max(_LOST_AFTER_FRAMES * config.radar.frame_interval_s, _LOST_AFTER_S)
        self._unmeasured_m = _HEIGHT_SIGMA_M if config.own.alt_m is None else _MAST_SIGMA_M
        #: How much higher the radar is than its altitude says, as it was assumed before any
        #: echo, and as of the latest.
        self._assumed = self._height = Estimate(0.0, self._unmeasured_m**2)
        self._height_s: float | None = None
        self._had_altitude = True
        self._aim: Pointing | None = None
        self.proof = BeamProof(config.radar.beamwidths_deg[1])
        self._time_s = 0.0
        self._steers = True

    def cue(self, place: Place, time_s: float) -> Contact | None:
        """A new contact where a boat is said to be, or None if there is no room for it."""
        return self._add(Track(time_s, place, _CUE_SIGMA_M, self._height))

    def hear(self, contact: Contact, fix: Motion, time_s: float) -> None:
        """Take in a boat's own report of where it is, once."""
        if contact.fix_s is not None and fix.time_s <= contact.fix_s:
            return
        contact.fix_s = fix.time_s
        if contact.seen_s is None or contact.lost:
            # Its reports share their errors, so many are worth no more than the latest.
            track = Track(fix.time_s, fix.place, 1e3, self._height)
        else:
            track = contact.track.at(time_s)
        track.observe_fix(fix, _CUE_SIGMA_M + contact.length_m / 4)
        contact.track = track

    def measured_height(self, own: Motion) -> Estimate | None:
        """The radar's height over the water by echoes alone, once they outweigh the altitude."""
        height, assumed = self._height_now(own), self._assumed
        if self._height_s is None or height.variance > assumed.variance / 2:
            return None
        variance = 1 / (1 / height.variance - 1 / assumed.variance)
        error_m = variance * (height.mean / height.variance - assumed.mean / assumed.variance)
        return Estimate(self._nominal_m(own) + error_m, variance)

    def sight(self, own: Motion, contact: Contact) -> Sight:
        height_m = self._nominal_m(own) + self._height.mean
        return Sight.between(
            own, contact.place_at(own.time_s), contact.track.velocity_mps, height_m
        )

    def look(
        self, echoes: Echoes, own: Motion, pointing: Pointing | None
    ) -> list[Sighting] | Status:
        """The boats in this frame, the focus first if it is one; or why there is none."""
        self.scan = None
        if (own.alt_m is not None) != self._had_altitude:
            self._had_altitude, self._height_s = not self._had_altitude, None
            sigma_m = self._unmeasured_m if self._had_altitude else _NO_ALTITUDE_SIGMA_M
            self._assumed = self._height = Estimate(0.0, sigma_m**2)
        frame = _Frame(echoes, own, pointing or self._aim, self._is_ours(pointing))
        self._steers = not (pointing and pointing.fixed)
        focus = self.focus
        found: list[Sighting] | Status = Status.NO_ANTENNA_ANGLES
        if focus is not None or (self._surveys and frame.pointing):
            found = self._follow_at_any_height(frame)
        # Whoever points the beam may have given the boat up, and turned to another.
        free = focus is None or (focus.lost and focus.seen_s is not None and not frame.ours)
        if pointing and free and isinstance(found, Status) and not self._surveys:
            return self._acquire(frame)
        return found

    def witness(
        self, own: Motion, pointing: Pointing | None, found: list[Sighting] | Status
    ) -> None:
        """After `look`: tell the proof how strongly the focus answered, if it was searched for."""
        self._time_s, focus = own.time_s, self.focus
        if focus and self.scan and own.alt_m is not None and found != Status.INTERFERENCE:
            range_m, level_db = self.sight(own, focus).range_m, None
            if not isinstance(found, Status) and found[0].contact is focus:
                level_db = strength_db(self.scan, found[0].detection) + 40 * math.log10(range_m)
            reported_deg = pointing.depression_deg if pointing else None
            self.proof.hear(
                own.time_s, own.alt_m, reported_deg, BeamEcho(focus.id, level_db, range_m)
            )

    def aim(self, own: Motion) -> Pointing | None:
        """Where the beam should be for the focus, when the aircraft is at `own`."""
        if (contact := self.focus) is None:
            self._aim = None
            return None
        forecast = self._forecast(contact, own)
        sight, width_deg = forecast.sight, forecast.width_deg
        offset = contact.pointer.offset(forecast) if self._steers else 0j
        depression_deg = None
        if own.alt_m is not None or self._height_s is not None:
            depression_deg = min(max(sight.depression_deg + offset.imag * width_deg.imag, -90), 90)
            probe_deg = self.proof.aim(self._time_s, contact.id, sight.depression_deg)
            depression_deg = depression_deg if probe_deg is None else min(probe_deg, 90)
        self._aim = Pointing(sight.azimuth_deg + offset.real * width_deg.real, depression_deg)
        return self._aim

    def _is_ours(self, pointing: Pointing | None) -> bool:
        if pointing is not None and pointing.fixed:
            return False
        if self._aim is None or pointing is None or self._surveys:
            return self._aim is not None or self._surveys
        off_deg = abs(signed_deg(pointing.azimuth_deg - self._aim.azimuth_deg))
        return off_deg < _FOLLOWING * self._radar.beamwidth_deg

    def _follow_at_any_height(self, frame: _Frame) -> list[Sighting] | Status:
        """Before any echo, a beam that finds a cue far from the expected depression is believed."""
        if self.focus is not None and self._height_s is None:
            before, claim = (self._assumed, self._height), self._claim(self.focus, frame)
            ground_m = abs(claim.forecast.sight.offset_m)
            if claim.in_beam and self._revise_height(frame, ground_m, slant=False):
                trial = self._claim(self.focus, frame)
                assign([trial], self._returns(self._search(frame, [trial]), None))
                if trial.found is None:
                    self._assumed, self._height = before
        return self._follow(frame)

    def _follow(self, frame: _Frame) -> list[Sighting] | Status:
        focus, time_s = self.focus, frame.own.time_s
        claims = [self._claim(each, frame) for each in self._near_beam(frame)]
        if focus is not None and not self._surveys and not claims[0].in_beam:
            return self._miss(claims[0].contact, frame, Status.OFF_TARGET)
        scan = self._search(frame, claims)
        if focus is not None and focus.seen_s is not None and self._is_jammed(scan, claims[0]):
            return Status.INTERFERENCE
        returns = (
            self._returns(scan, claims[0].contact) if len(claims) == 1 else returns_of(scan, 0)
        )
        if self._surveys:
            spare = assign(claims, returns)
        else:
            self._assign_designated(claims[0], frame, returns)

        matched = [each for each in claims if each.found]
        matched.sort(key=lambda each: (each.contact is not focus, each.contact.seen_s or -math.inf))
        sightings = []
        for claim in matched[:_MOST_UPDATES]:
            assert claim.found is not None
            if is_same_boat(claim, time_s):
                sightings.append(self._update(claim, frame, scan, returns))
            elif frame.pointing:
                claim.contact.lost = True
                sightings += self._meet(claim.found, frame, scan, returns, claim.contact is focus)
        if self._surveys and frame.pointing:
            strangers = [each for each in spare if not self._is_sidelobe(each, frame)]
            if strangers:
                boldest = max(strangers, key=lambda each: each.detection.energy)
                sightings += self._meet(boldest, frame, scan, returns, focus=False)
        status = Status.NO_TARGET
        if focus is not None and claims[0].found is None:
            claim = claims[0]
            self.candidates_m = [round(each.range_m, 2) for each in claim.rivals[:16]]
            status = Status.NO_TARGET if claim.in_beam else Status.OFF_TARGET
            status = self._miss(focus, frame, Status.AMBIGUOUS if claim.rivals else status)
        return [each for each in sightings if not each.contact.tentative] or status

    def _assign_designated(self, claim: Claim, frame: _Frame, returns: list[Return]) -> None:
        """The designation chooses a boat's first echo, and later settles a tie."""
        if claim.contact.seen_s is not None:
            assign([claim], returns)
        if claim.contact.seen_s is None or claim.rivals:
            doppler_m = claim.forecast.range_m - claim.forecast.sight.range_m
            assign([claim], self._designated(frame, claim.rivals or returns, doppler_m))

    def _near_beam(self, frame: _Frame) -> list[Contact]:
        """The focus, then any other contacts that the beam may be on."""
        near = [self.focus] if self.focus else []
        if not self._surveys or frame.pointing is None:
            return near
        own, along = frame.own, toward(frame.pointing.azimuth_deg)
        half_width = math.radians(2 * self._radar.beamwidth_deg)
        for contact in self.contacts.values():
            seen_m = own.place.offset_m(contact.place_at(own.time_s)) / along
            aside_m = abs(math.atan2(seen_m.imag, seen_m.real)) * abs(seen_m)
            unsure_m = contact.track.sigma_at_m(own.time_s) if contact.seen_s is not None else 0.0
            reach_m = half_width * abs(seen_m) + contact.length_m + 3 * max(unsure_m, _CUE_SIGMA_M)
            if aside_m < reach_m and contact is not self.focus:
                near.append(contact)
        return near

    def _forecast(self, contact: Contact, own: Motion) -> Forecast:
        if contact.is_cue and not (contact.missed_s or contact.lost):
            cued_s = max(contact.track.time_s, own.time_s - _CUE_AGE_S)
            contact.track = Track(cued_s, contact.track.place, _CUE_SIGMA_M, self._height)
        track = contact.track_at(own.time_s)
        track.share_height(self._height_now(own))
        return Forecast(track, own, self._nominal_m(own), self._radar, contact.length_m)

    def _claim(self, contact: Contact, frame: _Frame) -> Claim:
        forecast = self._forecast(contact, frame.own)
        if track := contact.pointer.narrowed(forecast):
            height_m = self._nominal_m(frame.own)
            forecast = Forecast(track, frame.own, height_m, self._radar, contact.length_m)
        return Claim(contact, forecast, forecast.beam(frame.pointing))

    def _search(self, frame: _Frame, claims: list[Claim]) -> Scan:
        coupling_s, around_m = self._radar.coupling_s, None
        sight = claims[0].forecast.sight if claims else self._along_beam(frame, 1e4)
        if not self._surveys:
            around_m = claims[0].forecast.range_m, claims[0].forecast.reach_m
        self.scan = self._scanner.scan(frame.echoes, sight.apparent_rate_mps(coupling_s), around_m)
        return self.scan

    def _returns(self, scan: Scan, contact: Contact | None) -> list[Return]:
        """A boat that has not been seen may be the longest ship that the model knows."""
        if contact is not None and contact.seen_s is not None:
            return returns_of(scan, contact.length_m)
        longest_m = self._scanner.longest_m(scan.bin_m)
        return returns_of(scan, longest_m / _STRANGER_SHARE if longest_m > 2 * SHIP_M else 0.0)

    def _is_jammed(self, scan: Scan, claim: Claim) -> bool:
        range_m = claim.forecast.range_m
        nearest = min(scan.detections, key=lambda d: abs(scan.range_m(d) - range_m), default=None)
        floor = nearest.floor if nearest else scan.median_power
        return floor > _INTERFERENCE_RATIO * claim.contact.floor

    def _miss(self, contact: Contact, frame: _Frame, status: Status) -> Status:
        if not contact.missed_s and contact.seen_s is not None and not contact.lost:
            contact.track.doubt()
        contact.missed_s += self._radar.frame_interval_s
        contact.lost |= contact.missed_s >= self._lost_s
        forecast = self._forecast(contact, frame.own)
        if (beam := forecast.beam(frame.pointing)) is not None and status != Status.AMBIGUOUS:
            contact.pointer.missed(forecast, beam)
        if contact.tentative and contact.missed_s > 2 * max(self._radar.frame_interval_s, DWELL_S):
            self.forget(contact)
        return status

    def forget(self, contact: Contact) -> None:
        del self.contacts[contact.id]
        if contact is self.focus:
            self.focus = self._aim = None

    def _update(self, claim: Claim, frame: _Frame, scan: Scan, returns: list[Return]) -> Sighting:
        contact, forecast, found, time_s = (
            claim.contact,
            claim.forecast,
            claim.found,
            frame.own.time_s,
        )
        assert found is not None
        merged = self._has_merged(claim, scan, time_s)
        loss_db = 0.0
        if not merged:
            loss_db = self._measure(claim, frame, scan)
            contact.track = forecast.track
            contact.pointer.found(loss_db)
        contact.tentative &= contact.seen_s is None
        contact.seen_s, contact.missed_s, contact.lost = time_s, 0.0, False
        contact.floor = found.detection.floor
        contact.centred = loss_db < _OFF_AXIS_DB or not frame.ours
        fault = None
        if merged or has_neighbour(found, returns, self._scanner.longest_m(scan.bin_m) / 2):
            fault = Status.CROWDED
        elif not contact.centred:
            fault = Status.OFF_TARGET
        else:
            contact.measure(time_s, found.extent_m, full_extent_m(scan, found.detection))
        return Sighting(contact, scan, found.detection, self.sight(frame.own, contact), fault)

    def _measure(self, claim: Claim, frame: _Frame, scan: Scan) -> float:
        """Put an echo into the claim's track, and return how much it lost by missing the axis."""
        forecast, found, beam, loss_db = claim.forecast, claim.found, claim.beam, 0.0
        assert found is not None
        detection = found.detection
        forecast.observe_range(found, scan.bin_m)
        if detection.rate_mps is not None:
            forecast.observe_rate(detection.rate_mps, detection.rate_sigma_mps)
        has_depression = bool(frame.pointing and frame.pointing.depression_deg is not None)
        if beam is None:
            has_depression = False
        elif detection.off_axis_deg is not None:
            forecast.observe_bearing(beam, detection.off_axis_deg, detection.off_axis_sigma_deg)
            has_depression = self._steers = False
        elif isinstance(frame.echoes, Picture):
            forecast.observe_held(beam, has_depression)
            self._steers = False
        else:
            at_one_metre_db = strength_db(scan, detection) + 40 * math.log10(forecast.sight.range_m)
            loss_db = forecast.observe_strength(at_one_metre_db, beam, has_depression, claim.held)
        forecast.track.settle()
        if has_depression:
            self._height, self._height_s = forecast.track.height, frame.own.time_s
        return loss_db

    def _has_merged(self, claim: Claim, scan: Scan, time_s: float) -> bool:
        found, usual_m = claim.found, claim.contact.usual_extent_m(time_s, _MERGED_S)
        if found is None or usual_m is None or usual_m > SHIP_M:
            return False
        growth_m = found.extent_m - usual_m
        bin_m = self._scanner.model_bin_m or scan.bin_m
        grown = growth_m > max(_MERGED_GROWTH * usual_m, _MERGED_BINS * bin_m)
        return grown and has_hole(scan, found.detection)

    def _acquire(self, frame: _Frame) -> list[Sighting] | Status:
        # Until the range is known, the aircraft's own motion along the beam is the best guess.
        far, coupling_s = self._along_beam(frame, 1e4), self._radar.coupling_s
        scan = self.scan = self._scanner.scan(frame.echoes, far.apparent_rate_mps(coupling_s), None)
        returns = self._returns(scan, None)
        found = self._designated(frame, returns, coupling_s * far.rate_mps)
        if len(found) == 1:
            return self._meet(found[0], frame, scan, returns, focus=True)
        self.candidates_m = [round(each.range_m, 2) for each in found[:16]]
        return Status.AMBIGUOUS if found else Status.NO_TARGET

    def _meet(
        self, found: Return, frame: _Frame, scan: Scan, returns: list[Return], focus: bool
    ) -> list[Sighting]:
        """A return that no track expected: a new boat, or a lost one where it was left."""
        own, detection = frame.own, found.detection
        rate_mps = detection.rate_mps
        if rate_mps is None:
            rate_mps = self._along_beam(frame, found.range_m).rate_mps
        range_m = max(found.range_m - self._radar.coupling_s * rate_mps, scan.bin_m)
        if not frame.ours or self._height_s is None:
            self._revise_height(frame, range_m, slant=True)
        sight = self._along_beam(frame, range_m)
        offset_m = sight.offset_m * toward(sight.azimuth_off_deg(detection.off_axis_deg or 0.0))
        # A vague start lets the filter learn that the boat's own speed may have shifted its echo.
        track = Track(own.time_s, own.place.moved(offset_m), 1e3, self._height_now(own))
        forecast = Forecast(track, own, self._nominal_m(own), self._radar, found.extent_m)
        beam = forecast.beam(frame.pointing)
        if (contact := self._left_at(found, forecast.sight.azimuth_deg, own)) is None:
            if (contact := self._add(track)) is None:
                return []
            contact.tentative = contact.unexplained = self._surveys
        if focus:
            self.turn_to(contact)
        return [
            self._update(
                Claim(contact, forecast, beam, found, held=not frame.ours), frame, scan, returns
            )
        ]

    def _left_at(self, found: Return, azimuth_deg: float, own: Motion) -> Contact | None:
        """A lost contact that dead reckoning puts at this return."""
        for contact in self.contacts.values():
            if contact.lost and contact.seen_s is not None and contact.is_about(own.time_s):
                sight = self.sight(own, contact)
                beyond_m = found.range_m - sight.apparent_range_m(self._radar.coupling_s)
                aside_m = math.radians(signed_deg(azimuth_deg - sight.azimuth_deg)) * sight.range_m
                if math.hypot(beyond_m, aside_m) < contact.berth_m(own.time_s):
                    return contact
        return None

    def turn_to(self, contact: Contact | None) -> None:
        """Outside a survey, a boat that the beam leaves is lost."""
        if (left := self.focus) and left is not contact and not self._surveys:
            left.lost = True
            if left.seen_s is None:
                self.forget(left)
        self.focus = contact
        if contact is None:
            self._aim = None

    def _add(self, track: Track) -> Contact | None:
        """The contact that has been lost longest gives way, where there is no room."""
        if len(self.contacts) >= MAX_CONTACTS:
            lost = [each for each in self.contacts.values() if each.lost and each is not self.focus]
            if not lost:
                return None
            self.forget(min(lost, key=lambda each: each.track.time_s))
        self._numbers += 1
        contact = self.contacts[self._numbers] = Contact(self._numbers, track)
        return contact

    def _is_sidelobe(self, found: Return, frame: _Frame) -> bool:
        assert frame.pointing is not None
        for contact in self.contacts.values():
            if contact.seen_s is None or contact.lost:
                continue
            sight = self.sight(frame.own, contact)
            aside_deg = abs(signed_deg(sight.azimuth_deg - frame.pointing.azimuth_deg))
            hull_deg = math.degrees(contact.length_m / sight.range_m)
            beyond_m = abs(found.range_m - sight.apparent_range_m(self._radar.coupling_s))
            if (
                aside_deg < _SIDELOBE_WIDTHS * self._radar.beamwidth_deg + hull_deg
                and beyond_m < _SIDELOBE_M + contact.length_m
            ):
                return True
        return False

    def _along_beam(self, frame: _Frame, range_m: float) -> Sight:
        """Of the water at this range."""
        assert frame.pointing is not None
        own = frame.own
        height_m = self._nominal_m(own) + self._height.mean
        ground_m = math.sqrt(max(range_m**2 - height_m**2, 1e-6))
        place = own.place.moved(toward(frame.pointing.azimuth_deg, ground_m))
        return Sight.between(own, place, 0j, height_m)

    def _designated(self, frame: _Frame, found: list[Return], doppler_m: float) -> list[Return]:
        nearest_m, farthest_m = self.designation.range_m or (0.0, math.inf)
        if self.designation.boresight:
            depression_deg = frame.pointing.depression_deg if frame.pointing else None
            height = self._height_now(frame.own)
            height_m = self._nominal_m(frame.own) + height.mean
            # Where the beam meets the water is no surer than the height is.
            low_m, high_m = (height_m + side * 2 * height.variance**0.5 for side in (-1, 1))
            if depression_deg is None or high_m <= 0:
                return []
            steep_rad, shallow_rad = (
                math.radians(min(max(depression_deg + side_deg, 1e-3), 90))
                for side_deg in (
                    self._radar.beamwidths_deg[1] / 2,
                    -self._radar.beamwidths_deg[1] / 2,
                )
            )
            nearest_m = max(nearest_m, low_m / math.sin(steep_rad))
            farthest_m = min(farthest_m, high_m / math.sin(shallow_rad))
        return [each for each in found if nearest_m <= each.range_m - doppler_m <= farthest_m]

    def _revise_height(self, frame: _Frame, distance_m: float, slant: bool) -> bool:
        """Start the height afresh if a beam that someone holds on a boat plainly denies it."""
        if frame.pointing is None or frame.pointing.depression_deg is None:
            return False
        depression_rad = math.radians(min(frame.pointing.depression_deg, 89))
        range_m = distance_m if slant else distance_m / math.cos(depression_rad)
        error_m = range_m * math.sin(depression_rad) - self._nominal_m(frame.own)
        beam_m, height = math.radians(self._radar.beamwidths_deg[1]) * range_m, self._height
        if abs(error_m - height.mean) <= 2 * height.variance**0.5 + beam_m:
            return False
        self._assumed = self._height = Estimate(error_m, max(beam_m, _HEIGHT_SIGMA_M) ** 2)
        return True

    def _height_now(self, own: Motion) -> Estimate:
        elapsed_s = 0.0 if self._height_s is None else abs(own.time_s - self._height_s)
        m2_per_s = _CLIMB_M2_PER_S if own.alt_m is None else _HEIGHT_M2_PER_S
        # A long search may mean that the altitude has jumped.
        searched_s = max(self.focus.missed_s - self._lost_s, 0.0) if self.focus else 0.0
        doubt_m = min(_DOUBT_M_PER_S * searched_s, _HEIGHT_SIGMA_M)
        return Estimate(
            self._height.mean, self._height.variance + m2_per_s * elapsed_s + doubt_m**2
        )

    def _nominal_m(self, own: Motion) -> float:
        return 0.0 if own.alt_m is None else own.alt_m - self._water_m
