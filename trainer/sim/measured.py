"""A target that answers with measured profiles, each served at the aspect nearest its own."""

from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Profile
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.datasets.data_files import load_profiles
from nextlook.onboard.dsp.detect import detect, strongest_returns
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.sim.echo import View

# Looks this much further off than the nearest take turns with it, so that a hover sees several.
_TIE_DEG = 1.0


class MeasuredTarget:
    def __init__(self, path: Path, label: str) -> None:
        data = load_profiles(path)
        if label not in data.label:
            known = ", ".join(np.unique(data.label).tolist()[:20])
            raise InputError(f"{path}: no look has the label {label!r}; there are {known}")
        self._looks = data[(data.label == label) & np.isfinite(data.aspect_deg)]
        if not len(self._looks):
            raise InputError(f"{path}: no look at {label!r} has an aspect")
        self._peak_bins, self._floors = strongest_returns(self._looks.profiles)

    def profile(
        self, radar: Radar, view: View, rng: np.random.Generator, *, present: bool, noise_db: float
    ) -> Profile:
        """The look as it was recorded, moved to the view's range. A beam that misses gets noise."""
        looks = self._looks
        off_deg = np.abs(signed_deg(looks.aspect_deg - view.aspect_deg))
        row = int(rng.choice((off_deg <= off_deg.min() + _TIE_DEG).nonzero()[0]))
        power = looks.profiles[row]
        found = max(detect(power), key=lambda each: each.energy, default=None)
        centre_bin = found.centre_bin if found else float(self._peak_bins[row])
        noise = self._floors[row] * rng.gamma(radar.chirps, 1 / radar.chirps, len(power))
        if not present or abs(view.pointing_error_deg) > radar.beamwidth_deg:
            power = noise
        power = power + noise * (10 ** (noise_db / 10) - 1)
        if np.isfinite(looks.range_m[row]):
            power *= (looks.range_m[row] / view.range_m) ** 4
        apparent_m = view.range_m + radar.coupling_s * view.rate_mps
        return Profile(
            sequence=0,
            power=power.astype(np.float32),
            range_bin_m=looks.range_bin_m,
            range_start_m=apparent_m - centre_bin * looks.range_bin_m,
        )
