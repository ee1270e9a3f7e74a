"""The pipeline on its bad days, and its state across a rotation of the log."""

import dataclasses
import threading

import numpy as np
import pytest

from nextlook.firmware_iface import native
from nextlook.firmware_iface.events import Gap, ModelSwap, Received, Reopened, Tick
from nextlook.firmware_iface.flight_log import Health, LogReader
from nextlook.firmware_iface.ports import Inbox
from nextlook.firmware_iface.samples import Attitude, IfFrame, Position, Profile
from nextlook.onboard.config import Config, Input, Log
from nextlook.onboard.core import adviser
from nextlook.onboard.recognition.model import load_model
from nextlook.onboard.runtime.event_sources import live_events
from nextlook.onboard.runtime.loop import Loop
from nextlook.onboard.runtime.outputs import Output
from nextlook.onboard.runtime.wiring import Wiring
from nextlook.onboard.tracking.navigation import Navigation
from tests.support import FIXTURES
from tests.support.tower import Bench

BOAT = {600: 300}


def tracking(model=None):
    bench = Bench(model)
    for _ in range(3):
        bench.see(BOAT)
    return bench


def test_silence_noise_and_an_unplugged_port_are_told_apart_and_old_advice_expires():
    bench = tracking()
    last, handle = bench.see(BOAT), bench.pipeline.handle
    expires_s = last["expires_s"] + 1.48  # times count from the first frame
    assert handle(Tick(expires_s - 0.01)) == []
    (silent,) = handle(Tick(expires_s + 0.01))
    assert (silent["status"], silent["frame"], silent["antenna"]) == ("radar_silent", None, None)
    handle(Received(19.0, "radar", bytes(500)))
    assert handle(Tick(20.0))[0]["status"] == "radar_garbled"
    handle(Gap(21.0, "radar", "disconnected"))
    (unplugged,) = handle(Tick(25.0))
    assert (unplugged["status"], unplugged["note"]) == ("radar_unplugged", "radar is unplugged")
    handle(Reopened(26.0, "radar"))
    assert handle(Tick(30.0))[0]["status"] == "radar_silent"


def test_repeated_and_late_frames_are_no_evidence_and_lost_ones_are_counted():
    bench, power = tracking(), np.ones(4000, np.float32)
    frames = [Profile(sequence=number, power=power, range_bin_m=0.375) for number in (2, 2, 6, 7)]
    assert [bench.send(each)["status"] for each in frames[:3]][1] == "repeated_frame"
    late = Received(bench.time_s, "radar", native.encode_frame(frames[3]), late=True)
    assert bench.pipeline.handle(late)[0]["status"] == "overloaded"
    assert bench.see(BOAT)["looks"] == 4
    health = bench.pipeline.health()
    assert [health[f"{each}_frames"] for each in ("repeated", "lost", "dropped")] == [1, 3, 1]


def test_only_bytes_that_waited_too_long_are_late(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 10.0)
    inbox = Inbox()
    for time_s in (8.0, 9.5):
        inbox.put(Received(time_s, "radar", b"x"))
    events = (e for e in live_events(inbox, threading.Event(), 1.48) if isinstance(e, Received))
    assert [next(events).late, next(events).late] == [True, False]


def test_a_step_of_the_wall_clock_is_logged_and_changes_nothing(tmp_path, monkeypatch):
    class Watcher(Output):
        def health(self, counters):
            reports.append(counters)
            monkeypatch.setattr("time.time", lambda: 0.0)
            if len(reports) == 2:
                stop.set()

    config = Config(
        {"radar": Input("file:///dev/null")}, log_dir=str(tmp_path), log=Log(health_interval_s=0.25)
    )
    reports, stop = [], threading.Event()
    with Wiring() as wiring:
        Loop(config, None, wiring, [Watcher(None)]).fly(stop)
    (log,) = map(LogReader, tmp_path.iterdir())
    before, after, _ = [each.counters for each in log.records() if isinstance(each, Health)]
    assert (before["utc_s"] > 1e9, after["utc_s"]) == (True, 0)
    assert 0 < before["time_s"] < after["time_s"] < 1e3


def test_clipping_on_the_negative_rail_counts_too():
    samples = np.zeros((16, 20_000), np.int16)
    samples[:, 9000:9100] = -32768
    assert Bench().send(IfFrame(sequence=1, samples=samples))["status"] == "clipped"


def test_interference_is_named_and_the_encounter_outlasts_it():
    bench = tracking()
    for _ in range(6):
        power = 100 * bench.rng.gamma(16, 1 / 16, 4000)
        frame = Profile(sequence=1, power=power, range_bin_m=0.375, azimuth_deg=90.0)
        assert bench.send(frame)["status"] == "interference"
    assert bench.see(BOAT)["looks"] == 4


@pytest.mark.parametrize("other_m", [607.0, 612.5], ids=["merged", "beside"])
def test_a_boat_close_by_spoils_the_look_but_not_the_encounter(other_m):
    bench = tracking()
    assert bench.see(BOAT | {other_m: 300})["status"] == "crowded"
    assert bench.see(BOAT)["looks"] == 4


def test_a_neighbour_that_stays_brings_advice_to_move():
    bench = tracking()
    advice = [bench.see(BOAT | {612.5: 300}) for _ in range(12)]
    assert (advice[0]["viewpoint"], advice[-1]["status"]) == (None, "crowded")
    assert advice[-1]["viewpoint"]["bearing_deg"] == pytest.approx(300, abs=1)


@pytest.mark.parametrize(("noise_deg", "frozen"), [(0.3, True), (0.0, False)])
def test_a_noisy_compass_that_stops_is_frozen_and_a_turntable_is_not(noise_deg, frozen):
    navigation, source = Navigation(Config()), Input("a", role="target")
    headings_deg = np.arange(100) * 0.1 + np.random.default_rng(0).normal(90, noise_deg, 100)
    for step in range(400):
        attitude = Attitude(heading_deg=float(headings_deg[min(step, 99)]), heading_ref="true")
        navigation.add(source, step / 50, attitude)
    assert navigation.faults() == ["target heading is frozen"] * frozen
    assert (navigation.report(7.9, None, None).heading_age_s > 5) == frozen


@pytest.mark.parametrize(("speed_mps", "stale"), [(10.0, True), (0.0, False)])
def test_a_fix_that_moves_without_getting_anywhere_goes_stale(speed_mps, stale):
    navigation = Navigation(Config())
    for step in range(50):
        navigation.add(Input("a"), step / 10, Position(1.0, 2.0, north_mps=speed_mps, east_mps=0.0))
    assert (navigation.own(4.9) is None) == stale


def test_a_bug_costs_one_line_and_the_encounter(monkeypatch, caplog):
    bench = tracking()
    with monkeypatch.context() as patch:
        patch.setattr(adviser, "Look", None)
        assert bench.see(BOAT)["status"] == "internal_error"
    bench.pipeline.intake.decoders["radar"].feed = None
    assert bench.see(BOAT)["status"] == "internal_error"
    assert (bench.see(BOAT)["looks"], bench.pipeline.health()["internal_errors"]) == (1, 2)
    assert "TypeError" in caplog.text


def test_a_new_model_restarts_the_encounter_and_a_bad_one_changes_nothing(model):
    bench, other = tracking(model), load_model(FIXTURES / "model-v1.nlm")
    fine = dataclasses.replace(other, recipe=dataclasses.replace(other.recipe, range_bin_m=0.1))
    offers = {b"junk": "not a nextlook model", fine.to_bytes(): "too coarse"}
    for looks, (data, news) in enumerate((offers | {model.to_bytes(): "unchanged"}).items(), 4):
        bench.pipeline.handle(ModelSwap(bench.time_s, data))
        advice = bench.see(BOAT)
        assert (advice["looks"], news in advice["note"]) == (looks, True)
    bench.pipeline.handle(ModelSwap(bench.time_s, other.to_bytes()))
    advice = bench.see(BOAT)
    assert (advice["looks"], tuple(advice["probabilities"])) == (1, other.classes)
