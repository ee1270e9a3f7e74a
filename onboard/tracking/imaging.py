"""An imaging radar's frame as a network's input, whether it came formed or as phase history."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Image, PhaseHistory
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.dsp.features import Recipe
from nextlook.onboard.dsp.image_features import check_geometry, image_features
from nextlook.onboard.dsp.image_former import Aperture, ImageFormer
from nextlook.onboard.dsp.radar import LIGHT_MPS
from nextlook.onboard.recognition.model import Model

_USUAL_PIXELS = 54
# Noise alone stays under this in all but one image in many thousands.
_MIN_SNR_DB = 1.0


@dataclass(slots=True)
class Picture:
    range_m: float
    snr_db: float
    features: Floats

    @property
    def holds_target(self) -> bool:
        return self.snr_db >= _MIN_SNR_DB


def picture(frame: Image | PhaseHistory, model: Model | None) -> Picture:
    """Raises InputError if the frame does not suit the model."""
    recipe = model.part(imaged=True).recipe if model else Recipe("magnitude")
    if isinstance(frame, Image):
        pixels, pixel_m = frame.samples, frame.pixel_m
    else:
        pulses, count = frame.samples.shape
        resolution_m = LIGHT_MPS / (2 * frame.step_hz * count)
        pixel_m = recipe.pixel_m or resolution_m
        across_m = LIGHT_MPS / (2 * frame.start_hz * abs(math.radians(frame.turn_deg)))
        if model and (coarsest_m := max(resolution_m, across_m)) > 1.25 * pixel_m:
            raise InputError(f"it resolves {coarsest_m:.3g} m, but the model needs {pixel_m:.3g} m")
        sweep = frame.start_hz, frame.step_hz, count, frame.turn_deg, pulses
        size = recipe.image_shape[0] if recipe.image_shape else _USUAL_PIXELS
        pixels = _former(*sweep, pixel_m, size).form(frame.samples, moving=True)
    if model:
        check_geometry(recipe, pixels[None], pixel_m)
    features, snr_db = image_features(recipe, pixels[None])
    return Picture(frame.range_m, float(snr_db[0]), features)


@functools.lru_cache(maxsize=1)
def _former(
    start_hz: float,
    step_hz: float,
    count: int,
    turn_deg: float,
    pulses: int,
    pixel_m: float,
    size: int,
) -> ImageFormer:
    slopes = np.linspace(-1, 1, pulses) * math.tan(math.radians(turn_deg) / 2)
    look = np.column_stack([np.ones(pulses), slopes]) / np.hypot(1, slopes)[:, None]
    return ImageFormer(Aperture(start_hz + step_hz * np.arange(count), look), pixel_m, size)
