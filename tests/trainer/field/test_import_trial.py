import json
import math
import struct
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from pynmeagps import calc_checksum

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place, toward
from nextlook.onboard.datasets.data_files import load_profiles
from nextlook.trainer.field.tracks.rows import LogSettings
from nextlook.trainer.field.tracks.vehicle_log import read_vehicle_log
from tests.support import autopilot_logs
from tests.support.field import command

START_S = datetime(2026, 5, 3, 23, 59, 30, tzinfo=UTC).timestamp()
# GPS week 2417 began on 3 May 2026, and GPS time was 18 s ahead.
START_OF_WEEK_S = 86_370 + 18
START_GPS_S = 2417 * 604_800 + START_OF_WEEK_S
LOOKS_S = np.arange(2, 58, 1.48)
TICKS_S = np.arange(0, 60, 0.1)
# The boat is 0.005° of latitude north of the radar, so it is seen from a bearing of 180°.
RADAR = ("--radar", -34.005, 138)


def heading_deg(time_s):
    return (340 + time_s) % 360


def profiles(folder, start_s=START_S):
    power = np.random.default_rng(0).gamma(16, 1 / 16, (len(LOOKS_S), 64))
    power[:, 30:35] += 100
    np.savez(folder / "radar.npz", profiles=power, range_bin_m=0.375, time_s=start_s + LOOKS_S)
    return folder / "radar.npz"


def table(start_s=START_S, ticks_s=TICKS_S):
    rows = (f"{start_s + t:.2f},{heading_deg(t):.2f},-34,138\n" for t in ticks_s)
    return "time_s,heading_deg,lat_deg,lon_deg\n" + "".join(rows)


def spreadsheet():
    rows = (
        f"{datetime.fromtimestamp(START_S + t, UTC):%Y-%m-%d %H:%M:%S.%f};"
        f"{signed_deg(heading_deg(t)):.2f};-34;138\r\n".replace(".", ",")
        for t in TICKS_S[::-1]
    )
    return "\ufeffSortie n° 3\r\n\r\nUTC;Yaw (°);Latitude;Longitude\r\n" + "".join(rows)


def nmea(heading="HDT,{:.1f},T", variation_deg=0):
    bodies = []
    for tick, t in enumerate(TICKS_S):
        if tick % 10 == 0:
            now = datetime.fromtimestamp(START_S + t, UTC)
            bodies.append(f"GPRMC,{now:%H%M%S},A,3400.00,S,13800.00,E,0.0,,{now:%d%m%y},,,A")
        bodies.append("HE" + heading.format((heading_deg(t) - variation_deg) % 360))
    return "".join(f"${body}*{calc_checksum(body)}\r\n" for body in bodies)


def tlog(gps):
    """With GPS time to go by, the ground station's clock is made a minute wrong."""
    link, data = mavlink.MAVLink(None, 1, 1), b""
    for tick, t in enumerate(TICKS_S):
        boot_ms, yaw = round(1e3 * (500 + t)), math.radians(signed_deg(heading_deg(t)))
        messages = [
            link.attitude_encode(boot_ms, 0, 0, yaw, 0, 0, 0),
            link.global_position_int_encode(boot_ms, -34 * 10**7, 138 * 10**7, 0, 0, 0, 0, 0, 0),
        ]
        if tick % 50 == 25:
            messages.append(link.system_time_encode(round(1e6 * (START_S + t)) * gps, boot_ms))
        for message in messages:
            data += struct.pack(">Q", round(1e6 * (START_S + t + 60 * gps))) + message.pack(link)
    return data


def run(folder, name, content, *options, start_s=START_S, status=0):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    arguments = "--label", "tug", "--heading", folder / name, "-o", folder / "out.npz", "--json"
    text = command("import", profiles(folder, start_s), *arguments, *options, status=status)
    return text if status else (json.loads(text), load_profiles(folder / "out.npz"))


@pytest.mark.parametrize(
    ("name", "content", "start_s", "options"),
    [
        ("b.csv", table, START_S, RADAR),
        ("b.csv", table, START_S, ("--bearing-deg", -180)),
        ("b.csv", spreadsheet, START_S, RADAR),
        ("b.csv", table, START_GPS_S, (*RADAR, "--clock", "gps")),
        ("b.csv", lambda: table(START_OF_WEEK_S), START_S, (*RADAR, "--heading-clock", "gps-week")),
        ("b.csv", table, START_S + 7200, (*RADAR, "--clock-offset-s", -7200)),
        ("b.nmea", nmea, START_OF_WEEK_S, (*RADAR, "--clock", "gps-week")),
        ("b.log", lambda: nmea("HDM,{:.1f},M", 8), START_S, (*RADAR, "--variation-deg", 8)),
        ("b.tlog", lambda: tlog(gps=True), START_S, RADAR),
        ("b.tlog", lambda: tlog(gps=False), START_S, RADAR),
    ],
)
def test_every_log_and_clock_gives_the_true_aspect(tmp_path, name, content, start_s, options):
    summary, data = run(tmp_path, name, content(), *options, start_s=start_s)
    assert summary["dropped"] == {}
    assert np.abs(signed_deg(data.aspect_deg - (180 - heading_deg(LOOKS_S)))).max() < 0.1
    if options[0] == "--radar":
        assert data.range_m == pytest.approx(554.6, abs=0.1)


def test_headings_are_averaged_on_the_circle_over_the_burst(tmp_path):
    rows = (f"{START_S + tick / 100:.2f},{(350, 10)[tick % 2]}\n" for tick in range(6000))
    _, data = run(tmp_path, "b.csv", "time_s,heading_deg\n" + "".join(rows), "--bearing-deg", 90)
    assert data.aspect_deg == pytest.approx(90, abs=0.4)


def test_dropped_rows_are_counted_by_reason(tmp_path):
    ticks_s = TICKS_S[(TICKS_S < 20) | ((TICKS_S > 30) & (TICKS_S < 50))]
    summary, data = run(tmp_path, "b.csv", table(ticks_s=ticks_s), *RADAR)
    in_gap, after = ((LOOKS_S > 20) & (LOOKS_S < 30)).sum(), (LOOKS_S > 50.1).sum()
    assert list(summary["dropped"].values()) == [
        {"before or after the heading log": after, "a gap or jump in the heading log": in_gap}
    ]
    assert len(data) == len(LOOKS_S) - in_gap - after
    assert "could not be checked" in summary["notes"][0]


@pytest.mark.parametrize(
    ("name", "content", "start_s", "options", "message"),
    [
        ("b.csv", table, START_GPS_S, RADAR, "would meet with --clock gps"),
        ("b.csv", table, START_OF_WEEK_S, RADAR, "would meet with --clock gps-week"),
        ("b.csv", table, START_S + 34_200, RADAR, "give --clock-offset-s -34200"),
        ("b.csv", table, START_S, (), "give --bearing-deg, or --radar"),
        ("b.csv", table, START_S, ("--radar", 34, 138), "never within"),
        ("b.csv", lambda: "time,heading\n03/05/2026 23:59:40,10\n", START_S, RADAR, "year first"),
        ("b.csv", lambda: f"time,yaw\n{START_S},3.1\n", START_S, RADAR, "may be in radians"),
        ("b.csv", lambda: f"time,yaw\n{START_S},511\n", START_S, RADAR, "line 2: yaw 511"),
        ("b.nmea", lambda: nmea("HDM,{:.1f},M"), START_S, RADAR, "--variation-deg"),
        ("b.nmea", table, START_S, RADAR, "not in a format that is read"),
    ],
)
def test_what_cannot_be_joined_is_refused(tmp_path, name, content, start_s, options, message):
    assert message in run(tmp_path, name, content(), *options, start_s=start_s, status=2)
    assert not (tmp_path / "out.npz").exists()


@pytest.mark.parametrize("where", [("--radar", -34.78, 138.48), ("--bearing-deg", 70)])
@pytest.mark.parametrize("wrong_s", [0, 18])
def test_leap_seconds_between_the_clocks_are_noticed(trial, tmp_path, where, wrong_s):
    files = *sorted(trial.glob("radar-*")), "--labels", trial / "labels.csv"
    options = "-o", tmp_path / "t.npz", "--json", "--clock-offset-s", wrong_s
    summary = json.loads(command("import", *files, *where, *options))
    assert [abs(float(note.split()[-1])) <= 3 for note in summary["notes"]] == [True] * 2 * (
        wrong_s > 0
    )
    for each in summary["classes"].values():
        assert each["looks"] > 500
        assert max(each["looks_per_sector"]) > 2 * min(each["looks_per_sector"]) > 0


@pytest.mark.parametrize("wrong_s", [0, 25])
def test_a_boat_that_does_not_turn_shows_a_wrong_clock_by_its_range(tmp_path, wrong_s):
    time_s = np.arange(300.0)
    north_m = 15 * np.sin(time_s / 30)
    power = np.random.default_rng(0).gamma(16, 1 / 16, (300, 128))
    power[np.arange(300), 64 + np.round(north_m / 0.375).astype(int)] += 100
    np.savez(tmp_path / "r.npz", profiles=power, range_bin_m=0.375, time_s=time_s + wrong_s)
    rows = (f"{t},90,{-34 + m / 111e3:.7f},138\n" for t, m in zip(time_s, north_m, strict=True))
    (tmp_path / "b.csv").write_text("time,heading,lat,lon\n" + "".join(rows))
    options = "--label", "a", "--heading", tmp_path / "b.csv", "-o", tmp_path / "o.npz", "--json"
    notes = json.loads(command("import", tmp_path / "r.npz", *RADAR, *options))["notes"]
    assert ["range fits best with --clock-offset-s -25" in n for n in notes] == [True] * bool(
        wrong_s
    )


SAMPLES = {
    "b.csv": table(ticks_s=TICKS_S[:4]).encode(),
    "b.nmea": nmea()[:700].encode(),
    "b.tlog": tlog(gps=True)[:2500],
}


@pytest.mark.parametrize("name", SAMPLES)
@given(share=st.floats(0, 1), cut=st.integers(0, 30), text=st.text(',;."\n-e19:$', max_size=4))
def test_any_heading_log_is_refused_or_finite(tmp_path_factory, name, share, cut, text):
    path, offset = tmp_path_factory.getbasetemp() / name, int(share * len(SAMPLES[name]))
    path.write_bytes(SAMPLES[name][:offset] + text.encode() + SAMPLES[name][offset + cut :])
    try:
        log = read_vehicle_log(path, LogSettings())
    except InputError as error:
        assert name in str(error)
    else:
        assert np.abs(log.headings.values) == pytest.approx(1)
        assert (np.diff(log.headings.time_s) >= 0).all()


def test_a_week_rollover_is_named_and_allowed_for(tmp_path):
    summary, data = run(tmp_path, "b.csv", table(START_S - 1024 * 604_800), *RADAR)
    assert np.abs(signed_deg(data.aspect_deg - (180 - heading_deg(LOOKS_S)))).max() < 0.1
    assert "1,024 weeks before the looks'. That is a GPS week rollover" in summary["notes"][0]


@pytest.mark.parametrize("boat", [(), ("--heading", 70, "--boat", -34, 138)])
def test_the_radars_own_track_gives_bearing_range_and_depression(tmp_path, boat):
    ticks_s = TICKS_S[TICKS_S < 50]
    places = [Place(-34, 138).moved(toward(2 * t, 400)) for t in ticks_s]
    orbit = ticks_s, START_S + ticks_s, 0 * ticks_s, *np.transpose(places), 614 + 0 * ticks_s
    (tmp_path / "drone.ulg").write_bytes(autopilot_logs.ulog(*orbit))
    track = "--track", tmp_path / "drone.ulg", "--water-level-m", 584
    summary, data = run(tmp_path, "b.csv", table(), *track, *boat)
    time_s = LOOKS_S[LOOKS_S < 50]
    assert list(summary["dropped"].values()) == [
        {"before or after the radar's track": len(LOOKS_S) - len(time_s)}
    ]
    assert data.bearing_deg == pytest.approx(2 * time_s, abs=0.01)
    aspect_deg = 2 * time_s - (70 if boat else heading_deg(time_s))
    assert np.abs(signed_deg(data.aspect_deg - aspect_deg)).max() < 0.1
    assert data.range_m == pytest.approx(math.hypot(400, 30), abs=0.05)
    assert data.depression_deg == pytest.approx(math.degrees(math.atan(30 / 400)), abs=0.01)
