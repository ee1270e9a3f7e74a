import base64
import dataclasses
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from nextlook.onboard.datasets.classify import Looks
from nextlook.onboard.recognition.model import load_model
from nextlook.trainer.models.kept_looks import kept_path
from tests.support import simulated
from tests.support.field import command, save_looks
from tests.support.outcomes import Outcome, singles

NAMES = ["<script>", '_$x^"&$ 船']


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two classes that are one boat, so that only a leak from training can tell them apart."""
    folder, data = tmp_path_factory.mktemp("report"), simulated(["launch"], 288, 1)
    data = dataclasses.replace(data, label=np.random.default_rng(0).choice(NAMES, len(data)))
    command(
        "train", save_looks(folder / "d.npz", data), "-o", folder / "m.nlm", "--method", "sector"
    )
    command("report", folder / "m.nlm", folder / "d.npz")
    return folder, data


def stated_accuracy(page):
    return float(re.search(r"One look is right ([\d.]+)%", page)[1]) / 100


def test_a_model_is_never_scored_on_its_own_training_looks(twins):
    folder, data = twins
    page = (folder / "m.html").read_text("utf-8")
    assert Outcome(load_model(folder / "m.nlm"), data, singles(data)).accuracy > 0.8
    assert stated_accuracy(page) < 0.6
    assert "held-out blocks, refitted" in page


def test_the_table_agrees_with_scikit_learn_on_the_same_blocks(twins):
    folder, data = twins
    features = Looks(load_model(folder / "m.nlm"), data).features
    svm, folds = make_pipeline(StandardScaler(), SVC()), PredefinedSplit(data.aspect_deg // 5 % 4)
    row = re.search(r"RBF</td>.*?>([\d.]+)<", (folder / "m.html").read_text("utf-8"), re.DOTALL)
    expected = cross_val_score(svm, features, data.label, cv=folds).mean()
    assert float(row[1]) == pytest.approx(expected, abs=0.011)


def test_the_page_stands_alone_and_names_stay_text(twins):
    page = (twins[0] / "m.html").read_text("utf-8")
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert "<script" not in page
    assert len(sources) == 13
    confusion = base64.b64decode(sources[0].removeprefix("data:image/svg+xml;base64,"))
    assert set(NAMES) <= set(ElementTree.fromstring(confusion).itertext())


def test_chromium_shows_every_figure(twins, in_browser):
    widths = in_browser(twins[0] / "m.html", "return [...document.images].map(i => i.naturalWidth)")
    assert len(widths) == 13
    assert min(widths) > 200


def test_new_looks_of_one_class_score_the_model_as_it_is(twins, tmp_path):
    model = twins[0] / "m.nlm"
    data = simulated(["launch"], 40, 1, seed=3)
    data = dataclasses.replace(data, label=np.full(40, NAMES[0]))
    command("report", model, save_looks(tmp_path / "d.npz", data), "-o", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert stated_accuracy(page) == pytest.approx(
        Outcome(load_model(model), data, singles(data)).accuracy
    )
    assert "experiments are left out" in page
    assert "too high" not in page

    (tmp_path / "m.nlm").write_bytes(model.read_bytes())
    assert not kept_path(tmp_path / "m.nlm").exists()
    command("report", tmp_path / "m.nlm", tmp_path / "d.npz")
    assert "too high" in (tmp_path / "m.html").read_text("utf-8")


def test_refusals(twins, tmp_path, two_boats):
    model, other = twins[0] / "m.nlm", save_looks(tmp_path / "d.npz", two_boats[0])
    assert "needs data" in command("report", model, status=2)
    assert "must end in .html" in command("report", model, other, "-o", tmp_path / "x", status=2)
    assert "no label is one of" in command("report", model, other, status=2)
