"""Turns the name of a boat, or its mesh, into something that the simulated radar can look at."""

from dataclasses import dataclass

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.mesh.geometry.body import MeshSpec
from nextlook.trainer.sim.boats import DESIGNS, PointBoat
from nextlook.trainer.sim.target import Target


@dataclass(frozen=True)
class Boat:
    """A built-in design made of point scatterers, unless a mesh is given."""

    design: str = "cabin"
    mesh: MeshSpec | None = None

    def __post_init__(self) -> None:
        if self.design not in DESIGNS:
            raise InputError(f"design {self.design!r} is not one of {', '.join(DESIGNS)}")

    @property
    def label(self) -> str:
        return self.mesh.name if self.mesh else self.design


def build_target(boat: Boat, radar: Radar, wave_height_m: float, hull: int) -> Target:
    if boat.mesh is None:
        return PointBoat(DESIGNS[boat.design], hull)
    # Imported late: it needs the `sim` extra.
    from nextlook.trainer.sim.mesh_target import mesh_target

    return mesh_target(boat.mesh, radar, wave_height_m, hull)
