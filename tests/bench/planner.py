"""Seeded closed-loop flights in simulation: our planner against other policies and the paper's.

The library is closed (`stranger_prior = 0`), so that only the telling of twins is timed.
Set FLIGHTS for a quicker, rougher run.
"""

import functools
import os
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from nextlook.onboard.base.geo import Place
from nextlook.onboard.datasets.classify import Looks
from nextlook.onboard.planning.encounter import Encounter, Mission
from nextlook.onboard.planning.route import Geometry
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.recognition.belief import BeliefSettings
from nextlook.onboard.recognition.model import model_from_bytes
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import train
from nextlook.trainer.world.in_process import fly_in_process
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from nextlook.trainer.world.world import World
from tests.support import simulated
from tests.support.outcomes import measured

FLIGHTS = int(os.environ.get("FLIGHTS", 500))
# A little more than the 251 s that one whole orbit takes.
TIME_OUT_S = 300.0
PLAIN = ("launch", "workboat", "runabout")
TWINS = (*PLAIN, *(f"{name}-twin" for name in PLAIN))
REFITS = (*PLAIN, *(f"{name}-refit" for name in PLAIN))


def fly(model_bytes, reports, planner, seeds):
    model = model_from_bytes(model_bytes, "model")
    results = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        design = model.classes[seed % len(model.classes)]
        scenario = Scenario(
            seed=seed,
            duration_s=TIME_OUT_S,
            boat=BoatUnderWay(
                design, hull=1000 + seed, heading_deg=rng.uniform(0, 360), reports=reports
            ),
            aircraft=Aircraft(
                rng.uniform(0, 360), frames="profile", pose_rate_hz=2, pointing="camera"
            ),
            planner=PlannerSettings(seed=seed, **planner),
            belief=BeliefSettings(stranger_prior=0.0),
        )
        world = World(scenario)
        for _ in fly_in_process(world, model):
            pass
        timed_out = world.decision is None
        wrong = not timed_out and world.decision != design
        results.append(
            (min(world.time_s, TIME_OUT_S), world.transmissions, wrong, timed_out, world.closest_m)
        )
    return results


def study(pool, name, model, reports, **planner):
    """Yields the study's figures, and returns its mean time and transmissions."""
    seeds = [range(start, FLIGHTS, 20) for start in range(20)]
    parts = pool.map(functools.partial(fly, model.to_bytes(), reports, planner), seeds)
    results = np.array([row for part in parts for row in part], float)
    time_s, transmissions, wrong, timed_out, _ = results.mean(axis=0)
    yield f"{name}_time_s", time_s, "s"
    yield f"{name}_transmissions", transmissions, "frames"
    yield f"{name}_error_percent", 100 * wrong, "%"
    yield f"{name}_time_out_percent", 100 * timed_out, "%"
    yield f"{name}_closest_m", results[:, 4].min(), "m"
    return time_s, transmissions


def compare(pool, prefix, model, reports):
    run_study = functools.partial(study, pool, model=model, reports=reports)
    ours_s, _ = yield from run_study(f"{prefix}ours")
    sparing_s, sparing = yield from run_study(f"{prefix}sparing", cost="transmissions")
    orbit_s, orbit = yield from run_study(f"{prefix}orbit", policy="orbit")
    paper_s, _ = yield from run_study(f"{prefix}paper_order", policy="paper_order")
    yield f"{prefix}time_vs_paper_order", paper_s / ours_s, "ratio"
    unseen_s, _ = yield from run_study(f"{prefix}best_unseen", policy="best_unseen")
    yield f"{prefix}time_vs_best_unseen", unseen_s / ours_s, "ratio"
    yield f"{prefix}time_vs_orbit", orbit_s / ours_s, "ratio"
    yield f"{prefix}transmissions_vs_orbit", orbit / sparing, "ratio"
    yield f"{prefix}sparing_time_over_orbit", sparing_s / orbit_s, "ratio"


def update_and_plan_ms():
    """For ten classes, on measured profiles, planning after every look as in flight."""
    training, test = measured()
    model = train([training], Options())
    mission, looks = Mission(model), Looks(model, test)
    geometry = Geometry(Place(0, 0), 0j, 600 + 0j, 15.0)
    times_s = []
    for row, look in enumerate(looks.looks):
        encounter = Encounter(mission)
        start_s = time.perf_counter()
        encounter.add(look, model.classifier.score(looks.features[row : row + 1])[0])
        if encounter.answer(geometry)["plan"] == "fly":
            times_s.append(time.perf_counter() - start_s)
    return 1e3 * np.median(times_s)


def run():
    yield "update_and_plan_ms", update_and_plan_ms(), "ms"
    data = simulated(TWINS, looks=1440, hulls=12)
    model = train([data], Options())
    with ProcessPoolExecutor() as pool:
        yield from compare(pool, "", model, "ahrs")
        for policy in ("random", "hover"):
            yield from study(pool, policy, model, "ahrs", policy=policy)
        # The paper's classifier flies `best_unseen`, so against ours with that policy it shows
        # the classifier's gain alone.
        yield from study(pool, "paper_system", train([data], Options("sector")), "ahrs")
        yield from compare(pool, "no_heading_", model, "nothing")
        refits = train([simulated(REFITS, looks=1440, hulls=12)], Options())
        yield from compare(pool, "diffuse_", refits, "ahrs")
