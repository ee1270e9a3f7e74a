"""What devices measure, in the units and conventions that the rest of nextlook uses.

`time_s` is the capture time on the device's own clock, with any epoch, or None where the device
sends none. Whatever a device marks as unknown is None; no field is ever NaN or infinite.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.packing import Packing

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
    """A burst of dechirped ADC samples: chirps × samples, real or complex.

    With a `packing`, each row holds the words of all channels, in the radar's own order.
    """

    samples: NDArray[Any]
    packing: Packing | None = None

    @property
    def samples_per_chirp(self) -> int:
        return self.packing.count("sample") if self.packing else int(self.samples.shape[1])

    @property
    def iq(self) -> bool:
        paired = bool(self.packing and self.packing.count("part") == 2)
        return paired or self.samples.dtype.kind == "c"

    def unpack(self, rows: NDArray[Any]) -> NDArray[Any]:
        """These chirps, or sums of chirps, as rows × transmitters × receivers × samples."""
        return self.packing.unpack(rows) if self.packing else rows[:, None, None]


@dataclass(slots=True, kw_only=True)
class Band:
    """One return that Doppler has parted from the rest, in a profile of its own range rates."""

    power: NDArray[np.float32]
    peak_bin: int
    #: How many independent powers are averaged in each bin.
    looks: float
    rate_mps: float
    off_axis_deg: float | None = None
    off_axis_sigma_deg: float | None = None


@dataclass(slots=True, kw_only=True)
class Profile(RadarFrame):
    """Linear power per range bin, formed by the radar."""

    power: NDArray[np.float32]
    range_bin_m: float | None
    range_start_m: float = 0.0
    #: So many of the last bins are negative frequencies, which hold leakage and no echoes.
    negative_bins: int = 0
    #: Where Doppler was used: each return's own profile, on the same bins as `power`.
    bands: tuple[Band, ...] | None = None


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
    #: Which compass this is, where one line carries several: an NMEA address such as `GPHDT`.
    source: str | None = field(default=None, compare=False)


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
    """A navigator's word on its own positions, which holds until its next."""

    usable: bool = True
    #: What the pilot should know, in plain words.
    trouble: str | None = None
    time_s: None = None


@dataclass(slots=True, kw_only=True)
class Gimbal:
    """Where a gimbal points: azimuth clockwise, and depression below the horizon.

    Some mounts give angles from the airframe instead, and do not say so.
    """

    azimuth_deg: float
    depression_deg: float
    azimuth_from: Literal["north", "nose"]
    roll_deg: float = 0.0
    #: Which of the aircraft's gimbals this is.
    gimbal_id: int = 1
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
