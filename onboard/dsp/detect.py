"""Finding targets in range profiles, against a noise floor that the targets do not raise."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nextlook.onboard.base.arrays import Bools, Floats, Ints, pick

#: The longest target expected, unless the configuration says otherwise.
LONGEST_BINS = 64
#: The floor is taken over at least this many bins, of which a target may fill half.
SPAN_BINS = 2 * LONGEST_BINS
#: The smallest floor, which keeps ratios finite where a profile is all zeros.
TINY_POWER = 1e-30

_MIN_THRESHOLD = 4.0
# Standard deviations of noise that a bin must exceed: one false bin in a thousand million.
_FALSE_ALARM_SIGMAS = 6.0
# A sea spike clears the threshold in a bin or two; a target holds this many thresholds in all.
_MIN_THRESHOLDS = 4.0


@dataclass(slots=True)
class Detection:
    """One extended return. Positions are indices into the profile that was searched."""

    peak_bin: int
    centre_bin: float
    length_bins: int
    energy: float
    floor: float


@functools.lru_cache(maxsize=8)
def detection_threshold(chirps: int) -> float:
    """Power over the floor that marks a target: 6 dB, or more if few chirps were averaged."""
    # The Wilson–Hilferty form of the gamma distribution's quantile, relative to its median.
    return max(
        _MIN_THRESHOLD, (1 + _FALSE_ALARM_SIGMAS * 3 * math.sqrt(chirps) / (9 * chirps - 1)) ** 3
    )


def noise_floor(profiles: Floats, threshold: float, span_bins: int = SPAN_BINS) -> Floats:
    """The local median of the bins that hold no target. It broadcasts against `profiles`."""
    looks, bins = profiles.shape
    if bins < 2 * span_bins:
        return _censored_median(profiles, threshold)[:, None]
    hop = span_bins // 4
    windows = sliding_window_view(profiles, span_bins, axis=1)[:, ::hop]
    floors = _censored_median(windows.reshape(-1, span_bins), threshold).reshape(looks, -1)
    position = ((np.arange(bins, dtype=np.float32) - span_bins / 2) / hop).clip(
        0, floors.shape[1] - 1
    )
    before = np.minimum(position.astype(int), floors.shape[1] - 2)
    floor: Floats = floors[:, before] + np.diff(floors)[:, before] * (position - before).astype(
        np.float32
    )
    return np.maximum(floor, TINY_POWER)


def _censored_median(rows: Floats, threshold: float) -> Floats:
    ordered = np.sort(rows)
    quiet = np.add.reduce(ordered <= threshold * ordered[:, rows.shape[1] // 4, None], 1)
    return np.asarray(np.maximum(pick(ordered, quiet // 2), TINY_POWER))


def _above(profiles: Floats, level: Floats, blind_bins: int) -> Bools:
    """The bins over `level`, less transmitter leakage: the blind zone, and its unbroken skirt."""
    above = profiles > level
    if blind_bins > 0:
        # Followed to half the level, or noise would cut the skirt's tail off as a target.
        skirt = profiles > level / 2
        skirt[..., :blind_bins] = True
        above &= ~np.logical_and.accumulate(skirt, axis=-1)
    return above


def blind_zone_bins(bins: int) -> int:
    return max(3, bins // 200)


def detect(
    profile: Floats, chirps: int = 16, longest_bins: int = LONGEST_BINS, blind_bins: int = 0
) -> list[Detection]:
    """Every return in one profile, nearest first. Scatterers close together make one return."""
    threshold = detection_threshold(chirps)
    floor = noise_floor(profile[None], threshold, max(SPAN_BINS, 2 * longest_bins))[0]
    (hits,) = _above(profile, threshold * floor, blind_bins).nonzero()
    if not len(hits):
        return []
    gap_bins, pairs = max(longest_bins // 3, 1), enumerate(itertools.pairwise(hits.tolist()), 1)
    edges = [0, *(index for index, (last, this) in pairs if this - last > gap_bins), len(hits)]
    detections = []
    for start, stop in itertools.pairwise(edges):
        bins = hits[start:stop]
        power = profile[bins]
        peak_bin = bins.item(power.argmax())
        energy, local_floor = float(np.add.reduce(power)), floor.item(peak_bin % len(floor))
        if energy >= _MIN_THRESHOLDS * threshold * local_floor:
            amplitude = np.sqrt(power)
            centre_bin = float(amplitude.dot(bins)) / float(np.add.reduce(amplitude))
            length_bins = bins.item(-1) - bins.item(0) + 1
            detections.append(Detection(peak_bin, centre_bin, length_bins, energy, local_floor))
    return detections


def strongest_returns(profiles: Floats) -> tuple[Ints, Floats]:
    """For rows known to hold a target: its strongest bin, and the floor there."""
    floor = noise_floor(profiles, _MIN_THRESHOLD)
    above = _above(profiles, _MIN_THRESHOLD * floor, blind_zone_bins(profiles.shape[1]))
    peaks = np.where(above.any(axis=1), (profiles * above).argmax(axis=1), profiles.argmax(axis=1))
    return peaks, floor[np.arange(len(peaks)), peaks % floor.shape[1]]
