"""Draws docs/images/doppler.png: python -m tests.bench.doppler_picture"""

import matplotlib.pyplot as plt
import numpy as np

from nextlook.onboard.dsp.doppler import DopplerMap
from nextlook.onboard.dsp.front_end import mean_profile
from nextlook.trainer.sim.echo import Sea, View
from tests.support import ROOT
from tests.support.cubes import RADAR, echo, frame_of

if __name__ == "__main__":
    boat, water = View(40, 50, 12, rate_mps=-3), View(0, 50, 12, rate_mps=-10)
    frame, gate = frame_of(echo(boat, sea=Sea(1.0, clutter_db=25), water=water)), range(10, 230)
    cells = DopplerMap(frame, RADAR, boat.rate_mps, gate, np.float32(1))
    range_m = RADAR.range_bin_m * np.array(gate)
    rate_mps = RADAR.doppler_bin_mps * (cells.first_bin + np.arange(len(cells.power)))
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    shown = left.pcolormesh(range_m, rate_mps, 10 * np.log10(cells.power), vmin=-18)
    left.set(xlabel="Range (m)", ylabel="Range rate (m/s)", ylim=(-15, 5))
    for name, place in (("boat", (56, -3.3)), ("sea", (56, -13))):
        left.annotate(name, place, color="white")
    figure.colorbar(shown, label="Power (dB)")
    right.plot(range_m, 10 * np.log10(mean_profile(frame, gate=gate)[0]), label="Chirps averaged")
    right.plot(range_m, 10 * np.log10(cells.expected_profile()), label="The boat's band")
    right.set(xlabel="Range (m)", ylabel="Power (dB)")
    right.legend()
    figure.savefig(ROOT / "docs/images/doppler.png", dpi=90)
