"""A scenario file: the boat, the sea, the aircraft, and how the onboard loop is set up."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from nextlook.onboard.belief import BeliefSettings
from nextlook.onboard.config import Designation, with_area
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.radar import Radar
from nextlook.onboard.settings import bounded, parse, read_toml
from nextlook.trainer.mesh.body import BUILT_IN
from nextlook.trainer.sim.echo import Sea
from nextlook.trainer.sim.library import Boat


@dataclass(frozen=True)
class BoatUnderWay(Boat):
    #: Which boat of its class. `simulate` numbers its hulls from 1 upward.
    hull: int = bounded(1_000_000, 0, 2**31)
    heading_deg: float = bounded(0.0, -360, 360)
    speed_mps: float = bounded(0.0, 0, 30)
    turn_deg_per_s: float = bounded(0.0, -30, 30)
    #: What it sends about itself.
    reports: Literal["nothing", "position", "ahrs", "ais"] = "nothing"


@dataclass(frozen=True)
class Aircraft:
    #: Where it starts, seen from the boat.
    bearing_deg: float = bounded(0.0, -360, 360)
    range_m: float = bounded(600.0, 1, 1e5)
    alt_m: float = bounded(15.0, 0, 1e4)
    speed_mps: float = bounded(15.0, 0, 100)
    acceleration_mps2: float = bounded(3.0, 0.01, 30)
    climb_mps: float = bounded(2.0, 0, 30)
    #: `camera`: a tracker centres the boat once advice brings it into view. `advice`: nothing does.
    pointing: Literal["camera", "advice"] = "camera"
    link: Literal["native", "mavlink"] = "native"
    pose_rate_hz: float = bounded(58.0, 1, 400)
    frames: Literal["raw", "profile"] = "raw"


@dataclass(frozen=True)
class Scenario:
    model: str | None = None
    seed: int = bounded(0, 0, 2**63 - 1)
    duration_s: float = bounded(300.0, 0.1, 1e6)
    stop_at_decision: bool = True
    boat: BoatUnderWay = field(default_factory=BoatUnderWay)
    sea: Sea = field(default_factory=Sea)
    aircraft: Aircraft = field(default_factory=Aircraft)
    radar: Radar = field(default_factory=Radar)
    belief: BeliefSettings = field(default_factory=BeliefSettings)
    planner: PlannerSettings = field(default_factory=PlannerSettings)
    designate: Designation = field(default_factory=Designation)


def load_scenario(path: Path) -> Scenario:
    scenario = parse(Scenario, read_toml(path), path)
    boat = scenario.boat
    if boat.mesh and boat.mesh.mesh not in BUILT_IN:
        mesh = dataclasses.replace(boat.mesh, mesh=str(path.parent / boat.mesh.mesh))
        boat = dataclasses.replace(boat, mesh=mesh)
    return dataclasses.replace(
        scenario,
        boat=boat,
        model=scenario.model and str(path.parent / scenario.model),
        planner=with_area(scenario.planner, path.parent),
    )
