"""One radar frame as a calibrated stretch of range profile, whether it came raw or formed."""

import math
from dataclasses import dataclass

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import IfFrame, Profile
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.config import Config
from nextlook.onboard.dsp.detect import LONGEST_BINS, Detection, blind_zone_bins, detect
from nextlook.onboard.dsp.features import Returns, bin_ratio, cut, resample
from nextlook.onboard.dsp.front_end import bin_count, range_profile
from nextlook.onboard.tracking.imaging import Picture

# Gates grow and move in steps of this many bins, so that their filters can be reused.
_GATE_STEP_BINS = 16


@dataclass(slots=True)
class Scan:
    power: Floats
    start_m: float
    bin_m: float
    detections: list[Detection]

    @property
    def median_power(self) -> float:
        return float(np.median(self.power))

    def range_m(self, detection: Detection) -> float:
        """Apparent range, which includes the Doppler shift."""
        return self.start_m + detection.centre_bin * self.bin_m

    def returns(self, detection: Detection, model_bin_m: float) -> Returns:
        ratio = bin_ratio(self.bin_m, model_bin_m)
        power = resample(self.power[None], ratio)
        peak_bin = min(int((detection.peak_bin + 0.5) * ratio), power.shape[1] - 1)
        if ratio != 1:
            first = max(peak_bin - 1, 0)
            peak_bin = first + int(power[0, first : peak_bin + 2].argmax())
        return cut(power, np.array([peak_bin]), np.array([detection.floor], np.float32))


Echoes = IfFrame | Profile | Picture


class Scanner:
    def __init__(self, config: Config, model_bin_m: float | None) -> None:
        self._radar = config.radar
        self._offset_m = config.calibration.range_offset_m
        self._gain = np.float32(10 ** (config.calibration.gain_db / 10))
        self._max_length_m = config.target.max_length_m
        self.model_bin_m = model_bin_m

    def bin_m(self, frame: Echoes) -> float:
        """The frame's range bin. Raises InputError if it does not fit the radar or the model."""
        if isinstance(frame, Picture):
            return self.model_bin_m or self._radar.range_bin_m
        if isinstance(frame, Profile):
            if frame.range_bin_m is None:
                raise InputError("the radar's profiles have no range axis; set radar_cfg")
            bin_m = frame.range_bin_m
        elif frame.samples.shape[1] != self._radar.samples_per_chirp:
            raise InputError(
                f"frames have {frame.samples.shape[1]} samples per chirp, but "
                f"radar.samples_per_chirp is {self._radar.samples_per_chirp}"
            )
        else:
            bin_m = self._radar.range_bin_m
        bin_ratio(bin_m, self.model_bin_m or bin_m)
        return bin_m

    def longest_m(self, bin_m: float) -> float:
        return self._max_length_m or LONGEST_BINS * (self.model_bin_m or bin_m)

    def scan(self, frame: Echoes, rate_mps: float, around_m: tuple[float, float] | None) -> Scan:
        """Search all ranges, or enough about (centre, reach) to hold a target and its floor."""
        bin_m = self.bin_m(frame)
        if isinstance(frame, Picture):
            # An imaging radar has found the range itself.
            found = [Detection(0, 0.0, 1, 1.0, 1.0)] * frame.holds_target
            return Scan(np.ones(1, np.float32), frame.range_m + self._offset_m, bin_m, found)
        if isinstance(frame, Profile):
            bins, start_m, chirps = len(frame.power), frame.range_start_m, self._radar.chirps
        else:
            bins, start_m, chirps = bin_count(frame.samples), 0.0, len(frame.samples)
        blind_bins = blind_zone_bins(bins) - round(start_m / bin_m)
        start_m += self._offset_m
        longest_bins = round(self.longest_m(bin_m) / bin_m)

        gate = range(bins)
        if around_m is not None:
            needed = 2 * (max(longest_bins, LONGEST_BINS) + around_m[1] / bin_m) + _GATE_STEP_BINS
            width = min(bins, _GATE_STEP_BINS * math.ceil(needed / _GATE_STEP_BINS))
            first = (around_m[0] - start_m) / bin_m - width / 2
            first = min(max(_GATE_STEP_BINS * round(first / _GATE_STEP_BINS), 0), bins - width)
            gate = range(first, first + width)
        if isinstance(frame, Profile):
            power = frame.power[gate.start : gate.stop] * self._gain
        else:
            walk_bins = rate_mps * self._radar.chirp_interval_s / bin_m
            power = range_profile(frame.samples, walk_bins, gate) * self._gain
        detections = detect(power, chirps, longest_bins, blind_bins - gate.start)
        return Scan(power, start_m + gate.start * bin_m, bin_m, detections)
