"""`nextlook export`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from nextlook.onboard.base.writing import atomic_write_all
from nextlook.trainer.commands.log_options import add_decoder_option
from nextlook.trainer.commands.outputs import check_output
from nextlook.trainer.flights.export import CONTACT_WRITERS, WRITERS
from nextlook.trainer.flights.record import read_flight

_CONTACTS = "contacts"


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = (
        "examples:\n"
        "  nextlook export flight.nll\n"
        "  nextlook export flight.nll -o advice.csv -o contacts.csv -o flight.kml\n"
        "  nextlook export flight.nll --contacts -o boats.geojson"
    )
    parser.add_argument("logs", type=Path, nargs="+", help="the files of one flight")
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        action="append",
        metavar="FILE",
        help=f"ending in {', '.join(WRITERS)}; repeatable (default: every kind, beside the log)",
    )
    parser.add_argument(
        "--contacts",
        action="store_true",
        help="write the table of contacts, as a name that ends like contacts.csv also does",
    )
    add_decoder_option(parser)
    options = parser.parse_args(argv)

    endings = [f".{_CONTACTS}.csv", f".{_CONTACTS}.geojson"]
    endings += [".kml"] if options.contacts else WRITERS
    writers = {}
    for out in options.out or [Path(f"{options.logs[0]}{ending}") for ending in endings]:
        suffix = out.suffix.lower()
        named = out.stem.lower().endswith(_CONTACTS) and suffix in CONTACT_WRITERS
        table = CONTACT_WRITERS if options.contacts or named else WRITERS
        check_output(out, options.logs, *table)
        writers[out] = table[suffix]
    flight = read_flight(options.logs, options.decoder)
    with atomic_write_all(list(writers)) as files:
        for file, write in zip(files, writers.values(), strict=True):
            write(file, flight)
    for out, write in writers.items():
        boats = f"{len(flight.boats)} contact{'s' * (len(flight.boats) != 1)}"
        held = (
            boats if write in CONTACT_WRITERS.values() else f"{len(flight.lines)} lines of advice"
        )
        print(f"{out}: {held}")
