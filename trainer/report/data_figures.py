"""Figures of the looks themselves."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from nextlook.onboard.base.angles import CELL_DEG, CELLS, SECTORS, sectors_of
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.dsp.features import PAPER_CROP_BINS, Recipe
from nextlook.trainer.fit import ks
from nextlook.trainer.fit.training_set import TrainingSet
from nextlook.trainer.report.drawing import ASPECT_AXIS, Chart, legend, names, panels, picture

_COLUMNS = 5
_MARKED_FEATURES = 10


def coverage(classes: Sequence[str], label: Ints, aspect_deg: Floats) -> Chart:
    figure, axes = panels(len(classes), _COLUMNS, 2.2, sharey=True)
    for index, (each, name) in enumerate(zip(axes, names(classes), strict=True)):
        own_deg = aspect_deg[(label == index) & ~np.isnan(aspect_deg)]
        each.stairs(*np.histogram(own_deg, CELLS, (0, 360)), fill=True)
        each.set(title=f"{name}: {len(own_deg)}", **ASPECT_AXIS)
    axes[0].set_ylabel("looks")
    caption = "Looks in each 5° of aspect: 0 is off the bow and 90 to starboard."
    return picture(figure, "Coverage by aspect", caption)


def figures(looks: TrainingSet, recipe: Recipe) -> Iterator[Chart]:
    """`recipe` gives the paper's features."""
    features, power = looks.features(recipe), looks.returns.over_floor
    first = (power.shape[1] - PAPER_CROP_BINS) // 2
    half_m = PAPER_CROP_BINS / 2 * recipe.range_bin_m
    yield _against_aspect(
        looks,
        10 * np.log10(power[:, first : first + PAPER_CROP_BINS]),
        (-half_m, half_m),
        ("range from the peak (m)", "dB over the noise"),
        "Profiles against aspect",
    )
    yield _against_aspect(
        looks,
        20 * np.log10(features + 1e-4),
        (-0.5, features.shape[1] - 0.5),
        ("feature", "dB"),
        "Spectra against aspect",
    )
    yield _covariance(looks, features)
    yield _power(looks, looks.features(dataclasses.replace(recipe, kind="power"))[:, 0])
    yield _ks_map(looks, features)


def _against_aspect(
    looks: TrainingSet,
    values: Floats,
    extent: tuple[float, float],
    labels: tuple[str, str],
    title: str,
) -> Chart:
    sums, counts = np.zeros((2, len(looks.classes), CELLS, values.shape[1]))
    where = looks.label, (looks.aspect_deg // CELL_DEG).astype(int) % CELLS
    np.add.at(sums, where, values)
    np.add.at(counts, where, 1)
    means = sums / np.where(counts, counts, np.nan)
    low, high = np.nanquantile(means, (0.01, 0.999))
    figure, axes = panels(len(looks.classes), _COLUMNS, 2.8, sharey=True)
    for each, name, mean in zip(axes, names(looks.classes), means, strict=True):
        place = {"extent": (0, 360, *extent), "origin": "lower", "aspect": "auto"}
        image = each.imshow(mean.T, vmin=low, vmax=high, interpolation="none", **place)
        each.set(title=name, **ASPECT_AXIS)
    axes[0].set_ylabel(labels[0])
    figure.colorbar(image, ax=axes, label=labels[1], pad=0.01)
    return picture(figure, title, "The mean of the looks in each 5°; white where there is none.")


def _covariance(looks: TrainingSet, features: Floats) -> Chart:
    own = (features[looks.label == label] for label in range(len(looks.classes)))
    matrices = np.array([np.cov(each.T, bias=True) for each in own])
    limit = float(np.quantile(np.abs(matrices), 0.99))
    figure, axes = panels(len(matrices), _COLUMNS, 2.6, sharey=True)
    figure.set_figwidth(min(figure.get_figwidth(), 1.2 + 2.4 * len(matrices)))
    for each, name, matrix in zip(axes, names(looks.classes), matrices, strict=True):
        image = each.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
        each.set(title=name, xlabel="feature")
    figure.colorbar(image, ax=axes, pad=0.01)
    caption = "Features that vary together, off the diagonal, repeat one another's information."
    return picture(figure, "Feature covariance", caption)


def _power(looks: TrainingSet, power_db: Floats) -> Chart:
    figure, (axes,) = panels(1, 1, max(2.8, 0.2 * len(looks.classes)))
    edges_db = np.histogram_bin_edges(power_db, 40)
    lines = [
        axes.plot(edges_db, np.append(0, np.histogram(own, edges_db)[0]), drawstyle="steps")[0]
        for own in (power_db[looks.label == label] for label in range(len(looks.classes)))
    ]
    axes.set(xlabel="mean power over the crop (dB)", ylabel="looks")
    legend(figure, lines, names(looks.classes))
    caption = "Corrected to one range, where range is known. Overlap defeats a plain threshold."
    return picture(figure, "Power histogram", caption)


def _ks_map(looks: TrainingSet, features: Floats) -> Chart:
    statistic, sectors, indices = ks.rank(features, looks.label, sectors_of(looks.aspect_deg))
    figure, (axes,) = panels(1, 1, 3.6)
    extent = 0.5, SECTORS + 0.5, -0.5, features.shape[1] - 0.5
    image = axes.imshow(
        statistic.T, origin="lower", aspect="auto", extent=extent, interpolation="none"
    )
    for rank in range(_MARKED_FEATURES):
        axes.text(sectors[rank] + 1, indices[rank], rank + 1, ha="center", va="center", size=8)
    axes.set(xlabel="sector", ylabel="feature", xticks=range(1, SECTORS + 1))
    figure.colorbar(image, label="K–S statistic", pad=0.01)
    caption = "How well each feature parts the classes in each sector. The ten best are numbered."
    return picture(figure, "Kolmogorov–Smirnov map", caption)
