"""The flight area, which no advised leg leaves."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from shapely.affinity import translate
from shapely.geometry import shape
from shapely.geometry.base import BaseGeometry

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.arrays import Bools, Complexes, Floats
from nextlook.onboard.base.formats import refusing
from nextlook.onboard.base.geo import Place, metres_per_degree

WORLD = shapely.box(-180, -90, 180, 90)
# No aircraft of ours has an area this wide, so a ring that is narrower across 180° crosses it.
_MAX_CROSSING_DEG = 90.0
# Web maps repeat the world to either side, and give what is drawn there such longitudes.
_MAX_LONGITUDE_DEG = 180 + 5 * 360
# The radius of the sphere that has the area of the WGS 84 ellipsoid.
_EARTH_RADIUS_KM = 6371.007


class Area:
    """The union of the polygons in a GeoJSON object, less their holes. It has no ceiling."""

    def __init__(self, geojson: dict[str, Any]) -> None:
        region = region_of(geojson)
        # A copy to either side lets a leg run on past 180°.
        self._shape = _repeated(region, shapely.box(-190, -90, 190, 90))
        shapely.prepare(self._shape)
        #: Within 1%: it is measured on a sphere.
        self.size_km2 = shapely.transform(region, _equal_area_km).area

    def holds(self, place: Place) -> bool:
        return bool(shapely.intersects_xy(self._shape, signed_deg(place.lon_deg), place.lat_deg))

    def covers(self, origin: Place, starts_m: Complexes, ends_m: Complexes) -> Bools:
        """Whether each straight leg, given as offsets from `origin`, lies wholly inside."""
        north_m, east_m = metres_per_degree(origin.lat_deg)
        legs_m = np.stack([starts_m, ends_m], axis=-1)
        lon_deg, lat_deg = (
            origin.lon_deg + legs_m.imag / east_m,
            origin.lat_deg + legs_m.real / north_m,
        )
        legs = shapely.linestrings(np.stack([lon_deg, lat_deg], axis=-1))
        return np.asarray(shapely.covers(self._shape, legs))


def region_of(geojson: Any) -> BaseGeometry:
    """All its polygons as one shape, in longitudes from −180° to 180° and cut there."""
    with refusing("the flight area is not valid GeoJSON: a feature or its coordinates are amiss"):
        polygons = list(_polygons(geojson))
    if not polygons:
        raise InputError("the flight area holds no polygon; a line or a point encloses nothing")
    lon_deg, lat_deg = np.abs(shapely.get_coordinates(polygons)).max(axis=0)
    if not (lon_deg <= _MAX_LONGITUDE_DEG and lat_deg <= 90):
        raise InputError(
            "the flight area's points must be [longitude, latitude] in degrees; "
            + ("these may be metres, so save it in WGS 84" if lat_deg > 360 else "check the order")
        )
    return _repeated(shapely.union_all([_in_one_piece(each) for each in polygons]), WORLD)


def _polygons(item: Any) -> Iterator[shapely.Polygon]:
    if item is None:
        return
    if "features" in item or "geometries" in item:
        for each in item.get("features", item.get("geometries")):
            yield from _polygons(each)
    elif "geometry" in item:
        yield from _polygons(item["geometry"])
    elif item["type"].lower() in ("polygon", "multipolygon"):
        whole = item["coordinates"]
        for rings in filter(None, [whole] if item["type"].lower() == "polygon" else whole):
            # A position may go on to give a height, and more.
            shell, *holes = ([point[:2] for point in ring] for ring in rings)
            if shell:
                yield shapely.Polygon(shell, holes)
    else:
        shape(item)


def _in_one_piece(polygon: shapely.Polygon) -> BaseGeometry:
    """With longitudes that run on past 180° where it crosses there, about the first world."""
    shell, *holes = (_unwrapped_deg(ring) for ring in shapely.get_rings(polygon))
    middle_deg = (shell[:, 0].min() + shell[:, 0].max()) / 2
    for ring in holes:
        ring[:, 0] -= 360 * round((ring[:, 0].mean() - middle_deg) / 360)
    polygon = shapely.Polygon(shell, holes)
    if not polygon.is_valid:
        reason = shapely.is_valid_reason(polygon)
        raise InputError(f"the flight area's outline crosses itself or encloses nothing: {reason}")
    return translate(polygon, -360 * round(middle_deg / 360))


def _unwrapped_deg(ring: shapely.LinearRing) -> Floats:
    points = shapely.get_coordinates(ring)
    lon_deg = np.unwrap(points[:, 0], period=360)
    if abs(lon_deg[0] - lon_deg[-1]) < 180 and 0 < np.ptp(lon_deg) < _MAX_CROSSING_DEG:
        points[:-1, 0], points[-1, 0] = lon_deg[:-1], lon_deg[0]
    return points


def _repeated(region: BaseGeometry, within: shapely.Polygon) -> BaseGeometry:
    copies = [translate(region, shift_deg) for shift_deg in (-360, 360)]
    near = [each for each in copies if each.intersects(within)]
    if not near:
        return region
    parts = shapely.get_parts(shapely.union_all([region, *near]).intersection(within))
    return shapely.MultiPolygon([part for part in parts if part.area > 0])


def _equal_area_km(points_deg: Any) -> Any:
    lon_rad, lat_rad = points_deg.T * (math.pi / 180)
    return _EARTH_RADIUS_KM * np.column_stack([lon_rad, np.sin(lat_rad)])
