"""Command-line options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from nextlook.firmware_iface.errors import blaming
from nextlook.onboard.belief import BeliefSettings
from nextlook.onboard.classify import Looks
from nextlook.onboard.dataset import UNITS, ProfileSet, load_profiles
from nextlook.onboard.model import Model
from nextlook.onboard.settings import parse

Number = TypeVar("Number", int, float)


def between(low: Number, high: Number) -> Callable[[str], Number]:
    """An argument type: a number of the same kind as its bounds, and within them."""

    def number(text: str) -> Number:
        value = type(low)(text)
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:g} to {high:g}")
        return value

    return number


def named_number(text: str) -> tuple[str, float]:
    """An argument type: NAME=NUMBER."""
    name, _, number = text.rpartition("=")
    try:
        return name, float(number)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like hull=0.2") from None


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--range-bin-m", type=between(1e-4, 1e3), help="metres per bin, if the data does not say"
    )
    parser.add_argument(
        "--units", choices=UNITS, type=str.lower, default="power", help="of the profiles' values"
    )


def read_data(path: Path, options: argparse.Namespace) -> ProfileSet:
    return load_profiles(path, options.range_bin_m, options.units)


def read_looks(model: Model, path: Path, options: argparse.Namespace) -> tuple[ProfileSet, Looks]:
    data = read_data(path, options)
    with blaming(path):
        return data, Looks(model, data)


def add_belief_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--confidence", type=float, default=0.99, help="probability that decides")
    parser.add_argument(
        "--prior",
        type=named_number,
        action="append",
        default=[],
        metavar="CLASS=WEIGHT",
        help="how common a class is; the others have weight 1",
    )


def belief_settings(options: argparse.Namespace) -> BeliefSettings:
    table = {"confidence": options.confidence, "priors": dict(options.prior)}
    return parse(BeliefSettings, table, "options")
