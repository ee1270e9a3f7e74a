"""Lines of advice with as many contacts as a test needs, made without the pipeline."""

import numpy as np

from nextlook.onboard.base.advice import BLANK_ADVICE
from nextlook.onboard.base.status import Status

CLASSES = ("cabin", "dinghy", "ferry", "launch", "trawler", "tug")


def contact(number, rng):
    return {
        "id": number,
        "lat_deg": round(-34.9 + rng.uniform(0, 0.02), 7),
        "lon_deg": round(138.3 + rng.uniform(0, 0.02), 7),
        "mmsi": None,
        "length_m": round(rng.uniform(5, 30), 1),
        "speed_mps": round(rng.uniform(0, 8), 1),
        "course_deg": round(rng.uniform(0, 360), 1),
        "state": "tracked",
        "first": False,
        "heading_deg": round(rng.uniform(0, 360), 1),
        "label": CLASSES[number % 6],
        "decision": None,
        "probability": round(rng.uniform(), 4),
        "unknown_probability": round(rng.uniform(), 4),
        "looks": 7,
        "looks_per_sector": rng.integers(0, 3, 12).tolist(),
        "seen_s": round(rng.uniform(0, 99), 3),
        "ais": None,
        "ais_mismatch": None,
    }


def flying(time_s=0.0, contacts=1, **changes):
    """A tug at 80%, of which a quarter may be a stranger, and a leg to fly."""
    rng = np.random.default_rng(round(time_s * 100))
    listed = [contact(number, rng) for number in range(1, contacts + 1)]
    viewpoint = {"lat_deg": -34.912345, "lon_deg": 138.304321, "alt_m": 15.0}
    line = {
        "frame": round(time_s * 20),
        "time_s": time_s,
        "expires_s": time_s + 3.7,
        "status": Status.OK,
        "label": "tug",
        "probabilities": dict.fromkeys(CLASSES, 0.04) | {"tug": 0.8},
        "unknown_probability": 0.25,
        "plan": "fly",
        "next_aspect_deg": 45.0,
        "viewpoint": viewpoint | {"course_deg": 292.0, "distance_m": 310.0, "bearing_deg": 12.5},
        "antenna": {"azimuth_deg": 230.25, "depression_deg": 1.43},
        "snr_db": 31.2,
        "range_m": 601.37,
        "own": {"lat_deg": -34.9051234, "lon_deg": 138.3012345, "alt_m": 15.2, "height_m": 15.2}
        | {"speed_mps": 14.8, "course_deg": 290.1},
        "target": {"lat_deg": -34.9, "lon_deg": 138.3, "mmsi": None, "length_m": 21.0}
        | {"speed_mps": 0.0, "course_deg": None},
        "contact": 1,
        "contacts": listed,
        "profile": {"start_m": 589.5, "bin_m": 0.375, "db": rng.integers(-3, 30, 64).tolist()},
    }
    return BLANK_ADVICE | line | changes
