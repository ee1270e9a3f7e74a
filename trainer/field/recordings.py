"""The looks in a flight log or in a file of profiles, before anyone has labelled them."""

import dataclasses
import math
import os
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.angles import reported_deg
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.geo import bearing_deg
from nextlook.onboard.config import Config
from nextlook.onboard.core.looks import UNDER_WAY_MPS
from nextlook.onboard.datasets.look_sets import ProfileSet, profile_set
from nextlook.onboard.datasets.raw_sets import RawSet
from nextlook.onboard.dsp.detect import LONGEST_BINS, blind_zone_bins, detect
from nextlook.onboard.logs.recording import logged_config
from nextlook.onboard.tracking.tracker import Sighting
from nextlook.trainer.flights.log_frames import WatchedReplay

# Two tracks of one boat place it within about its own length of each other.
_SAME_BOAT_M = 20.0


@dataclass(frozen=True)
class Recording:
    looks: ProfileSet
    #: For each look: how long the target appears, and the range of its middle along the profile.
    length_m: Floats
    echo_range_m: Floats
    #: How many frames gave no look, by the reason why.
    unusable: Counter[str]
    #: Only a flight log has these: each look's UTC, the boat's course, and the length of a burst.
    utc_s: Floats | None = None
    course_deg: Floats | None = None
    burst_s: float | None = None
    encounters: int = 1
    #: The id that the crew saw for each look's boat, or NaN.
    contact: Floats | None = None
    is_survey: bool = False


def from_profiles(path: Path, data: ProfileSet, *, may_repeat: bool = False) -> Recording:
    unusable = Counter[str]()
    blind_bins, rows, seen = blind_zone_bins(data.profiles.shape[1]), [], set()
    for row, profile in enumerate(data.profiles):
        if (key := hash(profile.tobytes())) in seen and not may_repeat:
            unusable["repeats an earlier profile"] += 1
        elif found := detect(profile, blind_bins=blind_bins):
            target = max(found, key=lambda each: each.energy)
            rows.append((row, target.length_bins, target.centre_bin))
        else:
            unusable["no target"] += 1
        seen.add(key)
    if not rows:
        raise InputError(f"{path}: no profile holds a target; check its units and layout")
    kept, length_bins, centre_bin = np.transpose(rows)
    looks = data[kept.astype(int)]
    range_m = centre_bin * data.range_bin_m if np.isnan(looks.range_m).all() else looks.range_m
    return Recording(looks, length_bins * data.range_bin_m, range_m, unusable)


def from_raw(path: Path, raw: RawSet, config: Config) -> Recording:
    """The boat is the strongest return, within the ranges that the configuration designates."""
    if raw.range_bin_m is None:
        raise InputError(
            f"{path}: its chirp is unknown; give --config, --radar-cfg or --range-bin-m"
        )
    calibration = config.calibration
    power = raw.power * np.float32(10 ** (calibration.gain_db / 10))
    ranges_m = calibration.range_offset_m + raw.range_bin_m * np.arange(power.shape[1])
    nearest_m, farthest_m = config.designate.range_m or (0, math.inf)
    elsewhere = (ranges_m < nearest_m) | (ranges_m > farthest_m)
    power = np.where(elsewhere, np.median(power, axis=1, keepdims=True), power)
    range_m = ranges_m[power.argmax(axis=1)]
    arrays = {
        "profiles": power,
        "range_bin_m": raw.range_bin_m,
        "time_s": raw.time_s,
        "range_m": np.where(range_m > raw.range_bin_m / 2, range_m, np.nan),
    }
    with blaming(path):
        data = profile_set(arrays | vars(calibration), "power")
    return from_profiles(path, data, may_repeat=True)


def log_looks(path: str | os.PathLike[str], decoders: Collection[str] = ()) -> ProfileSet:
    """A flight log's looks, unlabelled. Each one's `encounter` names its contact, if it has one."""
    recording = from_log(path, decoders)
    if isinstance(recording, Counter):
        raise InputError(f"{path}: shows no boat")
    assert recording.contact is not None
    names = ["" if math.isnan(each) else f"contact {each:.0f}" for each in recording.contact]
    return dataclasses.replace(recording.looks, encounter=np.array(names))


def from_log(path: str | os.PathLike[str], decoders: Collection[str]) -> Recording | Counter[str]:
    """A day's logs often include one without a boat, for which only the reasons are returned."""
    # A model could only hide looks, except in a survey, where its beliefs pointed the beam.
    is_survey = logged_config(LogReader(path)).survey is not None
    replay = WatchedReplay(path, decoders, judged=is_survey)
    config = replay.config
    unusable = Counter[str]()
    columns: dict[str, list[float | None]] = defaultdict(list)
    windows, bin_m, encounters = [], None, set()
    flown_ids: dict[int | None, int] = {}
    for line in replay.lines():
        advice, contact, velocity_mps = line.replayed, line.seen.contact, line.seen.velocity_mps
        if advice is None or advice["frame"] is None:
            if line.flown and line.flown["frame"] is not None:
                unusable["missing from the log"] += 1
            continue
        if contact is None:
            imaged = advice["snr_db"] is not None
            unusable[
                "an image, not a profile" if imaged else advice["status"].replace("_", " ")
            ] += 1
            continue
        flown = line.flown
        if flown and flown["contact"] is not None and flown["range_m"] and advice["range_m"]:
            if abs(flown["range_m"] - advice["range_m"]) > _SAME_BOAT_M:
                unusable["another boat than in flight"] += 1
                continue
            # Without the flight's model, the replay may number its contacts otherwise.
            flown_ids[advice["contact"]] = flown["contact"]
        bin_m = bin_m or contact.scan.bin_m
        reach_bins = max(LONGEST_BINS, math.ceil((config.target.max_length_m or 0) / bin_m))
        window = _window(contact, reach_bins)
        if not math.isclose(contact.scan.bin_m, bin_m, rel_tol=1e-3):
            unusable["the range bin changed"] += 1
        elif window.argmax() != reach_bins:
            # Training finds the target by its strongest bin.
            unusable["a stronger return beside the boat"] += 1
        else:
            windows.append(window)
            encounters.add(advice["encounter"])
            for name in ("time_s", "bearing_deg", "range_m", "depression_deg"):
                columns[name].append(advice[name])
            columns["aspect_deg"].append(reported_deg(line.seen.measured_aspect_deg))
            under_way = abs(velocity_mps) >= UNDER_WAY_MPS
            columns["course_deg"].append(bearing_deg(velocity_mps) if under_way else None)
            columns["contact"].append(flown_ids.get(advice["contact"]))
            columns["utc_s"].append(line.utc_s)
            columns["length_m"].append(contact.detection.length_bins * bin_m)
    if not windows:
        return unusable
    arrays = {name: np.array(values, float) for name, values in columns.items()}
    scalars = {"range_bin_m": bin_m, **dataclasses.asdict(config.calibration)}
    return Recording(
        profile_set({"profiles": np.array(windows), **arrays, **scalars}, "power"),
        arrays["length_m"],
        arrays["range_m"],
        unusable,
        arrays["utc_s"],
        arrays["course_deg"],
        config.radar.burst_s,
        len(encounters),
        arrays["contact"],
        is_survey,
    )


def _window(contact: Sighting, reach_bins: int) -> Floats:
    """The bins about the boat's peak, filled with the floor where the scan ends."""
    power = contact.scan.power_of(contact.detection)
    padded = np.pad(power, reach_bins, constant_values=contact.detection.floor)
    return padded[contact.detection.peak_bin :][: 2 * reach_bins].copy()
