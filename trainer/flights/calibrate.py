"""Finds a radar's range offset, gain, boresight error and pose lag from looks at a reflector."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.firmware_iface.samples import IfFrame, Profile
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import Config
from nextlook.onboard.core.senses import Senses
from nextlook.onboard.dsp.radar import HANN_NOISE_BINS, Calibration
from nextlook.onboard.logs.replay import logged_events
from nextlook.onboard.tracking.scan import Scanner
from nextlook.onboard.tracking.sight import Sight

#: A calibrated radar gives a peak power of 1 for one square metre at this range.
UNIT_RANGE_M = 2000.0

# The fits have up to three unknowns, and must be able to drop an outlier.
_MIN_LOOKS = 5
# More than the errors of two GPS fixes and the delay in a radar's cables.
_SEARCH_M = 30.0
# Lag shows only as the range error's dependence on range rate, so that rate must vary.
_MIN_RATE_SPREAD_MPS = 1.0
# A narrower sweep changes the level by less than a reflector's own scatter.
_MIN_SWEEP_BEAMWIDTHS = 0.15
# The two-way loss of a Gaussian beam, one beamwidth off its axis.
_BEAM_LOSS_DB = 80 * math.log10(2)


@dataclass(frozen=True)
class Reflector:
    place: Place
    alt_m: float
    rcs_m2: float


def calibrate(
    log: LogReader, config: Config, reflector: Reflector
) -> tuple[Calibration, list[str]]:
    """The new calibration, and a line on each part. What the log cannot show stays as it was."""
    found = Calibration(pose_lag_s=config.calibration.pose_lag_s)
    error_m, rate_mps, *_ = _measure(log, config, found, reflector)
    notes = [f"{len(error_m)} looks at the reflector"]
    if rate_mps.std() >= _MIN_RATE_SPREAD_MPS:
        (_, lag_s), _ = _fit([rate_mps], error_m)
        found = dataclasses.replace(found, pose_lag_s=found.pose_lag_s + lag_s)
    else:
        notes.append(
            "pose lag is unchanged: to measure it, fly toward the reflector and away again"
        )

    error_m, _, level_db, *off_deg = _measure(log, config, found, reflector)
    (offset_m,), scatter_m = _fit([], error_m)
    boresight_deg, loss_db = _boresight(level_db, off_deg, config.radar.beamwidth_deg, notes)
    (gain_db,), scatter_db = _fit([], level_db + loss_db)
    notes.append(f"the looks scatter by {scatter_m:.2f} m and {scatter_db:.1f} dB about the fit")
    old = config.calibration
    azimuth_deg, depression_deg = boresight_deg
    return Calibration(
        range_offset_m=round(-offset_m, 3),
        gain_db=round(-gain_db, 2),
        azimuth_offset_deg=old.azimuth_offset_deg if azimuth_deg is None else azimuth_deg,
        depression_offset_deg=old.depression_offset_deg
        if depression_deg is None
        else depression_deg,
        pose_lag_s=round(found.pose_lag_s, 3),
    ), notes


def _boresight(
    level_db: Floats, off_deg: list[Floats], beamwidth_deg: float, notes: list[str]
) -> tuple[list[float | None], Floats]:
    """The offset for each axis, and each look's loss from being off the true boresight."""
    curvature = _BEAM_LOSS_DB / beamwidth_deg**2
    swept = [
        axis for axis in (0, 1) if off_deg[axis].std() >= _MIN_SWEEP_BEAMWIDTHS * beamwidth_deg
    ]
    centred_deg = [off_deg[axis] - off_deg[axis].mean() for axis in swept]
    # With the beam's curvature known, what is left of the parabola is a straight line.
    (_, *slopes), _ = _fit(centred_deg, level_db + curvature * sum(each**2 for each in centred_deg))
    offsets_deg: list[float | None] = []
    loss_db = np.zeros(len(level_db))
    for axis, name in enumerate(("azimuth", "depression")):
        peak_deg = float(off_deg[axis].mean())
        if math.isnan(peak_deg):
            notes.append(f"the {name} offset is unchanged: the log lacks the angles to find it")
            offsets_deg.append(None)
            continue
        if axis in swept:
            peak_deg += slopes[swept.index(axis)] / (2 * curvature)
        else:
            notes.append(f"the beam was not swept in {name}, so it is taken to have been centred")
        loss_db += curvature * (off_deg[axis] - peak_deg) ** 2
        offsets_deg.append(round(-peak_deg, 3))
    return offsets_deg, loss_db


def _fit(columns: list[Floats], values: Floats) -> tuple[list[float], float]:
    """Least squares with a constant term, without its outliers; and the scatter that remains."""
    design = np.column_stack([np.ones(len(values)), *columns])
    keep = np.ones(len(values), bool)
    for _ in range(3):
        coefficients = np.linalg.lstsq(design[keep], values[keep])[0]
        misses = np.abs(values - design @ coefficients)
        keep = misses <= 5 * np.median(misses) + 1e-9
    return coefficients.tolist(), float(np.sqrt(np.mean(misses[keep] ** 2)))


def _measure(
    log: LogReader, config: Config, calibration: Calibration, reflector: Reflector
) -> Floats:
    """Rows of range error, apparent range rate, excess power, and the beam's two angles off it."""
    config = dataclasses.replace(config, calibration=calibration)
    senses, scanner = Senses(config), Scanner(config, None)
    navigation = senses.navigation
    if not navigation.located:
        raise InputError("calibration needs the radar's position: set own.lat_deg and own.lon_deg")
    coupling_s, rows = config.radar.coupling_s, []
    for event in logged_events(log, config):
        for time_s, sample in senses.take(event):
            if not isinstance(sample, IfFrame | Profile) or not (own := navigation.own(time_s)):
                continue
            height_m = 0.0 if own.alt_m is None else own.alt_m - reflector.alt_m
            sight = Sight.between(own, reflector.place, 0j, height_m)
            expected_m, rate_mps = (
                sight.apparent_range_m(coupling_s),
                sight.apparent_rate_mps(coupling_s),
            )
            scan = scanner.scan(sample, rate_mps, (expected_m, _SEARCH_M))
            near = [d for d in scan.detections if abs(scan.range_m(d) - expected_m) < _SEARCH_M]
            if not near:
                continue
            peak = max(near, key=lambda each: each.energy).peak_bin
            bins = np.arange(max(peak - 2, 0), min(peak + 3, len(scan.power)))
            power = scan.power[bins].astype(float)
            range_m = scan.start_m + scan.bin_m * (power @ bins) / power.sum()
            ideal = reflector.rcs_m2 * (UNIT_RANGE_M / sight.range_m) ** 4
            level_db = 10 * math.log10(power.sum() / HANN_NOISE_BINS / ideal)
            azimuth_deg = depression_deg = math.nan
            if pointing := navigation.pointing(sample, time_s):
                azimuth_deg = signed_deg(pointing.azimuth_deg - sight.azimuth_deg)
                if pointing.depression_deg is not None and own.alt_m is not None:
                    depression_deg = pointing.depression_deg - sight.depression_deg
            rows.append((range_m - expected_m, rate_mps, level_db, azimuth_deg, depression_deg))
    if len(rows) < _MIN_LOOKS:
        raise InputError(
            f"{len(rows)} frames have an echo within {_SEARCH_M:g} m of the reflector's range; "
            f"calibration needs {_MIN_LOOKS}"
        )
    return np.array(rows).T
