"""`nextlook rcs`: a mesh's radar cross-section by aspect."""

import argparse
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.output import json_line
from nextlook.onboard.settings import bounded, parse
from nextlook.trainer.mesh.body import BUILT_IN, MeshSpec, load_body
from nextlook.trainer.mesh.sweep import TUBES, sweep_rcs_m2

_NO_RETURN_DBSM = -200.0
_MOST_ASPECTS = 100_000
_PICTURES = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class _Limits:
    ghz: float = bounded(94.0, 0.1, 1000)
    elevation: float = bounded(0.0, -90, 90)
    wave_height_m: float | None = bounded(None, 0, 30)
    tubes: int = bounded(TUBES, 100, 5_000_000)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    options = _options(parser, argv)
    limits = {name: getattr(options, name) for name in _Limits.__annotations__}
    parse(_Limits, limits, "option")
    afloat = options.wave_height_m is not None or options.waterline_m is not None
    if afloat and options.elevation <= 0:
        raise InputError("over a sea, --elevation must be above 0")
    table = {
        name: value for name, value in vars(options).items() if name in MeshSpec.__annotations__
    }
    spec = parse(MeshSpec, table | {"afloat": afloat, "materials": dict(options.part)}, "option")
    body = load_body(spec)

    if options.preview:
        # Imported late: matplotlib takes longer to load than a short sweep takes to run.
        from nextlook.trainer.mesh.pictures import preview, save_picture

        save_picture(preview(body, spec.name), options.preview)
    rcs_m2 = sweep_rcs_m2(
        body,
        options.aspects,
        options.elevation,
        options.ghz * 1e9,
        polarisation=options.pol,
        wave_height_m=options.wave_height_m or 0.0,
        tubes=options.tubes,
        workers=options.workers,
        scheduler=options.scheduler,
        resume_dir=options.resume,
    )
    rcs_dbsm = 10 * np.log10(np.maximum(rcs_m2, 10 ** (_NO_RETURN_DBSM / 10)))
    if options.plot:
        from nextlook.trainer.mesh.pictures import polar_plot, save_picture

        title = f"{spec.name}, {options.ghz:g} GHz, {options.pol}, {options.elevation:g}° up"
        save_picture(polar_plot(np.array(options.aspects), rcs_dbsm, title), options.plot)
    if not options.json:
        print("aspect_deg  rcs_dbsm")
    for aspect_deg, dbsm in zip(options.aspects, rcs_dbsm.round(3).tolist(), strict=True):
        record = {"aspect_deg": aspect_deg, "rcs_dbsm": dbsm}
        print(json_line(record) if options.json else f"{aspect_deg:10g}  {dbsm:8.2f}")


def _options(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    parser.epilog = (
        "By default the mesh is a smooth perfect conductor in free space.\n"
        "Aspect 0 puts the radar off the bow (+x), and 90 to starboard (-y).\n\n"
        "example: nextlook rcs trawler --ghz 10 --elevation 5 --plot rcs.png --preview mesh.png"
    )
    add = parser.add_argument
    add("mesh", metavar="MESH", help=f"an STL, OBJ, PLY or GLB file, or {', '.join(BUILT_IN)}")
    add("--ghz", type=float, default=_Limits.ghz, help="frequency (default: %(default)g)")
    add("--elevation", type=float, default=0.0, metavar="DEG", help="of the radar (default: 0)")
    add("--aspects", type=_aspects, default="0:360:1", help="A,B,... or START:STOP:STEP (0:360:1)")
    polarisations = ("VV", "HH", "VH", "HV")
    add("--pol", type=str.upper, default="VV", choices=polarisations, help="sent, received (VV)")
    add("--json", action="store_true", help="print JSON lines")
    add("--plot", type=_picture, metavar="PNG", help="write a polar plot")
    add("--preview", type=_picture, metavar="PNG", help="draw the mesh as it was understood")

    add = parser.add_argument_group("the mesh").add_argument
    add("--length-m", type=float, metavar="M", help="scale to this length (default: unit is 1 m)")
    add("--up", default="z", metavar="AXIS", help="the file's axis: x, y, z, -x, -y or -z (z)")
    add("--forward", default="x", metavar="AXIS", help="the file's axis to the bow (x)")
    add("--reflectivity", type=float, default=1.0, metavar="SHARE", help="of power, 0 to 1 (1)")
    add("--part", type=_part, action="append", default=[], metavar="NAME=SHARE", help="of a part")
    add("--roughness-m", type=float, default=0.0, metavar="M", help="r.m.s. surface height (0)")
    add("--wave-height-m", type=float, metavar="M", help="float it on a sea; 0 is flat calm")
    add("--waterline-m", type=float, metavar="M", help="float it this deep")

    add = parser.add_argument_group("effort").add_argument
    add("--bounces", type=int, default=16, metavar="N", help="default: %(default)d")
    add("--tubes", type=int, default=TUBES, metavar="N", help="of rays (default: %(default)d)")
    add("--workers", type=int, metavar="N", help="default: one for each core")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--resume", type=Path, metavar="DIR", help="keep finished aspects here, and reuse them")

    # argparse would take the values in "--forward -z" and "--aspects -5,5" for options.
    words = list(argv)
    for index in range(len(words) - 2, -1, -1):
        if words[index] in ("--up", "--forward", "--aspects"):
            words[index : index + 2] = ["=".join(words[index : index + 2])]
    return parser.parse_args(words)


def _aspects(text: str) -> list[float]:
    try:
        numbers = [float(word) for word in text.split(":" if ":" in text else ",")]
        if ":" in text:
            start, stop, step = numbers
            count = math.ceil((stop - start) / step - 1e-9)
            numbers = [round(start + i * step, 9) for i in range(min(count, _MOST_ASPECTS + 1))]
    except (ValueError, ArithmeticError):
        numbers = []
    if not 0 < len(numbers) <= _MOST_ASPECTS or not all(map(math.isfinite, numbers)):
        raise argparse.ArgumentTypeError(
            f"give 1 to {_MOST_ASPECTS:,} angles in degrees, as A,B,... or START:STOP:STEP"
        )
    return numbers


def _part(text: str) -> tuple[str, float]:
    name, _, share = text.rpartition("=")
    try:
        return name, float(share)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like hull=0.2") from None


def _picture(text: str) -> Path:
    if Path(text).suffix.lower() not in _PICTURES:
        raise argparse.ArgumentTypeError(f"{text} must end in {', '.join(_PICTURES)}")
    return Path(text)
