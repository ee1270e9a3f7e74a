"""The options of the commands that read a recording of raw samples."""

import argparse
import tomllib
from pathlib import Path
from typing import Any

from nextlook.onboard.commands.options import reading_of
from nextlook.onboard.config import load_config
from nextlook.onboard.datasets.raw_sets import RawSet, RawSettings, is_raw, read_raw


def decoder_option(text: str) -> tuple[str, Any]:
    """An argument type: KEY=VALUE, where the value is TOML or else plain text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def add_raw_options(parser: argparse.ArgumentParser) -> None:
    """These go with the data options, whose --axes also names those of a cube."""
    add = parser.add_argument_group("for recordings of raw samples").add_argument
    add("--config", type=Path, help="the radar's configuration, with its chirp and calibration")
    add("--radar-cfg", type=Path, metavar="F", help="TI's .cfg, for a DCA1000's capture")
    add(
        "--decoder",
        action="append",
        default=[],
        metavar="NAME",
        help="raw, dca1000 or infineon; or allow a MODULE:CLASS that a flight log names",
    )
    add(
        "--option",
        type=decoder_option,
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="the decoder's options, as for `nextlook decode`",
    )


def read_if_raw(path: Path, options: argparse.Namespace) -> RawSet | None:
    settings = RawSettings(
        options.config and load_config(options.config),
        next((name for name in options.decoder if ":" not in name), None),
        options.radar_cfg,
        dict(options.option),
    )
    reading = reading_of(options)
    return read_raw(path, reading, settings) if is_raw(path, reading, settings) else None
