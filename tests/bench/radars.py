"""The ISAR paper's study on seven simulated airframes: one to five radars at three noise levels.

It takes about ten minutes. Set PLOT to a file name for the picture.
"""

import os

import numpy as np
from matplotlib.figure import Figure

from nextlook.onboard.datasets.look_sets import image_set
from nextlook.trainer.cnn.optimise import Run
from nextlook.trainer.cnn.train import train_network
from nextlook.trainer.mesh.geometry.airframes import AIRFRAMES
from nextlook.trainer.mesh.geometry.body import MeshSpec
from nextlook.trainer.mesh.image_sets import simulate_images
from tests.support.airframes import SPACINGS_DEG, is_held, percent_right

SNRS_DB = (20, 30, 40)


def plot(ours, path):
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    panels = figure.subplots(1, len(SNRS_DB), sharey=True)
    counts = range(1, len(SPACINGS_DEG) + 1)
    for axes, (snr_db, table) in zip(panels, ours.items(), strict=True):
        axes.plot(counts, table, ".-", linewidth=1, label=list(AIRFRAMES))
        axes.plot(counts, np.mean(table, axis=1), "k-", linewidth=2.5, label="mean")
        axes.set(title=f"SNR {snr_db} dB, simulated", xlabel="radars", xticks=counts)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("per cent right")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right")
    figure.savefig(path, dpi=80)


def run():
    specs = [MeshSpec(name) for name in AIRFRAMES]
    arrays = simulate_images(specs, aspects_deg=range(360), snrs_db=SNRS_DB)
    levels = {snr_db: image_set(arrays)[arrays["snr_db"] == snr_db] for snr_db in SNRS_DB}
    ours = {}
    for snr_db, data in levels.items():
        model = train_network([data[~is_held(data)]], "cnn", Run(seed=0))
        ours[snr_db] = [percent_right(model, data, len(each)) for each in SPACINGS_DEG]
        for radars, percent in enumerate(ours[snr_db], 1):
            yield f"snr_{snr_db}_radars_{radars}", percent.mean(), "%"
            for name, each in zip(AIRFRAMES, percent, strict=True):
                yield f"snr_{snr_db}_radars_{radars}_{name}", each, "%"
    if path := os.environ.get("PLOT"):
        plot(ours, path)
