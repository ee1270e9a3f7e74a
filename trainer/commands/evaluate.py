"""`nextlook evaluate`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.base.writing import json_line
from nextlook.onboard.commands import options as shared
from nextlook.onboard.planning.encounter import Mission
from nextlook.onboard.recognition.model import load_model
from nextlook.trainer.scoring.evaluate import evaluate, kernel_comparison
from nextlook.trainer.scoring.evaluation_view import as_text, save_plot


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = "example: nextlook evaluate model.nlm test.npz --plot scores.png"
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "data", type=Path, nargs="+", help="labelled looks that the model was not trained on"
    )
    parser.add_argument("--json", action="store_true", help="one JSON object")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the scores in this file")
    parser.add_argument(
        "--kernels",
        type=Path,
        metavar="TRAIN",
        help="beside the model, pooled linear, RBF and polynomial SVMs fitted to this set",
    )
    shared.add_data_options(parser)
    shared.add_belief_options(parser)
    options = parser.parse_args(argv)

    if options.plot and options.plot.suffix.lower() != ".png":
        raise InputError(f"{options.plot}: the plot's name must end in .png")
    model = load_model(options.model)
    mission = Mission(model, shared.belief_settings(options))
    data, looks = shared.read_all(model, options.data, options)
    with blaming(", ".join(map(str, options.data))):
        result = evaluate(mission, model, data, looks)
    if options.kernels:
        if looks.looks[0].imaged:
            raise InputError("--kernels takes range profiles, not images")
        training, training_looks = shared.read_looks(model, options.kernels, options)
        result["kernels"] = kernel_comparison(training, training_looks, data, looks)
    if options.plot:
        save_plot(result, options.plot)
    print(json_line(result) if options.json else as_text(result))
