"""The report on a flight. Python gathers the numbers, and flight.js draws them."""

import base64
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.onboard.base.advice import Advice, slowest_ms
from nextlook.onboard.base.angles import CELLS, reported_deg
from nextlook.onboard.base.geo import Place
from nextlook.onboard.base.wording import advice_line, health_line, printable
from nextlook.onboard.core.adviser import Seen
from nextlook.trainer.flights.contacts import UNKNOWN, BoatHistory, Roll, id_in_view
from nextlook.trainer.flights.flown import completed, no_advice
from nextlook.trainer.flights.log_frames import flight_lines
from nextlook.trainer.report.contact_table import contact_row, headline
from nextlook.trainer.report.faults import Faults
from nextlook.trainer.report.page import COLOURS, write_page

# Several to each pixel of the widest screen. A longer flight is thinned to this many lines.
_MAX_LINES = 5000
_MAX_LISTED_FAULTS = 300
_WATERFALL_BINS = 96
_WATERFALL_DB = 50


def write_flight_report(
    out: Path, title: str, paths: Sequence[Path], decoders: Collection[str] = ()
) -> None:
    timeline, faults, roll = _Timeline(), Faults(), Roll()
    for replay, line in flight_lines(paths, decoders, judged=True):
        if line is None:
            faults.note_counters(timeline.end_s, replay.health, replay.losses)
        elif line.flown is not None:
            advice = completed(line.flown, line)
            timeline.add(advice, line.seen)
            faults.add(advice, replay.health, replay.losses)
            roll.add(advice)
    if not timeline.rows:
        raise no_advice(paths[0])

    boats, start_s = roll.histories(), timeline.rows[0]["time_s"]
    summary = [
        f"{timeline.count} lines of advice over {timeline.end_s - start_s:.0f} s, from "
        f"{datetime.fromtimestamp(timeline.launch_utc_s + start_s, UTC):%Y-%m-%d %H:%M:%S} UTC. "
        + ("Flown on the bench rig. " if replay.config.bench else "")
        + headline(boats)
    ]
    if replay.health:
        summary.append(f"Health at the end: {health_line(replay.health.counters)}.")
    notes = []
    if timeline.stride > 1:
        notes.append(f"One line in {timeline.stride} is drawn; latency and faults cover them all.")
    if len(faults.runs) > _MAX_LISTED_FAULTS:
        notes.append(f"The first {_MAX_LISTED_FAULTS} of {len(faults.runs)} faults are listed.")
    flight = timeline.content(boats) | {
        "frame_s": replay.config.radar.frame_interval_s * timeline.stride,
        "faults": faults.spans_s(),
    }
    write_page(
        out,
        "flight.html",
        title=title,
        summary=summary,
        notes=notes,
        flight=flight,
        contacts=[contact_row(boat, timeline.launch_utc_s) for boat in boats],
        faults=faults.runs[:_MAX_LISTED_FAULTS],
    )


def _shares(advice: Advice) -> dict[str, float]:
    """The probability of each class and of a stranger, which together make 1."""
    stranger = advice["unknown_probability"]
    shares = {
        name: p * (1 - (stranger or 0)) for name, p in (advice["probabilities"] or {}).items()
    }
    shares |= {} if stranger is None else {UNKNOWN: stranger}
    return {name: round(share, 3) for name, share in shares.items()}


def _heading_deg(advice: Advice) -> float | None:
    """Without a model the advice states no heading, but a measured one shows in the aspect."""
    if advice["bearing_deg"] is None or advice["aspect_deg"] is None:
        return None
    return reported_deg(advice["bearing_deg"] - advice["aspect_deg"])


def _heading_belief(seen: Seen) -> bytes:
    """Square roots, so that a lesser hypothesis still shows."""
    if seen.headings is None:
        return bytes(CELLS)
    return bytes((255 * np.sqrt(np.maximum(seen.headings, 0))).astype(np.uint8))


class _Timeline:
    """Every `stride`-th line, in memory that does not grow with the flight."""

    def __init__(self) -> None:
        self.rows: list[dict[str, Any]] = []
        self.count, self.stride = 0, 1
        self.launch_utc_s = self.end_s = 0.0
        self._origin: Place | None = None
        self._classes: dict[str, None] = {}
        self._bin_m = 1.0

    def add(self, advice: Advice, seen: Seen) -> None:
        self.launch_utc_s = (advice["utc_s"] or 0.0) - advice["time_s"]
        self.end_s = max(self.end_s, advice["time_s"])
        if self.count % self.stride == 0:
            self.rows.append(self._row(advice, seen))
        self.count += 1
        latency_ms = slowest_ms(advice)
        self.rows[-1]["latency_ms"] = max(self.rows[-1]["latency_ms"], latency_ms)
        if len(self.rows) > _MAX_LINES:
            for kept, dropped in zip(self.rows[::2], self.rows[1::2], strict=False):
                kept["latency_ms"] = max(kept["latency_ms"], dropped["latency_ms"])
            self.rows, self.stride = self.rows[::2], 2 * self.stride

    def content(self, boats: list[BoatHistory]) -> dict[str, Any]:
        rows = sorted(self.rows, key=lambda row: row["time_s"])
        columns: dict[str, Any] = {name: [row[name] for row in rows] for name in rows[0]}
        probabilities = columns.pop("probabilities")
        for name in ("waterfall", "heading_belief"):
            columns[name] = base64.b64encode(b"".join(columns[name])).decode()
        classes = [
            {
                "name": printable(name),
                "colour": COLOURS[index % len(COLOURS)],
                "probability": [each.get(name) for each in probabilities],
            }
            for index, name in enumerate(self._classes)
        ]
        return columns | {
            "classes": classes,
            "tracks": [self._track(boat) for boat in boats if boat.track],
            "end_s": self.end_s,
            "waterfall_reach_m": _WATERFALL_BINS / 2 * self._bin_m,
        }

    def _track(self, boat: BoatHistory) -> dict[str, Any]:
        times_s, places = zip(*boat.track[:: -self.stride][::-1], strict=True)
        return {
            "id": boat.final.id,
            "time_s": times_s,
            "places": [*map(self._east_north_m, places)],
        }

    def _row(self, advice: Advice, seen: Seen) -> dict[str, Any]:
        probabilities = _shares(advice)
        self._classes |= dict.fromkeys(probabilities)
        aircraft, boat, viewpoint = (
            each and self._east_north_m(Place(each["lat_deg"], each["lon_deg"]))
            for each in (advice["own"], advice["target"], advice["viewpoint"])
        )
        return {
            "time_s": advice["time_s"],
            "text": advice_line(advice).strip(),
            "aircraft": aircraft,
            "contact": id_in_view(advice),
            "boat": boat,
            "viewpoint": viewpoint,
            "range_m": advice["range_m"],
            "heading_deg": _heading_deg(advice),
            "heading_belief": _heading_belief(seen),
            "measured": advice["heading_source"] == "measured",
            "probabilities": probabilities,
            "latency_ms": 0.0,
            "waterfall": self._waterfall(seen),
        }

    def _east_north_m(self, place: Place) -> list[float]:
        self._origin = self._origin or place
        offset_m = self._origin.offset_m(place)
        return [round(offset_m.imag, 1), round(offset_m.real, 1)]

    def _waterfall(self, seen: Seen) -> bytes:
        """About the boat, or else the strongest return. A zero is a range that was not searched."""
        if (scan := seen.scan) is None:
            return bytes(_WATERFALL_BINS)
        found = [seen.contact.detection] if seen.contact else scan.detections
        echo = max(found, key=lambda each: each.energy, default=None)
        middle = round(echo.centre_bin) if echo else len(scan.power) // 2
        floor = echo.floor if echo else max(float(np.median(scan.power)), 1e-30)
        bins = np.arange(_WATERFALL_BINS) + middle - _WATERFALL_BINS // 2
        level_db = 10 * np.log10(np.maximum(scan.power.take(bins, mode="clip") / floor, 1))
        levels = 1 + 254 * np.minimum(level_db / _WATERFALL_DB, 1)
        self._bin_m = scan.bin_m
        return bytes((levels * ((bins >= 0) & (bins < len(scan.power)))).astype(np.uint8))
