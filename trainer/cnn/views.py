"""A network's training looks, and the ways that flight would have changed them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy import fft

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Complexes, Floats, Ints
from nextlook.onboard.datasets.look_sets import ImageSet, ProfileSet
from nextlook.onboard.dsp.features import ImageKind, Recipe, Returns, extract
from nextlook.onboard.dsp.image_features import check_geometry, image_features
from nextlook.trainer.cnn.networks import Encoder, image_encoder, profile_encoder
from nextlook.trainer.fit.noise import with_noise
from nextlook.trainer.fit.prepare import choose_recipe, column, training_set

_SHIFT_PIXELS = 2
_SPECKLE_SIGMA = 0.15
_NOISY_SHARE = 0.2
# Added noise is at most this far over the floor that a look came with.
_MOST_NOISE_DB = 12.0
# Phase error at the aperture's ends, which smears a point over 10 to 35 pixels.
_DEFOCUS_RAD = (8.0, 28.0)


class Views(ABC):
    recipe: Recipe

    @abstractmethod
    def encoder(self) -> Encoder: ...

    @abstractmethod
    def noisy(self, rows: Ints, rise_db: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Features and SNR, with each look's noise floor raised by that much."""

    @abstractmethod
    def varied(self, rows: Ints, rng: np.random.Generator) -> Floats:
        """Features to train on, never the same twice."""

    def unfocused(self, rows: Ints, rng: np.random.Generator) -> Floats | None:
        return None


def _some_noise_db(looks: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(0, _MOST_NOISE_DB, looks) * (rng.random(looks) < _NOISY_SHARE)


def image_recipe(sets: Sequence[ImageSet], kind: ImageKind) -> Recipe:
    pixel_m = next((each.pixel_m for each in sets if each.pixel_m), None)
    recipe = Recipe(kind, image_shape=sets[0].images.shape[1:], pixel_m=pixel_m)
    for each in sets:
        if kind == "complex" and each.images.dtype.kind != "c":
            raise InputError("the paper's network needs complex images, not magnitudes")
        check_geometry(recipe, each.images, each.pixel_m)
    return recipe


class ImageViews(Views):
    def __init__(self, sets: Sequence[ImageSet]) -> None:
        self.recipe = image_recipe(sets, "magnitude")
        self._images = column(sets, "images")
        self._floor = np.median(np.abs(self._images), axis=(1, 2))

    def encoder(self) -> Encoder:
        return image_encoder()

    def noisy(self, rows: Ints, rise_db: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return image_features(self.recipe, self._magnitudes(rows, rise_db, rng))

    def varied(self, rows: Ints, rng: np.random.Generator) -> Floats:
        images = self._magnitudes(rows, _some_noise_db(len(rows), rng), rng)
        images *= np.exp(_SPECKLE_SIGMA * rng.standard_normal(images.shape, np.float32))
        margin, (_, height, width) = _SHIFT_PIXELS, images.shape
        padded = np.pad(images, ((0, 0), (margin, margin), (margin, margin)), "reflect")
        for image, wider, (top, left) in zip(
            images, padded, rng.integers(0, 2 * margin + 1, (len(rows), 2)), strict=True
        ):
            image[:] = wider[top : top + height, left : left + width]
        return image_features(self.recipe, images)[0]

    def unfocused(self, rows: Ints, rng: np.random.Generator) -> Floats:
        images = self._images[rows]
        if images.dtype.kind != "c":
            images = images * np.exp(2j * np.pi * rng.random(images.shape, np.float32))
        time = 2 * np.fft.fftfreq(images.shape[2])
        size_rad = rng.uniform(*_DEFOCUS_RAD, (len(rows), 1)) * rng.choice([-1, 1], (len(rows), 1))
        phase_rad = size_rad * time**2 * (1 + rng.uniform(-0.5, 0.5, (len(rows), 1)) * time)
        smeared = fft.ifft(fft.fft(images) * np.exp(1j * phase_rad)[:, None].astype(np.complex64))
        return image_features(self.recipe, smeared)[0]

    def _magnitudes(self, rows: Ints, rise_db: Floats, rng: np.random.Generator) -> Floats:
        images, (noisy,) = np.abs(self._images[rows]), rise_db.nonzero()
        # The median of a Rayleigh magnitude is its sigma times the root of log 4.
        sigma = self._floor[rows[noisy]] * np.sqrt((10 ** (rise_db[noisy] / 10) - 1) / np.log(4))
        noise = _gaussian(images[noisy].shape, rng) * sigma[:, None, None].astype(np.float32)
        images[noisy] = np.abs(images[noisy] + noise)
        return np.asarray(images)


def _gaussian(shape: tuple[int, ...], rng: np.random.Generator) -> Complexes:
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


class ProfileViews(Views):
    def __init__(self, sets: Sequence[ProfileSet]) -> None:
        self.recipe = choose_recipe(sets, "shape-norm")
        self._looks = training_set(sets, self.recipe)

    def encoder(self) -> Encoder:
        return profile_encoder(self.recipe.crop_bins)

    def noisy(self, rows: Ints, rise_db: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        returns = with_noise(self._looks.returns[rows], rise_db, rng)
        return extract(self.recipe, returns, self._looks.range_m[rows]), returns.snr_db

    def varied(self, rows: Ints, rng: np.random.Generator) -> Floats:
        returns = with_noise(self._looks.returns[rows], _some_noise_db(len(rows), rng), rng)
        speckle = np.exp(_SPECKLE_SIGMA * rng.standard_normal(returns.over_floor.shape, np.float32))
        returns = Returns(returns.over_floor * speckle, returns.floor)
        return extract(self.recipe, returns, self._looks.range_m[rows])
