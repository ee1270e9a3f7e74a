"""The contacts of a flight with their dossiers, and the operator's orders about them."""

from collections.abc import Iterator

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.advice import Listed
from nextlook.onboard.core.dossier import Dossier
from nextlook.onboard.planning.standoff import Hazard
from nextlook.onboard.planning.survey import Survey
from nextlook.onboard.tracking.contact import COAST_S, Contact
from nextlook.onboard.tracking.poses import Motion
from nextlook.onboard.tracking.tracker import Tracker
from nextlook.onboard.tracking.vessels import AisPicture

# A fast boat that is further off than this takes over two minutes to reach the stand-off.
_TRAFFIC_M = 3000.0
# The errors of an AIS report, whose antenna stands anywhere on the vessel.
_AIS_SIGMA_M, _AIS_SIGMA_MPS = 15.0, 0.3


class Roster:
    """A dossier lasts as long as the tracker keeps its contact."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._dossiers: dict[int, Dossier] = {}

    def __iter__(self) -> Iterator[Dossier]:
        return map(self.of, self._tracker.contacts.values())

    def of(self, contact: Contact) -> Dossier:
        if contact.id not in self._dossiers:
            known = self._tracker.contacts
            self._dossiers = {key: each for key, each in self._dossiers.items() if key in known}
            self._dossiers[contact.id] = Dossier(contact)
        return self._dossiers[contact.id]

    def named(self, number: int) -> Dossier:
        if number not in self._tracker.contacts:
            raise InputError(f"command refused: there is no contact {number}")
        return self.of(self._tracker.contacts[number])

    def hazards(
        self, own: Motion | None, ais: AisPicture, time_s: float, survey: Survey | None
    ) -> list[Hazard]:
        """Every boat that is known of. Outside a survey, one that is lost is soon forgotten."""
        hazards, contacts = [], self._tracker.contacts.values()
        for contact in contacts:
            track, held = contact.track, contact is self._tracker.focus and not contact.lost
            if contact.is_about(time_s) if survey else held or time_s - track.time_s < COAST_S:
                sigma_m = contact.doubt_m(time_s)
                name = f"contact {contact.id}" if survey else "the boat"
                place = contact.place_at(time_s)
                hazards.append(Hazard(place, track.velocity_mps, sigma_m, track.sigma_mps, name))
        tracked = {each.mmsi for each in contacts if survey or not each.lost}
        for vessel in ais.near(own.place, _TRAFFIC_M, time_s) if own else ():
            if vessel.mmsi not in tracked:
                motion, name = vessel.motion.at(time_s), f"vessel {vessel.mmsi}"
                velocity_mps = motion.velocity_mps or 0j
                hazards.append(
                    Hazard(motion.place, velocity_mps, _AIS_SIGMA_M, _AIS_SIGMA_MPS, name)
                )
        return hazards

    def listed(self, time_s: float) -> list[Listed]:
        return [each.listed(time_s) for each in self if not each.contact.tentative]
