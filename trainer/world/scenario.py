"""A scenario file: the boats, the aircraft, the wiring, what breaks and what must hold."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.settings import bounded, parse, read_toml
from nextlook.onboard.base.status import Status
from nextlook.onboard.config import (
    Antenna,
    Designation,
    Input,
    Log,
    Own,
    TargetSettings,
    with_area,
    with_radar_cfg,
)
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.planning.survey import Survey
from nextlook.onboard.recognition.belief import BeliefSettings
from nextlook.onboard.team.team import MAX_AIRCRAFT
from nextlook.trainer.mesh.geometry.body import is_built_in
from nextlook.trainer.sim.data_sets import POINTING_SIGMA_DEG
from nextlook.trainer.sim.echo import Sea
from nextlook.trainer.sim.library import Boat
from nextlook.trainer.world.faults import Fault

#: The port on which the rig hears the loop.
ADVICE = "advice"

_MAX_FAULTS = 1000
_MAX_BOATS = 200
_MAX_RAW_FLOOD = 200


@dataclass(frozen=True)
class Measured:
    """One class of a profile set."""

    data: str
    label: str


@dataclass(frozen=True)
class BoatUnderWay(Boat):
    measured: Measured | None = None
    #: Latitude and longitude of the scene's origin. Only the first boat gives it.
    position_deg: tuple[float, float] = bounded((-34.9, 138.3), -180, 180)
    #: How far north and east of the origin it starts.
    offset_m: tuple[float, float] = bounded((0.0, 0.0), -1e5, 1e5)
    #: Which boat of its class. `simulate` numbers its hulls from 1 upward.
    hull: int = bounded(1_000_000, 0, 2**31)
    heading_deg: float = bounded(0.0, -360, 360)
    speed_mps: float = bounded(0.0, 0, 30)
    turn_deg_per_s: float = bounded(0.0, -30, 30)
    turn_at_s: float = bounded(0.0, 0, 1e6)
    turn_for_s: float = bounded(1e6, 0, 1e6)
    #: When it is there. Before and after, it is over the horizon.
    present_s: tuple[float, float] = bounded((0.0, 1e6), 0, 1e6)
    #: What it sends about itself.
    reports: Literal["nothing", "position", "ahrs", "ais"] = "nothing"
    #: What its AIS claims, true or not. By default its length, and the code of a pleasure craft.
    ais_length_m: float | None = bounded(None, 1, 1000)
    ais_type: int = bounded(37, 0, 99)
    #: In a survey, the loop is told where it starts, this far off (root mean square).
    cued: bool = True
    cue_error_m: float = bounded(10.0, 0, 1e4)
    #: The only right decision, where that is not its class, or `unknown` for a class not modelled.
    decision: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if abs(self.position_deg[0]) > 85:
            raise InputError(
                "position_deg must be [latitude, longitude], within 85° of the equator"
            )

    @property
    def label(self) -> str:
        return self.measured.label if self.measured else super().label


@dataclass(frozen=True)
class Aircraft:
    #: Where it starts, seen from the origin, and its true height over the water.
    bearing_deg: float = bounded(0.0, -360, 360)
    range_m: float = bounded(600.0, 1, 1e5)
    alt_m: float = bounded(15.0, 0, 1e4)
    speed_mps: float = bounded(15.0, 0, 100)
    acceleration_mps2: float = bounded(3.0, 0.01, 30)
    climb_mps: float = bounded(2.0, 0, 30)
    #: `advice`: the gimbal goes where it is told. `camera`: a tracker then centres the boat.
    #: `fixed`: there is no gimbal, and the pilot turns the whole aircraft.
    pointing: Literal["advice", "camera", "fixed"] = "advice"
    #: An operator holds the beam on the first boat until advice has aimed it this many times.
    operator_frames: int = bounded(3, 0, 10**9)
    #: The slow wander of its fix, on each axis.
    gps_noise_m: float = bounded(1.0, 0, 100)
    #: What its altitude reads too high. By default drawn anew for each seed.
    alt_bias_m: float | None = bounded(None, -1e4, 1e4)
    #: False for a receiver that gives no altitude.
    sends_altitude: bool = True
    #: False for a gimbal that does not put its angles in the frames.
    sends_angles: bool = True
    #: How much stronger every echo is than those that `simulate` makes.
    gain_db: float = bounded(0.0, -60, 60)
    link: Literal["native", "mavlink"] = "native"
    pose_rate_hz: float = bounded(58.0, 1, 400)
    frames: Literal["raw", "profile", "image", "phase_history"] = "raw"
    #: For the last two, as the model was trained.
    pixel_m: float = bounded(0.3, 1e-4, 100)
    snr_db: float = bounded(20.0, -100, 100)

    @property
    def imaging(self) -> bool:
        return self.frames in ("image", "phase_history")


@dataclass(frozen=True)
class GimbalLimits:
    """The defaults are those of a small brushless gimbal, mounted with care."""

    slew_deg_per_s: float = bounded(60.0, 0.01, 1e4)
    lag_s: float = bounded(0.2, 1e-3, 60)
    #: Standard deviations on each axis: a tremor that its encoders see, and a fixed error
    #: that they do not.
    jitter_deg: float = bounded(POINTING_SIGMA_DEG, 0, 30)
    bias_deg: float = bounded(0.1, 0, 30)


@dataclass(frozen=True)
class Formation:
    """Further aircraft like the first, and the radio between them all."""

    bearings_deg: tuple[float, ...] = bounded((), -360, 360)
    #: The shares of messages that a receiver misses, and that it gets twice.
    loss: float = bounded(0.0, 0, 1)
    repeats: float = bounded(0.0, 0, 1)
    #: Each message takes up to this long, so one may overtake another.
    delay_s: float = bounded(0.0, 0, 60)

    def __post_init__(self) -> None:
        if not 1 <= len(self.bearings_deg) < MAX_AIRCRAFT:
            raise InputError(f"bearings_deg must place 1 to {MAX_AIRCRAFT - 1} more aircraft")


@dataclass(frozen=True)
class SerialLine:
    """The rig's end of a wire."""

    #: A real port, which leads to a separate companion computer.
    port: str | None = None
    baud: int | None = bounded(None, 50, 50_000_000)


@dataclass(frozen=True)
class Expect:
    """What must happen, besides what always must."""

    decides_within_s: float | None = bounded(None, 0, 1e6)
    #: The only right decision. By default the boat's class, or `unknown` if the model lacks it.
    decision: str | None = None
    #: Statuses that must be reported at some time, and those that never may.
    statuses: tuple[str, ...] = ()
    never: tuple[str, ...] = ()
    recover_frames: int = bounded(2, 1, 1000)
    latency_ms: float | None = bounded(None, 0, 1e6)
    #: False for a flight that must take no look.
    sees_boat: bool = True
    #: The least share of frames that have the first boat within the half-power beam.
    in_beam: float | None = bounded(None, 0, 1)
    #: Words that a note or a warning must hold at some time.
    says: tuple[str, ...] = ()
    #: In the place of the planner's limits. Heights are true, over the water.
    standoff_m: float | None = bounded(None, 0, 1e5)
    height_m: tuple[float, float] | None = bounded(None, -1e4, 1e4)
    descends_to_m: float | None = bounded(None, 0, 1e4)
    #: The least that each of these health counters must reach.
    counters: dict[str, int] = field(default_factory=dict)
    #: States that the log must pass through, in this order.
    log_states: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # A misspelt status would never come, and so would always pass.
        if unknown := set(self.never) - set(Status):
            raise InputError(f"never has {min(unknown)!r}; choose from {', '.join(Status)}")


@dataclass(frozen=True)
class Scenario:
    model: str | None = None
    seed: int = bounded(0, 0, 2**63 - 1)
    duration_s: float = bounded(300.0, 0.1, 1e6)
    stop_at_decision: bool = True
    boat: BoatUnderWay = field(default_factory=BoatUnderWay)
    others: tuple[BoatUnderWay, ...] = ()
    sea: Sea = field(default_factory=Sea)
    #: The water's true altitude. By default, what `[target]` tells the loop.
    water_level_m: float | None = bounded(None, -500, 20_000)
    aircraft: Aircraft = field(default_factory=Aircraft)
    gimbal: GimbalLimits = field(default_factory=GimbalLimits)
    radar: Radar = field(default_factory=Radar)
    belief: BeliefSettings = field(default_factory=BeliefSettings)
    planner: PlannerSettings = field(default_factory=PlannerSettings)
    designate: Designation = field(default_factory=Designation)
    #: Each boat that is `cued` adds a cue to those given here.
    survey: Survey | None = None
    own: Own = field(default_factory=Own)
    target: TargetSettings = field(default_factory=TargetSettings)
    antenna: Antenna = field(default_factory=Antenna)
    log: Log = field(default_factory=Log)
    real_time: bool = False
    #: A flight log to play out of the ports, instead of a simulated world.
    recording: str | None = None
    ports: dict[str, SerialLine] = field(default_factory=dict)
    #: Real devices that the loop reads itself. One named as a simulated device replaces it.
    inputs: dict[str, Input] = field(default_factory=dict)
    faults: tuple[Fault, ...] = ()
    expect: Expect = field(default_factory=Expect)
    team: Formation | None = None

    def __post_init__(self) -> None:
        if len(self.faults) > _MAX_FAULTS:
            raise InputError(f"there are over {_MAX_FAULTS} faults")
        if len(self.others) >= _MAX_BOATS:
            raise InputError(f"there are over {_MAX_BOATS} boats")
        for other in self.others:
            if other.position_deg != BoatUnderWay.position_deg:
                raise InputError("others are placed by offset_m, not by position_deg")
            if other.reports not in ("nothing", "ais"):
                raise InputError(f"only the first boat can report its {other.reports}")
        if self.aircraft.pointing == "fixed" and self.antenna.azimuth_deg is None:
            raise InputError("pointing = 'fixed' needs antenna.azimuth_deg")
        if not self.remote and any(line.port for line in self.ports.values()):
            raise InputError(f"real ports need ports.{ADVICE}.port too, to hear the loop on")
        if self.remote and self.inputs:
            raise InputError("a separate computer reads its real devices itself; remove [inputs]")
        if self.aircraft.imaging and not self.boat.mesh:
            raise InputError(f"frames = {self.aircraft.frames!r} needs a [boat.mesh]")
        if self.team and self.survey:
            raise InputError("a team works on one boat; give [survey] or [team], not both")
        if self.team and self.needs_real_time:
            raise InputError("a [team] flies on the rig's clock, without real or paced ports")
        for fault in self.faults:
            if cause := self._objection(fault):
                raise InputError(f"the {fault} {cause}")

    @property
    def fleet(self) -> tuple[BoatUnderWay, ...]:
        return self.boat, *self.others

    @property
    def water_m(self) -> float:
        return (self.target.alt_m or 0.0) if self.water_level_m is None else self.water_level_m

    @property
    def flies(self) -> bool:
        """Whether advice moves the aircraft. A real AHRS, and so the radar, stays on the bench."""
        return self.plays("own") and self.own.lat_deg is None and not self.own.stationary

    @property
    def files(self) -> list[Path]:
        """Those that it reads."""
        names = [self.model, self.recording, *(each.model for each in self.faults)]
        names += [each.measured.data for each in self.fleet if each.measured]
        names += [each.mesh.mesh for each in self.fleet if each.mesh]
        return [Path(each) for each in names if each]

    @property
    def remote(self) -> bool:
        return self.ports.get(ADVICE, SerialLine()).port is not None

    @property
    def needs_real_time(self) -> bool:
        """The rig can supply the clock only if it has every byte in hand, and none takes time."""
        timed = self.expect.latency_ms is not None or any(each.is_timed for each in self.faults)
        return bool(self.real_time or self.ports or self.inputs or self.recording or timed)

    def plays(self, port: str) -> bool:
        """Whether the rig stands in for the device of this name."""
        if self.remote:
            return self.ports.get(port, SerialLine()).port is not None
        return port not in self.inputs

    def _objection(self, fault: Fault) -> str | None:
        raw = self.aircraft.frames == "raw" and not self.boat.measured
        if fault.at_s >= self.duration_s:
            return "comes after duration_s"
        if self.remote and (fault.acts_on == "computer" or fault.kind == "unplug"):
            return "cannot be caused on a separate computer"
        if self.recording and fault.acts_on not in ("line", "computer"):
            return "cannot be added to a recording"
        if fault.kind == "clipping" and not raw:
            return "needs simulated raw frames"
        if fault.kind == "second_boat" and (self.boat.measured or self.aircraft.imaging):
            return "needs a simulated boat's range profiles"
        if fault.kind == "flood" and raw and fault.size > _MAX_RAW_FLOOD:
            return f"is limited to {_MAX_RAW_FLOOD} raw frames at once"
        return None


def load_scenario(path: Path) -> Scenario:
    # It would fly the defaults, expect nothing, and pass.
    if not (table := read_toml(path)):
        raise InputError(f"{path}: the scenario is empty")
    scenario = parse(Scenario, table, path)

    def beside(name: str | None) -> str | None:
        return name and str(path.parent / name)

    return replace(
        scenario,
        boat=_with_files_in(path.parent, scenario.boat),
        others=tuple(_with_files_in(path.parent, each) for each in scenario.others),
        model=beside(scenario.model),
        recording=beside(scenario.recording),
        planner=with_area(scenario.planner, path.parent),
        inputs=with_radar_cfg(scenario.inputs, path.parent),
        faults=tuple(replace(each, model=beside(each.model)) for each in scenario.faults),
    )


def _with_files_in(folder: Path, boat: BoatUnderWay) -> BoatUnderWay:
    if boat.mesh and not is_built_in(boat.mesh.mesh):
        boat = replace(boat, mesh=replace(boat.mesh, mesh=str(folder / boat.mesh.mesh)))
    if boat.measured:
        boat = replace(boat, measured=replace(boat.measured, data=str(folder / boat.measured.data)))
    return boat
