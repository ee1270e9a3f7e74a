"""Without a survey: stay with one boat, until it is given up or the operator names another."""

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Order
from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import Designation
from nextlook.onboard.core.dossier import Dossier
from nextlook.onboard.core.roster import Roster
from nextlook.onboard.tracking.contact import COAST_S, Contact
from nextlook.onboard.tracking.navigation import BoatReport, Navigation
from nextlook.onboard.tracking.poses import Motion
from nextlook.onboard.tracking.tracker import Tracker

# After searching this long, the beam is handed back, or a search for a cue starts again.
_SEARCH_S = 30.0


class OneBoat:
    """Chooses the tracker's focus. `Sortie` does the same for many boats, by the same calls."""

    def __init__(self, tracker: Tracker, roster: Roster, navigation: Navigation) -> None:
        self._tracker, self._roster, self._navigation = tracker, roster, navigation
        self._report = BoatReport()

    @property
    def places_boats(self) -> bool:
        """Whether something other than the antenna says where the boat is."""
        return bool(self._report.motion or self._tracker.designation.position_deg)

    def designate(self, designation: Designation | None, time_s: float) -> str:
        """Start afresh. With no designation, the last one holds."""
        if self._tracker.focus:
            self._roster.of(self._tracker.focus).encounter = None
        self._tracker.turn_to(None)
        self._tracker.designation = designation or self._tracker.designation
        return "starting afresh" if designation is None else "looking for the designated boat"

    def order(self, order: Order, dossier: Dossier, time_s: float) -> str:
        if order != "designate":
            raise InputError(f"command refused: {order} needs [survey] in the configuration")
        contact = dossier.contact
        place = None if contact.mmsi else contact.place_at(time_s)
        self.designate(Designation(position_deg=place, mmsi=contact.mmsi), time_s)
        contact.search_afresh()
        self._tracker.turn_to(contact)
        return f"working on contact {contact.id}"

    def prepare(self, own: Motion) -> str | None:
        """Before a frame is searched. Says why, if it should not be."""
        tracker, time_s = self._tracker, own.time_s
        mmsi, focus = tracker.designation.mmsi, tracker.focus
        if focus and focus.seen_s is None and focus.missed_s > _SEARCH_S:
            tracker.water.reconsider(own)
            focus.search_afresh()
        elif focus and (focus.missed_s > _SEARCH_S or self._unseen_s(focus, time_s) > COAST_S):
            tracker.turn_to(None)
        tracked = tracker.focus and tracker.focus.seen_s is not None and tracker.focus
        report = self._navigation.report(
            time_s, mmsi, tracked.place_at(time_s) if tracked else None
        )
        if tracker.focus is None:
            if mmsi is not None and report.motion is None:
                return f"no AIS report from {mmsi}"
            said = report.motion.place if report.motion else tracker.designation.position_deg
            if said is not None:
                tracker.turn_to(
                    self._known(Place(*said), time_s) or tracker.cue(Place(*said), time_s)
                )
        if focus := tracker.focus:
            if report.motion:
                focus.hear(report.motion, time_s)
            if report.mmsi and (vessel := self._navigation.ais.vessel(report.mmsi, time_s)):
                focus.mmsi, self._roster.of(focus).facts = vessel.mmsi, vessel.facts
        self._report = report
        return None

    def report(self, contact: Contact, time_s: float) -> BoatReport:
        """What the boat says of itself."""
        return self._report

    def _known(self, place: Place, time_s: float) -> Contact | None:
        """A boat that was left at this place, or that has the designated MMSI."""
        mmsi = self._tracker.designation.mmsi
        for contact in self._tracker.contacts.values():
            if (mmsi and contact.mmsi == mmsi) or contact.is_near(place, time_s):
                contact.search_afresh()
                return contact
        return None

    def _unseen_s(self, contact: Contact, time_s: float) -> float:
        """A lost boat that the operator names again is owed a search, however old its echo."""
        if contact.seen_s is None or contact.lost:
            return 0.0
        return abs(time_s - contact.seen_s)
