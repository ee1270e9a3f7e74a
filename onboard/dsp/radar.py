"""The radar's waveform, antenna and power budget, and what follows from them."""

import math
from dataclasses import asdict, dataclass

from nextlook.firmware_iface.devices.adc import NEGATIVE_SHARE, Waveform
from nextlook.onboard.base.settings import bounded, parse

LIGHT_MPS = 299_792_458.0
#: The bandwidth of a Hann window's bin, in bins.
HANN_NOISE_BINS = 1.5
#: Eight times what the radars on sale send in a frame. It bounds a Doppler map's memory.
MAX_CHIRPS = 4096

# A boat's echoes span about this much range rate, as it rolls and the line of sight turns.
_BOAT_BAND_MPS = 1.0
# A Hann window spreads one tone over three bins.
_MIN_BAND_BINS = 3
# Doppler is worth using if a boat's band is at most this share of all the rates told apart.
_MAX_BAND_SHARE = 0.4
# Neighbouring bins under a Hann window are correlated: this many make one independent look.
_BINS_PER_LOOK = 1.94
# Gain times the two beamwidths in square degrees, for an antenna that is 60% efficient.
_GAIN_DEG2 = 25_000.0


@dataclass(frozen=True)
class Radar:
    """An FMCW radar with upward sawtooth chirps. The defaults are the boat paper's."""

    carrier_hz: float = bounded(94e9, 1e8, 1e12)
    #: Swept while the ADC samples, which sets the range bin.
    bandwidth_hz: float = bounded(400e6, 1e5, 1e11)
    sample_rate_hz: float = bounded(1e6, 1e2, 1e10)
    samples_per_chirp: int = bounded(20_000, 16, 2**22)
    chirps: int = bounded(16, 1, MAX_CHIRPS)
    chirp_interval_s: float = bounded(0.02, 1e-6, 10)
    frame_interval_s: float = bounded(1.48, 1e-3, 600)
    #: One-way half-power width.
    beamwidth_deg: float = bounded(1.0, 0.01, 360)
    #: Where it differs from the width in azimuth.
    elevation_beamwidth_deg: float | None = bounded(None, 0.01, 180)
    #: Whether the ADC samples both I and Q.
    iq: bool = False
    receivers: int = bounded(1, 1, 256)
    #: Between neighbours in a level row, which is numbered from left to right as seen from
    #: behind. Negative if it is numbered the other way.
    receiver_spacing_m: float | None = bounded(None, -10, 10)
    transmit_dbm: float = bounded(23.0, -60, 100)
    #: Of one antenna, to send and again to receive. By default it follows from the beamwidths.
    antenna_gain_dbi: float | None = bounded(None, -20, 90)
    #: The default includes phase noise, and was chosen so that a 12 m² boat gives the paper's
    #: 29 dB at 600 m.
    noise_figure_db: float = bounded(30.0, 0, 100)
    loss_db: float = bounded(6.0, 0, 100)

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

    @property
    def bins(self) -> int:
        """Real samples cannot tell positive from negative beat frequencies, and so give half."""
        return self.samples_per_chirp if self.iq else self.samples_per_chirp // 2

    @property
    def max_range_m(self) -> float:
        """As far as the ADC's sample rate reaches, however strong the echo."""
        return self.bins * (1 - NEGATIVE_SHARE * self.iq) * self.range_bin_m

    @property
    def beamwidths_deg(self) -> tuple[float, float]:
        """In azimuth and in elevation."""
        return self.beamwidth_deg, self.elevation_beamwidth_deg or self.beamwidth_deg

    @property
    def gain_dbi(self) -> float:
        if self.antenna_gain_dbi is not None:
            return self.antenna_gain_dbi
        return 10 * math.log10(_GAIN_DEG2 / math.prod(self.beamwidths_deg))

    @property
    def rate_span_mps(self) -> float:
        """Range rates that differ by this much have the same Doppler."""
        return self.wavelength_m / (2 * self.chirp_interval_s)

    @property
    def doppler_bin_mps(self) -> float:
        return self.rate_span_mps / self.chirps

    @property
    def band_bins(self) -> int:
        """How many Doppler bins hold one boat. It is odd, so that the band has a middle."""
        return max(math.ceil(_BOAT_BAND_MPS / self.doppler_bin_mps) | 1, _MIN_BAND_BINS)

    @property
    def coherent(self) -> bool:
        """Whether chirps come fast enough for Doppler to part a boat from the noise."""
        return self.band_bins <= _MAX_BAND_SHARE * self.chirps

    @property
    def noise_share(self) -> float:
        """How much of the noise in one chirp's range bin is left in a profile."""
        return self.band_bins / self.chirps if self.coherent else 1.0

    @property
    def looks(self) -> float:
        """How many independent powers are averaged in each bin of a profile."""
        return self.receivers * (band_looks(self.band_bins) if self.coherent else self.chirps)


def with_waveform(radar: Radar, waveform: Waveform) -> Radar:
    """The radar, with what the device's own settings state in place of what was typed."""
    return parse(Radar, asdict(radar) | waveform, "the radar's own settings")


def band_looks(band_bins: int) -> float:
    """How many independent powers there are in so many neighbouring Doppler bins."""
    return max(band_bins / _BINS_PER_LOOK, 1.0)


@dataclass(frozen=True)
class Calibration:
    """Corrections, each added to what is measured. `nextlook calibrate` finds them."""

    range_offset_m: float = bounded(0.0, -1e4, 1e4)
    gain_db: float = bounded(0.0, -100, 100)
    azimuth_offset_deg: float = bounded(0.0, -180, 180)
    depression_offset_deg: float = bounded(0.0, -90, 90)
    #: How much later than the truth own poses are stamped.
    pose_lag_s: float = bounded(0.0, -2, 2)
