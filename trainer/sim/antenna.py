"""The simulated antenna's pattern, with sidelobes."""

import numpy as np

from nextlook.onboard.base.arrays import Complexes, Floats
from nextlook.onboard.dsp.radar import Radar

# The aperture is lit by 1 + 0.4 cos, which puts the first sidelobe 23 dB down, one way.
_TAPER = 0.4
# Where that pattern is at half power, in wavelengths of path across the aperture.
_HALF_POWER = 0.5144
# And where its first null has been passed.
_MAIN_LOBE = 1.3


def two_way_gain(radar: Radar, off_axis_deg: Complexes | Floats) -> Floats:
    """Power against that on the axis, for directions given as azimuth + i·elevation."""
    angles_deg = np.stack([off_axis_deg.real, off_axis_deg.imag], axis=-1)
    path = angles_deg * (2 * _HALF_POWER) / radar.beamwidths_deg
    field = np.sinc(path) + _TAPER / 2 * (np.sinc(path - 1) + np.sinc(path + 1))
    gain: Floats = np.square(np.square(field[..., 0] * field[..., 1]))
    return gain


def sidelobe_bound(radar: Radar, right_deg: float) -> float:
    """What `two_way_gain` never exceeds from this azimuth outward."""
    path = right_deg * 2 * _HALF_POWER / radar.beamwidth_deg
    return min((1 - _TAPER) / (np.pi * max(path, 1e-9)), 1.0) ** 4 if path > _MAIN_LOBE else 1.0


def receiver_phases_rad(radar: Radar, right_deg: Floats, depression_deg: float) -> Floats:
    """Receivers × directions. One that is nearer the target sees a shorter path, so less phase."""
    spacing_m = radar.receiver_spacing_m or radar.wavelength_m / 2
    places_m = np.arange(radar.receivers) * spacing_m
    sine = np.sin(np.radians(right_deg)) * np.cos(np.radians(depression_deg))
    return -2 * np.pi / radar.wavelength_m * np.outer(places_m, sine)
