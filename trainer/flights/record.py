"""A whole flight in memory, as the exports need it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nextlook.trainer.flights.contacts import BoatHistory, Roll
from nextlook.trainer.flights.flown import flown_lines, no_advice

Record = dict[str, Any]

#: The table of contacts, in the order of its columns.
CONTACT_COLUMNS = (
    *("id", "first_seen_utc", "last_seen_utc", "decided_utc", "lat_deg", "lon_deg", "decision"),
    *("likeliest", "confidence", "length_m", "speed_mps", "course_deg", "looks", "state"),
    *("mmsi", "ais_name", "ais_mismatch"),
)


def iso(utc_s: float) -> str:
    return datetime.fromtimestamp(utc_s, UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class FlightRecord:
    #: The advice as flown, less its `contacts`, and with the `aircraft`'s place.
    lines: list[Record]
    health: list[Record]
    boats: list[BoatHistory]
    #: UTC when the advice's clock was at zero.
    launch_utc_s: float
    #: Above sea level, as configured.
    water_m: float

    def utc(self, time_s: float | None) -> str | None:
        return None if time_s is None else iso(self.launch_utc_s + time_s)

    def row(self, boat: BoatHistory) -> Record:
        """One boat's line in the table of contacts."""
        times = {
            "first_seen_utc": self.utc(boat.first_seen_s),
            "last_seen_utc": self.utc(boat.final.seen_s),
            "decided_utc": self.utc(boat.decided_s),
        }
        return {
            key: times[key] if key in times else getattr(boat.final, key) for key in CONTACT_COLUMNS
        }


def read_flight(paths: Sequence[Path], decoders: Collection[str] = ()) -> FlightRecord:
    lines: list[Record] = []
    roll, counters, launch_utc_s = Roll(), {}, 0.0
    for replay, advice in flown_lines(paths, decoders):
        if advice is not None:
            roll.add(advice)
            own = advice["own"]
            aircraft = own and {key: own.get(key) for key in ("lat_deg", "lon_deg", "alt_m")}
            lines.append({"utc_s": None, **advice, "aircraft": aircraft})
            del lines[-1]["contacts"]
            launch_utc_s = lines[-1]["utc_s"] - advice["time_s"]
        if replay.health:
            counters[replay.health.counters["time_s"]] = replay.health.counters
    if not lines:
        raise no_advice(paths[0])
    health = [each | {"utc_s": round(launch_utc_s + at_s, 3)} for at_s, each in counters.items()]
    water_m = replay.config.target.alt_m or 0.0
    return FlightRecord(lines, health, roll.histories(), launch_utc_s, water_m)
