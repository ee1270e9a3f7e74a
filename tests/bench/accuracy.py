"""The default method on measured profiles: trained on train.npz, scored on test.npz."""

import dataclasses
import itertools
import time

import numpy as np
from sklearn.metrics import roc_auc_score

from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.dsp.detect import detect
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import train
from nextlook.trainer.scoring.evaluate import draw_encounters
from tests.support.outcomes import (
    Outcome,
    bearings_only,
    ks_pair_accuracies,
    measured,
    singles,
    with_noise,
)


def known_targets(training, test):
    rng = np.random.default_rng(0)
    threes = draw_encounters(test, 3, 4000, rng)
    off = dataclasses.replace(test, aspect_deg=rng.normal(test.aspect_deg, 10) % 360)
    for prefix, options in (
        ("paper_", Options("sector")),
        ("sector_shape_", Options("sector", "shape")),
        ("", Options()),
    ):
        start_s = time.perf_counter()
        model = train([training], options)
        training_s = time.perf_counter() - start_s
        one, three = Outcome(model, test, singles(test)), Outcome(model, test, threes)
        yield f"{prefix}one_look", one.accuracy, "accuracy"
        yield f"{prefix}three_sectors", three.accuracy, "accuracy"
        yield f"{prefix}aspect_off_10_deg", Outcome(model, off, singles(test)).accuracy, "accuracy"
        yield f"{prefix}calibration_error", one.calibration_error, "share"
    yield "training_s", training_s, "s"
    yield "model_kb", len(model.to_bytes()) / 1000, "kB"
    yield "crop_bins", model.recipe.crop_bins, "bins"

    blind, encounters, heading_deg = bearings_only(test, threes, rng)
    bearings = Outcome(model, blind, encounters)
    error_deg = signed_deg(bearings.column("target_heading_deg").astype(float) - heading_deg)
    yield "three_bearings_only", bearings.accuracy, "accuracy"
    yield "median_heading_error_deg", np.median(np.abs(error_deg)), "deg"

    repeated = Outcome(model, test, [rows * 50 for rows in singles(test)])
    outcomes = {"one_look": one, "three_sectors": three, "bearings_only": bearings}
    for name, outcome in (outcomes | {"repeated_50": repeated}).items():
        yield f"{name}_decided", outcome.decided, "share"
        yield f"{name}_wrong_decisions", outcome.wrong, "share of decisions"
    for rise_db in (4, 10):
        noisy = Outcome(model, with_noise(test, rise_db, rng), singles(test))
        yield f"noise_{rise_db}_db_one_look", noisy.accuracy, "accuracy"
        yield f"noise_{rise_db}_db_confidence", noisy.confidence.mean(), "probability"
        yield f"noise_{rise_db}_db_decided", noisy.decided, "share"
        yield f"noise_{rise_db}_db_wrong", noisy.wrong * noisy.decided, "share of looks"


def strangers(training, test):
    rng = np.random.default_rng(1)
    scores = []
    for label in np.unique(training.label):
        model = train([training[training.label != label]], Options())
        stranger, known = (
            Outcome(model, data, draw_encounters(data, 4, draws, rng))
            for data, draws in ((test[test.label == label], 300), (test[test.label != label], 900))
        )
        novelty = np.concatenate([stranger.column("novelty"), known.column("novelty")])
        auroc = roc_auc_score(
            np.arange(len(novelty)) < len(stranger.answers), novelty.astype(float)
        )
        first = Outcome(model, test[test.label == label], singles(test[test.label == label]))
        scores.append((auroc, stranger.unknown, known.unknown, first.decided - first.unknown))
    names = "novelty_auroc", "strangers_unknown", "known_unknown", "strangers_named_at_one_look"
    for name, mean in zip(names, np.mean(scores, axis=0), strict=True):
        yield name, mean, "share"


def run():
    training, test = measured()
    found = [bool(detect(row)) for row in np.vstack([training.profiles, test.profiles])]
    yield "detected", np.mean(found), "share"
    pairs = itertools.combinations(np.unique(training.label), 2)
    yield (
        "ks_mean_of_45_pairs",
        np.mean(list(ks_pair_accuracies(training, test, pairs))),
        "accuracy",
    )
    yield from known_targets(training, test)
    yield from strangers(training, test)
