"""Reads STL, OBJ, PLY and GLB files, keeping the names of their parts."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats
from nextlook.trainer.mesh.geometry.mesh import Mesh, assemble

SUFFIXES = (".stl", ".obj", ".ply", ".glb")
# No unit of length makes a vehicle this large, and squares of larger numbers overflow.
_LARGEST = 1e15


def read_mesh(path: Path) -> Mesh:
    """The file's triangles in its own units and axes."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a mesh file's name must end in {', '.join(SUFFIXES)}")
    data = path.read_bytes()
    try:
        with np.errstate(all="ignore"):
            pieces = _pieces(data, path.suffix.lower()[1:])
    except Exception as error:  # trimesh raises whatever its parsers happen to meet
        raise InputError(f"{path}: damaged, or not a {path.suffix} file") from error
    if not all((abs(triangles) < _LARGEST).all() for _, triangles in pieces):
        raise InputError(f"{path}: some coordinates are infinite, absurdly large or not numbers")
    if not pieces or not len((mesh := assemble(pieces)).faces):
        raise InputError(f"{path}: holds no triangles with any area; is it empty or cut short?")
    return mesh


def _pieces(data: bytes, kind: str) -> list[tuple[str, Floats]]:
    # Nothing beside the file is read: textures and colours mean nothing to a radar.
    beside: dict[str, bytes] = {}
    if kind == "obj":
        data, beside["parts.mtl"] = _name_obj_parts(data.decode("utf-8-sig", errors="replace"))
    elif kind == "stl" and len(data) != 84 + 50 * int.from_bytes(data[80:84], "little"):
        data = data.decode(errors="replace").encode()  # text, whose names may be in any encoding
    load: Any = trimesh.load
    scene = load(io.BytesIO(data), kind, resolver=beside, force="scene", process=False)
    pieces = []
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        geometry = scene.geometry[name]
        if isinstance(geometry, trimesh.Trimesh) and len(geometry.faces):
            material = getattr(getattr(geometry.visual, "material", None), "name", None)
            triangles = geometry.triangles @ matrix[:3, :3].T + matrix[:3, 3]
            pieces.append((str(material or name), triangles))
    return sorted(pieces, key=lambda piece: piece[0])


def _name_obj_parts(text: str) -> tuple[bytes, bytes]:
    """An OBJ file and a stand-in for its material library, without which trimesh drops names."""
    text = re.sub(r"(?m)^\s*mtllib.*", "", text)
    if "usemtl" not in text:
        text = re.sub(r"(?m)^[og][ \t]+(?=\S)", "usemtl ", text)
    names = dict.fromkeys(re.findall(r"(?m)^\s*usemtl[ \t]+(.*\S)", text))
    library = "".join(f"newmtl {name}\nKd 1 1 1\n" for name in names)
    return f"mtllib parts.mtl\n{text}".encode(), library.encode()
