"""Figures of how well looks are classified."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import auc, roc_curve

from nextlook.onboard.base.angles import SECTORS, sectors_of, signed_deg
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import fit
from nextlook.trainer.report.drawing import (
    ASPECT_AXIS,
    Chart,
    legend,
    names,
    panels,
    picture,
    written_grid,
)
from nextlook.trainer.scoring import metrics
from nextlook.trainer.scoring.study import Study

_WINDOW_DEG = 30.0
_MEASURES = {
    "accuracy": "Accuracy",
    "tpr": "True positive rate",
    "tnr": "True negative rate",
    "informedness": "Informedness",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
}
_MAX_NAMED_CURVES = 20


@dataclass(frozen=True)
class Answers:
    """What one classifier made of each look alone."""

    classes: tuple[str, ...]
    label: Ints
    aspect_deg: Floats
    probabilities: Floats

    @property
    def guess(self) -> Ints:
        return np.asarray(self.probabilities.argmax(axis=1))


def confusion(answers: Answers) -> Chart:
    counts = np.array(metrics.summary(answers.label, answers.guess, answers.classes)["confusion"])
    side_in = min(2.4 + 0.3 * len(counts), 9)
    figure, (axes,) = panels(1, 1, side_in)
    figure.set_figwidth(side_in + 1)
    shown, texts = names(answers.classes), np.where(counts, counts.astype(str), "")
    written_grid(
        axes, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), texts, shown, shown
    )
    for name in axes.get_xticklabels():
        name.set(rotation=45, ha="right")
    axes.set(xlabel="answer", ylabel="true class")
    return picture(figure, "Confusion", "One look at a time. Shading is the share of each row.")


def calibration(answers: Answers) -> Chart:
    confidence, right = answers.probabilities.max(axis=1), answers.guess == answers.label
    bins = metrics.confidence_bins(confidence)
    counts = np.bincount(bins)
    stated, seen = (
        np.bincount(bins, each)[counts > 0] / counts[counts > 0] for each in (confidence, right)
    )
    figure, (curve, spread) = panels(2, 2, 3.2)
    curve.plot([0, 1], [0, 1], color="0.7")
    curve.plot(stated, seen, "o-")
    curve.set(xlabel="probability given to the answer", ylabel="share that is right")
    spread.bar((np.arange(len(counts)) + 0.5) / 10, counts, 0.09)
    spread.set(xlabel="probability given to the answer", ylabel="looks", xlim=(0, 1))
    error = metrics.calibration_error(confidence, right.astype(float))
    caption = f"Points under the diagonal are overconfident. The mean gap is {error:.3f}."
    return picture(figure, "Calibration", caption)


def roc(answers: Answers) -> Chart:
    present = np.unique(answers.label).tolist()
    figure, axes = panels(2, 2, min(max(3.2, 0.2 * len(present)), 4.2))
    lines, labels = [], []
    for label in present:
        false, true, _ = roc_curve(answers.label == label, answers.probabilities[:, label])
        lines += axes[0].plot(false, true)
        axes[1].plot(false, true)
        labels.append(f"{names(answers.classes)[label]}: {auc(false, true):.3f}")
    axes[0].set(xlabel="false positive rate", ylabel="true positive rate")
    axes[1].set(xlabel="false positive rate, enlarged", xlim=(-0.002, 0.1), ylim=(0.5, 1.01))
    legend(figure, lines[:_MAX_NAMED_CURVES], labels[:_MAX_NAMED_CURVES])
    return picture(figure, "ROC", "Each class against the rest, with the area under its curve.")


def measures_by_aspect(series: Mapping[str, Answers]) -> Chart:
    figure, axes = panels(len(_MEASURES), 3, 2.3)
    middles_deg, lines = np.arange(361.0), []
    for answers in series.values():
        guess, windows = answers.guess, []
        for middle_deg in middles_deg:
            rows = np.abs(signed_deg(answers.aspect_deg - middle_deg)) <= _WINDOW_DEG / 2
            windows.append(metrics.summary(answers.label[rows], guess[rows], answers.classes))
        for each, (key, title) in zip(axes, _MEASURES.items(), strict=True):
            (line,) = each.plot(middles_deg, np.array([one[key] for one in windows], float))
            each.set(title=title, **ASPECT_AXIS)
        lines.append(line)
    figure.legend(lines, series, loc="outside upper center", ncols=len(lines))
    caption = (
        "One look, in a moving window of 30°. With two classes the first is the positive one; "
        "with more, each measure is the mean over classes."
    )
    return picture(figure, "Six measures against aspect", caption)


def posteriors(study: Study) -> Chart:
    looks = study.looks
    tables = fit(looks, study.recipe, Options("sector")).arrays["sector_posterior"]
    guess = study.probabilities["sector"].argmax(axis=1)
    said, right = np.zeros((2, len(looks.classes), SECTORS))
    np.add.at(said, (guess, sectors_of(looks.aspect_deg)), 1)
    np.add.at(right, (guess, sectors_of(looks.aspect_deg)), guess == looks.label)
    shares = {
        "On the training looks, smoothed": tables.diagonal(axis1=1, axis2=2).T,
        "On held-out blocks": right / np.where(said, said, np.nan),
    }
    figure, axes = panels(2, 2, 1.0 + 0.3 * len(looks.classes), sharey=True)
    for each, (title, share) in zip(axes, shares.items(), strict=True):
        texts = np.where(np.isnan(share), "", np.char.mod("%.2f", share))
        written_grid(each, share, texts, names(looks.classes), [str(s + 1) for s in range(SECTORS)])
        each.set(title=title, xlabel="sector")
    caption = "How often the paper's SVM for a sector is right when it names a class."
    return picture(figure, "Posteriors per sector", caption)


def gains(study: Study, methods: Mapping[str, str], counted: str) -> Chart:
    figure, (accuracy, llr) = panels(2, 2, 3.0)
    for method, name in methods.items():
        counts, scores = list(study.scores[method]), study.scores[method].values()
        accuracy.plot(counts, [each.accuracy for each in scores], "o-", label=name)
        llr.plot(counts, [each.llr for each in scores], "o-")
    reference = study.scores["pooled"][1]
    accuracy.axhline(reference.accuracy, color="0.5", linestyle="--", label="pooled SVM, one look")
    llr.axhline(reference.llr, color="0.5", linestyle="--")
    accuracy.set(xlabel=counted, ylabel="accuracy", xticks=counts)
    llr.set(xlabel=counted, ylabel="LLR of the true class", xticks=counts)
    accuracy.legend()
    caption = "On held-out blocks, as in the table above."
    return picture(figure, f"Accuracy and LLR against the number of {counted}", caption)
