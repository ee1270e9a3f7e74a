"""What a recorded look would have been under more noise."""

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.dsp.features import Returns, locate

_DEGREES = 2 * 16  # of freedom, in the mean power of the paper's sixteen chirps


def with_noise(returns: Returns, rise_db: Floats, rng: np.random.Generator) -> Returns:
    """Each floor is raised by that much, and each target found again."""
    power, (rows,) = returns.over_floor.copy(), rise_db.nonzero()
    added = (10 ** (rise_db[rows, None] / 10) - 1).astype(np.float32)
    # The mean of |echo + noise|² over a burst: a scaled non-central chi-squared.
    power[rows] = (
        rng.noncentral_chisquare(_DEGREES, _DEGREES * power[rows] / added) * added / _DEGREES
    )
    found = locate(power, 1, 1)
    return Returns(found.over_floor, found.floor * returns.floor)
