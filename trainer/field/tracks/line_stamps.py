"""The times that loggers write beside NMEA sentences."""

import math
import re
from collections.abc import Sequence

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.datasets.cells import parsed_utc_s
from nextlook.trainer.field.clocks import FIRST_UTC_S, unix_s
from nextlook.trainer.field.tracks.rows import LogSettings

_CLOCK = r"\d\d?:\d\d:\d\d(?:\.\d+)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}}[-/.]\d\d[-/.]\d\d)[T\s,;_]+({_CLOCK}(?:Z|[-+]\d\d:?\d\d)?)")
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}})[\s,;]+({_CLOCK})")
# As in 2026:123:14:05:09.25, the 123rd day.
_DAY_OF_YEAR = re.compile(rf"(\d{{4}}):(\d{{3}}):({_CLOCK})")
# Alone, or as the `c:` of a tag block.
_UNIX = re.compile(r"(?:^|\bc:|[\s,;\[(])(\d{10}(?:\.\d+|\d{3}|\d{6}|\d{9})?)(?![\d.])")
_TIME_OF_DAY = re.compile(r"(?<![\d:])(\d\d?):(\d\d):(\d\d(?:\.\d+)?)")
_DAY_S = 86_400


def stamps_s(stamps: Sequence[str], settings: LogSettings, *, needed: bool) -> Floats:
    """Seconds since 1970, or NaN. Unless `needed` for the date, they may count from any start."""
    distinct = [each for each in dict.fromkeys(stamps) if each]
    if settings.time_format:
        times_s = np.array([parsed_utc_s(each, settings.time_format) for each in distinct])
    else:
        readings = [np.array([_dated_s(each, day_first=False) for each in distinct])]
        if any(map(_YEAR_LAST.search, distinct[:10])):
            readings.append(np.array([_dated_s(each, day_first=True) for each in distinct]))
        times_s = _only_reading(readings)
        if not needed and np.isnan(times_s).all():
            times_s = _times_of_day_s(distinct)
    if needed and len(distinct) > len(stamps) / 1000 + 1 and not (times_s > FIRST_UTC_S).any():
        raise InputError(
            f"the date in {distinct[0][:40]!r} is not clear; give its form, as in "
            f"--{settings.use}-time-format '%m/%d/%Y,%H:%M:%S.%f'"
        )
    by_stamp = dict(zip(distinct, unix_s(times_s).tolist(), strict=True))
    return np.array([by_stamp.get(each, math.nan) for each in stamps])


def _dated_s(stamp: str, *, day_first: bool) -> float:
    if match := _YEAR_FIRST.search(stamp):
        return parsed_utc_s(f"{match[1]} {match[2]}")
    if (match := _YEAR_LAST.search(stamp)) and not re.search(r"\b[AP]M\b", stamp, re.IGNORECASE):
        day, month = match.group(1, 2) if day_first else match.group(2, 1)
        return parsed_utc_s(f"{match[3]}-{month:0>2}-{day:0>2} {match[4]}")
    if match := _DAY_OF_YEAR.search(stamp):
        return parsed_utc_s(f"{match[1]}-01-01 {match[3]}") + _DAY_S * (int(match[2]) - 1)
    return float(match[1]) if (match := _UNIX.search(stamp)) else math.nan


def _only_reading(readings: list[Floats]) -> Floats:
    """Of month first and day first, the one that makes more dates. NaN if that settles nothing."""
    first, second = readings[0], readings[-1]
    more = int(np.isfinite(first).sum() - np.isfinite(second).sum())
    if more or np.array_equal(first, second, equal_nan=True):
        return second if more < 0 else first
    return first * math.nan


def _times_of_day_s(stamps: Sequence[str]) -> Floats:
    matches = [_TIME_OF_DAY.search(each) for each in stamps]
    parts = np.array([match.groups() if match else (math.nan,) * 3 for match in matches], float)
    times_s = parts.reshape(-1, 3) @ (3600, 60, 1)
    times_s[np.isfinite(times_s)] = np.unwrap(times_s[np.isfinite(times_s)], period=_DAY_S)
    return np.asarray(times_s)
