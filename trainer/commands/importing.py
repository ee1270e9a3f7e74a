"""`nextlook import`."""

import argparse
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.base.angles import SECTORS
from nextlook.onboard.base.wording import printable
from nextlook.onboard.base.writing import json_line
from nextlook.onboard.commands import options as shared
from nextlook.onboard.commands.inspect import is_log
from nextlook.onboard.commands.raw_options import add_raw_options, read_if_raw
from nextlook.onboard.config import Config, load_config
from nextlook.trainer.commands.outputs import check_output
from nextlook.trainer.commands.trial_options import add_trial_options, log_settings, trial_of
from nextlook.trainer.field.importing import Import
from nextlook.trainer.field.labels import Span, parse_heading, read_spans
from nextlook.trainer.field.recordings import Recording, from_log, from_profiles, from_raw
from nextlook.trainer.field.tracks.vehicle_log import read_vehicle_log
from nextlook.trainer.fit.prepare import sector_counts
from nextlook.trainer.jobs import save_arrays
from nextlook.trainer.scoring.evaluation_view import text_grid

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    options = _options(parser, argv)
    files: list[Path] = list(dict.fromkeys(options.files))
    if options.labels:
        if options.label or options.hull or options.heading or options.contact is not None:
            raise InputError("with --labels, the label, hull, heading and contact go in the table")
        spans, notes = read_spans(options.labels, files)
    else:
        heading = parse_heading(options.heading, Path())
        stated = options.label, options.hull, heading
        spans, notes = [Span(file, *stated, contact=options.contact) for file in files], []
    heading_logs = [span.heading for span in spans if isinstance(span.heading, Path)]
    check_output(options.out, [*files, *heading_logs], ".npz")

    settings = log_settings(options, "heading")
    logs = {path: read_vehicle_log(path, settings) for path in dict.fromkeys(heading_logs)}
    gathered = Import(trial_of(options), logs, notes=notes)
    for file in files:
        if not (own_spans := [span for span in spans if span.file == file]):
            notes.append(f"{file} has no label in {options.labels}, and is left out")
            continue
        recording = _recording(file, options)
        if isinstance(recording, Counter):
            notes.append(f"{file} shows no boat")
            gathered.dropped[str(file)] = recording
            continue
        if not options.labels and options.contact is None and recording.encounters > 1:
            notes.append(
                f"{file} has {recording.encounters} encounters, all given one label; "
                "if they are not all one boat, start from `nextlook inspect --labels`"
            )
        with blaming(file):
            gathered.add(str(file), recording, own_spans)
    arrays = gathered.arrays()
    save_arrays(options.out, arrays)

    summary = _summary(arrays, gathered)
    for note in summary["notes"]:
        logger.warning("note: %s", printable(note))
    print(json_line(summary) if options.json else "\n".join(_lines(options.out, summary)))


def _recording(path: Path, options: argparse.Namespace) -> Recording | Counter[str]:
    if not path.is_dir() and is_log(path):
        return from_log(path, options.decoder)
    config = load_config(options.config) if options.config else None
    if raw := read_if_raw(path, options):
        return from_raw(path, raw, config or Config())
    data = shared.read_data(path, options)
    if config:
        data.calibration.update(vars(config.calibration) | data.calibration)
    return from_profiles(path, data)


def _summary(arrays: dict[str, Any], gathered: Import) -> dict[str, Any]:
    classes, label = np.unique(arrays["label"], return_inverse=True)
    counts = sector_counts(label, arrays["aspect_deg"], len(classes))
    notes = list(dict.fromkeys(gathered.notes))
    if blind := len(label) - int(counts.sum()):
        notes.append(f"{blind} looks have no aspect and are of little use; give the boat's heading")
    coverage = zip(classes.tolist(), np.bincount(label).tolist(), counts.tolist(), strict=True)
    return {
        "looks": len(label),
        "classes": {name: {"looks": n, "looks_per_sector": row} for name, n, row in coverage},
        "dropped": {name: dict(each) for name, each in gathered.dropped.items() if each},
        "notes": notes,
    }


def _lines(out: Path, summary: dict[str, Any]) -> Iterator[str]:
    yield f"{out}: {summary['looks']} looks. In each 30° sector of aspect, clockwise from the bow:"
    body = [
        [name, str(each["looks"]), *map(str, each["looks_per_sector"])]
        for name, each in summary["classes"].items()
    ]
    starts = [f"{sector * 360 // SECTORS}°" for sector in range(SECTORS)]
    yield from text_grid([["class", "looks", *starts], *body])
    for name, reasons in summary["dropped"].items():
        yield from (printable(f"{name}: dropped {n}: {reason}") for reason, n in reasons.items())
    if not summary["dropped"]:
        yield "No row was dropped."


def _options(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    parser.epilog = (
        "examples:\n"
        "  nextlook import flight.nll --label tug --heading course -o tug.npz\n"
        "  nextlook import logs/*.nll --labels labels.csv -o today.npz\n"
        "  nextlook import radar.csv --label tug --heading tug.nmea --bearing-deg 70 -o tug.npz\n"
        "  nextlook import radar.csv --label tug --heading tug.BIN --track drone.ulg -o tug.npz\n"
        "  nextlook import adc_data.bin --radar-cfg chirp.cfg --label tug -o tug.npz"
    )
    add, between = parser.add_argument, shared.between
    add("files", type=Path, nargs="+", help="flight logs, profiles or raw recordings")
    add("-o", "--out", type=Path, required=True, metavar="NPZ")
    add("--label", type=str.strip, default="", help="the class of every look")
    add("--hull", type=str.strip, default="", help="which boat of its class")
    add("--heading", default="", help="degrees true, `course`, or the boat's own log")
    add("--contact", type=between(0, 10**9), metavar="ID", help="which boat of a flight log")
    add("--labels", type=Path, metavar="CSV", help="instead: those four for each boat or span")
    add("--json", action="store_true", help="one JSON object")
    add_trial_options(parser)
    shared.add_data_options(parser)
    add_raw_options(parser)
    return parser.parse_args(argv)
