"""The detections of one frame, gathered into one return for each thing on the water."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from nextlook.onboard.dsp.detect import Detection
from nextlook.onboard.tracking.scan import Scan

#: A return 20 dB under a boat's is a wave or a sidelobe, unless it is long enough to be a boat.
RIVAL_ENERGY_RATIO = 0.01
# The window spreads one point over three bins, and a spike is one point or two.
_SPIKE_BINS = 5
# A ship's echo has holes where its deck is bare, but they are shorter than the rest of it.
_HOLE_SHARE = 0.75
# As many as the smallest boat fills.
_BRIGHT_BINS = 8


@dataclass(slots=True)
class Return:
    """Ranges are apparent: they include the Doppler shift."""

    detection: Detection
    range_m: float
    extent_m: float


def returns_of(scan: Scan, longest_m: float, hole_m: float = 0.0) -> list[Return]:
    """Nearest first, without spikes. Holes up to `hole_m` are taken to be within one ship."""
    weak = RIVAL_ENERGY_RATIO * max((each.energy for each in scan.detections), default=0.0)
    joined: list[Detection] = []
    for piece in scan.detections:
        if piece.energy < weak and piece.length_bins <= _SPIKE_BINS:
            continue
        if joined and _belong(joined[-1], piece, longest_m / scan.bin_m, hole_m / scan.bin_m):
            piece = _join(joined.pop(), piece)
        joined.append(piece)
    return [Return(each, scan.range_m(each), each.length_bins * scan.bin_m) for each in joined]


def _belong(near: Detection, far: Detection, longest_bins: float, hole_bins: float) -> bool:
    if _apart_in_doppler(near, far):
        return False
    span_bins = max(far.bins.stop, near.bins.stop) - near.first_bin
    filled_bins = near.length_bins + far.length_bins
    hole_bins = max(hole_bins, _HOLE_SHARE * filled_bins)
    return span_bins <= longest_bins and span_bins - filled_bins <= hole_bins


def _apart_in_doppler(one: Detection, other: Detection) -> bool:
    if one.rate_mps is None or other.rate_mps is None:
        return False
    return abs(one.rate_mps - other.rate_mps) > 2 * (one.rate_sigma_mps + other.rate_sigma_mps)


def _join(near: Detection, far: Detection) -> Detection:
    weights = near.energy**0.5, far.energy**0.5
    return dataclasses.replace(
        near if near.energy > far.energy else far,
        first_bin=near.first_bin,
        length_bins=max(far.bins.stop, near.bins.stop) - near.first_bin,
        centre_bin=(near.centre_bin * weights[0] + far.centre_bin * weights[1]) / sum(weights),
        energy=near.energy + far.energy,
    )


def strength_db(scan: Scan, detection: Detection) -> float:
    """The mean in dB of a return's brightest bins: it follows the beam's gain, dB for dB.

    A glint fills few of them, so on mesh boats this is steadier than the return's energy.
    """
    first, stop = detection.bins.start - _BRIGHT_BINS, detection.bins.stop + _BRIGHT_BINS
    power = np.sort(scan.power_of(detection)[max(first, 0) : stop])[-_BRIGHT_BINS:].tolist()
    return 10 * sum(math.log10(max(each, detection.floor)) for each in power) / len(power)


def has_neighbour(boat: Return, returns: list[Return], reach_m: float) -> bool:
    """Whether another return reaches into the stretch that the boat's features are cut from."""
    return any(
        other is not boat
        and other.detection.energy > RIVAL_ENERGY_RATIO * boat.detection.energy
        and not _apart_in_doppler(other.detection, boat.detection)
        and abs(other.range_m - boat.range_m) - other.extent_m / 2 < reach_m
        for other in returns
    )
