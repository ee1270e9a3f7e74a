"""A model of the built-in boats, for flights that come without one."""

from collections.abc import Sequence

from nextlook.onboard.datasets.look_sets import ProfileSet, profile_set
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.fit.setting import Setting
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import train
from nextlook.trainer.sim.data_sets import FLOWN, Spread, simulate
from nextlook.trainer.sim.library import Boat

LIBRARY = ("cabin", "dinghy", "launch", "launch-twin")
LOOKS = 1080

_HULLS = 6
# What cross-validation chooses for these boats, without the wait.
_SETTING = Setting(components=32, covariance_deg=40.0, pooling=2.0)


def stock_model(designs: Sequence[str] = LIBRARY, spread: Spread = FLOWN) -> Model:
    return train([stock_looks(designs, spread)], Options(setting=_SETTING))


def stock_looks(designs: Sequence[str] = LIBRARY, spread: Spread = FLOWN) -> ProfileSet:
    """Simulated looks at hulls that no flight meets."""
    boats = [Boat(name) for name in designs]
    return profile_set(simulate(boats, LOOKS, _HULLS, spread))
