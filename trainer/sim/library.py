"""Turns the name of a boat into something that the simulated radar can look at."""

from dataclasses import dataclass

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.radar import Radar
from nextlook.trainer.sim.boats import DESIGNS, PointBoat
from nextlook.trainer.sim.target import Target


@dataclass(frozen=True)
class Boat:
    design: str = "cabin"
    length_m: float | None = None

    def __post_init__(self) -> None:
        if self.design not in DESIGNS:
            raise InputError(f"design {self.design!r} is not one of {', '.join(DESIGNS)}")

    @property
    def label(self) -> str:
        return self.design


def build_target(boat: Boat, radar: Radar, wave_height_m: float, hull: int) -> Target:
    return PointBoat(DESIGNS[boat.design], hull)
