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
#: The echo of a shorter boat comes in one piece. This and the next are from simulated meshes.
SHIP_M = 15.0
# A ship's longest piece is at least this share of it, and a ship may be this much longer than it
# has yet seemed. A spike 30 dB under the rest is no part of it.
_LEAST_FILLED, _STRETCH, _FAINTEST_PART = 0.3, 1.5, 1e-3
_LONGEST_SHIP_M = 100.0
# Open water is within 10 dB of the floor, for longer than the gaps between a boat's fittings.
_WATER_OVER_FLOOR, _HOLE_BINS = 10.0, 4
# A flash at one end of a 15 m boat hides this many of the paper's bins.
_BESIDE_BINS = 40
# As many as the smallest boat fills.
_BRIGHT_BINS = 8


@dataclass(slots=True)
class Return:
    """Ranges are apparent: they include the Doppler shift."""

    detection: Detection
    range_m: float
    extent_m: float


def returns_of(scan: Scan, length_m: float, around_m: tuple[float, float] | None) -> list[Return]:
    """Nearest first, without spikes.

    A boat of `length_m` is expected in the scan: anywhere, or within a (range, reach).
    """
    strongest = max((each.energy for each in scan.detections), default=0.0)
    joined: list[Detection] = []
    for piece in _without_spikes(scan.detections, _FAINTEST_PART * strongest):
        expected = around_m is None or abs(scan.range_m(piece) - around_m[0]) < around_m[1]
        if joined and _belong(joined[-1], piece, scan.bin_m, length_m * expected):
            piece = _join(joined.pop(), piece)
        joined.append(piece)
    return [
        Return(each, scan.range_m(each), each.length_bins * scan.bin_m)
        for each in _without_spikes(joined, RIVAL_ENERGY_RATIO * strongest)
    ]


def _without_spikes(found: list[Detection], weak: float) -> list[Detection]:
    return [each for each in found if each.energy >= weak or each.length_bins > _SPIKE_BINS]


def _belong(near: Detection, far: Detection, bin_m: float, length_m: float) -> bool:
    """Whether two detections are parts of one ship, whose echo has holes where its deck is bare."""
    span_m = (max(far.bins.stop, near.bins.stop) - near.first_bin) * bin_m
    longer_m = max(near.length_bins, far.length_bins) * bin_m
    ship_m = _STRETCH * length_m if length_m > SHIP_M else length_m
    if longer_m > SHIP_M:
        ship_m = max(ship_m, min(longer_m / _LEAST_FILLED, _LONGEST_SHIP_M))
    return span_m <= ship_m and not _apart_in_doppler(near, far)


def full_extent_m(scan: Scan, detection: Detection) -> float:
    """With the faint parts beside it, which a detection leaves out while the boat flashes."""
    first = max(detection.first_bin - _BESIDE_BINS, 0)
    power = scan.power_of(detection)[first : detection.bins.stop + _BESIDE_BINS]
    (filled,) = (power > _WATER_OVER_FLOOR * detection.floor).nonzero()
    return (
        max(filled.item(-1) - filled.item(0) if len(filled) else 0, len(detection.bins))
        * scan.bin_m
    )


def has_hole(scan: Scan, detection: Detection) -> bool:
    """Whether there is open water within a return."""
    power = scan.power_of(detection)[detection.bins.start : detection.bins.stop]
    (filled,) = (power > _WATER_OVER_FLOOR * detection.floor).nonzero()
    return bool(np.diff(filled).max(initial=0) > _HOLE_BINS)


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
