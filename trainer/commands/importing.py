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
from nextlook.onboard.base.geo import Place
from nextlook.onboard.base.wording import printable
from nextlook.onboard.base.writing import json_line
from nextlook.onboard.commands import options as shared
from nextlook.onboard.commands.inspect import is_log
from nextlook.onboard.config import load_config
from nextlook.trainer.commands.log_options import add_decoder_option
from nextlook.trainer.commands.outputs import check_output
from nextlook.trainer.field.clocks import CLOCKS
from nextlook.trainer.field.importing import Import
from nextlook.trainer.field.labels import Span, parse_heading, read_spans
from nextlook.trainer.field.recordings import Recording, from_log, from_profiles
from nextlook.trainer.field.trial_join import Trial
from nextlook.trainer.fit.prepare import sector_counts
from nextlook.trainer.jobs import save_arrays
from nextlook.trainer.scoring.evaluation_view import text_grid

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    options = _options(parser, argv)
    files: list[Path] = list(dict.fromkeys(options.files))
    if options.labels:
        if options.label or options.hull or options.heading:
            raise InputError("with --labels, the label, hull and heading go in the table")
        spans, notes = read_spans(options.labels, files)
    else:
        heading = parse_heading(options.heading, Path())
        spans, notes = [Span(file, options.label, options.hull, heading) for file in files], []
    heading_logs = [span.heading for span in spans if isinstance(span.heading, Path)]
    check_output(options.out, [*files, *heading_logs], ".npz")

    gathered = Import(_trial(options), notes=notes)
    for file in files:
        if not (own_spans := [span for span in spans if span.file == file]):
            notes.append(f"{file} has no label in {options.labels}, and is left out")
            continue
        recording = _recording(file, options)
        if isinstance(recording, Counter):
            notes.append(f"{file} shows no boat")
            gathered.dropped[str(file)] = recording
            continue
        if not options.labels and recording.encounters > 1:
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


def _trial(options: argparse.Namespace) -> Trial:
    if options.radar and abs(options.radar[0]) > 89.9:
        raise InputError("--radar takes the latitude first, then the longitude")
    return Trial(
        options.radar and Place(*options.radar),
        options.height_m,
        options.bearing_deg,
        options.clock,
        options.heading_clock,
        options.clock_offset_s,
        options.variation_deg,
        options.burst_s,
    )


def _recording(path: Path, options: argparse.Namespace) -> Recording | Counter[str]:
    if is_log(path):
        return from_log(path, options.decoder)
    data = shared.read_data(path, options)
    if options.config:
        data.calibration.update(vars(load_config(options.config).calibration) | data.calibration)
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
        "  nextlook import radar.csv --label tug --heading tug.nmea --bearing-deg 70 -o tug.npz"
    )
    add, between = parser.add_argument, shared.between
    add("files", type=Path, nargs="+", help="flight logs, or files of time-stamped profiles")
    add("-o", "--out", type=Path, required=True, metavar="NPZ")
    add("--label", type=str.strip, default="", help="the class of every look")
    add("--hull", type=str.strip, default="", help="which boat of its class")
    add("--heading", default="", help="degrees true, `course`, or the boat's .csv, NMEA or .tlog")
    add("--labels", type=Path, metavar="CSV", help="instead: those three for each span of time")
    add("--json", action="store_true", help="one JSON object")
    add_decoder_option(parser)

    add = parser.add_argument_group("for profiles and a separate heading log").add_argument
    add("--radar", type=between(-180.0, 180.0), nargs=2, metavar=("LAT", "LON"), help="its place")
    add("--height-m", type=between(0.0, 2e4), help="of the radar above the water")
    add("--bearing-deg", type=between(-360.0, 360.0), help="true, from the boat to the radar")
    add("--variation-deg", type=between(-180.0, 180.0), help="east; makes magnetic headings true")
    add("--clock", choices=CLOCKS, default="utc", help="of the profiles' times (utc)")
    add("--heading-clock", choices=CLOCKS, default="utc", help="of a heading table's times (utc)")
    add("--clock-offset-s", type=between(-1e10, 1e10), default=0.0, help="added to looks' times")
    add("--burst-s", type=between(0.0, 60.0), default=Trial.burst_s, help="of one frame (0.32)")
    add("--config", type=Path, help="whose calibration the profiles were recorded under")
    shared.add_data_options(parser)
    return parser.parse_args(argv)
