"""Stand-off and height in seeded flights, with only the advice to point the beam."""

import dataclasses

import numpy as np

from nextlook.trainer.rig.stock_model import stock_model
from nextlook.trainer.world.faults import Fault
from nextlook.trainer.world.in_process import fly_in_process
from nextlook.trainer.world.scenario import load_scenario
from nextlook.trainer.world.world import World
from tests.support.rig import SCENARIOS

FLIGHTS = 30


def varied(name, seed, boat=(), aircraft=(), **changes):
    given = load_scenario(SCENARIOS[name])
    return dataclasses.replace(
        given,
        seed=1000 + seed,
        boat=dataclasses.replace(given.boat, hull=2_000_000 + seed, **dict(boat)),
        aircraft=dataclasses.replace(given.aircraft, pose_rate_hz=4, **dict(aircraft)),
        **changes,
    )


def head_on(name, seed, rng, **changes):
    return varied(name, seed, {"heading_deg": rng.uniform(-5, 5)}, **changes)


def blinded(seed, rng):
    fault = Fault("interference", rng.uniform(5, 25), 110, amount=40)
    return head_on("blinded", seed, rng, faults=(fault,))


def wandering(seed, rng):
    """Up to 10 m/s on any course, with a turn of up to 120° at any time."""
    boat = {
        "heading_deg": rng.uniform(0, 360),
        "speed_mps": rng.uniform(0, 10),
        "turn_deg_per_s": rng.uniform(-3, 3),
        "turn_at_s": rng.uniform(0, 100),
        "turn_for_s": 40,
    }
    return varied("turning-boat", seed, boat, duration_s=200)


def misled(seed, rng, most_m):
    aircraft = {"alt_m": rng.uniform(15, 110), "alt_bias_m": rng.uniform(-most_m, most_m)}
    return varied("descent", seed, (), aircraft, duration_s=90, stop_at_decision=False)


STANDOFFS = {
    "cornered": lambda seed, rng: head_on("cornered", seed, rng),
    "blinded": blinded,
    "fast_boat": lambda seed, rng: head_on("fast-boat", seed, rng),
    "wandering": wandering,
}


def fly(make, model):
    """Each flight's world when it is over, and the warnings that it gave."""
    for seed in range(FLIGHTS):
        world = World(make(seed, np.random.default_rng(seed)))
        yield world, " ".join(each["warning"] or "" for each in fly_in_process(world, model))


def run():
    model = stock_model()
    for name, make in STANDOFFS.items():
        flights = [(world.closest_m, said) for world, said in fly(make, model)]
        closest_m = [each for each, _ in flights]
        yield f"{name}_closest_m", min(closest_m), "m"
        yield f"{name}_median_closest_m", np.median(closest_m), "m"
        yield f"{name}_broken", sum(each < 500 for each in closest_m), "count"
        unwarned = [each < 500 and "stand-off" not in said for each, said in flights]
        yield f"{name}_broken_unwarned", sum(unwarned), "count"
    for most_m in (5, 50):
        worlds = [world for world, _ in fly(lambda *a, m=most_m: misled(*a, m), model)]
        high = [each.truth for each in worlds if each.scenario.aircraft.alt_m > 45]
        yield f"bias_{most_m}_lowest_m", min(each.truth.lowest_m for each in worlds), "m"
        descended = np.mean([each.lowest_m < 40 for each in high])
        yield f"bias_{most_m}_descended_percent", 100 * descended, "%"
