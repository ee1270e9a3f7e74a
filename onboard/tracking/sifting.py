"""Reduces raw frames to their profiles, which take a thousandth of the room."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.devices.adc import NEGATIVE_SHARE
from nextlook.firmware_iface.samples import Band, IfFrame, Profile
from nextlook.onboard.config import Config
from nextlook.onboard.dsp.front_end import mean_profile
from nextlook.onboard.dsp.radar import Calibration
from nextlook.onboard.tracking.scan import Scan, Scanner


def averaged(frame: IfFrame, range_bin_m: float | None) -> Profile:
    """Mean power over all chirps and channels, from bin 0, with no motion taken out."""
    power, _ = mean_profile(frame)
    negative_bins = round(NEGATIVE_SHARE * frame.iq * len(power))
    return _profile(frame, power.astype(np.float32), range_bin_m, negative_bins=negative_bins)


def uncalibrated_scanner(config: Config) -> Scanner:
    """Calibration belongs to whoever reads the profiles."""
    return Scanner(dataclasses.replace(config, calibration=Calibration()), None)


def sifted(frame: IfFrame, scan: Scan) -> Profile:
    """What an uncalibrated scan of this frame found, as a frame that can be scanned again."""
    bands = tuple(
        Band(
            power=each.band_power.astype(np.float32),
            peak_bin=each.peak_bin,
            looks=each.band_looks,
            rate_mps=each.rate_mps,
            off_axis_deg=each.off_axis_deg,
            off_axis_sigma_deg=None if each.off_axis_deg is None else each.off_axis_sigma_deg,
        )
        for each in scan.detections
        if each.band_power is not None and each.rate_mps is not None
    )
    profile = _profile(frame, scan.power.astype(np.float32), scan.bin_m)
    profile.range_start_m, profile.bands = (
        scan.start_m,
        bands if bands or not scan.detections else None,
    )
    return profile


def _profile(
    frame: IfFrame, power: NDArray[np.float32], bin_m: float | None, negative_bins: int = 0
) -> Profile:
    return Profile(
        sequence=frame.sequence,
        time_s=frame.time_s,
        azimuth_deg=frame.azimuth_deg,
        depression_deg=frame.depression_deg,
        power=power,
        range_bin_m=bin_m,
        negative_bins=negative_bins,
    )
