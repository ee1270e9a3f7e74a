"""`nextlook train`."""

import argparse
import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.angles import SECTORS
from nextlook.onboard.commands import options as shared
from nextlook.onboard.config import load_config
from nextlook.onboard.features import KINDS
from nextlook.onboard.wording import printable
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.train import METHODS, train

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = "example: nextlook train monday.npz tuesday.npz -o model.nlm"
    parser.add_argument("data", type=Path, nargs="+", help="labelled profile sets, .npz or .csv")
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="MODEL")
    parser.add_argument("--method", choices=METHODS, default="auto", help="default: auto")
    parser.add_argument("--features", choices=KINDS, help="default: the method's own")
    parser.add_argument(
        "--top-a", type=shared.between(1, 1000), default=10, help="ks: features to keep (10)"
    )
    parser.add_argument(
        "--max-sectors",
        type=shared.between(1, SECTORS),
        help="ks: take them from this many sectors",
    )
    parser.add_argument("--seed", type=shared.between(0, 2**32), default=0)
    parser.add_argument("--config", type=Path, help="whose calibration the data was recorded under")
    shared.add_data_options(parser)
    options = parser.parse_args(argv)

    if options.out.resolve() in [path.resolve() for path in options.data]:
        raise InputError(f"{options.out}: the model would overwrite its own training data")
    sets = [shared.read_data(path, options) for path in options.data]
    if options.config:
        calibration = dataclasses.asdict(load_config(options.config).calibration)
        sets = [
            dataclasses.replace(each, calibration=calibration | each.calibration) for each in sets
        ]
    settings = Options(
        options.method, options.features, options.top_a, options.max_sectors, options.seed
    )
    with blaming(", ".join(map(str, options.data))):
        model = train(sets, settings)
    model.save(options.out)

    for note in model.report["notes"]:
        logger.info("note: %s", printable(note))
    print(
        f"{options.out}: method {model.method}, {model.recipe.kind} features, "
        f"{len(model.classes)} classes, {model.report['looks']} looks, "
        f"{options.out.stat().st_size / 1000:.1f} kB"
    )
    if validation := model.report.get("validation"):
        accuracy = validation["one_look_accuracy"]
        print(f"one look is right {accuracy:.1%} of the time on held-out {validation['left_out']}")
