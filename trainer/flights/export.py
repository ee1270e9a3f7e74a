"""A flight's advice and tracks, in the formats of spreadsheets, maps and robotics viewers."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.writing import json_line
from nextlook.onboard.datasets.table import csv_text
from nextlook.trainer.flights.log_frames import flight_lines

Record = dict[str, Any]


@dataclass(frozen=True)
class FlightRecord:
    #: The advice as flown, with `utc_s` and the `aircraft`'s place added; and the health records.
    lines: list[Record]
    health: list[Record]


def read_flight(paths: Sequence[Path], decoders: Collection[str] = ()) -> FlightRecord:
    lines: list[Record] = []
    health = {}
    for replay, line in flight_lines(paths, decoders):
        if line and line.flown:
            own = line.seen.own
            aircraft = own and {
                "lat_deg": round(own.place.lat_deg, 7),
                "lon_deg": round(own.place.lon_deg, 7),
                "alt_m": own.alt_m and round(own.alt_m, 2),
            }
            lines.append({"utc_s": round(line.utc_s, 3), **line.flown, "aircraft": aircraft})
        if replay.health and lines:
            counters, last = replay.health.counters, lines[-1]
            utc_s = round(last["utc_s"] - last["time_s"] + counters["time_s"], 3)
            health[counters["time_s"]] = counters | {"utc_s": utc_s}
    if not lines:
        raise InputError(f"{paths[0]}: holds no advice; `nextlook inspect` shows what it does hold")
    return FlightRecord(lines, list(health.values()))


def _iso(utc_s: float) -> str:
    return datetime.fromtimestamp(utc_s, UTC).isoformat(timespec="milliseconds")


def write_csv(file: BinaryIO, flight: FlightRecord) -> None:
    """A row for each line. A key inside another makes a column such as `viewpoint.lat_deg`."""
    inner: dict[str, dict[str, None]] = {}
    for key, value in (item for line in flight.lines for item in line.items()):
        inner.setdefault(key, {}).update(dict.fromkeys(value if isinstance(value, dict) else ()))
    del inner["looks_per_sector"]
    columns = [(key, part) for key, parts in inner.items() for part in parts or [""]]

    def cells(line: Record) -> list[object]:
        values = (
            (line.get(key) or {}).get(part) if part else line.get(key) for key, part in columns
        )
        return [_iso(line["utc_s"]), *values]

    header = ["utc", *(f"{key}.{part}" if part else key for key, part in columns)]
    # The byte-order mark is how Excel knows UTF-8.
    file.write(csv_text(itertools.chain([header], map(cells, flight.lines))).encode("utf-8-sig"))


def write_geojson(file: BinaryIO, flight: FlightRecord) -> None:
    collection = {"type": "FeatureCollection", "features": list(_features(flight.lines))}
    file.write(json_line(collection).encode())


def _features(lines: list[Record]) -> Iterator[Record]:
    def feature(kind: str, key: str, rows: list[Record], *told: str) -> Record:
        points = [[row[key]["lon_deg"], row[key]["lat_deg"]] for row in rows]
        shape = ("LineString", points) if len(points) > 1 else ("Point", points[0])
        times = {"from_utc": _iso(rows[0]["utc_s"]), "to_utc": _iso(rows[-1]["utc_s"])}
        return {
            "type": "Feature",
            "geometry": dict(zip(("type", "coordinates"), shape, strict=True)),
            "properties": {"kind": kind, **times, **{name: rows[-1][name] for name in told}},
        }

    if flown := [line for line in lines if line["aircraft"]]:
        yield feature("aircraft", "aircraft", flown)
    tracked = (line for line in lines if line["target"])
    for _, rows in itertools.groupby(tracked, lambda line: line["encounter"]):
        yield feature("boat", "target", list(rows), "encounter", "label", "decision", "looks")
    for line in lines:
        if line["viewpoint"]:
            yield feature("viewpoint", "viewpoint", [line], "frame", "next_aspect_deg")


def write_mcap(file: BinaryIO, flight: FlightRecord) -> None:
    from mcap.writer import Writer

    messages = [("/advice", line["utc_s"], _without_nulls(line)) for line in flight.lines]
    messages += [("/health", each["utc_s"], _without_nulls(each)) for each in flight.health]
    for topic, key in (("/aircraft", "aircraft"), ("/boat", "target"), ("/viewpoint", "viewpoint")):
        placed = (line for line in flight.lines if line[key])
        messages += [(topic, line["utc_s"], _fix(line["utc_s"], line[key])) for line in placed]

    writer, channels = Writer(file), {}
    writer.start(library="nextlook")
    for topic in dict.fromkeys(topic for topic, _, _ in messages):
        schema = _schema([body for each, _, body in messages if each == topic])
        own = topic in ("/advice", "/health")
        name = f"nextlook.{topic[1:].title()}" if own else "foxglove.LocationFix"
        schema_id = writer.register_schema(name, "jsonschema", json_line(schema).encode())
        channels[topic] = writer.register_channel(topic, "json", schema_id)
    for topic, utc_s, body in sorted(messages, key=lambda message: message[1]):
        time_ns = round(utc_s * 1e3) * 10**6
        writer.add_message(channels[topic], time_ns, json_line(body).encode(), time_ns)
    writer.finish()  # type: ignore[no-untyped-call]


def _fix(utc_s: float, place: Record) -> Record:
    seconds, milliseconds = divmod(round(utc_s * 1e3), 1000)
    fix = {
        "latitude": place["lat_deg"],
        "longitude": place["lon_deg"],
        "altitude": place.get("alt_m"),
    }
    return {"timestamp": {"sec": seconds, "nsec": milliseconds * 10**6}, **_without_nulls(fix)}


def _without_nulls(record: Record) -> Record:
    """Viewers want each field to have one type."""
    present = ((key, value) for key, value in record.items() if value is not None)
    return {key: _without_nulls(v) if isinstance(v, dict) else v for key, v in present}


def _schema(values: list[Any]) -> Record:
    """The JSON Schema that all these values share."""
    if isinstance(values[0], dict):
        keys = dict.fromkeys(key for value in values for key in value)
        fields = {key: _schema([value[key] for value in values if key in value]) for key in keys}
        return {"type": "object", "properties": fields}
    if isinstance(values[0], list):
        return {"type": "array", "items": {"type": "number"}}
    return {"type": {str: "string", bool: "boolean"}.get(type(values[0]), "number")}


WRITERS: dict[str, Callable[[BinaryIO, FlightRecord], None]] = {
    ".csv": write_csv,
    ".geojson": write_geojson,
    ".mcap": write_mcap,
}
