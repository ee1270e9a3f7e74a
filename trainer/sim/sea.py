"""The simulated sea's echo: where it lies in range, direction and range rate."""

import math
from dataclasses import dataclass

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.settings import bounded
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.sim.antenna import two_way_gain
from nextlook.trainer.sim.view import View

# For a metre of wave height at 1° of grazing. It is assumed, and not fitted to any measurement.
_REFLECTIVITY = 1e-4
# The deviation of the water's range rate in a calm, and its growth for each metre of waves.
_CALM_SIGMA_MPS = 0.2
_SIGMA_MPS_PER_M = 0.6
# A wide beam's sea is this many patches side by side, each with its own Doppler.
_PATCHES = 48


@dataclass(frozen=True)
class Sea:
    wave_height_m: float = bounded(0.3, 0, 6)
    #: Of the K distribution. At 3 the sea is lumpy; at 0.5 and under it is spiky.
    clutter_shape: float = bounded(3.0, 0.05, 1000)
    #: Added to the clutter that the wave height gives.
    clutter_db: float = bounded(0.0, -100, 100)


@dataclass(frozen=True)
class Patches:
    """Range bins × directions. `strength` is cross section × antenna pattern / range⁴."""

    strength: Floats
    rate_mps: Floats
    right_deg: Floats


def sea_patches(
    radar: Radar, sea: Sea, water: View, range_m: Floats, rng: np.random.Generator
) -> Patches:
    """The sea at these ranges. Slow chirps cannot part its directions, so they get one patch."""
    height_m = max(water.range_m * math.sin(math.radians(water.depression_deg)), 0)
    wet = range_m >= height_m
    range_m = np.maximum(range_m, max(height_m, radar.range_bin_m))[:, None]
    grazing_rad = np.arcsin(height_m / range_m)
    right_deg, width_deg = np.zeros(1), radar.beamwidth_deg
    if radar.coherent:
        width_deg = min(2 * radar.beamwidth_deg, 180) / _PATCHES
        right_deg = (np.arange(_PATCHES) - (_PATCHES - 1) / 2) * width_deg
    below_deg = np.degrees(grazing_rad) - water.depression_deg - water.pointing_error_deg.imag
    pattern = two_way_gain(radar, right_deg) * two_way_gain(radar, 1j * below_deg)
    level = _REFLECTIVITY * sea.wave_height_m * 10 ** (sea.clutter_db / 10)
    area_m2 = wet[:, None] * range_m * math.radians(width_deg) * radar.range_bin_m
    # A wave's crest runs right across the beam, so all directions share its strength.
    texture = rng.gamma(sea.clutter_shape, 1 / sea.clutter_shape, range_m.shape)
    rcs_m2 = level * np.sqrt(np.degrees(grazing_rad)) * area_m2 * texture

    ahead_mps = -water.rate_mps / max(math.cos(math.radians(water.depression_deg)), 0.1)
    right_rad = np.radians(right_deg)
    closing_mps = ahead_mps * np.cos(right_rad) + water.sideways_mps * np.sin(right_rad)
    rate_mps = -closing_mps * np.cos(grazing_rad)
    if radar.coherent:
        sigma_mps = _CALM_SIGMA_MPS + _SIGMA_MPS_PER_M * sea.wave_height_m
        rate_mps += rng.normal(0, sigma_mps, rate_mps.shape)
    return Patches(rcs_m2 * pattern / range_m**4, rate_mps, right_deg)
