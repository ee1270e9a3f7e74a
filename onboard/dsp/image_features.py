"""From radar images to a network's input. Flight and training both use only this code."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.dsp.features import Recipe

# Keeps the sidelobes of a noiseless image from being magnified.
_DYNAMIC_RANGE = 1e3
_BRIGHT_SHARE = 0.02
# What the brightest pixels of pure noise hold, over its median.
_NOISE_BRIGHTNESS = (1 - math.log(_BRIGHT_SHARE)) / math.log(2)
_SAME_PIXEL_TOLERANCE = 0.05


def check_geometry(recipe: Recipe, images: NDArray[Any], pixel_m: float | None) -> None:
    """A network knows targets at one scale only, so other images are refused, not stretched."""
    if images.shape[1:] != recipe.image_shape:
        sizes = (
            " × ".join(map(str, each or ())) for each in (images.shape[1:], recipe.image_shape)
        )
        raise InputError("images are {} pixels, but the model's are {}".format(*sizes))
    if pixel_m and recipe.pixel_m and abs(pixel_m / recipe.pixel_m - 1) > _SAME_PIXEL_TOLERANCE:
        raise InputError(f"pixels are {pixel_m:.3g} m, but the model's are {recipe.pixel_m:.3g} m")
    if recipe.kind == "complex" and images.dtype.kind != "c":
        raise InputError("this model needs complex images, not magnitudes")


def image_features(recipe: Recipe, images: NDArray[Any]) -> tuple[Floats, Floats]:
    """Looks × channels × rows × columns that do not depend on gain, and each look's SNR in dB.

    SNR is the power of the brightest pixels over what noise alone would put there.
    """
    magnitude = np.abs(images).astype(np.float32, copy=False)
    ordered = np.sort(magnitude.reshape(len(images), -1))
    pixels = ordered.shape[1]
    floor = np.maximum(ordered[:, pixels // 2], ordered[:, -1] / _DYNAMIC_RANGE) + 1e-30
    bright = ordered[:, -math.ceil(_BRIGHT_SHARE * pixels) :] / floor[:, None]
    snr_db = 10 * np.log10(np.maximum((bright**2).mean(axis=1) / _NOISE_BRIGHTNESS, 1))
    if recipe.kind == "complex":
        scaled = images / floor[:, None, None]
        scaled /= np.sqrt((np.abs(scaled) ** 2).mean(axis=(1, 2), keepdims=True)) + 1e-30
        return np.stack([scaled.real, scaled.imag], axis=1, dtype=np.float32), snr_db
    return np.log1p(magnitude / floor[:, None, None])[:, None], snr_db
