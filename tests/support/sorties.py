"""Seeded scenarios with no camera: a turning boat, and fields of boats to survey."""

import numpy as np

from nextlook.onboard.planning.survey import Survey
from nextlook.trainer.rig.stock_model import LIBRARY
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario

STRANGERS = ("workboat", "runabout")
KNOTS_15_MPS = 7.72


def turning(seed, duration_s=120, **changes):
    """A boat at 15 knots, on any course, turns 90° at 2°/s. An operator holds it for 3 frames."""
    rng = np.random.default_rng(seed)
    boat = BoatUnderWay(
        LIBRARY[seed % 3],
        hull=1000 + seed,
        heading_deg=rng.uniform(0, 360),
        speed_mps=KNOTS_15_MPS,
        turn_deg_per_s=rng.choice([-2, 2]),
        turn_at_s=rng.uniform(10, 40),
        turn_for_s=45,
    )
    aircraft = Aircraft(rng.uniform(0, 360), frames="profile", pose_rate_hz=4, pointing="advice")
    return Scenario(None, seed, duration_s, False, boat=boat, aircraft=aircraft, **changes)


def field(seed, across_m=500, boats=6, most_mps=0.0, duration_s=3000, **changes):
    """Boats within `across_m` of each other and 50 m apart, two of them strangers, cued to 10 m."""
    rng, places_m = np.random.default_rng(seed), []
    while len(places_m) < boats:
        place_m = across_m / 2 * np.sqrt(rng.uniform()) * np.exp(2j * np.pi * rng.uniform())
        if all(abs(place_m - each) > 50 for each in places_m):
            places_m.append(place_m)
    designs = [*rng.choice(LIBRARY, boats - len(STRANGERS)).tolist(), *STRANGERS]
    first, *others = (
        BoatUnderWay(
            design,
            offset_m=(place_m.real, place_m.imag),
            hull=1000 + 100 * seed + number,
            heading_deg=rng.uniform(0, 360),
            speed_mps=rng.uniform(0, most_mps),
        )
        for number, (design, place_m) in enumerate(zip(designs, places_m, strict=True))
    )
    aircraft = Aircraft(
        rng.uniform(0, 360),
        across_m / 2 + 600,
        frames="profile",
        pose_rate_hz=2,
        pointing="advice",
        operator_frames=0,
    )
    given = {"boat": first, "others": tuple(others), "aircraft": aircraft, "survey": Survey()}
    return Scenario(None, seed, duration_s, **given | changes)
