"""What the radar receives from a target at sea, as IF samples or as a profile."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nextlook.onboard.base.arrays import Complexes, Floats
from nextlook.onboard.base.settings import bounded
from nextlook.onboard.dsp.features import PAPER_CROP_BINS
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.sim.target import Target, toward_radar

_TRANSMIT_W = 0.2
_THERMAL_W_PER_HZ = 4.0e-21
# Receiver noise, phase noise and losses together. With it, a 12 m² boat gives the paper's 29 dB.
_LOSS_DB = 36.0
_NOISE_COUNTS = 20.0
_LEAKAGE_COUNTS = 3000.0
_HANN_NOISE_BINS = 1.5
# Waves and sea-surface multipath fade the whole boat from frame to frame.
_FADING_DB = 1.2
_SPECKLE_SHAPE = 6.0
_CLUTTER_SHAPE = 3.0
_ROLL_DEG_PER_M = 5.0
_ROLL_PERIOD_S = 4.5
_SIDELOBE_BINS = 12


@dataclass(frozen=True)
class Sea:
    wave_height_m: float = bounded(0.3, 0, 6)


@dataclass(frozen=True)
class View:
    """The geometry in the middle of a burst."""

    aspect_deg: float
    range_m: float
    depression_deg: float
    rate_mps: float = 0.0
    curvature_mps2: float = 0.0
    #: How far the beam is from the target: to the right + i·downward.
    pointing_error_deg: complex = 0j


class Echo:
    """One burst's returns. `target` is None for empty sea."""

    def __init__(
        self, radar: Radar, sea: Sea, target: Target | None, view: View, rng: np.random.Generator
    ) -> None:
        self._radar, self._sea, self._view, self._rng = radar, sea, view, rng
        self._noise = _NOISE_COUNTS**2 * _HANN_NOISE_BINS / radar.samples_per_chirp
        self._noise_counts = _NOISE_COUNTS
        self._chirp_s = (np.arange(radar.chirps) - (radar.chirps - 1) / 2) * radar.chirp_interval_s
        #: Each scatterer's apparent range from the boat's, and its amplitude in each chirp.
        self._offset_m: Floats = np.zeros(0)
        self._amplitude: Complexes = np.zeros((radar.chirps, 0), complex)
        if target is not None:
            self._scatter(target)

    def _scatter(self, target: Target) -> None:
        radar, view, rng = self._radar, self._view, self._rng
        points = target.scatterers(view.aspect_deg, view.depression_deg)
        ahead = toward_radar(view.aspect_deg, view.depression_deg)
        right = -toward_radar(view.aspect_deg + 90, 0)
        # Roll and pitch as small rotations, at a random moment of their swing.
        swing_rad = math.radians(_ROLL_DEG_PER_M * self._sea.wave_height_m) * np.array([1, 0.5])
        phase = rng.uniform(0, 2 * np.pi, 2)
        _, y, z = ahead
        turn = np.array([[0, z, -y], [-z, 0, ahead[0]]])
        tilted = ahead + (swing_rad * np.sin(phase)) @ turn
        turning = (swing_rad * np.cos(phase) * 2 * np.pi / _ROLL_PERIOD_S) @ turn
        rate_mps = -points.position_m @ turning
        self._offset_m = -points.position_m @ tilted + radar.coupling_s * rate_mps

        across_m = points.position_m @ right - 1j * points.position_m[:, 2]
        off_axis_deg = across_m * math.degrees(1 / view.range_m) - view.pointing_error_deg
        fluctuation = rng.gamma(_SPECKLE_SHAPE, 1 / _SPECKLE_SHAPE, len(rate_mps))
        fluctuation *= 10 ** (rng.normal(0, _FADING_DB) / 10)
        power = self._power(points.rcs_m2 * fluctuation, view.range_m, np.abs(off_axis_deg))
        phase_rad = 4 * np.pi / radar.wavelength_m * self._chirp_s[:, None] * rate_mps
        phase_rad += rng.uniform(0, 2 * np.pi, len(power))
        self._amplitude = np.sqrt(power) * _phasor(phase_rad)

    def add(self, other: "Echo") -> None:
        """Take in the returns of a second target in the same burst."""
        beyond_m = other._view.range_m - self._view.range_m
        self._offset_m = np.concatenate([self._offset_m, other._offset_m + beyond_m])
        self._amplitude = np.hstack([self._amplitude, other._amplitude])

    def raise_noise(self, gain_db: float) -> None:
        """What another radar's chirps do, once the FFT has spread them over all ranges."""
        self._noise *= 10 ** (gain_db / 10)
        self._noise_counts *= 10 ** (gain_db / 20)

    def set_snr(self, snr_db: float) -> None:
        """Scale the target to this mean power over the paper's crop, against the noise."""
        if energy := _HANN_NOISE_BINS * float((np.abs(self._amplitude[0]) ** 2).sum()):
            self._amplitude *= math.sqrt(
                10 ** (snr_db / 10) * self._noise * PAPER_CROP_BINS / energy
            )

    def _power(self, rcs_m2: Floats, range_m: Floats | float, off_axis_deg: Floats) -> Floats:
        """The radar equation, in the units of a profile, for a Gaussian beam."""
        radar = self._radar
        gain = 25_000 / radar.beamwidth_deg**2
        pattern = 2 ** (-8 * np.minimum(off_axis_deg / radar.beamwidth_deg, 2) ** 2)
        received_w = _TRANSMIT_W * (gain * radar.wavelength_m) ** 2 / (4 * np.pi) ** 3
        bandwidth_hz = _HANN_NOISE_BINS * radar.sample_rate_hz / radar.samples_per_chirp
        noise_w = _THERMAL_W_PER_HZ * bandwidth_hz * 10 ** (_LOSS_DB / 10)
        power: Floats = self._noise * received_w / noise_w * rcs_m2 * pattern / range_m**4
        return power

    def _clutter(self, bins: NDArray[np.int_]) -> Floats:
        """K-distributed sea clutter where the beam meets the water, and its power in each bin."""
        radar, view = self._radar, self._view
        height_m = view.range_m * math.sin(math.radians(view.depression_deg))
        shifted_m = bins * radar.range_bin_m - radar.coupling_s * view.rate_mps
        range_m = np.maximum(shifted_m, max(height_m, radar.range_bin_m))
        grazing_deg = np.degrees(np.arcsin(max(height_m, 0) / range_m))
        reflectivity = 1e-4 * self._sea.wave_height_m * np.sqrt(grazing_deg)
        area_m2 = range_m * math.radians(radar.beamwidth_deg) * radar.range_bin_m
        texture = self._rng.gamma(_CLUTTER_SHAPE, 1 / _CLUTTER_SHAPE, len(bins))
        beam_deg = view.depression_deg + view.pointing_error_deg.imag
        return self._power(
            reflectivity * area_m2 * texture, range_m, np.abs(grazing_deg - beam_deg)
        )

    def _gaussian(self, bins: int) -> Complexes:
        pairs = self._rng.standard_normal((self._radar.chirps, 2 * bins), np.float32)
        return pairs.view(np.complex64) * math.sqrt(0.5)

    def if_samples(self, gain_db: float = 0.0) -> NDArray[np.int16]:
        """Chirps × samples from a real ADC, following the range through the burst."""
        radar, view, count = self._radar, self._view, self._radar.samples_per_chirp
        fraction = np.arange(count) / count - 0.5
        time_s = self._chirp_s[:, None] + fraction * count / radar.sample_rate_hz
        range_m = view.range_m + time_s * (view.rate_mps + time_s * view.curvature_mps2 / 2)
        cycles = range_m * (2 / radar.wavelength_m + fraction / radar.range_bin_m)
        tones = _phasor(2 * np.pi * np.outer(self._offset_m / radar.range_bin_m, fraction))
        beats = (self._amplitude.astype(np.complex64) @ tones) * _phasor(2 * np.pi * (cycles % 1))

        bins = np.arange(count // 2 + 1)
        clutter = self._gaussian(len(bins)) * np.sqrt(self._clutter(bins) / _HANN_NOISE_BINS)
        samples = 2 * beats.real + np.fft.irfft(clutter, count, norm="forward")
        samples += _LEAKAGE_COUNTS * np.cos(2 * np.pi * 1.3 * fraction)
        samples += self._noise_counts * self._rng.standard_normal(samples.shape, np.float32)
        samples *= 10 ** (gain_db / 20)
        rounded: NDArray[np.int16] = samples.round().clip(-32768, 32767).astype(np.int16)
        return rounded

    def profile(self, bins: range) -> NDArray[np.float32]:
        """What the front end would make of those samples, for a small part of the work."""
        radar, view = self._radar, self._view
        index = np.arange(bins.start, bins.stop)
        clutter = self._clutter(index)
        power = (self._noise + clutter) * self._rng.gamma(
            radar.chirps, 1 / radar.chirps, len(index)
        )
        if len(self._offset_m):
            apparent_m = view.range_m + radar.coupling_s * view.rate_mps + self._offset_m
            where = apparent_m / radar.range_bin_m - bins.start
            low, high = int(where.min()) - _SIDELOBE_BINS, int(where.max()) + _SIDELOBE_BINS
            near = np.arange(max(low, 0), min(high, len(index)))
            # The spectra before the window, which then mixes each bin with its neighbours.
            wider = np.arange(len(near) + 2) + max(low, 0) - 1
            plain = self._amplitude @ np.sinc(wider - where[:, None])
            background = self._noise + clutter[wider.clip(0, len(index) - 1)]
            plain += self._gaussian(len(wider)) * np.sqrt(background / _HANN_NOISE_BINS)
            windowed = plain[:, 1:-1] + (plain[:, 2:] + plain[:, :-2]) / 2
            power[near] = (np.abs(windowed) ** 2).mean(axis=0)
        return power.astype(np.float32)


def _phasor(phase_rad: Floats) -> NDArray[np.complex64]:
    # Several times faster than a complex exponential.
    single = phase_rad.astype(np.float32)
    return np.stack([np.cos(single), np.sin(single)], axis=-1).view(np.complex64)[..., 0]
