"""Command-line options that several commands share."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.base.settings import parse
from nextlook.onboard.datasets.classify import Looks
from nextlook.onboard.datasets.data_files import Reading, load_looks
from nextlook.onboard.datasets.look_sets import (
    ARRAYS,
    UNITS,
    ImageSet,
    LookSet,
    ProfileSet,
    join_columns,
)
from nextlook.onboard.recognition.belief import BeliefSettings
from nextlook.onboard.recognition.model import Model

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


def _variable(text: str) -> tuple[str, str]:
    name, _, variable = text.partition("=")
    if name.lower() not in ARRAYS or not variable:
        raise argparse.ArgumentTypeError(f"{text!r} is not like profiles=hrrp or label=data.boat")
    return name.lower(), variable


def _axes(text: str) -> tuple[str, ...]:
    return tuple(name.removesuffix("s") for name in text.lower().replace(",", " ").split())


def add_data_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--range-bin-m", type=between(1e-4, 1e3), help="metres per bin, if the data does not say")
    add("--units", choices=UNITS, type=str.lower, help="default: power; for images, amplitude")
    add(
        "--var",
        type=_variable,
        action="append",
        default=[],
        metavar="ARRAY=VARIABLE",
        help="what a .mat or .npz file calls one of our arrays",
    )
    add("--axes", type=_axes, default=(), help="of a bare array, in order, such as bin,look")


def reading_of(options: argparse.Namespace) -> Reading:
    return Reading(options.range_bin_m, options.units, dict(options.var), options.axes)


def read_any(path: Path, options: argparse.Namespace) -> ProfileSet | ImageSet:
    return load_looks(path, reading_of(options))


def read_data(path: Path, options: argparse.Namespace) -> ProfileSet:
    data = read_any(path, options)
    if isinstance(data, ImageSet):
        raise InputError(f"{path}: holds images, and this needs range profiles")
    return data


def read_looks(model: Model, path: Path, options: argparse.Namespace) -> tuple[ProfileSet, Looks]:
    data = read_data(path, options)
    with blaming(path):
        return data, Looks(model, data)


def read_all(
    model: Model, paths: Sequence[Path], options: argparse.Namespace
) -> tuple[LookSet, Looks]:
    """Several files as one."""
    sets = [read_any(path, options) for path in paths]
    with blaming(paths[0]):
        looks = Looks(model, sets[0])
    for path, data in zip(paths[1:], sets[1:], strict=True):
        with blaming(path):
            looks.extend(Looks(model, data))
    return sets[0] if len(sets) == 1 else join_columns(sets), looks


def add_belief_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--confidence", type=float, default=0.99, help="probability that decides")
    parser.add_argument(
        "--stranger-prior",
        type=float,
        default=BeliefSettings.stranger_prior,
        metavar="SHARE",
        help="share of targets expected to be of no class (%(default)s); 0 closes the library",
    )
    parser.add_argument(
        "--prior",
        type=named_number,
        action="append",
        default=[],
        metavar="CLASS=WEIGHT",
        help="how common a class is; the others have weight 1",
    )


def belief_settings(options: argparse.Namespace) -> BeliefSettings:
    table = {
        "confidence": options.confidence,
        "priors": dict(options.prior),
        "stranger_prior": options.stranger_prior,
    }
    return parse(BeliefSettings, table, "options")
