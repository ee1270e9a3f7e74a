"""`nextlook assess`."""

import argparse
import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

from nextlook.onboard.base.writing import json_line
from nextlook.onboard.commands.options import between
from nextlook.onboard.config import load_config
from nextlook.trainer.commands import mesh_options, targets
from nextlook.trainer.commands.outputs import check_output
from nextlook.trainer.jobs import run_jobs
from nextlook.trainer.sim import data_sets


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    options = _options(parser, argv)
    config = load_config(options.config, needs_inputs=False)
    boats = targets.named_boats(options)
    if options.out:
        check_output(options.out, [], ".html", ".htm")
    # Imported late: the trainer's libraries take longer to load than --help should.
    from nextlook.trainer.assess import tables
    from nextlook.trainer.assess.assessment import assess

    run = functools.partial(run_jobs, data_sets.profiles, **mesh_options.job_options(options))
    found = assess(config, boats, None if options.budget_only else run, options.seed)
    if options.out:
        from nextlook.trainer.assess.page import write_assessment

        write_assessment(options.out, f"{options.config.name}: {', '.join(found.classes)}", found)
    print(json_line(dataclasses.asdict(found)) if options.json else tables.text(found))
    return 0 if found.ok else 1


def _options(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    parser.epilog = (
        f"The exit status is 1 if the answer is no.\n\n{targets.BUILT_IN_NAMES}\n\n"
        "examples:\n"
        "  nextlook assess drone.toml skiff cruiser trawler -o assessment.html\n"
        "  nextlook assess radar.toml library.toml --budget-only --json"
    )
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="a configuration; [radar] alone will do")
    targets.add_targets(parser)
    add("--json", action="store_true", help="print one line of JSON")
    add("-o", "--out", type=Path, metavar="HTML", help="also write a page with plots")
    add("--budget-only", action="store_true", help="give ranges and rates, and fly no orbits")
    add("--seed", type=between(0, 10**6), default=0, help="another seed builds other hulls")
    mesh_options.add_mesh_options(parser)
    return mesh_options.parse_arguments(parser, argv)
