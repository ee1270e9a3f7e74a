"""The ISAR paper's study on seven simulated airframes: one to five radars at three noise levels.

It takes half an hour, mostly for the paper's network. Set PLOT to a file name for the picture.
"""

import dataclasses
import os

import numpy as np
from matplotlib.figure import Figure

from nextlook.onboard.datasets.look_sets import image_set
from nextlook.trainer.cnn.optimise import Run
from nextlook.trainer.cnn.train import train_network
from nextlook.trainer.mesh.geometry.airframes import AIRFRAMES
from nextlook.trainer.mesh.geometry.body import MeshSpec
from nextlook.trainer.mesh.image_sets import simulate_images
from tests.bench.accuracy import Outcome, bearings_only

# At the first, the paper's network is 51% to 57% right on its own validation blocks.
SNRS_DB = (20, 30, 40)
# Six degrees in every thirty are held out, so five radars stand as evenly as those blocks allow.
PERIOD_DEG, HELD_DEG = 30, 6
SPACINGS_DEG = ((0,), (0, 180), (0, 120, 240), (0, 90, 180, 270), (0, 60, 150, 210, 300))
PAPER_RADARS = (1, 4)


def seen_together(aspects_deg, spacing_deg):
    """Rows of a set that is in order of airframe, elevation and whole degree."""
    starts = np.arange(0, 2 * len(AIRFRAMES) * 360, 360)[:, None, None]
    return (starts + (aspects_deg[:, None] + spacing_deg) % 360).reshape(-1, len(spacing_deg))


def percent_right(model, data, radars):
    """Per airframe. The radars know their bearings, but not the target's heading."""
    held_deg = np.flatnonzero(np.arange(360) % PERIOD_DEG < HELD_DEG)
    rows = seen_together(held_deg, SPACINGS_DEG[radars - 1])
    blind, encounters, _ = bearings_only(data, rows.tolist(), np.random.default_rng(0))
    return 100 * Outcome(model, blind, encounters).right.reshape(len(AIRFRAMES), -1).mean(axis=1)


def trained(data, method, radars=1):
    first_deg = np.flatnonzero(np.arange(360 // radars) % PERIOD_DEG >= HELD_DEG)
    rows = seen_together(first_deg, SPACINGS_DEG[radars - 1])
    encounter = np.arange(len(rows)).repeat(radars).astype(str)
    sets = [dataclasses.replace(data[rows.ravel()], encounter=encounter)]
    return train_network(sets, method, Run(seed=0))


def plot(ours, paper, path):
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    panels = figure.subplots(1, len(SNRS_DB), sharey=True)
    counts = range(1, len(SPACINGS_DEG) + 1)
    for axes, (snr_db, table) in zip(panels, ours.items(), strict=True):
        axes.plot(counts, table, ".-", linewidth=1, label=list(AIRFRAMES))
        axes.plot(counts, np.mean(table, axis=1), "k-", linewidth=2.5, label="mean")
        axes.set(title=f"SNR {snr_db} dB, simulated", xlabel="radars", xticks=counts)
        axes.grid(alpha=0.3)
    means = [each.mean() for each in paper]
    panels[0].plot(PAPER_RADARS, means, "kX", markersize=10, label="paper's network, mean")
    panels[0].set_ylabel("per cent right")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right")
    figure.savefig(path, dpi=80)


def run():
    specs = [MeshSpec(name) for name in AIRFRAMES]
    arrays = simulate_images(specs, aspects_deg=range(360), snrs_db=SNRS_DB)
    levels = {snr_db: image_set(arrays)[arrays["snr_db"] == snr_db] for snr_db in SNRS_DB}
    ours, paper = {}, []
    for snr_db, data in levels.items():
        model = trained(data, "cnn")
        ours[snr_db] = [percent_right(model, data, len(each)) for each in SPACINGS_DEG]
        for radars, percent in enumerate(ours[snr_db], 1):
            yield f"snr_{snr_db}_radars_{radars}", percent.mean(), "%"
            for name, each in zip(AIRFRAMES, percent, strict=True):
                yield f"snr_{snr_db}_radars_{radars}_{name}", each, "%"
    hardest = SNRS_DB[0]
    for radars in PAPER_RADARS:
        model = trained(levels[hardest], "paper-cnn", radars)
        paper.append(percent_right(model, levels[hardest], radars))
        yield f"paper_radars_{radars}", paper[-1].mean(), "%"
        ratio = (100 - ours[hardest][radars - 1].mean()) / (100 - paper[-1].mean())
        yield f"errors_over_paper_radars_{radars}", ratio, "ratio"
    if path := os.environ.get("PLOT"):
        plot(ours, paper, path)
