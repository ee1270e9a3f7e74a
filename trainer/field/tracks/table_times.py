"""The time of each row of a device's table, in the ways that devices write it."""

import math

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.datasets.cells import is_date, parsed_utc_s
from nextlook.onboard.datasets.table import TIME_NAMES, Table
from nextlook.trainer.field.clocks import spread_s, unix_s
from nextlook.trainer.field.tracks.rows import TIME_UNITS_S, LogSettings

_DATED = ("datetime", "datetime_utc", "date_time", "timestamp_utc", "utc_time")
_UNIT_WORDS = {"millisecond": "ms", "milliseconds": "ms", "usec": "us", "µs": "us", "μs": "us"}
_COUNTED = tuple(f"{stem}_{unit}" for stem in ("time", "timestamp") for unit in TIME_UNITS_S)
# Airdata dates each row to the second, and counts milliseconds from the start beside that.
_ELAPSED = "time_millisecond"
# MT Manager has two sets of columns for UTC. In the second, `second` counts from midnight.
_XSENS_UTC = tuple(f"utc_{each}" for each in ("year", "month", "day", "hour", "minute", "second"))
_CALENDAR = ("year", "month", "day", "hour", "minute", "second")
_UTC_RESOLVED = 4
# Without UTC it has a 32-bit count of tenths of a millisecond, or in an Xsens DOT of microseconds.
_TICKS, _TICK_S = "sampletimefine", 1e-4

#: Every column that may bear on the time.
NAMES = {*TIME_NAMES, *_DATED, *_COUNTED, *_XSENS_UTC, *_CALENDAR, _ELAPSED, _TICKS} | {
    "date",
    "utc_nano",
    "utc_valid",
}


def times_s(table: Table, name: str | None, date: str | None, settings: LogSettings) -> Floats:
    """`name` and `date` are the columns that the user named, if any."""
    usual = [each for each in table.names if each in (*TIME_NAMES, *_DATED, *_COUNTED)]
    if name is None and len(usual) > 1:
        option = f"--{settings.use}-column time={usual[0]}"
        raise InputError(f"it has times in {' and '.join(usual)}; choose one, as in {option}")
    name = name or (usual[0] if usual else None)
    if name is None:
        return _from_parts_s(table, settings)
    time_s = _column_s(table, name, date or table.find("date"), settings)
    if name == _ELAPSED or _ELAPSED not in table.names:
        return spread_s(time_s)
    elapsed_s = table.numbers(_ELAPSED) / 1e3
    # Where the date ticks over, it is at its most exact.
    ticks = np.flatnonzero((np.diff(time_s) > 0) & np.isfinite(elapsed_s[1:])) + 1
    return elapsed_s + np.median((time_s - elapsed_s)[ticks]) if len(ticks) else time_s


def _column_s(table: Table, name: str, date: str | None, settings: LogSettings) -> Floats:
    cells = table.cells(name)
    first = next(filter(None, cells), "")
    if not (settings.time_format or is_date(first)):
        word = name.rpartition("_")[2]
        unit = settings.time_unit or _UNIT_WORDS.get(word, word)
        if unit in TIME_UNITS_S and (settings.time_unit or unit != "s"):
            return table.numbers(name) * TIME_UNITS_S[unit]
        return unix_s(table.times_s(name))
    if date and ":" in first[:3]:
        cells = [
            cell and f"{day} {cell}" for day, cell in zip(table.cells(date), cells, strict=True)
        ]
    parsed_s = {cell: parsed_utc_s(cell, settings.time_format) for cell in set(cells)}
    for cell, line in zip(cells, table.lines, strict=True):
        if cell and math.isnan(parsed_s[cell]):
            form = f"like {settings.time_format}" if settings.time_format else "with the year first"
            raise InputError(
                f"line {line}: {cell[:40]!r} is not a date and time {form}; give its form, as in "
                f"--{settings.use}-time-format '%d/%m/%Y %H:%M:%S.%f'"
            )
    return np.array([parsed_s[cell] for cell in cells])


def _from_parts_s(table: Table, settings: LogSettings) -> Floats:
    for names in (_XSENS_UTC, _CALENDAR):
        year, month, day, hour, minute, second = (table.numbers(name) for name in names)
        dated = (
            (year >= 1970) & (year < 2200) & (np.abs(month - 6) <= 6) & np.isfinite(day + second)
        )
        # A receiver's first times are off by some leap seconds, until it has heard how many.
        resolved = table.numbers("utc_valid") >= _UTC_RESOLVED
        dated &= resolved if resolved.any() else True
        if dated.any():
            months = np.where(dated, 12 * (year - 1970) + month - 1, 0).astype("datetime64[M]")
            day_s = months.astype("datetime64[s]").astype(float) + 86_400 * (day - 1)
            nano = table.numbers("utc_nano") if names is _XSENS_UTC else 0.0
            parts_s = np.nan_to_num(3600 * hour + 60 * minute) + second + np.nan_to_num(nano) / 1e9
            return spread_s(np.where(dated, day_s + parts_s, np.nan))
    if not (counted := np.isfinite(ticks := table.numbers(_TICKS))).any():
        raise InputError(
            f"no column gives the time; name one with --{settings.use}-column time=NAME"
        )
    ticks[counted] = np.unwrap(ticks[counted], period=2**32)
    return ticks * (1e-6 if "euler_z" in table.names else _TICK_S)
