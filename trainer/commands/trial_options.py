"""The options of `nextlook import` that join looks to a boat's log and a radar's track."""

import argparse
import math
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.geo import Place
from nextlook.onboard.commands.options import between
from nextlook.onboard.datasets.cells import parsed_utc_s
from nextlook.trainer.field.clocks import CLOCKS
from nextlook.trainer.field.tracks.rows import ROLES, TIME_UNITS_S, YAWS, LogSettings
from nextlook.trainer.field.tracks.vehicle_log import read_vehicle_log
from nextlook.trainer.field.trial_join import Trial


def add_trial_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("where the radar and the boat were")
    add, degrees = group.add_argument, between(-180.0, 180.0)
    add("--bearing-deg", type=between(-360.0, 360.0), help="true, from the boat to the radar")
    add("--boat", type=degrees, nargs=2, metavar=("LAT", "LON"), help="if its log does not say")
    add = group.add_mutually_exclusive_group().add_argument
    add("--radar", type=degrees, nargs=2, metavar=("LAT", "LON"), help="where it stood")
    add("--track", type=Path, metavar="FILE", help="the log of whatever carried the radar")
    add = group.add_mutually_exclusive_group().add_argument
    add("--height-m", type=between(0.0, 2e4), help="of the radar above the water")
    add("--water-level-m", type=between(-500.0, 9e3), help="the track's altitude at the water")

    add = parser.add_argument_group("the looks' times").add_argument
    add("--clock", choices=CLOCKS, default="utc", help="of the profiles' times (utc)")
    add("--clock-offset-s", type=between(-1e10, 1e10), default=0.0, help="added to looks' times")
    add("--start", type=_moment, default=0.0, metavar="UTC", help="if times count from a start")
    add("--burst-s", type=between(0.0, 60.0), default=Trial.burst_s, help="of one frame (0.32)")

    add = _add_log_options(parser, "heading", "what the boat's log leaves unsaid").add_argument
    add("--heading-unit", choices=("deg", "rad"), type=str.lower, help="of a table's angles")
    add("--heading-yaw", choices=YAWS, type=str.lower, help="the axes of a table's yaw")
    add("--heading-source", metavar="SENTENCE", help="which NMEA compass, such as HEHDT")
    add("--variation-deg", type=degrees, help="east; makes magnetic headings true")
    _add_log_options(parser, "track", "what the radar's track leaves unsaid")


def trial_of(options: argparse.Namespace) -> Trial:
    if options.water_level_m is not None and not options.track:
        raise InputError("--water-level-m goes with --track; otherwise give --height-m")
    track = options.track and read_vehicle_log(options.track, log_settings(options, "track"))
    return Trial(
        track or _place(options.radar, "--radar"),
        _place(options.boat, "--boat"),
        options.height_m,
        options.water_level_m,
        options.bearing_deg,
        options.clock,
        options.clock_offset_s,
        options.start,
        options.burst_s,
    )


def log_settings(options: argparse.Namespace, use: str) -> LogSettings:
    given = vars(options)
    return LogSettings(
        use,
        given[f"{use}_clock"],
        dict(given[f"{use}_column"]),
        given[f"{use}_time_unit"],
        given[f"{use}_time_format"],
        options.heading_unit,
        options.heading_yaw,
        options.heading_source,
        options.variation_deg,
    )


def _add_log_options(
    parser: argparse.ArgumentParser, use: str, title: str
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group(title)
    add = group.add_argument
    add(
        f"--{use}-column",
        type=_column,
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help=f"a table's column for one of {', '.join(ROLES)}",
    )
    add(f"--{use}-time-unit", choices=TIME_UNITS_S, type=str.lower, help="of times as numbers")
    add(f"--{use}-time-format", metavar="FORMAT", help="of dates, as in '%%d/%%m/%%Y %%H:%%M:%%S'")
    add(f"--{use}-clock", choices=CLOCKS, default="utc", help="of a table's times (utc)")
    return group


def _column(text: str) -> tuple[str, str]:
    role, _, name = (each.strip() for each in text.partition("="))
    role = {"yaw": "heading"}.get(role.lower(), role.lower())
    if role not in ROLES or not name:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not ROLE=NAME, for one of {', '.join(ROLES)}"
        )
    return role, name


def _moment(text: str) -> float:
    if math.isnan(time_s := parsed_utc_s(text.strip())):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 2026-05-03T14:05:09.25")
    return time_s


def _place(degrees: list[float] | None, option: str) -> Place | None:
    if degrees and abs(degrees[0]) > 89.9:
        raise InputError(f"{option} takes the latitude first, then the longitude")
    return Place(*degrees) if degrees else None
