"""Bytes from real ArduCopter firmware as the loop's poses, with simulated echoes of a boat."""

import itertools

import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface import native
from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.samples import Profile, RadarFrame
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place, bearing_deg, toward
from nextlook.onboard.config import Bench, Config, Input, TargetSettings
from nextlook.onboard.core.senses import Senses
from nextlook.onboard.dsp.radar import Radar
from tests.support import json_lines, nextlook, real_data, untimed
from tests.support.rig import next_line, running

LAKE_M = 584.0
# The capture's mount misses its boat by up to a degree.
RADAR = Radar(beamwidth_deg=3.0)
AUTOPILOT = Config({"autopilot": Input("a", decoder="mavlink")})


@pytest.fixture(scope="module")
def truth():
    return np.genfromtxt(real_data("arducopter/truth.csv"), delimiter=",", names=True)


def deliveries(name):
    """The capture in tenths of a second of the autopilot's clock, as pymavlink reads it."""
    packets, boot_ms = [], None
    for message in dialect.MAVLink(None).parse_buffer(real_data(f"arducopter/{name}").read_bytes()):
        boot_ms = message.time_boot_ms if message.get_type() == "ATTITUDE" else boot_ms
        packets.append((boot_ms, bytes(message.get_msgbuf())))
    start_ms = next(ms for ms, _ in packets if ms)
    for tenth, group in itertools.groupby(packets, lambda each: (each[0] or start_ms) // 100):
        yield (tenth + 1) / 10, b"".join(packet for _, packet in group)


def test_the_servo_mounts_beam_is_placed_through_a_brake_and_two_fast_turns(truth):
    senses, rows, errors_deg = Senses(AUTOPILOT), list(truth), []
    for time_s, data in deliveries("companion.bin"):
        list(senses.take(Received(time_s, "autopilot", data)))
        while rows and rows[0]["boot_s"] < time_s - RADAR.burst_s / 2:
            row = rows.pop(0)
            host_s = senses.intake.timeline.host_s("autopilot", row["boot_s"])
            beam = senses.navigation.pointing(RadarFrame(sequence=0), host_s)
            across_deg = signed_deg(beam.azimuth_deg - row["beam_azimuth_deg"])
            errors_deg.append(
                np.abs([across_deg, beam.depression_deg - row["beam_depression_deg"]])
            )
    assert len(errors_deg) > 390
    assert (np.median(errors_deg, axis=0) < [1.0, 0.1]).all()
    assert (np.max(errors_deg, axis=0) < [3.0, 2.0]).all()


def test_the_failsafe_landing_is_noticed_before_the_position_freezes():
    senses, trusted_s = Senses(AUTOPILOT), []
    for time_s, data in deliveries("gps-lost.bin"):
        list(senses.take(Received(time_s, "autopilot", data)))
        if senses.navigation.own(senses.intake.now_s):
            trusted_s.append(time_s)
        else:
            assert "failsafe" in senses.navigation.warnings(senses.intake.now_s)[0]
    assert (trusted_s[0], trusted_s[-1]) == pytest.approx((621.8, 636.3), abs=0.15)


def boat_of(truth):
    """Where the true beams cross."""
    origin = Place(truth["lat_deg"][0], truth["lon_deg"][0])
    starts_m = np.array([origin.offset_m(Place(*each)) for each in truth[["lat_deg", "lon_deg"]]])
    across = np.array([toward(each + 90) for each in truth["beam_azimuth_deg"]])
    normals = np.column_stack([across.real, across.imag])
    return origin.moved(complex(*np.linalg.lstsq(normals, (starts_m / across).real)[0]))


def echo(row, boat, number):
    """A 9 m boat at its Doppler-shifted range, weakened by how far it is off the true beam."""
    offset_m = Place(row["lat_deg"], row["lon_deg"]).offset_m(boat)
    closing_mps = (complex(row["north_mps"], row["east_mps"]) / offset_m).real * abs(offset_m)
    height_m = row["alt_m"] - LAKE_M
    range_m = np.hypot(abs(offset_m), height_m) - RADAR.coupling_s * closing_mps
    off_deg = np.hypot(
        signed_deg(bearing_deg(offset_m) - row["beam_azimuth_deg"]),
        np.degrees(height_m / abs(offset_m)) - row["beam_depression_deg"],
    )
    power = np.random.default_rng(number).gamma(16, 1 / 16, 3000).astype(np.float32)
    middle = round(range_m / RADAR.range_bin_m)
    power[middle - 12 : middle + 13] += 1000 * 2 ** (-8 * (off_deg / RADAR.beamwidth_deg) ** 2)
    return Profile(
        sequence=number, time_s=row["boot_s"], power=power, range_bin_m=RADAR.range_bin_m
    )


def test_run_holds_the_boat_on_real_bytes_and_replays_exactly(truth, tmp_path):
    boat, rows, frames = boat_of(truth), list(truth[5::7]), 0
    streams = dict.fromkeys(("autopilot", "radar", "clock"), b"")
    for time_s, data in deliveries("companion.bin"):
        sent = {"autopilot": data}
        if rows and rows[0]["boot_s"] + RADAR.burst_s / 2 < time_s:
            sent["radar"], frames = native.encode_frame(echo(rows.pop(0), boat, frames)), frames + 1
        sizes = {name: len(each) for name, each in sent.items()}
        tick = native.encode({"type": "tick", "time_us": round(time_s * 1e6), "sent": sizes})
        for name, each in (sent | {"clock": tick}).items():
            streams[name] += each
    ports = {name: f"file://{tmp_path / name}" for name in streams}
    for name, data in streams.items():
        (tmp_path / name).write_bytes(data)
    config = Config(
        {"autopilot": Input(ports["autopilot"], decoder="mavlink"), "radar": Input(ports["radar"])},
        log_dir=str(tmp_path / "logs"),
        radar=RADAR,
        target=TargetSettings(alt_m=LAKE_M),
        bench=Bench(ports["clock"]),
    )
    with running(config) as loop:
        lines = [next_line(loop) for _ in range(frames)]

    (log,) = (tmp_path / "logs").glob("*.nll")
    assert untimed(json_lines(nextlook("replay", log, "--json", "--check").stdout)) == untimed(
        lines
    )
    looks = [line for line in lines if line["status"] == "no_model"]
    assert len(looks) > 0.9 * frames
    # The capture holds one command, `any`, which alone may start a new encounter.
    assert (lines[-1]["reply"]["number"], looks[-1]["encounter"]) == (1, 2)
    found = Place(looks[-1]["target"]["lat_deg"], looks[-1]["target"]["lon_deg"])
    assert abs(boat.offset_m(found)) < 10
    assert lines[0]["utc_s"] == pytest.approx(
        1_799_077_578.61 + truth["boot_s"][5] - 237.774, abs=0.1
    )
    assert min(line["viewpoint"]["alt_m"] for line in looks) >= LAKE_M + 10
