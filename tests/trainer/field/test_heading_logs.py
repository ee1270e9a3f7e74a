"""Each kind of log gives the heading and the place that it was written from."""

from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink import DFReader
from pynmeagps import calc_checksum
from scipy.spatial.transform import Rotation

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import signed_deg
from nextlook.trainer.field.tracks.rows import LogSettings
from nextlook.trainer.field.tracks.vehicle_log import read_vehicle_log
from tests.support import autopilot_logs, real_data

# Ten seconds before midnight, on a day that could also be a month.
START_S = datetime(2026, 5, 3, 23, 59, 50, tzinfo=UTC).timestamp()
TICKS_S = np.arange(125) / 5
CHECKED_S = np.arange(3.1, 22, 1.3)


def heading_deg(time_s):
    return (330 + 4 * time_s) % 360


def lat_deg(time_s):
    return -34 + 1e-6 * time_s


def moment(time_s):
    return datetime.fromtimestamp(START_S + time_s, UTC)


def read(folder, name, content, **settings):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_vehicle_log(str(folder / name), LogSettings(**settings))


def worst_deg(log, start_s=START_S):
    got_deg = log.heading_deg(start_s + CHECKED_S, 0.0)
    return np.abs(signed_deg(got_deg - heading_deg(CHECKED_S))).max()


def ticks(first_fix_s=2.0):
    utc_s = np.where(first_fix_s > TICKS_S, np.nan, START_S + TICKS_S)
    places = lat_deg(TICKS_S), np.full(len(TICKS_S), 138.0), 40 + TICKS_S
    return 77 + TICKS_S, utc_s, heading_deg(TICKS_S), *places


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("1.BIN", lambda: autopilot_logs.dataflash(*ticks(), ballast=2)),
        ("1.bin", lambda: autopilot_logs.dataflash(*ticks(), era="2014")),
        ("cut.bin", lambda: autopilot_logs.dataflash(*ticks())[:-37]),
        ("padded.bin", lambda: autopilot_logs.dataflash(*ticks()) + b"\xff" * 2000),
        ("1.log", lambda: autopilot_logs.dataflash_text(*ticks())),
        ("a.ulg", lambda: autopilot_logs.ulog(*ticks(), ballast=2)),
        ("a.ulg", lambda: autopilot_logs.ulog(*ticks(), era="2020")),
        ("cut.ulg", lambda: autopilot_logs.ulog(*ticks())[:-37]),
    ],
)
def test_an_autopilots_log_gives_heading_and_place_in_utc(tmp_path, capfd, name, content):
    log = read(tmp_path, name, content())
    assert worst_deg(log) < 0.01
    at_s = START_S + CHECKED_S
    assert log.places.at(at_s) == pytest.approx(lat_deg(CHECKED_S) + 138j, abs=2e-7)
    assert log.altitudes_m.at(at_s).real == pytest.approx(40 + CHECKED_S, abs=0.01)
    assert (capfd.readouterr(), log.notes) == (("", ""), ())


def test_a_dataflash_log_that_cannot_be_read_to_its_end_says_so(tmp_path):
    whole = autopilot_logs.dataflash(*ticks())
    middle = whole.index(b"\xa3\x95\x01", len(whole) // 2)
    log = read(tmp_path, "1.bin", whole[:middle] + b"\xa3\x95\x77" + whole[middle:])
    assert "damaged, and only the first 5" in log.notes[0]


def test_a_dataflash_log_reads_as_pymavlink_reads_it_one_message_at_a_time(tmp_path):
    log = read(tmp_path, "1.bin", autopilot_logs.dataflash(*ticks(0), ballast=1))
    with DFReader.DFReader_binary(str(tmp_path / "1.bin")) as reader:
        messages = list(iter(lambda: reader.recv_match(type="ATT"), None))
    assert log.time_s == pytest.approx([each._timestamp for each in messages], abs=1e-3, rel=0)
    assert log.heading_deg(log.time_s, 0) == pytest.approx([each.Yaw for each in messages])


@pytest.mark.parametrize("name", ["1.bin", "a.ulg"])
def test_an_autopilot_without_a_fix_keeps_its_own_clock(tmp_path, name):
    write = autopilot_logs.ulog if name == "a.ulg" else autopilot_logs.dataflash
    log = read(tmp_path, name, write(*ticks(99)))
    assert worst_deg(log, 77) < 0.01
    assert not len(log.places.time_s)


def sentence(body):
    return f"${body}*{calc_checksum(body)}"


def gyro(time_s):
    return [f"HEHDT,{heading_deg(time_s):.1f},T"]


def with_fixes(compass, every=5):
    def bodies(time_s):
        now = moment(time_s)
        fix = f"GPRMC,{now:%H%M%S},A,3400.00,S,13800.00,E,0.0,,{now:%d%m%y},8.0,E,A"
        return [fix] * (round(5 * time_s) % every == 0) + compass(time_s)

    return bodies


def nmea(bodies, line=lambda time_s, text: text):
    return "".join(f"{line(t, sentence(each))}\r\n" for t in TICKS_S for each in bodies(t))


def tag_block(body):
    return f"\\{body}*{calc_checksum(body)}\\"


@pytest.mark.parametrize(
    "line",
    [
        lambda t, text: f"{moment(t):%Y-%m-%dT%H:%M:%S.%f}Z {text}",
        lambda t, text: f"gyro_1\t{moment(t + 7200):%Y-%m-%dT%H:%M:%S.%f}+02:00\t{text}",
        lambda t, text: f'{moment(t):%Y-%m-%d %H:%M:%S.%f},"{text}"',
        lambda t, text: f"[{moment(t):%Y/%m/%d %H:%M:%S}] {text}",
        lambda t, text: f"gyro {moment(t):%Y:%j:%H:%M:%S.%f} {text}",
        lambda t, text: f"{START_S + t:.3f} {text[:-3]}",
        lambda t, text: f"{1e3 * (START_S + t):.0f};N;{text}",
        lambda t, text: f"{text},{START_S + t:.1f}",
        lambda t, text: tag_block(f"s:gyro,c:{int(START_S + t)}") + text,
        lambda t, text: tag_block(f"c:{1e3 * (START_S + t):.0f},n:7") + text,
    ],
)
def test_a_gyro_alone_is_dated_by_its_lines(tmp_path, line):
    assert worst_deg(read(tmp_path, "gyr1-2026-05-03", nmea(gyro, line))) < 0.01


def test_a_day_that_could_be_a_month_needs_its_form(tmp_path):
    def log(later_s):
        return nmea(gyro, lambda t, text: f"{moment(t + later_s):%m/%d/%Y,%H:%M:%S.%f},{text}")

    with pytest.raises(InputError, match="--heading-time-format"):
        read(tmp_path, "g.Raw", log(0))
    assert worst_deg(read(tmp_path, "g.Raw", log(0), time_format="%m/%d/%Y,%H:%M:%S.%f")) < 0.01
    assert worst_deg(read(tmp_path, "g.Raw", log(20 * 86_400)), START_S + 20 * 86_400) < 0.01


@pytest.mark.parametrize(("form", "notes"), [("%Y-%m-%d %H:%M:%S.%f", 1), ("%H:%M:%S.%f", 0)])
def test_a_logger_in_local_time_is_set_right_by_the_receiver(tmp_path, form, notes):
    text = nmea(with_fixes(gyro), lambda t, text: f"{moment(t + 3600):{form}} {text}")
    log = read(tmp_path, "b.txt", text)
    assert worst_deg(log) < 0.01
    assert ["+3600 s" in note for note in log.notes] == [True] * notes


def test_garbled_sentences_are_counted_and_passed_over(tmp_path):
    text = nmea(gyro, lambda t, text: f"{moment(t)} {text}")
    log = read(tmp_path, "b.nmea", text.replace(",350.0", ",150.0").replace(",10.0,T*", ",10.0,T"))
    assert worst_deg(log) < 0.01
    assert log.notes[0].endswith("passed over: 2")


def test_slow_fixes_date_a_steady_compass(tmp_path):
    log = read(tmp_path, "b.nmea", nmea(with_fixes(gyro, every=20)))
    assert worst_deg(log) < 0.01


@pytest.mark.parametrize("error_deg", [0, 20])
def test_one_compass_is_used_and_another_that_disagrees_is_named(tmp_path, error_deg):
    def two(time_s):
        return [f"HCHDG,{(heading_deg(time_s) - 8 + error_deg) % 360:.1f},,,,", *gyro(time_s)]

    log = read(tmp_path, "b.nmea", nmea(with_fixes(two)))
    assert worst_deg(log) < 0.01
    assert ["HCHDG differs from it by 20°" in note for note in log.notes] == [True] * (
        error_deg > 0
    )
    other = read(tmp_path, "b.nmea", nmea(with_fixes(two)), source="hchdg")
    assert worst_deg(other) == pytest.approx(error_deg, abs=0.01)


def test_two_compasses_under_one_name_are_refused(tmp_path):
    with pytest.raises(InputError, match="two compasses seem to send HEHDT"):
        read(tmp_path, "b.nmea", nmea(with_fixes(lambda t: gyro(t) + gyro(t + 5))))


@pytest.mark.parametrize(
    ("name", "headings", "first_deg"),
    [("merrimac_gofree", 1360, 182.3), ("oxts_pashr", 99, 10.5), ("saab_r4", 11, 4.0)],
)
def test_real_boats_logs_are_read_without_a_doubt(name, headings, first_deg):
    log = read_vehicle_log(real_data(f"captures/nmea-ais/{name}.nmea"), LogSettings())
    assert len(log.time_s) >= headings
    assert log.heading_deg(log.time_s[:1], 0) == pytest.approx(first_deg, abs=0.7)
    assert not log.notes


def table(header, row, title=""):
    return title + "".join(f"{line}\n" for line in [header, *map(row, TICKS_S)])


def xsens(axes, columns, cells):
    def row(t):
        now = moment(t)
        utc = f"{now.microsecond * 1000}\t{now:%Y\t%m\t%d\t%H\t%M\t%S}\t7"
        return f"{round(5 * t):05}\t{round(1e4 * t)}\t{utc}\t" + "\t".join(map(str, cells(t)))

    parts = ("Nano", "Year", "Month", "Day", "Hour", "Minute", "Second", "Valid")
    header = "\t".join(["PacketCounter", "SampleTimeFine", *(f"UTC_{p}" for p in parts), *columns])
    title = f"// General information:\n//  Coordinate system: {axes}\n" if axes else ""
    return table(header, row, title)


def enu(time_s):
    return Rotation.from_euler("ZYX", [90 - heading_deg(time_s), 10, -20], degrees=True)


def airdata(t):
    return f"{1e3 * t + 4000:.0f},{moment(t):%Y-%m-%d %H:%M:%S},-34,138,100,{heading_deg(t):.1f},9,"


AIRDATA = (
    "time(millisecond),datetime(utc),latitude,longitude,altitude_above_seaLevel(feet), "
    "compass_heading(degrees),gimbal_heading(degrees),message"
)
MATRIX = [f"Mat[{row}][{column}]" for column in "123" for row in "123"]
QUATERNION = [f"Quat_q{index}" for index in range(4)]
TABLES = {
    "Xsens": xsens("ENU", ["Yaw"], lambda t: [signed_deg(90 - heading_deg(t))]),
    "Xsens untitled": xsens("", ["Yaw"], lambda t: [signed_deg(90 - heading_deg(t))]),
    "Xsens NED": xsens("NED", ["Yaw"], lambda t: [signed_deg(heading_deg(t))]),
    "Xsens NWU": xsens("NWU", ["Yaw"], lambda t: [signed_deg(-heading_deg(t))]),
    "Xsens matrix": xsens("ENU", MATRIX, lambda t: enu(t).as_matrix().T.ravel()),
    "Xsens quaternion": xsens("ENU", QUATERNION, lambda t: np.roll(enu(t).as_quat(), 1)),
    "axes in the title": table(
        "time_s,Yaw", lambda t: f"{START_S + t},{90 - heading_deg(t)}", "# east-north-up\n"
    ),
    "Airdata": table(AIRDATA, airdata),
    "Airdata cut short": table(AIRDATA, airdata)[:-20],
    "nanoseconds": table(
        "timestamp,heading_rad", lambda t: f"{(START_S + t) * 1e9:.0f},{np.radians(heading_deg(t))}"
    ),
    "whole seconds": table("utc,hdg", lambda t: f"{int(START_S + t)},{heading_deg(t)}"),
    "date and time": table(
        "Date,Time,Heading", lambda t: f"{moment(t):%Y-%m-%d,%H:%M:%S.%f},{heading_deg(t)}"
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_devices_tables_need_no_options(tmp_path, kind):
    log = read(tmp_path, "b.txt", TABLES[kind])
    assert worst_deg(log) < 0.01
    assert not log.notes


def test_airdata_gives_a_track_in_metres(tmp_path):
    log = read(tmp_path, "b.csv", TABLES["Airdata"], use="track")
    assert log.altitudes_m.values.real == pytest.approx(30.48)


@pytest.mark.parametrize(
    ("header", "row", "settings"),
    [
        (
            "Time [s],Stamp,Att::Y [deg],yaw",
            lambda t: f"{t},{1e3 * (START_S + t):.0f},{heading_deg(t)},0",
            {"columns": {"time": "stamp", "heading": "Att::Y [deg]"}, "time_unit": "ms"},
        ),
        (
            "time;yaw",
            lambda t: f"{moment(t):%d.%m.%Y %H:%M:%S.%f};{np.radians(90 - heading_deg(t))}",
            {"time_format": "%d.%m.%Y %H:%M:%S.%f", "angle_unit": "rad", "yaw": "enu"},
        ),
        (
            "%time,o.x,o.y,o.z,o.w",
            lambda t: ",".join(map(str, [int((START_S + t) * 1e9), *enu(t).as_quat()])),
            {"columns": {"time": "%time"} | {f"q{a}": f"o.{a}" for a in "wxyz"}, "yaw": "enu"},
        ),
    ],
)
def test_any_table_is_read_with_options(tmp_path, header, row, settings):
    with pytest.raises(InputError, match=r"--heading-|beyond|radians"):
        read(tmp_path, "b.csv", table(header, row))
    assert worst_deg(read(tmp_path, "b.csv", table(header, row), **settings)) < 0.01


def test_a_yaw_of_unstated_axes_is_held_against_the_course(tmp_path):
    def northward(yaw_deg):
        return table("time,yaw_deg,lat,lon", lambda t: f"{t},{yaw_deg},{-34 + 4e-5 * t},138")

    with pytest.raises(InputError, match="--heading-yaw enu"):
        read(tmp_path, "b.csv", northward(92))
    assert not read(tmp_path, "b.csv", northward(358)).notes
    (note,) = read(tmp_path, "b.csv", table("time,yaw_deg", lambda t: f"{t},92")).notes
    assert "taken as clockwise from north" in note


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.mtb", bytes(range(256)), r"not in a format .* PX4 \(\.ulg\)"),
        ("adc_data.bin", bytes(5000), "not an ArduPilot log"),
        ("b.ulg", b"ULog", "not a PX4 log, or a damaged one"),
        ("b.nmea", nmea(gyro), "no date"),
        ("b.csv", table("utc,hdg", lambda t: f"{moment(t):%Y-%m-%d %H:%M},7"), "keep the seconds"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


SAMPLES = {
    "1.bin": autopilot_logs.dataflash(*(each[:15] for each in ticks(1))),
    "a.ulg": autopilot_logs.ulog(*(each[:15] for each in ticks(1))),
    "x.txt": TABLES["Xsens quaternion"][:900].encode(),
    "a.csv": TABLES["Airdata"][:700].encode(),
    "b.log": nmea(with_fixes(gyro), lambda t, text: f"{moment(t)} {text}")[:900].encode(),
}


@pytest.mark.parametrize("name", SAMPLES)
@given(share=st.floats(0, 1), cut=st.integers(0, 9), noise=st.binary(max_size=4))
def test_any_damage_is_refused_or_leaves_a_usable_log(tmp_path_factory, name, share, cut, noise):
    offset = int(share * len(SAMPLES[name]))
    content = SAMPLES[name][:offset] + noise + SAMPLES[name][offset + cut :]
    try:
        log = read(tmp_path_factory.getbasetemp(), name, content)
    except InputError as error:
        assert name in str(error)
    else:
        assert np.abs(log.headings.values) == pytest.approx(1)
        assert (np.diff(log.time_s) >= 0).all()
