"""A boat's or an aircraft's own record of its heading and position, from a file of any format."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.base.arrays import Complexes, Floats
from nextlook.onboard.base.formats import reader_for
from nextlook.onboard.datasets.table import MAX_BYTES
from nextlook.trainer.field import clocks
from nextlook.trainer.field.tracks.rows import LogSettings, Rows

# A 1 Hz device may miss one sample.
_MAX_GAP_S = 2.5
# The length of the mean of unit vectors that scatter by about 25°.
_MIN_STEADINESS = 0.9


@dataclass(frozen=True)
class Series:
    """Complex values in order of time."""

    time_s: Floats
    values: Complexes

    @classmethod
    def of(cls, time_s: Floats, values: Complexes) -> "Series":
        rows = np.flatnonzero(np.isfinite(time_s) & np.isfinite(values))
        rows = rows[time_s[rows].argsort(kind="stable")]
        return cls(time_s[rows], values[rows])

    def at(self, time_s: Floats) -> Complexes:
        """NaN outside the series and in its gaps."""
        if not len(self.time_s):
            return np.full(len(time_s), np.nan, complex)
        last = len(self.time_s) - 1
        after = np.searchsorted(self.time_s, time_s)
        before = np.searchsorted(self.time_s, time_s, "right") - 1
        within = (before >= 0) & (after <= last)
        before, after = before.clip(0, last), after.clip(0, last)
        gap_s = self.time_s[after] - self.time_s[before]
        share = (time_s - self.time_s[before]) / np.where(gap_s > 0, gap_s, np.inf)
        values = self.values[before] + share * (self.values[after] - self.values[before])
        return np.where(within & (gap_s <= _MAX_GAP_S), values, np.nan)


@dataclass(frozen=True)
class VehicleLog:
    path: Path
    #: Unit vectors along the true heading.
    headings: Series
    #: Latitude + i·longitude, which does not wrap.
    places: Series
    altitudes_m: Series
    #: The times of the headings or of the places, whichever the log was read for.
    time_s: Floats
    #: One of `clocks.CLOCKS`.
    clock: str
    notes: tuple[str, ...]

    def heading_deg(self, time_s: Floats, span_s: float) -> Floats:
        """The circular mean over the span about each time, else between the nearest samples."""
        first, last = (
            np.searchsorted(self.headings.time_s, time_s + s * span_s / 2) for s in (-1, 1)
        )
        sums = np.append(0, self.headings.values.cumsum())
        mean = (sums[last] - sums[first]) / np.maximum(last - first, 1)
        mean = np.where(last - first > 1, mean, self.headings.at(time_s))
        return np.where(np.abs(mean) >= _MIN_STEADINESS, np.angle(mean, deg=True) % 360, np.nan)

    def in_utc(self, near_utc_s: float, later_s: float = 0.0) -> "VehicleLog":
        """On the UTC clock. Seconds of the GPS week fall in the week of `near_utc_s`."""

        def to_utc_s(time_s: Floats) -> Floats:
            return clocks.to_utc_s(time_s, self.clock, near_utc_s) + later_s

        headings, places, altitudes_m = (
            Series.of(to_utc_s(each.time_s), each.values)
            for each in (self.headings, self.places, self.altitudes_m)
        )
        return dataclasses.replace(
            self,
            headings=headings,
            places=places,
            altitudes_m=altitudes_m,
            time_s=np.sort(to_utc_s(self.time_s)),
            clock="utc",
        )


def read_vehicle_log(path: str | os.PathLike[str], settings: LogSettings) -> VehicleLog:
    path = Path(path)
    with blaming(path):
        read = reader_for(path, "heading log")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"over the limit of {MAX_BYTES >> 30} GB")
        rows: Rows = read(path, settings)
        time_s, heading_deg = rows.headings[np.abs(rows.headings[:, 1]) <= 720].T
        headings = Series.of(time_s, np.exp(1j * np.radians(heading_deg)))
        # Without a fix, devices log a position of zero.
        on_earth = (np.abs(rows.fixes[:, 1:3]) <= (90, 360)).all(axis=1)
        time_s, lat_deg, lon_deg, alt_m = rows.fixes[on_earth & rows.fixes[:, 1:3].any(axis=1)].T
        places = Series.of(time_s, lat_deg + 1j * np.unwrap(lon_deg, period=360))
        needed = headings if settings.use == "heading" else places
        if not len(needed.time_s):
            raise InputError(
                f"holds no {'heading' if needed is headings else 'position'} with a time"
            )
    return VehicleLog(
        path,
        headings,
        places,
        Series.of(time_s, alt_m + 0j),
        needed.time_s,
        "utc" if rows.is_utc else settings.clock,
        tuple(f"{path}: {note}" for note in rows.notes),
    )
