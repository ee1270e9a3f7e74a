"""The radar's waveform and antenna, and what follows from them."""

from dataclasses import dataclass

from nextlook.onboard.base.settings import bounded

LIGHT_MPS = 299_792_458.0


@dataclass(frozen=True)
class Radar:
    """An FMCW radar with upward sawtooth chirps. The defaults are the boat paper's."""

    carrier_hz: float = bounded(94e9, 1e8, 1e12)
    #: Swept while the ADC samples, which sets the range bin.
    bandwidth_hz: float = bounded(400e6, 1e5, 1e11)
    sample_rate_hz: float = bounded(1e6, 1e2, 1e10)
    samples_per_chirp: int = bounded(20_000, 16, 2**22)
    chirps: int = bounded(16, 1, 4096)
    chirp_interval_s: float = bounded(0.02, 1e-6, 10)
    frame_interval_s: float = bounded(1.48, 1e-3, 600)
    #: One-way half-power width.
    beamwidth_deg: float = bounded(1.0, 0.01, 360)

    @property
    def range_bin_m(self) -> float:
        return LIGHT_MPS / (2 * self.bandwidth_hz)

    @property
    def wavelength_m(self) -> float:
        return LIGHT_MPS / self.carrier_hz

    @property
    def burst_s(self) -> float:
        return self.chirps * self.chirp_interval_s

    @property
    def coupling_s(self) -> float:
        """Doppler adds this many seconds' worth of range rate to the apparent range."""
        return self.carrier_hz * self.samples_per_chirp / (self.sample_rate_hz * self.bandwidth_hz)


@dataclass(frozen=True)
class Calibration:
    """Corrections, each added to what is measured. `nextlook calibrate` finds them."""

    range_offset_m: float = bounded(0.0, -1e4, 1e4)
    gain_db: float = bounded(0.0, -100, 100)
    azimuth_offset_deg: float = bounded(0.0, -180, 180)
    depression_offset_deg: float = bounded(0.0, -90, 90)
    #: How much later than the truth own poses are stamped.
    pose_lag_s: float = bounded(0.0, -2, 2)
