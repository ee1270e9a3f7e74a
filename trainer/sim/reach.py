"""How far a radar sees each boat, and so from where it is worth simulating."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.onboard.config import Config
from nextlook.onboard.dsp.budget import detection_range_m
from nextlook.onboard.dsp.detect import LONGEST_BINS, detect
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.trainer.sim.data_sets import FLOWN, OFFSET_BINS, Spread, all_round_deg
from nextlook.trainer.sim.library import Boat, build_target
from nextlook.trainer.sim.target import toward_radar

#: A usual view from a drone, on a slight sea. It is fixed, so that only the radar moves the reach.
USUAL_DEPRESSION_DEG, USUAL_WAVES_M = 4.0, 0.5
# Every 22.5°, and none square to the hull, where a flash would flatter the boat.
_ASPECTS = 16
# By default a library looks down by 30° at most. From higher, a profile shows little of the length.
_STEEPEST_SINE = 0.5
# Where the configuration gives a fixed radar neither a height nor a depression.
_SHORE_DEPRESSIONS_DEG = (1.0, 6.0)
# Any closer, a target is lost in the transmitter's leakage.
_LEAST_RANGE_M = 0.5


@dataclasses.dataclass(frozen=True)
class Reach:
    """One boat's figures, each the median over aspect."""

    label: str
    #: Length, beam and height.
    size_m: Floats
    rcs_m2: float
    #: Where the echo sinks into the receiver's noise.
    power_m: float
    #: Where the boat's far end passes the last range bin.
    sampling_m: float

    @property
    def range_m(self) -> float:
        return min(self.power_m, self.sampling_m)

    @property
    def limit(self) -> str:
        """Why it is not seen from further, to follow the boat's name in a sentence."""
        if self.power_m < self.sampling_m:
            return f"sinks into the noise beyond {self.power_m:.0f} m with this power budget"
        return f"passes the radar's last range bin at {self.sampling_m:.0f} m"


def reach(boat: Boat, radar: Radar) -> Reach:
    target, size_m, rows = build_target(boat, radar, USUAL_WAVES_M, 0), boat.size_m, []
    for aspect_deg in all_round_deg(_ASPECTS):
        seen = target.scatterers(aspect_deg, USUAL_DEPRESSION_DEG)
        along_m = seen.position_m @ toward_radar(aspect_deg, USUAL_DEPRESSION_DEG)
        rows.append((seen.rcs_m2.sum(), detection_range_m(radar, seen.rcs_m2, along_m)))
    rcs_m2, power_m = np.median(rows, axis=0).tolist()
    return Reach(
        boat.label, size_m, rcs_m2, power_m, max(radar.max_range_m - size_m.item(0) / 2, 0)
    )


def check_reach(reaches: Sequence[Reach], range_m: tuple[float, float], source: str) -> None:
    """Refuses ranges at which most looks at a boat would hold nothing but noise."""
    weakest = min(reaches, key=lambda each: each.range_m)
    if weakest.range_m < sum(range_m) / 2:
        span = " to ".join(f"{each:.4g}" for each in sorted(set(range_m)))
        raise InputError(
            f"{weakest.label} {weakest.limit}, so looks from {span} m ({source}) would be noise; "
            "come closer, or check [radar]. `nextlook assess` recommends a range"
        )


def is_fixed(config: Config) -> bool:
    return not config.own.flies


def viewing_range(config: Config) -> tuple[tuple[float, float], str]:
    """Where the configuration means to look from, and the key that says so."""
    view_m, designated_m = config.planner.view_range_m, config.designate.range_m
    if designated_m and (is_fixed(config) or not designated_m[0] <= view_m <= designated_m[1]):
        return (max(designated_m[0], _LEAST_RANGE_M), designated_m[1]), "designate.range_m"
    return (view_m, view_m), "planner.view_range_m"


def default_range_m(config: Config, reaches: Sequence[Reach]) -> tuple[float, float]:
    """About the viewing range, as FLOWN is about the default one, while every boat is in reach."""
    (near_m, far_m), source = viewing_range(config)
    if reaches:
        check_reach(reaches, (near_m, far_m), source)
    if near_m == far_m:
        near_m, far_m = (each * near_m / PlannerSettings.view_range_m for each in FLOWN.range_m)
    return max(near_m, _LEAST_RANGE_M), min([far_m, *(each.range_m for each in reaches)])


def spread_for(config: Config, range_m: tuple[float, float]) -> Spread:
    """The looks that this installation would get from these ranges."""
    planner, near_m = config.planner, min(range_m)
    spread = dataclasses.replace(FLOWN, radar=config.radar, range_m=range_m, height_m=None)
    if not is_fixed(config):
        top_m = min(planner.max_height_m, max(_STEEPEST_SINE * near_m, planner.min_height_m))
        # So close that no permitted height would do, it is a bench: keep to shallow angles.
        heights_m = (planner.min_height_m, top_m) if top_m < near_m else (near_m / 40, near_m / 4)
        sideways_mps = -planner.speed_mps, planner.speed_mps
        return dataclasses.replace(spread, height_m=heights_m, sideways_mps=sideways_mps)
    spread = dataclasses.replace(spread, sideways_mps=(0.0, 0.0))
    height_m = (config.own.alt_m or 0) - (config.target.alt_m or 0)
    if 0 < height_m < _STEEPEST_SINE * near_m:
        return dataclasses.replace(spread, height_m=(height_m, height_m))
    down_deg = config.antenna.depression_deg
    degrees = (down_deg, down_deg) if down_deg and down_deg > 0 else _SHORE_DEPRESSIONS_DEG
    return dataclasses.replace(spread, depression_deg=degrees)


def detected(profiles: Floats, radar: Radar, length_m: float) -> Bools:
    """In which simulated rows the onboard detector finds the boat, through noise and sea."""
    length_bins = math.ceil(length_m / radar.range_bin_m)
    middle, slack = profiles.shape[1] / 2, length_bins / 2 + OFFSET_BINS + 2
    returns = (detect(row, radar.looks, max(LONGEST_BINS, length_bins)) for row in profiles)
    return np.array([any(abs(one.peak_bin - middle) <= slack for one in row) for row in returns])
