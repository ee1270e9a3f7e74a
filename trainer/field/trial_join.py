"""Joins looks to a boat's own log by time, which gives their aspect."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.arrays import Bools, Complexes, Floats, Ints
from nextlook.onboard.base.geo import Place
from nextlook.onboard.datasets.look_sets import ProfileSet
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.field import clocks
from nextlook.trainer.field.heading_log import HeadingLog, Series
from nextlook.trainer.field.recordings import Recording

_CHECKED_LOOKS = 600
_MAX_RANGE_M = 100_000
# A boat's two sides differ by enough to move the best fit this far.
_MIN_ASPECT_ERROR_DEG = 8.0
# Doppler makes a slow chirp show the range that the boat will have this much later.
_DOPPLER_LEAD_S = Radar().coupling_s


@dataclass(frozen=True)
class Trial:
    """What the files of a trial do not say themselves."""

    radar: Place | None = None
    height_m: float | None = None
    #: True, from the boat to the radar.
    bearing_deg: float | None = None
    clock: str = "utc"
    heading_clock: str = "utc"
    clock_offset_s: float = 0.0
    variation_deg: float | None = None
    burst_s: float = Radar().burst_s


@dataclass(frozen=True)
class Joined:
    looks: ProfileSet
    #: Which looks have no aspect, by reason. The first reason that holds is the one reported.
    lacking: dict[str, Bools]
    notes: list[str]


def given_bearing_deg(looks: ProfileSet, trial: Trial) -> Floats:
    """The recording's own bearings come first."""
    stated_deg = np.nan if trial.bearing_deg is None else trial.bearing_deg % 360
    return np.where(np.isnan(looks.bearing_deg), stated_deg, looks.bearing_deg)


def join_log(recording: Recording, rows: Ints, path: Path, log: HeadingLog, trial: Trial) -> Joined:
    looks, burst_s = recording.looks[rows], recording.burst_s or trial.burst_s
    look_s, log = _on_one_clock(recording, rows, path, log, trial)
    first_s, last_s = log.headings.time_s[[0, -1]]
    outside = (look_s < first_s - burst_s / 2) | (look_s > last_s + burst_s / 2)
    if outside.all():
        raise InputError(
            f"its looks ({clocks.span_text(look_s)}) miss {path} "
            f"({clocks.span_text(log.headings.time_s)}); "
            f"{clocks.why_apart(look_s - trial.clock_offset_s, log.headings.time_s)}"
        )

    to_radar = _to_radar_m(log, trial.radar)
    to_radar_m = to_radar.at(look_s)
    bearing_deg = given_bearing_deg(looks, trial)
    bearing_deg = np.where(np.isnan(bearing_deg), np.angle(to_radar_m, deg=True) % 360, bearing_deg)
    if np.isnan(bearing_deg).all():
        need = "--radar LAT LON" if len(log.places.time_s) else f"positions in {path} and --radar"
        raise InputError(f"aspect needs the radar's bearing: give --bearing-deg, or {need}")
    heading_deg = log.heading_deg(look_s, burst_s)
    slant_m = np.hypot(np.abs(to_radar_m), trial.height_m or 0.0)
    looks = dataclasses.replace(
        looks,
        aspect_deg=(bearing_deg - heading_deg) % 360,
        bearing_deg=bearing_deg,
        range_m=np.where(np.isnan(looks.range_m), slant_m, looks.range_m),
    )
    lacking = {
        "no time": np.isnan(look_s),
        "before or after the heading log": outside,
        "a gap or jump in the heading log": np.isnan(heading_deg),
        "no bearing or position": np.isnan(bearing_deg),
    }
    some = np.arange(len(rows))[:: len(rows) // _CHECKED_LOOKS + 1]
    note = _clock_note(recording, rows[some], look_s[some], bearing_deg[some], log, to_radar, trial)
    return Joined(looks, lacking, [f"{path}: {note}"] if note else [])


def _on_one_clock(
    recording: Recording, rows: Ints, path: Path, log: HeadingLog, trial: Trial
) -> tuple[Floats, HeadingLog]:
    """The looks' times, and the log on the same clock."""
    look_s, clock = recording.looks.time_s[rows], trial.clock
    if recording.utc_s is not None:
        look_s, clock = recording.utc_s[rows], "utc"
    if np.isnan(look_s).all():
        raise InputError(f"it needs a time_s column to be joined to {path}")
    look_s, log_clock = look_s + trial.clock_offset_s, "utc" if log.is_utc else trial.heading_clock
    # The week of a time that lacks one is taken from the other file.
    near_s = float(np.nanmedian(clocks.to_utc_s(look_s, clock)))
    if log_clock != "gps-week":
        near_s = float(np.median(clocks.to_utc_s(log.headings.time_s, log_clock)))
    headings, places = (
        Series.of(clocks.to_utc_s(each.time_s, log_clock, near_s), each.values)
        for each in (log.headings, log.places)
    )
    return clocks.to_utc_s(look_s, clock, near_s), HeadingLog(headings, places, is_utc=True)


def _to_radar_m(log: HeadingLog, radar: Place | None) -> Series:
    if radar is None:
        return Series(np.empty(0), np.empty(0, complex))
    places = log.places.values.tolist()
    vectors: Complexes = np.array([Place(p.real, p.imag).offset_m(radar) for p in places], complex)
    if len(vectors) and (nearest_m := np.abs(vectors).min()) > _MAX_RANGE_M:
        raise InputError(f"the boat is never within {nearest_m / 1000:.0f} km of --radar LAT LON")
    return Series(log.places.time_s, vectors)


def _clock_note(
    recording: Recording,
    rows: Ints,
    look_s: Floats,
    bearing_deg: Floats,
    log: HeadingLog,
    to_radar: Series,
    trial: Trial,
) -> str | None:
    """The echo is longest from bow and stern, and its range must follow the boat's fixes."""

    def aspect_deg(offset_s: float) -> Floats:
        return bearing_deg - np.angle(log.headings.at(look_s + offset_s), deg=True)

    def advice(offset_s: float) -> str:
        return f"fits best with --clock-offset-s {offset_s + trial.clock_offset_s:.0f}"

    offset_s, by_length = clocks.better_offset_s(
        recording.length_m[rows], lambda offset_s: np.abs(np.cos(np.radians(aspect_deg(offset_s))))
    )
    if offset_s is not None:
        error_deg = np.abs(signed_deg(aspect_deg(offset_s) - aspect_deg(0)))
        if not np.mean(error_deg < _MIN_ASPECT_ERROR_DEG) > 0.5:
            return f"a clock, compass or bearing looks wrong: the echo's length {advice(offset_s)}"
    offset_s, by_range = clocks.better_offset_s(
        recording.echo_range_m[rows], lambda offset_s: np.abs(to_radar.at(look_s + offset_s))
    )
    if offset_s is not None and abs(offset_s) > _DOPPLER_LEAD_S + 2:
        return f"a clock looks wrong: the echo's range {advice(offset_s)}, give or take 5"
    if by_range or by_length:
        return None
    return "the clocks could not be checked: the echo follows neither its fixes nor its heading"
