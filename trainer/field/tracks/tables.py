"""Headings and positions in a table: one's own, Xsens MT Manager's, Airdata's or any other."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.datasets.table import Table, column_name
from nextlook.trainer.field.tracks import table_times
from nextlook.trainer.field.tracks.rows import YAWS, LogSettings, Rows, quaternion_yaw_deg

_DEGREES, _RADIANS = ("_deg", "_degree", "_degrees"), ("_rad", "_radians")
_FOOT_M = 0.3048
_QUATERNION = ("qw", "qx", "qy", "qz")


def _angles(*stems: str) -> tuple[str, ...]:
    return tuple(stem + unit for stem in stems for unit in ("", *_DEGREES, *_RADIANS))


# For each role, its usual names.
_USUAL = {
    "heading": _angles("heading", "true_heading", "heading_true", "compass_heading", "hdg"),
    "yaw": _angles("yaw", "euler_z", "yaw_enu", "yaw_ned", "yaw_nwu"),
    "lat": _angles("lat", "latitude"),
    "lon": _angles("lon", "lng", "long", "longitude"),
    "alt": (
        "alt_m",
        "altitude_m",
        "altitude_above_sealevel_feet",
        "altitude_above_sealevel_meters",
    ),
    # MT Manager can give the orientation as a quaternion or a matrix instead.
    **{role: (f"quat_q{index}",) for index, role in enumerate(_QUATERNION)},
    "cosine": ("mat_1_1",),
    "sine": ("mat_2_1",),
}
_XSENS = {"packetcounter", "sampletimefine", "utc_nano", "quat_q0", "mat_1_1"}
_AXES = re.compile(r"\b(ENU|NWU|NED)\b|(?i:(east|north)\W?(north|west|east)\W?(up|down))")

# A vessel under way points within a few tens of degrees of its course, which is measured over
# this time if it makes this speed.
_COURSE_S, _UNDER_WAY_MPS = 5.0, 1.5
_ON_COURSE_DEG, _OFF_COURSE_DEG = 15.0, 35.0
_MIN_COURSES = 4
_DEGREE_M = 111_200


def read_table(path: Path, settings: LogSettings) -> Rows:
    named = {role: column_name(name) for role, name in settings.columns.items()}
    names = _USUAL | {role: (name,) for role, name in named.items()}
    wanted = {name for each in names.values() for name in each} | table_times.NAMES | _XSENS
    needs = ("heading", "yaw", "qw", "sine") if settings.use == "heading" else ("lat",)

    def is_header(header: Collection[str]) -> bool:
        has_time = "time" in named or table_times.NAMES & set(header)
        has_values = any(name in header for role in needs for name in names[role])
        return bool(has_time and has_values and all(name in header for name in named.values()))

    usual = "time_s and heading_deg" if settings.use == "heading" else "time_s, lat_deg and lon_deg"
    header = " and ".join(map(repr, settings.columns.values())) or usual
    header += f"; name its columns as in --{settings.use}-column time=NAME --{settings.use}-column "
    header += f"{needs[0]}=NAME"
    table = Table(path, header, is_header, logged=wanted.__contains__)
    time_s = table_times.times_s(table, named.get("time"), named.get("date"), settings)
    if "heading" in named or "qw" in named:
        names |= {role: () for role in needs if role not in named}
    found = {role: table.find(*each) for role, each in names.items()}
    lat_deg, lon_deg = _degrees(table, found["lat"], 90), _degrees(table, found["lon"], 360)
    alt_m = table.numbers(found["alt"])
    alt_m *= _FOOT_M if str(found["alt"]).endswith(("_feet", "_ft")) else 1
    fixes = np.column_stack([time_s, lat_deg, lon_deg, alt_m])
    headings, notes = np.empty((0, 2)), tuple[str, ...]()
    if settings.use == "heading":
        name, yaw_deg = _yaw_deg(table, found, settings)
        convention = settings.yaw or _stated_convention(table, name)
        if convention is None and "head" not in name and "hdg" not in name:
            notes = _check_compass(name, yaw_deg, fixes)
        zero_deg, sense = YAWS[convention or "compass"]
        heading_deg = zero_deg + sense * yaw_deg + (settings.variation_deg or 0.0)
        headings = np.column_stack([time_s, heading_deg])
    table.check_numbers()
    return Rows(headings, fixes, notes=notes)


def _degrees(table: Table, name: str | None, limit_deg: float, unit: str | None = None) -> Floats:
    in_radians = unit == "rad" if unit else str(name).endswith(_RADIANS)
    # A full turn in radians may be rounded up to 6.3.
    values, limit = table.numbers(name), 6.3 * limit_deg / 360 if in_radians else limit_deg
    if (outside := np.abs(values) > limit).any():
        row = outside.argmax()
        raise InputError(f"line {table.lines[row]}: {name} {values[row]:g} is beyond ±{limit:g}")
    return np.degrees(values) if in_radians else values


def _yaw_deg(
    table: Table, found: dict[str, str | None], settings: LogSettings
) -> tuple[str, Floats]:
    """The column's name and its angles, in whatever convention the table has."""
    if name := found["heading"] or found["yaw"]:
        yaw_deg = _degrees(table, name, 360, settings.angle_unit)
        has_unit = settings.angle_unit or name.endswith((*_DEGREES, *_RADIANS)) or _is_xsens(table)
        if not (has_unit or (np.abs(yaw_deg) > 6.3).any()):
            raise InputError(f"{name} may be in radians; give --heading-unit deg or rad")
        return name, yaw_deg
    if found["qw"] is None:
        sine, cosine = table.numbers(found["sine"]), table.numbers(found["cosine"])
        return "its matrix", np.degrees(np.arctan2(sine, cosine))
    if missing := [role for role in _QUATERNION if found[role] is None]:
        raise InputError(f"its quaternion lacks a column; give --heading-column {missing[0]}=NAME")
    if not (settings.yaw or _stated_convention(table, "")):
        raise InputError(
            "it does not say its quaternion's axes; give --heading-yaw enu, nwu or ned"
        )
    with np.errstate(all="ignore"):
        parts = (table.numbers(found[role]) for role in _QUATERNION)
        return "its quaternion", quaternion_yaw_deg(*parts)


def _is_xsens(table: Table) -> bool:
    return bool(_XSENS & set(table.names)) or any("DeviceId:" in line for line in table.title)


def _stated_convention(table: Table, name: str) -> str | None:
    """By the column's name, or the lines above the header. A heading is always a compass's."""
    if in_name := set(re.split(r"[\W_]", name)) & {"enu", "nwu", "ned"}:
        return in_name.pop()
    if "head" in name or "hdg" in name:
        return None
    stated = {
        (match[1] or "".join(word[0] for word in match.groups()[1:])).lower()
        for match in _AXES.finditer("".join(table.title))
    } & YAWS.keys()
    if len(stated) > 1:
        raise InputError(f"it speaks of {' and '.join(sorted(stated))} axes; give --heading-yaw")
    # East, north, up is how an Xsens leaves the factory.
    return stated.pop() if stated else "enu" if _is_xsens(table) else None


def _check_compass(name: str, yaw_deg: Floats, fixes: Floats) -> tuple[str, ...]:
    """Holds a yaw of unstated convention against the course that the table's positions show."""
    known = np.isfinite(fixes[:, :3]).all(axis=1) & np.isfinite(yaw_deg)
    _, rows = np.unique(fixes[known, 0] // _COURSE_S, return_index=True)
    (time_s, lat_deg, lon_deg, _), yaw_deg = fixes[known][rows].T, yaw_deg[known][rows]
    east_deg = signed_deg(np.diff(lon_deg)) * np.cos(np.radians(lat_deg[1:]))
    moved_m = _DEGREE_M * (np.diff(lat_deg) + 1j * east_deg)
    under_way = np.abs(moved_m) > _UNDER_WAY_MPS * np.diff(time_s)
    if under_way.sum() >= _MIN_COURSES:
        course_deg = np.angle(moved_m[under_way], deg=True)
        yaw_deg = (yaw_deg[:-1] + signed_deg(np.diff(yaw_deg)) / 2)[under_way]
        errors_deg = {
            each: np.median(np.abs(signed_deg(zero_deg + sense * yaw_deg - course_deg)))
            for each, (zero_deg, sense) in YAWS.items()
        }
        best = min(errors_deg, key=errors_deg.__getitem__)
        if errors_deg[best] < _ON_COURSE_DEG and errors_deg["compass"] > _OFF_COURSE_DEG:
            raise InputError(
                f"{name} follows the boat's course as an {best.upper()} yaw, not as a compass "
                f"heading; give --heading-yaw {best}, or --heading-yaw compass to overrule this"
            )
        if best == "compass" and errors_deg[best] < _ON_COURSE_DEG:
            return ()
    return (f"{name} is taken as clockwise from north; if it is not, give --heading-yaw",)
