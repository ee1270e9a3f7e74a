from dataclasses import replace

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

from nextlook.firmware_iface.packing import Packing
from nextlook.firmware_iface.samples import IfFrame
from nextlook.onboard.config import Config
from nextlook.onboard.dsp.budget import detection_range_m, point_snr_db
from nextlook.onboard.dsp.detect import detect
from nextlook.onboard.dsp.doppler import DopplerMap
from nextlook.onboard.dsp.front_end import is_clipped, mean_profile
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.tracking.scan import Scanner
from nextlook.trainer.sim.echo import Echo, Sea, View
from nextlook.trainer.sim.target import Scatterers
from tests.support.cubes import RADAR, cube_of, echo, frame_of

C = 299_792_458.0


def points(*targets, radar=RADAR, seed=0):
    """From the two-way path of each sample. A target is range, rate, bearing and amplitude."""
    fast_s = (
        np.arange(radar.samples_per_chirp) - radar.samples_per_chirp / 2
    ) / radar.sample_rate_hz
    time_s = (np.arange(radar.chirps)[:, None, None] - radar.chirps / 2) * radar.chirp_interval_s
    sent_hz = radar.carrier_hz + radar.bandwidth_hz * fast_s * radar.sample_rate_hz / len(fast_s)
    right_m = radar.receiver_spacing_m * np.arange(4)[:, None]
    cube = (
        np.random.default_rng(seed).normal(0, 10, (radar.chirps, 4, 2 * len(fast_s))).view(complex)
    )
    for range_m, rate_mps, bearing_deg, amplitude in targets:
        path_m = 2 * (range_m + rate_mps * (time_s + fast_s)) - right_m * np.sin(
            np.radians(bearing_deg)
        )
        cube += amplitude * np.exp(2j * np.pi * sent_hz * path_m / C)
    return cube


def framed(cube):
    words = cube.view(float).round().astype(np.int16).reshape(len(cube), -1)
    axes = ("receiver", 4), ("sample", cube.shape[2]), ("part", 2)
    return IfFrame(sequence=0, samples=words, packing=Packing(axes))


def scan(frame, rate_mps=0.0, around_m=None, radar=RADAR):
    return Scanner(Config(radar=radar), None).scan(frame, rate_mps, around_m)


@pytest.mark.parametrize("rows", [None, 12])
def test_the_map_is_scipys(rows):
    frame = framed(points((40, -5, 0, 30)))
    window = np.outer(*(scipy.signal.get_window("hann", count) for count in (128, 256)))[:, None]
    cells = scipy.fft.fft2(cube_of(frame) * window / window.sum(), axes=(0, 2))
    ours = DopplerMap(frame, RADAR, -5.0, range(256), np.float32(1), rows)
    expected = (np.abs(cells) ** 2).mean(axis=1)[ours.first_bin + np.arange(len(ours.power))]
    assert np.allclose(ours.power, expected / 1.5, rtol=1e-3)


@pytest.mark.parametrize("around_m", [None, (40, 3)])
@pytest.mark.parametrize(("rate_mps", "expected_mps"), [(0, 0), (-9.3, -9), (6, -2), (-25, -20)])
def test_range_rate_bearing_and_power_are_measured(rate_mps, expected_mps, around_m):
    range_m = 107 * RADAR.range_bin_m - RADAR.coupling_s * rate_mps
    result = scan(framed(points((range_m, rate_mps, 20, 10))), expected_mps, around_m)
    (found,) = result.detections
    peak_bin = 107 - round(result.start_m / result.bin_m)
    assert found.peak_bin == peak_bin
    assert found.rate_mps == pytest.approx(rate_mps, abs=0.05)
    assert found.off_axis_deg == pytest.approx(20, abs=0.5)
    assert result.power_of(found)[peak_bin] == pytest.approx(100, rel=0.05)
    assert found.floor == pytest.approx(200 * 1.5 / 256 * RADAR.noise_share, rel=0.15)


def test_a_boat_is_parted_from_a_stronger_echo_at_its_range():
    found = scan(framed(points((40, -9, 10, 5), (40.4, -4, -25, 50)))).detections
    assert [(round(each.rate_mps), round(each.off_axis_deg)) for each in found] == [
        (-9, 10),
        (-4, -25),
    ]


def test_the_aircrafts_motion_is_taken_out_of_fine_bins():
    radar = replace(RADAR, bandwidth_hz=3.5e9, chirp_interval_s=1e-4)
    frame = framed(points((120 * radar.range_bin_m + 9 * radar.coupling_s, -9, 0, 10), radar=radar))
    peaks = [scan(frame, rate_mps, radar=radar).power.max() for rate_mps in (-9, 0)]
    assert peaks[0] == pytest.approx(100, rel=0.03) and peaks[1] < 88


@pytest.mark.parametrize("fault", ["zero", "railed", "noisy"])
def test_a_broken_receiver_is_left_out(fault):
    cube = points((107 * RADAR.range_bin_m, 0, -15, 10))
    noise = np.random.default_rng(1).normal(0, 500, cube[:, 1].shape)
    cube[:, 1] = {"zero": 0, "railed": -32768 - 32768j, "noisy": noise}[fault]
    frame = framed(cube)
    result = scan(frame)
    (found,) = result.detections
    assert (result.power[107], found.off_axis_deg) == pytest.approx((100, -15), rel=0.06)
    assert mean_profile(frame)[0][107] == pytest.approx(101, rel=0.06)
    assert not is_clipped(frame)


def test_a_saturated_receiver_is_noticed():
    cube = points((40, 0, 0, 60_000))
    assert is_clipped(framed(cube.view(float).clip(-32768, 32767).view(complex)))


def test_leakage_and_an_echos_image_are_no_targets():
    cube = points((0.2, 0, 0, 3000), (20, -3, 0, 1000))
    assert [each.peak_bin for each in scan(framed(cube + 0.03 * cube.conj())).detections] == [53]


def test_noise_holds_no_target():
    assert not any(scan(framed(points(seed=seed))).detections for seed in range(10))


def test_the_papers_chirps_are_too_slow_for_doppler():
    assert RADAR.coherent and not Radar().coherent


def test_simulated_profiles_are_what_doppler_makes_of_simulated_samples():
    view = View(40, 50, 12, rate_mps=-6, pointing_error_deg=-10)
    made = echo(view, gain_db=10)
    result, formed = scan(frame_of(made), -6), made.profile(range(230))
    (found,) = [each for each in result.detections if 120 < each.peak_bin < 145]
    strong = formed > formed[100:].max() / 30
    strong[:100] = False
    assert np.abs(10 * np.log10(found.band_power / formed))[strong].mean() < 1
    assert np.median(found.band_power[150:]) == pytest.approx(np.median(formed[150:]), rel=0.2)
    assert found.off_axis_deg == pytest.approx(10, abs=2)


def test_the_sea_is_left_behind():
    view, water = View(40, 50, 12, rate_mps=-3), View(0, 50, 12, rate_mps=-10)
    frame = frame_of(echo(view, sea=Sea(1.0, clutter_db=25), water=water))
    boat = min(scan(frame, -3, (50, 3)).detections, key=lambda each: abs(each.rate_mps + 3))
    averaged = mean_profile(frame)[0]
    assert averaged[boat.peak_bin] < 10 * averaged[100:120].mean()
    assert boat.band_power[boat.peak_bin] > 100 * boat.band_power[100:120].mean()


def test_the_budget_is_the_radar_equation():
    radar = Radar(77e9, transmit_dbm=12, antenna_gain_dbi=10, noise_figure_db=15, loss_db=2)
    received_w = 10**1.2 / 1e3 * 10**2 * (C / 77e9) ** 2 * 10 / ((4 * np.pi) ** 3 * 100**4)
    noise_w = 1.380649e-23 * 290 * 1.5 / 0.02 * 10**1.7
    assert point_snr_db(radar, 10, 100) == pytest.approx(
        10 * np.log10(received_w / noise_w), abs=0.01
    )


class Reflector:
    def scatterers(self, aspect_deg, depression_deg):
        return Scatterers(np.zeros((1, 3)), np.ones(1))


@pytest.mark.parametrize("radar", [Radar(), replace(RADAR, transmit_dbm=12)])
def test_twelve_decibels_double_the_range_at_which_the_detector_finds_a_reflector(radar):
    def found_share(radar, range_m):
        rng, middle = np.random.default_rng(0), round(range_m / radar.range_bin_m)
        echoes = (Echo(radar, Sea(0), Reflector(), View(0, range_m, 1), rng) for _ in range(30))
        return np.mean(
            [
                bool(detect(each.profile(range(middle - 64, middle + 64)), radar.looks))
                for each in echoes
            ]
        )

    stronger = replace(radar, transmit_dbm=radar.transmit_dbm + 12)
    reach_m = detection_range_m(radar, 1.0)
    assert detection_range_m(stronger, 1.0) == pytest.approx(2 * reach_m, rel=0.003)
    for each, range_m in ((radar, reach_m), (stronger, 2 * reach_m)):
        assert found_share(each, 0.85 * range_m) > 0.75 and found_share(each, 1.15 * range_m) < 0.25


def test_a_near_boats_window_holds_no_leakage():
    result = scan(framed(points((0.2, 0, 0, 3000), (15, 0, 0, 10))))
    (found,) = result.detections
    window = result.returns(found, RADAR.range_bin_m).over_floor[0]
    assert window.argmax() == len(window) // 2 and window[:55].max() < 10


def test_a_long_boat_seen_in_passing_is_one_return_in_a_wider_band():
    view = View(90, 40, 15, sideways_mps=10)
    for seed in range(5):
        found = scan(frame_of(echo(view, seed, "workboat", sea=Sea(0))), 0.0, (40, 3)).detections
        assert len(found) == 1 and found[0].band_looks > 1.5 * RADAR.looks


@settings(max_examples=150)
@given(st.integers(0, 2**32))
def test_any_frame_is_scanned_without_an_error(seed):
    rng = np.random.default_rng(seed)
    chirps, receivers, length, parts = (
        int(rng.choice(each)) for each in ([1, 8, 13, 40], [1, 3], [16, 33, 300], [1, 2])
    )
    words = rng.normal(0, rng.choice([0, 0.3, 20]), (chirps, receivers * length * parts))
    words += rng.choice([0, 3000]) * np.cos(rng.uniform(0, 3) * np.arange(words.size)).reshape(
        words.shape
    )
    axes = ("receiver", receivers), ("sample", length), ("part", parts)
    frame = IfFrame(sequence=0, samples=words.astype(np.int16), packing=Packing(axes))
    radar = replace(RADAR, samples_per_chirp=length, chirp_interval_s=rng.choice([5e-5, 8e-4]))
    around_m = [None, (rng.uniform(-50, 200), rng.uniform(0, 30))][seed % 2]
    result = scan(frame, rng.normal(0, 20), around_m, radar)
    for each in result.detections:
        assert np.isfinite(result.returns(each, result.bin_m).over_floor).all()
        assert np.isfinite([each.rate_mps or 0, each.off_axis_deg or 0, each.centre_bin]).all()
