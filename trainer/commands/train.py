"""`nextlook train`."""

import argparse
import dataclasses
import functools
import logging
from collections.abc import Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import blaming
from nextlook.onboard.base.angles import SECTORS
from nextlook.onboard.base.overwriting import check_replaceable
from nextlook.onboard.base.wording import printable
from nextlook.onboard.commands import options as shared
from nextlook.onboard.config import load_config
from nextlook.onboard.datasets.look_sets import ProfileSet
from nextlook.onboard.dsp.features import KINDS
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.commands.outputs import check_output
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.kept_looks import kept_path, looks_to_keep, save_together
from nextlook.trainer.models.train import METHODS
from nextlook.trainer.models.train_any import NETWORKS, train_any
from nextlook.trainer.scoring.cross_validation import cross_validate

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = (
        "Images get a network. Profiles and images together make one model for both.\n\n"
        "example: nextlook train monday.npz tuesday.npz -o model.nlm"
    )
    parser.add_argument("data", type=Path, nargs="+", help="labelled looks: .npz, .csv or .mat")
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="MODEL")
    parser.add_argument(
        "--method", choices=(*METHODS, *NETWORKS), default="auto", help="default: auto"
    )
    parser.add_argument(
        "--features",
        choices=KINDS,
        help="default: the method's own; `outline` if the radar's power is calibrated",
    )
    parser.add_argument(
        "--top-a", type=shared.between(1, 1000), default=10, help="ks: features to keep (10)"
    )
    parser.add_argument(
        "--max-sectors",
        type=shared.between(1, SECTORS),
        help="ks: take them from this many sectors",
    )
    parser.add_argument(
        "--epochs",
        type=shared.between(1, 100_000),
        help="of a network (default: by the data's size)",
    )
    parser.add_argument(
        "--folds", type=shared.between(2, 72), metavar="K", help="also cross-validate K times"
    )
    parser.add_argument("--seed", type=shared.between(0, 2**32), default=0)
    parser.add_argument("--config", type=Path, help="whose calibration the data was recorded under")
    shared.add_data_options(parser)
    options = parser.parse_args(argv)

    check_output(options.out, options.data)
    check_replaceable(kept_path(options.out))
    sets = [shared.read_any(path, options) for path in options.data]
    if options.config:
        calibration = dataclasses.asdict(load_config(options.config).calibration)
        sets = [
            dataclasses.replace(each, calibration=calibration | each.calibration) for each in sets
        ]
    settings = Options(
        options.method, options.features, options.top_a, options.max_sectors, options.seed
    )
    checkpoint = options.out.with_name(f"{options.out.name}.checkpoint")
    with blaming(", ".join(map(str, options.data))):
        model = train_any(sets, settings, options.epochs, checkpoint)
        if options.folds:
            fit = functools.partial(
                train_any, options=settings, epochs=options.epochs, checkpoint=None
            )
            scores = cross_validate(sets, fit, options.folds, options.seed)
            model = dataclasses.replace(model, report=model.report | {"cross_validation": scores})
    profiles = [each for each in sets if isinstance(each, ProfileSet)]
    save_together(options.out, model, looks_to_keep(model, profiles))
    checkpoint.unlink(missing_ok=True)

    print(
        f"{options.out}: {len(model.classes)} classes, {options.out.stat().st_size / 1000:.1f} kB"
    )
    for part in filter(None, (model, model.companion)):
        _describe(part)


def _describe(model: Model) -> None:
    for note in model.report["notes"]:
        logger.info("note: %s", printable(note))
    print(f"method {model.method}, {model.recipe.kind} features, {model.report['looks']} looks")
    if validation := model.report.get("validation"):
        accuracy = validation["one_look_accuracy"]
        print(f"one look is right {accuracy:.1%} of the time on held-out {validation['left_out']}")
        if "weaker_accuracy" in validation:
            weaker, stronger = validation["weaker_accuracy"], validation["stronger_accuracy"]
            print(f"with the echo 6 dB weaker, {weaker:.1%}; 6 dB stronger, {stronger:.1%}")
    if flown := model.report.get("encounters"):
        print(
            f"within {flown['arc_deg']}° of flight, {flown['named_rightly']:.0%} are named rightly "
            f"and {flown['named_wrongly']:.0%} wrongly, on the same held-out looks"
        )
        print("left out of the library, a class is named as another this often:")
        for name, share in flown["misnamed_when_left_out"].items():
            print(f"{share:6.0%}  {printable(name)}")
    if scores := model.report.get("cross_validation"):
        print(f"per cent right over {scores['folds']} folds of {scores['left_out']}:")
        for name, (mean, deviation) in scores["percent_right"].items():
            print(f"{mean:7.2f} ± {deviation:5.2f}  {printable(name)}")
