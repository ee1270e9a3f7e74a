"""What the commands that decode a flight log again share."""

import argparse


def add_decoder_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--decoder",
        action="append",
        default=[],
        metavar="MODULE:CLASS",
        help="allow importing this decoder, which a log names",
    )
