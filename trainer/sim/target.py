"""The seam between a target's shape and the radar simulation: scatterers seen from an aspect."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nextlook.onboard.base.arrays import Floats


@dataclass(frozen=True)
class Scatterers:
    """The points that return an echo. The radar simulation gives each its own random phase."""

    #: Points × 3 in the boat's axes: x to the bow, y to port, z up from the waterline.
    position_m: Floats
    rcs_m2: Floats


class Target(Protocol):
    """Anything that the simulated radar can look at."""

    @property
    def name(self) -> str: ...

    def scatterers(self, aspect_deg: float, depression_deg: float) -> Scatterers:
        """What is visible from there: aspect 0 puts the radar on +x, and 90 on −y."""


def toward_radar(aspect_deg: float, depression_deg: float) -> Floats:
    """The unit vector from the boat to the radar, in the boat's axes."""
    aspect_rad, depression_rad = math.radians(aspect_deg), math.radians(depression_deg)
    level = math.cos(depression_rad)
    return np.array(
        [level * math.cos(aspect_rad), -level * math.sin(aspect_rad), math.sin(depression_rad)]
    )
