"""`nextlook replay`."""

import argparse
import contextlib
import gc
import logging
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.advice import Advice, read_advice
from nextlook.onboard.base.release import RELEASE
from nextlook.onboard.base.wording import printable
from nextlook.onboard.commands.options import between
from nextlook.onboard.config import load_config
from nextlook.onboard.logs.comparison import Comparison
from nextlook.onboard.logs.recording import logged_model, logged_release
from nextlook.onboard.logs.replay import Replay, in_flight_order, trusted_config
from nextlook.onboard.recognition.model import load_model
from nextlook.onboard.runtime import live_status
from nextlook.onboard.runtime.outputs import JsonOutput, Output, TextOutput

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.epilog = (
        "With --check, the exit status is 1 if a line differs or cannot be checked.\n\n"
        "example: nextlook replay flight.nll --json"
    )
    parser.add_argument(
        "logs", type=Path, nargs="+", metavar="LOG", help="a flight's files, in any order"
    )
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

    # Replay makes millions of small objects and no cycles, so collecting often is time wasted.
    gc.set_threshold(100_000)
    comparison = Comparison(by_field=bool(options.check or options.model or options.config))
    with contextlib.ExitStack() as stack:
        send = _print_now if options.speed or sys.stdout.isatty() else _print
        output: Output = (JsonOutput if options.json else TextOutput)(send)
        if options.check and not options.json:
            output = Output(send)
        elif not options.json and live_status.can_draw():
            output = stack.enter_context(contextlib.closing(live_status.LiveStatus(send)))
        pace = _pacer(options.speed)
        damage: list[str] = []
        flight: Replay | None = None
        logs = in_flight_order([LogReader(path) for path in options.logs])
        for log in logs:
            flight = _replay(log, options, flight)
            damage += _show(log, flight, options, comparison, output, pace)

    if comparison.unreplayed and (damage or options.check):
        damage.append(f"{comparison.unreplayed} recorded lines lack their samples; see --recorded")
    if comparison.inexact:
        damage.append(f"{comparison.inexact} lines follow a gap, and are marked inexact")
    changed = options.model or options.config
    for line in [*damage, *(comparison.change_report() if changed else ())]:
        logger.warning("%s", printable(line))
    if not options.check:
        return 0
    others = [
        f"recorded by nextlook {release}, and this is {RELEASE}: its advice may rightly differ"
        for release in sorted({*map(logged_release, logs)} - {RELEASE})
    ]
    for line in [*others, *comparison.field_report()]:
        print(printable(line), file=sys.stderr if options.json else sys.stdout)
    unchecked = comparison.unreplayed or not comparison.compared
    return int(bool(comparison.different or unchecked))


def _print_now(data: bytes) -> None:
    _print(data)
    sys.stdout.buffer.flush()


def _print(data: bytes) -> None:
    sys.stdout.buffer.write(data)


def _pacer(speed: float | None) -> Callable[[float], None]:
    """A function that waits until a line's time has come."""
    start_s, last_s = 0.0, math.inf

    def pace(time_s: float) -> None:
        nonlocal start_s, last_s
        if speed:
            # Time goes back where the next file is of another launch.
            if time_s < last_s:
                start_s = time.monotonic() - time_s / speed
            time.sleep(max(start_s + time_s / speed - time.monotonic(), 0))
            last_s = time_s

    return pace


def _replay(log: LogReader, options: argparse.Namespace, earlier: Replay | None) -> Replay:
    config = load_config(options.config) if options.config else trusted_config(log, options.decoder)
    model = load_model(options.model) if options.model else logged_model(log)
    return Replay(log, config, model, earlier)


def _show(
    log: LogReader,
    flight: Replay,
    options: argparse.Namespace,
    comparison: Comparison,
    output: Output,
    pace: Callable[[float], None],
) -> Iterator[str]:
    """Replay one file to `output`, then say what it lacked."""
    path, same_release = log.path, logged_release(log) == RELEASE
    for flown, replayed in flight.pairs():
        try:
            advice: Advice | None = replayed
            if options.recorded:
                advice = flown and read_advice(flown)
            if options.start and next(filter(None, (replayed, flown)))["time_s"] < options.start:
                continue
            comparison.add(flown, replayed, same_release=same_release)
            if advice is None:
                continue
            pace(advice["time_s"])
            if flight.health:
                output.health(flight.health.counters)
            output.advise(advice)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise InputError(f"{path}: a line of advice or health is malformed") from None
    if log.skipped_bytes:
        yield f"{path}: skipped {log.skipped_bytes} damaged bytes"
    for cause, records in flight.losses.items():
        yield f"{path}: {f'{records} ' if records else ''}records were lost to {cause}"
