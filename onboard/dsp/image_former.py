"""From phase history to a complex radar image, by the polar format algorithm."""

import math
from dataclasses import dataclass

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Complexes, Floats
from nextlook.onboard.dsp.image_motion import autofocus, remove_translation, transform
from nextlook.onboard.dsp.radar import LIGHT_MPS

# The interpolator dims the rim of what it passes, so a wider image is formed and then cropped.
_MARGIN = 4 / 3
_SINC_LOBES = 4
# Sidelobes 30 dB down, for a main lobe 1.2 times as wide as an unweighted one.
_KAISER_BETA = 4.0
_FEWEST_SAMPLES = 8


@dataclass(frozen=True)
class Aperture:
    """Where a phase history was sampled.

    A point at `r` adds `exp(4j pi f look·r / c)` to the sample at frequency `f`.
    """

    #: Rising.
    frequency_hz: Floats
    #: Pulses × 2: the unit vector from the scene's centre to the radar, projected on the image's
    #: plane. It turns one way through the aperture.
    look: Floats


class ImageFormer:
    """Forms `size` × `size` images from one aperture.

    Range grows with the row. Columns run left to right as the radar sees them.
    """

    def __init__(self, aperture: Aperture, pixel_m: float, size: int = 54) -> None:
        self._pixel_m, self._size = pixel_m, size
        self._wavenumbers = 4 * np.pi * np.asarray(aperture.frequency_hz, float) / LIGHT_MPS
        look = np.asarray(aperture.look, float)
        self._shape = len(look), len(self._wavenumbers)
        if min(self._shape) < _FEWEST_SAMPLES:
            raise InputError(f"an image needs {_FEWEST_SAMPLES} pulses and frequencies, or more")
        x, y = (look[0] + look[-1]) / np.linalg.norm(look[0] + look[-1])
        self._axes = np.array([[-x, -y], [-y, x]])
        along = look @ (x, y)
        slope = look @ (-y, x) / along
        turning = np.sign(slope[-1] - slope[0])
        if not ((turning * np.diff(slope) > 0).all() and (np.diff(self._wavenumbers) > 0).all()):
            raise InputError("an image needs rising frequencies and a look that turns one way")

        # The largest rectangle of spatial frequencies that the samples cover and the pixels hold.
        low, high = self._wavenumbers[0] * along.max(), self._wavenumbers[-1] * along.min()
        self._padded = 2 * math.ceil(size * _MARGIN / 2)
        offsets = (np.arange(self._padded) - (self._padded - 1) / 2) * 2 * np.pi
        offsets /= self._padded * pixel_m
        radial = (low + high) / 2 - offsets[abs(offsets) <= (high - low) / 2]
        lateral = offsets[abs(offsets) <= low * min(abs(slope[[0, -1]]))]
        if min(len(radial), len(lateral)) < 2:
            raise InputError("the band or the turn is too small to resolve anything in this image")

        self._in_range = _Resampler(self._wavenumbers, radial / along[:, None])
        self._across = _Resampler(turning * slope, turning * lateral / radial[:, None])
        window = np.outer(*(np.kaiser(len(axis), _KAISER_BETA) for axis in (radial, lateral)))
        self._window = (window * self._padded**2 / window.sum()).astype(np.float32)
        # Moves the scene's centre to the middle pixel, and each axis's middle frequency to zero.
        pixels = np.arange(size) - size // 2
        self._crop = np.ix_(pixels, pixels)
        rows, columns = (np.exp(1j * np.pi * (n - 1) * pixels / self._padded) for n in window.shape)
        self._baseband = np.outer(rows, columns).astype(np.complex64)

    def form(self, samples: Complexes, *, moving: bool = False) -> Complexes:
        """The image of pulses × frequencies. A point's pixel has the magnitude of its samples.

        A `moving` target's range need not be known from pulse to pulse: it is aligned, centred
        across the image and focused from the data alone. It must stand by itself, in under half
        of the Doppler band; a scene that fills the band has no outline to follow.
        """
        samples = np.asarray(samples, np.complex64)
        if samples.shape != self._shape:
            raise InputError("this aperture has {} pulses of {} frequencies".format(*self._shape))
        # Scaled so that powers of powers stay within single precision.
        scale = float(abs(samples).max())
        if not math.isfinite(scale):
            raise InputError("the phase history holds values that are not finite")
        if scale == 0:
            return np.zeros((self._size, self._size), np.complex64)
        samples = samples / scale
        if moving:
            samples = remove_translation(samples, self._wavenumbers)
        spectrum = self._across(self._in_range(samples).T) * self._window
        lines = transform(spectrum.T, self._padded).T
        if moving:
            lines = autofocus(lines)
        image: Complexes = transform(lines, self._padded)[self._crop] * self._baseband * scale
        return image

    def position_m(self, row: float, column: float) -> Floats:
        """Where a pixel lies, in the axes of the aperture's looks."""
        position_m: Floats = (np.array([row, column]) - self._size // 2) @ self._axes
        return position_m * self._pixel_m


class _Resampler:
    """Windowed-sinc interpolation of each row at places of its own, filtered against aliasing."""

    def __init__(self, given: Floats, wanted: Floats) -> None:
        places = np.interp(wanted, given, np.arange(len(given)))
        stretch = max(1.0, float(abs(np.diff(places)).mean()))
        reach = math.ceil(_SINC_LOBES * stretch)
        taps = places.astype(int) + np.arange(1 - reach, reach + 1)[:, None, None]
        lobes = (taps - places) / stretch
        weights = np.sinc(lobes) * np.sinc(lobes / _SINC_LOBES)
        weights *= (abs(lobes) < _SINC_LOBES) & (taps >= 0) & (taps < len(given))
        self._weights = (weights / weights.sum(axis=0)).astype(np.complex64)
        self._taps = taps.clip(0, len(given) - 1) + len(given) * np.arange(len(places))[:, None]

    def __call__(self, rows: Complexes) -> Complexes:
        taken = rows.ravel().take(self._taps)
        taken *= self._weights
        resampled: Complexes = taken.sum(axis=0)
        return resampled
