"""Flight areas as people draw them: GeoJSON, KML and QGroundControl's fences."""

import json
import math
import os
import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import shapely
from shapely.geometry import mapping
from shapely.geometry.base import BaseGeometry

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.base.formats import reader_for, refusing
from nextlook.onboard.base.geo import Place, toward
from nextlook.onboard.planning.area import WORLD, region_of

_MAX_BYTES = 32 * 2**20
# Every flight log begins with the area, which at this many points takes 4 MB.
_MAX_POINTS = 200_000
# With this many sides, a polygon is within 0.02% of its circle's radius.
_CIRCLE_SIDES = 180
# Beyond this, offsets on a plane no longer draw a circle on the Earth.
_MAX_RADIUS_M = 200_000


def read_area(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The area in a file of any of these formats, as one GeoJSON geometry."""
    path = Path(path)
    with blaming(path):
        read = reader_for(path, "flight area")
        _check_size(path.stat().st_size)
        region = read(path)
        if shapely.get_num_coordinates(region) > _MAX_POINTS:
            raise InputError(f"has over {_MAX_POINTS:,} points; simplify its outline")
    # Lists, as the stored configuration gives back.
    geojson: dict[str, Any] = json.loads(json.dumps(mapping(region)))
    return geojson


def read_geojson(path: Path) -> BaseGeometry:
    return region_of(_json(path))


def read_kml(path: Path) -> BaseGeometry:
    return _kml_region([path.read_bytes()])


def read_kmz(path: Path) -> BaseGeometry:
    with refusing("not a zip archive, or a damaged one"), zipfile.ZipFile(path) as archive:
        entries = [each for each in archive.infolist() if each.filename.lower().endswith(".kml")]
        # macOS adds a hidden file of its own for each one that it zips.
        entries = [each for each in entries if not Path(each.filename).name.startswith("._")]
        _check_size(sum(each.file_size for each in entries))
        return _kml_region([archive.read(each) for each in entries])


def read_plan(path: Path) -> BaseGeometry:
    plan = _json(path)
    with refusing("not a QGroundControl plan, or its fence is incomplete"):
        fence = plan.get("geoFence", {})
        # The first version of the format had a single polygon.
        polygons = fence.get("polygons", [fence] if fence.get("polygon") else [])
        zones = [(each, _zone(each["polygon"])) for each in polygons]
        zones += [(each, _zone(_circle(each))) for each in fence.get("circles", [])]
    if not zones:
        raise InputError("holds no fence; draw one under Plan > Fence in QGroundControl")
    inclusions = [zone for each, zone in zones if each.get("inclusion", True)] or [WORLD]
    exclusions = [zone for each, zone in zones if not each.get("inclusion", True)]
    # By default ArduPilot and PX4 keep to where all the inclusions overlap. If there is no such
    # place, the fence was drawn for an autopilot that is set to allow any of them.
    allowed = shapely.intersection_all(inclusions)
    allowed = allowed if allowed.area > 0 else shapely.union_all(inclusions)
    allowed = allowed.difference(shapely.union_all(exclusions))
    if allowed.is_empty:
        raise InputError("its exclusions cover all of the fence")
    return allowed


def _check_size(size_bytes: int) -> None:
    if size_bytes > _MAX_BYTES:
        raise InputError(f"over the limit of {_MAX_BYTES >> 20} MB for a flight area")


def _json(path: Path) -> Any:
    with refusing("not JSON text, or nested too deeply"):
        try:
            return json.loads(path.read_bytes())
        except json.JSONDecodeError as error:
            raise InputError(
                f"not valid JSON at line {error.lineno}, column {error.colno}"
            ) from None


def _kml_region(documents: list[bytes]) -> BaseGeometry:
    """ElementTree finds the rings: fastkml drops some holes and polygons without a word."""
    try:
        roots = [ElementTree.fromstring(each.lstrip()) for each in documents]
    except ElementTree.ParseError as error:
        raise InputError("not valid XML at line {}, column {}".format(*error.position)) from None
    except (LookupError, ValueError):
        raise InputError("its encoding is not read; save it as UTF-8") from None
    with refusing("a polygon's coordinates are not longitude,latitude pairs with spaces between"):
        polygons = [
            _rings(polygon, "outerBoundaryIs") + _rings(polygon, "innerBoundaryIs")
            for root in roots
            for polygon in root.iterfind(".//{*}Polygon")
        ]
    return region_of({"type": "MultiPolygon", "coordinates": polygons})


def _rings(polygon: ElementTree.Element, boundary: str) -> list[list[list[float]]]:
    texts = [each.text or "" for each in polygon.iterfind(f"{{*}}{boundary}//{{*}}coordinates")]
    # Google Earth accepts spaces beside the commas.
    rings = [re.sub(" ?, ?", ",", " ".join(text.split())).split() for text in texts]
    return [[[float(each) for each in point.split(",")[:2]] for point in ring] for ring in rings]


def _zone(places: list[Any]) -> BaseGeometry:
    ring = [(lon_deg, lat_deg) for lat_deg, lon_deg, *_ in places]
    return region_of({"type": "Polygon", "coordinates": [ring]})


def _circle(zone: dict[str, Any]) -> list[Place]:
    """Inside an inclusion's circle and outside an exclusion's, so that no leg cuts either."""
    centre, radius_m = Place(*zone["circle"]["center"][:2]), zone["circle"]["radius"]
    if not 0 < radius_m <= _MAX_RADIUS_M:
        raise InputError(f"a circle's radius is {radius_m:g} m, outside 0 to {_MAX_RADIUS_M} m")
    if not zone.get("inclusion", True):
        radius_m /= math.cos(math.pi / _CIRCLE_SIDES)
    return [centre.moved(toward(360 * n / _CIRCLE_SIDES, radius_m)) for n in range(_CIRCLE_SIDES)]
