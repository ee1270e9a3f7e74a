"""What the tables are fitted to: every look at several gains, with made-up kin."""

import dataclasses
import itertools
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
# Each set of tables is fitted over this much either side of its own gain.
_JITTER_DB = 2.5
# The last is for echoes that are weaker still, down to this far over the noise.
_FAINTEST_DB = 1.0
# The deviation of log length between hulls of a class, by its fittings. It is wide for a class of
# one hull (tuned on measured sisters), since no other shows how far they differ.
_LONE_SIZE_SIGMA, _SIZE_SIGMA = 0.07, 0.03
_LONE_RIPPLE_DB = 1.5
# Ships are few and far apart in length, so fewer components tell them apart.
_SHIP_COMPONENTS = 12
# At each gain. The critic learns few of them by heart.
_STRANGERS_PER_LOOK = 2


@dataclass(frozen=True)
class Material:
    """Each array is gains × looks × values."""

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
    """Bands of strength in which looks are alike: how well they fit, and how wide they seem."""
    top_db = round(min(_typical_db(looks) + 2, recipe.depth_db), 1)
    return dataclasses.replace(recipe, levels_db=(top_db, round(top_db / 2 + 2, 1), 0.0))


def at_gains(looks: TrainingSet, recipe: Recipe, rng: np.random.Generator) -> list[TrainingSet]:
    """A copy of the looks for each set of tables, the recorded gain first."""
    typical_db = _typical_db(looks)
    spans_db = [(rise - _JITTER_DB, rise + _JITTER_DB) for rise in (0, GAIN_DB)]
    least_db = GAIN_DB + _JITTER_DB
    most_db = max(typical_db - _FAINTEST_DB, least_db + 2 * _JITTER_DB)
    if typical_db > recipe.depth_db + GAIN_DB:
        # Stronger echoes have the same outlines, so their tables are better spent on faint ones.
        spans_db += itertools.pairwise(np.linspace(least_db, most_db, 3))
    else:
        spans_db += [(-GAIN_DB - _JITTER_DB, -GAIN_DB + _JITTER_DB), (least_db, most_db)]
    rises_db = (rng.uniform(*span, len(looks)) for span in spans_db)
    return [looks.seen_as(with_noise(looks.returns, each, rng)) for each in rises_db]


def _typical_db(looks: TrainingSet) -> float:
    return float(np.median(outline.strength(looks.returns.over_floor)[0]))


def gather(copies: list[TrainingSet], recipe: Recipe, rng: np.random.Generator) -> Material:
    looks = copies[0]
    rows = np.arange(len(looks))
    lone = looks.hulls()[looks.label] < 2
    sigma, ripple_db = np.where(lone, _LONE_SIZE_SIGMA, _SIZE_SIGMA), lone * _LONE_RIPPLE_DB
    size = sizes_of(looks, recipe)
    unlike = (size[:, None] == size) - np.eye(len(size))

    def features(copy: TrainingSet, changes: made_up.Alterations) -> Floats:
        returns = [
            made_up.altered(copy, part, changes.at(part), rng)
            for part in np.array_split(rows, len(rows) // 4096 + 1)
        ]
        return copy.seen_as(Returns.join(returns)).features(recipe)

    own = np.array([copy.features(recipe) for copy in copies])
    sisters = [
        copy.seen_as(made_up.refitted(copy.returns, ripple_db, rng)).features(
            recipe, np.exp(rng.normal(0, sigma))
        )
        for copy in copies
    ]
    strangers = [
        features(copy, made_up.strangers(looks.label, unlike, rng))
        for copy in copies * _STRANGERS_PER_LOOK
    ]
    return Material(own, np.array(sisters) - own, np.array(strangers))


def sizes_of(looks: TrainingSet, recipe: Recipe) -> Ints:
    """For each class, the shortest of the recipe's crops that holds it."""
    if not recipe.inner_bins:
        return np.zeros(len(looks.classes), int)
    # Half of all aspects show 70% of the length; and the median is not stretched by a spiky sea.
    bins = np.nan_to_num(extent_m(looks.returns, 1))
    lengths = [np.median(bins[looks.label == label]) for label in range(len(looks.classes))]
    return np.asarray(np.searchsorted(recipe.inner_bins, 1.6 * np.array(lengths)))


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
    return np.append(first + np.arange(bins), start + np.arange(terms[size]))
