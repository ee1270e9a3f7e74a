"""A library of meshes, described in one TOML file."""

from pathlib import Path
from typing import Any

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.settings import parse, read_toml
from nextlook.trainer.mesh.geometry.body import MeshSpec, is_built_in


def read_library(path: Path, defaults: dict[str, Any]) -> list[MeshSpec]:
    """Each `[boats.NAME]` table outranks the keys above the first table, and those `defaults`."""
    shared = _lowered(read_toml(path), path)
    boats = shared.pop("boats", None)
    if not (isinstance(boats, dict) and boats and all(type(v) is dict for v in boats.values())):
        raise InputError(
            f"{path}: a library has a table for each boat, such as [boats.ferry] with mesh = "
            '"ferry.obj" and length_m = 38; a radar\'s configuration goes with --config'
        )
    specs = []
    for name, table in boats.items():
        table = defaults | shared | {"name": name.strip()} | _lowered(table, path)
        mesh = table.get("mesh")
        if isinstance(mesh, str) and not is_built_in(mesh):
            # Libraries are passed between machines, so either kind of slash parts folders.
            table["mesh"] = str(path.parent / Path(mesh.replace("\\", "/")).expanduser())
        specs.append(parse(MeshSpec, table, f"{path}: boats.{name}"))
    return specs


def _lowered(table: dict[str, Any], path: Path) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise InputError(f"{path}: a key is given twice, in different letter case")
    return lowered
