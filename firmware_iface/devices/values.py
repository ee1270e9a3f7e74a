"""Builds samples from a device's numbers.

NaN is how devices mark a float as unknown, so it becomes None. An impossible value raises
ValueError: under a weak checksum it is the only sign that a message is damaged.
"""

import math
from collections.abc import Sequence

from nextlook.firmware_iface.samples import (
    Attitude,
    HeadingRef,
    Position,
    Sample,
    Vessel,
    VesselFacts,
)

KNOT_MPS = 1852 / 3600
# The geoid lies from 107 m below the ellipsoid to 86 m above it.
MAX_GEOID_HEIGHT_M = 120
# No aircraft of ours is as fast as this, nor as high as the altitude below.
MAX_SPEED_MPS = 1e3
#: A device's time from the year 2001 on is Unix time. No clock that counts from boot gets so far.
UTC_FROM_S = 1e9

# The year 2200.
_UTC_UNTIL_S = 7.3e9
_MAX_ALTITUDE_M = 1e5
# π rounded to float32 is a little over 180°.
_ROUNDING = 1 + 1e-6
# Room for a quaternion printed to two decimals.
_MAX_QUATERNION_ERROR = 0.02


def within(value: float | None, limit: float) -> float | None:
    """A value that must lie within ±limit, or None where it is unknown."""
    if value is None or value != value:
        return None
    if -limit <= value <= limit:
        return value
    if abs(value) > limit * _ROUNDING:
        raise ValueError("out of range")
    return math.copysign(limit, value)


def utc_s(unix_s: float) -> float | None:
    """None for the time of a clock that has not been set, which starts in 1970 or 1980."""
    return unix_s if UTC_FROM_S <= unix_s < _UTC_UNTIL_S else None


def compass_deg(angle_deg: float) -> float:
    # A tiny negative angle comes to exactly 360 the first time.
    return angle_deg % 360.0 % 360.0


def euler_deg(w: float, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Roll, pitch and yaw of a unit quaternion, for rotation by yaw first and roll last."""
    norm = w * w + x * x + y * y + z * z
    if not abs(norm - 1) < _MAX_QUATERNION_ERROR:
        raise ValueError("not a unit quaternion")
    roll = math.atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z)
    pitch = math.asin(max(-1.0, min(1.0, 2 * (w * y - x * z) / norm)))
    yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return math.degrees(roll), math.degrees(pitch), math.degrees(yaw)


def attitude(
    time_s: float | None,
    roll_deg: float | None,
    pitch_deg: float | None,
    heading_deg: float | None,
    heading_ref: HeadingRef,
) -> list[Sample]:
    """An attitude, or nothing if no angle is known."""
    roll_deg, pitch_deg = within(roll_deg, 180.0), within(pitch_deg, 90.0)
    heading_deg = within(heading_deg, 360.0)
    if roll_deg is None and pitch_deg is None and heading_deg is None:
        return []
    sample = Attitude(time_s=time_s, roll_deg=roll_deg, pitch_deg=pitch_deg)
    if heading_deg is not None:
        sample.heading_deg, sample.heading_ref = compass_deg(heading_deg), heading_ref
    return [sample]


def position(
    time_s: float | None,
    lat_deg: float | None,
    lon_deg: float | None,
    alt_m: float | None,
    north_east_up_mps: Sequence[float | None],
) -> list[Sample]:
    """A position, or nothing at 0°, 0°, which is what devices send before their first fix."""
    lat_deg, lon_deg = within(lat_deg, 90.0), within(lon_deg, 180.0)
    if lat_deg is None or lon_deg is None or lat_deg == lon_deg == 0:
        return []
    north_mps, east_mps, up_mps = (within(part, MAX_SPEED_MPS) for part in north_east_up_mps)
    sample = Position(
        time_s=time_s,
        lat_deg=lat_deg,
        lon_deg=lon_deg,
        alt_m=within(alt_m, _MAX_ALTITUDE_M),
        north_mps=north_mps,
        east_mps=east_mps,
        up_mps=up_mps,
    )
    return [sample]


def vessel(
    mmsi: int,
    lat_deg: float,
    lon_deg: float,
    heading_deg: float,
    course_deg: float | None,
    speed_mps: float | None,
    age_s: float = 0.0,
) -> list[Sample]:
    """An AIS report. AIS marks what is unknown by a value out of range, such as heading 511."""
    if abs(lat_deg) > 90 or abs(lon_deg) > 180 or lat_deg == lon_deg == 0:
        return []
    sample = Vessel(
        mmsi=mmsi,
        lat_deg=lat_deg,
        lon_deg=lon_deg,
        heading_deg=float(heading_deg) if heading_deg < 360 else None,
        course_deg=course_deg if course_deg is not None and course_deg < 360 else None,
        speed_mps=speed_mps,
        age_s=age_s,
    )
    return [sample]


def vessel_facts(mmsi: int, name: str, ship_type: int, length_m: int, beam_m: int) -> list[Sample]:
    """What a vessel says of itself. AIS pads text with `@`, and gives 0 for an unknown number."""
    name = "".join(filter(str.isprintable, name.partition("@")[0])).strip()
    if not (name or ship_type or length_m or beam_m):
        return []
    facts = VesselFacts(
        mmsi=mmsi,
        name=name or None,
        ship_type=ship_type or None,
        length_m=float(length_m) or None,
        beam_m=float(beam_m) or None,
    )
    return [facts]
