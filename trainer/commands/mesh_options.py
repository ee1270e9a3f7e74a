"""Command-line options that `rcs`, `simulate` and `assess` share."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nextlook.onboard.base.settings import parse
from nextlook.onboard.commands.options import named_number
from nextlook.trainer.mesh.geometry.body import MeshSpec

# Refuses a mistyped step before it fills the memory.
_MOST_NUMBERS = 100_000
# argparse would take the values in "--forward -z" and "--aspects -5,5" for options.
_SIGNED_OPTIONS = ("--up", "--forward", "--aspects", "--elevations", "--snr-db")


def add_mesh_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("meshes").add_argument
    add("--length-m", type=float, metavar="M", help="scale to this length from bow to stern")
    add("--unit", help="of the file: m, cm, mm, in or ft (the one that it states, or else m)")
    add(
        "--up",
        metavar="AXIS",
        help="the file's axis: x, y, z, -x, -y or -z (y for glTF, or else z)",
    )
    add("--forward", metavar="AXIS", help="the file's axis to the bow (z for glTF, or else x)")
    add("--reflectivity", type=float, metavar="SHARE", help="of power, 0 to 1")
    add(
        "--part",
        type=named_number,
        action="append",
        default=[],
        metavar="NAME=SHARE",
        help="of a part",
    )
    add("--roughness-m", type=float, metavar="M", help="r.m.s. surface height")
    add("--waterline-m", type=float, metavar="M", help="float it this deep")
    add("--bounces", type=int, metavar="N", help="the most that a ray makes")

    add = parser.add_argument_group("effort").add_argument
    add("--workers", type=int, metavar="N", help="default: one for each core")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--resume", type=Path, metavar="DIR", help="keep finished work here, and reuse it")


def parse_arguments(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    words = list(argv)
    for index in range(len(words) - 2, -1, -1):
        if words[index] in _SIGNED_OPTIONS:
            words[index : index + 2] = ["=".join(words[index : index + 2])]
    return parser.parse_args(words)


def mesh_fields(options: argparse.Namespace) -> dict[str, Any]:
    """Those of MeshSpec that the options give."""
    given = vars(options) | {"materials": dict(options.part)}
    return {name: given[name] for name in MeshSpec.__annotations__ if given.get(name) is not None}


def mesh_spec(options: argparse.Namespace, **fields: Any) -> MeshSpec:
    return parse(MeshSpec, mesh_fields(options) | fields, "option")


def job_options(options: argparse.Namespace) -> dict[str, Any]:
    return {
        "workers": options.workers,
        "scheduler": options.scheduler,
        "resume_dir": options.resume,
    }


def numbers(text: str) -> list[float]:
    """An argument type: A,B,... or START:STOP:STEP."""
    try:
        values = [float(word) for word in text.split(":" if ":" in text else ",")]
        if ":" in text:
            start, stop, step = values
            count = math.ceil((stop - start) / step - 1e-9)
            values = [round(start + i * step, 9) for i in range(min(count, _MOST_NUMBERS + 1))]
    except (ValueError, ArithmeticError):
        values = []
    if not 0 < len(values) <= _MOST_NUMBERS or not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(
            f"give 1 to {_MOST_NUMBERS:,} numbers, as A,B,... or START:STOP:STEP"
        )
    return values
