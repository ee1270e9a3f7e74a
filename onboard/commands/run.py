"""`nextlook run`."""

import argparse
import contextlib
import logging
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.firmware_iface.events import ModelSwap
from nextlook.firmware_iface.ports import Inbox
from nextlook.onboard.config import Config, load_config
from nextlook.onboard.recognition import model as model_file
from nextlook.onboard.runtime import live_status
from nextlook.onboard.runtime.loop import Loop
from nextlook.onboard.runtime.outputs import READING_S, Console, JsonOutput, Output, TextOutput
from nextlook.onboard.runtime.systemd import Watchdog
from nextlook.onboard.runtime.wiring import Wiring


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = (
        "SIGHUP makes the loop take the model that CONFIG.toml then names.\n\n"
        "example: nextlook run drone.toml > advice.jsonl"
    )
    parser.add_argument("config", type=Path, metavar="CONFIG.toml")
    parser.add_argument("--json", action="store_true", help="JSON lines even on a terminal")
    options = parser.parse_args(argv)

    stop, wiring = threading.Event(), Wiring()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    # Unlike a lock, this queue is safe in a handler that another signal interrupts.
    hangups: queue.SimpleQueue[int] = queue.SimpleQueue()
    signal.signal(signal.SIGHUP, lambda number, _: hangups.put(number))
    config = load_config(options.config)
    model = model_file.load_model(config.model) if config.model else None
    with _consoles(config, options.json) as outputs, wiring:
        if address := os.environ.get("NOTIFY_SOCKET"):
            outputs.append(Watchdog(address))
        with blaming(options.config):
            loop = Loop(config, model, wiring, outputs)
        arguments = options.config, hangups, wiring.inbox
        threading.Thread(target=_offer_models, args=arguments, daemon=True).start()
        loop.fly(stop)


@contextlib.contextmanager
def _consoles(config: Config, as_json: bool) -> Iterator[list[Output]]:
    """Outputs for standard output and error, neither of which can then hold the loop up."""
    with contextlib.ExitStack() as stack:
        stdout, stderr = (stack.enter_context(contextlib.closing(Console(each))) for each in (1, 2))
        # Redrawing would wipe out a command as it is being typed.
        typed = any(source.port == "-" for source in config.inputs.values())
        handler = logging.StreamHandler(stderr)
        outputs: list[Output] = [live_status.HealthLines()]
        if as_json or not sys.stdout.isatty():
            outputs.append(JsonOutput(stdout.send))
        elif typed or not live_status.can_draw():
            outputs.append(TextOutput(stdout.send, READING_S))
        else:
            outputs = [stack.enter_context(contextlib.closing(live_status.LiveStatus(stdout.send)))]
            handler.setFormatter(
                logging.Formatter(live_status.ERASE * os.isatty(2) + "%(message)s")
            )
        root = logging.getLogger()
        stack.callback(setattr, root, "handlers", root.handlers)
        root.handlers = [handler]
        yield outputs


def _offer_models(config_path: Path, hangups: queue.SimpleQueue[int], inbox: Inbox) -> None:
    """Reads files away from the loop. The pipeline judges the bytes, so replay does the same."""
    while hangups.get():
        data, cause = b"", ""
        try:
            if (path := load_config(config_path).model) is None:
                raise InputError(f"{config_path} names no model")
            with Path(path).open("rb") as file:
                content = file.read(model_file.MAX_FLIGHT_BYTES + 1)
            if len(content) > model_file.MAX_FLIGHT_BYTES:
                raise InputError(f"{path}: too large to fly")
            data = content
        except InputError as error:
            cause = str(error)
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}"
        inbox.put(ModelSwap(time.monotonic(), data, cause))
