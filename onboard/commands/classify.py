"""`nextlook classify`."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from nextlook.onboard.classify import classify, in_time_order
from nextlook.onboard.commands import options as shared
from nextlook.onboard.encounter import Mission
from nextlook.onboard.model import load_model
from nextlook.onboard.output import json_line
from nextlook.onboard.wording import answer_line, printable

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = "example: nextlook classify model.nlm looks.npz --json"
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, help="a profile set, .npz or .csv")
    parser.add_argument("--json", action="store_true", help="one JSON line per encounter")
    shared.add_data_options(parser)
    shared.add_belief_options(parser)
    options = parser.parse_args(argv)

    model = load_model(options.model)
    mission = Mission(model, shared.belief_settings(options))
    data, looks = shared.read_looks(model, options.data, options)
    encounters, headless = in_time_order(data), 0
    for rows, answer in zip(encounters, classify(mission, looks, encounters), strict=True):
        name = str(data.encounter[rows[0]]) or None
        headless += answer["status"] == "need_heading"
        if options.json:
            print(json_line({"encounter": name, **answer}))
        else:
            print(f"{printable(name or f'row {rows[0] + 1}')}: {answer_line(answer)}")
    if headless:
        logger.warning(
            "%s: method %s needs the boat's heading (aspect_deg); %d labels are provisional",
            *(options.data, model.method, headless),
        )
