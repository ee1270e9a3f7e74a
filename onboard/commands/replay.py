"""`nextlook replay`."""

import argparse
import contextlib
import logging
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard import status
from nextlook.onboard.adviser import BLANK_ADVICE, Advice
from nextlook.onboard.commands.options import between
from nextlook.onboard.comparison import Comparison
from nextlook.onboard.config import load_config
from nextlook.onboard.model import load_model
from nextlook.onboard.outputs import JsonOutput, Output, TextOutput
from nextlook.onboard.recording import logged_model
from nextlook.onboard.replay import Replay, trusted_config
from nextlook.onboard.wording import printable

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.epilog = (
        "With --check, the exit status is 1 if a line differs or cannot be checked.\n\n"
        "example: nextlook replay flight.nll --json"
    )
    parser.add_argument("logs", type=Path, nargs="+", metavar="LOG", help="replayed in this order")
    parser.add_argument("--model", type=Path, help="use this model, and say what it changes")
    parser.add_argument("--config", type=Path, help="decode again with these settings")
    parser.add_argument(
        "--decoder",
        action="append",
        default=[],
        metavar="MODULE:CLASS",
        help="allow importing this decoder, which the log names",
    )
    parser.add_argument("--check", action="store_true", help="compare with the recorded advice")
    parser.add_argument("--recorded", action="store_true", help="show the recorded advice instead")
    parser.add_argument(
        "--start", type=between(0.0, 1e9), metavar="S", help="show lines from this time_s on"
    )
    parser.add_argument(
        "--speed", type=between(0.01, 1e6), metavar="X", help="times real time (as fast as it can)"
    )
    parser.add_argument("--json", action="store_true", help="one JSON line per radar frame")
    options = parser.parse_args(argv)

    comparison = Comparison()
    with contextlib.ExitStack() as stack:
        output: Output = (JsonOutput if options.json else TextOutput)(_print)
        if options.check and not options.json:
            output = Output(_print)
        elif not options.json and status.can_draw():
            output = stack.enter_context(contextlib.closing(status.LiveStatus(_print)))
        damage = [
            line for path in options.logs for line in _show(path, options, comparison, output)
        ]

    if comparison.unreplayed and (damage or options.check):
        damage.append(f"{comparison.unreplayed} recorded lines lack their samples; see --recorded")
    if comparison.inexact:
        damage.append(f"{comparison.inexact} lines follow a gap, and are marked inexact")
    changed = options.model or options.config
    for line in [*damage, *(comparison.change_report() if changed else ())]:
        logger.warning("%s", printable(line))
    if not options.check:
        return 0
    for line in comparison.field_report():
        print(printable(line), file=sys.stderr if options.json else sys.stdout)
    return int(bool(comparison.different or comparison.unreplayed or not comparison.compared))


def _print(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _show(
    path: Path, options: argparse.Namespace, comparison: Comparison, output: Output
) -> Iterator[str]:
    """Replay one file to `output`, then say what it lacked."""
    log = LogReader(path)
    config = load_config(options.config) if options.config else trusted_config(log, options.decoder)
    flight = Replay(log, config, load_model(options.model) if options.model else logged_model(log))
    start_s = None
    for flown, replayed in flight.pairs():
        try:
            advice: Advice | None = replayed
            if options.recorded:
                advice = flown and BLANK_ADVICE | flown
            if options.start and (replayed or flown or {})["time_s"] < options.start:
                continue
            comparison.add(flown, replayed)
            if advice is None:
                continue
            if options.speed:
                played_s = advice["time_s"] / options.speed
                start_s = start_s or time.monotonic() - played_s
                time.sleep(max(start_s + played_s - time.monotonic(), 0))
            if flight.health:
                output.health(flight.health.counters)
            output.advise(advice)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}: a line of advice or health is malformed ({error!r})"
            ) from None
    if log.skipped_bytes:
        yield f"{path}: skipped {log.skipped_bytes} damaged bytes"
    for cause, records in flight.losses.items():
        yield f"{path}: {f'{records} ' if records else ''}records were lost to {cause}"
