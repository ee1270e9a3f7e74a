"""The networks on measured data, their cost in flight, and a team of three in simulation."""

import dataclasses
import functools
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from nextlook.onboard.datasets.data_files import Reading, load_looks
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.recognition.classifiers.onnx_graph import Graph
from nextlook.onboard.recognition.model import load_model, model_from_bytes
from nextlook.trainer.cnn.export import export
from nextlook.trainer.cnn.networks import paper_network
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.mesh.geometry.body import MeshSpec
from nextlook.trainer.models.train import train
from nextlook.trainer.models.train_any import train_any
from nextlook.trainer.rig.flight import run_flight
from nextlook.trainer.rig.serial_rig import SerialRig
from nextlook.trainer.scoring.evaluate import draw_encounters
from nextlook.trainer.world.in_process import fly_in_process
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Formation, Scenario
from nextlook.trainer.world.world import World
from tests.bench.planner import TWINS
from tests.support import nextlook, peak_rss_mb, real_data, simulated
from tests.support.outcomes import Outcome, measured, singles

FLIGHTS = int(os.environ.get("FLIGHTS", 200))
BOATS = ("cruiser", "trawler", "patrol")


def strangers(test, name="T62"):
    """One class is left out, since each costs a training. Four views make an encounter."""
    training = load_looks(real_data("measured-images/train.npz"), Reading())
    model = train_any([training[training.label != name]], Options(), 40, None)
    rng, outcomes = np.random.default_rng(0), []
    for labels in ([name], model.classes):
        rows = [rng.choice(np.flatnonzero(test.label == each), (100, 4)) for each in labels]
        views = test[np.ravel(rows)]
        views = dataclasses.replace(views, bearing_deg=np.resize([0.0, 90, 180, 270], len(views)))
        outcomes.append(Outcome(model, views, np.arange(len(views)).reshape(-1, 4).tolist()))
    yield "images_strangers_unknown", outcomes[0].unknown, "share"
    yield "images_strangers_named", outcomes[0].decided - outcomes[0].unknown, "share"
    yield "images_known_unknown", outcomes[1].unknown, "share"


def measured_images(folder):
    start_s = time.perf_counter()
    nextlook("train", real_data("measured-images/train.npz"), "-o", folder / "images.nlm")
    yield "images_training_s", time.perf_counter() - start_s, "s"
    model = load_model(folder / "images.nlm")
    test = load_looks(real_data("measured-images/test.npz"), Reading())
    outcome = Outcome(model, test, singles(test))
    yield "images_accuracy", outcome.accuracy, "accuracy"
    yield "images_calibration_error", outcome.calibration_error, "share"
    yield "images_decided", outcome.decided, "share"
    yield "images_wrong_decisions", outcome.wrong, "share of decisions"

    yield from strangers(test)

    ours = model.arrays["onnx"]
    theirs = export(paper_network(1, (54, 54), 10).eval(), np.ones((1, 2, 54, 54)))
    runs = [(Graph(ours.tobytes()), np.ones((1, 1, 54, 54), np.float32))]
    runs += [(Graph(theirs.tobytes()), np.ones((1, 2, 54, 54), np.float32))]
    times_ms = np.empty((10, 2, 20))
    for round_, side, repeat in np.ndindex(times_ms.shape):
        start_s = time.perf_counter()
        runs[side][0].run(runs[side][1])
        times_ms[round_, side, repeat] = 1e3 * (time.perf_counter() - start_s)
    ours_ms, theirs_ms = np.median(times_ms, axis=(0, 2))
    yield "cnn_ms", ours_ms, "ms"
    yield "paper_cnn_ms", theirs_ms, "ms"
    yield "cnn_speedup", theirs_ms / ours_ms, "ratio"
    yield "cnn_model_kb", len(model.to_bytes()) / 1000, "kB"
    yield "cnn_size_ratio", len(theirs) / len(model.to_bytes()), "ratio"


def measured_profiles():
    training, test = measured()
    threes = draw_encounters(test, 3, 4000, np.random.default_rng(0))
    for method in ("cnn", "auto"):
        model = train_any([training], Options(method), None, None)
        yield (
            f"profiles_{method}_one_look",
            Outcome(model, test, singles(test)).accuracy,
            "accuracy",
        )
        yield f"profiles_{method}_three_sectors", Outcome(model, test, threes).accuracy, "accuracy"


def imaging_flights(folder):
    """A separate loop forms and classifies images of hulls that its model never saw."""
    views = "--kind", "images", "--looks", 360, "--elevations", "8,11", "--pixel-m", 0.35
    nextlook("simulate", *BOATS, *views, "-o", folder / "boats.npz")
    nextlook("train", folder / "boats.npz", "-o", folder / "boats.nlm", "--epochs", 40)
    right, rss_mb, compute_ms = [], 0.0, []
    for seed in range(12):
        rng, name = np.random.default_rng(seed), BOATS[seed % len(BOATS)]
        scenario = Scenario(
            str(folder / "boats.nlm"),
            seed,
            boat=BoatUnderWay(mesh=MeshSpec(name), hull=seed, heading_deg=rng.uniform(0, 360)),
            aircraft=Aircraft(alt_m=100, frames="phase_history", pixel_m=0.35),
            radar=Radar(carrier_hz=10e9),
        )
        with SerialRig(world := World(scenario), folder) as rig:
            compute_ms += [each["timing"]["compute_ms"] for each in rig.fly()]
            rss_mb = max(rss_mb, peak_rss_mb(rig.companion.process.pid))
        right.append(world.decision == name)
    yield "imaging_flights_right", np.mean(right), "share"
    yield "phase_history_frame_ms", np.median(compute_ms), "ms"
    yield "cnn_rss_mb", rss_mb, "MB"


def fly(model_bytes, spacing_deg, seed):
    model, rng = model_from_bytes(model_bytes, "model"), np.random.default_rng(seed)
    design, (heading_deg, start_deg) = TWINS[seed % len(TWINS)], rng.uniform(0, 360, 2)
    bearings_deg = tuple((start_deg + each) % 360 for each in spacing_deg)
    scenario = Scenario(
        seed=seed,
        boat=BoatUnderWay(design, hull=1000 + seed, heading_deg=heading_deg, reports="ahrs"),
        aircraft=Aircraft(start_deg, frames="profile", pose_rate_hz=2),
        team=Formation(bearings_deg, loss=0.2) if bearings_deg else None,
    )
    world = World(scenario)
    list(fly_in_process(world, model))
    return world.time_s, world.decision not in (design, None)


def longest_message_bytes(folder):
    """As signed on the air, by five aircraft that share a network's codes."""
    scenario = Scenario(
        duration_s=15,
        stop_at_decision=False,
        boat=BoatUnderWay(mesh=MeshSpec(BOATS[0])),
        aircraft=Aircraft(alt_m=100, frames="image", pixel_m=0.35),
        radar=Radar(carrier_hz=10e9),
        team=Formation((72, 144, 216, 288), loss=0.2),
    )
    world = World(dataclasses.replace(scenario, model=str(folder / "boats.nlm")))
    run_flight(world, folder / "team", real_time=False, tell=False)
    return max(len(message) for radio in world.net for message in radio.transmitted)


def teams():
    model = train([simulated(TWINS, looks=1440, hulls=12)], Options()).to_bytes()
    alone_s = None
    with ProcessPoolExecutor() as pool:
        for name, spacing_deg in {"alone": (), "team": (120, 240), "team_together": (0, 0)}.items():
            flights = pool.map(
                functools.partial(fly, model, spacing_deg), range(FLIGHTS), chunksize=10
            )
            time_s, wrong = np.mean(list(flights), axis=0)
            alone_s = alone_s or time_s
            yield f"{name}_time_s", time_s, "s"
            yield f"{name}_error_percent", 100 * wrong, "%"
            if spacing_deg:
                yield f"{name}_speedup", alone_s / time_s, "ratio"


def run():
    # Training is timed on every core, as a user would run it.
    os.environ.pop("OMP_NUM_THREADS", None)
    yield from teams()
    with tempfile.TemporaryDirectory() as name:
        yield from measured_images(Path(name))
        yield from imaging_flights(Path(name))
        yield "shared_look_bytes", longest_message_bytes(Path(name)), "bytes"
    yield from measured_profiles()
