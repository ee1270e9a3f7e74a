"""What a recorded look would have been under more noise, or less."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.onboard.dsp.features import Returns, locate

CHIRPS = 16  # the paper's, whose mean power a profile is
# One bin of noise in five thousand passes this.
_ECHO_OVER_FLOOR = 2.2


def with_noise(returns: Returns, rise_db: Floats, rng: np.random.Generator) -> Returns:
    """Each floor is raised by that much, and each target found again. The echo's power is kept.

    A fall cannot uncover what the noise hid: it only lifts the bins that already show an echo.
    """
    power, floor = returns.over_floor.copy(), returns.floor.copy()
    (rows,), (lifted,) = (rise_db > 0.01).nonzero(), (rise_db < 0).nonzero()
    added = (10 ** (rise_db[rows, None] / 10) - 1).astype(np.float32)
    # The mean of |echo + noise|² over a burst: a scaled non-central chi-squared.
    degrees = 2 * CHIRPS
    power[rows] = rng.noncentral_chisquare(degrees, degrees * power[rows] / added) * added / degrees
    gain, weak = 10 ** (rise_db[lifted] / -10), power[lifted]
    power[lifted] += (gain[:, None] - 1) * np.maximum(weak - 1, 0) * holds_echo(weak)
    floor[lifted] /= gain
    found = locate(power, 1, 1, power.shape[1])
    return Returns(found.over_floor, found.floor * floor)


def holds_echo(over_floor: Floats) -> Bools:
    """The bins that clear the noise, and their neighbours."""
    return np.asarray(maximum_filter1d(over_floor > _ECHO_OVER_FLOOR, 3, axis=1))
