"""Simulated training data: looks at each boat from all round, at varied range and sea."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.onboard.radar import Radar
from nextlook.trainer.sim.echo import Echo, Sea, View
from nextlook.trainer.sim.library import Boat, build_target

#: The residual error of a gimbal that a boresighted camera keeps on the boat.
POINTING_SIGMA_DEG = 0.12

_ROW_BINS = 160
_COMPASS_SIGMA_DEG = 1.0


@dataclass(frozen=True)
class Survey:
    """Looks at one hull of one boat. Each pair is the least and the most."""

    boat: Boat
    hull: int
    aspects_deg: tuple[float, ...]
    radar: Radar = Radar()  # noqa: RUF009 (frozen)
    range_m: tuple[float, float] = (500.0, 700.0)
    depression_deg: tuple[float, float] = (1.0, 2.5)
    wave_height_m: tuple[float, float] = (0.1, 0.6)
    seed: int = 0


def surveys(
    boats: list[Boat], looks: int, hulls: int, seed: int, **conditions: Any
) -> list[Survey]:
    """`looks` evenly spaced aspects for each boat, dealt out among its hulls."""
    aspects_deg = (np.arange(looks) + 0.5) * 360 / looks
    return [
        Survey(
            boat,
            1 + seed * hulls + hull,
            tuple(aspects_deg[hull::hulls].tolist()),
            seed=seed,
            **conditions,
        )
        for boat in boats
        for hull in range(min(hulls, looks))
    ]


def echoes(survey: Survey) -> Iterator[tuple[View, Echo]]:
    rng = np.random.default_rng([survey.seed, survey.hull, *survey.boat.label.encode()])
    target = build_target(survey.boat, survey.radar, sum(survey.wave_height_m) / 2, survey.hull)
    for aspect_deg in survey.aspects_deg:
        view = View(
            aspect_deg,
            rng.uniform(*survey.range_m),
            rng.uniform(*survey.depression_deg),
            pointing_error_deg=complex(*rng.normal(0, POINTING_SIGMA_DEG, 2)),
        )
        yield view, Echo(survey.radar, Sea(rng.uniform(*survey.wave_height_m)), target, view, rng)


def profiles(survey: Survey) -> dict[str, NDArray[Any]]:
    """The per-look arrays of a profile set."""
    rng = np.random.default_rng([survey.seed, survey.hull])
    bins = max(
        _ROW_BINS, 32 * math.ceil(2.5 * (survey.boat.length_m or 0) / survey.radar.range_bin_m / 32)
    )
    rows, views = [], []
    for view, echo in echoes(survey):
        # Cut at a random offset, so that where the target lies gives nothing away.
        first = (
            round(view.range_m / survey.radar.range_bin_m) - bins // 2 + int(rng.integers(-10, 11))
        )
        rows.append(echo.profile(range(first, first + bins)))
        views.append(view)
    return {
        "profiles": np.array(rows),
        "label": np.full(len(rows), survey.boat.label),
        "hull": np.full(len(rows), survey.hull),
        "aspect_deg": rng.normal(survey.aspects_deg, _COMPASS_SIGMA_DEG) % 360,
        "range_m": np.array([view.range_m for view in views]),
        "depression_deg": np.array([view.depression_deg for view in views]),
    }


def join(parts: list[dict[str, NDArray[Any]]], radar: Radar) -> dict[str, Any]:
    """One profile set from several surveys'."""
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return arrays | {"range_bin_m": radar.range_bin_m}
