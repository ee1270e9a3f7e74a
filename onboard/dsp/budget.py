"""The radar equation: how strong an echo is, and how far away it is still found."""

import math

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.dsp.detect import MIN_THRESHOLDS, detection_threshold
from nextlook.onboard.dsp.radar import HANN_NOISE_BINS, Radar

# kT at 290 K.
_THERMAL_W_PER_HZ = 4.0e-21
# The share of a point's power that a Hann window leaves in the bins beside its own.
_HANN_RESPONSE = (0.25, 1.0, 0.25)


def chirp_snr(radar: Radar) -> float:
    """Signal over noise in one range bin of one chirp, for 1 m² at 1 m on the antenna's axis."""
    net_db = radar.transmit_dbm - 30 + 2 * radar.gain_dbi - radar.noise_figure_db - radar.loss_db
    bandwidth_hz = HANN_NOISE_BINS * radar.sample_rate_hz / radar.samples_per_chirp
    received_w = 10 ** (net_db / 10) * radar.wavelength_m**2 / (4 * math.pi) ** 3
    return received_w / (_THERMAL_W_PER_HZ * bandwidth_hz)


def point_snr_db(radar: Radar, rcs_m2: float, range_m: float) -> float:
    """How far a point on the antenna's axis stands over a profile's noise floor."""
    return 10 * math.log10(chirp_snr(radar) / radar.noise_share * rcs_m2 / range_m**4)


def detection_range_m(radar: Radar, rcs_m2: float | Floats, along_m: float | Floats = 0.0) -> float:
    """Where a target's mean echo just passes the detector, in noise alone and on the axis.

    Give one radar cross section, or those of many scatterers with their places along the line of
    sight. `Radar.max_range_m` is a separate limit.
    """
    rcs_m2, along_m = np.broadcast_arrays(np.atleast_1d(rcs_m2), along_m)
    if not rcs_m2.any():
        return 0.0
    bins = np.round((along_m - along_m.min()) / radar.range_bin_m).astype(int)
    strongest_m2 = np.sort(np.convolve(np.bincount(bins, rcs_m2), _HANN_RESPONSE))[::-1]
    strongest_m2 = strongest_m2[strongest_m2 > 0]
    # For each count of bins: the SNR of 1 m² at which that many pass, and hold enough in all.
    threshold, counts = detection_threshold(radar.looks), np.arange(1, len(strongest_m2) + 1)
    passing = (threshold - 1) / strongest_m2
    enough = (MIN_THRESHOLDS * threshold - counts) / strongest_m2.cumsum()
    needed = float(np.maximum(passing, enough).min())
    return float((chirp_snr(radar) / radar.noise_share / needed) ** 0.25)
