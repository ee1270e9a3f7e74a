"""Probabilities over the aspect of a look: from a heading, or from the look before."""

import functools
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nextlook.onboard.base.angles import CELL_DEG, CELLS, GRID_DEG, bell, cell_of, signed_deg
from nextlook.onboard.base.arrays import Floats, Ints

# The scale of a Cauchy walk in heading: mostly steady, yet able to follow a real turn.
_TURN_DEG_PER_S = 0.4
# From each cell: which others lie within two of it, and by how many cells they are ahead.
_OFFSETS = signed_deg(GRID_DEG - GRID_DEG[:, None]) / CELL_DEG
_NEAR = np.abs(_OFFSETS) <= 2
_OFFSETS *= _NEAR

ANY_ASPECT = np.full(CELLS, 1 / CELLS, np.float32)
#: Row n holds the cells from cell n on, clockwise.
FROM_CELL: Ints = (np.arange(CELLS)[:, None] + np.arange(CELLS)) % CELLS


@functools.lru_cache(maxsize=32)
def _aspect_priors(sigma_deg: int) -> Floats:
    """Whole degrees of aspect × cells. Heavy-tailed: compasses are often worse than they claim."""
    offsets_deg = np.arange(360.0).reshape(CELLS, -1)
    wide_deg = sigma_deg + 9
    prior = 0.7 * bell(offsets_deg, sigma_deg) / sigma_deg
    prior += 0.3 * bell(offsets_deg, wide_deg) / wide_deg
    # A course is no heading at all when the boat drifts, so a vague aspect may be plain wrong.
    prior += 1e-5 * (sigma_deg / 3) ** 2
    twice = np.tile((prior / prior.sum(axis=0)).ravel().astype(np.float32), 2)
    return sliding_window_view(twice, 360)[:0:-1, :: round(CELL_DEG)]


def aspect_prior(aspect_deg: float, sigma_deg: float) -> Floats:
    prior: Floats = _aspect_priors(max(round(sigma_deg), 2))[round(aspect_deg) % 360]
    return prior


@functools.lru_cache(maxsize=32)
def walk(elapsed_s: float) -> Floats:
    """Aspects × aspects: how the boat may have turned in that time."""
    scale_cells = _TURN_DEG_PER_S * elapsed_s / CELL_DEG
    frequencies = 2 * np.sin(np.pi * np.arange(CELLS // 2 + 1) / CELLS)
    kernel = np.fft.irfft(np.exp(-scale_cells * frequencies))
    return np.asarray(kernel[(np.arange(CELLS) - np.arange(CELLS)[:, None]) % CELLS])


def steered(prior: Floats, tempered: Floats, weight: Any) -> Floats:
    """Each class's belief over aspect after a look of this weight."""
    joint = prior * np.exp(weight * tempered)
    aspects: Floats = joint / np.add.reduce(joint, -1, keepdims=True)
    return aspects


def mean_near_mode_deg(marginal: Floats) -> Any:
    """Over the whole circle, the mean would fall between port and starboard."""
    mode = marginal.argmax(-1)
    return (
        mode + np.vecdot(marginal, _OFFSETS[mode]) / np.vecdot(marginal, _NEAR[mode])
    ) * CELL_DEG


def inferred_aspect_deg(mean_deg: float, bearing_deg: float | None) -> float:
    """The belief moves in whole cells, so the rest of the bearing is added back."""
    if bearing_deg is not None:
        mean_deg += signed_deg(bearing_deg - cell_of(bearing_deg) * CELL_DEG)
    return mean_deg % 360
