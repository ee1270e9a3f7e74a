"""Where the crew's page is served. It imports nothing of the `console` extra."""

import argparse

_PORT = 8765


def add_page_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to serve the page on; any but loopback needs a token "
        "(default: %(default)s)",
    )
    parser.add_argument(
        "--port", type=int, default=_PORT, help="0 takes any that is free (default: %(default)s)"
    )
    parser.add_argument(
        "--token", help="what a browser must give (default: off loopback, a new one is printed)"
    )
