import dataclasses

import numpy as np
import pytest

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.classify import Looks
from nextlook.onboard.dsp.features import Recipe
from nextlook.trainer.fit import material, prepare
from nextlook.trainer.fit.setting import Setting
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import train
from nextlook.trainer.scoring.evaluate import draw_encounters
from tests.support import simulated
from tests.support.outcomes import Outcome, singles, sisters

QUICK = Options(setting=Setting())


def test_measured_vehicles_hold_over_gain_and_one_left_out_is_not_named():
    training = sisters("train")
    model = train([training[training.label != "ZIL131"]], QUICK)
    assert len(model.to_bytes()) <= 256_000
    assert "one hull of each class" in " ".join(model.report["notes"])
    rng = np.random.default_rng(0)
    for name, least in (("same", 0.98), ("same-weaker", 0.9), ("same-stronger", 0.95)):
        data = sisters(name)
        stranger, known = (
            Outcome(model, part, draw_encounters(part, 3, 300, rng))
            for part in (data[data.label == "ZIL131"], data[data.label != "ZIL131"])
        )
        assert known.accuracy >= least
        assert max(known.misnamed, known.unknown) <= 0.03
        assert stranger.misnamed <= 0.05


def training_set(data):
    return prepare.training_set([data], Recipe("outline-norm", data.range_bin_m))


def test_strength_alone_names_no_class_unless_the_radar_is_calibrated():
    strong, weak = (simulated(["launch"], 360, 3, seed=seed) for seed in (1, 2))
    sets = [
        dataclasses.replace(strong, label=np.full(360, "strong")),
        dataclasses.replace(weak, label=np.full(360, "weak"), profiles=weak.profiles / 10),
    ]
    data = dataclasses.replace(simulated(["launch"], 72, 1, seed=3), label=np.full(72, "strong"))
    encounters = draw_encounters(data, 4, 50, np.random.default_rng(0))
    plain, calibrated = (
        Outcome(train(sets, options), data, encounters, stranger_prior=0.0)
        for options in (QUICK, dataclasses.replace(QUICK, features="outline"))
    )
    assert plain.named <= 0.05 < 0.9 <= calibrated.named


def test_pure_noise_is_refused_with_the_cause(two_boats):
    noise = np.random.default_rng(0).gamma(16, 1 / 16, two_boats[0].profiles.shape)
    with pytest.raises(InputError, match="looks at 'cabin' hold only noise"):
        train([dataclasses.replace(two_boats[0], profiles=noise.astype(np.float32))], Options())


def test_a_ship_widens_the_crop_and_leaves_the_range_bin():
    data = simulated(["dinghy", "launch", "ship"], 72, 1)
    recipe = prepare.choose_recipe([data], "outline-norm")
    assert recipe.range_bin_m == data.range_bin_m
    assert recipe.inner_bins[0] <= 48 and recipe.crop_bins * recipe.range_bin_m > 60
    assert material.sizes_of(prepare.training_set([data], recipe), recipe).tolist() == [0, 0, 1]


def test_an_encounter_is_drawn_from_one_hull(two_boats):
    data = two_boats[0]
    encounters = draw_encounters(data, 5, 40, np.random.default_rng(0))
    assert {len(set(data.hull[rows])) for rows in encounters} == {1}
    assert {data.hull[rows[0]] for rows in encounters} == set(data.hull)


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


def test_meaningless_labels_earn_no_confidence():
    data = simulated(["launch"], 720, 1)
    rng = np.random.default_rng(0)
    model = train([dataclasses.replace(data, label=rng.choice(["a", "b"], 720))], QUICK)
    outcome = Outcome(model, data, draw_encounters(data, 12, 20, rng), stranger_prior=0.0)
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
    model = train([fine[::2]], QUICK)
    assert 12 < model.recipe.crop_bins * model.recipe.range_bin_m < 22
    finer = dataclasses.replace(
        test, profiles=test.profiles.repeat(3, axis=1) * 1e-12, range_bin_m=test.range_bin_m / 3
    )
    assert Outcome(model, finer, singles(finer)).accuracy > 0.95
    with pytest.raises(InputError, match="too coarse"):
        Looks(model, test)


def test_aspects_that_training_lacked_are_neither_decided_nor_advised(two_boats):
    training, test = two_boats
    model = train([training[(training.aspect_deg > 60) & (training.aspect_deg < 120)]], QUICK)
    astern = test[np.abs(test.aspect_deg - 180) < 20]
    assert Outcome(model, astern, singles(astern), stranger_prior=0.0).decided == 0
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
