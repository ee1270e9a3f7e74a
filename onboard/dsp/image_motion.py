"""Takes a target's unknown motion out of its phase history: range alignment and autofocus."""

import numpy as np

from nextlook.onboard.base.arrays import Complexes, Floats

# Over one short aperture a target's range follows its speed and acceleration.
_TRACK_DEGREE = 2
# Neighbouring pulses' profiles are averaged into this many, against noise and speckle.
_GROUPS = 18
_ALIGNMENTS = 3
_SETTLED_BINS = 0.25
_CURVATURES_RAD = np.linspace(-24, 24, 17)
_SEARCHED_LINES = 12
_FOCUS_DEGREE = 6
_FOCUS_ROUNDS = 8
# The step that is sure to lower the entropy is a short one.
_STRIDE = 1.8
_SETTLED_RAD = 0.05


def remove_translation(samples: Complexes, wavenumbers: Floats) -> Complexes:
    """Hold the target at its mid-aperture range, and its Doppler about zero.

    Every correction is a change of range, so the envelope and the carrier never disagree.
    """
    samples = nearer(samples, wavenumbers, _range_walk_m(samples, wavenumbers))

    # What alignment leaves is a fraction of a range bin, but still many wavelengths. It shows as
    # Doppler that drifts: the phase from pulse to pulse turns at a steady rate.
    steps = np.einsum("pf,pf->p", samples[1:], samples[:-1].conj())
    rates = np.fft.fft(steps / np.sqrt(abs(steps) + 1e-30), 16 * len(steps))
    best = int(abs(rates).argmax())
    drift = 2 * np.pi * np.fft.fftfreq(len(rates))[best]
    phase = np.append(0, np.cumsum(np.angle(rates[best]) + drift * np.arange(len(steps))))
    phase -= phase[len(phase) // 2]
    samples = nearer(samples, wavenumbers, -phase / wavenumbers.mean())

    # Centre the target's outline rather than its power, which one flash at its end may hold.
    doppler = transform(transform(samples).T * np.hanning(len(samples)).astype(np.float32))
    outline = _over_floor(_power(doppler).max(axis=0))
    centre = np.angle(outline @ np.exp(2j * np.pi * np.fft.fftfreq(len(outline))))
    phase = centre * (np.arange(len(samples)) - len(samples) // 2)
    return nearer(samples, wavenumbers, -phase / wavenumbers.mean())


def autofocus(lines: Complexes) -> Complexes:
    """Give range lines × aperture the smooth phase that makes their image sharpest."""
    time = np.linspace(-1, 1, lines.shape[1])
    # Descent is slow from far away, so it starts from the best of a few accelerations.
    bright = lines[np.argsort(_power(lines).sum(axis=1))[-_SEARCHED_LINES:]]
    trials = np.outer(_CURVATURES_RAD, time**2)
    power = _power(transform(bright * _turn(trials)[:, None], 2 * len(time)))
    phase = trials[np.sqrt(power).sum(axis=(1, 2)).argmin()]

    # A free phase for each pulse could fold two equal scatterers into one.
    basis = np.polynomial.legendre.legvander(time, _FOCUS_DEGREE)
    for _ in range(_FOCUS_ROUNDS):
        focused = lines * _turn(phase)
        image = transform(focused)
        power = _power(image)
        # Entropy's gradient, but blind to pixels under the mean, which are mostly noise.
        pull = np.fft.ifft(image * np.log1p(power / power.mean()))
        turns = np.einsum("ra,ra->a", pull, focused.conj())
        step = _STRIDE * basis @ _fit(basis, np.angle(turns), abs(turns))
        phase = phase + step
        if abs(turns) @ step**2 < _SETTLED_RAD**2 * abs(turns).sum():
            break
    return lines * _turn(phase)


def _fit(basis: Floats, values: Floats, weights: Floats) -> Floats:
    """Weighted least squares."""
    weighted = basis.T * (weights / (weights.max() + 1e-30) + 1e-6)
    return np.linalg.solve(weighted @ basis, weighted @ values)


def _range_walk_m(samples: Complexes, wavenumbers: Floats) -> Floats:
    """A smooth track through the lags at which the range profiles best match their mean."""
    bins, groups = 2 * len(wavenumbers), min(len(samples), _GROUPS)
    taper = np.hanning(len(wavenumbers)).astype(np.float32)
    starts = np.arange(groups + 1) * len(samples) // groups
    envelopes = np.sqrt(np.add.reduceat(_power(np.fft.ifft(samples * taper, bins)), starts[:-1]))
    # A flash in a few pulses must not become the reference for all.
    spectra = np.fft.rfft(envelopes / (envelopes.mean(axis=1, keepdims=True) + 1e-30) - 1)

    time = np.linspace(-1, 1, len(samples))
    basis = np.vander((time[starts[:-1]] + time[starts[1:] - 1]) / 2, _TRACK_DEGREE + 1)
    track: Floats = np.zeros(_TRACK_DEGREE + 1)
    for _ in range(_ALIGNMENTS):
        aligned = spectra * _turn(np.outer(basis @ track, 2 * np.pi * np.fft.rfftfreq(bins)))
        match = np.fft.irfft(aligned * aligned.mean(axis=0).conj())
        peaks = match.argmax(axis=1)
        before, peak, after = match[np.arange(groups), (peaks + np.c_[-1:2]) % bins]
        lags = (peaks + bins / 2) % bins - bins / 2
        lags += (after - before) / (2 * (2 * peak - before - after) + 1e-30)
        # Least absolute deviations, since a profile that matched the wrong scatterer is far out.
        step = np.zeros_like(track)
        for _ in range(3):
            step = _fit(basis, lags, peak**2 / (abs(lags - basis @ step) + 0.2))
        track += step
        if abs(step[:-1]).sum() < _SETTLED_BINS:
            break
    walk: Floats = np.polyval(track, time) - track[-1]
    return walk * float(2 * np.pi / (bins * np.diff(wavenumbers).mean()))


def _over_floor(power: Floats) -> Floats:
    """Log power above the noise, or above the brightest point's sidelobes."""
    floor = max(2 * float(np.partition(power, len(power) // 4)[len(power) // 4]), power.max() / 1e4)
    return np.log(np.maximum(power / floor, 1))


def nearer(samples: Complexes, wavenumbers: Floats, distance_m: Floats) -> Complexes:
    """The samples with the target that much nearer at each pulse."""
    return samples * _turn(np.outer(distance_m, wavenumbers))


def transform(values: Complexes, size: int | None = None) -> Complexes:
    """The FFT of each row over its length. Unscaled, numpy would work in double precision."""
    return np.fft.fft(values, size, norm="forward")


def _turn(phase_rad: Floats) -> Complexes:
    """exp(j phase), by way of the single-precision sines that numpy vectorises."""
    phase_rad = phase_rad.astype(np.float32)
    turn = np.empty(phase_rad.shape, np.complex64)
    turn.real, turn.imag = np.cos(phase_rad), np.sin(phase_rad)
    return turn


def _power(values: Complexes) -> Floats:
    return values.real**2 + values.imag**2
