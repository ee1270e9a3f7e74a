"""What the reader of each kind of log is told, and what it gives back."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.trainer.field.clocks import tied_to_utc_s

ROLES = ("time", "date", "heading", "lat", "lon", "alt", "qw", "qx", "qy", "qz")
TIME_UNITS_S = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
#: For each convention: the compass heading at zero yaw, and which way yaw turns it.
YAWS = {"compass": (0, 1), "ned": (0, 1), "enu": (90, -1), "nwu": (0, -1)}


@dataclass(frozen=True)
class LogSettings:
    """What a log may leave unsaid."""

    #: `heading` for the boat's log, or `track` for the radar's, which needs only positions.
    #: The options that messages name begin with it.
    use: str = "heading"
    clock: str = "utc"
    #: For each of ROLES, its column in a table, where that has no usual name.
    columns: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    #: As `strptime` takes it.
    time_format: str | None = None
    angle_unit: str | None = None
    yaw: str | None = None
    #: Which NMEA sentence gives the heading, such as HEHDT.
    source: str | None = None
    variation_deg: float | None = None


@dataclass(frozen=True)
class Rows:
    """In any order. Rows with an unknown time or value are passed over later."""

    #: Time and true heading.
    headings: Floats
    #: Time, latitude, longitude and altitude above sea level.
    fixes: Floats
    #: Whether the format itself fixes the clock as UTC.
    is_utc: bool = False
    notes: tuple[str, ...] = ()

    def tied_to_utc(self, own_s: Floats, utc_s: Floats) -> "Rows":
        """The same, moved from the logger's own clock by moments known on both."""
        known = np.isfinite(own_s + utc_s)
        if not known.any():
            return self
        headings, fixes = self.headings.copy(), self.fixes.copy()
        for rows in (headings, fixes):
            rows[:, 0] = tied_to_utc_s(rows[:, 0], own_s[known], utc_s[known])
        return dataclasses.replace(self, headings=headings, fixes=fixes, is_utc=True)


def as_rows(values: Sequence[Sequence[float | None]], width: int) -> Floats:
    """NaN for None."""
    return np.array(values, float).reshape(-1, width)


def quaternion_yaw_deg(w: Floats, x: Floats, y: Floats, z: Floats) -> Floats:
    """NaN for the all-zero quaternion that devices log before they have settled."""
    sine, cosine = 2 * (w * z + x * y), w * w + x * x - y * y - z * z
    return np.where(np.hypot(sine, cosine) > 0, np.degrees(np.arctan2(sine, cosine)), np.nan)


@contextlib.contextmanager
def hushed() -> Iterator[None]:
    """The autopilots' libraries print a line for each bad byte, and pymavlink does so from C."""
    saved = os.dup(2)
    try:
        with (
            open(os.devnull, "w") as nowhere,  # noqa: PTH123
            contextlib.redirect_stdout(nowhere),
            contextlib.redirect_stderr(nowhere),
            np.errstate(all="ignore"),
        ):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
