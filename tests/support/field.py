"""Flight logs and commands for the tests of the field workflow."""

import contextlib
import dataclasses
import io
import shutil
import tempfile
from collections import defaultdict

import numpy as np

from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.cli import main
from nextlook.onboard.config import Log
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.datasets.look_sets import NUMBER_COLUMNS
from nextlook.onboard.logs.recording import Recorder
from nextlook.trainer.world.world import World


def command(*arguments, status=0):
    """Run a command in this process, which saves its imports. Returns its output or refusal."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        assert main(list(map(str, arguments))) == status, err.getvalue()
    return (err if status else out).getvalue()


def save_looks(path, data):
    names = "profiles", "label", "hull", "encounter", "range_bin_m", *NUMBER_COLUMNS
    np.savez(path, **{name: getattr(data, name) for name in names})
    return path


def as_sent(bursts):
    return [Received(*burst) for burst in bursts]


def write_log(path, scenario, model=None, events=as_sent, **settings):
    """Fly without serial ports, and log it as the loop would. Returns the header and advice."""
    world = World(scenario)
    config = dataclasses.replace(world.config(defaultdict(str)), **settings)
    with tempfile.TemporaryDirectory() as folder:
        pipeline, flight = Pipeline(config, model), []
        config = dataclasses.replace(config, log_dir=folder, log=Log(1e6, reserve_mb=0))
        with contextlib.closing(Recorder(config, model)) as log:
            while not world.finished:
                for event in events(world.step()):
                    log.event(event)
                    for advice in pipeline.handle(event):
                        advice["timing"] = {"compute_ms": 1.0}
                        log.advice(advice)
                        world.follow(advice)
                        flight.append(advice)
        assert not log.dropped_records
        shutil.move(log.path, path)
    return LogReader(path).header, flight
