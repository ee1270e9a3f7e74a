"""The loop's share of a core in real time, with raw frames and 58 Hz MAVLink attitude."""

import os
import tempfile
import time
from pathlib import Path

from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import train
from nextlook.trainer.rig.serial_rig import SerialRig
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from nextlook.trainer.world.world import World
from tests.support import peak_rss_mb, simulated

SETTLE_FRAMES = 6


def cpu_s(pid):
    """User and system time of all the process's threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run():
    model = train([simulated(["cabin", "dinghy", "launch", "launch-twin"], looks=720)], Options())
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.nlm"))
        scenario = Scenario(
            str(Path(folder, "model.nlm")),
            duration_s=70,
            stop_at_decision=False,
            boat=BoatUnderWay("launch"),
            aircraft=Aircraft(bearing_deg=200, link="mavlink"),
        )
        with SerialRig(World(scenario), Path(folder), real_time=True) as rig:
            pid = rig.companion.process.pid
            readings = [
                (time.monotonic(), cpu_s(pid), peak_rss_mb(pid), each["status"])
                for each in rig.fly()
            ][SETTLE_FRAMES:]
    (start_s, start_cpu_s, _, _), (end_s, end_cpu_s, rss_mb, _) = readings[0], readings[-1]
    yield "frames_ok", sum(each[3] == "ok" for each in readings) / len(readings), "share"
    yield "cpu_percent", 100 * (end_cpu_s - start_cpu_s) / (end_s - start_s), "%"
    yield "mavlink_rss_mb", rss_mb, "MB"
