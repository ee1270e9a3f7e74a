"""From a user's description of a mesh to a body in metres, afloat and with materials."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.settings import bounded
from nextlook.trainer.mesh.geometry.airframes import AIRFRAMES
from nextlook.trainer.mesh.geometry.boats import AFLOAT
from nextlook.trainer.mesh.geometry.generated import generated_boat
from nextlook.trainer.mesh.geometry.materials import reflectivities
from nextlook.trainer.mesh.geometry.mesh import Mesh, area_vectors_m2, assemble
from nextlook.trainer.mesh.geometry.placing import (
    LARGEST_M,
    SMALLEST_M,
    Axis,
    Conventions,
    Unit,
    placed,
)
from nextlook.trainer.mesh.geometry.shapes import box
from nextlook.trainer.mesh.geometry.slicy import slicy

BUILT_IN: dict[str, Callable[[], Mesh]] = {
    **AFLOAT,
    **{name: airframe.mesh for name, airframe in AIRFRAMES.items()},
    "slicy": slicy,
}
_GENERATED = re.compile(r"generated-mesh-(\d{1,15})")
_GENERATED_LENGTH_M = 10.0


@dataclass(frozen=True)
class MeshSpec:
    """A mesh and how to understand it."""

    #: A file, or a name in BUILT_IN.
    mesh: str
    #: The class name; by default the file's, without its suffix.
    name: str = ""
    #: Scales the mesh to this length from bow to stern.
    length_m: float | None = bounded(None, SMALLEST_M, LARGEST_M)
    #: The file's axes: by default its format's, or else z and x. Built-in meshes know their own.
    up: Axis | None = None
    forward: Axis | None = None
    #: By default everything floats except the airframes and Slicy.
    afloat: bool | None = None
    #: Above the lowest point; by default 5% of the length, or a quarter of the height if less.
    waterline_m: float | None = bounded(None, 0, LARGEST_M)
    #: The share of power reflected by parts whose names contain each key.
    materials: dict[str, float] = field(
        default_factory=dict, hash=False, metadata={"bounds": (0, 1)}
    )
    #: For the other parts; by default that of the material in the part's name, or else metal.
    reflectivity: float | None = bounded(None, 0, 1)
    #: The standard deviation of the surface's height.
    roughness_m: float = bounded(0.0002, 0, 0.1)
    bounces: int = bounded(3, 1, 100)
    #: The file's, where no length is given: by default the one that it states, or else the metre.
    unit: Unit | None = None

    def __post_init__(self) -> None:
        if self.up and self.forward and self.up[-1] == self.forward[-1]:
            raise InputError(f"{self.mesh}: up and forward are both along {self.up[-1]}")
        if not self.name:
            object.__setattr__(self, "name", Path(self.mesh).stem)


@dataclass(frozen=True)
class Body:
    """All that decides an echo: bow to +x, z up, centred, and if afloat with the sea at z = 0."""

    mesh: Mesh
    reflectivity: tuple[float, ...]
    roughness_m: float = 0.0
    afloat: bool = False
    bounces: int = 3


def is_built_in(name: str) -> bool:
    return name in BUILT_IN or bool(_GENERATED.fullmatch(name))


def load_body(spec: MeshSpec) -> Body:
    """Raises InputError, naming the mesh, if it cannot be read or is not shaped as described."""
    drawn_afloat = spec.mesh in AFLOAT or bool(_GENERATED.fullmatch(spec.mesh))
    afloat = (drawn_afloat or spec.mesh not in BUILT_IN) if spec.afloat is None else spec.afloat
    with blaming(spec.mesh):
        mesh = _built_in(spec) if is_built_in(spec.mesh) else _from_file(spec, afloat)
        length_m, _, height_m = size_m = mesh.size_m
        lowest_m = mesh.vertices_m.min(axis=0)
        origin_m = lowest_m + size_m / 2
        if afloat:
            waterline_m = spec.waterline_m
            if waterline_m is None:
                waterline_m = -lowest_m[2] if drawn_afloat else min(length_m / 20, height_m / 4)
            if waterline_m >= height_m:
                raise InputError(f"only {height_m:.3g} m tall, so wholly under water")
            origin_m[2] = lowest_m[2] + waterline_m
        reflectivity = reflectivities(mesh.part_names, spec.materials, spec.reflectivity)
    return Body(
        mesh.moved(np.eye(3), -origin_m), reflectivity, spec.roughness_m, afloat, spec.bounces
    )


def measures(name: str, size_m: Floats) -> str:
    """What a user should check before trusting any figure from a mesh."""
    return "{}: length {:.3g} m, beam {:.3g} m, height {:.3g} m".format(name, *size_m)


def varied(body: Body, rng: np.random.Generator) -> Body:
    """A sister ship: other proportions, finish and materials, and if afloat other trim and gear."""
    mesh, length_m = body.mesh, body.mesh.size_m[0]
    matrix, lift_m = np.diag(1 + rng.uniform(-1, 1, 3) * (0.015, 0.03, 0.03)), 0.0
    reflectivity = np.minimum(
        body.reflectivity * 10 ** rng.normal(0, 0.15, len(body.reflectivity)), 1
    )
    if body.afloat:
        mesh = _with_gear(mesh, rng)
        reflectivity = np.append(reflectivity, rng.uniform(0.05, 0.5))[: len(mesh.part_names)]
        pitch, roll = np.radians(rng.normal(0, (0.5, 1.0)))
        matrix = np.array([[1, 0, -pitch], [0, 1, -roll], [pitch, roll, 1]]) @ matrix
        lift_m = rng.uniform(-0.005, 0.005) * length_m
    return replace(
        body,
        mesh=mesh.moved(matrix, (0, 0, lift_m)),
        reflectivity=tuple(reflectivity.tolist()),
        roughness_m=body.roughness_m * rng.lognormal(0, 0.25),
    )


def _with_gear(mesh: Mesh, rng: np.random.Generator) -> Mesh:
    """Two small crates, at random on level surfaces above the water."""
    triangles_m = mesh.triangles_m
    areas_m2, centres_m = area_vectors_m2(triangles_m), triangles_m.mean(axis=1)
    level = abs(areas_m2[:, 2]) > 0.95 * np.linalg.norm(areas_m2, axis=1)
    chance = abs(areas_m2[:, 2]) * level * (centres_m[:, 2] > 0)
    if not chance.any():
        return mesh
    pieces = [(name, triangles_m[mesh.parts == part]) for part, name in enumerate(mesh.part_names)]
    for place_m in rng.choice(centres_m, 2, p=chance / chance.sum()):
        x, y, z = rng.uniform(0.01, 0.02, 3) * mesh.size_m[0]
        yaw = rng.uniform(0, np.pi)
        turn = [[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]]
        pieces.append(("loose gear", box((-x, x), (-y, y), (0, 2 * z)) @ turn + place_m))
    return assemble(pieces)


def _built_in(spec: MeshSpec) -> Mesh:
    if generated := _GENERATED.fullmatch(spec.mesh):
        mesh = generated_boat(int(generated[1]), spec.length_m or _GENERATED_LENGTH_M)
    else:
        mesh = BUILT_IN[spec.mesh]()
    return mesh.moved(np.eye(3) * spec.length_m / mesh.size_m[0]) if spec.length_m else mesh


def _from_file(spec: MeshSpec, afloat: bool) -> Mesh:
    path = Path(spec.mesh)
    if not path.suffix and not path.exists():
        raise InputError(f"neither a file nor one of {', '.join(BUILT_IN)}")
    # Imported late: naming a mesh must not need the `sim` extra.
    from nextlook.trainer.mesh.geometry.mesh_files import read_mesh

    file, said = read_mesh(path), Conventions(spec.unit, spec.up, spec.forward)
    return placed(file.mesh, file.conventions, said, spec.length_m, afloat=afloat)
