"""Joins poses to a radar frame: where the radar was and pointed, and what the boat reports."""

import dataclasses
from dataclasses import dataclass

from nextlook.firmware_iface.samples import (
    Attitude,
    Gimbal,
    Position,
    RadarFrame,
    Sample,
    Vessel,
    VesselFacts,
)
from nextlook.onboard.base.geo import Place, euler_deg, rotation
from nextlook.onboard.config import Config, Fixed, Input
from nextlook.onboard.tracking.poses import History, Motion, Poses
from nextlook.onboard.tracking.vessels import AIS_MATCH_M, REPORT_MAX_AGE_S, AisPicture

# A 1 Hz receiver may miss one fix. An aircraft goes too far in more time than that.
_OWN_MAX_AGE_S = 2.0
_OWN_ATTITUDE_MAX_AGE_S = 0.5


@dataclass(slots=True)
class Pointing:
    """The antenna's true azimuth and its depression below the horizon."""

    azimuth_deg: float
    depression_deg: float | None


@dataclass(slots=True)
class BoatReport:
    """What the boat says about itself."""

    motion: Motion | None = None
    heading_deg: float | None = None
    heading_age_s: float = 0.0
    mmsi: int | None = None


def _fixed_motion(fixed: Fixed, time_s: float) -> Motion | None:
    if fixed.lat_deg is None or fixed.lon_deg is None:
        return None
    return Motion(time_s, Place(fixed.lat_deg, fixed.lon_deg), fixed.alt_m, 0j)


class Navigation:
    def __init__(self, config: Config) -> None:
        #: Per role, why its latest heading could not be used.
        self.heading_faults: dict[str, str] = {}
        #: False for a stationary radar whose place is not known.
        self.located = config.own.lat_deg is not None or not config.own.stationary
        self._config = config
        self._lag_s = config.calibration.pose_lag_s
        self._poses = {"own": Poses(), "target": Poses()}
        self._gimbal: History[Gimbal] = History()
        self.ais = AisPicture()

    def add(self, source: Input, time_s: float, sample: Sample) -> None:
        """Samples that are no kind of pose are passed over."""
        true_s = time_s - self._lag_s if source.role == "own" else time_s
        if type(sample) is Position:
            self._poses[source.role].add_fix(true_s, sample)
        elif type(sample) is Attitude:
            if attitude := self._true_attitude(source, sample):
                self._poses[source.role].add_attitude(true_s, attitude)
        elif isinstance(sample, Gimbal):
            self._gimbal.add(true_s, sample)
        elif isinstance(sample, Vessel):
            self.ais.add_report(time_s, sample)
        elif isinstance(sample, VesselFacts):
            self.ais.add_facts(sample)

    def warnings(self, time_s: float) -> list[str]:
        """What the pilot must be told first, in plain words."""
        return []

    def faults(self) -> list[str]:
        """Why headings that do arrive are not used."""
        frozen = [role for role, poses in self._poses.items() if poses.compass.frozen]
        return [*self.heading_faults.values(), *(f"{role} heading is frozen" for role in frozen)]

    def own(self, time_s: float) -> Motion | None:
        """The radar's motion at `time_s`; None if it is stale or its velocity unknown."""
        own = self._config.own
        if not self.located:
            return Motion(time_s, Place(0.0, 0.0), own.alt_m, 0j)
        motion = _fixed_motion(own, time_s) or self._poses["own"].motion(time_s, _OWN_MAX_AGE_S)
        return None if motion is None or motion.velocity_mps is None else motion.at(time_s)

    def pointing(self, frame: RadarFrame, time_s: float) -> Pointing | None:
        """From the frame, else from a gimbal, else from the configuration."""
        antenna, calibration = self._config.antenna, self._config.calibration
        azimuth_deg, depression_deg = frame.azimuth_deg, frame.depression_deg
        relative_to: str = antenna.frame
        if azimuth_deg is None and (found := self._gimbal.nearest(time_s, _OWN_MAX_AGE_S)):
            azimuth_deg, depression_deg = found[1].azimuth_deg, found[1].depression_deg
            relative_to = found[1].azimuth_from
        elif azimuth_deg is None:
            azimuth_deg, depression_deg = antenna.azimuth_deg, antenna.depression_deg
        if azimuth_deg is None:
            return None
        azimuth_deg += calibration.azimuth_offset_deg
        if depression_deg is not None:
            depression_deg += calibration.depression_offset_deg
        if relative_to == "north":
            return Pointing(azimuth_deg % 360, depression_deg)

        attitude = self._own_attitude(time_s)
        if attitude is None:
            return None
        if relative_to == "nose":
            return Pointing((azimuth_deg + attitude[2]) % 360, depression_deg)
        beam = rotation(*attitude) @ rotation(0, -(depression_deg or 0.0), azimuth_deg)
        _, elevation_deg, azimuth_deg = euler_deg(beam)
        return Pointing(azimuth_deg, None if depression_deg is None else -elevation_deg)

    def report(self, time_s: float, mmsi: int | None, tracked: Place | None) -> BoatReport:
        """From the configuration, else from a `target` input, else from AIS."""
        fixed, poses = self._config.target, self._poses["target"]
        report = self._ais_report(time_s, mmsi, tracked)
        motion = _fixed_motion(fixed, time_s) or poses.motion(time_s, REPORT_MAX_AGE_S)
        report.motion = (motion or report.motion) if self.located else None
        heading = poses.heading(time_s, self._config.radar.burst_s, REPORT_MAX_AGE_S)
        if fixed.heading_deg is not None:
            heading = fixed.heading_deg, 0.0
        if heading and (report.heading_deg is None or heading[1] <= report.heading_age_s):
            report.heading_deg, report.heading_age_s = heading
        return report

    def _ais_report(self, time_s: float, mmsi: int | None, tracked: Place | None) -> BoatReport:
        if mmsi is not None:
            found = [self.ais.vessel(mmsi, time_s)]
        else:
            found = [*self.ais.near(tracked, AIS_MATCH_M, time_s)] if tracked else []
        if len(found) != 1 or (vessel := found[0]) is None:
            return BoatReport()
        return BoatReport(vessel.motion, vessel.heading_deg, vessel.age_s, vessel.mmsi)

    def _own_attitude(self, time_s: float) -> tuple[float, float, float] | None:
        if self._config.own.heading_deg is not None:
            return 0.0, 0.0, self._config.own.heading_deg
        found = self._poses["own"].attitudes.nearest(time_s, _OWN_ATTITUDE_MAX_AGE_S)
        return found and _angles_deg(found[1])

    def _true_attitude(self, source: Input, attitude: Attitude) -> Attitude | None:
        """The vehicle's attitude from true north, or None: magnetic is never taken for true."""
        if attitude.heading_deg is None:
            return None
        reference = (
            source.heading_ref if attitude.heading_ref == "unknown" else attitude.heading_ref
        )
        if reference == "magnetic" and source.variation_deg is not None:
            heading_deg = attitude.heading_deg + source.variation_deg
            attitude = dataclasses.replace(attitude, heading_deg=heading_deg)
        elif reference != "true":
            missing = "variation_deg" if reference == "magnetic" else "heading_ref"
            self.heading_faults[source.role] = f"{source.role} heading is not used: set {missing}"
            return None
        if self.heading_faults:
            self.heading_faults.pop(source.role, None)
        if source.mount_deg != (0.0, 0.0, 0.0):
            vehicle = rotation(*_angles_deg(attitude)) @ rotation(*source.mount_deg).T
            roll_deg, pitch_deg, heading_deg = euler_deg(vehicle)
            return Attitude(roll_deg=roll_deg, pitch_deg=pitch_deg, heading_deg=heading_deg)
        return attitude


def _angles_deg(attitude: Attitude) -> tuple[float, float, float]:
    return attitude.roll_deg or 0.0, attitude.pitch_deg or 0.0, attitude.heading_deg or 0.0
