"""Joins poses to a radar frame: where the radar was and pointed, and what the boat reports."""

import dataclasses
import math
from dataclasses import dataclass

from nextlook.firmware_iface.samples import (
    Attitude,
    FixState,
    Gimbal,
    Position,
    RadarFrame,
    Sample,
    Vessel,
    VesselFacts,
)
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place, bearing_deg, euler_deg, rotation
from nextlook.onboard.config import Config, Fixed, Input
from nextlook.onboard.tracking.compasses import Angles, Compasses
from nextlook.onboard.tracking.gimbals import ATTITUDE_MAX_AGE_S, Gimbals, from_airframe
from nextlook.onboard.tracking.gimbals import Pointing as Pointing
from nextlook.onboard.tracking.poses import Fixes, Motion
from nextlook.onboard.tracking.vessels import AIS_MATCH_M, REPORT_MAX_AGE_S, AisPicture

# A 1 Hz receiver may miss one fix. An aircraft goes too far in more time than that.
_OWN_MAX_AGE_S = 2.0
#: An autopilot's attitude at less than this cannot place a 1° beam in a brisk turn.
MIN_ATTITUDE_HZ = 8.0
# The rate is counted over this long, in which a slow stream has been asked for again.
_RATE_SPAN_S = 4.0
# Faster than this, a boat is not going astern or drifting, and heads within 15° of its course.
_AHEAD_MPS = 2.5
_LEEWAY_DEG = 15.0
# The NMEA sentences of a magnetic compass, which a gyro or a GNSS compass beats.
_MAGNETIC_SENTENCES = ("HDG", "HDM")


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


class _RateMeter:
    """How often something came, in the latest whole span."""

    def __init__(self) -> None:
        self.rate_hz = math.inf
        self._start_s = -math.inf
        self._count = 0

    def add(self, time_s: float) -> None:
        self._count += 1
        if (elapsed_s := time_s - self._start_s) >= _RATE_SPAN_S:
            # After a break in the stream, there is no rate to speak of.
            self.rate_hz = self._count / elapsed_s if elapsed_s < 2 * _RATE_SPAN_S else math.inf
            self._start_s, self._count = time_s, 0


class Navigation:
    """Remembers the last seconds of every pose input, and answers for any moment among them.

    Samples may come in any order. An answer is None where the poses are stale, disowned by their
    device or in doubt: nothing is guessed. `faults` and `warnings` then say why.
    """

    def __init__(self, config: Config) -> None:
        #: False for a stationary radar whose place is not known.
        self.located = config.own.lat_deg is not None or not config.own.stationary
        self._config = config
        self._lag_s = config.calibration.pose_lag_s
        self._fixes = {"own": Fixes(), "target": Fixes()}
        self._compasses = {"own": Compasses(), "target": Compasses()}
        self.gimbals = Gimbals(config.antenna, self._compasses["own"])
        self.ais = AisPicture()
        #: By role and port, the latest word of each navigator that has had trouble.
        self._states: dict[tuple[str, str], FixState] = {}
        #: By role, when a heading could last not be used, and why.
        self._unused: dict[str, tuple[float, str]] = {}
        self._attitude_rate = _RateMeter()
        self._mirrored = False

    def add(self, source: Input, time_s: float, sample: Sample) -> None:
        """Samples that are no kind of pose are passed over."""
        true_s = time_s - self._lag_s if source.role == "own" else time_s
        if type(sample) is Position:
            state = self._states.get((source.role, source.port)) if self._states else None
            if state is None or state.usable:
                self._fixes[source.role].add(true_s, sample)
        elif type(sample) is Attitude:
            self._add_attitude(source, true_s, sample)
        elif isinstance(sample, Gimbal) and source.role == "own":
            self.gimbals.add(true_s, sample)
        elif isinstance(sample, Vessel):
            self.ais.add_report(time_s, sample)
        elif isinstance(sample, VesselFacts):
            self.ais.add_facts(sample)
        elif isinstance(sample, FixState):
            self._states[source.role, source.port] = sample
            if not sample.usable:
                self._fixes[source.role] = Fixes()

    def warnings(self, time_s: float) -> list[str]:
        """What the pilot must be told first, in plain words."""
        states = [state for (role, _), state in self._states.items() if role == "own"]
        told = [state.trouble for state in states if state.trouble]
        return told or (["the aircraft's position is frozen"] if self._fixes["own"].frozen else [])

    def faults(self) -> list[str]:
        """Why poses that do arrive are not used, or not good."""
        faults = [self.gimbals.fault] if self.gimbals.fault else []
        for role, (time_s, cause) in self._unused.items():
            if not self._compasses[role].heard_about(time_s):
                faults.append(f"{role} heading is not used: {cause}")
        for role, compasses in self._compasses.items():
            faults += compasses.faults(role)
        if self._mirrored:
            faults.append(
                "target heading is not used: it is a yaw from east, or the sensor is turned"
            )
        if (rate_hz := self._attitude_rate.rate_hz) < MIN_ATTITUDE_HZ:
            faults.append(
                f"the autopilot's attitude rate is too low: {rate_hz:.0f} Hz, "
                f"of {MIN_ATTITUDE_HZ:.0f} Hz needed"
            )
        return faults

    def own(self, time_s: float) -> Motion | None:
        """The radar's motion at `time_s`; None if it is stale or its velocity unknown."""
        own = self._config.own
        if not self.located:
            return Motion(time_s, Place(0.0, 0.0), own.alt_m, 0j)
        motion = _fixed_motion(own, time_s) or self._fixes["own"].motion(time_s, _OWN_MAX_AGE_S)
        return None if motion is None or motion.velocity_mps is None else motion.at(time_s)

    def pointing(self, frame: RadarFrame, time_s: float) -> Pointing | None:
        """From the frame, else the named gimbal, else the configuration, else the only gimbal."""
        antenna, calibration = self._config.antenna, self._config.calibration
        azimuth_deg, depression_deg = frame.azimuth_deg, frame.depression_deg
        relative_to, fixed = antenna.frame, False
        if azimuth_deg is None and antenna.gimbal_id is None and antenna.azimuth_deg is not None:
            azimuth_deg, depression_deg, fixed = antenna.azimuth_deg, antenna.depression_deg, True
        elif azimuth_deg is None:
            if (beam := self.gimbals.beam(time_s)) is None:
                return None
            azimuth_deg, depression_deg, relative_to = (
                beam.azimuth_deg,
                beam.depression_deg,
                "north",
            )
        azimuth_deg += calibration.azimuth_offset_deg
        if depression_deg is not None:
            depression_deg += calibration.depression_offset_deg
        if relative_to == "north":
            return Pointing(azimuth_deg % 360, depression_deg, fixed)

        if (heading_deg := self._config.own.heading_deg) is not None:
            return Pointing((azimuth_deg + heading_deg) % 360, depression_deg, fixed)
        if (attitude := self._compasses["own"].angles(time_s, ATTITUDE_MAX_AGE_S)) is None:
            return None
        _, elevation_deg, azimuth_deg = from_airframe(attitude, azimuth_deg, depression_deg or 0.0)
        return Pointing(azimuth_deg, None if depression_deg is None else -elevation_deg, fixed)

    def report(self, time_s: float, mmsi: int | None, tracked: Place | None) -> BoatReport:
        """From the configuration, else from a `target` input, else from AIS."""
        fixed, burst_s = self._config.target, self._config.radar.burst_s
        report = self._ais_report(time_s, mmsi, tracked)
        motion = _fixed_motion(fixed, time_s) or self._fixes["target"].motion(
            time_s, REPORT_MAX_AGE_S
        )
        report.motion = (motion or report.motion) if self.located else None
        heading = self._compasses["target"].heading(time_s, burst_s, REPORT_MAX_AGE_S)
        if heading and motion:
            self._check_sense(heading[0], motion.velocity_mps or 0j)
        if self._mirrored:
            heading = None
        if fixed.heading_deg is not None:
            heading = fixed.heading_deg, 0.0
        if heading and (report.heading_deg is None or heading[1] <= report.heading_age_s):
            report.heading_deg, report.heading_age_s = heading
        return report

    def _check_sense(self, heading_deg: float, velocity_mps: complex) -> None:
        """An east-north-up yaw is 90° less the heading, which shows on most courses."""
        if abs(velocity_mps) > _AHEAD_MPS:
            course_deg = bearing_deg(velocity_mps)
            if_heading_deg = abs(signed_deg(heading_deg - course_deg))
            if_yaw_deg = abs(signed_deg(90 - heading_deg - course_deg))
            nearer_deg, farther_deg = sorted((if_heading_deg, if_yaw_deg))
            if nearer_deg < _LEEWAY_DEG and farther_deg > 3 * _LEEWAY_DEG:
                self._mirrored = if_yaw_deg < if_heading_deg

    def _ais_report(self, time_s: float, mmsi: int | None, tracked: Place | None) -> BoatReport:
        if mmsi is not None:
            found = [self.ais.vessel(mmsi, time_s)]
        else:
            found = [*self.ais.near(tracked, AIS_MATCH_M, time_s)] if tracked else []
        if len(found) != 1 or (vessel := found[0]) is None:
            return BoatReport()
        return BoatReport(vessel.motion, vessel.heading_deg, vessel.age_s, vessel.mmsi)

    def _add_attitude(self, source: Input, time_s: float, sample: Attitude) -> None:
        if source.decoder == "mavlink" and source.role == "own":
            self._attitude_rate.add(time_s)
        if (attitude := self._true_attitude(source, time_s, sample)) is None:
            return
        compasses = self._compasses[source.role]
        if not compasses.knows(source.port, attitude):
            compasses.admit(source.port, attitude, *self._standing(source, sample))
        compasses.add(source.port, time_s, attitude)

    def _standing(self, source: Input, sample: Attitude) -> tuple[str, int]:
        """A compass's name and rank: those with lean first, then true ones, then file order."""
        inputs = self._config.inputs
        names = [name for name, each in inputs.items() if each.port == source.port]
        place = list(inputs).index(names[0]) if names else 0
        flat = source.role == "own" and sample.pitch_deg is None
        magnetic = sample.heading_ref == "magnetic" or (sample.source or "").endswith(
            _MAGNETIC_SENTENCES
        )
        name = " ".join(filter(None, (*names, sample.source))) or source.port
        return name, (2 * flat + magnetic) * (len(inputs) + 1) + place

    def _true_attitude(self, source: Input, time_s: float, attitude: Attitude) -> Attitude | None:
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
            self._unused[source.role] = time_s, f"set {missing}"
            return None
        if source.mount_deg != (0.0, 0.0, 0.0):
            vehicle = rotation(*Angles.of(attitude)) @ rotation(*source.mount_deg).T
            return Attitude(None, *euler_deg(vehicle), source=attitude.source)
        return attitude
