"""A flight as MCAP, for Foxglove and PlotJuggler."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO

from nextlook.onboard.base.writing import json_line
from nextlook.trainer.flights.record import FlightRecord, Record

_OWN_SCHEMAS = {"/advice": "nextlook.Advice", "/health": "nextlook.Health"}
_PLACED = {"/aircraft": "aircraft", "/boat": "target", "/viewpoint": "viewpoint"}
_COVARIANCE_UNKNOWN = 0


def _record_of(**fields: Record) -> Record:
    return {"type": "object", "properties": fields, "required": list(fields)}


_NUMBER, _INTEGER = {"type": "number"}, {"type": "integer"}
# The fields that Foxglove requires. It knows a time by its title.
_LOCATION_FIX = _record_of(
    timestamp=_record_of(sec=_INTEGER, nsec=_INTEGER) | {"title": "time"},
    frame_id={"type": "string"},
    latitude=_NUMBER,
    longitude=_NUMBER,
    altitude=_NUMBER,
    position_covariance={"type": "array", "items": _NUMBER, "minItems": 9, "maxItems": 9},
    position_covariance_type=_INTEGER,
) | {"title": "foxglove.LocationFix"}


def write_mcap(file: BinaryIO, flight: FlightRecord) -> None:
    from mcap.writer import Writer

    messages = sorted(_messages(flight), key=lambda message: message[1])
    bodies = defaultdict(list)
    for topic, _, body in messages:
        bodies[topic].append(body)
    writer = Writer(file)
    writer.start(library="nextlook")

    def register(name: str, schema: Record) -> int:
        return int(writer.register_schema(name, "jsonschema", json_line(schema).encode()))

    fix, channels = register(_LOCATION_FIX["title"], _LOCATION_FIX), {}
    for topic, each in bodies.items():
        schema = register(_OWN_SCHEMAS[topic], _schema(each)) if topic in _OWN_SCHEMAS else fix
        channels[topic] = writer.register_channel(topic, "json", schema)
    for topic, utc_s, body in messages:
        writer.add_message(channels[topic], _ns(utc_s), json_line(body).encode(), _ns(utc_s))
    writer.finish()  # type: ignore[no-untyped-call]


def _ns(utc_s: float) -> int:
    return round(utc_s * 1e3) * 10**6


def _messages(flight: FlightRecord) -> Iterator[tuple[str, float, Record]]:
    def fix(topic: str, utc_s: float, place: Record) -> tuple[str, float, Record]:
        alt_m = place.get("alt_m")
        body = {
            "timestamp": dict(zip(("sec", "nsec"), divmod(_ns(utc_s), 10**9), strict=True)),
            "frame_id": topic[1:],
            "latitude": place["lat_deg"],
            "longitude": place["lon_deg"],
            "altitude": flight.water_m if alt_m is None else alt_m,
            "position_covariance": [0.0] * 9,
            "position_covariance_type": _COVARIANCE_UNKNOWN,
        }
        return topic, utc_s, body

    for line in flight.lines:
        yield "/advice", line["utc_s"], _without_nulls(line)
        yield from (fix(t, line["utc_s"], line[key]) for t, key in _PLACED.items() if line[key])
    for counters in flight.health:
        yield "/health", counters["utc_s"], _without_nulls(counters)
    for boat in flight.boats:
        for time_s, place in boat.track:
            yield fix(f"/contacts/{boat.final.id}", flight.launch_utc_s + time_s, place._asdict())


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
        return {"type": "array", "items": _schema([e for value in values for e in value] or [0])}
    return {"type": {str: "string", bool: "boolean"}.get(type(values[0]), "number")}
