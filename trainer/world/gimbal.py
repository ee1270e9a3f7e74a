"""The simulated gimbal: late, and not quite where it says. Angles are azimuth + i·depression."""

import math

import numpy as np

from nextlook.onboard.base.angles import signed_deg
from nextlook.trainer.world.scenario import GimbalLimits


def turn_deg(from_deg: complex, to_deg: complex) -> complex:
    """The shorter way round."""
    return complex(signed_deg(to_deg.real - from_deg.real), to_deg.imag - from_deg.imag)


class SimulatedGimbal:
    def __init__(self, limits: GimbalLimits, start_deg: complex, rng: np.random.Generator) -> None:
        self._limits, self._rng = limits, rng
        self._start_s = 0.0
        self._start_deg = self.commanded_deg = start_deg
        self._bias_deg = complex(*rng.normal(0, limits.bias_deg, 2))

    def command(self, time_s: float, wanted_deg: complex) -> None:
        self._start_deg, self._start_s = self.angles_deg(time_s), time_s
        self.commanded_deg = wanted_deg

    def hold_on(self, time_s: float, true_deg: complex) -> None:
        """An operator or a camera has been keeping the true beam there."""
        self._start_s = time_s
        self._start_deg = self.commanded_deg = true_deg - self._bias_deg

    def angles_deg(self, time_s: float) -> complex:
        """It slews at its full rate, and closes the last of the gap as a first-order lag."""
        rate, lag_s = self._limits.slew_deg_per_s, self._limits.lag_s
        gap_deg = turn_deg(self._start_deg, self.commanded_deg)
        if not (size_deg := abs(gap_deg)):
            return self.commanded_deg
        elapsed_s = max(time_s - self._start_s, 0.0)
        slewing_s = min(max(size_deg / rate - lag_s, 0.0), elapsed_s)
        left_deg = (size_deg - rate * slewing_s) * math.exp((slewing_s - elapsed_s) / lag_s)
        return self.commanded_deg - gap_deg * left_deg / size_deg

    def beam_deg(self, time_s: float) -> tuple[complex, complex]:
        """Where the beam truly points, and where the encoders say that it does."""
        read_deg = self.angles_deg(time_s) + complex(
            *self._rng.normal(0, self._limits.jitter_deg, 2)
        )
        return read_deg + self._bias_deg, read_deg
