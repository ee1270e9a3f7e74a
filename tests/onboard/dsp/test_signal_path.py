import numpy as np
import pytest
import scipy.fft
import scipy.signal

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.dsp.detect import detect, noise_floor, strongest_returns
from nextlook.onboard.dsp.features import KINDS, Recipe, extract, locate, resample
from nextlook.onboard.dsp.front_end import range_profile
from nextlook.onboard.dsp.radar import Radar
from tests.support import beat_signal, real_data

RADAR = Radar()
NO_RANGE = np.full(1, np.nan)


def noise(bins, seed=0, chirps=16):
    return np.random.default_rng(seed).gamma(chirps, 1 / chirps, bins).astype(np.float32)


@pytest.mark.parametrize("kind", ["real", "iq"])
@pytest.mark.parametrize("gate", [None, range(1504, 1680), range(128), range(9700, 10000)])
def test_the_profile_is_scipys_windowed_mean_power(kind, gate):
    rng = np.random.default_rng(0)
    phase = 2 * np.pi * np.arange(20_000) / 20_000
    # The tone outside the gates stands 95 dB over the noise, and must not alias into them.
    tones = 100 * np.exp(1610.3j * phase) + 9000 * np.exp(1990.4j * phase)
    samples = tones + rng.normal(0, 10, (16, 20_000))
    samples = (
        samples.real.round().astype(np.int16) if kind == "real" else samples.astype(np.complex64)
    )
    window = scipy.signal.get_window("hann", 20_000)
    expected = (np.abs(scipy.fft.fft(samples * window) / window.sum()) ** 2).mean(axis=0)
    bins = gate or range(10_000 if kind == "real" else 20_000)
    assert range_profile(samples, gate=gate) == pytest.approx(expected[bins], rel=0.06)


def width_bins(speed_mps, acceleration_mps2, aligned):
    """The −3 dB width, sampled finely by moving the target a twentieth of a bin at a time."""
    rate_mps = (speed_mps + RADAR.coupling_s * acceleration_mps2) * aligned
    middle = round((600 + RADAR.coupling_s * speed_mps) / RADAR.range_bin_m)
    response = []
    for step in range(20):
        samples = beat_signal(600 + step / 20 * RADAR.range_bin_m, speed_mps, acceleration_mps2)
        walk_bins = rate_mps * RADAR.chirp_interval_s / RADAR.range_bin_m
        response.append(range_profile(samples, walk_bins, range(middle - 88, middle + 88)))
    return (np.array(response) > np.max(response) / 2).sum() / 20


@pytest.mark.parametrize("motion", [(-10, 0), (0, 1), (-10, -1)])
def test_a_moving_point_stays_sharp(motion):
    at_rest = width_bins(0, 0, True)
    assert at_rest == pytest.approx(1.44, abs=0.06)
    assert width_bins(*motion, True) <= 1.3 * at_rest
    assert width_bins(*motion, False) > 2 * at_rest


def test_a_real_77_ghz_frame_shows_its_mover_and_its_static_peak():
    wrapped = np.load(real_data("fmcw-77ghz/simple_frame_1.npy")).view(np.float64)
    samples = ((wrapped + 32768) % 65536 - 32768).view(np.complex128)
    found = detect(range_profile(samples), looks=128, longest_bins=6, blind_bins=3)
    strongest = sorted(found, key=lambda each: each.energy)[-2:]
    assert {each.peak_bin for each in strongest} == {41, 107}
    assert min(each.peak_bin for each in found) > 4


def test_measured_targets_are_found():
    profiles = np.load(real_data("measured-profiles/test.npz"))["profiles"]
    assert np.mean([len(detect(row)) == 1 for row in profiles]) >= 0.99


@pytest.mark.parametrize("chirps", [1, 16])
def test_empty_sea_with_leakage_and_a_clutter_hump_holds_no_target(chirps):
    bins = np.arange(10_000)
    background = 1 + 1e9 / (1 + bins) ** 4 + 30 * np.exp(-0.5 * ((bins - 1600) / 60) ** 2)
    for seed in range(20):
        assert detect(noise(10_000, seed, chirps) * background, chirps, blind_bins=50) == []


def test_an_extended_target_does_not_raise_its_floor():
    profile = noise(128)
    profile[30:100] *= 100
    assert noise_floor(profile[None], 4.0).item() == pytest.approx(1, abs=0.1)
    (found,) = detect(profile)
    assert (found.length_bins, found.centre_bin) == pytest.approx((70, 64.5), abs=0.9)


def test_a_stored_row_is_searched_past_its_leakage():
    profile = noise(4000)
    profile[:30] *= 1e6
    profile[2000] = 300
    assert strongest_returns(profile[None])[0].tolist() == [2000]


def boat_profile(first=100, bins=300):
    profile = np.ones(bins, np.float32)
    profile[first : first + 20] += 400 * np.hanning(20) * (1.5 + np.sin(np.arange(20)))
    return profile


def test_snr_is_the_mean_of_fifty_bins_over_the_floor():
    profile = 3 * boat_profile()
    expected = 10 * np.log10(1 + (boat_profile() - 1).sum() / 50)
    assert locate(profile[None], 1, 1).snr_db.item() == pytest.approx(expected, abs=1e-3)


def test_the_papers_four_forms():
    profile = 7 * boat_profile()
    crop = profile[profile.argmax() - 25 :][:50].astype(float)
    for kind, values in (("linear", crop), ("log", 10 * np.log10(crop))):
        for suffix, rows in (("", values), ("-norm", (values - values.min()) / np.ptp(values))):
            features = extract(Recipe(kind + suffix), locate(profile[None], 1, 1), NO_RANGE)
            assert features[0] == pytest.approx(np.abs(np.fft.rfft(rows)) / 50, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_features_ignore_position_and_range_and_if_normalised_gain(kind):
    recipe = Recipe(kind, reference_range_m=600.0)

    def features(profile, range_m=600.0):
        return extract(recipe, locate(profile[None], 1, 1), np.array([range_m]))

    plain = pytest.approx(features(boat_profile()), rel=1e-4, abs=1e-5)
    assert features(boat_profile(8, 40)) == plain
    assert features(boat_profile() / 16, 1200.0) == plain
    # An outline is a shape alone. Its strength is a feature of its own, which this recipe lacks.
    blind = kind == "outline" or not recipe.uses_absolute_power
    assert (features(boat_profile() * 16) == plain) == blind
    assert np.isfinite(features(np.zeros(60, np.float32))).all()


def test_finer_bins_are_averaged_and_coarser_ones_refused():
    fine = noise(300)[None]
    assert resample(fine, 1 / 3) == pytest.approx(fine.reshape(1, 100, 3).mean(axis=2), rel=1e-5)
    assert resample(np.ones((1, 100), np.float32), 0.77) == pytest.approx(np.ones((1, 77)))
    with pytest.raises(InputError, match=r"0\.75 m are too coarse"):
        locate(fine, 0.75, 0.375)


@pytest.mark.parametrize("length_bins", [13, 50, 160])
def test_a_boat_of_any_length_is_one_return_in_spiky_clutter(length_bins):
    """K-distributed with shape 0.5, 20 dB over the noise, and its spikes 30 dB under the boat."""
    others = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        profile = noise(2000, seed) * (1 + 100 * rng.gamma(0.5, 2, 2000))
        profile[1000 : 1000 + length_bins] += 1e6 * rng.gamma(2, 0.5, length_bins)
        *spikes, boat = sorted(detect(profile, 16, 120, gap_bins=21), key=lambda each: each.energy)
        assert abs(boat.first_bin - 1000) <= 1 and abs(boat.length_bins - length_bins) <= 2
        others += len(spikes)
    assert others <= 1


def test_an_echo_on_the_skirt_of_the_leakage_is_found():
    profile = noise(128) + 1e7 * 0.4 ** np.arange(128)
    profile[12:15] += 1e5
    assert [each.first_bin for each in detect(profile, blind_bins=3)] == [12]
