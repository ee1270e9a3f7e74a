"""Times the loop's work on this board."""

import dataclasses
import time

import numpy as np

from nextlook.firmware_iface.packing import Packing
from nextlook.firmware_iface.samples import Frame, IfFrame, Image
from nextlook.onboard.config import Antenna, Config, Designation, Own, TargetSettings
from nextlook.onboard.core.adviser import Adviser
from nextlook.onboard.recognition.model import Conditions, Model
from nextlook.onboard.runtime.doctor.finding import Finding
from nextlook.onboard.runtime.event_sources import patience_s

# Enough for the search, the first track and the planner each to have had a turn.
_TIMED_FRAMES = 12


def time_frames(config: Config, model: Model | None) -> Finding:
    """The slowest of a few raw frames holding one made-up target, its acquisition included."""
    radar = config.radar
    if model:
        # Whatever the settings, the frame must get as far as the classifier and the planner.
        recipe = dataclasses.replace(model.recipe, range_bin_m=radar.range_bin_m)
        model = dataclasses.replace(model, recipe=recipe, conditions=Conditions())
    still = dataclasses.replace(
        config,
        own=Own(stationary=True),
        antenna=Antenna(azimuth_deg=0.0),
        target=TargetSettings(heading_deg=0.0),
        designate=Designation(),
        team=None,
        survey=None,
    )
    adviser, shape = Adviser(still, model), (radar.chirps, radar.samples_per_chirp)
    samples = np.random.default_rng(0).normal(0, 20, shape) + 200 * np.cos(np.arange(shape[1]) / 2)
    # Every receiver hears the same, and Q is I a quarter of a cycle later.
    parts = [samples, np.roll(samples, round(np.pi), axis=1)][: 1 + radar.iq]
    words = np.tile(np.stack(parts, axis=-1).reshape(radar.chirps, -1), radar.receivers)
    packing = Packing((("receiver", radar.receivers), ("sample", shape[1]), ("part", len(parts))))
    plain = packing.words == shape[1]
    frame: Frame = IfFrame(
        sequence=0, samples=words.astype(np.int16), packing=None if plain else packing
    )
    if model and model.recipe.image_shape:
        pixels = np.abs(np.resize(samples, model.recipe.image_shape)) ** 8
        frame = Image(sequence=0, samples=pixels, range_m=600, pixel_m=model.recipe.pixel_m or 1)
    times_s = []
    for frame.sequence in range(_TIMED_FRAMES):
        start_s = time.perf_counter()
        adviser.advise(frame, frame.sequence * radar.frame_interval_s)
        times_s.append(time.perf_counter() - start_s)
    interval_s = radar.frame_interval_s
    share = max(float(np.median(times_s)) / interval_s, max(times_s) / patience_s(interval_s))
    text = (
        f"a frame takes {1e3 * np.median(times_s):.1f} ms, "
        f"at worst {1e3 * max(times_s):.0f} ms, of {1e3 * radar.frame_interval_s:.0f} ms"
    )
    return Finding("ok" if share < 0.5 else "warn" if share < 1 else "FAIL", "speed", text)
