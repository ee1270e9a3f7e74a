"""All that the looks at one contact have shown, and its entry in the advice."""

import itertools
import math

import numpy as np

from nextlook.firmware_iface.samples import VesselFacts
from nextlook.onboard.base.advice import ContactState, Declared, Listed, Located
from nextlook.onboard.base.angles import CELLS, SECTORS, cell_of, reported_deg, sector_of
from nextlook.onboard.base.answer import BLANK_ANSWER, Answer, label_probability
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.geo import bearing_deg
from nextlook.onboard.core.ais_check import mismatch
from nextlook.onboard.planning.encounter import Encounter
from nextlook.onboard.planning.policy import STEPS
from nextlook.onboard.recognition.belief import UNKNOWN, Look
from nextlook.onboard.tracking.contact import Contact

# A new look is worth having every 15°.
_CELLS = 24
_CELL_DEG = 360 / _CELLS
# The length is the longest extent but for a few, which waves may have lengthened. Only some are
# kept from each bearing, so that a long hover does not gather more of those.
_EXTENTS_PER_CELL, _OUTLIERS = 4, 3
# Within this angle of the keel, the extent along the line of sight is nine tenths of the length.
_END_ON_DEG = 25.0
# Before a boat is seen, or where the method cannot tell, each 40° ends two thirds of the doubt.
_UNSEEN = np.full(CELLS, 0.125)
# Looks that would end less of the doubt than this are not worth the flight.
_LEAST_WORTH = 0.1
_SUREST = 0.999
# A name that is probably right stands, and so does `unknown` while it is likelier than not.
_NAME_HOLDS, _UNKNOWN_HOLDS = 0.9, 0.5


class Dossier:
    """Holds the latest answer, so that a contact is listed in full between its looks."""

    def __init__(self, contact: Contact) -> None:
        self.contact = contact
        #: None before the first look, and from when the evidence is void until the next.
        self.encounter: Encounter | None = None
        self.encounter_number = 0
        self.answer: Answer = BLANK_ANSWER
        self.facts: VesselFacts | None = None
        #: From how far a survey gave up searching for it.
        self.given_up_m: float | None = None
        #: The operator's wishes.
        self.first = self.passed_over = False
        self._looks_per_sector = [0] * SECTORS
        self._looks_per_cell = [0] * _CELLS
        self._extents_m: dict[int, list[float]] = {}
        self.length_m: float | None = None
        self._worths: Floats | None = _UNSEEN
        self._settled: bool | None = False
        self._bearing_deg = 0.0
        self._heading_deg: float | None = None

    def begin(self, encounter: Encounter, number: int) -> None:
        self.encounter, self.encounter_number = encounter, number
        self._looks_per_sector, self._looks_per_cell = [0] * SECTORS, [0] * _CELLS

    def void(self) -> None:
        """The evidence may be of another boat, or is for another model."""
        self._heading_deg = None
        self.encounter, self.answer, self._settled = None, BLANK_ANSWER, False
        self._extents_m, self.length_m, self._worths = {}, None, _UNSEEN

    def record(self, look: Look, extent_m: float, answer: Answer) -> None:
        """`extent_m` is along the water, and NaN if it was not measured."""
        self.answer, self._worths, self._settled = answer, None, None
        self._bearing_deg, self._heading_deg = look.bearing_deg or 0.0, answer["target_heading_deg"]
        if look.bearing_deg is not None and look.measured_aspect_deg is not None:
            self._heading_deg = reported_deg(look.bearing_deg - look.measured_aspect_deg)
        if look.bearing_deg is not None:
            self._looks_per_sector = self._looks_per_sector.copy()
            self._looks_per_sector[sector_of(look.bearing_deg)] += 1
            self._looks_per_cell[_cell(look.bearing_deg)] += 1
        if math.isfinite(extent_m):
            extents_m = self._extents_m.setdefault(_cell(self._bearing_deg), [])
            extents_m[:] = [*extents_m[1 - _EXTENTS_PER_CELL :], extent_m]
            ordered_m = sorted(itertools.chain.from_iterable(self._extents_m.values()))
            self.length_m = round(ordered_m[-1 - min(len(ordered_m) // 3, _OUTLIERS)], 1)

    def upheld(self, answer: Answer) -> Answer:
        """The answer, with the last decision if the evidence has only wavered since.

        A survey goes on glancing at boats that it has settled, and would otherwise fly back to each
        whose probability dips under the confidence.
        """
        before = self.answer["decision"]
        if answer["decision"] is None and before is not None:
            if before == UNKNOWN:
                holds = (answer["unknown_probability"] or 0) >= _UNKNOWN_HOLDS
            else:
                holds = (
                    answer["label"] == before and (label_probability(answer) or 0) >= _NAME_HOLDS
                )
            return answer | {"decision": before if holds else None}
        return answer

    @property
    def bearings_seen(self) -> int:
        return _CELLS - self._looks_per_cell.count(0)

    @property
    def settled(self) -> bool:
        """Decided, or seen from every side that could help."""
        if self._settled is None:
            self._settled = bool(self.answer["decision"] or self.worths.sum() < _LEAST_WORTH)
        return self._settled

    @property
    def worths(self) -> Floats:
        """For each 5° of bearing: looks that sum to w would leave exp(−w) of the doubt."""
        if self._worths is None:
            assert self.encounter is not None
            if (gains := self.encounter.prospects()) is None:
                unseen = np.repeat(np.equal(self._looks_per_cell, 0), CELLS // _CELLS)
                self._worths = np.roll(unseen, -1) * _UNSEEN
            else:
                steps = np.diff(-np.log1p(-gains.clip(0, _SUREST)), prepend=0).clip(0)
                self._worths = np.zeros(CELLS)
                self._worths[(cell_of(self._bearing_deg) + STEPS[:, : CELLS // 2]) % CELLS] = steps
        return self._worths

    def worth(self, from_deg: float) -> float:
        """The share of a look that is still to be had from this bearing."""
        if self.encounter and self.answer["label"]:
            return self.encounter.worth(from_deg)
        return 1 / (1 + self._looks_per_cell[_cell(from_deg)])

    def located(self, time_s: float) -> Located:
        contact, track = self.contact, self.contact.track
        place, velocity_mps = contact.place_at(time_s), track.sure_velocity_mps
        sure = velocity_mps or (track.at_rest and (contact.is_firm or contact.fix_s is not None))
        return {
            "lat_deg": round(place.lat_deg, 7),
            "lon_deg": round(place.lon_deg, 7),
            "mmsi": contact.mmsi,
            "length_m": self.length_m,
            "speed_mps": round(abs(velocity_mps), 1) if sure else None,
            "course_deg": reported_deg(bearing_deg(velocity_mps)) if velocity_mps else None,
        }

    def listed(self, time_s: float) -> Listed:
        contact, answer, facts = self.contact, self.answer, self.facts
        state: ContactState = "cued" if contact.seen_s is None else "tracked"
        state = "passed_over" if self.passed_over else "lost" if contact.lost else state
        declared: Declared | None = None
        differs = None
        if facts:
            declared = {
                "name": facts.name,
                "ship_type": facts.ship_type,
                "length_m": facts.length_m,
            }
            differs = mismatch(facts, self.length_m, self._seen_end_on(), answer["decision"])
        return {
            "id": contact.id,
            "state": state,
            "first": self.first,
            **self.located(time_s),
            "heading_deg": self._heading_deg,
            "label": answer["label"],
            "decision": answer["decision"],
            "probability": label_probability(answer),
            "unknown_probability": answer["unknown_probability"],
            "looks": answer["looks"] or 0,
            "looks_per_sector": self._looks_per_sector,
            "seen_s": contact.seen_s and round(contact.seen_s, 3),
            "ais": declared,
            "ais_mismatch": differs,
        }

    def _seen_end_on(self) -> bool:
        if (heading_deg := self._heading_deg) is None:
            return len({cell % (_CELLS // 2) for cell in self._extents_m}) >= _CELLS // 2 - 2
        off_keel_deg = (
            abs((cell * _CELL_DEG - heading_deg + 90) % 180 - 90) for cell in self._extents_m
        )
        return min(off_keel_deg, default=90) < _END_ON_DEG


def _cell(from_deg: float) -> int:
    return round(from_deg / _CELL_DEG) % _CELLS
