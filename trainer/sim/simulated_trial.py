"""A simulated copy of the boat paper's trial, in the files that such a trial leaves behind."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Complexes, Floats
from nextlook.onboard.base.geo import Place, bearing_deg, toward
from nextlook.onboard.base.writing import atomic_write
from nextlook.onboard.datasets.table import csv_text
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.sim.data_sets import POINTING_SIGMA_DEG
from nextlook.trainer.sim.echo import Echo, Sea, View
from nextlook.trainer.sim.library import Boat, build_target

RADAR = Place(-34.78, 138.48)
HEIGHT_M = 15.0

# The paper's two boats: their numbers of profiles and mean ranges. Further boats take turns.
_RUNS = ((516, 650.0), (525, 500.0))
RANGES_M = _RUNS[1][1], _RUNS[0][1]
# The paper's AHRS reports at 58 Hz.
_AHRS_INTERVAL_S = 0.01724
_START_UTC_S = datetime(2026, 3, 3, 1, 0, tzinfo=UTC).timestamp()
_RUN_INTERVAL_S = 1800.0
# The AHRS is switched on a little after the radar, and off well after it.
_AHRS_LATE_S, _AHRS_TRAIL_S = 5.0, 20.0
# Each boat turns about twice in a tight circle, and waits at each end. These are assumed.
_TURNS = 2.1
_CIRCLE_M = 20.0
_DWELL_S = 30.0
_COMPASS_SIGMA_DEG = 1.0
# The recorded rows hold that circle, the boat and some sea.
_HALF_WIDTH_M = 50.0
_SEA = Sea(0.3)


def write_trial(folder: Path, boats: Sequence[Boat], radar: Radar, seed: int) -> str:
    """Returns what was written, and how to import it."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder}: a trial needs a new or empty folder")
    labels: list[Sequence[object]] = [("file", "label", "hull", "heading")]
    for number, boat in enumerate(boats):
        names = f"radar-{number + 1}.csv", f"ahrs-{number + 1}.csv"
        for name, rows in zip(names, _run(boat, radar, number, seed), strict=True):
            _write(folder / name, rows)
        labels.append((names[0], boat.label, f"simulated {boat.label} {seed + 1}", names[1]))
    _write(folder / "labels.csv", labels)
    return (
        f"{folder}: a simulated trial. Import it with:\n  nextlook import {folder}/radar-*.csv "
        f"--labels {folder}/labels.csv --radar {RADAR.lat_deg} {RADAR.lon_deg} "
        f"--height-m {HEIGHT_M:g} -o trial.npz"
    )


def _write(path: Path, rows: list[Sequence[object]]) -> None:
    with atomic_write(path) as file:
        file.write(csv_text(rows).encode())


def _run(
    boat: Boat, radar: Radar, number: int, seed: int
) -> tuple[list[Sequence[object]], list[Sequence[object]]]:
    """The radar's table and the AHRS's."""
    rng = np.random.default_rng([seed, number, *boat.label.encode()])
    frames, mean_range_m = _RUNS[number % len(_RUNS)]
    duration_s = frames * radar.frame_interval_s
    start_s = _START_UTC_S + _RUN_INTERVAL_S * number + 86_400 * seed
    time_s = np.arange(0, duration_s + _AHRS_TRAIL_S, _AHRS_INTERVAL_S)
    heading_deg = _heading_deg(time_s, duration_s, rng)
    offset_m: Complexes = toward(250, mean_range_m) + _CIRCLE_M * np.exp(
        1j * np.radians(heading_deg - 90)
    )

    ahrs: list[Sequence[object]] = [("time_s", "heading_deg", "lat_deg", "lon_deg")]
    read_deg = rng.normal(heading_deg, _COMPASS_SIGMA_DEG).round(2) % 360
    for at_s, compass_deg, place_m in zip(
        time_s.tolist(), read_deg.round(2).tolist(), offset_m.tolist(), strict=True
    ):
        if at_s >= _AHRS_LATE_S:
            place = (round(each, 7) for each in RADAR.moved(place_m))
            ahrs.append((round(start_s + at_s, 3), compass_deg, *place))

    target = build_target(boat, radar, _SEA.wave_height_m, seed + 1)
    half_bins = round(_HALF_WIDTH_M / radar.range_bin_m)
    first = round(mean_range_m / radar.range_bin_m) - half_bins
    bins = range(first, first + 2 * half_bins)
    table: list[Sequence[object]] = [
        ("time_s", "range_bin_m", *(f"bin{n}" for n in range(len(bins))))
    ]
    for at_s in (np.arange(frames) * radar.frame_interval_s).tolist():
        row = round(at_s / _AHRS_INTERVAL_S)
        range_m = math.hypot(abs(offset_m[row]), HEIGHT_M)
        view = View(
            (bearing_deg(-offset_m[row]) - heading_deg[row]) % 360,
            range_m,
            math.degrees(math.asin(HEIGHT_M / range_m)),
            (abs(offset_m[row + 1]) - abs(offset_m[row])) / _AHRS_INTERVAL_S,
            pointing_error_deg=complex(*rng.normal(0, POINTING_SIGMA_DEG, 2)),
        )
        power = Echo(radar, _SEA, target, view, rng).profile(bins)
        cells = (f"{each:.4g}" for each in power.tolist())
        table.append((round(start_s + at_s, 3), round(radar.range_bin_m, 6), *cells))
    return table, ahrs


def _heading_deg(time_s: Floats, duration_s: float, rng: np.random.Generator) -> Floats:
    """About two turns, steered by hand at an uneven rate, with a wait at each end."""
    periods_s, phases = rng.uniform(50, 250, 4), rng.uniform(0, 2 * np.pi, 4)
    rate = np.exp(0.35 * np.sin(2 * np.pi * time_s[:, None] / periods_s + phases).sum(axis=1))
    rate *= (time_s > _DWELL_S) & (time_s < duration_s - _DWELL_S)
    return np.asarray(rng.uniform(0, 360) + 360 * _TURNS * rate.cumsum() / rate.sum())
