"""`nextlook hil`."""

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from nextlook.trainer.rig.flight import fly_and_file, outcome
from nextlook.trainer.rig.scenario import load_scenario
from nextlook.trainer.rig.world import World


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = "example: nextlook hil deploy/scenarios/anchored.toml --model model.nlm"
    parser.add_argument("scenario", type=Path, metavar="SCENARIO.toml")
    parser.add_argument("--model", help="instead of the scenario's")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("hil-out"),
        help="for flight.nll and advice.jsonl (hil-out)",
    )
    parser.add_argument("--real-time", action="store_true", help="the loop runs on its own clock")
    options = parser.parse_args(argv)

    scenario = load_scenario(options.scenario)
    world = World(dataclasses.replace(scenario, model=options.model or scenario.model))
    fly_and_file(world, options.out, real_time=options.real_time)
    print(outcome(world))
