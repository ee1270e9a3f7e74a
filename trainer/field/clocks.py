"""Putting two recordings on one clock, and noticing when they are not."""

from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats

CLOCKS = ("utc", "gps", "gps-week")
#: Times from the year 2001 on are dates, and smaller ones count from some start.
FIRST_UTC_S = 1e9
#: How far GPS time has been ahead of UTC since 2017.
LEAP_S = 18

_GPS_EPOCH_S = 315_964_800
_WEEK_S = 604_800
_ZONES_S = np.arange(-28, 29) * 1800.0
# Nearest first, so that of two offsets that fit equally the smaller is named.
_OFFSETS_S = sorted(
    {*range(-60, 61), *(_ZONES_S[:, None] + (-LEAP_S, 0, LEAP_S)).ravel().tolist()}, key=abs
)
_MIN_LOOKS = 40
_MIN_EXPLAINED = 0.4
_MAX_MISFIT_RATIO = 0.8


def to_utc_s(time_s: Floats, clock: str, near_utc_s: float | None = None) -> Floats:
    """Seconds of the week fall in the week that brings them nearest to `near_utc_s`."""
    if clock == "utc":
        return time_s
    utc_s = time_s + (_GPS_EPOCH_S - LEAP_S)
    if clock == "gps":
        return utc_s
    if (time_s > _WEEK_S).any():
        raise InputError(f"{np.nanmax(time_s):.0f} is more seconds than a GPS week has")
    near_s = np.nanmedian(utc_s) if near_utc_s is None else near_utc_s
    return np.asarray(utc_s + _WEEK_S * np.round((near_s - utc_s) / _WEEK_S))


def span_text(time_s: Floats) -> str:
    first_s, last_s = float(np.nanmin(time_s)), float(np.nanmax(time_s))
    if not FIRST_UTC_S <= first_s <= last_s < 10 * FIRST_UTC_S:
        return f"{first_s:.0f} to {last_s:.0f} s"
    first, last = (datetime.fromtimestamp(each, UTC) for each in (first_s, last_s))
    return f"{first:%Y-%m-%d %H:%M:%S} to {last:%H:%M:%S}"


def why_apart(look_s: Floats, log_s: Floats) -> str:
    """What to try when no look falls within the heading log."""

    def overlap(first_s: Floats, second_s: Floats) -> float:
        return float(np.mean((first_s >= second_s[0]) & (first_s <= second_s[-1])))

    for clock in CLOCKS[1:]:
        for option, own_s, other_s in (
            ("--clock", look_s, log_s),
            ("--heading-clock", log_s, look_s),
        ):
            if clock == "gps" or np.nanmax(own_s) <= _WEEK_S:
                moved_s = to_utc_s(own_s, clock, float(np.nanmedian(other_s)))
                pair = (moved_s, log_s) if own_s is look_s else (look_s, moved_s)
                if overlap(*pair) > 0.5:
                    return f"they would meet with {option} {clock}"
    zone_s = max(_ZONES_S, key=lambda each: overlap(look_s + each, log_s))
    if overlap(look_s + zone_s, log_s) > 0.5:
        return f"if one is in local time, give --clock-offset-s {zone_s:.0f}"
    return "check that they belong together, or give --clock-offset-s"


def better_offset_s(seen: Floats, predict: Callable[[float], Floats]) -> tuple[float | None, bool]:
    """An offset at which `predict` follows what the radar saw clearly better than at none.

    Also says whether it follows it at any offset, without which nothing has been checked.
    """

    def misfit(offset_s: float) -> float:
        predicted = predict(offset_s)
        known = np.isfinite(predicted) & np.isfinite(seen)
        if known.sum() < max(_MIN_LOOKS, len(seen) / 2):
            return 1.0
        if min(np.ptp(seen[known]), np.ptp(predicted[known])) < 1e-6:
            return 1.0
        return 1 - max(float(np.corrcoef(seen[known], predicted[known])[0, 1]), 0) ** 2

    best_s = min(_OFFSETS_S, key=misfit)
    if 1 - misfit(best_s) < _MIN_EXPLAINED:
        return None, False
    wrong = misfit(best_s) < _MAX_MISFIT_RATIO * misfit(0.0)
    return (float(best_s) if wrong else None), True
