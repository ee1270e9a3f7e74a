import numpy as np
import pytest
from scipy.io import loadmat

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.dsp.image_former import Aperture, ImageFormer
from nextlook.onboard.dsp.radar import LIGHT_MPS
from tests.support import real_data

PIXEL_M = 0.15
POINTS_M = PIXEL_M * np.array([(0, 0), (12, -15), (-9, 16), (5, 7), (-14, -4)])
AMPLITUDES = np.array([1, 0.8, 0.6, 0.9, 0.7])


def aperture(carrier_hz=1e10, turning=1):
    band_hz = 1.1 * LIGHT_MPS / (2 * PIXEL_M)
    angles = turning * np.linspace(-0.55, 0.55, 128) * band_hz / carrier_hz
    frequency_hz = carrier_hz + np.linspace(-0.5, 0.5, 96) * band_hz
    return Aperture(frequency_hz, np.column_stack([np.cos(angles), np.sin(angles)]))


def echo(aperture, nearer_m):
    """Samples of points that are this much nearer than the centre: pulses × points."""
    phases = 4 * np.pi / LIGHT_MPS * nearer_m[:, None] * aperture.frequency_hz[:, None]
    return np.exp(1j * phases)


def brightest(image):
    return np.unravel_index(abs(image).argmax(), image.shape)


def sharpness(image):
    return np.sum(abs(image) ** 4) / np.sum(abs(image) ** 2) ** 2


@pytest.mark.parametrize("turning", [1, -1])
def test_points_land_on_their_pixels_with_their_amplitudes(turning):
    pass_by = aperture(turning=turning)
    former = ImageFormer(pass_by, PIXEL_M)
    image = abs(former.form(echo(pass_by, pass_by.look @ POINTS_M.T) @ AMPLITUDES))
    assert image.shape == (54, 54)
    for (x_m, y_m), amplitude in zip(POINTS_M, AMPLITUDES, strict=True):
        row, column = 27 - round(x_m / PIXEL_M), 27 + round(y_m / PIXEL_M)
        assert former.position_m(row, column) == pytest.approx((x_m, y_m))
        assert image[row, column] == pytest.approx(amplitude, rel=0.03)
        image[row - 1 : row + 2, column - 1 : column + 2] = 0
    assert image.max() < 10 ** (-28 / 20)


@pytest.mark.parametrize("carrier_hz", [1e10, 94e9])
def test_an_unknown_motion_is_found_and_removed(carrier_hz):
    pass_by, time = aperture(carrier_hz), np.linspace(-1, 1, 128)
    wobble_m = 0.15 * LIGHT_MPS / carrier_hz * np.sin(4 * time)
    motion_m = (0.6 * time + 0.3 * time**2 + wobble_m)[:, None]
    still, moving = (
        echo(pass_by, pass_by.look @ POINTS_M.T + m) @ AMPLITUDES for m in (0, motion_m)
    )
    noise = np.random.default_rng(0).normal(size=(*still.shape, 2)) @ (1, 1j)
    former = ImageFormer(pass_by, PIXEL_M)
    best = sharpness(former.form(still + noise))
    assert sharpness(former.form(moving + noise)) < 0.2 * best
    focused = former.form(moving + noise, moving=True)
    assert sharpness(focused) > 0.8 * best
    assert np.abs(np.subtract(brightest(focused), 27)).max() <= 3


def test_silence_gives_a_black_image_and_bad_input_is_refused():
    good = aperture()
    former = ImageFormer(good, PIXEL_M)
    assert not former.form(np.zeros((128, 96))).any()
    with pytest.raises(InputError, match="not finite"):
        former.form(np.full((128, 96), np.nan))
    with pytest.raises(InputError, match="128 pulses"):
        former.form(np.ones((96, 128)))
    with pytest.raises(InputError, match="turns one way"):
        ImageFormer(Aperture(good.frequency_hz, abs(good.look)), PIXEL_M)
    with pytest.raises(InputError, match="too small to resolve"):
        ImageFormer(good, PIXEL_M / 1000)


@pytest.fixture(scope="module")
def car_park():
    paths = sorted(real_data("phase-history").glob("*.mat"))
    files = [loadmat(path, simplify_cells=True)["data"] for path in paths]
    antenna_m = np.hstack([[file[axis] for axis in "xyz"] for file in files]).T.astype(float)
    look = antenna_m[:, :2] / np.linalg.norm(antenna_m, axis=1, keepdims=True)
    pass_by = Aperture(files[0]["freq"].astype(float), look)
    return pass_by, ImageFormer(pass_by, 0.25, 400), np.hstack([file["fp"] for file in files]).T


def test_measured_phase_history_focuses(car_park):
    _, former, samples = car_park
    image = former.form(samples)
    assert np.linalg.norm(former.position_m(*brightest(image)) - (-15.5, 21.5)) <= 0.5
    assert abs(image).max() / np.median(abs(image)) > 10 ** (45 / 20)


@pytest.mark.parametrize("centre_m", [(-15, -25), (-15, 20)])
def test_a_measured_target_refocuses_after_an_added_motion(car_park, centre_m):
    pass_by, _, samples = car_park
    # Keep only what lies within about 10 m of some cars, or of the brightest point.
    spectrum = np.fft.fft2(samples * echo(pass_by, -pass_by.look @ np.c_[list(centre_m)])[..., 0])
    gates = (abs(np.fft.fftfreq(size)) < 0.07 for size in samples.shape)
    target = np.fft.ifft2(spectrum * np.outer(*gates))
    time = np.linspace(-1, 1, len(samples))[:, None]
    moving = target * echo(pass_by, 1.0 * time + 0.5 * time**2)[..., 0]

    former = ImageFormer(pass_by, 0.35, 108)
    best = sharpness(former.form(target))
    assert sharpness(former.form(moving)) < 0.5 * best
    assert sharpness(former.form(moving, moving=True)) > 0.7 * best
