"""The `[planner]` table of the configuration."""

from dataclasses import dataclass
from typing import Any, Literal

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.settings import bounded


@dataclass(frozen=True)
class PlannerSettings:
    #: A name from `planner.POLICIES`. By default, the one that belongs to the model's method.
    policy: str | None = None
    #: What to save: seconds of flight, or radar transmissions as well.
    cost: Literal["time", "transmissions"] = "time"
    view_range_m: float = bounded(600.0, 0.1, 1e5)
    #: Five sixths of the viewing range unless given.
    min_standoff_m: float | None = bounded(None, 0, 1e5)
    #: Above the water. Ten metres clears a small boat's mast, and 120 m is the usual legal limit.
    min_height_m: float = bounded(10.0, 0, 1e4)
    max_height_m: float = bounded(120.0, 0, 1e4)
    speed_mps: float = bounded(15.0, 0.1, 300)
    time_budget_s: float | None = bounded(None, 1, 1e6)
    area_file: str | None = None
    #: The GeoJSON in `area_file`.
    area: dict[str, Any] | None = None
    seed: int = bounded(0, 0, 2**63 - 1)

    def __post_init__(self) -> None:
        if self.standoff_m > 0.99 * self.view_range_m:
            raise InputError("min_standoff_m must be at least 1% less than view_range_m")
        if self.min_height_m > self.max_height_m:
            raise InputError("min_height_m must not be more than max_height_m")

    @property
    def standoff_m(self) -> float:
        return self.view_range_m * 5 / 6 if self.min_standoff_m is None else self.min_standoff_m
