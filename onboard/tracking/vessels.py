"""The vessels that AIS has told of: where each is, and what it says that it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from nextlook.firmware_iface.samples import Vessel, VesselFacts
from nextlook.onboard.base.geo import Place, metres_per_degree, toward
from nextlook.onboard.tracking.poses import Motion

T = TypeVar("T")

#: An AIS antenna stands anywhere on the boat, and its fix is a few seconds old.
AIS_MATCH_M = 40.0
#: AIS reports every 2 to 30 s under way, and every 3 minutes at anchor.
REPORT_MAX_AGE_S = 35.0
_ANCHORED_MAX_AGE_S = 400.0
# A boat at anchor swings, and its receiver's speed wanders, by about this much.
_ANCHORED_MPS = 0.3
# More than a receiver hears in the busiest port.
_MAX_VESSELS = 1024


@dataclass(slots=True)
class AisVessel:
    """One vessel's latest report. `motion` is as of that report, which is `age_s` old."""

    mmsi: int
    motion: Motion
    heading_deg: float | None
    age_s: float
    #: Every field but the MMSI is None until a static message comes, which may take 6 minutes.
    facts: VesselFacts


class AisPicture:
    """The latest of each MMSI. A report that is overdue is not given out."""

    def __init__(self) -> None:
        self._reports: dict[int, tuple[Motion, float | None]] = {}
        self._facts: dict[int, VesselFacts] = {}

    def add_report(self, time_s: float, report: Vessel) -> None:
        velocity_mps = None
        if report.speed_mps is not None and report.speed_mps < _ANCHORED_MPS:
            velocity_mps = 0j
        elif report.speed_mps is not None and report.course_deg is not None:
            velocity_mps = toward(report.course_deg, report.speed_mps)
        place = Place(report.lat_deg, report.lon_deg)
        motion = Motion(time_s - report.age_s, place, None, velocity_mps)
        _keep(self._reports, report.mmsi, (motion, report.heading_deg))

    def add_facts(self, facts: VesselFacts) -> None:
        """Class B sends its name in one message and its size in another."""
        known = self._facts.get(facts.mmsi, facts)
        merged = VesselFacts(
            mmsi=facts.mmsi,
            name=facts.name or known.name,
            ship_type=facts.ship_type or known.ship_type,
            length_m=facts.length_m or known.length_m,
            beam_m=facts.beam_m or known.beam_m,
        )
        _keep(self._facts, facts.mmsi, merged)

    def vessel(self, mmsi: int, time_s: float) -> AisVessel | None:
        if mmsi not in self._reports:
            return None
        motion, heading_deg = self._reports[mmsi]
        age_s = abs(time_s - motion.time_s)
        if age_s > (_ANCHORED_MAX_AGE_S if motion.velocity_mps == 0 else REPORT_MAX_AGE_S):
            return None
        facts = self._facts.get(mmsi) or VesselFacts(mmsi=mmsi)
        heading_deg = heading_deg if age_s <= REPORT_MAX_AGE_S else None
        return AisVessel(mmsi, motion, heading_deg, age_s, facts)

    def near(self, place: Place, reach_m: float, time_s: float) -> Iterator[AisVessel]:
        """The vessels that are within `reach_m` of `place` at `time_s`."""
        degree_m = metres_per_degree(place.lat_deg)[0]
        for mmsi, (motion, _) in self._reports.items():
            # Most of a busy port is ruled out by latitude alone, which costs little.
            gone_m = abs(motion.velocity_mps or 0j) * REPORT_MAX_AGE_S
            if abs(motion.place.lat_deg - place.lat_deg) * degree_m > reach_m + gone_m:
                continue
            vessel = self.vessel(mmsi, time_s)
            if vessel and abs(place.offset_m(motion.at(time_s).place)) < reach_m:
                yield vessel


def _keep(table: dict[int, T], mmsi: int, value: T) -> None:
    """The vessel that has been silent longest gives way."""
    table.pop(mmsi, None)
    table[mmsi] = value
    if len(table) > _MAX_VESSELS:
        del table[next(iter(table))]
