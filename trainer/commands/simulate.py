"""`nextlook simulate`."""

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nextlook.firmware_iface import native
from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.settings import parse
from nextlook.onboard.base.writing import atomic_write
from nextlook.onboard.commands.options import between
from nextlook.onboard.config import Config, load_config
from nextlook.trainer.commands import mesh_options
from nextlook.trainer.commands.mesh_options import job_options, mesh_spec, numbers
from nextlook.trainer.jobs import run_jobs, save_arrays
from nextlook.trainer.mesh.geometry.body import BUILT_IN
from nextlook.trainer.sim import data_sets
from nextlook.trainer.sim.boats import DESIGNS
from nextlook.trainer.sim.library import Boat
from nextlook.trainer.sim.simulated_trial import write_trial

_MAX_LOOKS = 2_000_000
_MAX_FRAMES = 10_000
_IMAGE_GHZ = 10.0
# What a mesh shows changes with elevation and sea, so a model of meshes needs more of both.
_MESH_ELEVATIONS_DEG = (1.0, 6.0)
_MESH_WAVE_HEIGHTS_M = (0.1, 1.0)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    options = _options(parser, argv)
    config = load_config(options.config) if options.config else Config()
    boats = [_boat(text, options) for text in options.targets]
    if len({boat.label for boat in boats}) < len(boats):
        raise InputError("two targets have the same class name; give one as NAME=FILE")
    if options.kind == "trial":
        print(write_trial(options.out, boats, config.radar, options.seed))
        return
    aspects_deg = options.aspects or data_sets.all_round_deg(options.looks)
    count = len(boats) * len(aspects_deg) * options.radars
    if count > (limit := _MAX_FRAMES if options.kind == "frames" else _MAX_LOOKS):
        raise InputError(f"{count:,} {options.kind} are over the limit of {limit:,}")

    if options.kind == "images":
        arrays = _images(boats, aspects_deg, options)
        count = len(arrays["images"])
        save_arrays(options.out, arrays)
    else:
        conditions = _conditions(config, options, any(boat.mesh for boat in boats))
        surveys = data_sets.surveys(boats, aspects_deg, options.hulls, conditions)
        if options.kind == "frames":
            with atomic_write(options.out) as file:
                file.writelines(map(native.encode_frame, data_sets.frames(surveys)))
        else:
            parts = run_jobs(data_sets.profiles, surveys, **job_options(options))
            calibration = dataclasses.asdict(config.calibration) if options.config else {}
            save_arrays(options.out, data_sets.join(parts, conditions) | calibration)
    print(f"{options.out}: {count} simulated {options.kind} of {len(boats)} targets")


def _boat(text: str, options: argparse.Namespace) -> Boat:
    if text in DESIGNS:
        return Boat(text)
    name, _, mesh = ("", "", text) if Path(text).exists() else text.rpartition("=")
    if mesh not in BUILT_IN and not Path(mesh).exists():
        raise InputError(f"{mesh}: no such file, nor one of {', '.join([*DESIGNS, *BUILT_IN])}")
    return Boat(mesh=mesh_spec(options, mesh=mesh, name=name))


def _conditions(config: Config, options: argparse.Namespace, meshes: bool) -> data_sets.Spread:
    radar = dataclasses.asdict(config.radar)
    spans = {
        "range_m": options.range_m,
        "depression_deg": options.elevations or (meshes and _MESH_ELEVATIONS_DEG),
        "wave_height_m": options.wave_height_m or (meshes and _MESH_WAVE_HEIGHTS_M),
        "snr_db": options.snr_db,
    }
    table = {name: (min(values), max(values)) for name, values in spans.items() if values} | {
        "radar": radar | ({"carrier_hz": options.ghz * 1e9} if options.ghz else {}),
        "radars": options.radars,
        "seed": options.seed,
    }
    return parse(data_sets.Spread, table, "option")


def _images(
    boats: list[Boat], aspects_deg: list[float], options: argparse.Namespace
) -> dict[str, Any]:
    from nextlook.trainer.mesh.image_sets import simulate_images

    specs = [boat.mesh for boat in boats if boat.mesh]
    if len(specs) < len(boats):
        raise InputError(f"images need meshes: files, or {', '.join(BUILT_IN)}")
    given = {
        "elevations_deg": options.elevations,
        "snrs_db": options.snr_db,
        "pixel_m": options.pixel_m,
        "wave_height_m": options.wave_height_m
        and sum(options.wave_height_m) / len(options.wave_height_m),
    }
    return simulate_images(
        specs,
        aspects_deg=aspects_deg,
        radars=options.radars,
        ghz=options.ghz or _IMAGE_GHZ,
        seed=options.seed,
        **{name: value for name, value in given.items() if value is not None},
        **job_options(options),
    )


def _options(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    parser.epilog = (
        "A LIST is A,B,... or START:STOP:STEP. Images take each value in turn;\n"
        "profiles and frames draw between the least and the most.\n\n"
        f"point-scatterer boats: {', '.join(DESIGNS)}\nbuilt-in meshes: {', '.join(BUILT_IN)}\n\n"
        "examples:\n"
        "  nextlook simulate cabin dinghy -o train.npz\n"
        "  nextlook simulate ferry.obj tug=boat7.stl --length-m 9 --up y --forward z -o train.npz\n"
        "  nextlook simulate --kind trial -o trial\n"
        "  nextlook simulate slicy --kind images --aspects 0:360:45 -o slicy.npz"
    )
    add = parser.add_argument
    add(
        "targets",
        nargs="*",
        default=["cabin", "dinghy"],
        metavar="TARGET",
        help="a built-in name, a mesh file or NAME=FILE (cabin dinghy)",
    )
    add("-o", "--out", type=Path, required=True, metavar="FILE")
    add(
        "--kind",
        choices=("profiles", "frames", "images", "trial"),
        default="profiles",
        help="frames are raw, in the native protocol; a trial is a folder of files to import",
    )
    add("--looks", type=between(1, _MAX_LOOKS), default=1080, help="evenly spaced aspects (1080)")
    add("--aspects", type=numbers, metavar="LIST", help="in degrees, instead of --looks")
    add(
        "--elevations",
        type=numbers,
        metavar="LIST",
        help="of the radar (1,2.5; meshes 1,6; images 15,30)",
    )
    add("--range-m", type=numbers, metavar="LIST", help="default: 500,700")
    add("--wave-height-m", type=numbers, metavar="LIST", help="default: 0.1,0.6; meshes 0.1,1")
    add("--snr-db", type=numbers, metavar="LIST", help="default: the radar equation; images 20")
    add("--radars", type=between(1, 360), default=1, help="evenly spaced, sharing an encounter (1)")
    add(
        "--hulls", type=between(1, 1000), default=12, help="slightly different boats per class (12)"
    )
    add("--config", type=Path, help="take the radar from this configuration")
    add("--ghz", type=between(0.1, 1000.0), help="default: the radar's; images 10")
    add("--pixel-m", type=float, metavar="M", help="of images (default: to frame the largest)")
    add("--seed", type=between(0, 2**31), default=0)
    mesh_options.add_mesh_options(parser)
    return mesh_options.parse_arguments(parser, argv)
