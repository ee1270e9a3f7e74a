"""A flight's contacts and tracks for maps: GeoJSON (RFC 7946) and KML 2.2."""

import html
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from nextlook.onboard.base.geo import Place
from nextlook.onboard.base.wording import printable
from nextlook.onboard.base.writing import json_line
from nextlook.trainer.flights.contacts import UNKNOWN, BoatHistory
from nextlook.trainer.flights.record import FlightRecord, Record, iso

#: Longitude, then latitude.
Position = tuple[float, float]

# KML writes a colour as opacity, blue, green, red.
_KML_COLOURS = {
    "decided": "ff739e00",
    "stranger": "ff005ed5",
    "undecided": "ffffffff",
    "aircraft": "ffb27200",
}


def cut_at_180(places: Sequence[Place]) -> list[list[Position]]:
    """A track in pieces, none of which crosses the antimeridian. Each has two positions or more."""
    pieces = [[(places[0].lon_deg, places[0].lat_deg)]]
    for start, end in itertools.pairwise(places):
        if abs(end.lon_deg - start.lon_deg) > 180:
            edge_deg = math.copysign(180.0, start.lon_deg)
            across_deg = end.lon_deg + 2 * edge_deg - start.lon_deg
            share = (edge_deg - start.lon_deg) / across_deg if across_deg else 0.0
            lat_deg = round(start.lat_deg + share * (end.lat_deg - start.lat_deg), 7)
            pieces[-1].append((edge_deg, lat_deg))
            pieces.append([(-edge_deg, lat_deg)])
        pieces[-1].append((end.lon_deg, end.lat_deg))
    return [piece for piece in pieces if len(set(piece)) > 1]


def _place(told: Record) -> Place:
    return Place(told["lat_deg"], told["lon_deg"])


def _feature(places: Sequence[Place], properties: Record) -> Record:
    """A point, unless the places differ. With no place, its geometry is null."""
    geometry: Record | None = None
    if places:
        match cut_at_180(places):
            case []:
                geometry = {"type": "Point", "coordinates": places[0][::-1]}
            case [piece]:
                geometry = {"type": "LineString", "coordinates": piece}
            case pieces:
                geometry = {"type": "MultiLineString", "coordinates": pieces}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _contact_features(flight: FlightRecord) -> Iterator[Record]:
    for boat in flight.boats:
        places = [boat.final.place] if boat.final.place else []
        yield _feature(places, {"kind": "contact", **flight.row(boat)})


def _track_features(flight: FlightRecord) -> Iterator[Record]:
    def span(lines: list[Record]) -> Record:
        return {"from_utc": iso(lines[0]["utc_s"]), "to_utc": iso(lines[-1]["utc_s"])}

    if flown := [line for line in flight.lines if line["aircraft"]]:
        yield _feature([_place(e["aircraft"]) for e in flown], {"kind": "aircraft", **span(flown)})
    encounters = {line["contact"]: line["encounter"] for line in flight.lines if line["encounter"]}
    for boat in (each for each in flight.boats if each.track):
        (times_s, places), final = zip(*boat.track, strict=True), boat.final
        told = {
            "kind": "boat",
            "from_utc": flight.utc(times_s[0]),
            "to_utc": flight.utc(times_s[-1]),
        }
        yield _feature(
            places,
            told
            | {"contact": final.id, "encounter": encounters.get(final.id, final.id)}
            | {"label": final.label, "decision": final.decision, "looks": final.looks},
        )
    for line in (each for each in flight.lines if each["viewpoint"]):
        told = {"kind": "viewpoint", **span([line])}
        told |= {key: line[key] for key in ("frame", "next_aspect_deg")}
        yield _feature([_place(line["viewpoint"])], told)


def _write_features(file: BinaryIO, features: Iterable[Record]) -> None:
    file.write(json_line({"type": "FeatureCollection", "features": list(features)}).encode())


def write_geojson(file: BinaryIO, flight: FlightRecord) -> None:
    _write_features(file, itertools.chain(_track_features(flight), _contact_features(flight)))


def write_contacts_geojson(file: BinaryIO, flight: FlightRecord) -> None:
    _write_features(file, _contact_features(flight))


def _child(parent: Element, tag: str, text: object = None, **attributes: str) -> Element:
    child = SubElement(parent, tag, attributes)
    # XML has no way to write most control characters.
    child.text = None if text is None else printable(str(text))
    return child


def write_kml(file: BinaryIO, flight: FlightRecord) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _child(root, "Document")
    _child(document, "name", f"Flight of {iso(flight.lines[0]['utc_s'])}")
    for name, colour in _KML_COLOURS.items():
        style = _child(document, "Style", id=name)
        for part in ("IconStyle", "LineStyle"):
            _child(_child(style, part), "color", colour)
        # A balloon is HTML, and by default would take in the name and the data unescaped.
        _child(_child(style, "BalloonStyle"), "text", "$[description]")
    contacts, tracks = _child(document, "Folder"), _child(document, "Folder")
    _child(contacts, "name", "Contacts")
    _child(tracks, "name", "Tracks")
    aircraft = [_place(line["aircraft"]) for line in flight.lines if line["aircraft"]]
    _kml_track(tracks, "Aircraft", "aircraft", aircraft)
    for boat in flight.boats:
        decision = boat.final.decision
        kind = "undecided" if decision is None else "stranger" if decision == UNKNOWN else "decided"
        _kml_contact(contacts, boat, flight.row(boat), kind)
        _kml_track(tracks, f"Contact {boat.final.id}", kind, [place for _, place in boat.track])
    indent(root)
    ElementTree(root).write(file, "UTF-8", xml_declaration=True)


def _kml_contact(folder: Element, boat: BoatHistory, row: Record, style: str) -> None:
    known = {key: value for key, value in row.items() if value is not None}
    mark = _child(folder, "Placemark")
    _child(mark, "name", f"{boat.final.id} {boat.final.decision or 'undecided'}")
    _child(mark, "description", "<br>".join(html.escape(f"{k}: {v}") for k, v in known.items()))
    _child(mark, "styleUrl", f"#{style}")
    data = _child(mark, "ExtendedData")
    for key, value in known.items():
        _child(_child(data, "Data", name=key), "value", value)
    if place := boat.final.place:
        _child(
            _child(mark, "Point"), "coordinates", _kml_positions([(place.lon_deg, place.lat_deg)])
        )


def _kml_track(folder: Element, name: str, style: str, places: Sequence[Place]) -> None:
    if places and (pieces := cut_at_180(places)):
        mark = _child(folder, "Placemark")
        _child(mark, "name", name)
        _child(mark, "styleUrl", f"#{style}")
        lines = _child(mark, "MultiGeometry")
        for piece in pieces:
            _child(_child(lines, "LineString"), "coordinates", _kml_positions(piece))


def _kml_positions(positions: Iterable[Position]) -> str:
    return " ".join(f"{lon_deg:.7f},{lat_deg:.7f}" for lon_deg, lat_deg in positions)
