"""Training for the default method: choose settings, fit the tables, calibrate, teach strangers."""

import dataclasses

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import sectors_of
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.dsp.features import MEASURES, Recipe
from nextlook.onboard.recognition.classifiers.auto import LibraryTables
from nextlook.trainer.fit import ks, material, open_world
from nextlook.trainer.fit.critic import fit_critic
from nextlook.trainer.fit.held_out import CrossFit, calibrate, usual_looks
from nextlook.trainer.fit.noise import with_noise
from nextlook.trainer.fit.setting import CHOICES, Setting
from nextlook.trainer.fit.tables import (
    cells_of,
    changed_bands,
    fit_tables,
    keep_untouched,
    table_bytes,
)
from nextlook.trainer.fit.training_set import BLOCKS, Fitted, Options, TrainingSet

# A smaller gain in held-out log-loss is noise, and the default stands.
_MIN_GAIN = 0.002
# For up to ten classes, which keeps the whole model under 256 kB; beyond that, per ten.
_MAX_TABLE_BYTES = 140_000
_SELECTION_LOOKS = 5_000
_CALIBRATION_LOOKS = 20_000
# Tables fitted to a sixth less data fit worse, which would make strangers look ordinary.
_CALIBRATION_FOLDS = 18
# The deviation of gain in dB, and the most that it counts in nats. Unless the radar is calibrated,
# that is odds of 5 to 1 for a whole encounter, so strength alone can never decide.
_ANY_GAIN = (3.0, 1.6)
_CALIBRATED_GAIN = (1.5, 8.0)
_RANKED_FEATURES = 10


def fit(looks: TrainingSet, recipe: Recipe, options: Options) -> Fitted:
    rng = np.random.default_rng(options.seed)
    fold, left_out = looks.folds()
    for label, name in enumerate(looks.classes):
        if len(np.unique(looks.aspect_deg[looks.label == label] // 5)) < 3 or not fold.any():
            raise InputError(f"class {name!r} needs looks from at least 15° of aspect")

    if not recipe.levels_db:
        recipe = material.with_levels(recipe, looks)
    size = material.sizes_of(looks, recipe)
    copies = material.at_gains(looks, recipe, rng)
    features, recorded = material.gather(copies, recipe, rng), looks.features(recipe)
    rows = looks.sample(_SELECTION_LOOKS, rng)
    sample, ranked = looks[rows], recorded[rows, :-MEASURES]
    setting = options.setting or _choose(sample, features[rows], size, recipe)
    setting = dataclasses.replace(setting, features=recipe.kind)

    previous = options.previous
    if previous and not changed_bands(previous).all() and "size" in previous.arrays:
        centre, basis, size = (previous.arrays[name] for name in ("centre", "basis", "size"))
    else:
        previous = None
        centre, basis = material.principal_axes(
            features.own[0], size[looks.label], recipe, setting.components
        )
    codes = features.encoded(centre, basis)
    arrays = fit_tables(looks, codes, size, setting)
    if previous:
        keep_untouched(arrays, previous)
    arrays |= {"centre": centre, "basis": basis} | fit_critic(looks, codes, rng)

    rows = looks.sample(_CALIBRATION_LOOKS, rng)
    held, every = looks[rows], np.arange(len(rows))
    cross_fit = CrossFit(held, codes[rows], size, setting, held.folds(_CALIBRATION_FOLDS)[0], rng)
    versions = np.concatenate([[(recorded[rows] - centre) @ basis], codes.own[:, rows]])
    held_out = cross_fit.held_out(versions)
    snr_db = np.concatenate([each.returns.snr_db[rows] for each in (looks, *copies)])
    arrays |= calibrate(held, held_out, snr_db)
    temperature, measures = float(arrays["temperature"]), np.vstack(list(versions))[:, -MEASURES:]
    tiled = held[np.tile(every, len(versions))]
    arrays["usual"], look_db = usual_looks(
        tiled, held_out, measures, temperature, len(recipe.levels_db)
    )
    gain = _CALIBRATED_GAIN if recipe.uses_absolute_power else _ANY_GAIN
    arrays["power_sigmas_db"] = np.array([look_db, *gain])
    if looks.hulls().min() < 2:
        arrays["lone"] = np.ones(1)

    def encode(seen: TrainingSet) -> Floats:
        return np.asarray((seen.features(recipe) - centre) @ basis)

    def accuracy(gain_db: float) -> float:
        seen = held.seen_as(with_noise(held.returns, np.full(len(held), -gain_db), rng))
        scored = cross_fit.held_out(encode(seen)[None]) if gain_db else held_out[every]
        return round(float(np.mean(scored.log_likelihood(temperature).argmax(1) == held.label)), 4)

    statistic, sectors, indices = ks.rank(ranked, sample.label, sectors_of(sample.aspect_deg))
    arrays["order"] = np.array(list(dict.fromkeys(sectors.tolist())), np.int16)
    arrays["ks_statistic"] = statistic.astype(np.float16)
    taught, encounters = open_world.teach(
        held, arrays, lambda seen, source: cross_fit.scores(encode(seen), source), rng
    )
    report = {
        "settings": dataclasses.asdict(setting),
        "validation": {
            "left_out": left_out,
            "one_look_accuracy": accuracy(0.0),
            "weaker_accuracy": accuracy(-material.GAIN_DB),
            "stronger_accuracy": accuracy(material.GAIN_DB),
        },
        "encounters": encounters,
        "sector_order": (arrays["order"] + 1).tolist(),
        "top_sectors": (sectors[:_RANKED_FEATURES] + 1).tolist(),
        "top_features": indices[:_RANKED_FEATURES].tolist(),
    }
    return Fitted(recipe, arrays | taught, report, _notes(looks, left_out))


def guesses(fitted: TrainingSet, asked: TrainingSet, recipe: Recipe, setting: Setting) -> Ints:
    """The class of each look asked about, by tables at one gain, which are quick to fit."""
    size = material.sizes_of(fitted, recipe)
    features = material.gather([fitted], recipe, np.random.default_rng(0))
    axes = material.principal_axes(features.own[0], size[fitted.label], recipe, setting.components)
    tables = LibraryTables(fit_tables(fitted, features.encoded(*axes), size, setting))
    scores = tables.scores((asked.features(recipe) - axes[0]) @ axes[1])
    return np.asarray(scores[np.arange(len(asked)), :-2, cells_of(asked.aspect_deg)].argmax(axis=1))


def _notes(looks: TrainingSet, left_out: str) -> list[str]:
    notes = []
    if left_out == BLOCKS:
        notes.append(
            "validated on the same boats and day, so accuracy and confidence are optimistic; "
            "name two or more hulls or flights per class for a fair figure"
        )
    if lone := np.array(looks.classes)[looks.hulls() < 2].tolist():
        which = "each class" if len(lone) == len(looks.classes) else ", ".join(lone)
        notes.append(
            f"one hull of {which}: the model allows for sister ships by guesswork, and will leave "
            "many undecided or call them unknown. A second hull (named in `hull`) shows it how "
            "they differ, so that they are named"
        )
    return notes


def _choose(looks: TrainingSet, features: material.Material, size: Ints, recipe: Recipe) -> Setting:
    """By the log-loss of held-out looks, at the recorded gain."""
    recorded = material.Material(*(each[:1] for each in vars(features).values()))
    fold, _ = looks.folds()

    def loss(setting: Setting) -> float:
        own = recorded.own[0]
        axes = material.principal_axes(own, size[looks.label], recipe, setting.components)
        codes = recorded.encoded(*axes)
        return CrossFit(looks, codes, size, setting, fold).held_out(codes.own).best_temperature()[0]

    best = Setting()
    least = loss(best)
    for name, values in CHOICES.items():
        for value in values:
            setting = dataclasses.replace(best, **{name: value})
            needed = table_bytes(setting.components, len(looks.classes), len(features.own))
            if needed > max(_MAX_TABLE_BYTES, _MAX_TABLE_BYTES * len(looks.classes) / 10):
                continue
            if (candidate := loss(setting)) < least - _MIN_GAIN:
                best, least = setting, candidate
    return best
