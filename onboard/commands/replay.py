"""`nextlook replay`."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.config import load_config
from nextlook.onboard.model import load_model
from nextlook.onboard.output import json_line
from nextlook.onboard.recording import logged_model
from nextlook.onboard.replay import replay, trusted_config
from nextlook.onboard.wording import advice_line

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = "example: nextlook replay flight.nll --json"
    parser.add_argument("log", type=Path)
    parser.add_argument("--model", type=Path, help="use this model instead of the logged one")
    parser.add_argument("--config", type=Path, help="decode again with these settings")
    parser.add_argument(
        "--decoder",
        action="append",
        default=[],
        metavar="MODULE:CLASS",
        help="allow importing this decoder, which the log names",
    )
    parser.add_argument("--json", action="store_true", help="one JSON line per radar frame")
    options = parser.parse_args(argv)

    log = LogReader(options.log)
    config = load_config(options.config) if options.config else trusted_config(log, options.decoder)
    model = load_model(options.model) if options.model else logged_model(log)
    line = json_line if options.json else advice_line
    for advice in replay(log, config, model):
        print(line(advice))
    if log.skipped_bytes:
        logger.warning("%s: skipped %d damaged bytes", options.log, log.skipped_bytes)
