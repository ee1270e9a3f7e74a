import dataclasses

import numpy as np
import pytest

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.classify import Looks
from nextlook.onboard.dsp.features import Recipe, locate
from nextlook.trainer.fit.held_out import cross_validate
from nextlook.trainer.fit.setting import Setting
from nextlook.trainer.fit.training_set import Options, TrainingSet
from nextlook.trainer.models.train import train
from nextlook.trainer.scoring.evaluate import draw_encounters
from tests.bench.accuracy import Outcome, known_targets, measured, singles
from tests.support import simulated


def test_measured_profiles():
    figures = {name: value for name, value, _ in known_targets(*measured())}
    assert figures["one_look"] >= 0.93 > 0.5 > figures["paper_one_look"]
    assert figures["three_sectors"] >= 0.997
    assert figures["aspect_off_10_deg"] >= 0.90
    assert figures["three_bearings_only"] >= 0.99
    assert figures["median_heading_error_deg"] <= 10
    assert figures["calibration_error"] <= 0.04
    assert figures["one_look_decided"] >= 0.4
    assert figures["three_sectors_decided"] >= 0.9
    assert max(value for name, value in figures.items() if "wrong" in name) <= 0.01
    assert figures["noise_10_db_confidence"] < figures["noise_4_db_confidence"] < 0.9
    assert figures["model_kb"] <= 256
    assert figures["crop_bins"] <= 64


def test_a_measured_stranger_ends_unknown():
    training, test = measured()
    model = train([training[training.label != "T72"]], Options())
    rng = np.random.default_rng(0)
    stranger, known = (
        Outcome(model, data, draw_encounters(data, 4, 300, rng))
        for data in (test[test.label == "T72"], test[test.label != "T72"])
    )
    assert stranger.unknown >= 0.8
    assert known.unknown <= 0.05


def training_set(data):
    classes, label = np.unique(data.label, return_inverse=True)
    returns = locate(data.profiles, 1, 1)
    return TrainingSet(
        tuple(classes), returns, label, data.aspect_deg, data.range_m, data.hull, data.flight
    )


def test_validation_leaves_out_whole_hulls_else_flights_else_blocks(two_boats):
    looks = training_set(two_boats[0])
    blank = np.full(len(looks), "")
    for name, changed, groups in (
        ("hulls", looks, looks.hull),
        ("flights", dataclasses.replace(looks, hull=blank, flight=looks.hull), looks.hull),
        ("blocks of aspect", dataclasses.replace(looks, hull=blank), looks.aspect_deg // 5),
    ):
        fold, left_out = changed.folds()
        assert left_out == name
        assert len(set(zip(groups, fold, strict=True))) == len(set(groups))


def test_hinge_loss_tables_classify_too(two_boats):
    looks = training_set(two_boats[0])
    features = [looks.features(Recipe("shape-norm", crop_bins=48))]
    hinge, squares = (
        cross_validate(looks, features, Setting(fit=fit), 4) for fit in ("hinge", "least-squares")
    )
    assert not np.allclose(hinge.scores, squares.scores)
    assert np.mean(hinge.log_likelihood(0.5).argmax(axis=1) == looks.label) > 0.95


def test_meaningless_labels_earn_no_confidence():
    data = simulated(["launch"], 720, 1)
    rng = np.random.default_rng(0)
    model = train([dataclasses.replace(data, label=rng.choice(["a", "b"], 720))], Options())
    outcome = Outcome(model, data, draw_encounters(data, 12, 20, rng))
    assert model.report["validation"]["one_look_accuracy"] < 0.6
    assert "optimistic" in model.report["notes"][0]
    assert not {"a", "b"} & set(outcome.column("decision"))


def test_the_crop_follows_the_targets_and_other_bins_and_units_are_not_misread(two_boats):
    training, test = two_boats
    fine = dataclasses.replace(
        training,
        profiles=training.profiles.repeat(4, axis=1) * 1e-12,
        range_bin_m=training.range_bin_m / 4,
    )
    model = train([fine[::2]], Options())
    assert 12 < model.recipe.crop_bins * model.recipe.range_bin_m < 22
    finer = dataclasses.replace(
        test, profiles=test.profiles.repeat(3, axis=1) * 1e-12, range_bin_m=test.range_bin_m / 3
    )
    assert Outcome(model, finer, singles(finer)).accuracy > 0.95
    with pytest.raises(InputError, match="too coarse"):
        Looks(model, test)


def test_aspects_that_training_lacked_are_neither_decided_nor_advised(two_boats):
    training, test = two_boats
    model = train([training[(training.aspect_deg > 60) & (training.aspect_deg < 120)]], Options())
    astern = test[np.abs(test.aspect_deg - 180) < 20]
    assert Outcome(model, astern, singles(astern)).decided == 0
    assert model.arrays["separation"][0, 1, 36] == 0


def test_data_without_aspects_gets_one_pooled_table(two_boats):
    model = train([dataclasses.replace(two_boats[0], aspect_deg=np.full(1040, np.nan))], Options())
    assert (model.method, model.recipe.kind) == ("pooled", "shape")
    assert "no look has an aspect" in model.report["notes"][0]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a", "a"], "2 to 100 classes"),
        (["a", ""], "have no label"),
        (["Tug", "tug"], "letter case"),
        (["a", "Unknown"], "strangers"),
    ],
)
def test_labels_that_cannot_work_are_refused(two_boats, names, message):
    with pytest.raises(InputError, match=message):
        train([dataclasses.replace(two_boats[0], label=np.repeat(names, 520))], Options())
