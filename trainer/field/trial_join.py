"""Joins looks by time to the boat's log and the radar's track, which gives their aspect."""

import dataclasses
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.arrays import Bools, Complexes, Floats, Ints
from nextlook.onboard.base.geo import Place
from nextlook.onboard.datasets.look_sets import ProfileSet
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.field import clocks
from nextlook.trainer.field.recordings import Recording
from nextlook.trainer.field.tracks.vehicle_log import VehicleLog

# Enough to show a wrong clock, at each of the hundreds of offsets that are tried.
_CHECKED_LOOKS = 600
# Farther than any of these radars sees, so the places given are wrong.
_MAX_RANGE_M = 100_000
# A boat's two sides differ by enough to move the best fit this far.
_MIN_ASPECT_ERROR_DEG = 8.0
# Doppler makes a slow chirp show the range that the boat will have this much later.
_DOPPLER_LEAD_S = Radar().coupling_s

#: Degrees true, the boat's own log, its course over the ground, or what the recording holds.
HeadingGiven = float | VehicleLog | Literal["course", "recorded"]


@dataclass(frozen=True)
class Trial:
    """What the files of a trial do not say themselves."""

    #: Where the radar stood, or the log of whatever carried it.
    radar: Place | VehicleLog | None = None
    #: Where the boat lay, if no log of its own says.
    boat: Place | None = None
    #: The radar's height above the water; or the water's altitude, which its track is held against.
    height_m: float | None = None
    water_level_m: float | None = None
    #: True, from the boat to the radar.
    bearing_deg: float | None = None
    clock: str = "utc"
    clock_offset_s: float = 0.0
    #: The UTC from which the times of profiles or raw frames count.
    start_s: float = 0.0
    burst_s: float = Radar().burst_s


@dataclass(frozen=True)
class Joined:
    looks: ProfileSet
    #: Which looks cannot be used, by reason. The first reason that holds is the one reported.
    lacking: dict[str, Bools]
    notes: list[str]


def join(recording: Recording, rows: Ints, heading: HeadingGiven, trial: Trial) -> Joined:
    """These looks with their aspect and geometry. What the recording itself holds comes first."""
    looks, burst_s = recording.looks[rows], recording.burst_s or trial.burst_s
    given = {"heading": heading, "track": trial.radar}
    look_s, logs, notes = _on_one_clock(
        recording,
        rows,
        {use: log for use, log in given.items() if isinstance(log, VehicleLog)},
        trial,
    )
    lacking = {"no time": np.isnan(look_s)} if logs else {}
    for use, log in logs.items():
        name = "heading log" if use == "heading" else "radar's track"
        lacking[f"before or after the {name}"] = _outside(look_s, log, use, burst_s, trial)

    boat_log, radar = logs.get("heading"), logs.get("track", trial.radar)
    boat = trial.boat or boat_log
    looks = _placed(looks, _to_radar_m(boat, radar, look_s), _height_m(radar, look_s, trial), trial)
    if "track" in logs and np.isnan(looks.depression_deg).all():
        notes.append("the looks have no depression; give --height-m, or --water-level-m")
    if heading == "recorded":
        return Joined(looks, lacking, notes)
    if np.isnan(looks.bearing_deg).all():
        has_places = trial.boat or (boat_log and len(boat_log.places.time_s))
        need = ["--radar LAT LON or --track FILE"] * (radar is None)
        need += ["the boat's place, by --boat LAT LON or in its log"] * (not has_places)
        raise InputError(
            "aspect needs the radar's bearing from the boat: give --bearing-deg, or "
            + (" and ".join(need) or "logs that have positions at the looks' times")
        )

    if boat_log:
        heading_deg = boat_log.heading_deg(look_s, burst_s)
        lacking["a gap or jump in the heading log"] = np.isnan(heading_deg)
        some = np.arange(len(rows))[:: len(rows) // _CHECKED_LOOKS + 1]
        seen = recording.length_m[rows[some]], recording.echo_range_m[rows[some]]
        if note := _clock_note(seen, look_s[some], looks[some], boat_log, radar, trial):
            notes.append(f"{boat_log.path}: {note}")
    elif isinstance(heading, float):
        heading_deg = np.full(len(rows), heading)
    elif recording.course_deg is None:
        raise InputError("only a flight log shows the boat's course; give its heading")
    else:
        heading_deg = recording.course_deg[rows]
        lacking["too slow to show a course"] = np.isnan(heading_deg)
    lacking["no bearing or position"] = np.isnan(looks.bearing_deg)
    aspect_deg = (looks.bearing_deg - heading_deg) % 360
    return Joined(dataclasses.replace(looks, aspect_deg=aspect_deg), lacking, notes)


def _on_one_clock(
    recording: Recording, rows: Ints, logs: dict[str, VehicleLog], trial: Trial
) -> tuple[Floats, dict[str, VehicleLog], list[str]]:
    """The looks' times, the logs on the same clock, and notes."""
    look_s, clock = recording.looks.time_s[rows] + trial.start_s, trial.clock
    if recording.utc_s is not None:
        look_s, clock = recording.utc_s[rows], "utc"
    if not logs:
        return look_s, logs, []
    if np.isnan(look_s).all():
        path = next(iter(logs.values())).path
        raise InputError(
            f"to join {path} it needs times: a time_s column, or for raw samples --config"
        )
    look_s = look_s + trial.clock_offset_s
    # The week of a time that lacks one is taken from another file.
    files = [*((log.time_s, log.clock) for log in logs.values()), (look_s, clock)]
    dated = next((each for each in files if each[1] != "gps-week"), files[-1])
    near_s = float(np.nanmedian(clocks.to_utc_s(*dated)))
    look_s, moved, notes = clocks.to_utc_s(look_s, clock, near_s), {}, list[str]()
    for use, log in logs.items():
        moved[use] = log.in_utc(near_s)
        notes += log.notes
        if count := clocks.rollovers_apart(look_s, moved[use].time_s):
            moved[use] = moved[use].in_utc(near_s, count * clocks.ROLLOVER_S)
            notes.append(
                f"{log.path}: its dates are {1024 * abs(count):,} weeks "
                f"{'before' if count > 0 else 'after'} the looks'. That is a GPS week rollover in "
                "an old receiver, and has been allowed for"
            )
    return look_s, moved, notes


def _outside(look_s: Floats, log: VehicleLog, use: str, burst_s: float, trial: Trial) -> Bools:
    outside = (look_s < log.time_s[0] - burst_s / 2) | (look_s > log.time_s[-1] + burst_s / 2)
    if (outside | np.isnan(look_s)).all():
        raise InputError(
            f"its looks ({clocks.span_text(look_s)}) miss {log.path} "
            f"({clocks.span_text(log.time_s)}); "
            f"{clocks.why_apart(look_s - trial.clock_offset_s, log.time_s, use)}"
        )
    return np.asarray(outside)


def _to_radar_m(
    boat: Place | VehicleLog | None, radar: Place | VehicleLog | None, time_s: Floats
) -> Complexes:
    """From the boat, as north + i·east. NaN where either's place is not known."""
    if boat is None or radar is None:
        return np.full(len(time_s), np.nan, complex)
    starts, ends = (
        [each] * len(time_s)
        if isinstance(each, Place)
        else [Place(at.real, at.imag) for at in each.places.at(time_s).tolist()]
        for each in (boat, radar)
    )
    return np.array(list(map(Place.offset_m, starts, ends)), complex)


def _height_m(radar: Place | VehicleLog | None, look_s: Floats, trial: Trial) -> Floats:
    if isinstance(radar, VehicleLog) and trial.water_level_m is not None:
        height_m = radar.altitudes_m.at(look_s).real - trial.water_level_m
        if not (height_m > 0).any():
            raise InputError(f"{radar.path} has no altitude above --water-level-m")
        return np.where(height_m > 0, height_m, np.nan)
    return np.full(len(look_s), np.nan if trial.height_m is None else trial.height_m)


def _placed(looks: ProfileSet, to_radar_m: Complexes, height_m: Floats, trial: Trial) -> ProfileSet:
    """With the bearing, range and depression that it lacked."""
    apart_m = np.abs(to_radar_m)
    if (nearest_m := np.fmin.reduce(apart_m)) > _MAX_RANGE_M:
        raise InputError(f"the boat is never within {nearest_m / 1000:.0f} km of the radar's place")

    def filled(own: Floats, other: Floats) -> Floats:
        return np.where(np.isnan(own), other, own)

    stated_deg = np.full(len(looks), np.nan if trial.bearing_deg is None else trial.bearing_deg)
    range_m = filled(looks.range_m, np.hypot(apart_m, np.nan_to_num(height_m)))
    steep_deg = np.degrees(np.arcsin(np.minimum(height_m / np.maximum(range_m, 1e-3), 1)))
    bearing_deg = filled(looks.bearing_deg, filled(stated_deg, np.angle(to_radar_m, deg=True)))
    return dataclasses.replace(
        looks,
        bearing_deg=bearing_deg % 360,
        range_m=range_m,
        depression_deg=filled(looks.depression_deg, steep_deg),
    )


def _clock_note(
    seen: tuple[Floats, Floats],
    look_s: Floats,
    looks: ProfileSet,
    log: VehicleLog,
    radar: Place | VehicleLog | None,
    trial: Trial,
) -> str | None:
    """The echo is longest from bow and stern, and its range must follow the fixes."""
    length_m, echo_range_m = seen

    def aspect_deg(offset_s: float) -> Floats:
        return looks.bearing_deg - np.angle(log.headings.at(look_s + offset_s), deg=True)

    def advice(offset_s: float) -> str:
        return f"fits best with --clock-offset-s {offset_s + trial.clock_offset_s:.0f}"

    offset_s, by_length = clocks.better_offset_s(
        length_m, lambda offset_s: np.abs(np.cos(np.radians(aspect_deg(offset_s))))
    )
    if offset_s is not None:
        error_deg = np.abs(signed_deg(aspect_deg(offset_s) - aspect_deg(0)))
        if not np.mean(error_deg < _MIN_ASPECT_ERROR_DEG) > 0.5:
            return f"a clock, compass or bearing looks wrong: the echo's length {advice(offset_s)}"
    offset_s, by_range = clocks.better_offset_s(
        echo_range_m,
        lambda offset_s: np.abs(_to_radar_m(trial.boat or log, radar, look_s + offset_s)),
    )
    if offset_s is not None and abs(offset_s) > _DOPPLER_LEAD_S + 2:
        return f"a clock looks wrong: the echo's range {advice(offset_s)}, give or take 5"
    if by_range or by_length:
        return None
    return "the clocks could not be checked: the echo follows neither its fixes nor its heading"
