"""One `nextlook run` process through 24 simulated hours of random faults, and 100 others killed."""

import dataclasses
import os
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.geo import bearing_deg, toward
from nextlook.onboard.config import Log
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.rig import expectations
from nextlook.trainer.rig.log_checks import judge_logs
from nextlook.trainer.rig.outcome_checks import decisions
from nextlook.trainer.rig.serial_rig import SerialRig
from nextlook.trainer.rig.stock_model import LIBRARY, stock_model
from nextlook.trainer.sim.echo import Sea
from nextlook.trainer.world.faults import KILLS, KINDS, Fault
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from nextlook.trainer.world.vehicles import boat_state
from nextlook.trainer.world.world import World

HOURS = float(os.environ.get("SOAK_HOURS", 24))
KILL_COUNT = int(os.environ.get("SOAK_KILLS", 100))
SEED = int(os.environ.get("SOAK_SEED", 0))
# Simulating a raw frame takes thirty times as long as judging one, and poses are most of the rest.
RAW_SHARE = 0.03
POSE_RATE_HZ = 10.0
MEAN_CALM_S = 40.0
# Long enough for the loop to give up the last boat.
TRANSIT_S = 65.0
# By then the loop has met both kinds of frame and rotated its log. Growth counts from there.
SETTLED_S = 3600.0
# Kills have their own part. The others are races, run in real time by the shipped scenarios.
LEFT_OUT = (*KILLS, "flood", "full_disk", "slow_disk", "closed_output")


def random_fault(rng, at_s, raw, models):
    kind = rng.choice(
        [each for each in KINDS if each not in LEFT_OUT and (raw or each != "clipping")]
    )
    devices = {"line": ["radar", "own", "target"], "pose": ["own", "target"]}
    devices["clock"] = devices["line"]
    amounts = {
        "bit_errors": 10 ** rng.uniform(-6, -2),
        "lost": rng.uniform(0.2, 1),
        "wrong_baud": rng.choice([0.125, 0.5, 2, 8]),
        "clock_step": rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 5),
        "clock_drift": rng.uniform(-2000, 2000),
        "interference": rng.uniform(5, 40),
        "second_boat": rng.choice([-1, 1]) * rng.uniform(6, 40),
    }
    return Fault(
        str(kind),
        at_s,
        rng.uniform(1, 20),
        str(rng.choice(devices[acts_on])) if (acts_on := KINDS[kind].acts_on) in devices else None,
        float(amounts[kind]) if kind in amounts else None,
        model=str(rng.choice(models)) if kind == "model_swap" else None,
    )


def encounter(rng, base, models, raw):
    """A new boat in a new place. Its first seconds are the transit there, with the radar off."""
    duration_s = rng.uniform(120, 300)
    faults, at_s = [Fault("silent", 0.0, TRANSIT_S)], TRANSIT_S + rng.exponential(MEAN_CALM_S / 2)
    while at_s < duration_s + 40:
        faults.append(random_fault(rng, at_s, raw, models))
        at_s += rng.exponential(MEAN_CALM_S)
    # Half the boats send nothing about themselves.
    if rng.random() < 0.5:
        faults = [each for each in faults if each.port != "target"]
        faults.append(Fault("silent", 0.0, 1e6, "target"))
    boat = BoatUnderWay(
        str(rng.choice(LIBRARY)),
        hull=int(rng.integers(10**6, 10**9)),
        heading_deg=rng.uniform(0, 360),
        speed_mps=float(rng.choice([0, rng.uniform(1, 4)])),
        position_deg=(rng.uniform(-60, 60), rng.uniform(-180, 180)),
        reports="ahrs",
    )
    # The aircraft waits at its viewing range from where the boat will be when the radar starts.
    start_m = boat_state(boat, TRANSIT_S).position_m + toward(rng.uniform(0, 360), 600)
    frames = "raw" if raw else "profile"
    return dataclasses.replace(
        base,
        seed=int(rng.integers(2**62)),
        duration_s=duration_s + TRANSIT_S,
        boat=boat,
        sea=Sea(rng.uniform(0.1, 0.6)),
        aircraft=Aircraft(
            bearing_deg(start_m),
            abs(start_m),
            pose_rate_hz=POSE_RATE_HZ,
            frames=frames,
            # One loop flies them all, on one altimeter.
            alt_bias_m=3.0,
        ),
        faults=tuple(faults),
    )


def rss_mb(pid):
    """Without libraries' pages, which the kernel may take back at any time and so hide a leak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(int(status.split(key)[1].split()[0]) for key in ("RssAnon:", "VmSwap:")) * 1024 / 1e6


def soak(folder, models, rng):
    base = Scenario(models[0], stop_at_decision=False, log=Log(rotate_mb=16))
    scenario, flown_s, counts, memory_mb = encounter(rng, base, models, True), 0.0, Counter(), []
    slowest_s, world = 0.0, World(scenario)
    with SerialRig(world, folder / "logs") as rig:
        while flown_s < 3600 * HOURS and not rig.flight.failure:
            for advice in rig.fly(world if flown_s else None):
                counts["crashes"] += advice["status"] == "internal_error"
            flight, flown_s = rig.flight, flown_s + world.time_s
            right = [each for _, each in decisions(scenario, flight)]
            recoveries = [expectations.recovers(scenario, flight, f) for f in scenario.faults[1:]]
            judged = [each.passed for each in recoveries if each]
            counts.update(
                encounters=1,
                decided=any(right),
                decisions=len(right),
                wrong=right.count(False),
                faults=sum(0 < each.at_s < world.time_s for each in scenario.faults),
                recoveries=len(judged),
                slow_recoveries=judged.count(False),
                frames=len(flight.latencies_s),
                late=sum(each > scenario.radar.frame_interval_s for each in flight.latencies_s),
                unanswered=len(flight.frames_s) - len(flight.latencies_s),
            )
            slowest_s = max([slowest_s, *flight.latencies_s])
            # Like with like: while raw frames flow, the loop has a few of them in hand.
            settled = flown_s >= min(SETTLED_S, 900 * HOURS) and scenario.aircraft.frames != "raw"
            if settled and not flight.failure:
                memory_mb.append(rss_mb(rig.companion.process.pid))
            world = World(scenario := encounter(rng, base, models, rng.random() < RAW_SHARE))
    logs = sorted((folder / "logs").iterdir())
    replays, _ = judge_logs(scenario, rig.flight, logs, [])
    yield "soak_hours", flown_s / 3600, "h"
    yield "faults", counts["faults"], "count"
    yield "crashes", counts["crashes"] + bool(rig.flight.failure), "count"
    yield "decisions", counts["decisions"], "count"
    yield "wrong_decisions_percent", 100 * counts["wrong"] / counts["decisions"], "%"
    yield "encounters_decided_percent", 100 * counts["decided"] / counts["encounters"], "%"
    yield "deadline_misses", counts["late"] + counts["unanswered"], "count"
    yield "slowest_frame_ms", 1e3 * slowest_s, "ms"
    yield "slow_recoveries_percent", 100 * counts["slow_recoveries"] / counts["recoveries"], "%"
    yield "rss_growth_mb", memory_mb[-1] - memory_mb[0], "MB"
    yield "rss_mb", memory_mb[-1], "MB"
    yield "log_files", len(logs), "count"
    yield "replay_exact", replays.passed, "yes or no"


def kill(folder, model, rng):
    """Seconds between the last advice in the log and the kill; None if the log does not open."""
    radar = Radar(chirps=4, frame_interval_s=0.1)
    scenario = Scenario(
        model,
        int(rng.integers(2**62)),
        duration_s=(at_s := rng.uniform(0, 4)) + 0.2,
        stop_at_decision=False,
        aircraft=Aircraft(frames="profile"),
        radar=radar,
        # Small files, so that some kills land in a rotation.
        log=Log(rotate_mb=0.1),
        real_time=True,
        faults=(Fault("sigkill", at_s, 1e3),),
    )
    with SerialRig(World(scenario), folder) as rig:
        start_s = time.monotonic()
        for _ in rig.fly():
            if rig.companion.killed_s:
                break
    try:
        records = [each for path in sorted(folder.iterdir()) for each in LogReader(path)]
    except InputError:
        return None
    logged = {each["frame"] for each in records if isinstance(each, dict)}
    kept_s = [each.wall_s for each in rig.flight.lines if each.advice["frame"] in logged]
    return rig.companion.killed_s[0] - max([start_s, *kept_s])


def run():
    rng = np.random.default_rng(SEED)
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), stock_model()
        models = [str(folder / each) for each in ("model.nlm", "other.nlm", "damaged.nlm")]
        model.save(Path(models[0]))
        dataclasses.replace(model, report={}).save(Path(models[1]))
        Path(models[2]).write_bytes(model.to_bytes()[:-9])
        if HOURS:
            yield from soak(folder, models, rng)
        lost_s = [kill(folder / f"kill-{each}", models[0], rng) for each in range(KILL_COUNT)]
    yield "kills", len(lost_s), "count"
    yield "kills_unreadable", lost_s.count(None), "count"
    yield "kill_loss_max_s", max(filter(None, lost_s), default=0), "s"
