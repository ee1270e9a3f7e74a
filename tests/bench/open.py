"""Decisions in the open world: flights to known boats and to strangers, and measured sisters.

FLIGHTS sets the flights per library (320). PARTS names some of the functions in `run`.
"""

import dataclasses
import functools
import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from nextlook.onboard.base.answer import label_probability
from nextlook.onboard.datasets.look_sets import profile_set
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.recognition.belief import UNKNOWN, BeliefSettings
from nextlook.onboard.recognition.model import model_from_bytes
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.mesh.geometry.boats import BOATS
from nextlook.trainer.mesh.geometry.body import MeshSpec
from nextlook.trainer.models.train import train
from nextlook.trainer.scoring.evaluate import draw_encounters
from nextlook.trainer.sim import data_sets
from nextlook.trainer.sim.library import Boat, generated_boats
from nextlook.trainer.world.in_process import fly_in_process
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from nextlook.trainer.world.world import World
from tests.support import real_data
from tests.support.outcomes import Outcome, singles, sisters

FLIGHTS = int(os.environ.get("FLIGHTS", 320))
TIME_OUT_S = 240.0
# The aircraft stops at a decision, and watches this much longer for a change of mind.
LINGER_S = 10.0
# Each hull is always seen from one height, so that a mesh is traced for few views.
HEIGHTS_M = (15.0, 40.0, 100.0)
CURVE = (0.9, 0.97, 0.99, 0.997)
POINT_CLASSES = ("cabin", "dinghy", "launch", "runabout", "workboat")
# Meshes of the pack that are not near twins of each other, and the lengths that they are given.
UNLIKE_MESHES = {1: 9, 4: 11, 8: 6, 12: 8, 16: 5, 20: 10, 23: 13, 26: 7}
UNSEEN_HULLS = ("BMP2-C21", "T72-A05", "T72-A32", "T72-A64")


def mesh(name, **given):
    return Boat(mesh=MeshSpec(str(name), **given))


def library(boats, seed=0, looks=1080, hulls=12):
    spread = dataclasses.replace(data_sets.FLOWN, seed=seed)
    return profile_set(data_sets.simulate(boats, looks, hulls, spread, None))


@functools.lru_cache(maxsize=1)
def _model(data):
    return model_from_bytes(data, "the model")


def fly(model_bytes, policy, confidence, seed, boat, hull):
    """Rows of time, label, its probability, that of a stranger, and the decision."""
    rng = np.random.default_rng(seed)
    aircraft = Aircraft(
        rng.uniform(0, 360),
        alt_m=HEIGHTS_M[hull % len(HEIGHTS_M)],
        gain_db=rng.uniform(-6, 6),
        frames="profile",
        pose_rate_hz=2,
    )
    scenario = Scenario(
        seed=seed,
        duration_s=TIME_OUT_S,
        stop_at_decision=False,
        boat=BoatUnderWay(**vars(boat), hull=1000 + hull, heading_deg=rng.uniform(0, 360)),
        aircraft=aircraft,
        planner=PlannerSettings(policy=policy),
        belief=BeliefSettings(confidence),
    )
    world, rows, undecided_s = World(scenario), [], 0.0
    for advice in fly_in_process(world, _model(model_bytes)):
        if advice["label"]:
            answer = label_probability(advice), advice["unknown_probability"], advice["decision"]
            rows.append((world.time_s, advice["label"], *answer))
            undecided_s = undecided_s if advice["decision"] else world.time_s
            if world.time_s - undecided_s > LINGER_S * (policy is None):
                break
    return rows


def ending(rows, confidence=None):
    """The time of the first decision, every name given, and the last decision.

    With `confidence`, it is what a flight would have said that stopped at that probability.
    """
    decisions = [(row[0], row[4]) for row in rows]
    if confidence:
        said = (
            (time_s, label if known >= confidence else UNKNOWN)
            for time_s, label, known, unknown, _ in rows
            if max(known, unknown) >= confidence
        )
        decisions = [next(said, (TIME_OUT_S, None))]
    time_s = next((time_s for time_s, decision in decisions if decision), TIME_OUT_S)
    names = {decision for _, decision in decisions} - {None, UNKNOWN}
    return time_s, names, decisions[-1][1] if decisions else None


def figures(prefix, plan, flown, confidence=None):
    ends = {"known": [], "stranger": [], "outsized": []}
    for (kind, boat, _), rows in zip(plan, flown, strict=True):
        ends[kind].append((boat.label, *ending(rows, confidence)))

    def percent(kind, test):
        return 100 * np.mean(
            [bool(test(truth, names, last)) for truth, _, names, last in ends[kind]]
        )

    yield f"{prefix}_known_right", percent("known", lambda t, n, last: last == t and n == {t}), "%"
    yield f"{prefix}_known_wrong", percent("known", lambda t, names, _: names - {t}), "%"
    yield f"{prefix}_known_time_s", np.mean([each[1] for each in ends["known"]]), "s"
    yield f"{prefix}_strangers_named", percent("stranger", lambda _, names, __: names), "%"
    yield f"{prefix}_strangers_unknown", percent("stranger", lambda *end: end[2] == UNKNOWN), "%"
    yield f"{prefix}_buoys_and_ships_named", percent("outsized", lambda _, names, __: names), "%"


def flight_plan(known, strangers, outsized, flights):
    """Half the flights are to known boats, and a tenth to the buoy and the ship."""
    plan = []
    for kind, boats, share, hulls in (
        ("known", known, 0.5, 9),
        ("stranger", strangers, 0.4, 2),
        ("outsized", outsized, 0.1, 2),
    ):
        for each in range(round(share * flights)):
            turn, place = divmod(each, len(boats))
            plan.append((kind, boats[place], place + turn % hulls))
    return plan


def fly_all(model, plan, policy=None, confidence=0.99):
    one = functools.partial(fly, model.to_bytes(), policy, confidence)
    _, boats, hulls = zip(*plan, strict=True)
    with ProcessPoolExecutor() as pool:
        return list(pool.map(one, range(len(plan)), boats, hulls, chunksize=8))


def closed_loop(name, known, strangers, outsized):
    model = train([library(known)], Options())
    plan = flight_plan(known, strangers, outsized, FLIGHTS)
    yield from figures(name, plan, fly_all(model, plan))
    # One orbit to the highest confidence holds what would have been said at each lower one.
    orbits = fly_all(model, plan, "orbit", max(CURVE))
    for confidence in CURVE:
        yield from figures(f"{name}_orbit_at_{confidence}", plan, orbits, confidence)


def points():
    strangers = generated_boats(32, (4, 13), meshes=False, seed=99)
    outsized = [Boat("marker"), Boat("workboat", design_length_m=15)]
    yield from closed_loop("points", [*map(Boat, POINT_CLASSES)], strangers, outsized)


def meshes():
    known = [*map(mesh, BOATS)]
    strangers = [
        mesh(real_data(f"boat-meshes/watercraftPack_{n:03}.obj"), length_m=m, up="y", forward="z")
        for n, m in UNLIKE_MESHES.items()
    ]
    longest = max(known, key=lambda boat: boat.true_length_m)
    ship = mesh(longest.mesh.mesh, length_m=1.5 * longest.true_length_m)
    yield from closed_loop("meshes", known, strangers, [mesh("buoy"), ship])


def ships():
    small, large = ([*map(mesh, names)] for names in (BOATS, ("ferry", "freighter")))
    training, test = library(small), library(small, seed=1, looks=240, hulls=3)
    alone = Outcome(train([training], Options()), test, singles(test)).accuracy
    model = train([training, library(large, looks=540, hulls=6)], Options())
    together = Outcome(model, test, singles(test)).accuracy
    yield "small_boats_one_look", alone, "accuracy"
    yield "small_boats_one_look_beside_ships", together, "accuracy"
    yield "range_bin_beside_ships_m", model.recipe.range_bin_m, "m"
    test = library(large, seed=1, looks=120, hulls=1)
    yield "ships_one_look", Outcome(model, test, singles(test)).accuracy, "accuracy"


def three_looks(prefix, model, data):
    """Each class counts alike, and an encounter is of one hull."""
    outcome = Outcome(model, data, draw_encounters(data, 3, 2000, np.random.default_rng(0)))
    yield f"{prefix}_one_look", Outcome(model, data, singles(data)).accuracy, "accuracy"
    yield f"{prefix}_three_looks", outcome.accuracy, "accuracy"
    yield f"{prefix}_named_rightly", outcome.named, "share"
    yield f"{prefix}_named_wrongly", outcome.misnamed, "share"
    yield f"{prefix}_unknown", outcome.unknown, "share"


def measured():
    training, kin = sisters("train"), sisters("sisters")
    model = train([training], Options())
    for name in ("same", "same-weaker", "same-stronger", "sisters"):
        yield from three_looks(name.replace("-", "_"), model, sisters(name))
    both = train([training, sisters("train-sisters")], Options())
    yield from three_looks("unseen_hulls", both, kin[np.isin(kin.hull, UNSEEN_HULLS)])
    low = train([sisters("height-train")], Options())
    for name in ("height-30", "height-45"):
        yield from three_looks(name.replace("-", "_"), low, sisters(name))


def left_out():
    """Strangers among measured vehicles: each class in turn, for a model that never saw it."""
    training, test, rng = sisters("train"), sisters("same"), np.random.default_rng(0)
    options, ends = Options.of(train([training], Options())), []
    for name in np.unique(training.label):
        model, data = train([training[training.label != name]], options), test[test.label == name]
        ends.append(Outcome(model, data, draw_encounters(data, 3, 300, rng)).misnamed)
    yield "measured_strangers_named", np.mean(ends), "share"
    yield "measured_strangers_named_worst", max(ends), "share"


def papers():
    """The boat paper's method on the same files."""
    for name, options in (
        ("paper", Options("sector")),
        ("paper_shape", Options("sector", "shape")),
    ):
        model = train([sisters("train")], options)
        for test in ("same", "same-stronger", "sisters"):
            yield from three_looks(f"{name}_{test.replace('-', '_')}", model, sisters(test))


def run():
    parts = {each.__name__: each for each in (measured, papers, left_out, ships, points, meshes)}
    for name in os.environ.get("PARTS", " ".join(parts)).split():
        yield from parts[name]()
