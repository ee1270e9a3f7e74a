"""The flight area, which no advised leg leaves."""

from typing import Any

import numpy as np
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Bools, Complexes
from nextlook.onboard.base.geo import Place, metres_per_degree


class Area:
    """The union of the polygons in a GeoJSON object, less their holes."""

    def __init__(self, geojson: dict[str, Any]) -> None:
        try:
            parts = [
                shape(each.get("geometry", each)) for each in geojson.get("features", [geojson])
            ]
        except (AttributeError, LookupError, ShapelyError, TypeError, ValueError) as error:
            raise InputError(f"the flight area is not valid GeoJSON ({error!r})") from None
        polygons = [
            part
            for part in shapely.get_parts(parts)
            if part.area > 0 or part.geom_type == "Polygon"
        ]
        if not polygons:
            raise InputError("the flight area holds no polygon")
        for polygon in polygons:
            if not polygon.is_valid:
                raise InputError(f"the flight area is invalid: {shapely.is_valid_reason(polygon)}")
        self._shape = shapely.union_all(polygons)
        if not shapely.box(-180, -90, 180, 90).covers(self._shape):
            raise InputError("the flight area's points must be [longitude, latitude] in degrees")
        shapely.prepare(self._shape)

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
