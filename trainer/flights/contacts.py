"""The boats of a flight: as one line of advice lists them, and as they stood at the end."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.answer import label_probability
from nextlook.onboard.base.geo import Place

UNKNOWN = "unknown"
_SECTORS = 12


def finite(value: Any) -> float | None:
    """A number from a log or a link. Raises TypeError or ValueError if it is anything but null."""
    if value is not None and not math.isfinite(value):
        raise ValueError("not finite")
    return None if value is None else float(value)


def _text(value: Any) -> str | None:
    return None if value is None else str(value)


@dataclass(frozen=True, slots=True)
class Entry:
    """What is known of one boat at one time. A radar that is not located gives it no place."""

    id: int
    state: str
    first: bool
    lat_deg: float | None
    lon_deg: float | None
    label: str | None
    decision: str | None
    probability: float | None
    unknown_probability: float | None
    length_m: float | None
    speed_mps: float | None
    course_deg: float | None
    looks: int
    looks_per_sector: tuple[int, ...]
    seen_s: float | None
    mmsi: int | None
    ais_name: str | None
    ais_mismatch: str | None

    @property
    def place(self) -> Place | None:
        if self.lat_deg is None or self.lon_deg is None:
            return None
        return Place(self.lat_deg, self.lon_deg)

    @property
    def likeliest(self) -> str | None:
        """The decision, or else the best guess, which may be that the boat is a stranger."""
        strange = (self.unknown_probability or 0.0) > (self.probability or 0.0)
        return self.decision or (UNKNOWN if strange else self.label)

    @property
    def confidence(self) -> float | None:
        """The probability of `likeliest`."""
        if self.likeliest == self.label:
            return self.probability
        return self.unknown_probability if self.likeliest == UNKNOWN else None

    @property
    def percent(self) -> str:
        """Rounded down, so that a doubt never reads as 100%."""
        if self.confidence is None:
            return ""
        return f"{min(math.floor(round(100 * self.confidence, 6)), 99)}%"

    @property
    def identity(self) -> str:
        """Who AIS says that it is."""
        mmsi = f"MMSI {self.mmsi:09}" if self.mmsi else None
        return ", ".join(filter(None, (self.ais_name, mmsi)))


def _entry(told: Mapping[str, Any]) -> Entry:
    numbers = "lat_deg lon_deg probability unknown_probability length_m speed_mps course_deg seen_s"
    read: dict[str, Any] = {key: finite(told.get(key)) for key in numbers.split()}
    read |= {key: _text(told.get(key)) for key in ("label", "decision", "ais_mismatch")}
    return Entry(
        id=int(told["id"]),
        state=str(told.get("state", "tracked")),
        first=bool(told.get("first")),
        looks=int(told.get("looks") or 0),
        looks_per_sector=tuple(map(int, told.get("looks_per_sector") or [0] * _SECTORS)),
        mmsi=int(told["mmsi"]) if told.get("mmsi") else None,
        ais_name=_text((told.get("ais") or {}).get("name")),
        **read,
    )


def id_in_view(advice: Advice) -> int | None:
    """The boat that the line's belief is about. Release 0.1 knew boats only as encounters."""
    return advice["encounter"] if advice["contact"] is None else advice["contact"]


def entries_in(advice: Advice) -> list[Entry]:
    if advice["contacts"]:
        return [_entry(each) for each in advice["contacts"]]
    if advice["encounter"] is None:
        return []
    own_words = {
        "id": id_in_view(advice),
        "probability": label_probability(advice),
        "seen_s": advice["time_s"],
    }
    return [_entry({**advice, **(advice["target"] or {}), **own_words})]


@dataclass(slots=True)
class BoatHistory:
    """One boat over a whole flight. Times are on the advice's clock."""

    #: As it stood when it was last listed, so a decision that was revoked is not here.
    final: Entry
    first_seen_s: float | None = None
    #: Since when the final decision has stood.
    decided_s: float | None = None
    #: Where it was at each of its echoes.
    track: list[tuple[float, Place]] = field(default_factory=list)


class Roll:
    """Every boat that the lines of one flight name, in the order of their ids."""

    def __init__(self) -> None:
        self._boats: dict[int, BoatHistory] = {}

    def add(self, advice: Advice) -> None:
        for entry in entries_in(advice):
            boat = self._boats.setdefault(entry.id, BoatHistory(entry))
            if entry.decision is None:
                boat.decided_s = None
            elif entry.decision != boat.final.decision or boat.decided_s is None:
                boat.decided_s = advice["time_s"]
            if entry.seen_s is not None:
                if boat.first_seen_s is None:
                    boat.first_seen_s = entry.seen_s
                if entry.place and (not boat.track or entry.seen_s > boat.track[-1][0]):
                    boat.track.append((entry.seen_s, entry.place))
            # Where it was last seen is a measurement. Where it has coasted to since is not.
            last_seen = boat.track[-1][1]._asdict() if boat.track else {}
            boat.final = dataclasses.replace(entry, **last_seen)

    def histories(self) -> list[BoatHistory]:
        return [self._boats[each] for each in sorted(self._boats)]
