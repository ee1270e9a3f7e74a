"""The table of contacts in every format, from logs whose advice is written here."""

import contextlib
import csv
import html
import itertools
import json
import re
from xml.etree import ElementTree

import jsonschema
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from shapely.geometry import shape

from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import Config, Input, Log
from nextlook.onboard.logs.recording import Recorder
from nextlook.trainer.flights.maps import cut_at_180
from tests.support import FIXTURES
from tests.support.field import command
from tests.support.lines import flying

KML = {"": "http://www.opengis.net/kml/2.2"}
NAME = "=<b>Côte & \x07</b>"
# 2026-01-01 00:00:00 UTC.
LAUNCH_S = 1_767_225_600
# As in foxglove-sdk's schemas/jsonschema/LocationFix.json.
REQUIRED = "timestamp frame_id latitude longitude altitude position_covariance".split()
REQUIRED += ["position_covariance_type"]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """Three boats share the beam. One crosses 180°, and two have a decision revoked."""
    folder = tmp_path_factory.mktemp("sortie")
    config = Config({"radar": Input("loop://")}, log_dir=str(folder), log=Log(reserve_mb=0))
    with contextlib.closing(Recorder(config, None)) as recorder:
        for second in range(1, 7):
            advice = flying(float(second), 3, utc_s=LAUNCH_S + second, contact=second % 3 + 1)
            for key in ("own", "target", "viewpoint"):
                advice[key] |= {"lat_deg": -16.0, "lon_deg": 179.99}
            crossing, twice, revoked = advice["contacts"]
            for each in advice["contacts"]:
                each |= {"lat_deg": -16.0 - each["id"] / 100, "lon_deg": 179.99, "length_m": 21.0}
                each |= {"seen_s": float(second), "probability": 0.6, "unknown_probability": 0.1}
            crossing["lon_deg"] = round((179.9965 + second / 1000 + 180) % 360 - 180, 7)
            crossing |= {"label": NAME, "decision": NAME, "probability": 0.995, "mmsi": 3123456}
            crossing |= {"ais": {"name": NAME}, "ais_mismatch": "AIS says 8 m"}
            twice["decision"] = "ferry" if second < 4 else "unknown"
            twice |= {"probability": 0.01, "unknown_probability": 0.98} if second >= 4 else {}
            revoked["decision"] = "launch" if second < 3 else None
            recorder.advice(advice | {"status": "ok", "encounter": advice["contact"] + 10})
    command("export", recorder.path)
    return recorder.path


def beside(log, ending):
    return log.with_name(log.name + ending)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_table_holds_final_decisions_only(log, tmp_path):
    rows = rows_of(beside(log, ".contacts.csv"))
    told = ("decision", "likeliest", "confidence", "decided_utc")
    assert [[row[key] for key in told] for row in rows] == [
        [f"'{NAME}", f"'{NAME}", "0.995", "2026-01-01T00:00:01.000+00:00"],
        ["unknown", "unknown", "0.98", "2026-01-01T00:00:04.000+00:00"],
        ["", "launch", "0.6", ""],
    ]
    assert (rows[0]["mmsi"], rows[0]["lon_deg"]) == ("3123456", "-179.9975")
    command("export", log, "--contacts", "-o", tmp_path / "boats.csv")
    assert rows_of(tmp_path / "boats.csv") == rows
    assert len(rows_of(beside(log, ".csv"))) == 6


def test_the_report_opens_with_that_table_and_draws_a_track_for_each_boat(log):
    command("report", log)
    page = log.with_suffix(".html").read_text("utf-8")
    assert "1 unknown, 1 undecided." in page and "<b>Côte" not in page
    table = re.search('id="contacts">(.*?)</table>.*id="scrub"', page, re.S)[1]
    text = html.unescape(re.sub("<[^>]*>", " ", table))
    assert "ferry" not in text
    for words in ("undecided, likeliest launch", "MMSI 003123456", "AIS says 8 m", "21.0 m", "98%"):
        assert words in text
    tracks = json.loads(re.search('application/json">(.*?)</script>', page)[1])["tracks"]
    spans_m = [abs(complex(*t["places"][-1]) - complex(*t["places"][0])) for t in tracks]
    assert spans_m == pytest.approx([535, 0, 0], abs=1)


def test_geojson_has_a_point_and_a_track_for_each_boat_cut_at_180(log):
    points = json.loads(beside(log, ".contacts.geojson").read_text())["features"]
    assert [each["properties"]["decision"] for each in points] == [NAME, "unknown", None]
    assert points[0]["geometry"] == {"type": "Point", "coordinates": [-179.9975, -16.01]}
    features = json.loads(beside(log, ".geojson").read_text())["features"]
    boats = [each for each in features if each["properties"]["kind"] == "boat"]
    assert [each["properties"]["encounter"] for each in boats] == [11, 12, 13]
    assert all(shape(each["geometry"]).is_valid for each in features)
    west, east = boats[0]["geometry"]["coordinates"]
    assert (west[-1], east[0]) == ([180, -16.01], [-180, -16.01])


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(-50, 50)), min_size=1, max_size=9))
def test_a_cut_track_keeps_its_length(steps):
    unwrapped = [(180 + east / 100, north / 100) for east, north in steps]
    pieces = cut_at_180([Place(lat, lon - 360 * (lon > 180)) for lon, lat in unwrapped])
    whole = sum(abs(complex(*a) - complex(*b)) for a, b in itertools.pairwise(unwrapped))
    assert sum(shapely.LineString(each).length for each in pieces) == pytest.approx(whole, abs=1e-5)


def test_kml_parses_and_its_names_stay_text(log):
    document = ElementTree.parse(beside(log, ".kml"))
    marks = [each for each in document.iterfind(".//Placemark", KML) if each.findall("Point", KML)]
    names = [each.findtext("name", namespaces=KML) for each in marks]
    assert names == ["1 =<b>Côte & \\x07</b>", "2 unknown", "3 undecided"]
    assert "<b>" not in marks[0].findtext("description", namespaces=KML)
    assert marks[0].findtext("Point/coordinates", namespaces=KML) == "-179.9975000,-16.0100000"
    assert marks[1].findtext(".//Data[@name='confidence']/value", namespaces=KML) == "0.98"
    assert len(document.findall(".//LineString", KML)) == 2


def mcap_topics(path):
    topics = {}
    with path.open("rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            body = json.loads(message.data)
            if not topics.setdefault(channel.topic, []):
                jsonschema.validate(body, json.loads(schema.data))
            if schema.name == "foxglove.LocationFix":
                assert list(body) == REQUIRED and len(body["position_covariance"]) == 9
            topics[channel.topic].append(body)
    return topics


def test_every_location_fix_has_the_fields_that_foxglove_requires(log):
    fixes = mcap_topics(beside(log, ".mcap"))["/contacts/2"]
    assert [each["timestamp"]["sec"] - LAUNCH_S for each in fixes] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("names", [["flight-v1"], ["checked-v1"], ["rotated-v1", "rotated-v1.2"]])
def test_logs_of_version_1_report_and_export_whole(names, tmp_path):
    logs = [FIXTURES / f"{name}.nll" for name in names]
    flown = [each for log in logs for each in LogReader(log) if isinstance(each, dict)]
    outs = [tmp_path / name for name in ("a.csv", "contacts.csv", "a.mcap", "a.kml", "a.geojson")]
    command("export", *logs, *(f"--out={each}" for each in outs))
    rows = rows_of(outs[0])
    assert [float(row["time_s"]) for row in rows] == [each["time_s"] for each in flown]
    assert all(row["aircraft.lat_deg"] for row in rows if row["status"] == "ok")
    final = {each["encounter"]: each["decision"] or "" for each in flown if each["encounter"]}
    assert {int(row["id"]): row["decision"] for row in rows_of(outs[1])} == final
    assert len(mcap_topics(outs[2])["/advice"]) == len(flown)
    command("report", *logs, "-o", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert f"{len(flown)} lines of advice" in page and f"{len(final)} contact" in page
