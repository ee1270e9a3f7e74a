"""Angles on the circle, and the grid of aspects that beliefs and planners share."""

from typing import TypeVar, overload

import numpy as np

from nextlook.onboard.base.arrays import Floats, Ints

CELLS = 72
CELL_DEG = 360 / CELLS
GRID_DEG = np.arange(CELLS) * CELL_DEG
#: The paper's twelve sectors of 30°, which start at the bow and are numbered from 1 for people.
SECTORS = 12

Angle = TypeVar("Angle", float, Floats)


def signed_deg(angle_deg: Angle) -> Angle:
    """The same angle in −180..180."""
    return (angle_deg + 180) % 360 - 180


@overload
def reported_deg(angle_deg: float) -> float: ...
@overload
def reported_deg(angle_deg: None) -> None: ...
def reported_deg(angle_deg: float | None) -> float | None:
    """The same angle in 0..360, to a hundredth of a degree."""
    return None if angle_deg is None else round(float(angle_deg) * 100) % 36000 / 100


def cell_of(angle_deg: float) -> int:
    return round(angle_deg / CELL_DEG) % CELLS


def sector_of(aspect_deg: float, sectors: int = SECTORS) -> int:
    return int(aspect_deg * sectors // 360) % sectors


def sectors_of(aspect_deg: Floats, sectors: int = SECTORS) -> Ints:
    return np.asarray((aspect_deg * sectors // 360).astype(int) % sectors)


def sector_centre_deg(sector: int, sectors: int = SECTORS) -> float:
    return (sector + 0.5) * 360 / sectors


def bell(difference_deg: Floats, sigma_deg: float) -> Floats:
    """A Gaussian of unit height around the circle."""
    return np.exp(-0.5 * (signed_deg(difference_deg) / sigma_deg) ** 2)
