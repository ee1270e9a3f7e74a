"""Training for the default method: choose settings, fit in several noise conditions, calibrate."""

import dataclasses
import itertools

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import sectors_of
from nextlook.onboard.dsp.features import Recipe, Returns
from nextlook.trainer.fit import ks
from nextlook.trainer.fit.held_out import calibrate, cross_validate
from nextlook.trainer.fit.noise import with_noise
from nextlook.trainer.fit.setting import CHOICES, Setting
from nextlook.trainer.fit.tables import fit_tables, refit_tables, table_bytes
from nextlook.trainer.fit.training_set import BLOCKS, FOLDS, Fitted, Options, TrainingSet

# A smaller gain in held-out log-loss is noise, and the default stands.
_MIN_GAIN = 0.002
# For up to ten classes, which keeps the whole model under 256 kB; beyond that, per ten.
_MAX_TABLE_BYTES = 205_000
_SELECTION_LOOKS = 5_000
_CALIBRATION_LOOKS = 20_000
# Tables fitted to a sixth less data fit worse, which would make strangers look ordinary.
_CALIBRATION_FOLDS = 18
_NOISY_CONDITIONS = 2
# Noise is added until a typical echo's power is this far under that of the noise in its crop.
_FAINTEST_DB = -5.0
# Rain and pointing error weaken an echo as well as noise hiding it.
_GAIN_SIGMA_DB = 2.0
_RANKED_FEATURES = 10


def fit(looks: TrainingSet, recipe: Recipe, options: Options) -> Fitted:
    rng = np.random.default_rng(options.seed)
    fold, left_out = looks.folds()
    for label, name in enumerate(looks.classes):
        if len(np.unique(looks.aspect_deg[looks.label == label] // 5)) < 3 or not fold.any():
            raise InputError(f"class {name!r} needs looks from at least 15° of aspect")

    sample = looks[looks.sample(_SELECTION_LOOKS, rng)]
    setting = options.setting or _choose(sample, recipe, options)
    recipe = dataclasses.replace(recipe, kind=setting.features)
    copies = [looks, *_noisy_copies(looks, rng)]
    features = [each.features(recipe) for each in copies]
    if options.previous:
        arrays = refit_tables(looks, features, setting, options.previous)
    else:
        arrays = fit_tables(looks, features, setting)

    rows = looks.sample(_CALIBRATION_LOOKS, rng)
    held_out = cross_validate(
        looks[rows], [each[rows] for each in features], setting, _CALIBRATION_FOLDS
    )
    snr_db = np.concatenate([each.returns.snr_db[rows] for each in copies])
    arrays |= calibrate(looks[rows], held_out, snr_db, rng)
    guesses = held_out[: len(rows)].log_likelihood(float(arrays["temperature"])).argmax(axis=1)

    ranked = sample.features(recipe), sample.label, sectors_of(sample.aspect_deg)
    statistic, sectors, indices = ks.rank(*ranked)
    arrays["order"] = np.array(list(dict.fromkeys(sectors.tolist())), np.int16)
    arrays["ks_statistic"] = statistic.astype(np.float16)
    report = {
        "settings": dataclasses.asdict(setting),
        "validation": {
            "left_out": left_out,
            "one_look_accuracy": round(float(np.mean(guesses == looks.label[rows])), 4),
        },
        "sector_order": (arrays["order"] + 1).tolist(),
        "top_sectors": (sectors[:_RANKED_FEATURES] + 1).tolist(),
        "top_features": indices[:_RANKED_FEATURES].tolist(),
    }
    notes = []
    if left_out == BLOCKS:
        notes.append(
            "validated on the same boats and day, so accuracy and confidence are optimistic; "
            "name two or more hulls or flights per class for a fair figure"
        )
    return Fitted(recipe, arrays, report, notes)


def _choose(looks: TrainingSet, recipe: Recipe, options: Options) -> Setting:
    def loss(setting: Setting) -> float:
        features = looks.features(dataclasses.replace(recipe, kind=setting.features))
        return cross_validate(looks, [features], setting, FOLDS).best_temperature()[0]

    best = Setting(options.features) if options.features else Setting()
    least = loss(best)
    for name, values in CHOICES.items():
        if name == "features" and options.features:
            continue
        for value in values:
            setting = dataclasses.replace(best, **{name: value})
            size = table_bytes(setting.components, len(looks.classes), 1 + _NOISY_CONDITIONS)
            if size > max(_MAX_TABLE_BYTES, _MAX_TABLE_BYTES * len(looks.classes) / 10):
                continue
            if (candidate := loss(setting)) < least - _MIN_GAIN:
                best, least = setting, candidate
    return best


def _noisy_copies(looks: TrainingSet, rng: np.random.Generator) -> list[TrainingSet]:
    echo_db = 10 * np.log10(max(10 ** (float(np.median(looks.returns.snr_db)) / 10) - 1, 1.0))
    edges_db = np.linspace(1, echo_db - _FAINTEST_DB, _NOISY_CONDITIONS + 1)
    copies = []
    for low_db, high_db in itertools.pairwise(edges_db):
        noisy = with_noise(looks.returns, rng.uniform(low_db, high_db, len(looks)), rng)
        gain = 10 ** (rng.normal(0, _GAIN_SIGMA_DB, len(looks)) / 10)
        returns = Returns(noisy.over_floor, noisy.floor * gain)
        copies.append(dataclasses.replace(looks, returns=returns))
    return copies
