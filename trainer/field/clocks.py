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

WEEK_S = 604_800
#: GPS counts weeks in ten bits, so an old receiver's dates fall back by this much.
ROLLOVER_S = 1024 * WEEK_S

_GPS_EPOCH_S = 315_964_800
# Each leap second since 2009, as seconds since 1970: July 2012, July 2015 and January 2017.
_LEAPS_AT_S = (1_341_100_800, 1_435_708_800, 1_483_228_800)
# A minute holds enough fixes for a steady median, and a crystal drifts only 3 ms in it.
_TIE_BLOCK_S = 60.0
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
        return utc_s + (len(_LEAPS_AT_S) - np.searchsorted(_LEAPS_AT_S, utc_s))
    if (time_s > WEEK_S).any():
        raise InputError(f"{np.nanmax(time_s):.0f} is more seconds than a GPS week has")
    near_s = np.nanmedian(utc_s) if near_utc_s is None else near_utc_s
    return np.asarray(utc_s + WEEK_S * np.round((near_s - utc_s) / WEEK_S))


def unix_s(counts: Floats) -> Floats:
    """Milli-, micro- or nanoseconds since 1970 as seconds: in this century their size tells."""
    known = counts[np.isfinite(counts)]
    typical = np.median(known) if len(known) else 0.0
    per_second = next((n for n in (1e3, 1e6, 1e9) if 1 <= typical / n / FIRST_UTC_S < 4), 1.0)
    return counts / per_second


def tied_to_utc_s(own_s: Floats, tie_own_s: Floats, tie_utc_s: Floats) -> Floats:
    """Times on a device's own clock as UTC, from moments that are known on both."""
    order = tie_own_s.argsort()
    ties = np.column_stack([tie_own_s, tie_utc_s - tie_own_s])[order]
    blocks = np.split(ties, np.flatnonzero(np.diff(ties[:, 0] // _TIE_BLOCK_S)) + 1)
    at_s, ahead_s = np.transpose([np.median(block, axis=0) for block in blocks])
    return np.asarray(own_s + np.interp(own_s, at_s, ahead_s))


def spread_s(time_s: Floats) -> Floats:
    """Rows that share a time in whole seconds, spread evenly over that second."""
    starts = np.flatnonzero(np.diff(time_s, prepend=np.nan) != 0)
    counts = np.diff(starts, append=len(time_s))
    if (time_s % 1 > 0).any() or not len(counts) or np.median(counts) < 2:
        return time_s
    if time_s[0] > time_s[-1]:
        return spread_s(time_s[::-1])[::-1]
    if len(starts) > 1 and not (np.abs(np.diff(time_s[starts])) <= 1).any():
        raise InputError("its rows share times that are over a second apart; keep the seconds")
    place, count = np.arange(len(time_s)) - starts.repeat(counts), counts.repeat(counts)
    # The log may begin and end part of the way through a second.
    if len(counts) > 2:
        place[: counts[0]] += max(counts[1] - counts[0], 0)
        count[: counts[0]], count[starts[-1] :] = counts[:2].max(), counts[-2:].max()
    return np.asarray(time_s + place / count)


def rollovers_apart(look_s: Floats, log_s: Floats) -> int:
    """How many times 1,024 weeks the log is early by, if just that keeps the two apart."""
    first_s, last_s, middle_s = log_s[0], log_s[-1], float(np.nanmedian(look_s))
    count = round((middle_s - first_s) / ROLLOVER_S)
    moved_s = look_s - count * ROLLOVER_S
    meet = ((moved_s >= first_s) & (moved_s <= last_s)).any()
    return count if meet and min(first_s, middle_s) > _GPS_EPOCH_S else 0


def span_text(time_s: Floats) -> str:
    first_s, last_s = float(np.nanmin(time_s)), float(np.nanmax(time_s))
    if not FIRST_UTC_S <= first_s <= last_s < 10 * FIRST_UTC_S:
        return f"{first_s:.0f} to {last_s:.0f} s"
    first, last = (datetime.fromtimestamp(each, UTC) for each in (first_s, last_s))
    return f"{first:%Y-%m-%d %H:%M:%S} to {last:%H:%M:%S}"


def why_apart(look_s: Floats, log_s: Floats, use: str) -> str:
    """What to try when no look falls within a log, whose options begin with `use`."""

    def overlap(first_s: Floats, second_s: Floats) -> float:
        return float(np.mean((first_s >= second_s[0]) & (first_s <= second_s[-1])))

    for clock in CLOCKS[1:]:
        for option, own_s, other_s in (
            ("--clock", look_s, log_s),
            (f"--{use}-clock", log_s, look_s),
        ):
            if clock == "gps" or np.nanmax(own_s) <= WEEK_S:
                moved_s = to_utc_s(own_s, clock, float(np.nanmedian(other_s)))
                pair = (moved_s, log_s) if own_s is look_s else (look_s, moved_s)
                if overlap(*pair) > 0.5:
                    return f"they would meet with {option} {clock}"
    zone_s = max(_ZONES_S, key=lambda each: overlap(look_s + each, log_s))
    if overlap(look_s + zone_s, log_s) > 0.5:
        return f"if one is in local time, give --clock-offset-s {zone_s:.0f}"
    if log_s[-1] < FIRST_UTC_S <= np.nanmedian(look_s):
        return "the log has no dates, so give --clock-offset-s as minus the UTC of its time zero"
    if np.nanmedian(look_s) < FIRST_UTC_S <= log_s[0]:
        return "the looks have no dates, so give --start, the UTC from which their times count"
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
