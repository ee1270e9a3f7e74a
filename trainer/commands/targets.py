"""The boats that `simulate` and `assess` are given on the command line."""

import argparse
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.overwriting import protect
from nextlook.trainer.commands.mesh_options import mesh_fields, mesh_spec
from nextlook.trainer.mesh.geometry.body import BUILT_IN, is_built_in
from nextlook.trainer.sim.boats import DESIGNS, find_design
from nextlook.trainer.sim.library import Boat
from nextlook.trainer.sim.library_file import read_library

BUILT_IN_NAMES = (
    f"point-scatterer boats: {', '.join(DESIGNS)}, generated-N\n"
    f"built-in meshes: {', '.join(BUILT_IN)}, generated-mesh-N"
)


def add_targets(parser: argparse.ArgumentParser, default: list[str] | None = None) -> None:
    usual = f" ({' '.join(default)})" if default else ""
    parser.add_argument(
        "targets",
        nargs="*" if default else "+",
        default=default,
        metavar="TARGET",
        help=f"a built-in name, a mesh file, NAME=FILE or a library's .toml{usual}",
    )


def named_boats(options: argparse.Namespace) -> list[Boat]:
    """Their files are protected from the command's outputs."""
    boats = [boat for text in options.targets for boat in _boats(text, options)]
    if len({boat.label.casefold() for boat in boats}) < len(boats):
        raise InputError("two targets have the same class name; give one as NAME=FILE")
    protect(Path(boat.mesh.mesh) for boat in boats if boat.mesh and not is_built_in(boat.mesh.mesh))
    return boats


def _boats(text: str, options: argparse.Namespace) -> list[Boat]:
    if find_design(text):
        return [Boat(text)]
    if Path(text).suffix.lower() == ".toml":
        protect([Path(text)])
        return [Boat(mesh=spec) for spec in read_library(Path(text), mesh_fields(options))]
    name, _, mesh = ("", "", text) if Path(text).exists() else text.rpartition("=")
    if not is_built_in(mesh) and not Path(mesh).exists():
        raise InputError(f"{mesh}: no such file, nor one of {', '.join([*DESIGNS, *BUILT_IN])}")
    return [Boat(mesh=mesh_spec(options, mesh=mesh, name=name))]
