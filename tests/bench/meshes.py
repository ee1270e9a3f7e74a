"""Six downloaded boat meshes to a model in two commands, then flown against in another setting."""

import functools
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from nextlook.onboard.recognition.model import load_model
from nextlook.trainer.mesh.geometry.body import MeshSpec
from nextlook.trainer.sim.echo import Sea
from nextlook.trainer.world.in_process import fly_in_process
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from nextlook.trainer.world.world import World
from tests.support import nextlook, real_data

FLIGHTS = int(os.environ.get("FLIGHTS", 120))
# Every fifth of the pack, all scaled to one length so that size gives nothing away.
NUMBERS = (1, 6, 11, 16, 21, 26)
# Training draws from heights of 10 m to 120 m and waves of 0.1 m to 1 m.
# Each flight holds its altitude.
SETTINGS = {"": (42.0, 0.8), "beyond_": (200.0, 1.5)}


def fly(model_path, paths, alt_m, wave_height_m, seed):
    rng = np.random.default_rng(seed)
    mesh = MeshSpec(str(paths[seed % len(paths)]), length_m=9.0, up="y", forward="z")
    scenario = Scenario(
        seed=seed,
        boat=BoatUnderWay(mesh=mesh, hull=1000 + seed, heading_deg=rng.uniform(0, 360)),
        sea=Sea(wave_height_m),
        aircraft=Aircraft(
            rng.uniform(0, 360), alt_m=alt_m, climb_mps=0, frames="profile", pose_rate_hz=2
        ),
    )
    world = World(scenario)
    for _ in fly_in_process(world, load_model(model_path)):
        pass
    return (
        world.decision == mesh.name,
        world.decision == "unknown",
        world.decision is None,
        world.time_s,
    )


def run():
    paths = [real_data(f"boat-meshes/watercraftPack_{number:03}.obj") for number in NUMBERS]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        data, model = Path(folder, "boats.npz"), Path(folder, "boats.nlm")
        start_s = time.perf_counter()
        nextlook("simulate", *paths, "--length-m", 9, "--up", "y", "--forward", "z", "-o", data)
        nextlook("train", data, "-o", model)
        yield "mesh_to_model_s", time.perf_counter() - start_s, "s"
        for prefix, setting in SETTINGS.items():
            with ProcessPoolExecutor() as pool:
                results = list(
                    pool.map(functools.partial(fly, model, paths, *setting), range(FLIGHTS))
                )
            right, unknown, undecided, time_s = np.mean(results, axis=0)
            yield f"{prefix}recognised_percent", 100 * right, "%"
            yield f"{prefix}unknown_percent", 100 * unknown, "%"
            yield f"{prefix}undecided_percent", 100 * undecided, "%"
            yield f"{prefix}time_to_decision_s", time_s, "s"
