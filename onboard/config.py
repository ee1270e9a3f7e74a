"""The configuration of `nextlook run`, described key by key in docs/configuration.md."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from nextlook.firmware_iface.devices import ti_cfg
from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.firmware_iface.links import BITS_PER_BYTE
from nextlook.firmware_iface.recordings import RAW_DECODERS, radar_source
from nextlook.onboard.base.settings import bounded, parse, read_toml
from nextlook.onboard.dsp.radar import Calibration, Radar, with_waveform
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.planning.survey import Survey
from nextlook.onboard.recognition.belief import BeliefSettings


@dataclass(frozen=True)
class Input:
    """One port. Radar frames and AIS are taken from any port; `role` says whose poses it sends."""

    port: str
    baud: int | None = bounded(None, 50, 10**10)
    decoder: str = "native"
    options: dict[str, Any] = field(default_factory=dict)
    role: Literal["own", "target"] = "own"
    #: Roll, pitch and yaw of the sensor relative to the vehicle.
    mount_deg: tuple[float, float, float] = bounded((0.0, 0.0, 0.0), -360, 360)
    #: What headings are relative to, for a device that does not say.
    heading_ref: Literal["true", "magnetic", "unknown"] = "unknown"
    variation_deg: float | None = bounded(None, -180, 180)
    #: A TI radar's .cfg file, and the port to send it to.
    radar_cfg: str | None = None
    command_port: str | None = None
    #: The address of a DCA1000 that is to be started, as udp://HOST:PORT.
    card_port: str | None = None

    def __post_init__(self) -> None:
        if ":" not in self.decoder:
            object.__setattr__(self, "decoder", self.decoder.lower())
        if self.command_port and not (self.radar_cfg or "cfg" in self.options):
            raise InputError("command_port needs radar_cfg")


@dataclass(frozen=True)
class OutputSettings:
    """Where advice goes, besides standard output. It may share an input's port."""

    port: str
    format: Literal["native", "jsonl", "mavlink"] = "native"
    baud: int | None = bounded(None, 50, 50_000_000)
    #: The MAVLink system to speak for, where no autopilot is read on the same port.
    system: int = bounded(1, 1, 254)

    def __post_init__(self) -> None:
        if self.port == "-" or self.port.startswith("file://"):
            raise InputError("port cannot be a file; redirect standard output instead")


@dataclass(frozen=True)
class Fixed:
    """A position or heading that is known and does not change."""

    lat_deg: float | None = bounded(None, -89.9, 89.9)
    lon_deg: float | None = bounded(None, -180, 180)
    alt_m: float | None = bounded(None, -500, 20_000)
    heading_deg: float | None = bounded(None, -360, 360)

    def __post_init__(self) -> None:
        if (self.lat_deg is None) != (self.lon_deg is None):
            raise InputError("lat_deg and lon_deg must be given together")


@dataclass(frozen=True)
class Own(Fixed):
    #: A radar that stands still, at a place that need not be known.
    stationary: bool = False

    @property
    def flies(self) -> bool:
        return not self.stationary and self.lat_deg is None


@dataclass(frozen=True)
class TargetSettings(Fixed):
    """`alt_m` is the water level, zero if not given."""

    max_length_m: float | None = bounded(None, 0.01, 500)


@dataclass(frozen=True)
class Designation:
    """Which return is the boat. Every condition that is given must hold."""

    range_m: tuple[float, float] | None = bounded(None, 0, 1e6)
    #: Latitude and longitude of where the boat was seen.
    position_deg: tuple[float, float] | None = bounded(None, -180, 180)
    #: Only where the antenna's boresight meets the water.
    boresight: bool = False
    mmsi: int | None = bounded(None, 1, 2**30)

    def __post_init__(self) -> None:
        if self.range_m and self.range_m[0] >= self.range_m[1]:
            raise InputError("range_m must be [nearest, farthest]")
        if self.position_deg and abs(self.position_deg[0]) > 89.9:
            raise InputError("position_deg must be [latitude, longitude]")


@dataclass(frozen=True)
class Antenna:
    """What the antenna's angles are measured from, and their values if nothing reports them."""

    frame: Literal["north", "body"] = "north"
    azimuth_deg: float | None = bounded(None, -360, 360)
    depression_deg: float | None = bounded(None, -90, 90)
    #: The MAVLink gimbal that carries it: 1 to 6 for an autopilot's mount, else its component.
    gimbal_id: int | None = bounded(None, 1, 255)
    #: What that gimbal's roll and pitch are measured from. Servo mounts misreport it.
    gimbal_angles: Literal["auto", "level", "body"] = "auto"
    #: Send each line's `antenna` to that gimbal's manager.
    point_gimbal: bool = False

    def __post_init__(self) -> None:
        if self.point_gimbal and self.gimbal_id is None:
            raise InputError("point_gimbal needs gimbal_id, so that no camera's gimbal is moved")


@dataclass(frozen=True)
class Log:
    """Limits on the flight log. No limit ever deletes a file."""

    #: Ten minutes of the paper's raw frames.
    rotate_mb: float = bounded(256.0, 0.01, 1e6)
    #: For all the logs in `log_dir` together.
    quota_mb: float | None = bounded(None, 0.01, 1e9)
    #: Disk space that samples leave free.
    reserve_mb: float = bounded(200.0, 0, 1e9)
    health_interval_s: float = bounded(10.0, 0.25, 3600)
    #: "profiles" logs a raw radar's frames as the profiles that were searched.
    frames: Literal["raw", "profiles"] = "raw"


@dataclass(frozen=True)
class TeamSettings:
    """Share looks with other aircraft, over the input whose decoder is `team`."""

    node: int = bounded(0, 1, 255)
    key_file: str | None = None
    #: Ports to send on, where that input's own does not reach every aircraft.
    send_to: tuple[str, ...] = ()
    #: Drawn afresh by every launch of the loop, and logged.
    launch: int = bounded(0, 0, 2**44 - 1)

    def __post_init__(self) -> None:
        if not self.node:
            raise InputError("node is missing; give each aircraft its own number")


@dataclass(frozen=True)
class Bench:
    """Take time from a rig's ticks on this port. Never for flight."""

    clock_port: str


@dataclass(frozen=True)
class Config:
    inputs: dict[str, Input] = field(default_factory=dict)
    outputs: dict[str, OutputSettings] = field(default_factory=dict)
    model: str | None = None
    log_dir: str = "logs"
    log: Log = field(default_factory=Log)
    radar: Radar = field(default_factory=Radar)
    antenna: Antenna = field(default_factory=Antenna)
    calibration: Calibration = field(default_factory=Calibration)
    own: Own = field(default_factory=Own)
    target: TargetSettings = field(default_factory=TargetSettings)
    designate: Designation = field(default_factory=Designation)
    belief: BeliefSettings = field(default_factory=BeliefSettings)
    planner: PlannerSettings = field(default_factory=PlannerSettings)
    survey: Survey | None = None
    team: TeamSettings | None = None
    bench: Bench | None = None

    @property
    def team_inputs(self) -> list[str]:
        return [name for name, source in self.inputs.items() if source.decoder == "team"]


def load_config(path: Path, *, needs_inputs: bool = True) -> Config:
    """Read a configuration. Files it names are taken in, so that a log of it stands alone."""
    config = parse(Config, read_toml(path), path)
    if needs_inputs and not config.inputs:
        raise InputError(f"{path}: there is no input; add a table such as [inputs.radar]")
    if len({settings.port for settings in config.inputs.values()}) < len(config.inputs):
        raise InputError(f"{path}: two inputs name the same port")
    if len(config.team_inputs) != (config.team is not None):
        raise InputError(f'{path}: [team] and one input with decoder = "team" go together')
    if config.survey and config.team:
        raise InputError(f"{path}: a team works on one boat; give [survey] or [team], not both")
    if config.survey and config.own.stationary and config.own.lat_deg is None:
        raise InputError(f"{path}: a survey must know where the radar is; set own.lat_deg")
    decoders = {settings.decoder for settings in config.inputs.values()}
    if config.antenna.point_gimbal and "mavlink" not in decoders:
        raise InputError(f'{path}: antenna.point_gimbal needs an input with decoder = "mavlink"')
    if (team := config.team) is not None:
        if not team.send_to and config.inputs[config.team_inputs[0]].port.startswith("udp://"):
            raise InputError(f"{path}: over UDP, list the other aircraft in team.send_to")
        team = dataclasses.replace(
            team, key_file=team.key_file and str(path.parent / team.key_file)
        )
    config = dataclasses.replace(
        config,
        team=team,
        inputs=with_radar_cfg(config.inputs, path.parent),
        planner=with_area(config.planner, path.parent),
        model=config.model and str(path.parent / config.model),
        log_dir=str(path.parent / config.log_dir),
    )
    return with_raw_radar(config)


def with_raw_radar(config: Config) -> Config:
    """The chirp in a raw radar's own settings replaces that in `[radar]`."""
    inputs, radar = dict(config.inputs), config.radar
    for name, source in config.inputs.items():
        if source.decoder not in RAW_DECODERS:
            continue
        with blaming(f"inputs.{name}"):
            found = radar_source(source.decoder, source.port, source.options)
            radar = with_waveform(radar, found.waveform)
        baud, recorded = source.baud, found.port.startswith("file://")
        if baud is None and recorded and "frame_interval_s" in found.waveform:
            # A recording plays at the pace at which it was made.
            bits = BITS_PER_BYTE * (found.frame_bytes or 0)
            baud = max(round(bits / radar.frame_interval_s), 50)
        inputs[name] = dataclasses.replace(
            source, port=found.port, options=found.options, baud=baud
        )
    return dataclasses.replace(config, inputs=inputs, radar=radar)


def with_radar_cfg(inputs: dict[str, Input], folder: Path) -> dict[str, Input]:
    """The same inputs, holding the text of any radar's .cfg among their options."""
    inputs = dict(inputs)
    for name, settings in inputs.items():
        if settings.radar_cfg is not None:
            options = settings.options | {"cfg": ti_cfg.read(folder / settings.radar_cfg)}
            inputs[name] = dataclasses.replace(settings, options=options, radar_cfg=None)
    return inputs


def with_area(planner: PlannerSettings, folder: Path) -> PlannerSettings:
    """The same settings, holding the content of their area file instead of its name."""
    if planner.area_file is None:
        return planner
    # Late, as it needs the `area` extra.
    from nextlook.onboard.planning.area_files import read_area

    return dataclasses.replace(planner, area=read_area(folder / planner.area_file), area_file=None)
