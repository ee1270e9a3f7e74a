"""Seeded simulated flights with no camera: holding a turning boat, and surveying many boats.

Set FLIGHTS for a quicker, rougher run, and PARTS to choose among the functions in `PARTS`.
"""

import dataclasses
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.samples import Command
from nextlook.onboard.base.geo import Place
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.planning.route import leg_to
from nextlook.trainer.rig.stock_model import stock_model
from nextlook.trainer.world.in_process import fly_in_process
from nextlook.trainer.world.world import World
from tests.support.field import write_log
from tests.support.sorties import field, turning

FLIGHTS = int(os.environ.get("FLIGHTS", 100))
# No setting was chosen on these.
SEEDS = range(5000, 5000 + FLIGHTS)
# A little more than one whole orbit takes.
PER_BOAT_S = 300.0
REPLAY = """
import sys
from nextlook.onboard.cli import main
status = main(["replay", sys.argv[1], "--check"])
print(status, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def pointing(model):
    """With no model, so that the aircraft never stops manoeuvring."""
    errors_deg, kept = [], []
    for seed in SEEDS:
        world, encounters = World(turning(seed)), set()
        for line in fly_in_process(world, None):
            errors_deg.append(world.truth.beam_errors_deg[0])
            encounters.add(line["encounter"])
        held = line["time_s"] - line["contacts"][-1]["seen_s"] < 5
        kept.append(held and encounters - {None} == {1})
    yield "turning_in_beam", np.mean(np.abs(errors_deg) <= 0.5), "share of frames"
    yield "turning_in_azimuth", np.mean(np.abs(np.real(errors_deg)) <= 0.5), "share of frames"
    yield "turning_kept", np.mean(kept), "share of flights"


def together(scenario, model):
    world = World(scenario)
    for _ in fly_in_process(world, model):
        pass
    return world, {boat: decision for boat, (decision, _) in world.truth.decisions.items()}


def one_at_a_time(scenario, model):
    """An operator designates the nearest cue that is left, and flies to it until advice leads."""
    cues = [Place(*each) for each in World(scenario).config(defaultdict(str)).survey.cues]
    world = World(dataclasses.replace(scenario, survey=None, stop_at_decision=False))
    pipeline, decisions = Pipeline(world.config(defaultdict(str)), model), {}
    own = Place(*scenario.boat.position_deg).moved(
        scenario.aircraft.range_m * np.exp(1j * np.radians(scenario.aircraft.bearing_deg))
    )
    left = dict(enumerate(cues))
    while left:
        boat = min(left, key=lambda each: abs(own.offset_m(left[each])))
        cue, near_s = left.pop(boat), 0.0
        pipeline.adviser.obey(Command(designation={"position_deg": list(cue)}))
        while near_s < PER_BOAT_S:
            lines = [line for burst in world.step() for line in pipeline.handle(Received(*burst))]
            line = lines[-1]
            own = Place(line["own"]["lat_deg"], line["own"]["lon_deg"])
            own_m = cue.offset_m(own)
            if abs(own_m) < 700:
                near_s += scenario.radar.frame_interval_s
            elif line["plan"] is None and line["viewpoint"] is None:
                line["viewpoint"] = leg_to(cue, own_m, 600 * own_m / abs(own_m), None, 0.0)
            world.follow(line)
            if line["plan"] in ("decided", "exhausted"):
                break
        decisions[boat] = line["decision"]
    return world, decisions


def outcomes(name, fly, model, **layout):
    """Yields the figures of one way of flying, and returns its mean time."""
    times_s, closest_m, swapped, known, strangers = [], [], 0, [], []
    for seed in SEEDS:
        world, decisions = fly(field(seed, **layout), model)
        times_s.append(world.time_s)
        closest_m.append(world.truth.closest_m)
        swapped += len(world.truth.swapped)
        for number, boat in enumerate(world.scenario.fleet):
            decision = decisions.get(number)
            named = decision in model.classes
            if boat.label in model.classes:
                known.append((decision == boat.label, named and decision != boat.label))
            else:
                strangers.append((decision == "unknown", named))
    yield f"{name}_time", np.mean(times_s), "s"
    yield f"{name}_closest", min(closest_m), "m"
    yield f"{name}_standoff_broken", np.mean(np.less(closest_m, 500)), "share of flights"
    yield f"{name}_swapped", swapped / (len(known) + len(strangers)), "share of boats"
    figures = "named_rightly", "named_wrongly", "strangers_unknown", "strangers_named"
    for figure, share in zip(figures, [*np.mean(known, 0), *np.mean(strangers, 0)], strict=True):
        yield f"{name}_{figure}", share, "share"
    return np.mean(times_s)


def compare(name, model, **layout):
    ours_s = yield from outcomes(name, together, model, **layout)
    theirs_s = yield from outcomes(f"{name}_one_at_a_time", one_at_a_time, model, **layout)
    yield f"{name}_speedup", theirs_s / ours_s, "times"


def cluster(model):
    return compare("sortie", model)


def spread(model):
    return compare("spread", model, across_m=3000)


def under_way(model):
    """The cluster's boats at up to 3 m/s, with no AIS, so that the cues go stale."""
    yield from outcomes("under_way", together, model, most_mps=3.0, duration_s=600)


def fifty(model):
    """Processor time for each frame of a survey of 50 boats, and the memory of its replay."""
    scenario = field(SEEDS[0], 1000, 50, duration_s=600, stop_at_decision=False)
    world = World(scenario)
    pipeline, times_s = Pipeline(world.config(defaultdict(str)), model), []
    while not world.finished:
        for burst in world.step():
            start_s = time.process_time()
            for line in pipeline.handle(Received(*burst)):
                times_s.append(time.process_time() - start_s)
                world.follow(line)
    yield "fifty_contacts", len(line["contacts"]), "listed"
    yield "fifty_decided", len(world.truth.decisions), "boats in 600 s"
    yield "fifty_swapped", len(world.truth.swapped), "contacts"
    yield "fifty_closest", world.truth.closest_m, "m"
    yield "fifty_frame", 1e3 * np.median(times_s), "ms"
    yield "fifty_frame_99", 1e3 * np.percentile(times_s, 99), "ms"
    with tempfile.TemporaryDirectory() as folder:
        write_log(path := Path(folder) / "fifty.nll", scenario, model)
        replayed = subprocess.run([sys.executable, "-c", REPLAY, path], capture_output=True)
    status, peak_kb = replayed.stdout.split()[-2:]
    yield "fifty_replays_exactly", status == b"0", "1 if so"
    yield "fifty_memory", int(peak_kb) * 1024 / 1e6, "MB"


def page(model):
    from tests.bench.console import figures

    return figures()


PARTS = {each.__name__: each for each in (pointing, cluster, spread, under_way, fifty, page)}


def run():
    model = stock_model()
    for name in os.environ.get("PARTS", " ".join(PARTS)).split():
        yield from PARTS[name](model)
