"""What the tables are fitted to: every look at each strength of echo, with made-up kin."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from nextlook.onboard.base.arrays import Bools, Floats, Ints
from nextlook.onboard.dsp import outline
from nextlook.onboard.dsp.features import MEASURES, Recipe, Returns, extent_m, spectrum_terms
from nextlook.trainer.fit import made_up
from nextlook.trainer.fit.noise import with_noise
from nextlook.trainer.fit.training_set import TrainingSet

#: Gain is trained over this much either way.
GAIN_DB = 6.0
# An outline goes this deep where the data's echoes allow. Tuned on simulated training looks.
_DEEPEST_DB, _SHALLOWEST_DB = 12.0, 6.0
# The strongest tables serve echoes from this far over the outline's depth, the next ones from as
# far under it, and the last are fitted down to where nothing is left.
_LEVEL_STEP_DB = 1.5
_FAINTEST_DB = -1.0
# The deviation of log length between hulls of a class, by its fittings. It is wide for a class of
# one hull (tuned on measured sisters), since no other shows how far they differ.
_LONE_SIZE_SIGMA, _SIZE_SIGMA = 0.13, 0.03
# Ships are few and far apart in length, so fewer components tell them apart.
_SHIP_COMPONENTS = 12


@dataclass(frozen=True)
class Material:
    """Each array is levels × looks × values."""

    own: Floats
    #: How a sister's look would differ from it; and a stranger's look from the same aspect.
    sister: Floats
    stranger: Floats

    def __getitem__(self, rows: Ints | Bools) -> "Material":
        return Material(self.own[:, rows], self.sister[:, rows], self.stranger[:, rows])

    def encoded(self, centre: Floats, basis: Floats) -> "Material":
        own, stranger = ((each - centre) @ basis for each in (self.own, self.stranger))
        return Material(own, self.sister @ basis, stranger)


def with_levels(recipe: Recipe, looks: TrainingSet) -> Recipe:
    """An outline no deeper than the training looks could show, and the levels that follow."""
    typical_db = float(np.median(outline.strength(looks.returns.over_floor, _DEEPEST_DB)[0]))
    depth_db = round(min(max(typical_db - 2 * _LEVEL_STEP_DB, _SHALLOWEST_DB), _DEEPEST_DB), 1)
    levels_db = (depth_db + _LEVEL_STEP_DB, (depth_db + 4) / 2, 0.0)
    return dataclasses.replace(recipe, depth_db=depth_db, levels_db=levels_db)


def at_levels(looks: TrainingSet, recipe: Recipe, rng: np.random.Generator) -> list[TrainingSet]:
    """A copy of the looks for each set of tables. All classes are equally strong in each."""
    level_db, _ = outline.strength(looks.returns.over_floor, recipe.depth_db)
    count, (top_db, *_) = len(looks), recipe.levels_db
    varied_db = rng.permutation(level_db) + rng.uniform(-GAIN_DB, GAIN_DB, count)
    goals_db = [top_db + np.abs(varied_db - top_db)]
    lows_db = (*recipe.levels_db[1:-1], _FAINTEST_DB)
    goals_db += [rng.uniform(*band, count) for band in zip(lows_db, recipe.levels_db, strict=False)]
    return [looks.seen_as(with_noise(looks.returns, level_db - goal, rng)) for goal in goals_db]


def gather(copies: list[TrainingSet], recipe: Recipe, rng: np.random.Generator) -> Material:
    looks = copies[0]
    rows = np.arange(len(looks))
    sigma = np.where(looks.hulls()[looks.label] > 1, _SIZE_SIGMA, _LONE_SIZE_SIGMA)
    size = sizes_of(looks, recipe)
    unlike = (size[:, None] == size) - np.eye(len(size))

    def features(copy: TrainingSet, changes: made_up.Alterations) -> Floats:
        returns = [
            made_up.altered(copy, part, made_up.Alterations(*(e[part] for e in changes)), rng)
            for part in np.array_split(rows, len(rows) // 4096 + 1)
        ]
        return copy.seen_as(Returns.join(returns)).features(recipe)

    own = np.array([copy.features(recipe) for copy in copies])
    sisters = [features(copy, made_up.sisters(sigma, 0 * sigma, rng)) for copy in copies]
    strangers = [features(copy, made_up.strangers(looks.label, unlike, rng)) for copy in copies]
    return Material(own, np.array(sisters) - own, np.array(strangers))


def sizes_of(looks: TrainingSet, recipe: Recipe) -> Ints:
    """For each class, the shortest of the recipe's crops that holds it."""
    if not recipe.inner_bins:
        return np.zeros(len(looks.classes), int)
    bins = np.nan_to_num(extent_m(looks.returns, 1))
    lengths = [np.quantile(bins[looks.label == label], 0.9) for label in range(len(looks.classes))]
    return np.searchsorted(recipe.inner_bins, 1.2 * np.array(lengths))


def principal_axes(
    features: Floats, size: Ints, recipe: Recipe, components: int
) -> tuple[Floats, Floats]:
    """The centre and basis that make codes. Each size of boat brings its own components.

    `size` is each look's. The measures pass through unchanged.
    """
    centre, axes = features.mean(axis=0), []
    centre[-MEASURES:] = 0
    for rank, each in enumerate(np.unique(size).tolist()):
        columns = _columns(recipe, each, features.shape[1])
        scatter = np.atleast_2d(np.cov(features[size == each][:, columns].T))
        top = np.linalg.eigh(scatter)[1][:, ::-1][:, : _SHIP_COMPONENTS if rank else components]
        axes.append(np.zeros((len(centre), top.shape[1])))
        axes[-1][columns] = top
    basis = np.hstack(axes)
    variance = (features @ basis).var(axis=0)
    basis /= np.sqrt(variance + 1e-4 * variance.max() + 1e-30)
    return centre, np.hstack([basis, np.eye(len(centre))[:, -MEASURES:]]).astype(np.float32)


def _columns(recipe: Recipe, size: int, features: int) -> Ints:
    """The features that describe boats of one size: the middle of the outline, and its spectrum."""
    if not recipe.inner_bins:
        return np.arange(features - MEASURES)
    bins, terms = recipe.crops[size], list(map(spectrum_terms, recipe.crops))
    first, start = (recipe.crop_bins - bins) // 2, recipe.crop_bins + sum(terms[:size])
    return np.r_[first : first + bins, start : start + terms[size]]
