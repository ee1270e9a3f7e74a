"""Headings and fixes on the UTC clock, from a capture of NMEA sentences or a `.tlog`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.devices.mavlink import Fields, Sender, TlogDecoder
from nextlook.firmware_iface.devices.nmea import NmeaDecoder
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Attitude, Position, Sample
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.datasets.table import MAX_BYTES

_READ_BYTES = 2**16
_MAX_FIX_INTERVAL_S = 2.5
# An autopilot without a fix counts its "UTC" from 1970.
_FIRST_UTC_US = 1e15
# A radio link delays a packet by less than this; more means that the autopilot restarted.
_MAX_LINK_DELAY_S = 5.0


def read_capture(path: Path, variation_deg: float | None) -> tuple[Floats, Floats]:
    """Rows of time and true heading, and rows of time, latitude and longitude."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"over the limit of {MAX_BYTES >> 30} GB")
    decoder = _DatedTlog() if path.suffix.lower() == ".tlog" else NmeaDecoder()
    samples = [each for each in _samples(decoder, path) if isinstance(each, Attitude | Position)]
    time_s = np.array([each.time_s for each in samples], float)
    time_s = decoder.utc_s(time_s) if isinstance(decoder, _DatedTlog) else _filled(time_s)

    fixes = []
    headings: dict[str, list[tuple[float, float]]] = {"true": [], "magnetic": [], "unknown": []}
    for at_s, sample in zip(time_s.tolist(), samples, strict=True):
        if isinstance(sample, Position):
            fixes.append((at_s, sample.lat_deg, sample.lon_deg))
        elif sample.heading_deg is not None:
            headings[sample.heading_ref].append((at_s, sample.heading_deg))
    others = headings["magnetic"] + headings["unknown"]
    if len(others) > len(headings["true"]) and variation_deg is not None:
        headings["true"] += [(at_s, heading + variation_deg) for at_s, heading in others]
    elif others and not headings["true"]:
        raise InputError("its headings are not from true north; give --variation-deg")
    return np.reshape(headings["true"], (-1, 2)), np.reshape(fixes, (-1, 3))


def _samples(decoder: Decoder, path: Path) -> Iterator[Sample]:
    with path.open("rb") as file:
        while data := file.read(_READ_BYTES):
            yield from decoder.feed(data)
    yield from decoder.finish()


def _filled(time_s: Floats) -> Floats:
    """Heading sentences carry no time: those between two fixes are spread evenly from the first."""
    timed = np.flatnonzero(~np.isnan(time_s))
    filled = time_s.copy()
    for first, last in zip(timed.tolist(), timed[1:].tolist(), strict=False):
        if last > first + 1 and 0 <= time_s[last] - time_s[first] <= _MAX_FIX_INTERVAL_S:
            count = last - first - 1
            filled[first + 1 : last] = np.linspace(time_s[first], time_s[last], count, False)
    return filled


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
