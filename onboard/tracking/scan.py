"""One radar frame as a calibrated stretch of range profile, whether it came raw or formed."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from nextlook.firmware_iface.devices.adc import NEGATIVE_SHARE
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import IfFrame, Profile
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.config import Config
from nextlook.onboard.dsp.detect import (
    LONGEST_BINS,
    SPAN_BINS,
    Detection,
    blind_zone_bins,
    detect,
    without_leakage,
)
from nextlook.onboard.dsp.doppler import Finder, search_doppler, with_band
from nextlook.onboard.dsp.features import Returns, bin_ratio, cut, resample
from nextlook.onboard.dsp.front_end import bin_count, mean_profile
from nextlook.onboard.dsp.radar import MAX_CHIRPS
from nextlook.onboard.tracking.imaging import Picture

# Gates grow and move in steps of this many bins, so that their filters can be reused.
_GATE_STEP_BINS = 16
# A ship may be longer than any in the library. The floor is taken over twice this length, of which
# a ship of 65 m still leaves the quarter that it needs.
_STRANGER_M = 45.0
# A boat that was measured from the side is longer from ahead.
_LENGTH_MARGIN = 2.0
# The image of an echo is at least 20 dB under it, in any receiver fit for use.
_IMAGE_RATIO = 0.01


@dataclass(slots=True)
class Scan:
    """The returns in a stretch of ranges, nearest first.

    With Doppler each return has a profile of its own, and `power` is the strongest one's.
    """

    power: Floats
    start_m: float
    bin_m: float
    detections: list[Detection]
    #: So many of the first bins hold the transmitter's leakage.
    blind_bins: int = 0

    @property
    def median_power(self) -> float:
        return float(np.median(self.power))

    def range_m(self, detection: Detection) -> float:
        """Apparent range, which includes the Doppler shift."""
        return self.start_m + detection.centre_bin * self.bin_m

    def power_of(self, detection: Detection) -> Floats:
        """The profile that this return was found in."""
        return self.power if detection.band_power is None else detection.band_power

    def returns(
        self, detection: Detection, model_bin_m: float, span_bins: int = SPAN_BINS
    ) -> Returns:
        ratio = bin_ratio(self.bin_m, model_bin_m)
        clean = without_leakage(self.power_of(detection), detection.floor, self.blind_bins)
        power = resample(clean[None], ratio)
        peak_bin = min(int((detection.peak_bin + 0.5) * ratio), power.shape[1] - 1)
        if ratio != 1:
            first = max(peak_bin - 1, 0)
            peak_bin = first + int(power[0, first : peak_bin + 2].argmax())
        return cut(power, np.array([peak_bin]), np.array([detection.floor], np.float32), span_bins)


@dataclass(frozen=True, slots=True)
class Search:
    """What a scan was asked for."""

    rate_mps: float = 0.0
    around_m: tuple[float, float] | None = None
    length_m: float = 0.0


Echoes = IfFrame | Profile | Picture


class Scanner:
    """Searches frames, and no frame's result depends on an earlier one."""

    def __init__(self, config: Config, model_bin_m: float | None) -> None:
        self._radar = config.radar
        self._offset_m = config.calibration.range_offset_m
        self._gain = np.float32(10 ** (config.calibration.gain_db / 10))
        self._max_length_m = config.target.max_length_m
        self.model_bin_m = model_bin_m
        #: How many of the model's bins a look is cut to.
        self.model_span_bins = SPAN_BINS
        self.last_search = Search()

    def bin_m(self, frame: Echoes) -> float:
        """The frame's range bin. Raises InputError if it does not fit the radar or the model."""
        if isinstance(frame, Picture):
            return self.model_bin_m or self._radar.range_bin_m
        if isinstance(frame, Profile):
            if frame.range_bin_m is None:
                raise InputError("the radar's profiles have no range axis; set radar_cfg")
            bin_m = frame.range_bin_m
        elif frame.samples_per_chirp != self._radar.samples_per_chirp:
            raise InputError(
                f"frames have {frame.samples_per_chirp} samples per chirp, but "
                f"radar.samples_per_chirp is {self._radar.samples_per_chirp}"
            )
        elif len(frame.samples) > MAX_CHIRPS:
            raise InputError(f"frames have {len(frame.samples)} chirps; the limit is {MAX_CHIRPS}")
        else:
            bin_m = self._radar.range_bin_m
        bin_ratio(bin_m, self.model_bin_m or bin_m)
        return bin_m

    def longest_m(self, bin_m: float) -> float:
        return self._max_length_m or self.model_span_bins // 2 * (self.model_bin_m or bin_m)

    def scan(
        self,
        frame: Echoes,
        rate_mps: float,
        around_m: tuple[float, float] | None,
        length_m: float = 0.0,
    ) -> Scan:
        """Search all ranges, or enough about (centre, reach) to hold a target and its floor.

        `rate_mps` is how fast the apparent range is expected to grow. `length_m` is the boat's,
        once that is known; until then there is room for a ship.
        """
        bin_m, self.last_search = self.bin_m(frame), Search(rate_mps, around_m, length_m)
        if isinstance(frame, Picture):
            # An imaging radar has found the range itself.
            found = [Detection(0, 0.0, 1, 1.0, 1.0)] * frame.holds_target
            return Scan(np.ones(1, np.float32), frame.range_m + self._offset_m, bin_m, found)
        if isinstance(frame, Profile):
            bins, start_m = len(frame.power) - frame.negative_bins, frame.range_start_m
        else:
            bins, start_m = round(bin_count(frame) * (1 - NEGATIVE_SHARE * frame.iq)), 0.0
        blind_bins = blind_zone_bins(bins) - round(start_m / bin_m)
        start_m += self._offset_m
        longest_bins = round(self.longest_m(bin_m) / bin_m)
        gap_bins = min(longest_bins, round(LONGEST_BINS * (self.model_bin_m or bin_m) / bin_m)) // 3
        if self._max_length_m is None:
            room_m = _LENGTH_MARGIN * length_m or _STRANGER_M
            longest_bins = max(longest_bins, min(round(room_m / bin_m), bins // 4))

        gate, near = range(bins), None
        if around_m is not None:
            centre, reach = (around_m[0] - start_m) / bin_m, around_m[1] / bin_m
            span_bins = self.model_span_bins * (self.model_bin_m or bin_m) / bin_m
            gate = _gate(bins, centre, max(2 * longest_bins, span_bins, SPAN_BINS) + 2 * reach)
            near = range(
                math.floor(centre - reach) - gate.start, math.ceil(centre + reach) - gate.start + 1
            )

        def search(power: Floats, looks: float) -> list[Detection]:
            blind, told = blind_bins - gate.start, self._max_length_m is not None
            return detect(power, looks, longest_bins, blind, max(gap_bins, 1), split=told)

        if isinstance(frame, Profile):
            power, found = self._search_formed(frame, gate, rate_mps, search)
        else:
            power, found = self._search_raw(frame, gate, near, rate_mps, search)
        return Scan(power, start_m + gate.start * bin_m, bin_m, found, blind_bins - gate.start)

    def _search_formed(
        self, frame: Profile, gate: range, rate_mps: float, search: Finder
    ) -> tuple[Floats, list[Detection]]:
        power = frame.power[gate.start : gate.stop] * self._gain
        if frame.bands is None:
            return power, search(power, self._radar.looks)
        found = []
        for band in frame.bands:
            own = band.power[gate.start : gate.stop] * self._gain
            for each in search(own, band.looks):
                if band.peak_bin - gate.start in each.bins:
                    found.append(with_band(each, band, own, self._radar, rate_mps))
        return power, found

    def _search_raw(
        self, frame: IfFrame, gate: range, near: range | None, rate_mps: float, search: Finder
    ) -> tuple[Floats, list[Detection]]:
        radar = self._radar
        if len(frame.samples) != radar.chirps:
            radar = dataclasses.replace(radar, chirps=len(frame.samples))
        if radar.coherent:
            power, found = search_doppler(frame, radar, rate_mps, gate, near, self._gain, search)
        else:
            walk_bins = rate_mps * radar.chirp_interval_s / radar.range_bin_m
            power, looks = mean_profile(frame, walk_bins, gate)
            power *= self._gain
            found = search(power, looks)
        if frame.iq and len(found) > 1:
            found = _without_images(found, frame.samples_per_chirp - 2 * gate.start)
        return power, found


def _gate(bins: int, centre_bin: float, needed_bins: float) -> range:
    width = min(bins, _GATE_STEP_BINS * (math.ceil(needed_bins / _GATE_STEP_BINS) + 1))
    first = _GATE_STEP_BINS * round((centre_bin - width / 2) / _GATE_STEP_BINS)
    first = min(max(first, 0), bins - width)
    return range(first, first + width)


def _without_images(found: list[Detection], mirror_bins: int) -> list[Detection]:
    """I and Q never match exactly, so a strong echo shows again at its negative frequency."""
    return [
        each
        for each in found
        if not any(
            mirror_bins - each.peak_bin in other.bins and each.energy < _IMAGE_RATIO * other.energy
            for other in found
        )
    ]
