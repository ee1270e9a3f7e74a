"""Flight logs and commands for the tests of the field workflow."""

import contextlib
import dataclasses
import io
from collections import defaultdict

import numpy as np

from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.flight_log import FORMAT_VERSION, SYNC
from nextlook.firmware_iface.framing import pack
from nextlook.onboard.cli import main
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.datasets.look_sets import NUMBER_COLUMNS
from nextlook.onboard.logs.recording import make_header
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


def write_log(path, scenario, model=None, **settings):
    """Fly without serial ports, and log it as the loop would. Returns the header and advice."""
    world = World(scenario)
    config = dataclasses.replace(world.config(defaultdict(str)), **settings)
    pipeline, header, flight = Pipeline(config, model), make_header(config, model), []
    with path.open("wb") as file:
        file.write(pack(SYNC, {"type": "header", "version": FORMAT_VERSION, **header}))
        while not world.finished:
            for burst in world.step():
                file.write(pack(SYNC, {"type": "received", **burst._asdict()}))
                for advice in pipeline.handle(Received(*burst)):
                    advice["timing"] = {"compute_ms": 1.0}
                    file.write(pack(SYNC, {"type": "advice", "advice": advice}))
                    world.follow(advice)
                    flight.append(advice)
    return header, flight
