"""Simulated training data: looks at each boat from all round, at varied range and sea."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import IfFrame
from nextlook.onboard.base.settings import bounded
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.jobs import run_jobs
from nextlook.trainer.sim.echo import Echo, Sea, View, packing_of
from nextlook.trainer.sim.library import Boat, build_target

#: The residual error of a gimbal that a boresighted camera keeps on the boat.
POINTING_SIGMA_DEG = 0.12

#: A boat lies up to this far from its row's middle, so that its place gives nothing away.
OFFSET_BINS = 10

# Room for the noise floor's window, with a small boat inside it.
_MIN_ROW_BINS = 160
# Labels of aspect are only as good as the boat's compass.
_COMPASS_SIGMA_DEG = 1.0


@dataclass(frozen=True)
class Spread:
    """Each pair is the least and the most, and each look draws its own value between them."""

    radar: Radar = field(default_factory=Radar)
    range_m: tuple[float, float] = bounded((500.0, 700.0), 0.5, 1e5)
    depression_deg: tuple[float, float] = bounded((1.0, 2.5), 0, 89)
    #: Above the water. If given, it and the range set the depression.
    height_m: tuple[float, float] | None = bounded(None, 0, 1e5)
    wave_height_m: tuple[float, float] = bounded((0.1, 0.6), 0, 6)
    #: The aircraft's speed across the line of sight, which spreads a boat's Doppler.
    sideways_mps: tuple[float, float] = bounded((0.0, 0.0), -300, 300)
    #: Instead of what the radar equation gives.
    snr_db: tuple[float, float] | None = bounded(None, -20, 60)
    #: Evenly spaced round the boat. Their looks make one encounter.
    radars: int = bounded(1, 1, 360)
    seed: int = bounded(0, 0, 2**31)

    def __post_init__(self) -> None:
        if self.height_m and max(self.height_m) >= min(self.range_m):
            raise InputError("the greatest height must be less than the shortest range")

    def draw_geometry(self, rng: np.random.Generator) -> tuple[float, float]:
        """A range and a depression."""
        if self.height_m is None:
            return rng.uniform(*self.range_m), rng.uniform(*self.depression_deg)
        # Drawing height and range apart leaves too few steep looks to learn from, and even steps of
        # depression too few shallow ones. The power was chosen between them on the built-in boats.
        (near_m, far_m), (low_m, high_m) = self.range_m, self.height_m
        if not high_m:
            return rng.uniform(near_m, far_m), 0.0
        sine = low_m / far_m + (high_m / near_m - low_m / far_m) * rng.random() ** 1.5
        near_m, far_m = np.clip([low_m / sine, high_m / sine], near_m, far_m)
        return rng.uniform(near_m, far_m), math.degrees(math.asin(sine))


#: Where drones fly with the paper's radar: from just over the masts to the usual legal ceiling.
FLOWN = Spread(
    range_m=(400.0, 1200.0),
    height_m=(15.0, 120.0),
    wave_height_m=(0.1, 1.0),
    sideways_mps=(-15.0, 15.0),
)


@dataclass(frozen=True)
class LookBatch:
    """Looks at one hull of one boat."""

    boat: Boat
    hull: int
    aspects_deg: tuple[float, ...]
    conditions: Spread
    bins: int


def surveys(
    boats: Sequence[Boat], aspects_deg: Sequence[float], hulls: int, conditions: Spread
) -> list[LookBatch]:
    """The aspects are dealt out among each boat's hulls. Another seed builds other hulls."""
    longest_m = max(boat.size_m.max() for boat in boats)
    bins = max(_MIN_ROW_BINS, math.ceil(3 * longest_m / conditions.radar.range_bin_m))
    return [
        LookBatch(
            boat,
            1 + conditions.seed * hulls + hull,
            tuple(aspects_deg[hull::hulls]),
            conditions,
            bins,
        )
        for boat in boats
        for hull in range(min(hulls, len(aspects_deg)))
    ]


def all_round_deg(looks: int) -> list[float]:
    return [(look + 0.5) * 360 / looks for look in range(looks)]


def _echoes(survey: LookBatch) -> Iterator[tuple[View, Echo]]:
    given = survey.conditions
    rng = np.random.default_rng([survey.hull, *survey.boat.label.encode()])
    (courses,) = rng.spawn(1)
    # A mesh is traced for one sea, so each hull floats in its own.
    target = build_target(survey.boat, given.radar, rng.uniform(*given.wave_height_m), survey.hull)
    for aspect_deg in survey.aspects_deg:
        for radar in range(given.radars):
            range_m, depression_deg = given.draw_geometry(rng)
            view = View(
                (aspect_deg + 360 * radar / given.radars) % 360,
                range_m,
                depression_deg,
                pointing_error_deg=complex(*rng.normal(0, POINTING_SIGMA_DEG, 2)),
                sideways_mps=courses.uniform(*given.sideways_mps),
            )
            echo = Echo(given.radar, Sea(rng.uniform(*given.wave_height_m)), target, view, rng)
            if given.snr_db is not None:
                echo.set_snr(rng.uniform(*given.snr_db))
            yield view, echo


def profiles(survey: LookBatch) -> dict[str, NDArray[Any]]:
    """The per-look arrays of a profile set."""
    rng, given = (
        np.random.default_rng([survey.hull, 0, *survey.boat.label.encode()]),
        survey.conditions,
    )
    rows, views = [], []
    for view, echo in _echoes(survey):
        middle = round(view.range_m / given.radar.range_bin_m)
        middle += int(rng.integers(-OFFSET_BINS, OFFSET_BINS + 1))
        first = middle - survey.bins // 2
        rows.append(echo.profile(range(first, first + survey.bins)))
        views.append(view)
    arrays: dict[str, NDArray[Any]] = {
        "profiles": np.array(rows),
        "label": np.full(len(rows), survey.boat.label),
        "hull": np.full(len(rows), survey.hull),
        "aspect_deg": rng.normal([view.aspect_deg for view in views], _COMPASS_SIGMA_DEG) % 360,
        "range_m": np.array([view.range_m for view in views]),
        "depression_deg": np.array([view.depression_deg for view in views]),
    }
    return arrays


def join(parts: list[dict[str, NDArray[Any]]], conditions: Spread) -> dict[str, Any]:
    """One profile set from several surveys'."""
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if conditions.radars > 1:
        arrays["encounter"] = np.arange(len(arrays["label"])) // conditions.radars
    return arrays | {"range_bin_m": conditions.radar.range_bin_m}


def simulate(
    boats: Sequence[Boat], looks: int, hulls: int, conditions: Spread, workers: int | None = 1
) -> dict[str, Any]:
    """A profile set's arrays, with this many looks at each boat from all round."""
    planned = surveys(boats, all_round_deg(looks), hulls, conditions)
    return join(run_jobs(profiles, planned, workers=workers), conditions)


def frames(planned: list[LookBatch]) -> Iterator[IfFrame]:
    """Raw frames of the same looks, as from a radar that circles a boat heading north."""
    radar = planned[0].conditions.radar
    looks = (look for survey in planned for look in _echoes(survey))
    for sequence, (view, echo) in enumerate(looks, 1):
        yield IfFrame(
            sequence=sequence,
            time_s=sequence * radar.frame_interval_s,
            azimuth_deg=(view.aspect_deg + 180) % 360,
            depression_deg=view.depression_deg,
            samples=echo.if_samples(),
            packing=packing_of(radar),
        )
