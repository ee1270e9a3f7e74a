"""The `[survey]` table of the configuration."""

from dataclasses import dataclass

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.settings import bounded

#: What one beam can keep up with, and what a frame's advice can list in its time.
MAX_CONTACTS = 50


@dataclass(frozen=True)
class Survey:
    """Boats to work through. Without this table, one boat is handled at a time."""

    #: Latitude and longitude of where each was seen.
    cues: tuple[tuple[float, float], ...] = bounded((), -180, 180)
    #: Whether vessels heard on AIS become contacts.
    ais: bool = True

    def __post_init__(self) -> None:
        if len(self.cues) > MAX_CONTACTS:
            raise InputError(f"cues has {len(self.cues)} places; the most is {MAX_CONTACTS}")
        if any(abs(lat_deg) > 89.9 for lat_deg, _ in self.cues):
            raise InputError("each of cues must be [latitude, longitude]")
