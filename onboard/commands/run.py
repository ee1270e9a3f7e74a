"""`nextlook run`."""

import argparse
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import blaming
from nextlook.onboard.config import load_config
from nextlook.onboard.loop import fly
from nextlook.onboard.model import load_model
from nextlook.onboard.outputs import JsonOutput, Output, Stdout, TextOutput
from nextlook.onboard.systemd import Watchdog


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = "example: nextlook run drone.toml > advice.jsonl"
    parser.add_argument("config", type=Path, metavar="CONFIG.toml")
    parser.add_argument("--json", action="store_true", help="JSON lines even on a terminal")
    options = parser.parse_args(argv)

    config = load_config(options.config)
    model = load_model(config.model) if config.model else None
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    console = TextOutput if sys.stdout.isatty() and not options.json else JsonOutput
    with contextlib.closing(Stdout()) as stdout, blaming(options.config):
        outputs: list[Output] = [console(stdout.send)]
        if address := os.environ.get("NOTIFY_SOCKET"):
            outputs.append(Watchdog(address))
        fly(config, model, outputs, stop)
