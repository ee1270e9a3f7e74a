"""What the aircraft believes of its own place, which is never quite the truth."""

import math

import numpy as np

from nextlook.trainer.world.scenario import Scenario
from nextlook.trainer.world.vehicles import State

# A single-frequency receiver's altitude is this far off on an ordinary day.
_ALT_BIAS_SIGMA_M = 5.0
# A fix wanders as the satellites move. An autopilot's filtered velocity errs for less long.
_WANDER_S = 60.0
_VELOCITY_WANDER_S = 2.0
_VELOCITY_SIGMA_MPS_PER_M = 0.04


class GpsErrors:
    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        aircraft, self._rng = scenario.aircraft, rng
        drawn_m = rng.normal(0, _ALT_BIAS_SIGMA_M)
        self._level_m = scenario.water_m + (
            drawn_m if aircraft.alt_bias_m is None else aircraft.alt_bias_m
        )
        self._sigma_m = aircraft.gps_noise_m
        self._time_s = 0.0
        # North, east and up, then northward and eastward speed, in standard deviations.
        self._errors: list[float] = rng.standard_normal(5).tolist()

    @property
    def water_reads_m(self) -> float:
        """The altitude that the aircraft would now show on the water."""
        return self._level_m + self._sigma_m * self._errors[2]

    def believed(self, time_s: float, true: State) -> State:
        """Each error is a Gauss–Markov process. Altitude becomes that above sea level."""
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        kept = [math.exp(-elapsed_s / _WANDER_S)] * 3 + [
            math.exp(-elapsed_s / _VELOCITY_WANDER_S)
        ] * 2
        north, east, _, north_speed, east_speed = self._errors = [
            k * old + math.sqrt(1 - k * k) * new
            for k, old, new in zip(
                kept, self._errors, self._rng.standard_normal(5).tolist(), strict=True
            )
        ]
        sigma_mps = _VELOCITY_SIGMA_MPS_PER_M * self._sigma_m
        return State(
            true.position_m + self._sigma_m * complex(north, east),
            true.velocity_mps + sigma_mps * complex(north_speed, east_speed),
            true.heading_deg,
            true.alt_m + self.water_reads_m,
            true.up_mps,
            true.acceleration_mps2,
            true.origin,
        )
