"""`nextlook rcs`: a mesh's radar cross-section by aspect."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.overwriting import protect
from nextlook.onboard.base.settings import bounded, parse
from nextlook.onboard.base.wording import printable
from nextlook.onboard.base.writing import json_line
from nextlook.onboard.dsp.radar import LIGHT_MPS
from nextlook.trainer.commands import mesh_options
from nextlook.trainer.mesh.geometry.body import BUILT_IN, load_body, measures
from nextlook.trainer.mesh.sweep import TUBES, sweep_rcs_m2

# Stands for nothing at all, since JSON has no infinity.
_NO_RETURN_DBSM = -200.0
# A measured model aircraft of five to eight wavelengths came out 3 to 4.8 dB off.
_FEWEST_WAVELENGTHS = 10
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
    spec = mesh_options.mesh_spec(options, afloat=afloat)
    protect([Path(spec.mesh)])
    body = load_body(spec)
    print(printable(measures(spec.name, body.mesh.size_m)), file=sys.stderr)
    wavelengths = body.mesh.size_m.max() * options.ghz * 1e9 / LIGHT_MPS
    if wavelengths < _FEWEST_WAVELENGTHS:
        print(
            f"only {wavelengths:.2g} wavelengths long: rays describe so small a target poorly, "
            "and these figures may be 5 dB off, or more under five wavelengths",
            file=sys.stderr,
        )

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
        **mesh_options.job_options(options),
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
        "By default the mesh is a smooth perfect conductor in free space, with 16 bounces.\n"
        "Aspect 0 puts the radar off the bow (+x), and 90 to starboard (-y).\n\n"
        "example: nextlook rcs trawler --ghz 10 --elevation 5 --plot rcs.png --preview mesh.png"
    )
    add = parser.add_argument
    add(
        "mesh",
        metavar="MESH",
        help=f"an STL, OBJ, PLY, glTF or COLLADA file, or {', '.join(BUILT_IN)}",
    )
    add("--ghz", type=float, default=_Limits.ghz, help="frequency (default: %(default)g)")
    add("--elevation", type=float, default=0.0, metavar="DEG", help="of the radar (default: 0)")
    add(
        "--aspects",
        type=mesh_options.numbers,
        default="0:360:1",
        help="A,B,... or START:STOP:STEP (0:360:1)",
    )
    polarisations = ("VV", "HH", "VH", "HV")
    add("--pol", type=str.upper, default="VV", choices=polarisations, help="sent, received (VV)")
    add("--json", action="store_true", help="print JSON lines")
    add("--plot", type=_picture, metavar="PNG", help="write a polar plot")
    add("--preview", type=_picture, metavar="PNG", help="draw the mesh as it was understood")

    add("--wave-height-m", type=float, metavar="M", help="float it on a sea; 0 is flat calm")
    add("--tubes", type=int, default=TUBES, metavar="N", help="of rays (default: %(default)d)")
    mesh_options.add_mesh_options(parser)
    parser.set_defaults(reflectivity=1.0, roughness_m=0.0, bounces=16)
    return mesh_options.parse_arguments(parser, argv)


def _picture(text: str) -> Path:
    if Path(text).suffix.lower() not in _PICTURES:
        raise argparse.ArgumentTypeError(f"{text} must end in {', '.join(_PICTURES)}")
    return Path(text)
