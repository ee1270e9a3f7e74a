"""The table of file formats that users bring, and the reader of each.

A file's name alone picks its reader. So a format that we do not read is never called damaged.
"""

import contextlib
import pkgutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from nextlook.firmware_iface.errors import InputError

Kind = Literal["data set", "flight area", "heading log", "mesh"]


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    #: Imported only when a file needs it, because most readers need an extra.
    reader: str


#: Raw samples are no data set yet. A decoder of the radar's reads them, as it does in flight.
RAW_SUFFIXES = (".bin", ".dat", ".raw")

_AREAS = "nextlook.onboard.planning.area_files"
_DATA = "nextlook.onboard.datasets"
_FIELD = "nextlook.trainer.field"
_MESHES = "nextlook.trainer.mesh.geometry.mesh_files"
_TRACKS = f"{_FIELD}.tracks"
#: NMEA has no name of its own: ships' loggers use the date, the instrument or nothing.
_ANY_OTHER = "*"

FORMATS: dict[Kind, tuple[Format, ...]] = {
    "data set": (
        Format("NumPy", (".npz",), f"{_DATA}.numpy_files:read_npz"),
        Format("a bare array", (".npy",), f"{_DATA}.numpy_files:read_npy"),
        Format("MATLAB", (".mat",), f"{_FIELD}.mat_files:read_mat"),
        Format("tables", (".csv", ".tsv", ".txt"), f"{_DATA}.csv_profiles:read_csv"),
    ),
    "flight area": (
        Format("GeoJSON", (".geojson", ".json"), f"{_AREAS}:read_geojson"),
        Format("KML", (".kml",), f"{_AREAS}:read_kml"),
        Format("zipped KML", (".kmz",), f"{_AREAS}:read_kmz"),
        Format("QGroundControl fences", (".plan",), f"{_AREAS}:read_plan"),
    ),
    "heading log": (
        Format("ArduPilot", (".bin",), f"{_TRACKS}.ardupilot:read_dataflash"),
        Format("PX4", (".ulg",), f"{_TRACKS}.px4:read_ulog"),
        Format("MAVLink telemetry", (".tlog",), f"{_TRACKS}.tlog:read_tlog"),
        Format("tables", (".csv", ".tsv", ".txt"), f"{_TRACKS}.text_logs:read_text"),
        Format("NMEA 0183", (".nmea", ".log", _ANY_OTHER), f"{_TRACKS}.text_logs:read_text"),
    ),
    "mesh": (
        Format("STL", (".stl",), f"{_MESHES}:read_stl"),
        Format("Wavefront", (".obj",), f"{_MESHES}:read_obj"),
        Format("PLY", (".ply",), f"{_MESHES}:read_ply"),
        Format("glTF", (".glb", ".gltf"), f"{_MESHES}:read_gltf"),
        Format("COLLADA", (".dae",), f"{_MESHES}:read_collada"),
    ),
}


def reader_for(path: Path, kind: Kind) -> Callable[..., Any]:
    path.stat()  # That a file is missing matters more than its name.
    for each in FORMATS[kind]:
        if {path.suffix.lower(), _ANY_OTHER} & set(each.suffixes):
            reader: Callable[..., Any] = pkgutil.resolve_name(each.reader)
            return reader
    raise not_read(kind)


def not_read(kind: Kind) -> InputError:
    listing = ", ".join(f"{each.name} ({', '.join(each.suffixes)})" for each in FORMATS[kind])
    listing = listing.replace(_ANY_OTHER, "any other name")
    if kind == "data set":
        listing += f". `import` also takes raw samples ({', '.join(RAW_SUFFIXES)}, or a folder)"
    return InputError(f"not in a format that is read as a {kind}; those are {listing}")


@contextlib.contextmanager
def refusing(message: str) -> Iterator[None]:
    """Says `message` when a library fails on a file, since each fails in many ways of its own."""
    try:
        yield
    except (InputError, ModuleNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception:
        raise InputError(message) from None
