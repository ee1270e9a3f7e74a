"""The geometry between the simulated aircraft and a point on the water."""

import math

from nextlook.onboard.base.geo import bearing_deg, toward
from nextlook.trainer.sim.echo import View
from nextlook.trainer.world.gimbal import turn_deg
from nextlook.trainer.world.vehicles import State

_STEP_S = 0.01


def direction_deg(own: State, boat: State) -> complex:
    """The azimuth + i·depression of the boat."""
    offset_m = boat.position_m - own.position_m
    return complex(bearing_deg(offset_m), math.degrees(math.atan2(own.alt_m, abs(offset_m))))


def view_of(own: State, boat: State, beam_deg: complex) -> View:
    """Range is differentiated numerically, so that the loop's own formulas are not their judge."""
    before_m, range_m, after_m = (_range_m(own, boat, k * _STEP_S) for k in (-1, 0, 1))
    true_deg = direction_deg(own, boat)
    return View(
        (true_deg.real + 180 - boat.heading_deg) % 360,
        range_m,
        true_deg.imag,
        (after_m - before_m) / (2 * _STEP_S),
        (after_m - 2 * range_m + before_m) / _STEP_S**2,
        turn_deg(true_deg, beam_deg),
        ((own.velocity_mps - boat.velocity_mps) / toward(true_deg.real)).imag,
    )


def _range_m(own: State, boat: State, later_s: float) -> float:
    gained_mps = (boat.acceleration_mps2 - own.acceleration_mps2) * later_s
    moved_m = (boat.velocity_mps - own.velocity_mps + gained_mps / 2) * later_s
    ground_m = abs(boat.position_m - own.position_m + moved_m)
    return max(math.hypot(ground_m, own.alt_m + own.up_mps * later_s), 1e-3)
