"""A ground station's log of MAVLink telemetry, `.tlog`."""

from pathlib import Path

import numpy as np

from nextlook.firmware_iface.devices.mavlink import Fields, Sender, TlogDecoder
from nextlook.firmware_iface.samples import Attitude, Position, Sample
from nextlook.onboard.base.arrays import Floats
from nextlook.trainer.field.tracks.rows import LogSettings, Rows, as_rows

_READ_BYTES = 2**16
# An autopilot without a fix counts its "UTC" from 1970.
_FIRST_UTC_US = 1e15
# A radio link delays a packet by less than this; more means that the autopilot restarted.
_MAX_LINK_DELAY_S = 5.0


def read_tlog(path: Path, settings: LogSettings) -> Rows:
    decoder, decoded = _DatedTlog(), []
    with path.open("rb") as file:
        while data := file.read(_READ_BYTES):
            decoded += decoder.feed(data)
    samples = [each for each in decoded + decoder.finish() if isinstance(each, Attitude | Position)]
    utc_s = decoder.utc_s(np.array([each.time_s for each in samples], float))
    headings, fixes = [], []
    for at_s, sample in zip(utc_s.tolist(), samples, strict=True):
        if isinstance(sample, Position):
            fixes.append((at_s, sample.lat_deg, sample.lon_deg, sample.alt_m))
        else:
            headings.append((at_s, sample.heading_deg))
    return Rows(as_rows(headings, 2), as_rows(fixes, 4), is_utc=True)


class _DatedTlog(TlogDecoder):
    """Notes what ties the autopilot's time since boot to UTC."""

    def __init__(self) -> None:
        super().__init__()
        self._station_s: list[float] = []
        self._boots: list[tuple[int, float]] = []

    def utc_s(self, since_boot_s: Floats) -> Floats:
        """By the autopilot's GPS time if it sent any, else by the ground station's clock."""
        station_s = np.array(self._station_s)
        if not (self._boots and len(station_s)):
            return station_s
        rows, boots_s = np.transpose(self._boots)
        following = np.searchsorted(rows, np.arange(len(station_s)), "right")
        utc_s = since_boot_s + boots_s[np.minimum(following, len(rows) - 1)]
        delay_s = station_s - utc_s
        return np.where(np.abs(delay_s - np.median(delay_s)) < _MAX_LINK_DELAY_S, utc_s, np.nan)

    def _read(self, message: bytes) -> list[Sample]:
        samples = super()._read(message)
        if samples and isinstance(samples[0], Attitude | Position):
            self._station_s.append(int.from_bytes(message[: self._prefix_bytes]) / 1e6)
        return samples

    def _read_time(self, sender: Sender, fields: Fields) -> list[Sample]:
        utc_us, boot_ms, *_ = fields
        if sender == self.vehicle and utc_us > _FIRST_UTC_US:
            self._boots.append((len(self._station_s), utc_us / 1e6 - boot_ms / 1e3))
        return []
