"""`nextlook export`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from nextlook.onboard.base.writing import atomic_write
from nextlook.trainer.commands.log_options import add_decoder_option
from nextlook.trainer.commands.outputs import check_output
from nextlook.trainer.flights.export import WRITERS, read_flight


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = (
        "examples:\n  nextlook export flight.nll\n  nextlook export flight.nll -o a.mcap"
    )
    parser.add_argument("logs", type=Path, nargs="+", help="the files of one flight")
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        action="append",
        metavar="FILE",
        help=f"ending in {', '.join(WRITERS)}; repeatable (default: all three, beside the log)",
    )
    add_decoder_option(parser)
    options = parser.parse_args(argv)

    outs = options.out or [Path(f"{options.logs[0]}{suffix}") for suffix in WRITERS]
    for out in outs:
        check_output(out, options.logs, *WRITERS)
    flight = read_flight(options.logs, options.decoder)
    for out in outs:
        with atomic_write(out) as file:
            WRITERS[out.suffix.lower()](file, flight)
        print(f"{out}: {len(flight.lines)} lines of advice")
