"""Positions and directions over the few kilometres that a radar sees.

A horizontal vector is a complex number, north + i·east, so its angle is its true bearing.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from nextlook.onboard.base.arrays import Floats

_EQUATOR_DEGREE_M = math.radians(6_378_137.0)
_ECCENTRICITY_SQUARED = 6.69437999014e-3


class Place(NamedTuple):
    """A point on the WGS 84 ellipsoid."""

    lat_deg: float
    lon_deg: float

    def offset_m(self, other: "Place") -> complex:
        """The vector from here to `other`."""
        north_m, east_m = metres_per_degree((self.lat_deg + other.lat_deg) / 2)
        east_deg = (other.lon_deg - self.lon_deg + 180) % 360 - 180
        return complex((other.lat_deg - self.lat_deg) * north_m, east_deg * east_m)

    def moved(self, offset_m: complex) -> "Place":
        north_m, east_m = metres_per_degree(self.lat_deg + offset_m.real / 222_000)
        lon_deg = (self.lon_deg + offset_m.imag / east_m + 180) % 360 - 180
        return Place(self.lat_deg + offset_m.real / north_m, lon_deg)


def metres_per_degree(lat_deg: float) -> tuple[float, float]:
    """Of latitude, and of longitude."""
    cosine = math.cos(math.radians(lat_deg))
    flattened = 1 - _ECCENTRICITY_SQUARED * (1 - cosine * cosine)
    across_m = _EQUATOR_DEGREE_M / math.sqrt(flattened)
    return across_m * (1 - _ECCENTRICITY_SQUARED) / flattened, across_m * cosine


def bearing_deg(vector: complex) -> float:
    return math.degrees(cmath.phase(vector)) % 360


def toward(direction_deg: float, length: float = 1.0) -> complex:
    return cmath.rect(length, math.radians(direction_deg))


def rotation(roll_deg: float, pitch_deg: float, heading_deg: float) -> Floats:
    """The matrix that takes forward, right, down to north, east, down."""
    angles_rad = np.radians([roll_deg, pitch_deg, heading_deg])
    (sr, sp, sh), (cr, cp, ch) = np.sin(angles_rad).tolist(), np.cos(angles_rad).tolist()
    return np.array(
        [
            [cp * ch, sr * sp * ch - cr * sh, cr * sp * ch + sr * sh],
            [cp * sh, sr * sp * sh + cr * ch, cr * sp * sh - sr * ch],
            [-sp, sr * cp, cr * cp],
        ]
    )


def euler_deg(matrix: Floats) -> tuple[float, float, float]:
    """Roll, pitch and heading of a `rotation`."""
    roll_rad = math.atan2(matrix[2, 1], matrix[2, 2])
    pitch_rad = math.atan2(-matrix[2, 0], math.hypot(matrix[0, 0], matrix[1, 0]))
    heading_deg = bearing_deg(complex(matrix[0, 0], matrix[1, 0]))
    return math.degrees(roll_rad), math.degrees(pitch_rad), heading_deg
