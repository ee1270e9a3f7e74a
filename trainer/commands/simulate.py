"""`nextlook simulate`."""

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nextlook.firmware_iface import native
from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.settings import parse
from nextlook.onboard.base.wording import printable
from nextlook.onboard.base.writing import atomic_write
from nextlook.onboard.commands.options import between
from nextlook.onboard.config import Config, load_config
from nextlook.trainer.commands import mesh_options, targets
from nextlook.trainer.commands.mesh_options import job_options, numbers
from nextlook.trainer.commands.outputs import check_output
from nextlook.trainer.jobs import run_jobs, save_arrays
from nextlook.trainer.mesh.geometry.body import BUILT_IN, measures
from nextlook.trainer.sim import data_sets, reach, simulated_trial
from nextlook.trainer.sim.library import Boat

# Over a gigabyte of profiles, and 6 GB of the paper's frames.
_MAX_LOOKS = 2_000_000
_MAX_FRAMES = 10_000
# X band, where the simulator has been compared with measurements.
_IMAGE_GHZ = 10.0
# Enough looks of each boat to tell whether most hold an echo.
_CHECKED_LOOKS = 48


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    options = _options(parser, argv)
    config = load_config(options.config, needs_inputs=False) if options.config else Config()
    boats = targets.named_boats(options)
    for boat in boats:
        if boat.mesh:
            print(printable(measures(boat.label, boat.size_m)), flush=True)
    if options.kind == "trial":
        reaches = [reach.reach(boat, config.radar) for boat in boats]
        reach.check_reach(reaches, simulated_trial.RANGES_M, "the paper's trial")
        print(simulated_trial.write_trial(options.out, boats, config.radar, options.seed))
        return
    check_output(options.out, [])
    aspects_deg = options.aspects or data_sets.all_round_deg(options.looks)
    count = len(boats) * len(aspects_deg) * options.radars
    if count > (limit := _MAX_FRAMES if options.kind == "frames" else _MAX_LOOKS):
        raise InputError(f"{count:,} {options.kind} are over the limit of {limit:,}")

    where = ""
    if options.kind == "images":
        arrays = _images(boats, aspects_deg, options)
        count = len(arrays["images"])
        save_arrays(options.out, arrays)
    else:
        spread = _spread(config, boats, options)
        where = " from {:.4g} to {:.4g} m".format(*spread.range_m)
        batches = data_sets.surveys(boats, aspects_deg, options.hulls, spread)
        if options.kind == "frames":
            with atomic_write(options.out) as file:
                file.writelines(map(native.encode_frame, data_sets.frames(batches)))
        else:
            parts = run_jobs(data_sets.profiles, batches, **job_options(options))
            arrays = data_sets.join(parts, spread)
            if not options.snr_db:
                _check_echoes(arrays, boats, spread)
            calibration = dataclasses.asdict(config.calibration) if options.config else {}
            save_arrays(options.out, arrays | calibration)
    print(f"{options.out}: {count} simulated {options.kind} of {len(boats)} targets{where}")


def _spread(config: Config, boats: list[Boat], options: argparse.Namespace) -> data_sets.Spread:
    if options.ghz:
        radar = dataclasses.replace(config.radar, carrier_hz=options.ghz * 1e9)
        config = dataclasses.replace(config, radar=radar)
    spans = {
        "range_m": options.range_m,
        "depression_deg": options.elevations,
        "height_m": options.height_m,
        "wave_height_m": options.wave_height_m,
        "snr_db": options.snr_db,
    }
    table = {name: (min(values), max(values)) for name, values in spans.items() if values}
    # A stated SNR takes the place of the power budget.
    reaches = [] if options.snr_db else [reach.reach(boat, config.radar) for boat in boats]
    if "range_m" not in table:
        table["range_m"] = reach.default_range_m(config, reaches)
    elif reaches:
        reach.check_reach(reaches, table["range_m"], "--range-m")
    usual = dataclasses.asdict(reach.spread_for(config, table["range_m"]))
    usual |= {"height_m": None} if options.elevations else {}
    chosen = {"radars": options.radars, "seed": options.seed}
    return parse(data_sets.Spread, usual | table | chosen, "option")


def _check_echoes(arrays: dict[str, Any], boats: list[Boat], spread: data_sets.Spread) -> None:
    """The power budget cannot tell that the sea hides a boat."""
    for boat in boats:
        rows = arrays["profiles"][arrays["label"] == boat.label]
        rows = rows[:: max(len(rows) // _CHECKED_LOOKS, 1)]
        found = reach.detected(rows, spread.radar, boat.size_m.max())
        if 2 * found.sum() < len(rows) - 1:
            raise InputError(
                f"{boat.label} is found in only {found.mean():.0%} of its looks, and the rest are "
                "sea clutter or noise; come closer, or give a calmer --wave-height-m"
            )


def _images(
    boats: list[Boat], aspects_deg: list[float], options: argparse.Namespace
) -> dict[str, Any]:
    from nextlook.trainer.mesh.image_sets import simulate_images

    specs = [boat.mesh for boat in boats if boat.mesh]
    if len(specs) < len(boats):
        raise InputError(f"images need meshes: files, or {', '.join(BUILT_IN)}")
    if options.height_m:
        raise InputError("images have no range, so give --elevations and not --height-m")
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
        f"{targets.BUILT_IN_NAMES}\n\n"
        "examples:\n"
        "  nextlook simulate cabin dinghy -o train.npz\n"
        "  nextlook simulate ferry.obj tug=boat7.stl --length-m 9 --up y --forward z -o train.npz\n"
        "  nextlook simulate library.toml --config drone.toml -o train.npz\n"
        "  nextlook simulate --kind trial -o trial\n"
        "  nextlook simulate slicy --kind images --aspects 0:360:45 -o slicy.npz"
    )
    add = parser.add_argument
    targets.add_targets(parser, default=["cabin", "dinghy"])
    add("-o", "--out", type=Path, required=True, metavar="FILE")
    add(
        "--kind",
        choices=("profiles", "frames", "images", "trial"),
        default="profiles",
        help="frames are raw, in the native protocol; a trial is a folder of files to import",
    )
    add("--looks", type=between(1, _MAX_LOOKS), default=1080, help="evenly spaced aspects (1080)")
    add("--aspects", type=numbers, metavar="LIST", help="in degrees, instead of --looks")
    add("--range-m", type=numbers, metavar="LIST", help="default: from the configuration; 400,1200")
    how_high = parser.add_mutually_exclusive_group().add_argument
    how_high("--height-m", type=numbers, metavar="LIST", help="over the water (the same; 10,120)")
    how_high("--elevations", type=numbers, metavar="LIST", help="of the radar (images: 15,30)")
    add("--wave-height-m", type=numbers, metavar="LIST", help="default: 0.1,1")
    add("--snr-db", type=numbers, metavar="LIST", help="default: the radar equation; images 20")
    add("--radars", type=between(1, 360), default=1, help="evenly spaced, sharing an encounter (1)")
    add(
        "--hulls", type=between(1, 1000), default=12, help="slightly different boats per class (12)"
    )
    add("--config", type=Path, help="take the radar, ranges and heights from this")
    add("--ghz", type=between(0.1, 1000.0), help="default: the radar's; images 10")
    add("--pixel-m", type=float, metavar="M", help="of images (default: to frame the largest)")
    add("--seed", type=between(0, 2**31), default=0)
    mesh_options.add_mesh_options(parser)
    return mesh_options.parse_arguments(parser, argv)
