"""From a boat's echo in one frame to what the belief takes in, and a sketch of it for the crew."""

import math
from typing import NamedTuple

import numpy as np

from nextlook.onboard.base.advice import HeadingSource, Sketch
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.geo import bearing_deg
from nextlook.onboard.dsp.detect import SPAN_BINS, TINY_POWER, Detection
from nextlook.onboard.dsp.features import extent_m, extract
from nextlook.onboard.recognition.belief import MEASURED_SIGMA_DEG, Look
from nextlook.onboard.recognition.model import Model
from nextlook.onboard.tracking.imaging import Picture
from nextlook.onboard.tracking.navigation import BoatReport
from nextlook.onboard.tracking.scan import Echoes, Scan
from nextlook.onboard.tracking.tracker import Sighting

# A boat under way yaws and slips sideways, and a slower one may only be drifting.
_COURSE_SIGMA_DEG = 15.0
UNDER_WAY_MPS = 1.5
# A reported heading is no better than the course once it is as old as an AIS report may be.
_HEADING_DECAY_DEG_PER_S = 0.7
# Enough to show a small boat in full, in a few hundred bytes.
_SKETCH_BINS = 64
# From steeper than this, a boat's height gives more of its extent than its length does.
_STEEPEST_DEG = 60.0


class Measurement(NamedTuple):
    snr_db: float
    #: Along the water. NaN for an image.
    extent_m: float
    #: None without a model.
    features: Floats | None


def measure(
    echoes: Echoes, sighting: Sighting, model: Model | None, depression_deg: float | None
) -> Measurement:
    if isinstance(echoes, Picture):
        return Measurement(echoes.snr_db, math.nan, echoes.features)
    scan, features = sighting.scan, None
    bin_m = model.recipe.range_bin_m if model else scan.bin_m
    span_bins = model.recipe.span_bins if model else SPAN_BINS
    returns = scan.returns(sighting.detection, bin_m, span_bins)
    if model:
        depressions_deg = np.array([math.nan if depression_deg is None else depression_deg])
        features = extract(
            model.recipe, returns, np.array([sighting.sight.range_m]), depressions_deg
        )
    # The window may hold a wave as well, or only part of a ship.
    along_m = sighting.detection.length_bins * scan.bin_m
    if along_m < span_bins * bin_m / 2:
        along_m = min(extent_m(returns, bin_m).item(), along_m)
    along_m /= math.cos(math.radians(min(depression_deg or 0, _STEEPEST_DEG)))
    return Measurement(returns.snr_db.item(), along_m, features)


def set_aspect(look: Look, report: BoatReport, velocity_mps: complex) -> HeadingSource | None:
    """Give a look that has a bearing its aspect, from the best heading there is, and name that."""
    assert look.bearing_deg is not None
    if report.heading_deg is not None:
        sigma_deg = MEASURED_SIGMA_DEG + _HEADING_DECAY_DEG_PER_S * report.heading_age_s
        if sigma_deg < _COURSE_SIGMA_DEG:
            look.aspect_deg = (look.bearing_deg - report.heading_deg) % 360
            look.aspect_sigma_deg = sigma_deg
            return "measured"
    if abs(velocity_mps) < UNDER_WAY_MPS:
        return None
    look.aspect_deg = (look.bearing_deg - bearing_deg(velocity_mps)) % 360
    look.aspect_sigma_deg = _COURSE_SIGMA_DEG
    return "course"


def sketch(scan: Scan, detection: Detection | None) -> Sketch | None:
    """The profile about a return, or else about the strongest. A long one loses detail."""
    detection = detection or max(scan.detections, key=lambda each: each.energy, default=None)
    if detection is None:
        return None
    step = math.ceil(1.2 * detection.length_bins / _SKETCH_BINS)
    first = max(round(detection.centre_bin) - step * _SKETCH_BINS // 2, 0)
    power = scan.power_of(detection)[first : first + step * _SKETCH_BINS]
    if step > 1:
        power = power[: len(power) // step * step].reshape(-1, step).max(axis=1)
    over_db = 10 * np.log10(np.maximum(power / max(detection.floor, TINY_POWER), 1))
    return {
        "start_m": round(scan.start_m + first * scan.bin_m, 2),
        "bin_m": round(step * scan.bin_m, 4),
        "db": np.rint(over_db).astype(int).tolist(),
    }
