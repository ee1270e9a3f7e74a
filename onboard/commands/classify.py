"""`nextlook classify`."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import blaming
from nextlook.onboard.classify import Looks, classify, in_time_order
from nextlook.onboard.commands import options as shared
from nextlook.onboard.dataset import LookSet
from nextlook.onboard.encounter import Mission
from nextlook.onboard.model import load_model
from nextlook.onboard.output import json_line
from nextlook.onboard.wording import answer_line, printable

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = "example: nextlook classify model.nlm looks.npz --json"
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, nargs="+", help="profiles or images: .npz, .csv or .mat")
    parser.add_argument("--json", action="store_true", help="one JSON line per encounter")
    shared.add_data_options(parser)
    shared.add_belief_options(parser)
    options = parser.parse_args(argv)

    model = load_model(options.model)
    mission = Mission(model, shared.belief_settings(options))
    for path in options.data:
        data = shared.read_any(path, options)
        with blaming(path):
            looks = Looks(model, data)
        _print(mission, data, looks, path, options)


def _print(
    mission: Mission, data: LookSet, looks: Looks, path: Path, options: argparse.Namespace
) -> None:
    source = {"file": str(path)} if len(options.data) > 1 else {}
    prefix = f"{path}: " if source else ""
    encounters, headless = in_time_order(data), 0
    for rows, answer in zip(encounters, classify(mission, looks, encounters), strict=True):
        name = str(data.encounter[rows[0]]) or None
        headless += answer["status"] == "need_heading"
        if options.json:
            print(json_line({**source, "encounter": name, **answer}))
        else:
            print(printable(prefix + (name or f"row {rows[0] + 1}")), answer_line(answer), sep=": ")
    if headless:
        logger.warning(
            "%s: this method needs the boat's heading (aspect_deg); %d labels are provisional",
            *(path, headless),
        )
