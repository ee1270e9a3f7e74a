"""A ground station's log of MAVLink telemetry, `.tlog`."""

from pathlib import Path

import numpy as np

from nextlook.firmware_iface.devices.mavlink import TlogDecoder
from nextlook.firmware_iface.samples import Attitude, ClockMark, FixState, Position, Sample
from nextlook.onboard.base.arrays import Floats
from nextlook.trainer.field.tracks.rows import LogSettings, Rows, as_rows

_READ_BYTES = 2**16
# A radio link delays a packet by less than this; more means that the autopilot restarted.
_MAX_LINK_DELAY_S = 5.0


def read_tlog(path: Path, settings: LogSettings) -> Rows:
    decoder = _RowsOfTlog()
    with path.open("rb") as file:
        while data := file.read(_READ_BYTES):
            decoder.feed(data)
    decoder.finish()
    boots = as_rows(decoder.boots, 2)
    headings, fixes = as_rows(decoder.headings, 4), as_rows(decoder.fixes, 6)
    return Rows(_dated(headings, boots), _dated(fixes, boots), is_utc=True)


def _dated(rows: Floats, boots: Floats) -> Floats:
    """By the autopilot's GPS time if it sent any, else by the ground station's clock."""
    marks, station_s, since_boot_s = rows[:, :3].T
    utc_s = station_s
    if len(boots) and len(rows):
        utc_s = since_boot_s + boots[np.minimum(marks.astype(int), len(boots) - 1), 0]
        delay_s = station_s - utc_s
        utc_s[np.abs(delay_s - np.median(boots[:, 1])) > _MAX_LINK_DELAY_S] = np.nan
    return np.column_stack([utc_s, rows[:, 3:]])


class _RowsOfTlog(TlogDecoder):
    """Keeps each sample with what ties the autopilot's time since boot to UTC."""

    def __init__(self) -> None:
        super().__init__()
        #: The UTC of the autopilot's boot, and how far the station's clock was ahead of its own.
        self.boots: list[tuple[float, float]] = []
        #: Each row begins with the number of boots so far, the station's time and the autopilot's.
        self.headings: list[tuple[float | None, ...]] = []
        self.fixes: list[tuple[float | None, ...]] = []
        self._has_fix = True

    def _read(self, message: bytes) -> list[Sample]:
        for each in super()._read(message):
            station_s = int.from_bytes(message[: self._prefix_bytes]) / 1e6
            when = len(self.boots), station_s, each.time_s
            if isinstance(each, Attitude):
                self.headings.append((*when, each.heading_deg))
            elif isinstance(each, Position) and self._has_fix:
                self.fixes.append((*when, each.lat_deg, each.lon_deg, each.alt_m))
            elif isinstance(each, FixState):
                self._has_fix = each.usable
            elif isinstance(each, ClockMark) and each.utc_s:
                self.boots.append((each.utc_s - each.time_s, station_s - each.utc_s))
        return []
