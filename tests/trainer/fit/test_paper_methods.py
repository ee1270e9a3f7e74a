import dataclasses
import itertools

import numpy as np
import pytest
import scipy.stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.api import Observer
from nextlook.onboard.datasets.classify import Looks
from nextlook.trainer.fit.ks import ks_statistic
from nextlook.trainer.fit.svm import PENALTY
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import train
from nextlook.trainer.scoring import metrics
from tests.support.outcomes import Outcome, ks_pair_accuracies, measured, singles


@pytest.mark.parametrize(
    ("confusion", "expected"),
    [
        ([[459, 57], [87, 439]], (0.86, 0.89, 0.83, 0.72)),
        ([[28, 5], [2, 17]], (0.87, 0.85, 0.89, 0.74)),
        ([[23, 6], [1, 22]], (0.87, 0.79, 0.96, 0.75)),
        ([[16, 13], [4, 19]], (0.67, 0.55, 0.83, 0.38)),
        ([[18, 3], [3, 28]], (0.88, 0.86, 0.90, 0.76)),
    ],
    ids=[f"table {number}" for number in range(2, 7)],
)
def test_metrics_reproduce_the_papers_tables(confusion, expected):
    counts = np.ravel(confusion)
    result = metrics.summary(np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts), "IT")
    assert (
        tuple(round(result[key], 2) for key in ("accuracy", "tpr", "tnr", "informedness"))
        == expected
    )
    (tp, fn), (fp, tn) = confusion
    assert (result["ppv"], result["npv"]) == pytest.approx((tp / (tp + fp), tn / (tn + fn)))
    assert result["llr"] == pytest.approx(np.log10(result["ppv"] / (1 - result["npv"])))


def test_undefined_metrics_are_none_and_calibration_is_per_bin():
    result = metrics.summary(np.array([0, 0]), np.array([0, 0]), "IT")
    assert (result["tnr"], result["npv"], result["llr"]) == (None, None, None)
    error = metrics.calibration_error(np.array([0.95, 0.95, 0.55, 0.55]), np.array([1, 0, 1, 1]))
    assert error == pytest.approx(0.45)


def test_the_ks_statistic_is_scipys_even_with_ties():
    rng = np.random.default_rng(0)
    label = np.repeat([0, 1, 2], [20, 7, 31])
    features = (rng.normal(size=(58, 4)) + label[:, None] * [0, 0.3, 1, 0]).round() * [1, 1, 1, 0]
    pairs = itertools.combinations([features[label == each] for each in range(3)], 2)
    expected = np.mean(
        [scipy.stats.ks_2samp(*pair, method="asymp").statistic for pair in pairs], axis=0
    )
    assert ks_statistic(features, label) == pytest.approx(expected)


def test_the_simulated_boats_are_as_bright_and_as_alike_as_the_papers(two_boats):
    training, test = two_boats
    model = train([training], Options("power"))
    snr_db = np.array([look.snr_db for look in Looks(model, test).looks])
    means_db = [
        10 * np.log10(np.mean(10 ** (snr_db[test.label == name] / 10))) for name in model.classes
    ]
    assert means_db == pytest.approx([29, 23], abs=1)
    assert Outcome(model, test, singles(test)).accuracy == pytest.approx(0.86, abs=0.04)


def test_the_pooled_table_votes_as_libsvm_does(two_boats):
    training, test = two_boats
    model = train([training], Options("pooled"))
    reference = make_pipeline(StandardScaler(), SVC(kernel="linear", C=PENALTY))
    reference.fit(Looks(model, training).features, training.label)
    labels = Outcome(model, test, singles(test)).column("label")
    assert np.mean(labels == reference.predict(Looks(model, test).features)) > 0.985


def look(observer, data, row, heading_known=True):
    aspect_deg = data.aspect_deg[row] if heading_known else None
    return observer.look(data.profiles[row], data.range_bin_m, aspect_deg=aspect_deg)


def test_sector_follows_algorithm_1(two_boats):
    training, _ = two_boats
    model = train([training], Options("sector", "linear-norm"))
    features, sector = Looks(model, training).features, (training.aspect_deg // 30).astype(int)
    says_cabin = np.array(
        [model.classifier.table.vote(*each) == 0 for each in zip(features, sector, strict=True)]
    )
    is_cabin, ppv, npv = training.label == "cabin", [], []
    for here in sector == np.arange(12)[:, None]:
        ppv.append(((here & says_cabin & is_cabin).sum() + 1) / ((here & says_cabin).sum() + 2))
        npv.append(((here & ~says_cabin & ~is_cabin).sum() + 1) / ((here & ~says_cabin).sum() + 2))
    order = np.array(model.report["sector_order"]) - 1
    assert (np.diff(np.multiply(ppv, npv)[order]) <= 1e-9).all()

    observer, odds = Observer(model, confidence=0.999999), 1.0
    for each, following in itertools.pairwise(order[:3]):
        rows = np.flatnonzero(sector == each)[[0, 1, 2, -1]]
        mean = np.where(says_cabin[rows], ppv[each], 1 - npv[each]).mean()
        odds *= mean / (1 - mean)
        answer = [look(observer, training, row) for row in rows][-1]
        assert answer["probabilities"]["cabin"] == pytest.approx(odds / (1 + odds), rel=1e-4)
        assert answer["llr"] == pytest.approx(abs(np.log10(odds)), abs=1e-3)
        assert answer["next_aspect_deg"] == 30 * following + 15


def test_ks_is_provisional_until_it_has_seen_its_sectors(two_boats):
    training, test = two_boats
    model = train([training], Options("ks", top_a=6, max_sectors=3))
    assert len(model.report["top_features"]) == 6
    assert 2 <= len(model.report["sector_order"]) <= 3
    observer = Observer(model)
    sector = next(each for each in range(1, 13) if each not in model.report["sector_order"])
    answers = []
    for _ in range(len(model.report["sector_order"]) + 1):
        row = np.flatnonzero((test.label == "dinghy") & (test.aspect_deg // 30 == sector - 1))[3]
        answers.append(look(observer, test, row))
        sector = (answers[-1]["next_aspect_deg"] or 0) // 30 + 1
    assert [each["decision"] for each in answers] == [None] * (len(answers) - 1) + ["dinghy"]
    assert all(each["label"] for each in answers)


@pytest.mark.parametrize("method", ["sector", "ks"])
def test_thin_empty_and_one_class_sectors_are_reported_and_never_advised(two_boats, method):
    data = two_boats[0]
    sector, cabin = data.aspect_deg // 30 + 1, data.label == "cabin"
    keep = (
        (sector != 2)
        & ~((sector == 5) & cabin)
        & ~((sector == 7) & cabin & (data.aspect_deg > 182))
    )
    model = train([data[keep]], Options(method))
    assert not {2, 5} & set(model.report["sector_order"])
    assert {"cabin has no looks in sector 2, 5", "cabin has under 5 looks in sector 7"} <= set(
        model.report["notes"]
    )
    assert len(model.to_bytes()) <= 16_000

    answer = look(Observer(model), data, 0, heading_known=False)
    assert (answer["status"], answer["label"], answer["decision"]) == (
        "need_heading",
        "cabin",
        None,
    )
    with pytest.raises(InputError, match="needs the boat's heading"):
        train([dataclasses.replace(data, aspect_deg=data.aspect_deg * np.nan)], Options(method))


def test_ks_tells_measured_pairs_apart():
    training, test = measured()
    pairs = itertools.combinations(np.unique(training.label), 2)
    assert np.mean(list(ks_pair_accuracies(training, test, pairs))) >= 0.97
