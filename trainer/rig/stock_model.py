"""A model of the built-in boats, for flights that come without one."""

from collections.abc import Sequence

from nextlook.onboard.datasets.look_sets import ProfileSet, profile_set
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import train
from nextlook.trainer.sim import data_sets
from nextlook.trainer.sim.library import Boat

LIBRARY = ("cabin", "dinghy", "launch", "launch-twin")
LOOKS = 1080

_HULLS = 6


def stock_model(designs: Sequence[str] = LIBRARY) -> Model:
    return train([stock_looks(designs)], Options())


def stock_looks(designs: Sequence[str] = LIBRARY) -> ProfileSet:
    """Simulated looks from the paper's radar, at hulls that no flight meets."""
    boats = [Boat(name) for name in designs]
    return profile_set(data_sets.simulate(boats, LOOKS, _HULLS, data_sets.FLOWN))
