"""What the radar receives from boats at sea, as IF samples or as a profile."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.packing import Packing
from nextlook.onboard.base.arrays import Complexes, Floats
from nextlook.onboard.dsp.budget import chirp_snr
from nextlook.onboard.dsp.doppler import widened
from nextlook.onboard.dsp.features import PAPER_CROP_BINS
from nextlook.onboard.dsp.front_end import doppler_filters
from nextlook.onboard.dsp.radar import HANN_NOISE_BINS, Radar, band_looks
from nextlook.trainer.sim.antenna import receiver_phases_rad, two_way_gain
from nextlook.trainer.sim.sea import Patches, Sea, sea_patches
from nextlook.trainer.sim.target import Target, toward_radar
from nextlook.trainer.sim.view import View

__all__ = ["Echo", "Sea", "View", "packing_of"]

# A receiver's gain is set so that its noise is well over the ADC's step, and far under its limit.
_NOISE_COUNTS = 20.0
# The transmitter leaks straight into the receiver, a bin or so from zero range.
_LEAKAGE_COUNTS = 3000.0
_LEAKAGE_BIN = 1.3
# Waves and sea-surface multipath fade the whole boat from frame to frame, and each scatterer too.
_FADING_DB = 1.2
_SPECKLE_SHAPE = 6.0
# Assumed for a small boat: its roll for each metre of wave height, and the period.
_ROLL_DEG_PER_M = 5.0
_ROLL_PERIOD_S = 4.5
# This far from a scatterer, a Hann window's sidelobes are 75 dB down.
_SIDELOBE_BINS = 12


@dataclass
class _Return:
    """One boat's scatterers."""

    view: View
    #: Each one's apparent range from the boat's.
    offset_m: Floats
    #: Chirps × receivers × scatterers, without the boat's own Doppler.
    amplitude: Complexes


class Echo:
    """One burst's returns. `target` is None for empty sea, and `add` puts in further boats.

    `view` also places the sea. `gain_db` makes boats and sea stronger than the power budget says.
    """

    def __init__(
        self,
        radar: Radar,
        sea: Sea,
        target: Target | None,
        view: View,
        rng: np.random.Generator,
        gain_db: float = 0.0,
    ) -> None:
        self._radar, self._sea, self._view, self._rng = radar, sea, view, rng
        self._noise = _NOISE_COUNTS**2 * HANN_NOISE_BINS / radar.samples_per_chirp
        self._noise_counts = _NOISE_COUNTS
        #: The power in a profile of 1 m² at 1 m.
        self._unit_power = self._noise * chirp_snr(radar) * 10 ** (gain_db / 10)
        self._chirp_s = (np.arange(radar.chirps) - (radar.chirps - 1) / 2) * radar.chirp_interval_s
        self._returns: list[_Return] = []
        if target is not None:
            self.add(target, view)

    def add(self, target: Target, view: View) -> None:
        """Take in a boat, at its own range, range rate and place in the beam."""
        radar, rng = self._radar, self._rng
        points = target.scatterers(view.aspect_deg, view.depression_deg)
        if not len(points.rcs_m2):
            return
        ahead = toward_radar(view.aspect_deg, view.depression_deg)
        right = -toward_radar(view.aspect_deg + 90, 0)
        # Roll and pitch as small rotations, at a random moment of their swing.
        swing_rad = math.radians(_ROLL_DEG_PER_M * self._sea.wave_height_m) * np.array([1, 0.5])
        phase = rng.uniform(0, 2 * np.pi, 2)
        _, y, z = ahead
        turn = np.array([[0, z, -y], [-z, 0, ahead[0]]])
        tilted = ahead + (swing_rad * np.sin(phase)) @ turn
        turning = (swing_rad * np.cos(phase) * 2 * np.pi / _ROLL_PERIOD_S) @ turn
        rate_mps = -points.position_m @ (turning + right * view.sideways_mps / view.range_m)
        offset_m = -points.position_m @ tilted + radar.coupling_s * rate_mps

        across_m = points.position_m @ right - 1j * points.position_m[:, 2]
        off_axis_deg = across_m * math.degrees(1 / view.range_m) - view.pointing_error_deg
        fluctuation = rng.gamma(_SPECKLE_SHAPE, 1 / _SPECKLE_SHAPE, len(rate_mps))
        fluctuation *= 10 ** (rng.normal(0, _FADING_DB) / 10)
        power = points.rcs_m2 * fluctuation * two_way_gain(radar, off_axis_deg)
        power *= self._unit_power / view.range_m**4
        phase_rad = 4 * np.pi / radar.wavelength_m * self._chirp_s[:, None, None] * rate_mps
        phase_rad += rng.uniform(0, 2 * np.pi, len(power))
        phase_rad = phase_rad + receiver_phases_rad(radar, off_axis_deg.real, view.depression_deg)
        amplitude = np.sqrt(power, dtype=np.float32) * _phasor(phase_rad)
        self._returns.append(_Return(view, offset_m, amplitude))

    def raise_noise(self, gain_db: float) -> None:
        """What another radar's chirps do, once the FFT has spread them over all ranges."""
        self._noise *= 10 ** (gain_db / 10)
        self._noise_counts *= 10 ** (gain_db / 20)

    def set_snr(self, snr_db: float) -> None:
        """Scale each boat to this mean power over the paper's crop, against a profile's noise."""
        wanted = 10 ** (snr_db / 10) * self._noise * self._radar.noise_share * PAPER_CROP_BINS
        for boat in self._returns:
            if energy := HANN_NOISE_BINS * float((np.abs(boat.amplitude[0, 0]) ** 2).sum()):
                boat.amplitude *= math.sqrt(wanted / energy)

    def if_samples(self, gain_db: float = 0.0) -> NDArray[np.int16]:
        """Chirps × ADC words, in the order of `packing_of`. `gain_db` is the receiver's."""
        radar, count = self._radar, self._radar.samples_per_chirp
        fraction = np.arange(count) / count - 0.5
        time_s = self._chirp_s[:, None, None] + fraction * count / radar.sample_rate_hz
        beats = self._sea_samples()
        for boat in self._returns:
            view = boat.view
            # The filter before the ADC stops beat frequencies that it could not sample.
            apparent_m = view.range_m + radar.coupling_s * view.rate_mps + boat.offset_m
            passed = (apparent_m < radar.max_range_m)[:, None]
            range_m = view.range_m + time_s * (view.rate_mps + time_s * view.curvature_mps2 / 2)
            cycles = range_m * (2 / radar.wavelength_m + fraction / radar.range_bin_m)
            tones = _phasor(2 * np.pi * np.outer(boat.offset_m / radar.range_bin_m, fraction))
            summed = boat.amplitude.reshape(-1, len(tones)) @ (tones * passed)
            beats += summed.reshape(beats.shape) * _phasor(2 * np.pi * (cycles % 1))
        beats += _LEAKAGE_COUNTS / 2 * _phasor(2 * np.pi * _LEAKAGE_BIN * fraction)
        words: NDArray[Any] = beats.view(np.float32) if radar.iq else 2 * beats.real
        noise_counts = self._noise_counts * math.sqrt(0.5 if radar.iq else 1)
        words += noise_counts * self._rng.standard_normal(words.shape, np.float32)
        words *= 10 ** (gain_db / 20)
        return words.round().clip(-32768, 32767).astype(np.int16).reshape(radar.chirps, -1)

    def profile(self, bins: range) -> NDArray[np.float32]:
        """What the front end would make of those samples, for a small part of the work.

        With fast chirps it is the profile of the first boat's Doppler band.
        """
        radar = self._radar
        index = np.arange(bins.start, bins.stop)
        patches = self._patches(index)
        band_mps = (self._returns[0].view if self._returns else self._view).rate_mps
        clutter = patches.strength * self._unit_power
        noise, looks, band = self._noise, radar.looks, range(0)
        if radar.coherent:
            band = self._band()
            apart_bins = (patches.rate_mps - band_mps) / radar.doppler_bin_mps
            clutter *= (apart_bins - band.start + 0.5) % radar.chirps < len(band)
            noise, looks = noise * len(band) / radar.chirps, radar.receivers * band_looks(len(band))
        background = noise + clutter.sum(axis=1)
        speckle = self._rng.gamma(looks, 1 / looks, len(index))
        power: NDArray[np.float32] = (background * speckle).astype(np.float32)
        if not self._returns:
            return power
        apparent_m = np.concatenate(
            [
                boat.view.range_m + radar.coupling_s * boat.view.rate_mps + boat.offset_m
                for boat in self._returns
            ]
        )
        where = apparent_m / radar.range_bin_m - bins.start
        marked = np.zeros(len(index), bool)
        for place in np.split(
            where, np.cumsum([len(boat.offset_m) for boat in self._returns[:-1]], dtype=int)
        ):
            low, high = int(place.min()) - _SIDELOBE_BINS, int(place.max()) + _SIDELOBE_BINS
            marked[max(low, 0) : max(high, 0)] = True
        amplitude = np.hstack([self._averaged(boat, band_mps, band) for boat in self._returns])
        edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
        for low, high in edges.reshape(-1, 2):
            # The spectra before the window, which then mixes each bin with its neighbours.
            wider = np.arange(low - 1, high + 1)
            near = (where > low - _SIDELOBE_BINS) & (where < high + _SIDELOBE_BINS)
            plain = amplitude[:, near] @ np.sinc((wider - where[near, None]).astype(np.float32))
            floor = background[wider.clip(0, len(index) - 1)] / HANN_NOISE_BINS
            plain += self._gaussian(*plain.shape) * np.sqrt(floor)
            windowed = plain[:, 1:-1] + (plain[:, 2:] + plain[:, :-2]) / 2
            power[low:high] = (np.abs(windowed) ** 2).mean(axis=0)
        return power

    def _band(self) -> range:
        """The Doppler bins that the front end would keep, counted from the first boat's own."""
        radar, width = self._radar, self._radar.band_bins
        if not self._returns:
            return range(-(width // 2), width // 2 + 1)
        boat, reach = self._returns[0], min(2 * width, radar.chirps // 2)
        cells = doppler_filters(radar.chirps, -reach, 2 * reach + 1) @ boat.amplitude[:, 0]
        filled_bins = len(np.unique(np.round(boat.offset_m / radar.range_bin_m)))
        noise = self._noise / radar.chirps * filled_bins
        spectrum = HANN_NOISE_BINS * np.square(np.abs(cells)).sum(axis=1) + noise
        first = int(np.convolve(spectrum, np.ones(width), "valid").argmax())
        rows = widened(range(first, first + width), spectrum.tolist(), noise)
        return range(rows.start - reach, rows.stop - reach)

    def _averaged(self, boat: _Return, band_mps: float, band: range) -> Complexes:
        """The amplitudes whose powers a profile averages: of chirps, or of a band's bins."""
        radar, amplitude = self._radar, boat.amplitude
        if radar.coherent:
            middle = round((band_mps - boat.view.rate_mps) / radar.doppler_bin_mps)
            filters = doppler_filters(radar.chirps, middle + band.start, len(band))
            amplitude = math.sqrt(len(band)) * filters @ amplitude.reshape(radar.chirps, -1)
        return amplitude.reshape(-1, len(boat.offset_m))

    def _patches(self, bins: NDArray[np.int_]) -> Patches:
        radar, view = self._radar, self._view
        range_m = bins * radar.range_bin_m - radar.coupling_s * view.rate_mps
        return sea_patches(radar, self._sea, view, range_m, self._rng)

    def _sea_samples(self) -> NDArray[np.complex64]:
        """Chirps × receivers × samples of clutter."""
        radar, count = self._radar, self._radar.samples_per_chirp
        bins = np.arange(round(radar.max_range_m / radar.range_bin_m))
        patches = self._patches(bins)
        power = patches.strength * (self._unit_power / HANN_NOISE_BINS)
        amplitude = np.sqrt(power, dtype=np.float32)
        spectra: Complexes = np.zeros((radar.chirps, radar.receivers, count), np.complex64)
        if radar.coherent:
            amplitude = amplitude * self._gaussian(*amplitude.shape)
            doppler = np.round(patches.rate_mps / radar.doppler_bin_mps).astype(int) % radar.chirps
            phases = receiver_phases_rad(radar, patches.right_deg, self._view.depression_deg)
            for receiver, phase in enumerate(phases):
                np.add.at(
                    spectra[:, receiver], (doppler, bins[:, None]), amplitude * _phasor(phase)
                )
            spectra = np.fft.ifft(spectra, axis=0, norm="forward")
        else:
            speckle = self._gaussian(radar.chirps * radar.receivers, len(bins))
            spectra[..., : len(bins)] = (speckle * amplitude.T).reshape(*spectra.shape[:2], -1)
        return np.ascontiguousarray(np.fft.ifft(spectra, norm="forward"), np.complex64)

    def _gaussian(self, rows: int, columns: int) -> Complexes:
        pairs = self._rng.standard_normal((rows, 2 * columns), np.float32)
        return pairs.view(np.complex64) * math.sqrt(0.5)


def packing_of(radar: Radar) -> Packing | None:
    """How `Echo.if_samples` orders each chirp's words."""
    axes = ("receiver", radar.receivers), ("sample", radar.samples_per_chirp)
    if radar.iq:
        return Packing((*axes, ("part", 2)))
    return Packing(axes) if radar.receivers > 1 else None


def _phasor(phase_rad: Floats) -> NDArray[np.complex64]:
    # Several times faster than a complex exponential.
    single = phase_rad.astype(np.float32)
    return np.stack([np.cos(single), np.sin(single)], axis=-1).view(np.complex64)[..., 0]
