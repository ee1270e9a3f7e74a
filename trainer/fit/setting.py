"""The settings of the default method that cross-validation chooses, and their candidates."""

from dataclasses import dataclass
from typing import Any

from nextlook.onboard.dsp.features import Kind


@dataclass(frozen=True)
class Setting:
    features: Kind = "outline-norm"
    components: int = 24
    #: How fast the detail of a profile changes with aspect.
    window_deg: float = 5.0
    #: A look's noise against the class's own variation: more gives smoother tables.
    smoothing: float = 0.5
    #: How much a look from port says about starboard.
    symmetry: float = 0.4
    #: The width of the window of aspects over which a band's covariance is taken.
    covariance_deg: float = 15.0
    shrinkage: float = 0.05
    #: Classes share tables where they differ by less than this many squared standard errors.
    pooling: float = 0.0


#: Tried one setting at a time, in this order, from the defaults above.
CHOICES: dict[str, tuple[Any, ...]] = {
    "covariance_deg": (40.0, 180.0),
    "pooling": (2.0,),
    "components": (32, 40),
    "window_deg": (3.0, 8.0),
    "smoothing": (0.25, 1.5),
    "symmetry": (0.0, 0.8),
    "shrinkage": (0.3,),
}
