"""With a survey: gather contacts, share the beam among them, and fly one path for all."""

import math
from dataclasses import dataclass

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Order
from nextlook.onboard.base.answer import Plan
from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import Config, Designation
from nextlook.onboard.core.attention import FIRST_WEIGHT, NEARER, Attention
from nextlook.onboard.core.dossier import Dossier
from nextlook.onboard.core.roster import Roster
from nextlook.onboard.planning.encounter import Mission
from nextlook.onboard.planning.sortie import Circuit, Fleet, SortiePlanner
from nextlook.onboard.planning.survey import MAX_CONTACTS
from nextlook.onboard.tracking.contact import Contact
from nextlook.onboard.tracking.navigation import BoatReport, Navigation
from nextlook.onboard.tracking.pointer import DWELL_S
from nextlook.onboard.tracking.poses import Motion
from nextlook.onboard.tracking.tracker import Tracker
from nextlook.onboard.tracking.vessels import AIS_MATCH_M

# Vessels further off than this are over six minutes' flight away.
_AIS_REACH_M = 6000.0
# AIS reports come no faster than this.
_AIS_INTERVAL_S = 2.0
# A leg is good for all the frames in a second, and the choice of circuit for some seconds.
_PLAN_INTERVAL_S, _CIRCUIT_S = 1.0, 5.0
# After this much of the beam's time, a search goes on only with the frames that are spare.
_SEARCH_S = 20.0
# Until the height is measured, a search must cover depression too.
_BLIND_SEARCH_S = 30.0
# Looks count out to the most of these viewing ranges that the model covers. At the last, an echo
# is 16 dB weaker, and the aspect turns too slowly to be worth planning for.
_REACHES = 1.1, 1.25, 1.5, 1.75, 2.0, 2.5
# A boat that yields no new look and comes no nearer in this many viewing ranges of flight is
# out of reach: behind other boats or the area's edge, or faster than the aircraft.
_PATIENCE = 4.0
# A lost boat may be getting away at this speed. From further than this share of the viewing range
# beyond it, the search would suffer.
_STRAYING_MPS, _STRAYING_SHARE = 2.0, 0.45


@dataclass(slots=True)
class _Pursuit:
    """How the work on one contact goes."""

    nearest_m: float = math.inf
    #: Flown toward or round it since it last came nearer or gave a new look.
    fruitless_m: float = 0.0
    looks: int = 0


@dataclass(slots=True)
class Course:
    """The plan for the whole sortie. A leg ends at `end`, and leads round `centre`."""

    plan: Plan
    end: Place | None = None
    centre: Contact | None = None
    sense: int = 1


class Sortie:
    """Chooses the tracker's focus and the next leg. Call `use` first, and with each model."""

    places_boats = True

    def __init__(
        self, config: Config, tracker: Tracker, roster: Roster, navigation: Navigation
    ) -> None:
        assert config.survey is not None
        self._config, self._survey = config, config.survey
        self._tracker, self._roster, self._navigation = tracker, roster, navigation
        self._pursuits: dict[int, _Pursuit] = {}
        self._started_s: float | None = None
        self._ais_s = self._planned_s = self._circuit_s = self._chosen_s = -math.inf
        self._course = Course("fly")
        self._first_mmsi = config.designate.mmsi
        for place in config.survey.cues:
            tracker.cue(Place(*place), -math.inf)
        if config.designate.position_deg:
            self.designate(Designation(position_deg=config.designate.position_deg), -math.inf)

    def use(self, mission: Mission) -> None:
        router, conditions = mission.planner.router, mission.model and mission.model.conditions
        ranges_m = [share * router.range_m for share in _REACHES]
        covered_m = [each for each in ranges_m if not conditions or conditions.cover(each, None)]
        reach_m = max(covered_m, default=ranges_m[0])
        self._attention = Attention(self._config.radar, reach_m)
        self._range_m = router.range_m
        self._planner = SortiePlanner(self._config.planner, router, reach_m)
        self._pursuits = {}

    def designate(self, designation: Designation | None, time_s: float) -> str:
        """Put the boat at a place, or with an MMSI, first. With neither, judge all afresh."""
        tracker = self._tracker
        if designation is None or designation == Designation():
            for each in self._roster:
                each.void()
            self._pursuits = {}
            return "starting afresh on every contact"
        if designation.mmsi is not None:
            self._first_mmsi, self._ais_s = designation.mmsi, -math.inf
            return f"vessel {designation.mmsi} goes first, once it is heard"
        if designation.position_deg is None:
            raise InputError("command refused: in a survey, give a position, an MMSI or a contact")
        place = Place(*designation.position_deg)
        contact = self._nearest(place, time_s) or tracker.cue(place, time_s)
        if contact is None:
            raise InputError(f"command refused: there are {MAX_CONTACTS} contacts already")
        return self.order("first", self._roster.of(contact), time_s)

    def order(self, order: Order, dossier: Dossier, time_s: float) -> str:
        contact = dossier.contact
        self._planned_s = self._circuit_s = -math.inf
        if order in ("designate", "first"):
            for each in self._roster:
                each.first = False
        dossier.first, dossier.passed_over = order in ("designate", "first"), order == "skip"
        if order != "skip":
            self._pursuits.pop(contact.id, None)
            contact.search_afresh()
            dossier.given_up_m = None
        if order == "designate":
            dossier.void()
        done = {"skip": "is passed over", "resume": "takes its turn"}.get(order, "goes first")
        return f"contact {contact.id} {done}"

    def prepare(self, own: Motion) -> str | None:
        """Before a frame is searched."""
        if self._started_s is None:
            self._started_s = own.time_s
        if abs(own.time_s - self._ais_s) >= _AIS_INTERVAL_S:
            self._ais_s = own.time_s
            self._listen(own)
        return None

    def report(self, contact: Contact, time_s: float) -> BoatReport:
        """What the boat says of itself."""
        vessel = self._navigation.ais.vessel(contact.mmsi, time_s) if contact.mmsi else None
        if vessel is None:
            return BoatReport()
        return BoatReport(vessel.motion, vessel.heading_deg, vessel.age_s, vessel.mmsi)

    def direct(self, own: Motion) -> Course:
        """After a frame: choose the next focus, and give the plan."""
        self._review_search(own)
        self._drop_ghosts(own.time_s)
        offsets_m = {
            each: own.place.offset_m(each.contact.place_at(own.time_s)) for each in self._roster
        }
        if abs(own.time_s - self._chosen_s) >= 2 * DWELL_S or self._tracker.focus is None:
            self._chosen_s = own.time_s
            focus = self._roster.of(self._tracker.focus) if self._tracker.focus else None
            flown_s = own.time_s - (self._started_s or 0.0)
            self._tracker.turn_to(self._attention.choose(offsets_m, focus, own.time_s, flown_s))
        if (elapsed_s := abs(own.time_s - self._planned_s)) >= _PLAN_INTERVAL_S:
            self._review_pursuit(
                offsets_m, abs(own.velocity_mps or 0j) * min(elapsed_s, _CIRCUIT_S)
            )
            self._planned_s, self._course = own.time_s, self._plan(own, offsets_m)
        return self._course

    def _listen(self, own: Motion) -> None:
        tracker, ais, time_s = self._tracker, self._navigation.ais, own.time_s
        named = {each.mmsi: each for each in tracker.contacts.values() if each.mmsi}
        heard = {each.mmsi: each for each in ais.near(own.place, _AIS_REACH_M, time_s)}
        if self._first_mmsi and (vessel := ais.vessel(self._first_mmsi, time_s)):
            heard[vessel.mmsi] = vessel
        unnamed_m = {
            each: own.place.offset_m(each.place_at(time_s))
            for each in tracker.contacts.values()
            if not each.mmsi
        }
        heard_m = {key: own.place.offset_m(v.motion.at(time_s).place) for key, v in heard.items()}
        for mmsi in sorted(heard, key=lambda each: abs(heard_m[each])):
            vessel, contact = heard[mmsi], named.get(mmsi)
            if contact is None:
                gaps_m = {each: abs(heard_m[mmsi] - at_m) for each, at_m in unnamed_m.items()}
                contact = min(gaps_m, key=gaps_m.__getitem__, default=None)
                if contact and gaps_m[contact] < AIS_MATCH_M + contact.length_m / 2:
                    del unnamed_m[contact]
                elif self._survey.ais or mmsi == self._first_mmsi:
                    contact = tracker.cue(vessel.motion.place, time_s)
                else:
                    continue
            if contact is not None and contact.id in tracker.contacts:
                contact.mmsi, self._roster.of(contact).facts = mmsi, vessel.facts
                contact.hear(vessel.motion, time_s)
                if mmsi == self._first_mmsi:
                    self._first_mmsi = None
                    self.order("first", self._roster.of(contact), time_s)

    def _nearest(self, place: Place, time_s: float, but: Contact | None = None) -> Contact | None:
        """The contact that is at this place, if one is."""
        gaps_m = {
            each: abs(place.offset_m(each.place_at(time_s)))
            for each in self._tracker.contacts.values()
            if each is not but
        }
        nearest = min(gaps_m, key=gaps_m.__getitem__, default=None)
        return nearest if nearest and gaps_m[nearest] < AIS_MATCH_M else None

    def _pursuit(self, contact: Contact) -> _Pursuit:
        if contact.id not in self._pursuits:
            known = self._tracker.contacts
            self._pursuits = {key: each for key, each in self._pursuits.items() if key in known}
            self._pursuits[contact.id] = _Pursuit()
        return self._pursuits[contact.id]

    def _review_search(self, own: Motion) -> None:
        tracker, focus = self._tracker, self._tracker.focus
        if focus is None or focus.missed_s < (
            _SEARCH_S if tracker.water.measured_height(own) else _BLIND_SEARCH_S
        ):
            return
        place = focus.place_at(own.time_s)
        twin = self._nearest(place, own.time_s, but=focus)
        held = twin and twin.seen_s is not None and not twin.lost
        if held and not (focus.mmsi or self._roster.of(focus).settled):
            # It was a second cue to that boat, or a second track on it.
            tracker.forget(focus)
        else:
            tracker.water.reconsider(own)
            focus.search_afresh()
            focus.lost = True
            self._roster.of(focus).given_up_m = abs(own.place.offset_m(place))
        self._chosen_s = self._planned_s = -math.inf

    def _drop_ghosts(self, time_s: float) -> None:
        """A boat that slips its cue or its track, and is then met nearby, would be listed twice."""
        contacts = self._tracker.contacts.values()
        for met in [each for each in contacts if each.unexplained and not each.tentative]:
            gaps_m = {
                other: gap_m
                for other in contacts
                if other.lost and other.id < met.id and not other.mmsi
                if (gap_m := self._retraced_m(met, other, time_s)) < AIS_MATCH_M
                and not self._roster.of(other).settled
            }
            ghost = min(gaps_m, key=gaps_m.__getitem__, default=None)
            if ghost is not None and not met.lost:
                old, new = self._roster.of(ghost), self._roster.of(met)
                new.first |= old.first
                new.passed_over |= old.passed_over
                met.unexplained = False
                self._tracker.forget(ghost)

    def _retraced_m(self, met: Contact, lost: Contact, time_s: float) -> float:
        """How near one boat's course, run backward, may have come to where another was.

        A young track may have followed the wrong echo, so where it began counts too.
        """
        place, velocity_mps = met.place_at(time_s), met.track.sure_velocity_mps
        doubt_mps = 2 * met.track.sigma_mps if velocity_mps else 0.0
        marks = [(lost.track.place, lost.seen_s or -math.inf), *[lost.origin] * (not lost.is_firm)]
        gaps_m = []
        for mark, mark_s in marks:
            since_s = time_s - max(mark_s, self._started_s or 0.0)
            gaps_m.append(abs(place.offset_m(mark) + velocity_mps * since_s) - doubt_mps * since_s)
        return min(gaps_m)

    def _review_pursuit(self, offsets_m: dict[Dossier, complex], flown_m: float) -> None:
        for dossier, offset_m in offsets_m.items():
            pursuit, looks = self._pursuit(dossier.contact), dossier.bearings_seen
            if abs(offset_m) < pursuit.nearest_m - self._range_m / 10 or looks != pursuit.looks:
                pursuit.nearest_m, pursuit.looks = abs(offset_m), looks
                pursuit.fruitless_m = 0.0
            elif dossier.contact is self._course.centre:
                pursuit.fruitless_m += flown_m
            elif pursuit.fruitless_m == 0:
                pursuit.nearest_m = max(pursuit.nearest_m, abs(offset_m))
            if not dossier.contact.lost:
                dossier.given_up_m = None

    def _plan(self, own: Motion, offsets_m: dict[Dossier, complex]) -> Course:
        unsettled = [
            each
            for each in offsets_m
            if not (each.settled or each.passed_over or each.contact.tentative)
        ]
        wanted = {each for each in unsettled if self._is_within_reach(each)}
        budget_s = self._config.planner.time_budget_s or math.inf
        if not unsettled:
            decided = [bool(each.answer["decision"]) for each in offsets_m if not each.passed_over]
            return Course("decided" if decided and all(decided) else "exhausted")
        if not wanted or own.time_s - (self._started_s or 0.0) > budget_s:
            return Course("out_of_reach")
        about = [each for each in offsets_m if each in wanted or each.contact.is_about(own.time_s)]
        fleet = Fleet(
            np.array([offsets_m[each] for each in about]),
            np.array([each.contact.track.sure_velocity_mps for each in about]),
            np.array([(each in wanted) * (FIRST_WEIGHT if each.first else 1) for each in about]),
            np.array([self._berth_m(each.contact, own.time_s) for each in about]),
        )
        contacts, course = [each.contact for each in about], self._course
        circuit = None
        if course.centre in contacts and abs(own.time_s - self._circuit_s) < _CIRCUIT_S:
            circuit = Circuit(contacts.index(course.centre), course.sense)
        if circuit is None or not fleet.weights[circuit.centre]:
            worths = np.array([each.worths for each in about if each in wanted])
            circuit = self._planner.choose(own.place, own.velocity_mps or 0j, fleet, worths)
            self._circuit_s = own.time_s
        if circuit is None or not (leg_m := self._planner.leg(own.place, fleet, circuit)):
            return Course("out_of_reach")
        return Course("fly", own.place.moved(leg_m), contacts[circuit.centre], circuit.sense)

    def _berth_m(self, contact: Contact, time_s: float) -> float:
        """How much further than the others to keep from a boat that cannot be found."""
        since_s = time_s - (contact.fix_s or contact.seen_s or self._started_s or 0.0)
        return min(_STRAYING_MPS * since_s, _STRAYING_SHARE * self._range_m) * contact.lost

    def _is_within_reach(self, dossier: Dossier) -> bool:
        pursuit = self._pursuit(dossier.contact)
        searched = NEARER * (dossier.given_up_m or math.inf) < self._range_m
        return not searched and pursuit.fruitless_m < _PATIENCE * self._range_m
