import base64
import csv
import dataclasses
import io
import json
import re

import numpy as np
import pytest
from mcap.reader import make_reader
from shapely.geometry import shape

from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place
from nextlook.onboard.base.wording import advice_line
from nextlook.onboard.config import Log
from nextlook.trainer.report import flight_report
from nextlook.trainer.rig.flight import run_flight
from nextlook.trainer.world.faults import Fault
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from nextlook.trainer.world.world import World
from tests.support import FIXTURES
from tests.support.field import command

NAMES = ("=1+1", "<script>", "</script><script>document.title='run'</script>", 'Côte "A"')


@pytest.fixture(scope="module")
def flown(model, tmp_path_factory):
    """A flight by the real loop, whose radar falls silent. Returns its log and its advice."""
    folder = tmp_path_factory.mktemp("flight")
    dataclasses.replace(model, classes=NAMES).save(folder / "m.nlm")
    scenario = Scenario(
        str(folder / "m.nlm"),
        duration_s=45,
        stop_at_decision=False,
        boat=BoatUnderWay("launch", heading_deg=70.0),
        aircraft=Aircraft(bearing_deg=190.0, frames="profile", pose_rate_hz=10, pointing="camera"),
        faults=(Fault("silent", at_s=20, for_s=10),),
    )
    _, (log,) = run_flight(World(scenario), folder, real_time=False, tell=False)
    command("report", log)
    return log, [each for each in LogReader(log) if isinstance(each, dict)]


def content(page):
    return json.loads(
        re.search('type="application/json">(.*?)</script>', page.read_text("utf-8"))[1]
    )


def test_the_page_holds_the_flight_as_flown(flown):
    log, flight = flown
    data = content(log.with_suffix(".html"))
    assert data["time_s"] == [each["time_s"] for each in flight]
    assert [each["name"] for each in data["classes"]] == [*NAMES, "unknown"]
    known = 1 - flight[-1]["unknown_probability"]
    shares = [known * flight[-1]["probabilities"][name] for name in NAMES] + [1 - known]
    assert [each["probability"][-1] for each in data["classes"]] == pytest.approx(shares, abs=1e-3)
    assert np.hypot(*np.subtract(data["boat"][-1], data["aircraft"][-1])) == pytest.approx(
        flight[-1]["range_m"], abs=1
    )
    assert data["heading_deg"][-1] == pytest.approx(flight[-1]["target_heading_deg"], abs=0.02)
    silent_s = [each["time_s"] for each in flight if each["status"] == "radar_silent"]
    assert [silent_s[0], silent_s[-1]] in data["faults"]
    waterfall = np.frombuffer(base64.b64decode(data["waterfall"]), np.uint8).reshape(
        len(flight), -1
    )
    for advice, column in zip(flight, waterfall, strict=True):
        assert abs(column.argmax() - 48) < 12 if advice["status"] == "ok" else not column.any()


def test_the_heading_belief_peaks_at_the_heading_flown_and_ends_at_the_truth(flown):
    log, flight = flown
    levels = base64.b64decode(content(log.with_suffix(".html"))["heading_belief"])
    belief = (np.frombuffer(levels, np.uint8).reshape(len(flight), 72) / 255) ** 2
    for advice, column in zip(flight, belief, strict=True):
        if advice["status"] == "ok":
            assert column.sum() == pytest.approx(1, abs=0.05)
            assert abs(signed_deg(5.0 * column.argmax() - advice["target_heading_deg"])) < 7.5
        else:
            assert not column.any()
    assert belief[-1, 70 // 5 - 2 : 70 // 5 + 3].sum() > 0.8


def test_a_long_flight_is_thinned_but_keeps_its_faults_and_slowest_line(
    flown, tmp_path, monkeypatch
):
    monkeypatch.setattr(flight_report, "_MAX_LINES", 5)
    command("report", flown[0], "-o", tmp_path / "thin.html")
    thin, whole = content(tmp_path / "thin.html"), content(flown[0].with_suffix(".html"))
    assert thin["time_s"] == whole["time_s"][::8]
    assert (thin["faults"], max(thin["latency_ms"])) == (whole["faults"], max(whole["latency_ms"]))


def test_chromium_scrubs_the_flight_and_runs_no_class_name(flown, in_browser):
    log, flight = flown
    script = """
        const seen = () => [element("readout").textContent, element("plan").toDataURL()];
        const linked = seen();
        slider.value = 2;
        slider.dispatchEvent(new Event("input"));
        const slid = seen();
        const clientX = element("timeline").getBoundingClientRect().right;
        element("timeline").dispatchEvent(new PointerEvent("pointerdown", { buttons: 1, clientX }));
        const keys = [...document.querySelectorAll("#strips .key")].map((key) => key.textContent);
        return [linked, slid, seen(), keys, document.title];
    """
    *views, keys, title = in_browser(log.with_suffix(".html"), script, f"#t={flight[9]['time_s']}")
    assert [text for text, _ in views] == [advice_line(flight[n]).strip() for n in (9, 2, -1)]
    assert len({plan for _, plan in views}) == 3
    assert (keys, title) == ([*NAMES, "unknown"], "flight.nll")


def test_csv_holds_each_line_and_no_formula(flown):
    log, flight = flown
    command("export", log, "-o", log.with_suffix(".csv"))
    with log.with_suffix(".csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["status"] for row in rows] == [each["status"] for each in flight]
    assert float(rows[-1]["probabilities.=1+1"]) == flight[-1]["probabilities"]["=1+1"]
    assert float(rows[0]["viewpoint.lat_deg"]) == flight[0]["viewpoint"]["lat_deg"]
    assert not any(cell.startswith("=") for row in rows for cell in (*row, *row.values()))


def test_geojson_and_mcap_are_read_by_their_own_libraries(flown):
    log, flight = flown
    command("export", log)
    features = json.loads(log.with_suffix(".nll.geojson").read_text())["features"]
    last = {each["properties"]["kind"]: shape(each["geometry"]).coords[-1] for each in features}
    assert last["boat"] == pytest.approx((138.3, -34.9), abs=1e-4)
    aircraft, boat = (Place(*last[kind][::-1]) for kind in ("aircraft", "boat"))
    assert abs(aircraft.offset_m(boat)) == pytest.approx(flight[-1]["range_m"], abs=1)

    with log.with_suffix(".nll.mcap").open("rb") as file:
        topics = {}
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            body = json.loads(message.data)
            assert set(body) <= set(json.loads(schema.data)["properties"])
            topics.setdefault(channel.topic, []).append((message.log_time, body))
    assert set(topics) == {"/advice", "/health", "/aircraft", "/boat", "/viewpoint", "/contacts/1"}
    assert [body.get("label") for _, body in topics["/advice"]] == [e["label"] for e in flight]
    elapsed_s = (topics["/advice"][-1][0] - topics["/advice"][0][0]) / 1e9
    assert elapsed_s == pytest.approx(flight[-1]["time_s"] - flight[0]["time_s"], abs=0.002)


def test_a_log_of_the_first_format_and_a_damaged_one_are_reported(flown, tmp_path):
    command("report", FIXTURES / "flight-v1.nll", "-o", tmp_path / "old.html")
    assert any(content(tmp_path / "old.html")["aircraft"])
    data = flown[0].read_bytes()
    (tmp_path / "hurt.nll").write_bytes(data[:-60_000] + data[-40_000:-999])
    command("report", tmp_path / "hurt.nll")
    assert "the log lacks records" in (tmp_path / "hurt.html").read_text("utf-8")
    assert "must end in" in command("export", flown[0], "-o", tmp_path / "a.nll", status=2)


def test_every_file_of_a_rotated_log_gives_its_looks(tmp_path):
    scenario = Scenario(
        duration_s=12,
        boat=BoatUnderWay(reports="ahrs"),
        aircraft=Aircraft(pointing="camera"),
        log=Log(rotate_mb=2),
    )
    rig, logs = run_flight(World(scenario), tmp_path, real_time=False, tell=False)
    command("import", *logs, "--label", "cabin", "-o", tmp_path / "d.npz")
    flight = [each.advice for each in rig.flight.lines]
    looks = [each for each in flight if each["status"] == "no_model"]
    with np.load(tmp_path / "d.npz") as data:
        assert len(logs) > 1 and len(looks) > len(flight) / 2
        for name in ("time_s", "range_m", "aspect_deg"):
            assert data[name].tolist() == [each[name] for each in looks]

    command("export", *logs[::-1], "-o", tmp_path / "all.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "all.csv").read_text("utf-8-sig"))))
    assert [int(row["frame"]) for row in rows] == [each["frame"] for each in flight]
    command("report", *logs, "-o", tmp_path / "all.html")
    assert f"{len(flight)} lines of advice" in (tmp_path / "all.html").read_text()
    assert "different flights" in command("report", logs[0], FIXTURES / "flight-v1.nll", status=2)
