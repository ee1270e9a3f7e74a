"""A recording of raw samples as a stack of profiles, for `inspect` and `import`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.formats import RAW_SUFFIXES
from nextlook.onboard.config import Config
from nextlook.onboard.datasets.look_sets import MAX_BYTES
from nextlook.onboard.datasets.raw_recordings import raw_profiles
from nextlook.onboard.datasets.reading import Reading
from nextlook.onboard.dsp.detect import blind_zone_bins, without_leakage


@dataclass(frozen=True)
class RawSettings:
    """What a recording of raw samples may leave unsaid, besides its axes."""

    config: Config | None = None
    decoder: str | None = None
    radar_cfg: Path | None = None
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class RawSet:
    #: Frames × bins of power from bin 0, with the transmitter's leakage set to the floor.
    power: Floats
    #: From the first frame. NaN where the interval between frames is not known.
    time_s: Floats
    range_bin_m: float | None

    def facts(self) -> dict[str, Any]:
        mean = self.power.mean(axis=0)
        ratio = max(mean.max(), 1e-30) / max(np.median(mean), 1e-30)
        return {
            "kind": "raw recording",
            "frames": len(self.power),
            "bins": len(mean),
            "range_bin_m": self.range_bin_m,
            "duration_s": None if np.isnan(self.time_s).any() else float(np.ptp(self.time_s)),
            "strongest_bin": int(mean.argmax()),
            "strongest_over_median_db": round(10 * float(np.log10(ratio)), 1),
        }


def is_raw(path: Path, reading: Reading, settings: RawSettings) -> bool:
    """By its name, or because the options speak of samples."""
    if reading.axes:
        return "sample" in reading.axes
    named = path.is_dir() or path.suffix.lower() in RAW_SUFFIXES
    of_infineon = path.name == "radar.npy" and path.with_name("config.json").exists()
    return bool(named or of_infineon or settings.radar_cfg or settings.options or settings.decoder)


def read_raw(path: Path, reading: Reading, settings: RawSettings) -> RawSet:
    variable = {"variable": name} if (name := reading.variables.get("profiles")) else {}
    rows, times_s, range_bin_m = [], [], None
    for profile in raw_profiles(
        path,
        config=settings.config,
        axes=",".join(reading.axes) or None,
        decoder=settings.decoder,
        radar_cfg=settings.radar_cfg,
        options={**variable, **settings.options},
    ):
        power = profile.power[: len(profile.power) - profile.negative_bins]
        rows.append(without_leakage(power, float(np.median(power)), blind_zone_bins(len(power))))
        times_s.append(profile.time_s)
        range_bin_m = profile.range_bin_m
        if len(rows[-1]) != len(rows[0]):
            raise InputError(f"{path}: its frames change in length at frame {len(rows)}")
        if len(rows) * rows[0].nbytes > MAX_BYTES:
            raise InputError(f"{path}: its profiles are over the limit of {MAX_BYTES >> 30} GB")
    given_m = reading.range_bin_m
    if range_bin_m and given_m and not np.isclose(range_bin_m, given_m, rtol=1e-3):
        raise InputError(f"{path}: its chirp makes a range bin {range_bin_m:g} m, not {given_m:g}")
    return RawSet(np.array(rows), np.array(times_s, float), range_bin_m or given_m)
