"""A boat's own record of its heading and position: a table, NMEA sentences or a `.tlog`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.base.arrays import Complexes, Floats
from nextlook.onboard.datasets.table import TIME_NAMES, Table

# A 1 Hz device may miss one sample.
_MAX_GAP_S = 2.5
# The length of the mean of unit vectors that scatter by about 25°.
_MIN_STEADINESS = 0.9
_HEADINGS = tuple(name + unit for name in ("heading", "yaw") for unit in ("_deg", "_rad", ""))
_LATITUDES = ("lat_deg", "lat", "latitude", "latitude_deg")
_LONGITUDES = ("lon_deg", "lon", "longitude", "longitude_deg")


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
        padded_s = np.concatenate([[-np.inf], self.time_s, [np.inf]])
        after_s = padded_s[np.searchsorted(self.time_s, time_s) + 1]
        before_s = padded_s[np.searchsorted(self.time_s, time_s, "right")]
        values = np.interp(time_s, self.time_s, self.values)
        return np.where(after_s - before_s <= _MAX_GAP_S, values, np.nan)


@dataclass(frozen=True)
class HeadingLog:
    #: Unit vectors along the true heading; and latitude + i·longitude, which does not wrap.
    headings: Series
    places: Series
    #: Whether the format itself fixes the clock as UTC.
    is_utc: bool

    def heading_deg(self, time_s: Floats, span_s: float) -> Floats:
        """The circular mean over the span about each time, else between the nearest samples."""
        first, last = (
            np.searchsorted(self.headings.time_s, time_s + s * span_s / 2) for s in (-1, 1)
        )
        sums = np.append(0, self.headings.values.cumsum())
        mean = (sums[last] - sums[first]) / np.maximum(last - first, 1)
        mean = np.where(last - first > 1, mean, self.headings.at(time_s))
        return np.where(np.abs(mean) >= _MIN_STEADINESS, np.angle(mean, deg=True) % 360, np.nan)


def read_heading_log(path: Path, variation_deg: float | None) -> HeadingLog:
    """`variation_deg` is added to a table's headings, and to magnetic NMEA ones."""
    with blaming(path):
        if is_table := path.suffix.lower() in (".csv", ".tsv"):
            headings, fixes = _read_table(path, variation_deg)
        else:
            # Imported late: it needs the `devices` extra.
            from nextlook.trainer.field.heading_captures import read_capture

            headings, fixes = read_capture(path, variation_deg)
        fixes = fixes[np.isfinite(fixes).all(axis=1) & fixes[:, 1:].any(axis=1)]
        log = HeadingLog(
            Series.of(headings[:, 0], np.exp(1j * np.radians(headings[:, 1]))),
            Series.of(fixes[:, 0], fixes[:, 1] + 1j * np.unwrap(fixes[:, 2], period=360)),
            is_utc=not is_table,
        )
        if not len(log.headings.time_s):
            raise InputError("holds no heading with a time")
    return log


def _read_table(path: Path, variation_deg: float | None) -> tuple[Floats, Floats]:
    """Rows of time and heading, and rows of time, latitude and longitude."""
    table = Table(
        path,
        "time_s and heading_deg",
        lambda names: all(set(names) & set(each) for each in (TIME_NAMES, _HEADINGS)),
    )

    def bounded(names: tuple[str, ...], limit: float) -> Floats:
        values = table.numbers(name := table.find(*names))
        if (outside := np.abs(values) > limit).any():
            row = outside.argmax()
            raise InputError(f"line {table.lines[row]}: {name} {values[row]:g} is beyond ±{limit}")
        return values

    time_s, name = table.times_s(table.find(*TIME_NAMES)), str(table.find(*_HEADINGS))
    heading = bounded(_HEADINGS, 6.3 if name.endswith("_rad") else 360)
    fixes = np.column_stack([time_s, bounded(_LATITUDES, 90), bounded(_LONGITUDES, 360)])
    table.check_numbers()
    if "_" not in name and not (np.abs(heading) > 6.3).any():
        raise InputError(f"{name} may be in radians; name the column {name}_deg or {name}_rad")
    heading_deg = np.degrees(heading) if name.endswith("_rad") else heading
    return np.column_stack([time_s, heading_deg + (variation_deg or 0.0)]), fixes
