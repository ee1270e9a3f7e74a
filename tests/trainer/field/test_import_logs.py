import csv
import dataclasses
import io
import json
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.flight_log import FORMAT_VERSION, SYNC
from nextlook.firmware_iface.framing import pack
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.datasets.classify import Looks, classify
from nextlook.onboard.datasets.data_files import load_profiles
from nextlook.onboard.dsp.radar import Calibration
from nextlook.onboard.planning.encounter import Mission
from nextlook.trainer.field.labels import read_spans
from nextlook.trainer.field.recordings import log_looks
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario, load_scenario
from tests.support import ROOT
from tests.support.field import command, write_log


def fly(path, model=None, frames="profile", duration_s=60, calibration=None, **boat):
    scenario = Scenario(
        duration_s=duration_s,
        stop_at_decision=False,
        boat=BoatUnderWay("cabin", heading_deg=70.0, **boat),
        aircraft=Aircraft(pose_rate_hz=10, frames=frames, pointing="camera"),
    )
    return write_log(path, scenario, model, calibration=calibration or Calibration())


def imported(log, *options):
    out = log.with_name("out.npz")
    return json.loads(command("import", log, "-o", out, "--json", *options)), load_profiles(out)


def heading_error_deg(data):
    return np.abs(signed_deg(data.bearing_deg - data.aspect_deg - 70))


def test_imported_looks_give_the_answer_that_the_flight_gave(tmp_path, model):
    calibration = Calibration(gain_db=1.5)
    _, flight = fly(tmp_path / "a.nll", model, "raw", 12, calibration, reports="ahrs")
    _, data = imported(tmp_path / "a.nll", "--label", "Côte", "--hull", "7")
    assert (set(data.label), set(data.hull), data.calibration["gain_db"]) == ({"Côte"}, {"7"}, 1.5)
    assert heading_error_deg(data).max() < 4
    (answer,) = classify(Mission(model), Looks(model, data), data.encounters())
    *_, last = (each for each in flight if each["looks"])
    assert (answer["label"], answer["looks"]) == ("cabin", last["looks"])
    assert answer["llr"] == pytest.approx(last["llr"], rel=0.05)


def test_an_aspect_that_the_model_guessed_is_not_imported(tmp_path, model):
    _, flight = fly(tmp_path / "a.nll", model, duration_s=10)
    summary, data = imported(tmp_path / "a.nll", "--label", "cabin")
    assert flight[-1]["aspect_deg"] is not None
    assert np.isnan(data.aspect_deg).all()
    assert "have no aspect" in summary["notes"][0]
    assert (
        heading_error_deg(imported(tmp_path / "a.nll", "--label", "c", "--heading", -290)[1]).max()
        < 1e-6
    )


def test_a_course_gives_the_aspect_only_under_way(tmp_path):
    fly(tmp_path / "a.nll", speed_mps=4.0, reports="position")
    assert (
        heading_error_deg(
            imported(tmp_path / "a.nll", "--label", "c", "--heading", "Course")[1]
        ).max()
        < 10
    )
    fly(tmp_path / "b.nll", duration_s=10)
    options = "--label", "c", "--heading", "course", "-o", tmp_path / "b.npz"
    assert "too slow to show a course" in command("import", tmp_path / "b.nll", *options, status=2)


def test_the_table_that_inspect_lists_labels_spans_of_a_log(tmp_path):
    header, flight = fly(tmp_path / "a.nll")
    (row,) = csv.DictReader(io.StringIO(command("inspect", tmp_path / "a.nll", "--labels")))
    seen_s = [each["time_s"] for each in flight if each["encounter"]]
    assert (float(row["from_s"]), float(row["to_s"])) == pytest.approx(
        (seen_s[0], seen_s[-1]), abs=0.0051
    )

    ticks_s = header["utc_s"] + np.arange(70)
    (tmp_path / "boat.csv").write_text("time,heading\n" + "".join(f"{t},70\n" for t in ticks_s))
    rows = [
        row | {"to_s": round(seen_s[9], 2), "label": "first", "heading": 70},
        row | {"from_s": seen_s[10], "to_s": seen_s[14]},
        row | {"from_s": seen_s[15], "label": "second", "heading": "boat.csv"},
    ]
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, row, delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    summary, data = imported(tmp_path / "a.nll", "--labels", tmp_path / "labels.csv")
    assert data.label.tolist() == ["first"] * 10 + ["second"] * (len(seen_s) - 15)
    assert summary["dropped"][str(tmp_path / "a.nll")]["not in a labelled span"] == 5
    assert heading_error_deg(data).max() < 1e-6

    moment = datetime.fromtimestamp(header["utc_s"] + seen_s[20] - 0.5, UTC)
    (tmp_path / "labels.csv").write_text(f"Label,From\nlate,{moment.isoformat()}\n")
    _, data = imported(tmp_path / "a.nll", "--labels", tmp_path / "labels.csv")
    assert data.time_s.tolist() == seen_s[20:]


def test_unjudged_looks_inside_an_encounter_do_not_split_its_row(tmp_path):
    header, flight = fly(tmp_path / "a.nll", duration_s=12)
    records = [{"type": "header", "version": FORMAT_VERSION, **header}]
    for advice, encounter in zip(flight, [None, 1, None, None, 1, None, 2, 2], strict=False):
        records.append(
            {"type": "advice", "advice": advice | {"encounter": encounter, "contact": None}}
        )
    (tmp_path / "b.nll").write_bytes(b"".join(pack(SYNC, each) for each in records))
    rows = csv.DictReader(io.StringIO(command("inspect", tmp_path / "b.nll", "--labels")))
    expected = [("", "1"), ("1", "4"), ("", "1"), ("2", "2")]
    assert [(row["encounter"], row["looks"]) for row in rows] == expected


def test_a_survey_is_labelled_by_the_contacts_that_the_crew_saw(tmp_path, model):
    harbour, log = load_scenario(ROOT / "deploy" / "scenarios" / "harbour.toml"), tmp_path / "a.nll"
    _, flight = write_log(log, dataclasses.replace(harbour, duration_s=60), model)
    seen = {each["time_s"]: each["contact"] for each in flight if each["snr_db"] is not None}
    assert "are different boats" in command(
        "import", log, "--label", "a", "-o", tmp_path / "a.npz", status=2
    )
    first = seen[min(seen)]
    _, data = imported(log, "--label", "tug", "--contact", first)
    assert {seen[each] for each in data.time_s} == {first}

    rows = list(csv.DictReader(io.StringIO(command("inspect", log, "--labels"))))
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": f"boat {row['contact']}"} for row in rows)
    _, data = imported(log, "--labels", tmp_path / "labels.csv")
    assert len(data) == len(log_looks(str(log))) == len(seen)
    assert data.label.tolist() == [f"boat {seen[each]}" for each in data.time_s]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,from_s,to_s\na,0,5\nb,4,9\n", "overlaps another"),
        ("label,from_s,to_s\na,5,0\n", "line 2: the span ends before it starts"),
        ("label,form_s\na,5\n", "'form_s' is not"),
        ("label,from\na,03/05/2026 10:00\n", "year first"),
        ("label,heading\na,north\n", "line 2: heading 'north' is not"),
        ("file,label\nother.nll,a\n", "no row has a label for"),
    ],
)
def test_a_table_of_labels_that_could_mislead_is_refused(tmp_path, text, message):
    fly(tmp_path / "a.nll", duration_s=10)
    (tmp_path / "labels.csv").write_text(text)
    options = "--labels", tmp_path / "labels.csv", "-o", tmp_path / "a.npz"
    assert message in command("import", tmp_path / "a.nll", *options, status=2)


LABELS = "file,from_s,to_s,label,hull,heading\na.nll,1.5,20,tug,7,45\na.nll,21,,ferry,,course\n"


@given(st.integers(0, len(LABELS)), st.text(',;."\n\r\0-e1/:', max_size=3))
def test_any_table_of_labels_is_refused_or_in_order(tmp_path_factory, offset, inserted):
    folder = tmp_path_factory.getbasetemp()
    (folder / "labels.csv").write_text(LABELS[:offset] + inserted + LABELS[offset:])
    try:
        spans, _ = read_spans(folder / "labels.csv", [folder / "a.nll"])
    except InputError as error:
        assert "labels.csv" in str(error)
    else:
        assert all(span.label and span.from_s <= span.to_s for span in spans)
