"""How soon `run` reads its ports, and how fast `replay` goes on simulated flights."""

import contextlib
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.events import Received, Tick
from nextlook.onboard.config import Config, Input
from nextlook.trainer.rig.companion import config_text
from nextlook.trainer.rig.stock_model import stock_model
from nextlook.trainer.rig.wires import Terminal
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from tests.support import COMMAND, peak_rss_mb
from tests.support.field import write_log

REPEATS = 3
LAUNCHES = 9
# As a serial port hands them over while a frame pours in.
READ_BYTES = 2**17


def startup_s(folder, pose_decoder):
    """From launch to the line that says that the ports are being read; the median launch.

    Seconds on the clock, and on the processor, which a busy machine disturbs less.
    """
    terminals = [Terminal(folder / name) for name in ("radar", "own")]
    inputs = {
        "radar": Input(terminals[0].path),
        "own": Input(terminals[1].path, None, pose_decoder),
    }
    (folder / "run.toml").write_text(config_text(Config(inputs, model="model.nlm")))
    times_s = []
    for _ in range(LAUNCHES):
        start_s = time.perf_counter()
        with subprocess.Popen(
            [*COMMAND, "run", folder / "run.toml"], stderr=subprocess.PIPE
        ) as loop:
            assert loop.stderr.readline().startswith(b"ready")
            busy_ns = int(Path(f"/proc/{loop.pid}/schedstat").read_text().split()[0])
            times_s.append((time.perf_counter() - start_s, busy_ns / 1e9))
            loop.terminate()
    for terminal in terminals:
        terminal.close()
    return np.median(times_s, axis=0)


def record(path, model, frames, duration_s):
    """A closed-loop flight, logged as in real time: a record per 58 Hz pose, 4 ticks a second."""
    boat, aircraft = BoatUnderWay("launch"), Aircraft(bearing_deg=200, frames=frames)
    seed = int.from_bytes(os.urandom(4))
    scenario, tick_s = Scenario(None, seed, duration_s, False, boat=boat, aircraft=aircraft), 0.0

    def as_read(bursts):
        nonlocal tick_s
        for time_s, port, data in bursts:
            for at in range(0, len(data), READ_BYTES):
                yield Received(time_s, port, data[at : at + READ_BYTES])
            if time_s >= tick_s:
                tick_s = time_s + 0.25
                yield Tick(time_s)

    _, flight = write_log(path, scenario, model, as_read)
    assert sum(line["status"] == "ok" for line in flight) > 0.8 * len(flight)
    return flight[-1]["time_s"]


def replay(path):
    """Processor seconds and peak memory of the whole process, at the best of a few runs."""
    readings = []
    for _ in range(REPEATS):
        process = subprocess.Popen([*COMMAND, "replay", path, "--json"], stdout=subprocess.PIPE)
        rss_mb = 0.0
        # The kernel's own peak for a child counts this process, from which it was forked.
        while os.read(process.stdout.fileno(), 2**20):
            with contextlib.suppress(IndexError):
                rss_mb = peak_rss_mb(process.pid)
            time.sleep(0.01)
        _, status, usage = os.wait4(process.pid, 0)
        process.stdout.close()
        assert status == 0
        readings.append((usage.ru_utime + usage.ru_stime, rss_mb))
    return min(readings)


def run():
    model = stock_model()
    with tempfile.TemporaryDirectory() as name:
        folder, log = Path(name), Path(name, "flight.nll")
        model.save(folder / "model.nlm")
        # As installed: with its bytecode, and with Python's usual buffering.
        for setting in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):
            os.environ.pop(setting, None)
        for prefix, decoder in (("startup", "native"), ("startup_mavlink", "mavlink")):
            wall_s, cpu_s = startup_s(folder, decoder)
            yield f"{prefix}_s", wall_s, "s"
            yield f"{prefix}_cpu_s", cpu_s, "s"

        # Ten minutes of raw frames fill one file of the default size.
        yield "replay_speed_raw", record(log, model, "raw", 600) / replay(log)[0], "times real time"
        record(log, model, "profile", 360)
        _, short_mb = replay(log)
        flown_s = record(log, model, "profile", 3600)
        taken_s, long_mb = replay(log)
        yield "replay_speed_profiles", flown_s / taken_s, "times real time"
        yield "replay_rss_mb", long_mb, "MB"
        yield "replay_rss_growth_mb", long_mb - short_mb, "MB"
