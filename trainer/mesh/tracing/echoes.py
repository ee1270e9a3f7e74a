"""What tracing yields."""

from typing import NamedTuple

import numpy as np

from nextlook.onboard.base.arrays import Complexes, Floats


class Echoes(NamedTuple):
    """One row for each lit patch or piece of edge, with three corners each."""

    #: Rows × 3 corners × xyz: where a point that gave the same delay and Doppler would be.
    position_m: Floats
    #: Rows × 3 corners, with the carrier's phase. The squared magnitude of a sum is in m².
    amplitude_m: Complexes
    #: The mean power that roughness scatters with random phase.
    diffuse_m2: Floats

    @classmethod
    def empty(cls, rows: int) -> "Echoes":
        return cls(np.empty((rows, 3, 3)), np.empty((rows, 3), complex), np.empty(rows))

    def head(self, rows: int) -> "Echoes":
        return Echoes(self.position_m[:rows], self.amplitude_m[:rows], self.diffuse_m2[:rows])

    def rcs_m2(self) -> float:
        return float(abs(self.amplitude_m.sum()) ** 2 + self.diffuse_m2.sum())
