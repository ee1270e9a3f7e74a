"""How the simulated aircraft and boat move. Vectors are north + i·east, in metres."""

import math
from dataclasses import dataclass, replace

from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place, toward
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay

#: What positions are measured from, unless the scenario says.
ORIGIN = Place(*BoatUnderWay.position_deg)

_OVER_THE_HORIZON_M = 5e4 + 0j
# A multirotor's usual limit when it flies by itself.
_YAW_DEG_PER_S = 60.0


@dataclass(slots=True)
class State:
    position_m: complex
    velocity_mps: complex
    heading_deg: float
    alt_m: float = 0.0
    up_mps: float = 0.0
    acceleration_mps2: complex = 0j
    origin: Place = ORIGIN

    @property
    def place(self) -> Place:
        return self.origin.moved(self.position_m)


def boat_state(boat: BoatUnderWay, time_s: float, origin: Place = ORIGIN) -> State:
    """Along a straight line, an arc for as long as it turns, and a straight line again."""
    turning_s = min(max(time_s - boat.turn_at_s, 0.0), boat.turn_for_s)
    heading_deg = boat.heading_deg + boat.turn_deg_per_s * turning_s
    first_mps, velocity_mps = (
        toward(each, boat.speed_mps) for each in (boat.heading_deg, heading_deg)
    )
    turn = 1j * math.radians(boat.turn_deg_per_s)
    before_s = min(time_s, boat.turn_at_s)
    arc_m = (velocity_mps - first_mps) / turn if turn else first_mps * turning_s
    position_m = complex(*boat.offset_m) + first_mps * before_s + arc_m
    position_m += velocity_mps * (time_s - before_s - turning_s)
    if not boat.present_s[0] <= time_s <= boat.present_s[1]:
        position_m = _OVER_THE_HORIZON_M
    acceleration_mps2 = velocity_mps * turn * (0 < turning_s < boat.turn_for_s)
    return State(position_m, velocity_mps, heading_deg % 360, 0.0, 0.0, acceleration_mps2, origin)


class Drone:
    """Flies toward a waypoint with limited speed and acceleration, and stops on it.

    Its altitudes are true heights over the water.
    """

    def __init__(self, aircraft: Aircraft, origin: Place = ORIGIN, heading_deg: float = 0) -> None:
        self._limits = aircraft
        self._start_s = 0.0
        start_m = toward(aircraft.bearing_deg, aircraft.range_m)
        self._start = State(start_m, 0j, heading_deg, aircraft.alt_m, origin=origin)
        self.waypoint_m = self._start.position_m
        self.waypoint_alt_m = aircraft.alt_m
        self.wanted_heading_deg = heading_deg
        self._yaw_deg_per_s = 0.0

    def state(self, time_s: float) -> State:
        start, elapsed_s = self._start, time_s - self._start_s
        gained_mps = start.acceleration_mps2 * elapsed_s
        return State(
            start.position_m + (start.velocity_mps + gained_mps / 2) * elapsed_s,
            start.velocity_mps + gained_mps,
            (start.heading_deg + self._yaw_deg_per_s * elapsed_s) % 360,
            start.alt_m + start.up_mps * elapsed_s,
            start.up_mps,
            start.acceleration_mps2,
            start.origin,
        )

    def steer(self, time_s: float, interval_s: float) -> None:
        """Choose the acceleration to hold for the next `interval_s`."""
        now, limit_mps2 = self.state(time_s), self._limits.acceleration_mps2
        to_go_m = self.waypoint_m - now.position_m
        distance_m = max(abs(to_go_m), 1e-9)
        braking_mps = min(math.sqrt(limit_mps2 * distance_m), distance_m / (2 * interval_s))
        wanted_mps = to_go_m / distance_m * min(self._limits.speed_mps, braking_mps)
        acceleration_mps2 = (wanted_mps - now.velocity_mps) / interval_s
        acceleration_mps2 /= max(abs(acceleration_mps2) / limit_mps2, 1)
        climb_mps = self._limits.climb_mps
        up_mps = max(min((self.waypoint_alt_m - now.alt_m) / interval_s, climb_mps), -climb_mps)
        yaw_deg_per_s = signed_deg(self.wanted_heading_deg - now.heading_deg) / interval_s
        self._yaw_deg_per_s = max(min(yaw_deg_per_s, _YAW_DEG_PER_S), -_YAW_DEG_PER_S)
        self._start_s = time_s
        self._start = replace(now, up_mps=up_mps, acceleration_mps2=acceleration_mps2)
