"""What devices measure, in the units and conventions that the rest of nextlook uses.

`time_s` is the capture time on the device's own clock, with any epoch, or None where the device
sends none. Whatever a device marks as unknown is None; no field is ever NaN or infinite.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

HeadingRef = Literal["true", "magnetic", "unknown"]
Order = Literal["designate", "first", "skip", "resume"]


@dataclass(slots=True, kw_only=True)
class RadarFrame:
    """What all radar data shares. The capture time is the middle of the burst of chirps."""

    sequence: int
    time_s: float | None = None
    azimuth_deg: float | None = None
    depression_deg: float | None = None


@dataclass(slots=True, kw_only=True)
class IfFrame(RadarFrame):
    """A burst of dechirped ADC samples: chirps × samples, real or complex."""

    samples: NDArray[Any]


@dataclass(slots=True, kw_only=True)
class Profile(RadarFrame):
    """Linear power per range bin, formed by the radar."""

    power: NDArray[np.float32]
    range_bin_m: float | None
    range_start_m: float = 0.0


@dataclass(slots=True, kw_only=True)
class Image(RadarFrame):
    """Rows of growing range × columns, complex or magnitude, centred on a target at `range_m`."""

    samples: NDArray[Any]
    range_m: float
    pixel_m: float


@dataclass(slots=True, kw_only=True)
class PhaseHistory(RadarFrame):
    """Pulses × frequencies from a straight pass, with the phase of `range_m` taken out."""

    samples: NDArray[np.complex64]
    range_m: float
    start_hz: float
    step_hz: float
    #: How far the line of sight turns, in the target's axes, from the first pulse to the last.
    turn_deg: float


@dataclass(slots=True)
class Attitude:
    """Roll is positive starboard down, pitch nose up, heading 0–360 clockwise from north."""

    time_s: float | None = None
    roll_deg: float | None = None
    pitch_deg: float | None = None
    heading_deg: float | None = None
    heading_ref: HeadingRef = "unknown"


@dataclass(slots=True)
class Position:
    """A WGS 84 fix, with altitude above mean sea level and velocity over ground."""

    lat_deg: float
    lon_deg: float
    time_s: float | None = None
    alt_m: float | None = None
    north_mps: float | None = None
    east_mps: float | None = None
    up_mps: float | None = None


@dataclass(slots=True, kw_only=True)
class Vessel:
    """An AIS position report. Heading and course are true."""

    mmsi: int
    lat_deg: float
    lon_deg: float
    time_s: float | None = None
    heading_deg: float | None = None
    course_deg: float | None = None
    speed_mps: float | None = None
    #: How old the report was when a relay passed it on.
    age_s: float = 0.0


@dataclass(slots=True, kw_only=True)
class VesselFacts:
    """What AIS says of a vessel itself. One message may hold only some of it."""

    mmsi: int
    name: str | None = None
    #: The code of ITU-R M.1371, such as 30 for fishing and 52 for a tug.
    ship_type: int | None = None
    length_m: float | None = None
    beam_m: float | None = None
    time_s: None = None


@dataclass(slots=True, kw_only=True)
class FixState:
    """A navigator's word on its own positions: why they cannot be trusted, or None if they can."""

    trouble: str | None
    time_s: None = None


@dataclass(slots=True, kw_only=True)
class Gimbal:
    """Where a stabilised antenna points: depression below the horizon, azimuth clockwise."""

    azimuth_deg: float
    depression_deg: float
    azimuth_from: Literal["north", "nose"]
    time_s: float | None = None


@dataclass(slots=True, kw_only=True)
class ClockMark:
    """The device's clock at the moment of sending, which ties that clock to arrival time."""

    time_s: float
    #: The same moment in Unix time, if the device knows it.
    utc_s: float | None = None


@dataclass(slots=True, kw_only=True)
class Command:
    """What the operator asks for.

    `designate` starts afresh on the contact, or on the return that the designation describes, or
    with neither, on the same boat. The other orders always name a contact: `first` puts it before
    all others, `skip` passes it over, and `resume` undoes either.
    """

    designation: dict[str, Any] | None = None
    order: Order = "designate"
    contact: int | None = None
    time_s: None = None


@dataclass(slots=True)
class TeamMessage:
    """From another aircraft."""

    body: bytes
    time_s: None = None


Frame = IfFrame | Profile | Image | PhaseHistory
#: All that says where things are, and when.
PoseSample = Attitude | Position | FixState | Vessel | VesselFacts | Gimbal | ClockMark
Sample = Frame | PoseSample | Command | TeamMessage
