"""Looks at boats that the data lacks, made from those that it has: sisters, and strangers."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import softmax

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.dsp import outline
from nextlook.onboard.dsp.features import Returns, locate
from nextlook.trainer.fit.noise import CHIRPS, holds_echo
from nextlook.trainer.fit.training_set import TrainingSet

# A fitting spans a bin or two.
_RIPPLE_BINS = 1.2
# A stranger is at least this much longer or shorter than the boat that it is made from, or else is
# half of one boat and half of another, or has other fittings. These ratios are logarithms.
_LEAST_RESIZING, _USUAL_RESIZING = 0.14, 0.35
_REFITTED_DB = 7.0
# Buoys and reflectors are one point from every side.
_BUOY_SHARE, _BUOY_SIZES = 0.06, (0.05, 0.3)
# The deviation of a range window's response to one point, from a Hann window's to a wider one's.
_POINT_BINS = 0.55, 0.9


class Alterations(NamedTuple):
    """How each of several boats differs from the one that it is made from."""

    #: Its length over the original's.
    size: Floats
    #: The deviation of each part's strength.
    ripple_db: Floats
    #: The class that supplies its far half, or −1.
    donor: Ints

    def at(self, rows: Ints) -> "Alterations":
        return Alterations(self.size[rows], self.ripple_db[rows], self.donor[rows])


def sisters(size_sigma: Floats, ripple_db: Floats, rng: np.random.Generator) -> Alterations:
    return Alterations(np.exp(rng.normal(0, size_sigma)), ripple_db, np.full(len(size_sigma), -1))


def strangers(label: Ints, unlike: Floats, rng: np.random.Generator) -> Alterations:
    """`unlike` is classes × classes, and is 0 for a pair whose halves would make no new boat."""
    count = len(label)
    way = rng.choice(3, count, p=(0.5, 0.3, 0.2))
    resizing = (_LEAST_RESIZING + rng.exponential(_USUAL_RESIZING, count)).clip(max=2)
    # Few strangers have just the length of a class.
    resizing = np.where(way == 0, resizing, np.abs(rng.normal(0, _LEAST_RESIZING, count)))
    donor = (unlike[label] * rng.random((count, len(unlike)))).argmax(axis=1)
    spliced = (way == 1) & (unlike[label, donor] > 0)
    ripple_db = np.where(spliced | (way == 0), rng.uniform(0, _REFITTED_DB, count), _REFITTED_DB)
    size = np.exp(resizing * rng.choice([-1, 1], count))
    size = np.where(rng.random(count) < _BUOY_SHARE, rng.uniform(*_BUOY_SIZES, count), size)
    return Alterations(size, ripple_db, np.where(spliced, donor, -1))


def altered(
    looks: TrainingSet, rows: Ints, changes: Alterations, rng: np.random.Generator
) -> Returns:
    """Those looks, as they would be of the changed boats."""
    returns = looks.returns[rows]
    power = returns.over_floor
    level_db, weights = outline.strength(power)
    echo = _resampled(power, outline.centre_and_width(weights)[0], changes.size)
    middle = power.shape[1] // 2

    if (spliced := changes.donor >= 0).any():
        given = looks.nearest(changes.donor[spliced], looks.aspect_deg[rows[spliced]], looks.label)
        other = looks.returns.over_floor[given]
        other_db, weights = outline.strength(other)
        other = _resampled(other, outline.centre_and_width(weights)[0], changes.size[spliced])
        other *= 10 ** ((level_db[spliced] - other_db)[:, None] / 10)
        echo[spliced, middle:] = other[:, middle:]

    echo = _resolved(echo, changes.size, rng)
    echo *= _ripple(power.shape, changes.ripple_db, rng)
    noise = np.where(holds_echo(power), rng.gamma(CHIRPS, 1 / CHIRPS, power.shape), power)
    found = locate((echo + noise).astype(np.float32), 1, 1, power.shape[1])
    return Returns(found.over_floor, found.floor * returns.floor)


def refitted(returns: Returns, ripple_db: Floats, rng: np.random.Generator) -> Returns:
    """The same looks and noise, with each part of the echo stronger or weaker."""
    power = returns.over_floor
    change = (_ripple(power.shape, ripple_db, rng) - 1) * holds_echo(power)
    return Returns(power + change * np.maximum(power - 1, 0), returns.floor)


def _resolved(echo: Floats, size: Floats, rng: np.random.Generator) -> Floats:
    """A buoy is no sharper than the radar, so it gets back the blur that shrinking took."""
    tiny = size < _BUOY_SIZES[1]
    sigma = rng.uniform(*_POINT_BINS, len(size)) * tiny + 0.01
    shifts = np.arange(-3, 4)
    off = shifts - rng.uniform(-0.5, 0.5, (len(size), 1)) * tiny[:, None]
    taps = softmax(-0.5 * (off / sigma[:, None]) ** 2, axis=1).astype(np.float32)
    return np.asarray(sum(taps[:, [n]] * np.roll(echo, by, axis=1) for n, by in enumerate(shifts)))


def _ripple(shape: tuple[int, ...], sigma_db: Floats, rng: np.random.Generator) -> Floats:
    ripple = gaussian_filter1d(rng.standard_normal(shape, np.float32), _RIPPLE_BINS)
    return np.asarray(10 ** (ripple * (sigma_db[:, None] / 10 / ripple.std())), np.float32)


def _resampled(over_floor: Floats, centre: Floats, size: Floats) -> Floats:
    """The echo without its noise, in the window's middle and `size` times as long."""
    span = over_floor.shape[1]
    echo = np.maximum(over_floor - 1, 0) * holds_echo(over_floor)
    # Edges fall on whole bins, or every boat that was made up would be known by its blur.
    offsets = (np.arange(span + 1) - span // 2) / size[:, None]
    edges = np.rint(offsets + centre[:, None] + span // 2).astype(int).clip(0, span - 1)
    summed = np.take_along_axis(echo.cumsum(axis=1, dtype=np.float64), edges, axis=1)
    single = np.take_along_axis(echo, edges[:, 1:], axis=1)
    return np.asarray(np.where(np.diff(edges) > 1, np.diff(summed), single), np.float32)
