"""Decides which return in a frame is which boat, and keeps their tracks."""

import cmath
import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place, toward
from nextlook.onboard.base.status import Status
from nextlook.onboard.config import Config, Designation
from nextlook.onboard.dsp.detect import Detection
from nextlook.onboard.planning.survey import MAX_CONTACTS
from nextlook.onboard.tracking.association import Claim, assign, is_same_boat
from nextlook.onboard.tracking.beam_proof import BeamEcho
from nextlook.onboard.tracking.contact import CUE_SIGMA_M, Contact
from nextlook.onboard.tracking.forecast import Forecast
from nextlook.onboard.tracking.gimbals import Pointing
from nextlook.onboard.tracking.imaging import Picture
from nextlook.onboard.tracking.kalman import Track
from nextlook.onboard.tracking.pointer import DWELL_S
from nextlook.onboard.tracking.poses import Motion
from nextlook.onboard.tracking.returns import SHIP_M, Return, has_neighbour, returns_of, strength_db
from nextlook.onboard.tracking.scan import Echoes, Scan, Scanner
from nextlook.onboard.tracking.sight import Sight
from nextlook.onboard.tracking.steering import Steering
from nextlook.onboard.tracking.water import Water

# Four of the paper's frames without an echo, and never less than a long fade.
_LOST_AFTER_FRAMES, _LOST_AFTER_S = 3.5, 5.0
# A noise floor this far over the last look's, 15 dB, is another transmitter and not the sea.
_INTERFERENCE_RATIO = 30.0
# An echo that has lost this much is of one end of the boat, or of its mast.
_OFF_AXIS_DB = 10.0
# A model's window has room for a vessel half as long again as its longest class.
_STRANGER_SHARE = 1.5
# Each boat that a frame updates costs a look's worth of computing.
_MOST_UPDATES = 3
# A bright boat gives an echo this many beamwidths from the axis.
_HEARD_WIDTHS = 2.0
# A return this near a known boat, in beamwidths and metres, may be that boat in a sidelobe.
_SIDELOBE_WIDTHS, _SIDELOBE_M = 6.0, 25.0
# More ranges than this would not fit in a note.
_MOST_CANDIDATES = 16
# So far off, the aircraft's own motion along the beam is all of the range rate.
_FAR_M = 1e4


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
    #: Filled in when it has been searched.
    returns: list[Return] = field(default_factory=list)
    strengths_db: dict[int, float] = field(default_factory=dict)

    @property
    def depression_deg(self) -> float | None:
        return self.pointing.depression_deg if self.pointing else None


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
        self.water = Water(config)
        self.steering = Steering(config.radar)
        self._radar = config.radar
        self._surveys = config.survey is not None
        self._scanner = scanner
        self._numbers = 0
        self._time_s = 0.0
        self._lost_s = max(_LOST_AFTER_FRAMES * config.radar.frame_interval_s, _LOST_AFTER_S)

    def cue(self, place: Place, time_s: float) -> Contact | None:
        """A new contact where a boat is said to be, or None if there is no room for it."""
        return self._add(Track(time_s, place, CUE_SIGMA_M, self.water.error))

    def turn_to(self, contact: Contact | None) -> None:
        """Outside a survey, a boat that the beam leaves is lost."""
        if (left := self.focus) and left is not contact and not self._surveys:
            left.lost = True
            if left.seen_s is None:
                self.forget(left)
        self.focus = contact
        if contact is None:
            self.steering.wanted = None

    def forget(self, contact: Contact) -> None:
        del self.contacts[contact.id]
        if contact is self.focus:
            self.focus = self.steering.wanted = None

    def sight(self, own: Motion, contact: Contact) -> Sight:
        place, height_m = contact.place_at(own.time_s), self.water.height_m(own)
        return Sight.between(own, place, contact.track.velocity_mps, height_m)

    def look(self, echoes: Echoes, own: Motion, said: Pointing | None) -> list[Sighting] | Status:
        """The boats in this frame, the focus first if it is one; or why there is none."""
        self.scan, self._time_s, focus, steering = None, own.time_s, self.focus, self.steering
        self.water.follow(own)
        steering.dithers = not (said and said.fixed) and not isinstance(echoes, Picture)
        ours = steering.hear(said) or (self._surveys and not (said and said.fixed))
        frame = _Frame(echoes, own, said or steering.wanted, ours)
        found: list[Sighting] | Status = Status.NO_ANTENNA_ANGLES
        if focus is not None or (self._surveys and frame.pointing):
            found = self._follow(frame)
        # Whoever points the beam may have given the boat up, and turned to another.
        free = focus is None or (focus.lost and focus.seen_s is not None and not ours)
        if said and free and isinstance(found, Status) and not self._surveys:
            found = self._acquire(frame)
        if self.focus and self.scan and own.alt_m is not None and found != Status.INTERFERENCE:
            number, range_m = self.focus.id, self.sight(own, self.focus).range_m
            echo = BeamEcho(number, frame.strengths_db.get(number), range_m)
            steering.proof.hear(own.time_s, own.alt_m, said.depression_deg if said else None, echo)
        return found

    def aim(self, own: Motion) -> Pointing | None:
        """Where the beam should be for the focus, when the aircraft is at `own`."""
        if (focus := self.focus) is None:
            return None
        has_height = (
            own.alt_m is not None or self.water.measured_s is not None or self.water.error.mean
        )
        return self.steering.aim(focus, self._forecast(focus, own), self._time_s, bool(has_height))

    def _follow(self, frame: _Frame) -> list[Sighting] | Status:
        focus = self.focus
        if focus is not None and self.water.measured_s is None:
            self._try_reported_height(focus, frame)
        claims = [self._claim(focus, frame)] if focus else []
        if focus is not None and not self._surveys and not claims[0].in_beam:
            return self._miss(claims[0], frame)
        scan = self._search(frame, claims[0] if claims else None)
        if focus is not None and focus.seen_s is not None and _is_jammed(scan, claims[0]):
            return Status.INTERFERENCE
        spare = []
        if self._surveys:
            claims += [self._claim(each, frame) for each in self._others_in(frame)]
            spare = assign(claims, frame.returns)
        else:
            self._assign_designated(claims[0], frame)

        # The focus, and then those that have waited longest.
        matched = [each for each in claims if each.found]
        matched.sort(key=lambda each: (each.contact is not focus, each.contact.seen_s or -math.inf))
        sightings = []
        for claim in matched[:_MOST_UPDATES]:
            if is_same_boat(claim, frame.own.time_s):
                sightings.append(self._update(claim, frame))
            elif claim.found and frame.pointing:
                claim.contact.lost = True
                sightings += self._meet(claim.found, frame, claim.contact is focus)
        if frame.pointing and (
            new := [each for each in spare if not self._is_sidelobe(each, frame)]
        ):
            sightings += self._meet(max(new, key=lambda each: each.detection.energy), frame, False)
        status = self._miss(claims[0], frame) if focus and not claims[0].found else Status.NO_TARGET
        return [each for each in sightings if not each.contact.tentative] or status

    def _try_reported_height(self, focus: Contact, frame: _Frame) -> None:
        """Before any echo, a beam that finds a cue far from the expected depression is believed."""
        if (depression_deg := frame.depression_deg) is None or abs(depression_deg) >= 90:
            return
        before, claim = copy.copy(self.water), self._claim(focus, frame)
        range_m = abs(claim.forecast.sight.offset_m) / math.cos(math.radians(depression_deg))
        if claim.in_beam and self.water.revise(frame.own, depression_deg, range_m):
            self._search(frame, claim := self._claim(focus, frame))
            assign([claim], frame.returns)
            if claim.found is None:
                self.water = before

    def _forecast(self, contact: Contact, own: Motion) -> Forecast:
        track = contact.track_at(own.time_s)
        track.share_height(self.water.error_at(own, max(contact.missed_s - self._lost_s, 0.0)))
        return Forecast(track, own, self.water.nominal_m(own), self._radar, contact.length_m)

    def _claim(self, contact: Contact, frame: _Frame) -> Claim:
        forecast = self._forecast(contact, frame.own)
        if track := contact.pointer.narrowed(forecast):
            height_m = self.water.nominal_m(frame.own)
            forecast = Forecast(track, frame.own, height_m, self._radar, contact.length_m)
        return Claim(contact, forecast, forecast.beam(frame.pointing), aimed=contact is self.focus)

    def _search(self, frame: _Frame, claim: Claim | None) -> Scan:
        """About the claim; or all ranges, in a survey and where there is none."""
        sight = claim.forecast.sight if claim else self._along_beam(frame, _FAR_M)
        rate_mps = sight.apparent_rate_mps(self._radar.coupling_s)
        length_m = claim.contact.length_m if claim else 0.0
        if claim and not self._surveys:
            around_m = claim.forecast.range_m, claim.forecast.reach_m
            scan = self._scanner.scan(frame.echoes, rate_mps, around_m, length_m)
        else:
            scan = self._scanner.scan(frame.echoes, rate_mps, None)
        # A boat that has not been measured may be the longest ship that the model knows.
        if not length_m and (longest_m := self._scanner.longest_m(scan.bin_m)) > 2 * SHIP_M:
            length_m = longest_m / _STRANGER_SHARE
        ship_m = (claim.forecast.range_m, length_m) if claim and self._surveys else None
        self.scan, frame.returns = scan, returns_of(scan, length_m, ship_m)
        return scan

    def _others_in(self, frame: _Frame) -> Iterator[Contact]:
        """Those besides the focus that may have given a return, by a cheaper test than a claim."""
        if frame.pointing is None or not frame.returns:
            return
        own, along = frame.own, toward(frame.pointing.azimuth_deg)
        heard_rad = math.radians(_HEARD_WIDTHS * self._radar.beamwidth_deg)
        for contact in self.contacts.values():
            offset_m = own.place.offset_m(contact.place_at(own.time_s))
            distance_m, aside_rad = cmath.polar(offset_m / along)
            slack_m = contact.length_m + 3 * contact.sigma_at_m(own.time_s)
            if contact is self.focus or (abs(aside_rad) - heard_rad) * distance_m > slack_m:
                continue
            expected_m = self.sight(own, contact).apparent_range_m(self._radar.coupling_s)
            slack_m += _SIDELOBE_M + 3 * self._radar.coupling_s * contact.track.sigma_mps
            if any(abs(each.range_m - expected_m) < slack_m for each in frame.returns):
                yield contact

    def _assign_designated(self, claim: Claim, frame: _Frame) -> None:
        """The designation chooses a boat's first echo, and later settles a tie."""
        if claim.contact.seen_s is not None:
            assign([claim], frame.returns)
        if claim.contact.seen_s is None or claim.rivals:
            sight = claim.forecast.sight
            assign([claim], self._designated(frame, claim.rivals or frame.returns, sight))

    def _designated(self, frame: _Frame, found: list[Return], sight: Sight) -> list[Return]:
        nearest_m, farthest_m = self.designation.range_m or (0.0, math.inf)
        if self.designation.boresight:
            if frame.depression_deg is None:
                return []
            near_m, far_m = self.water.footprint_m(frame.own, frame.depression_deg)
            nearest_m, farthest_m = max(nearest_m, near_m), min(farthest_m, far_m)
        doppler_m = self._radar.coupling_s * sight.rate_mps
        return [each for each in found if nearest_m <= each.range_m - doppler_m <= farthest_m]

    def _miss(self, claim: Claim, frame: _Frame) -> Status:
        contact, interval_s = claim.contact, self._radar.frame_interval_s
        contact.miss(interval_s)
        contact.lost |= contact.missed_s >= self._lost_s
        if contact.tentative and contact.missed_s > 2 * max(interval_s, DWELL_S):
            self.forget(contact)
        if claim.rivals or claim.contested:
            return self._ambiguous(claim.rivals) if claim.rivals else Status.CROWDED
        forecast = self._forecast(contact, frame.own)
        if (beam := forecast.beam(frame.pointing)) is not None:
            contact.pointer.missed(forecast, beam, held=contact.is_firm)
        return Status.NO_TARGET if claim.in_beam else Status.OFF_TARGET

    def _ambiguous(self, rivals: list[Return]) -> Status:
        self.candidates_m = [round(each.range_m, 2) for each in rivals[:_MOST_CANDIDATES]]
        return Status.AMBIGUOUS

    def _update(self, claim: Claim, frame: _Frame) -> Sighting:
        contact, found, scan, time_s = claim.contact, claim.found, self.scan, frame.own.time_s
        assert found is not None and scan is not None
        merged = contact.has_merged(time_s, scan, found, self._scanner.model_bin_m or scan.bin_m)
        loss_db = 0.0
        if not merged:
            loss_db = self._measure(claim, found, frame, scan)
            contact.track = claim.forecast.track
            contact.pointer.found(loss_db)
        contact.see(time_s, found, centred=loss_db < _OFF_AXIS_DB or not frame.ours)
        fault = None
        if merged or has_neighbour(found, frame.returns, self._scanner.longest_m(scan.bin_m) / 2):
            fault = Status.CROWDED
        elif not contact.centred:
            fault = Status.OFF_TARGET
        else:
            contact.measure(time_s, scan, found)
        return Sighting(contact, scan, found.detection, self.sight(frame.own, contact), fault)

    def _measure(self, claim: Claim, found: Return, frame: _Frame, scan: Scan) -> float:
        """Put an echo into the claim's track, and return how much it lost by missing the axis."""
        forecast, beam, detection, loss_db = claim.forecast, claim.beam, found.detection, 0.0
        level_db = strength_db(scan, detection) + 40 * math.log10(forecast.sight.range_m)
        frame.strengths_db[claim.contact.id] = level_db
        forecast.observe_range(found, scan.bin_m)
        if detection.rate_mps is not None:
            forecast.observe_rate(detection.rate_mps, detection.rate_sigma_mps)
        has_depression = frame.depression_deg is not None
        if beam is not None and detection.off_axis_deg is not None:
            forecast.observe_bearing(beam, detection.off_axis_deg, detection.off_axis_sigma_deg)
            has_depression = self.steering.dithers = False
        elif beam is not None and isinstance(frame.echoes, Picture):
            forecast.observe_held(beam, has_depression)
        elif beam is not None:
            loss_db = forecast.observe_strength(level_db, beam, has_depression, claim.held)
        forecast.track.settle()
        if has_depression:
            self.water.error, self.water.measured_s = forecast.track.height, frame.own.time_s
        return loss_db

    def _acquire(self, frame: _Frame) -> list[Sighting] | Status:
        self._search(frame, None)
        found = self._designated(frame, frame.returns, self._along_beam(frame, _FAR_M))
        if len(found) == 1:
            return self._meet(found[0], frame, focus=True)
        return self._ambiguous(found) if found else Status.NO_TARGET

    def _meet(self, found: Return, frame: _Frame, focus: bool) -> list[Sighting]:
        """A return that no track expected: a new boat, or a lost one where it was left."""
        own, water, rate_mps = frame.own, self.water, found.detection.rate_mps
        if rate_mps is None:
            rate_mps = self._along_beam(frame, found.range_m).rate_mps
        range_m = max(found.range_m - self._radar.coupling_s * rate_mps, found.extent_m)
        if frame.depression_deg is not None and (not frame.ours or water.measured_s is None):
            water.revise(own, frame.depression_deg, range_m)
        sight = self._along_beam(frame, range_m)
        aside = toward(sight.azimuth_off_deg(found.detection.off_axis_deg or 0.0))
        track = Track.vague(
            own.time_s, own.place.moved(sight.offset_m * aside), water.error_at(own)
        )
        forecast = Forecast(track, own, water.nominal_m(own), self._radar, found.extent_m)
        if (contact := self._left_at(found, forecast.sight.azimuth_deg, own)) is None:
            if (contact := self._add(track)) is None:
                return []
            contact.tentative = contact.unexplained = self._surveys
        if focus:
            self.turn_to(contact)
        claim = Claim(contact, forecast, forecast.beam(frame.pointing), found, held=not frame.ours)
        return [self._update(claim, frame)]

    def _gaps_m(
        self, found: Return, azimuth_deg: float, own: Motion
    ) -> Iterator[tuple[Contact, complex, float]]:
        """Each boat that has been seen; how far beyond + i·beside it a return is; and its range."""
        for contact in self.contacts.values():
            if contact.seen_s is not None and contact.is_about(own.time_s):
                sight = self.sight(own, contact)
                beyond_m = found.range_m - sight.apparent_range_m(self._radar.coupling_s)
                aside_m = math.radians(signed_deg(azimuth_deg - sight.azimuth_deg)) * sight.range_m
                yield contact, complex(beyond_m, aside_m), sight.range_m

    def _left_at(self, found: Return, azimuth_deg: float, own: Motion) -> Contact | None:
        for contact, gap_m, _ in self._gaps_m(found, azimuth_deg, own):
            if contact.lost and abs(gap_m) < contact.berth_m(own.time_s):
                return contact
        return None

    def _is_sidelobe(self, found: Return, frame: _Frame) -> bool:
        assert frame.pointing is not None
        lobes_rad = math.radians(_SIDELOBE_WIDTHS * self._radar.beamwidth_deg)
        return any(
            abs(gap_m.real) < _SIDELOBE_M + contact.length_m
            and abs(gap_m.imag) < lobes_rad * range_m + contact.length_m
            for contact, gap_m, range_m in self._gaps_m(
                found, frame.pointing.azimuth_deg, frame.own
            )
            if not contact.lost
        )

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

    def _along_beam(self, frame: _Frame, range_m: float) -> Sight:
        """Of the water at this range."""
        assert frame.pointing is not None
        own, height_m = frame.own, self.water.height_m(frame.own)
        ground_m = math.sqrt(max(range_m**2 - height_m**2, 1e-6))
        place = own.place.moved(toward(frame.pointing.azimuth_deg, ground_m))
        return Sight.between(own, place, 0j, height_m)


def _is_jammed(scan: Scan, claim: Claim) -> bool:
    range_m = claim.forecast.range_m
    nearest = min(scan.detections, key=lambda d: abs(scan.range_m(d) - range_m), default=None)
    floor = nearest.floor if nearest else scan.median_power
    return floor > _INTERFERENCE_RATIO * claim.contact.floor
