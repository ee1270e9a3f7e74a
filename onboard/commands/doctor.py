"""`nextlook doctor`."""

import argparse
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.base.wording import printable
from nextlook.onboard.base.writing import json_line
from nextlook.onboard.commands.options import between
from nextlook.onboard.config import Config, load_config
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.recognition.model import load_model
from nextlook.onboard.runtime.doctor import preparation
from nextlook.onboard.runtime.doctor.finding import Finding
from nextlook.onboard.runtime.doctor.lines import check_port
from nextlook.onboard.runtime.doctor.listening import Listener
from nextlook.onboard.runtime.doctor.speed import time_frames
from nextlook.onboard.runtime.team_radio import read_key


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.epilog = "The exit status is 1 if a check fails.\n\nexample: nextlook doctor drone.toml"
    parser.add_argument("config", type=Path, metavar="CONFIG.toml")
    parser.add_argument(
        "--seconds", type=between(0.1, 600.0), default=6.0, help="to listen for (6)"
    )
    parser.add_argument("--json", action="store_true", help="one JSON line per check")
    options = parser.parse_args(argv)

    config = load_config(options.config)
    failed = False
    for finding in _findings(config, options.config, options.seconds):
        failed |= finding.level == "FAIL"
        line = printable(f"{finding.level:4}  {finding.subject}: {finding.text}")
        print(json_line(finding._asdict()) if options.json else line, flush=True)
    return int(failed)


def _findings(config: Config, path: Path, seconds: float) -> Iterator[Finding]:
    # Before the model, whose loading may import it here.
    yield preparation.check_onnxruntime()
    model = load_model(config.model) if config.model else None
    with blaming(path):
        # Refuses what `run` would refuse.
        pipeline = Pipeline(config, model)
        if config.team:
            read_key(config)
    yield from preparation.check_model(config, model)
    if config.own.flies and (objection := pipeline.adviser.mission.planner.router.objection):
        yield Finding("FAIL", "model", objection)
    yield from preparation.check_reach(config, model)
    yield from preparation.check_log_dir(config)

    usable = {}
    for name, source in config.inputs.items():
        yield (finding := check_port(f"inputs.{name}", source.port, source.baud, is_input=True))
        if finding.level != "FAIL":
            usable[name] = source
    for name, sink in config.outputs.items():
        if all(sink.port != source.port for source in config.inputs.values()):
            yield check_port(f"outputs.{name}", sink.port, sink.baud, is_input=False)
    listener = Listener(dataclasses.replace(config, inputs=usable), model)
    if usable:
        try:
            yield from listener.listen(seconds)
        except InputError as error:
            yield Finding("FAIL", "inputs", str(error))
    yield from preparation.check_area(config, listener.own.place if listener.own else None)
    yield time_frames(config, model)
