"""Reads mesh files, keeping the names of their parts and what they say of units and axes."""

import functools
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.formats import reader_for, refusing
from nextlook.trainer.mesh.geometry.assimp import to_glb
from nextlook.trainer.mesh.geometry.mesh import Mesh, assemble
from nextlook.trainer.mesh.geometry.placing import Axis, Conventions, Unit

# Ten million faces of binary STL, which take about 5 GB to prepare.
_MOST_BYTES = 500_000_000
# No unit of length makes a vehicle this large, and squares of larger numbers overflow.
_LARGEST = 1e15
# Coordinates have 32 bits. This many sizes from the origin, they place a corner to 0.1% of a size.
_FARTHEST_SIZES = 10_000
# Exporters name the unit in their first few lines.
_HEADER_BYTES = 4096
_UNIT_WORDS: dict[Unit, str] = {
    "mm": "mm|millimet(er|re)s?",
    "cm": "cm|centimet(er|re)s?",
    "m": "m|met(er|re)s?",
    "in": "inch(es)?",
    "ft": "ft|feet|foot",
}
# What modelling programs call a material, or an object, that nobody has named.
_PLACEHOLDER = re.compile(
    r"(none|\(null\)|default.?(material|object)?|material|initialShadingGroup|lambert|wire|gltf"
    r"|\$ColladaAutoName\$|id|)[\d._ -]*",
    re.IGNORECASE,
)
_UNREAD_GLTF = r"(EXT|KHR)_(meshopt_compression|mesh_quantization|mesh_gpu_instancing)"

_Pieces = list[tuple[str, Floats]]


@dataclass(frozen=True)
class MeshFile:
    """Triangles in the file's own units and axes."""

    mesh: Mesh
    conventions: Conventions


def read_mesh(path: Path) -> MeshFile:
    status = path.stat()
    if status.st_size > _MOST_BYTES:
        raise InputError(f"over {_MOST_BYTES // 10**6} MB; simplify the mesh first")
    return _read(path.absolute(), status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=16)  # each variant of a boat asks for its file again
def _read(path: Path, *_version: int) -> MeshFile:
    with np.errstate(all="ignore"):
        found: MeshFile = reader_for(path, "mesh")(path)
    return found


def read_stl(path: Path) -> MeshFile:
    data = path.read_bytes()
    binary_bytes = 84 + 50 * int.from_bytes(data[80:84], "little")
    if len(data) >= binary_bytes:
        header, data = data[:80], data[:binary_bytes]
    else:  # text, whose names may be in any encoding
        data = _utf8(data)
        header = data.partition(b"\n")[0]
    with refusing("damaged, or not an STL file"):
        pieces = _pieces(io.BytesIO(data), "stl")
    return _assembled(pieces, _stated_unit([header]))


def read_obj(path: Path) -> MeshFile:
    # The library would skip an indented line.
    data = re.sub(rb"\n[ \t]+", b"\n", _utf8(path.read_bytes()).lstrip())
    with refusing("no faces could be read from it as an OBJ file; is it empty, or cut short?"):
        pieces = _pieces(io.BytesIO(to_glb(data, ".obj")), "glb")
    return _assembled(pieces, _stated_unit(re.findall(rb"#.*", data[:_HEADER_BYTES])))


def read_ply(path: Path) -> MeshFile:
    data = path.read_bytes()
    header, _, body = data.partition(b"end_header")
    counts = {name: int(n) for name, n in re.findall(rb"element +(\w+) +(\d{1,18})", header)}
    if body and not counts.get(b"face", counts.get(b"tristrips")):
        raise InputError("holds points but no faces; make a surface of them first")
    with refusing("damaged, or not a PLY file"):
        if b"format ascii" in header and _cut_short(body.strip().splitlines(), counts):
            raise InputError("is cut short")
        pieces = _pieces(io.BytesIO(to_glb(data, ".ply")), "glb")
    return _assembled(pieces, _stated_unit(re.findall(rb"(?:comment|obj_info) .*", header)))


def _cut_short(rows: list[bytes], counts: dict[bytes, int]) -> bool:
    """The library would make up the rows, or the last face's corners, that are missing."""
    corners, *given = rows[-1].split()
    ends_in_faces = list(counts)[-1] == b"face"
    return len(rows) < sum(counts.values()) or (ends_in_faces and len(given) < int(corners))


def read_gltf(path: Path) -> MeshFile:
    if unread := re.search(_UNREAD_GLTF.encode(), path.read_bytes()):
        raise InputError(
            f"uses {unread[0].decode()}, which is not read; export it plain, or with Draco"
        )
    with refusing("damaged, not glTF 2, or without the .bin file that belongs beside it"):
        pieces = _pieces(str(path), path.suffix.lower()[1:])
    return _assembled(pieces, "m", up="y", forward="z")


def read_collada(path: Path) -> MeshFile:
    with refusing("damaged, or not a COLLADA file"):
        pieces = _pieces(io.BytesIO(to_glb(path.read_bytes(), ".dae")), "glb")
    # The library has scaled it to metres and turned it to stand along y, as its header asks.
    return _assembled(pieces, "m", up="y")


def _utf8(data: bytes) -> bytes:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace").read().encode()


def _stated_unit(comments: list[bytes]) -> Unit | None:
    """Formats with no unit often name one in a comment, such as "File units = inches"."""
    text = "\n".join(each.decode("latin-1") for each in comments if b"unit" in each.lower())
    named = [
        unit
        for unit, words in _UNIT_WORDS.items()
        if re.search(rf"(?i)(?<![^\s=:(\[])({words})(?![^\s\0.,;)\]])", text)
    ]
    return named[0] if len(named) == 1 else None


def _pieces(source: io.BytesIO | str, kind: str) -> _Pieces:
    """Each part is named for its material, or failing that for its object."""
    load: Any = trimesh.load
    scene = load(source, kind, force="scene", process=False)
    pieces = []
    for node in scene.graph.nodes_geometry:
        matrix, key = scene.graph[node]
        geometry = scene.geometry[key]
        if not (isinstance(geometry, trimesh.Trimesh) and len(geometry.faces)):
            continue
        material = getattr(getattr(geometry.visual, "material", None), "name", None)
        if geometry.metadata.get("from_gltf_primitive"):
            node = scene.graph.transforms.parents[node]
        names = (str(name).strip() for name in (material, node, key))
        name = next((name for name in names if not _PLACEHOLDER.fullmatch(name)), "unnamed")
        vertices = np.asarray(geometry.vertices) @ matrix[:3, :3].T + matrix[:3, 3]
        pieces.append((name, vertices[np.asarray(geometry.faces)]))
    return sorted(pieces, key=lambda piece: piece[0])


def _assembled(
    pieces: _Pieces, unit: Unit | None, up: Axis | None = None, forward: Axis | None = None
) -> MeshFile:
    farthest = np.max([0, *(abs(triangles).max() for _, triangles in pieces)])
    if not farthest < _LARGEST:
        raise InputError("some coordinates are infinite, absurdly large or not numbers")
    if not pieces or not len((mesh := assemble(pieces)).faces):
        raise InputError("holds no triangles with any area; is it empty or cut short?")
    if farthest > _FARTHEST_SIZES * mesh.size_m.max():
        raise InputError(
            "lies too far from its origin to keep its shape; centre it and export again"
        )
    return MeshFile(mesh, Conventions(unit, up, forward))
