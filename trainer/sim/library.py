"""Turns the name of a boat, or its mesh, into something that the simulated radar can look at."""

from dataclasses import dataclass, field

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.mesh.geometry.body import MeshSpec, load_body
from nextlook.trainer.sim.boats import DESIGNS, Design, PointBoat, find_design
from nextlook.trainer.sim.target import Target

# Each seed has its own block of generated boats' numbers.
_NUMBERS_PER_SEED = 10_000


@dataclass(frozen=True)
class Boat:
    """A built-in design made of point scatterers, unless a mesh is given."""

    design: str = "cabin"
    mesh: MeshSpec | None = None
    #: Builds the design to another length. A mesh has a `length_m` of its own.
    design_length_m: float | None = field(
        default=None, kw_only=True, metadata={"bounds": (0.5, 500)}
    )

    def __post_init__(self) -> None:
        if self.mesh and self.design_length_m:
            raise InputError("design_length_m is not for a mesh; give length_m in the mesh's table")
        self.plan()

    @property
    def label(self) -> str:
        return self.mesh.name if self.mesh else self.design

    @property
    def size_m(self) -> Floats:
        """Length, beam and height. A mesh is loaded to find them."""
        return load_body(self.mesh).mesh.size_m if self.mesh else PointBoat(self.plan()).size_m

    @property
    def true_length_m(self) -> float:
        return float(self.size_m[0]) if self.mesh else self.plan().length_m

    def plan(self) -> Design:
        design = find_design(self.design)
        if design is None:
            raise InputError(f"design {self.design!r} is not one of {', '.join(DESIGNS)}")
        return design.at_length(self.design_length_m) if self.design_length_m else design


def generated_boats(
    count: int, length_m: tuple[float, float], *, meshes: bool, seed: int = 0
) -> list[Boat]:
    """Unlike boats drawn at random, with lengths spread evenly in proportion over this span."""
    lengths_m = np.geomspace(*length_m, 2 * count + 1)[1::2].round(2).tolist()
    return [
        Boat(mesh=MeshSpec(f"generated-mesh-{number}", length_m=each_m))
        if meshes
        else Boat(f"generated-{number}", design_length_m=each_m)
        for number, each_m in enumerate(lengths_m, seed * _NUMBERS_PER_SEED)
    ]


def build_target(boat: Boat, radar: Radar, wave_height_m: float, hull: int) -> Target:
    if boat.mesh is None:
        return PointBoat(boat.plan(), hull)
    # Imported late: it needs the `sim` extra.
    from nextlook.trainer.sim.mesh_target import mesh_target

    return mesh_target(boat.mesh, radar, wave_height_m, hull)
