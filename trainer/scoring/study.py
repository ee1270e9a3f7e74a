"""The boat paper's experiments on one data set, every score from blocks of aspect held out."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import SECTORS, sectors_of
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.datasets.look_sets import ProfileSet
from nextlook.onboard.dsp.features import Recipe
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.fit import ks, prepare
from nextlook.trainer.fit.setting import Setting
from nextlook.trainer.fit.svm import kernel_svm
from nextlook.trainer.fit.training_set import Options, TrainingSet, block_folds
from nextlook.trainer.models.kept_looks import has_network
from nextlook.trainer.models.refitting import beliefs, one_look, with_arrays
from nextlook.trainer.models.train import fit

#: The paper holds out a quarter.
FOLDS = 4
MAX_CLASSES = 20
MAX_LOOKS = 3000
MAX_FEATURES = 10
_DRAWS_PER_FOLD = 200


@dataclass(frozen=True)
class Score:
    accuracy: float
    #: The mean log10 odds that the method itself gave the true class, if it gives any.
    llr: float | None


@dataclass(frozen=True)
class Study:
    looks: TrainingSet
    #: The paper's features.
    recipe: Recipe
    #: By method, and by its number of looks (for `ks`, of features).
    scores: dict[str, dict[int, Score]]
    #: For each method that takes one look, looks × classes.
    probabilities: dict[str, Floats]


def study(sets: Sequence[ProfileSet], model: Model) -> Study:
    """The default method takes the model's settings, if it has them."""
    sets = prepare.usable_sets(sets, "sector")
    recipe = prepare.choose_recipe(sets, "log-norm")
    everything = prepare.training_set(sets, recipe)
    if len(everything.classes) > MAX_CLASSES:
        raise InputError(f"the data has over {MAX_CLASSES} classes")
    rows = everything.sample(MAX_LOOKS, np.random.default_rng(0))
    looks = everything[rows]

    plans = {name: (looks, recipe, Options(name)) for name in ("pooled", "sector")}
    plans["power"] = looks, dataclasses.replace(recipe, kind="power"), Options("power")
    shape = model.recipe if model.recipe.levels_db else prepare.choose_recipe(sets, "outline-norm")
    default = Options.of(model) if model.method == "auto" else Options(setting=Setting())
    plans["auto"] = prepare.training_set(sets, shape)[rows], shape, default
    if model.method != "auto" and not has_network(model):
        plans["model"] = (
            prepare.training_set(sets, model.recipe)[rows],
            model.recipe,
            Options.of(model),
        )

    fold, tally = block_folds(looks.aspect_deg, FOLDS), _Tally()
    probabilities: dict[str, Floats] = {
        name: np.empty((len(looks), len(looks.classes))) for name in plans
    }
    for held in fold == np.unique(fold)[:, None]:
        if len(np.unique(looks.label[~held])) < len(looks.classes):
            raise InputError("some class has looks from too few aspects to hold any out")
        draws, fitted = _draw(looks[held]), {}
        for name, (own, own_recipe, options) in plans.items():
            fitted[name] = fit(own[~held], own_recipe, options)
            probabilities[name][held] = one_look(fitted[name], own[held])
        for name in ("sector", "auto"):
            tally.add_looks(name, fitted[name], plans[name][0][held], draws)
        tally.add_features(fitted["pooled"], looks[~held], looks[held], draws)
        features = looks.features(recipe)
        for kernel in ("rbf", "poly"):
            svm = kernel_svm(kernel).fit(features[~held], looks.label[~held])
            tally.right[kernel, 1] += (svm.predict(features[held]) == looks.label[held]).tolist()
    for name in ("pooled", "power"):
        tally.add(name, 1, probabilities[name], looks.label)
    probabilities.setdefault("model", probabilities["auto"])
    return Study(looks, recipe, tally.scores(), probabilities)


def _draw(looks: TrainingSet) -> Ints:
    """Made-up encounters × sectors: a row of one class from each, or −1 where it has none."""
    rng, sector = np.random.default_rng(0), sectors_of(looks.aspect_deg)
    draws = np.full((len(looks.classes), _DRAWS_PER_FOLD // len(looks.classes), SECTORS), -1)
    for label, each in np.ndindex(len(looks.classes), SECTORS):
        if len(rows := np.flatnonzero((looks.label == label) & (sector == each))):
            draws[label, :, each] = rng.choice(rows, draws.shape[1])
    return draws.reshape(-1, SECTORS)


class _Tally:
    def __init__(self) -> None:
        self.right: dict[tuple[str, int], list[bool]] = defaultdict(list)
        self._llr: dict[tuple[str, int], list[float]] = defaultdict(list)

    def add(self, method: str, count: int, probabilities: Floats, label: Ints) -> None:
        true = np.arange(probabilities.shape[1]) == label[:, None]
        odds = np.maximum([probabilities[true], (probabilities * ~true).sum(axis=1)], 1e-300)
        self.right[method, count] += (probabilities.argmax(axis=1) == label).tolist()
        self._llr[method, count] += (np.log10(odds[0]) - np.log10(odds[1])).tolist()

    def add_looks(self, method: str, model: Model, looks: TrainingSet, draws: Ints) -> None:
        """Sectors come in the method's own order. One that the class lacks is passed over."""
        ordered = draws[:, np.array(model.report["sector_order"]) - 1]
        encounters = [rows[rows >= 0].tolist() for rows in ordered if rows.max() >= 0]
        label = looks.label[[rows[0] for rows in encounters]]
        steps = list(beliefs(model, looks, encounters))
        for count in range(1, SECTORS + 1) if steps else ():
            self.add(method, count, np.array([each[:count][-1] for each in steps]), label)

    def add_features(
        self, pooled: Model, rest: TrainingSet, looks: TrainingSet, draws: Ints
    ) -> None:
        for count in range(1, MAX_FEATURES + 1):
            try:
                fitted = ks.fit_combined(rest, pooled.recipe, Options("ks", top_a=count))
            except InputError:
                return
            model = with_arrays(dataclasses.replace(pooled, method="ks"), fitted.arrays)
            chosen = draws[:, np.array(fitted.report["sector_order"]) - 1]
            if len(whole := chosen[(chosen >= 0).all(axis=1)]):
                final = [steps[-1] for steps in beliefs(model, looks, whole.tolist())]
                self.add("ks", count, np.array(final), looks.label[whole[:, 0]])

    def scores(self) -> dict[str, dict[int, Score]]:
        scores: dict[str, dict[int, Score]] = defaultdict(dict)
        for (method, count), right in sorted(self.right.items()):
            llr = self._llr.get((method, count))
            scores[method][count] = Score(
                float(np.mean(right)), float(np.mean(llr)) if llr else None
            )
        return scores
