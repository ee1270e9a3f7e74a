"""Range–Doppler processing: each return in a profile of its own band of range rates.

A sum over the chirps, with the phase steps of one range rate undone, keeps all of an echo at that
rate and little of the noise or the sea. docs/doppler.md gives the formulas.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.samples import Band, IfFrame
from nextlook.onboard.base.arrays import Complexes, Floats
from nextlook.onboard.dsp.detect import TINY_POWER, Detection, detection_threshold
from nextlook.onboard.dsp.front_end import aligning_window, doppler_filters, live_channels
from nextlook.onboard.dsp.radar import Radar, band_looks

#: Finds the returns in a profile whose bins each average so many independent powers.
Finder = Callable[[Floats, float], list[Detection]]

# A tracked boat is first sought this many Doppler bins either side of its expected band.
_MARGIN_BINS = 3
# An echo that walks less than this during the burst widens by under 2%, and is left as it is.
_SHARP_WALK_BINS = 0.5
# Bounds the time that a crowded scene takes. The strongest peaks are tried first.
_MAX_TRIES = 24
# A boat's band is widened over the Doppler bins within 13 dB of its strongest, and 6 dB over noise.
_BAND_EDGE_SHARE = 0.05
_BAND_EDGE_FLOORS = 4.0
# At a return's own ranges, what is 27 dB under it is the window's sidelobes or phase noise.
_SIDELOBE_SHARE = 2e-3
# Assumed: a boat's parts move against each other, and the aircraft's velocity is a little wrong.
_RATE_SIGMA_MPS = 0.3
# Assumed: receivers that were never calibrated differ in phase, and a boat has width.
_BEARING_SIGMA_DEG = 2.0
# Past this sine, 64°, a row of receivers is too foreshortened for the error to be linear.
_MAX_SINE = 0.9


def search_doppler(
    frame: IfFrame,
    radar: Radar,
    rate_mps: float,
    gate: range,
    near: range | None,
    gain: np.float32,
    search: Finder,
) -> tuple[Floats, list[Detection]]:
    """The strongest return's profile, or else that of `rate_mps`, and all returns, nearest first.

    Where a boat is expected in the gate's bins `near`, only a few Doppler bins are formed, and the
    whole map only if the boat is not well inside them.
    """
    found: list[Detection] = []
    if near is not None and radar.band_bins + 2 * _MARGIN_BINS < radar.chirps:
        cells = DopplerMap(frame, radar, rate_mps, gate, gain, radar.band_bins + 2 * _MARGIN_BINS)
        found = cells.returns(search)
        if not any(each.bins.stop > near.start and each.first_bin < near.stop for each in found):
            found = []
    if not found:
        cells = DopplerMap(frame, radar, rate_mps, gate, gain)
        found = cells.returns(search)
    strongest = max(found, key=lambda each: each.energy).band_power if found else None
    power = cells.expected_profile() if strongest is None else strongest
    return power, sorted(found, key=lambda each: each.centre_bin)


def with_band(
    found: Detection, band: Band, power: Floats, radar: Radar, expected_mps: float
) -> Detection:
    """The detection, with what Doppler and the receivers measured of it."""
    found.rate_mps = expected_mps + math.remainder(
        band.rate_mps - expected_mps, radar.rate_span_mps
    )
    found.rate_sigma_mps = math.hypot(_RATE_SIGMA_MPS, radar.doppler_bin_mps / 4)
    found.off_axis_deg = band.off_axis_deg
    found.off_axis_sigma_deg = band.off_axis_sigma_deg or math.inf
    found.band_power, found.band_looks = power, band.looks
    return found


class DopplerMap:
    """Power by Doppler bin and range bin: `rows` Doppler bins about `rate_mps`, or all of them."""

    def __init__(
        self,
        frame: IfFrame,
        radar: Radar,
        rate_mps: float,
        gate: range,
        gain: np.float32,
        rows: int | None = None,
    ) -> None:
        self._radar, self._expected_mps, self._whole = radar, rate_mps, rows is None
        # Doppler is circular, so a whole map repeats a band's worth of rows at each edge.
        rows = rows or radar.chirps + 2 * radar.band_bins
        #: The Doppler bin of the first row.
        self.first_bin = round(rate_mps / radar.doppler_bin_mps) - rows // 2
        sums = _doppler_sums(frame, radar, rate_mps, self.first_bin, rows)
        #: Rows × transmitters × receivers × ranges.
        self._cells = np.fft.fft(sums, norm="forward", out=sums)[..., gate.start : gate.stop]
        channels = np.square(np.abs(self._cells)).reshape(rows, -1, len(gate))
        self._live = live_channels(channels[0])
        self._channels = int(np.count_nonzero(self._live))
        self.power: Floats = (self._live * (gain / np.float32(self._channels))) @ channels
        self._gain = float(gain)

    def expected_profile(self) -> Floats:
        first = (len(self.power) - self._radar.band_bins + 1) // 2
        profile: Floats = self.power[first : first + self._radar.band_bins].sum(axis=0)
        return profile

    def returns(self, search: Finder) -> list[Detection]:
        """Tries the peaks in turn, and keeps those that `search` finds in their own band."""
        radar, width = self._radar, self._radar.band_bins
        bands = _band_sums(len(self.power), width) @ self.power
        floors = np.sort(bands)[:, bands.shape[1] // 2, None]
        looks = self._channels * band_looks(width)
        threshold = detection_threshold(looks)
        untried = np.where(bands > threshold * np.maximum(floors, TINY_POWER), bands, 0)
        # Only a peak in Doppler is worth a try. At an edge it may be the skirt of something else.
        untried[1:-1] *= (bands[1:-1] >= bands[:-2]) & (bands[1:-1] >= bands[2:])
        edge = width - width // 2 if self._whole else 1
        untried[:edge] = untried[edge + radar.chirps if self._whole else -1 :] = 0
        searched: dict[int, list[Detection]] = {}
        found = []
        for _ in range(_MAX_TRIES):
            row, peak_bin = divmod(int(untried.argmax()), bands.shape[1])
            if not untried[row, peak_bin]:
                break
            if row not in searched:
                searched[row] = search(bands[row], looks)
            rows = range(row, row + width)
            first = next((each for each in searched[row] if each.peak_bin == peak_bin), None)
            if first is None:
                # Leakage, sea or part of another: in this band only detected peaks are left to try.
                peaks = [each.peak_bin for each in searched[row]]
                kept = np.zeros(bands.shape[1], bool)
                kept[peaks] = True
                untried[row] *= kept
                continue
            rows = self._extent(rows, first)
            ranges = slice(max(first.first_bin - 2, 0), first.bins.stop + 2)
            untried[self._beside(rows, len(bands)), ranges] = 0
            untried[:, ranges] *= untried[:, ranges] > _SIDELOBE_SHARE * bands[row, peak_bin]
            if self._whole or (rows.start > 0 and rows.stop < len(self.power)):
                found.append(self._measure(first, rows, bands[row], search))
        return found

    def _beside(self, rows: range, bands: int) -> list[int] | slice:
        """The bands that share any of these rows."""
        first = rows.start - self._radar.band_bins + 1
        if not self._whole:
            return slice(max(first, 0), rows.stop)
        count, chirps = rows.stop - first, self._radar.chirps
        return [band for band in range(bands) if (band - first) % chirps < count]

    def _extent(self, rows: range, found: Detection) -> range:
        """A long boat seen in passing fills more rows than the usual band."""
        spectrum = self.power[:, found.first_bin : found.bins.stop].sum(axis=1).tolist()
        noise = found.floor * found.length_bins / len(rows)
        top = max(spectrum[rows.start : rows.stop])
        edge = max(_BAND_EDGE_SHARE * top, _BAND_EDGE_FLOORS * noise)
        start, stop = rows.start, rows.stop
        while start > max(rows.start - len(rows), 0) and edge < spectrum[start - 1] < top:
            start -= 1
        while stop < min(rows.stop + len(rows), len(spectrum)) and edge < spectrum[stop] < top:
            stop += 1
        return range(start, stop)

    def _measure(self, found: Detection, rows: range, power: Floats, search: Finder) -> Detection:
        looks = self._channels * band_looks(len(rows))
        if len(rows) > self._radar.band_bins:
            power = self.power[rows.start : rows.stop].sum(axis=0)
            wider = [each for each in search(power, looks) if found.peak_bin in each.bins]
            found.floor *= len(rows) / self._radar.band_bins
            found = wider[0] if wider else found
        ranges = slice(found.first_bin, found.bins.stop)
        spectrum = self.power[rows.start : rows.stop, ranges].sum(axis=1).tolist()
        mean_row = sum(row * each for row, each in zip(rows, spectrum, strict=True)) / sum(spectrum)
        rate_mps = (self.first_bin + mean_row) * self._radar.doppler_bin_mps
        band = Band(power=power, peak_bin=found.peak_bin, looks=looks, rate_mps=rate_mps)
        self._set_bearing(band, self._cells[rows.start : rows.stop, ..., ranges], found)
        return with_band(found, band, power, self._radar, self._expected_mps)

    def _set_bearing(self, band: Band, cells: Complexes, found: Detection) -> None:
        """From the mean step in phase between neighbouring receivers that both work."""
        radar, live = self._radar, self._live.reshape(cells.shape[1:3])
        pairs = live[:, 1:] & live[:, :-1]
        if not radar.receiver_spacing_m or not (count := int(np.count_nonzero(pairs))):
            return
        step = complex(np.vdot(cells[:, :, :-1] * pairs[..., None], cells[:, :, 1:]))
        sine_per_rad = radar.wavelength_m / (2 * math.pi * radar.receiver_spacing_m)
        sine = -math.atan2(step.imag, step.real) * sine_per_rad
        if abs(sine) < _MAX_SINE:
            snr = max(abs(step) * self._gain / found.floor * band.looks / self._channels, 1.0)
            sigma_rad = abs(sine_per_rad) * math.sqrt(
                1 / snr + band.looks * found.length_bins * count / self._channels / (2 * snr**2)
            )
            band.off_axis_deg = math.degrees(math.asin(sine))
            sigma_deg = math.hypot(math.degrees(sigma_rad), _BEARING_SIGMA_DEG)
            band.off_axis_sigma_deg = sigma_deg / math.sqrt(1 - sine**2)


def _doppler_sums(
    frame: IfFrame, radar: Radar, rate_mps: float, first_bin: int, rows: int
) -> NDArray[Any]:
    """Doppler bins × transmitters × receivers × samples, windowed for the range FFT."""
    chirps, length = radar.chirps, frame.samples_per_chirp
    walk_bins = rate_mps * radar.chirp_interval_s / radar.range_bin_m
    sharp = abs(walk_bins) * chirps < _SHARP_WALK_BINS
    window = aligning_window(length, chirps, 0.0 if sharp else walk_bins)[:, None, None]
    if rows < chirps and sharp and frame.samples.dtype.kind != "c":
        # One real product over the words as they came; only its few rows are then unpacked.
        parts = _real_filters(chirps, first_bin, rows) @ frame.samples.astype(np.float32)
        sums = np.empty((rows, parts.shape[1]), np.complex64)
        sums.real, sums.imag = parts[:rows], parts[rows:]
        return np.asarray(frame.unpack(sums) * window)
    cube = np.multiply(frame.unpack(frame.samples), window, dtype=np.complex64)
    if rows < chirps:
        return np.tensordot(doppler_filters(chirps, first_bin, rows), cube, 1)
    cube *= doppler_filters(chirps, 0, 1).reshape(-1, 1, 1, 1) * np.float32(chirps)
    spectra = np.fft.fft(cube, axis=0, norm="forward", out=cube)
    return spectra.take(range(first_bin, first_bin + rows), axis=0, mode="wrap")


@functools.lru_cache(maxsize=64)
def _real_filters(chirps: int, first_bin: int, rows: int) -> Floats:
    filters = doppler_filters(chirps, first_bin, rows)
    return np.concatenate([filters.real, filters.imag])


@functools.lru_cache(maxsize=4)
def _band_sums(rows: int, width: int) -> Floats:
    """The matrix that adds up each run of `width` rows."""
    past_first = np.arange(rows) - np.arange(rows - width + 1)[:, None]
    return ((past_first >= 0) & (past_first < width)).astype(np.float32)
