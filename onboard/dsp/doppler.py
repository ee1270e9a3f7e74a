"""Range–Doppler processing: each return in a profile of its own band of range rates.

A sum over the chirps, with the phase steps of one range rate undone, keeps all of an echo at that
rate and little of the noise or the sea. docs/doppler.md gives the formulas.
"""

import cmath
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.samples import Band, IfFrame
from nextlook.onboard.base.arrays import Bools, Complexes, Floats
from nextlook.onboard.dsp.detect import Detection, detection_threshold
from nextlook.onboard.dsp.front_end import aligning_window, doppler_filters, live_channels
from nextlook.onboard.dsp.radar import Radar, band_looks

#: Finds the returns in a profile whose bins each average so many independent powers.
Finder = Callable[[Floats, float], list[Detection]]

# A tracked boat is first sought in its expected band and this many more Doppler bins about it.
_SPARE_BINS = 7
# An echo that walks less than this during the burst widens by under 2%, and is left as it is.
_SHARP_WALK_BINS = 0.5
# Bounds the time that a crowded scene takes. The strongest peaks are tried first.
_MAX_TRIES = 24
# A boat's band is widened over the Doppler bins within 13 dB of its strongest, and 5 dB over noise.
_BAND_EDGE_SHARE = 0.05
_BAND_EDGE_FLOORS = 3.0
_BAND_RISE = 2.0
# Its Doppler spectrum is taken over this many range bins either side of its peak, from those of
# them that have a cell 10 dB over the noise.
_NEAR_BINS = 24
_LIT_FLOORS = 10.0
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
    if near is not None and (rows := radar.band_bins + _SPARE_BINS) < radar.chirps:
        cells = DopplerMap(frame, radar, rate_mps, gate, gain, rows)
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


def widened(rows: range, spectrum: list[float], noise: float) -> range:
    """A boat's band, which is wider than usual where the boat is long and seen in passing.

    `spectrum` is the power in each Doppler bin about the boat, and `noise` the noise in one.
    """
    top = max(spectrum[rows.start : rows.stop])
    edge = max(_BAND_EDGE_SHARE * top, _BAND_EDGE_FLOORS * noise)
    start, stop = rows.start, rows.stop
    # Something far stronger than the boat, such as the sea or a quay, ends the band.
    limit = _BAND_RISE * top
    while start > max(rows.start - len(rows), 0) and edge < spectrum[start - 1] < limit:
        start -= 1
    while stop < min(rows.stop + len(rows), len(spectrum)) and edge < spectrum[stop] < limit:
        stop += 1
    return range(start, stop)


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
        self._width = radar.band_bins
        # Doppler is circular, so a whole map repeats a band's worth of rows at each edge.
        rows = rows or radar.chirps + 2 * self._width
        #: The Doppler bin of the first row.
        self.first_bin = round(rate_mps / radar.doppler_bin_mps) - rows // 2
        sums = _doppler_sums(frame, radar, rate_mps, self.first_bin, rows)
        #: Rows × transmitters × receivers × ranges.
        self._cells = np.fft.fft(sums, norm="forward", out=sums)[..., gate.start : gate.stop]
        channels = np.abs(self._cells).reshape(rows, -1, len(gate))
        channels *= channels
        self._live = live_channels(channels[0])
        self._channels = int(np.count_nonzero(self._live))
        self.power: Floats = (self._live * (gain / np.float32(self._channels))) @ channels
        self._gain = float(gain)

    def expected_profile(self) -> Floats:
        first = (len(self.power) - self._width + 1) // 2
        profile: Floats = self.power[first : first + self._width].sum(axis=0)
        return profile

    def returns(self, search: Finder) -> list[Detection]:
        """Tries the peaks in turn, and keeps those that `search` finds in their own band."""
        width, found = self._width, []
        untried, floors = self._peaks()
        for _ in range(_MAX_TRIES):
            row, peak_bin = divmod(int(untried.argmax()), untried.shape[1])
            if not (peak := untried.item(row, peak_bin)):
                break
            rows = self._extent(range(row, row + width), peak_bin, floors.item(row) / width)
            power = np.add.reduce(self.power[rows.start : rows.stop])
            seen = search(power, self._looks(len(rows)))
            ours = next((each for each in seen if peak_bin in each.bins), None)
            if ours is None:
                # Leakage or sea. In this band, only what was detected is still worth a try.
                detected = np.zeros(len(power), bool)
                for each in seen:
                    detected[each.first_bin : each.bins.stop] = True
                untried[row] *= detected
                continue
            # Its bow and stern may peak a band away in Doppler, and are no further returns.
            margin = 2 + ours.length_bins // 2
            hull = untried[:, max(ours.first_bin - margin, 0) : ours.bins.stop + margin]
            hull[self._beside(range(rows.start - width, rows.stop + width), len(hull))] = 0
            if self._whole:
                hull *= hull > _SIDELOBE_SHARE * peak
            # A weak peak that is joined to a far stronger one has met that one's skirt.
            own = power.item(peak_bin) > _BAND_EDGE_SHARE * power.item(ours.peak_bin)
            if own and (self._whole or (rows.start > 0 and rows.stop < len(self.power))):
                found.append(self._measure(ours, rows, power))
        return found

    def _peaks(self) -> tuple[Floats, Floats]:
        """Bands × ranges, zero but for peaks in Doppler over the threshold; and each band's floor.

        A band goes by its first row. At an edge, a peak may be the skirt of something beyond.
        """
        width = self._width
        bands = _band_sums(len(self.power), width) @ self.power
        floors = np.sort(bands)[:, bands.shape[1] // 2, None]
        levels = np.maximum(bands[:-2], bands[2:])
        np.maximum(levels, detection_threshold(self._looks(width)) * floors[1:-1], out=levels)
        bands[1:-1] *= bands[1:-1] >= levels
        edge = width - width // 2 if self._whole else 1
        bands[:edge] = bands[edge + self._radar.chirps if self._whole else -1 :] = 0
        return bands, floors

    def _looks(self, rows: int) -> float:
        return self._channels * band_looks(rows)

    def _beside(self, rows: range, bands: int) -> Bools | slice:
        """The bands that share any of these rows."""
        first = rows.start - self._width + 1
        if not self._whole:
            return slice(max(first, 0), rows.stop)
        return (np.arange(bands) - first) % self._radar.chirps < rows.stop - first

    def _extent(self, rows: range, peak_bin: int, noise: float) -> range:
        """From the Doppler spectrum of the range bins about the peak that hold an echo."""
        near = self.power[:, max(peak_bin - _NEAR_BINS, 0) : peak_bin + _NEAR_BINS]
        about = near[max(rows.start - len(rows), 0) : rows.stop + len(rows)]
        lit = np.maximum.reduce(about) > _LIT_FLOORS * noise
        return widened(rows, near.dot(lit).tolist(), noise * int(np.count_nonzero(lit)))

    def _measure(self, found: Detection, rows: range, power: Floats) -> Detection:
        ranges = slice(found.first_bin, found.bins.stop)
        spectrum = np.add.reduce(self.power[rows.start : rows.stop, ranges], 1).tolist()
        mean_row = sum(map(operator.mul, rows, spectrum)) / sum(spectrum)
        rate_mps = (self.first_bin + mean_row) * self._radar.doppler_bin_mps
        looks = self._looks(len(rows))
        band = Band(power=power, peak_bin=found.peak_bin, looks=looks, rate_mps=rate_mps)
        if self._radar.receiver_spacing_m:
            sine_per_rad = self._radar.wavelength_m / (2 * math.pi * self._radar.receiver_spacing_m)
            cells = self._cells[rows.start : rows.stop, ..., ranges]
            self._set_bearing(band, cells, found, sine_per_rad)
        return with_band(found, band, power, self._radar, self._expected_mps)

    def _set_bearing(
        self, band: Band, cells: Complexes, found: Detection, sine_per_rad: float
    ) -> None:
        """From the mean step in phase between neighbouring receivers that both work."""
        left, right = cells[:, :, :-1], cells[:, :, 1:]
        if self._channels < len(self._live):
            live = self._live.reshape(cells.shape[1:3])
            left = left * (live[:, 1:] & live[:, :-1])[..., None]
        step = complex(np.vdot(left, right))
        sine = -cmath.phase(step) * sine_per_rad
        if step and abs(sine) < _MAX_SINE:
            # Each product holds signal × noise, and noise × noise from every one of its cells.
            looks = band.looks / self._channels
            snr = abs(step) * self._gain * looks / found.floor
            variance_rad2 = 1 / snr + band.looks * found.length_bins / (2 * snr**2)
            sigma_deg = math.degrees(abs(sine_per_rad) * math.sqrt(variance_rad2))
            band.off_axis_deg = math.degrees(math.asin(sine))
            band.off_axis_sigma_deg = math.hypot(sigma_deg, _BEARING_SIGMA_DEG) / math.sqrt(
                1 - sine**2
            )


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
        parts = frame.unpack(
            _real_filters(chirps, first_bin, rows) @ frame.samples.astype(np.float32)
        )
        sums: Complexes = parts[rows:] * np.complex64(1j)
        sums += parts[:rows]
        sums *= window
        return sums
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
