"""Finding targets in range profiles, against a noise floor that the targets do not raise."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nextlook.onboard.base.arrays import Floats, Ints, pick

#: The longest target expected, unless the configuration says otherwise.
LONGEST_BINS = 64
#: The floor is taken over at least this many bins, of which a target may fill half.
SPAN_BINS = 2 * LONGEST_BINS
#: The smallest floor, which keeps ratios finite where a profile is all zeros.
TINY_POWER = 1e-30

# 6 dB. However many chirps are averaged, the sea itself is not smoother than this.
_MIN_THRESHOLD = 4.0
# Standard deviations of noise that a bin must exceed: one false bin in a thousand million.
_FALSE_ALARM_SIGMAS = 6.0
#: A sea spike clears the threshold in a bin or two; a target holds this many thresholds in all.
MIN_THRESHOLDS = 4.0
# A return's length counts the bins within 30 dB of its peak, which leaves out a Hann window's
# sidelobes.
_EXTENT_SHARE = 1e-3
# Leakage ripples by a few decibels on its way down. What rises 15 dB out of it is an echo.
_SKIRT_RISE = 30.0
# A Hann window makes a strong return this much longer than its target.
_SPREAD_BINS = 3
# A dip of 15 dB between two echoes is more than speckle makes.
_PARTING_DIP = 30.0
# In K-distributed clutter of shape 0.5, about one bin in 100,000 is six times as tall as the
# tallest of a typical block of 16. The second figure keeps plain noise under the usual threshold.
_BLOCK_BINS = 16
_SPIKE_GROWTH = 6.0
_SMOOTH_TALLEST = 1.2
# One spike beside a boat would lengthen it, so its ends must stand well clear of the spikes, or
# within 10 dB of its peak. Chosen on simulated boats in such clutter.
_SURE_GROWTH = 5.0
_BRIGHT_SHARE = 0.1
# 15 dB under the strongest return.
_FAINT_SHARE = 0.03


@dataclass(slots=True)
class Detection:
    """One extended return. Positions are indices into the profile that was searched."""

    peak_bin: int
    centre_bin: float
    length_bins: int
    energy: float
    floor: float
    first_bin: int = 0
    #: From Doppler, where chirps are fast enough; positive outward. Of the rates that look alike,
    #: `Radar.rate_span_mps` apart, it is the one nearest to what was expected.
    rate_mps: float | None = None
    rate_sigma_mps: float = math.inf
    #: To the right of the antenna's axis, where a row of receivers measures it.
    off_axis_deg: float | None = None
    off_axis_sigma_deg: float = math.inf
    #: The profile of its own Doppler band, on the same bins as the one that was searched.
    band_power: Floats | None = None
    #: How many independent powers each bin of that profile averages.
    band_looks: float = 0.0

    @property
    def bins(self) -> range:
        return range(self.first_bin, self.first_bin + self.length_bins)


@functools.lru_cache(maxsize=8)
def detection_threshold(looks: float) -> float:
    """Power over the floor that marks a target: 6 dB, or more if few powers were averaged."""
    # The Wilson–Hilferty form of the gamma distribution's quantile, relative to its median.
    return max(
        _MIN_THRESHOLD, (1 + _FALSE_ALARM_SIGMAS * 3 * math.sqrt(looks) / (9 * looks - 1)) ** 3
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


def _censored_median(rows: Floats, threshold: float, rank: int | None = None) -> Floats:
    """Of the values within `threshold` of the one at `rank`, by default the lower quartile."""
    ordered, rank = np.sort(rows), rows.shape[1] // 4 if rank is None else rank
    quiet = np.add.reduce(ordered <= threshold * ordered[:, rank, None], 1)
    return np.asarray(np.maximum(pick(ordered, quiet // 2), TINY_POWER))


def _skirt_bins(profile: Floats, level: Floats, blind_bins: int) -> int:
    """How far transmitter leakage reaches: over the blind zone, and down its unbroken skirt."""
    lowest = math.inf
    for index in range(blind_bins, len(profile)):
        power = profile.item(index)
        # Followed to half the level, or noise would cut the skirt's tail off as a target.
        if power <= level.item(index % len(level)) / 2 or power > _SKIRT_RISE * lowest:
            return index
        lowest = min(lowest, power)
    return len(profile)


def without_leakage(profile: Floats, floor: float, blind_bins: int) -> Floats:
    """With the floor in place of the transmitter's leakage, which is no part of a near boat."""
    if blind_bins <= 0:
        return profile
    clean = profile.copy()
    clean[: _skirt_bins(profile, np.array([_MIN_THRESHOLD * floor]), blind_bins)] = floor
    return clean


def blind_zone_bins(bins: int) -> int:
    return max(3, bins // 200)


def _spike_level(profile: Floats, floor: Floats, span_bins: int) -> Floats:
    """What the spikes of a rough sea seldom reach, judged by the tallest bins of the quiet blocks.

    Spikes are scattered over all ranges, whereas a boat leaves a quarter of the blocks untouched.
    """
    blocks = len(profile) // _BLOCK_BINS
    tallest = profile[: blocks * _BLOCK_BINS].reshape(blocks, -1).max(axis=1)
    count = min(span_bins // _BLOCK_BINS, blocks)
    windows = tallest[np.arange(blocks - count + 1)[:, None] + np.arange(count)]
    quiet = _censored_median(windows, _MIN_THRESHOLD, (count - 1) // 4)
    window = (np.arange(len(profile)) // _BLOCK_BINS - count // 2).clip(0, len(quiet) - 1)
    level: Floats = _SPIKE_GROWTH * (quiet[window] - _SMOOTH_TALLEST * floor)
    return level


def _parted(profile: Floats, groups: list[Ints], longest_bins: int) -> Iterator[Ints]:
    waiting = groups[::-1]
    while waiting:
        bins = waiting.pop()
        power = profile[bins[0] : bins[-1] + 1]
        rims = np.minimum(np.maximum.accumulate(power), np.maximum.accumulate(power[::-1])[::-1])
        depths = rims / np.maximum(power, TINY_POWER, dtype=float)
        if len(power) > longest_bins + _SPREAD_BINS and depths.max() > _PARTING_DIP:
            dip_bin = bins[0] + depths.argmax()
            waiting += bins[bins > dip_bin], bins[bins < dip_bin]
        else:
            yield bins


def detect(
    profile: Floats,
    looks: float = 16,
    longest_bins: int = LONGEST_BINS,
    blind_bins: int = 0,
    gap_bins: int | None = None,
    split: bool = False,
) -> list[Detection]:
    """Every return in one profile, nearest first.

    Each bin is the mean of `looks` independent powers. Scatterers up to `gap_bins` apart, by
    default a third of the longest target, make one return. With `split`, a return that is longer
    than the longest target is parted where it dips most.
    """
    threshold, span_bins = detection_threshold(looks), max(SPAN_BINS, 2 * longest_bins)
    floor = noise_floor(profile[None], threshold, span_bins)[0]
    level = threshold * floor
    above = profile > level
    if blind_bins > 0:
        above[: _skirt_bins(profile, level, blind_bins)] = False
    (hits,) = above.nonzero()
    if not len(hits):
        return []
    gap_bins = gap_bins or max(longest_bins // 3, 1)
    sure = level
    # Where all hits lie in one run, but for a hole or two, there are no spikes.
    if len(profile) >= SPAN_BINS and hits.item(-1) - hits.item(0) > len(hits) + 1:
        spikes = _spike_level(profile, floor, span_bins)
        level, sure = np.maximum(level, spikes), _SURE_GROWTH * (spikes - level)
        hits = hits[profile[hits] > level[hits]]
    pairs = enumerate(itertools.pairwise(hits.tolist()), 1)
    edges = [0, *(index for index, (last, this) in pairs if this - last > gap_bins), len(hits)]
    groups = [hits[start:stop] for start, stop in itertools.pairwise(edges) if start < stop]
    detections = []
    for bins in _parted(profile, groups, longest_bins) if split else groups:
        power = profile[bins]
        peak_bin, energy = bins.item(power.argmax()), float(np.add.reduce(power))
        if energy >= MIN_THRESHOLDS * level.item(peak_bin % len(level)):
            peak = profile.item(peak_bin)
            least = min(sure.item(peak_bin % len(sure)), _BRIGHT_SHARE * peak)
            strong = power >= max(least, _EXTENT_SHARE * peak)
            bins, amplitude = bins[strong], np.sqrt(power[strong])
            centre_bin = float(amplitude.dot(bins)) / float(np.add.reduce(amplitude))
            first_bin, local_floor = bins.item(0), floor.item(peak_bin % len(floor))
            length_bins = bins.item(-1) - first_bin + 1
            detections.append(
                Detection(peak_bin, centre_bin, length_bins, energy, local_floor, first_bin)
            )
    if len(detections) > 1 and span_bins > SPAN_BINS <= len(profile):
        # A steep beam lights a patch of sea that is shorter than a ship. Beside a far stronger
        # return, one that does not stand out of its own patch is a spike.
        local = MIN_THRESHOLDS * _spike_level(profile, floor, SPAN_BINS)
        faint = _FAINT_SHARE * max(each.energy for each in detections)
        return [each for each in detections if each.energy > min(faint, local[each.peak_bin])]
    return detections


def strongest_returns(profiles: Floats, span_bins: int = SPAN_BINS) -> tuple[Ints, Floats]:
    """For rows known to hold a target: its strongest bin, and the floor there."""
    floor = noise_floor(profiles, _MIN_THRESHOLD, span_bins)
    # All rows at once, so a skirt is not asked to fall, as `_skirt_bins` asks of one row.
    skirt = profiles > _MIN_THRESHOLD / 2 * floor
    skirt[:, : blind_zone_bins(profiles.shape[1])] = True
    above = (profiles > _MIN_THRESHOLD * floor) & ~np.logical_and.accumulate(skirt, axis=-1)
    peaks = np.where(above.any(axis=1), (profiles * above).argmax(axis=1), profiles.argmax(axis=1))
    return peaks, floor[np.arange(len(peaks)), peaks % floor.shape[1]]
