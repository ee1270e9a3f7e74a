"""From one trace to the samples of a whole aperture: every frequency of every pulse."""

import math

import numpy as np
from scipy import fft

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Complexes, Floats
from nextlook.onboard.dsp.image_former import Aperture
from nextlook.onboard.dsp.radar import LIGHT_MPS
from nextlook.trainer.mesh.tracing.echoes import Echoes
from nextlook.trainer.mesh.tracing.vectors import compiled, dot, row

# A target then fills under half of the Doppler band, which leaves no doubt where its centre is.
_PULSES_PER_PIXEL = 2
_FREQUENCIES_PER_PIXEL = 1.5
# Beyond this share of the carrier, scattering is too unlike that of the one frequency traced.
_WIDEST_BAND = 0.5
# The echoes are spread on a grid this much finer than the pixels, and gated to this much more than
# the image. The grid's transform is taken twice as finely again, then interpolated.
_FINENESS, _GATE = 2.5, 1.25


class Collection:
    """A straight pass that just resolves the pixels of a square image, in the slant plane."""

    def __init__(self, carrier_hz: float, pixel_m: float, size: int) -> None:
        carrier, half = 4 * np.pi * carrier_hz / LIGHT_MPS, np.pi / pixel_m
        if 2 * half > _WIDEST_BAND * carrier:
            needed_ghz = LIGHT_MPS / (2 * pixel_m * _WIDEST_BAND) / 1e9
            raise InputError(f"pixels of {pixel_m:.3g} m need at least {needed_ghz:.3g} GHz")
        slopes = np.linspace(-1, 1, _PULSES_PER_PIXEL * size) * half / (carrier - half)
        look = np.column_stack([np.ones_like(slopes), slopes]) / np.hypot(1, slopes)[:, None]
        count = fft.next_fast_len(round(_FREQUENCIES_PER_PIXEL * size) - 1)
        self.wavenumbers = np.linspace(carrier - half, (carrier + half) / look[0, 0], count)
        self.aperture = Aperture(self.wavenumbers * LIGHT_MPS / (4 * np.pi), look)

        self._cell_m, self._cells = pixel_m / _FINENESS, 2 * math.ceil(size * _FINENESS * _GATE / 2)
        self._padded = fft.next_fast_len(2 * self._cells)
        offsets = look.T[:, :, None] * self.wavenumbers - np.reshape([carrier, 0], (2, 1, 1))
        cycles = offsets * self._cell_m / (2 * np.pi)
        self._reach = math.ceil(abs(cycles).max() * self._padded) + 3
        self._places = cycles * self._padded + self._reach
        # A cubic spline spreads the points and another interpolates; each is undone by its sinc⁴.
        taper = np.sinc((np.arange(self._cells) - self._cells // 2) / self._padded) ** -4
        self._before = np.outer(taper, taper).astype(np.float32)
        self._after = (np.sinc(cycles) ** -4).prod(axis=0).astype(np.float32)
        bins = np.arange(-self._reach, self._reach + 1)
        self._bins = bins % self._padded
        shift = np.exp(-2j * np.pi * bins * (self._cells // 2) / self._padded)
        self._recentre = np.outer(shift, shift).astype(np.complex64)

    def samples(self, echoes: Echoes, axes: Floats, rng: np.random.Generator) -> Complexes:
        """Pulses × frequencies, in metres. `axes` are the view's, and `rng` draws the speckle."""
        speckle = rng.standard_normal((len(echoes.diffuse_m2), 2)).view(complex)[:, 0]
        grid = np.zeros((self._cells, self._cells), np.complex64)
        _spread(echoes, speckle, axes / self._cell_m, grid[..., None].view(np.float32))
        grid *= self._before
        for axis in (1, 0):
            grid = fft.ifft(grid, self._padded, axis, norm="forward").take(self._bins, axis)
        samples = np.empty(self._after.shape, np.complex64)
        _interpolate(grid * self._recentre, self._places.reshape(2, -1), samples.reshape(-1))
        samples *= self._after
        return samples


@compiled
def _spread(echoes: Echoes, speckle: Complexes, axes: Floats, grid: Floats) -> None:
    """`grid` holds real and imaginary parts apart, so that the sums stay in single precision."""
    middle = len(grid) // 2
    for echo in range(len(speckle)):
        diffuse_m = speckle[echo] * math.sqrt(echoes.diffuse_m2[echo] / 2)
        for corner in range(3):
            point = row(echoes.position_m[echo], corner, 0)
            x, y = dot(point, row(axes, 0, 0)) + middle, dot(point, row(axes, 1, 0)) + middle
            if not (1 <= x < len(grid) - 2 and 1 <= y < len(grid) - 2):
                continue
            value = echoes.amplitude_m[echo, corner] + (diffuse_m if corner == 0 else 0)
            down, across = _spline(x - int(x)), _spline(y - int(y))
            for i in range(4):
                real, imaginary = np.float32(value.real * down[i]), np.float32(value.imag * down[i])
                for j in range(4):
                    grid[_tap(x, i), _tap(y, j), 0] += real * np.float32(across[j])
                    grid[_tap(x, i), _tap(y, j), 1] += imaginary * np.float32(across[j])


@compiled
def _interpolate(grid: Complexes, places: Floats, out: Complexes) -> None:
    for index in range(len(out)):
        x, y, total = places[0, index], places[1, index], 0j
        down, across = _spline(x - int(x)), _spline(y - int(y))
        for i in range(4):
            for j in range(4):
                total += grid[_tap(x, i), _tap(y, j)] * (down[i] * across[j])
        out[index] = total


@compiled
def _tap(place: float, index: int) -> np.uint64:
    return np.uint64(int(place) - 1 + index)


@compiled
def _spline(t: float) -> tuple[float, float, float, float]:
    s = 1 - t
    return s * s * s / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t * t * t / 6
