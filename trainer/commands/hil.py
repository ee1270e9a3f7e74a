"""`nextlook hil`."""

import argparse
import dataclasses
import functools
import logging
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.overwriting import check_replaceable, protect
from nextlook.onboard.base.settings import parse
from nextlook.onboard.base.wording import printable
from nextlook.onboard.config import Config
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.logs.recording import logged_model
from nextlook.trainer.commands.log_options import add_decoder_option
from nextlook.trainer.rig.expectations import judge, judge_wingman
from nextlook.trainer.rig.flight import outcome, run_flight
from nextlook.trainer.rig.junit import write_junit
from nextlook.trainer.rig.log_checks import judge_logs
from nextlook.trainer.rig.playback import Playback
from nextlook.trainer.rig.verdict import Result
from nextlook.trainer.sim.data_sets import FLOWN, Spread
from nextlook.trainer.sim.reach import spread_for
from nextlook.trainer.world.scenario import Scenario, SerialLine, load_scenario
from nextlook.trainer.world.world import World

_EPILOG = """\
The exit status is 1 if an expectation fails.

examples:
  nextlook hil deploy/scenarios
  nextlook hil deploy/scenarios/anchored.toml --model model.nlm
  nextlook hil flight.nll --port radar=/dev/ttyUSB0,3000000 --port advice=/dev/ttyUSB1"""
_LONGEST_RECORDING_S = 1e6

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.epilog = _EPILOG
    parser.add_argument(
        "scenarios",
        type=Path,
        nargs="+",
        metavar="SCENARIO",
        help="a .toml file, a folder of them, or a flight log to play out",
    )
    models = parser.add_mutually_exclusive_group()
    models.add_argument("--model", help="instead of the scenario's, or one of the built-in boats")
    models.add_argument("--no-model", action="store_true", help="only log and track")
    parser.add_argument(
        "--out", type=Path, default=Path("hil-out"), help="for logs, advice and junit.xml (hil-out)"
    )
    parser.add_argument("--junit", type=Path, metavar="FILE", help="instead of OUT/junit.xml")
    parser.add_argument("--real-time", action="store_true", help="the loop runs on its own clock")
    parser.add_argument(
        "--port",
        type=_line,
        action="append",
        default=[],
        metavar="NAME=PORT[,BAUD]",
        help="a real port that leads to a separate companion computer",
    )
    add_decoder_option(parser)
    options = parser.parse_args(argv)

    # All are read first, so that a mistake in the last is not found ten minutes on.
    scenarios = {path: _load(path, dict(options.port)) for path in _files(options.scenarios)}
    protect([*scenarios, *(file for each in scenarios.values() for file in each.files)])
    protect([Path(options.model)] if options.model else [])
    check_replaceable(junit := options.junit or options.out / "junit.xml")
    several, results = len(scenarios) > 1, {}
    with tempfile.TemporaryDirectory() as folder:
        for path, scenario in scenarios.items():
            start_s = time.monotonic()
            with blaming(path):
                model = (
                    None if options.no_model else options.model or _model(scenario, Path(folder))
                )
                found = _fly(
                    dataclasses.replace(scenario, model=model), path.stem, several, options
                )
            results[path.stem] = time.monotonic() - start_s, found
    write_junit(junit, results)
    failed = [name for name, (_, found) in results.items() if not all(r.passed for r in found)]
    if several:
        summary = f"{len(results) - len(failed)} of {len(results)} scenarios passed"
        print(printable(f"{summary}; failed: {', '.join(failed)}" if failed else summary))
    return int(bool(failed))


def _line(text: str) -> tuple[str, SerialLine]:
    name, _, wire = text.partition("=")
    port, _, baud = wire.partition(",")
    if not port or not (baud or "0").isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not like radar=/dev/ttyUSB0,921600")
    return name, parse(SerialLine, {"port": port, "baud": int(baud) if baud else None}, "--port")


def _files(paths: list[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not (found := sorted(path.glob("*.toml")) if path.is_dir() else [path]):
            raise InputError(f"{path}: holds no .toml scenario")
        files += found
    if len({each.stem for each in files}) < len(files):
        raise InputError("two scenarios have the same name, and would share a folder of results")
    return files


def _load(path: Path, ports: dict[str, SerialLine]) -> Scenario:
    if path.suffix == ".nll":
        scenario = Scenario(recording=str(path), duration_s=_LONGEST_RECORDING_S)
    else:
        scenario = load_scenario(path)
    with blaming(path):
        return dataclasses.replace(scenario, ports=scenario.ports | ports)


def _model(scenario: Scenario, folder: Path) -> str | None:
    if scenario.model or scenario.remote:
        return scenario.model
    if scenario.recording is None:
        return _stock_model(folder, _library_spread(scenario))
    if (model := logged_model(LogReader(Path(scenario.recording)))) is None:
        return None
    model.save(folder / "recorded.nlm")
    return str(folder / "recorded.nlm")


def _library_spread(scenario: Scenario) -> Spread:
    """The looks that a model needs for this scenario's radar and viewing range."""
    radar, view_m = scenario.radar, scenario.planner.view_range_m
    usual = dataclasses.replace(radar, frame_interval_s=Radar.frame_interval_s) == FLOWN.radar
    if usual and FLOWN.range_m[0] <= view_m <= FLOWN.range_m[1]:
        return FLOWN
    # A leg cuts inside the viewing range, and a boat under way draws off beyond it.
    range_m = view_m * 2 / 3, min(1.4 * view_m, 0.9 * radar.max_range_m)
    if range_m[1] < view_m:
        raise InputError(f"planner.view_range_m is beyond this radar's {radar.max_range_m:.0f} m")
    return spread_for(Config(radar=radar, planner=scenario.planner), range_m)


@functools.cache
def _stock_model(folder: Path, spread: Spread) -> str:
    # Imported late: scikit-learn takes a second.
    from nextlook.trainer.rig.stock_model import LIBRARY, stock_model

    logger.info("no model was given; training one on simulated %s", ", ".join(LIBRARY))
    stock_model(spread=spread).save(path := folder / f"stock-{len(list(folder.iterdir()))}.nlm")
    return str(path)


def _fly(scenario: Scenario, name: str, several: bool, options: argparse.Namespace) -> list[Result]:
    world = Playback(scenario, options.decoder) if scenario.recording else World(scenario)
    out = options.out / name if several else options.out
    rig, logs = run_flight(world, out, real_time=options.real_time, tell=not several)
    results = list(judge(world.scenario, rig.flight, world.truth))
    for node, flight in enumerate(rig.wingmen, 2):
        results += judge_wingman(world.scenario, flight, node)
    if rig.companion:
        results += judge_logs(world.scenario, rig.flight, logs, rig.companion.killed_s)
    story = outcome(world) if isinstance(world, World) else f"played {world.time_s:.0f} s"
    if latencies_s := sorted(rig.flight.latencies_s):
        middle_ms, worst_ms = 1e3 * latencies_s[len(latencies_s) // 2], 1e3 * latencies_s[-1]
        story += f"; latency {middle_ms:.1f} ms, at worst {worst_ms:.1f}"
    print(printable(f"{name}: {story}" if several else story))
    for result in results:
        detail = f" ({result.detail})" if result.detail else ""
        line = f"  {'PASS' if result.passed else 'FAIL'}  {result.name}{detail}"
        print(printable(line), flush=True)
    return results
