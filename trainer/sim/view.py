"""Where a point on the water lies, as the radar sees it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class View:
    """The geometry in the middle of a burst."""

    aspect_deg: float
    range_m: float
    depression_deg: float
    rate_mps: float = 0.0
    curvature_mps2: float = 0.0
    #: How far the beam is from the target: to the right + i·downward.
    pointing_error_deg: complex = 0j
    #: How fast the radar moves to the right across the line of sight, against the target.
    sideways_mps: float = 0.0
