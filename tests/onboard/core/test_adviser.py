"""The loop's behaviour, on frames built here from closed forms rather than by the simulator."""

import dataclasses

import numpy as np
import pytest

from nextlook.firmware_iface import native
from nextlook.firmware_iface.events import Received, Tick
from nextlook.firmware_iface.samples import IfFrame, Position
from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import Antenna, Designation, Own, TargetSettings
from nextlook.onboard.recognition.model import load_model
from tests.support import FIXTURES, beat_signal
from tests.support.tower import TOWER, Bench


def test_day_one_tracks_counts_sectors_and_advises_an_empty_one():
    bench = Bench(target=TargetSettings(heading_deg=170.0))
    advice = [bench.see({600: 1000}) for _ in range(3)][-1]
    # The boat lies east of the radar and heads south, so the radar is to its starboard.
    assert (advice["status"], advice["label"], advice["aspect_deg"]) == ("no_model", None, 100)
    assert advice["looks_per_sector"] == [0, 0, 0, 3] + [0] * 8
    assert advice["next_aspect_deg"] == 75
    assert advice["snr_db"] == pytest.approx(10 * np.log10(9000 / 50), abs=0.5)
    assert advice["antenna"] == pytest.approx({"azimuth_deg": 90, "depression_deg": 1.43}, abs=0.35)
    boat = Place(advice["target"]["lat_deg"], advice["target"]["lon_deg"])
    assert Place(10.0, 20.0).offset_m(boat) == pytest.approx(599.8j, abs=0.5)


def test_empty_sea_and_leakage_give_no_label(model):
    advice = Bench(model).see({})
    assert (advice["status"], advice["label"], advice["antenna"]) == ("no_target", None, None)


def test_a_stronger_return_elsewhere_does_not_steal_the_track():
    bench = Bench()
    bench.see({600: 300})
    bench.see({600: 300})
    for quay_m in (900, 640, 575):
        assert bench.see({600: 300, quay_m: 1e6})["range_m"] == pytest.approx(600, abs=1)
    assert bench.see({900: 1e6})["status"] == "no_target"


@pytest.mark.parametrize("line", ["range 500 700", "position 10 20.005473", "boresight"])
def test_two_returns_are_ambiguous_until_the_operator_chooses(line):
    bench, scene = Bench(), {600: 300, 1200: 1e5}
    assert bench.see(scene)["status"] == "ambiguous"
    bench.type(line)
    assert bench.see(scene)["range_m"] == pytest.approx(600, abs=1)


def test_a_command_that_makes_no_sense_is_refused_in_the_advice():
    bench = Bench(designate=Designation(range_m=(500, 700)))
    bench.type("range 900 800")
    advice = bench.see({600: 300, 850: 300})
    assert advice["range_m"] == pytest.approx(600, abs=1)
    assert "command refused" in advice["note"]


def test_a_vessel_chosen_by_mmsi_is_not_replaced_by_whatever_is_in_view():
    assert Bench(designate=Designation(mmsi=5)).see({600: 300})["note"] == "no AIS report from 5"


@pytest.mark.parametrize("cause", ["restart", "second boat"])
def test_the_encounter_starts_afresh(cause):
    bench = Bench()
    assert [bench.see({600: 300}) for _ in range(3)][-1]["looks"] == 3
    if cause == "restart":
        bench.type("restart")
    else:
        assert bench.see({595: 300, 606.5: 300})["status"] == "ambiguous"
    advice = bench.see({600: 300})
    assert (advice["encounter"], advice["looks"]) == (2, 1)


def test_a_look_that_misses_the_boat_is_not_evidence():
    bench = Bench()
    for _ in range(4):
        bench.see({600: 300})
    assert bench.see({600: 300}, azimuth_deg=93.0)["status"] == "off_target"
    assert bench.see({600: 300})["looks"] == 5


def test_frames_that_do_not_fit_say_so(model):
    assert Bench(model).see({600: 300}, bin_m=1.5)["status"] == "radar_mismatch"
    short = IfFrame(sequence=1, samples=np.zeros((16, 1000), np.int16))
    assert "radar.samples_per_chirp" in Bench().send(short)["note"]
    clipped = beat_signal(600, amplitude=1e5).clip(-32768, 32767).astype(np.int16)
    assert Bench().send(IfFrame(sequence=1, samples=clipped))["status"] == "clipped"


def test_a_look_from_too_high_is_not_classified_and_the_advice_leads_down():
    low_model = load_model(FIXTURES / "model-v1.nlm")
    bench = Bench(low_model, own=dataclasses.replace(TOWER, alt_m=100.0))
    advice = bench.see({600: 300}, depression_deg=9.59)
    assert (advice["status"], advice["label"]) == ("outside_model", None)
    assert advice["viewpoint"]["alt_m"] == pytest.approx(600 * np.tan(np.radians(2.5)), abs=0.2)


def test_missing_inputs_are_named():
    assert Bench(own=Own()).see({600: 300})["status"] == "stale_pose"
    moving = Bench(own=Own())
    fix = Position(lat_deg=10.0, lon_deg=20.0, north_mps=5.0, east_mps=0.0)
    moving.pipeline.handle(Received(0.0, "radar", native.encode_pose(fix, None)))
    assert moving.see({600: 300}, azimuth_deg=None)["status"] == "no_antenna_angles"
    (silent,) = moving.pipeline.handle(Tick(9.0))
    assert (silent["frame"], silent["status"]) == (None, "radar_silent")


@pytest.mark.parametrize("own", [Own(stationary=True), TOWER])
def test_a_radar_that_stands_still_ranges_without_angles(own):
    bench = Bench(own=own, antenna=Antenna())
    advice = [bench.see({600: 300}, azimuth_deg=None) for _ in range(2)][-1]
    assert advice["range_m"] == pytest.approx(600, abs=1)
    assert (advice["bearing_deg"], advice["target"], advice["plan"]) == (None, None, "no_bearing")


def test_range_is_corrected_for_the_aircrafts_own_speed():
    bench = Bench(own=Own())
    for frame in range(4):
        flown_m = 10 * (bench.time_s + 1.32)
        lat_deg, lon_deg = Place(10.0, 20.0).moved(flown_m)
        fix = Position(lat_deg=lat_deg, lon_deg=lon_deg, north_mps=10.0, east_mps=0.0)
        bench.pipeline.handle(Received(bench.time_s + 1.32, "radar", native.encode_pose(fix, None)))
        samples = beat_signal(700 - flown_m, -10) + bench.rng.normal(0, 20, (16, 20_000))
        advice = bench.send(
            IfFrame(sequence=frame, azimuth_deg=0.0, samples=samples.astype(np.int16))
        )
        assert advice["range_m"] == pytest.approx(700 - flown_m, abs=0.5)
