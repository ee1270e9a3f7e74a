"""Where the antenna's gimbal points, from reports that may not say what they are measured from.

A stabilised gimbal gives its roll and pitch from the horizon. A servo mount gives the angles of
its servos, which are from the airframe, and ArduPilot flags them as level all the same. Both try
to hold the beam still and upright, so the reading under which they succeed is the true one.
"""

from dataclasses import dataclass

from nextlook.firmware_iface.samples import Gimbal
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import euler_deg, rotation
from nextlook.onboard.config import Antenna
from nextlook.onboard.tracking.compasses import Angles, Compasses
from nextlook.onboard.tracking.poses import History

# A gimbal may report as seldom as once a second, and miss one.
_MAX_AGE_S = 2.0
#: A multicopter can lean by 30° in this time.
ATTITUDE_MAX_AGE_S = 0.5
# Evidence needs an attitude from nearly the same moment: 4 Hz is the slowest that gives one.
_EVIDENCE_MAX_AGE_S = 0.13
# A working stabilised gimbal holds its roll to a tenth of this, and a beam meant for the water is
# not this far above the horizon. A smaller change of lean is lost in the beam's own movement.
_TELLING_DEG = 2.0
# Over a longer time, the depression toward a boat changes as much as the lean may.
_MAX_COMPARED_S = 10.0
# A verdict survives two misleading manoeuvres, and yields to the third.
_MAX_VOTES = 5
# One gimbal, heard both itself and through the autopilot, differs by less even as it slews.
_SAME_GIMBAL_DEG = 10.0
# An autopilot drives up to six mounts, and six more can speak for themselves.
_MAX_GIMBALS = 12


@dataclass(slots=True)
class Pointing:
    """The antenna's true azimuth and its depression below the horizon."""

    azimuth_deg: float
    depression_deg: float | None
    #: The angles come from the configuration, so the beam cannot follow advice.
    fixed: bool = False


def from_airframe(
    attitude: Angles, azimuth_deg: float, depression_deg: float, roll_deg: float = 0.0
) -> Angles:
    """The roll, elevation and true azimuth of a beam that is given in the airframe's axes."""
    return Angles(
        *euler_deg(rotation(*attitude) @ rotation(roll_deg, -depression_deg, azimuth_deg))
    )


class _Mount:
    """One gimbal's reports, and the votes on whether they are from the airframe."""

    def __init__(self) -> None:
        self.reports: History[Gimbal] = History()
        self.votes = 0
        #: The time of an earlier report, and its elevation if level and if from the airframe.
        self._earlier: tuple[float, float, float] | None = None

    def weigh(self, time_s: float, report: Gimbal, attitude: Angles) -> None:
        body = from_airframe(attitude, report.azimuth_deg, report.depression_deg, report.roll_deg)
        level_deg, votes = -report.depression_deg, self.votes
        if abs(report.roll_deg) > _TELLING_DEG:
            votes += _vote(report.roll_deg, body.roll_deg)
        if not votes and level_deg > _TELLING_DEG and body.pitch_deg < _TELLING_DEG / 2:
            votes = 1
        now = time_s, level_deg, body.pitch_deg
        if self._earlier is None or time_s - self._earlier[0] > _MAX_COMPARED_S:
            self._earlier = now
        if_level_deg, if_body_deg = level_deg - self._earlier[1], body.pitch_deg - self._earlier[2]
        if abs(if_level_deg - if_body_deg) > _TELLING_DEG:
            votes += 2 * _vote(if_level_deg, if_body_deg)
            self._earlier = now
        self.votes = max(-_MAX_VOTES, min(votes, _MAX_VOTES))


def _vote(if_level_deg: float, if_body_deg: float) -> int:
    """For the reading that leaves much the smaller angle: 1 for the airframe, −1 for level."""
    level, body = abs(if_level_deg), abs(if_body_deg)
    return 1 if level > 3 * body else -1 if body > 1.5 * level else 0


class Gimbals:
    """Gives the beam of the gimbal that the configuration names, or of the only one there is."""

    def __init__(self, antenna: Antenna, compasses: Compasses) -> None:
        #: Why the latest call of `beam` could not choose.
        self.fault: str | None = None
        self._antenna = antenna
        self._compasses = compasses
        self._mounts: dict[int, _Mount] = {}

    def add(self, time_s: float, report: Gimbal) -> None:
        if report.gimbal_id not in self._mounts:
            if len(self._mounts) == _MAX_GIMBALS and report.gimbal_id != self._antenna.gimbal_id:
                return
            self._mounts[report.gimbal_id] = _Mount()
        mount = self._mounts[report.gimbal_id]
        mount.reports.add(time_s, report)
        attitude = self._compasses.angles(time_s, _EVIDENCE_MAX_AGE_S)
        # A gimbal that knows where north is has sensors of its own.
        if attitude and report.azimuth_from == "nose":
            mount.weigh(time_s, report, attitude)

    def heard(self) -> dict[int, bool]:
        """Each gimbal's id, and whether its angles are taken to be from the airframe."""
        return {number: self._is_body(mount) for number, mount in sorted(self._mounts.items())}

    def beam(self, time_s: float) -> Pointing | None:
        wanted = self._antenna.gimbal_id
        beams = {
            number: beam
            for number, mount in sorted(self._mounts.items())
            if wanted in (None, number) and (beam := self._beam(mount, time_s))
        }
        self.fault = None
        if not beams:
            if wanted is not None and wanted not in self._mounts:
                others = f"; heard {_listed(self._mounts)}" if self._mounts else ""
                self.fault = f"gimbal {wanted} does not report{others}"
            return None
        first, *rest = beams.values()
        if any(_apart_deg(first, each) > _SAME_GIMBAL_DEG for each in rest):
            self.fault = f"gimbals {_listed(beams)} report; set antenna.gimbal_id"
            return None
        return first

    def _is_body(self, mount: _Mount) -> bool:
        told = self._antenna.gimbal_angles
        return mount.votes > 0 if told == "auto" else told == "body"

    def _beam(self, mount: _Mount, time_s: float) -> Pointing | None:
        """Between two reports, the beam moves steadily over the earth, not the airframe."""
        found = mount.reports.between(time_s, _MAX_AGE_S)
        if found is None:
            return None
        first, last = (self._over_earth(mount, *each) for each in found[:2])
        if first is None or last is None:
            return None
        azimuth_deg = first[0] + found[2] * signed_deg(last[0] - first[0])
        return Pointing(azimuth_deg % 360, first[1] + found[2] * (last[1] - first[1]))

    def _over_earth(
        self, mount: _Mount, time_s: float, report: Gimbal
    ) -> tuple[float, float] | None:
        if report.azimuth_from == "north":
            return report.azimuth_deg, report.depression_deg
        if (attitude := self._compasses.angles(time_s, ATTITUDE_MAX_AGE_S)) is None:
            return None
        if not self._is_body(mount):
            return report.azimuth_deg + attitude.heading_deg, report.depression_deg
        beam = from_airframe(attitude, report.azimuth_deg, report.depression_deg)
        return beam.heading_deg, -beam.pitch_deg


def _apart_deg(first: Pointing, second: Pointing) -> float:
    down_deg = (first.depression_deg or 0.0) - (second.depression_deg or 0.0)
    return abs(complex(signed_deg(first.azimuth_deg - second.azimuth_deg), down_deg))


def _listed(by_number: dict[int, _Mount] | dict[int, Pointing]) -> str:
    return ", ".join(map(str, sorted(by_number)))
