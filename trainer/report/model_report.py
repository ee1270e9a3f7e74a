"""The report on a model with data."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.classify import Looks, classify
from nextlook.onboard.datasets.look_sets import ImageSet, LookSet, ProfileSet, join_columns
from nextlook.onboard.planning.encounter import Mission
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.fit.prepare import column, returns_of
from nextlook.trainer.models.kept_looks import load_kept, repeats
from nextlook.trainer.report import data_figures, drawing, score_figures
from nextlook.trainer.report.page import write_page
from nextlook.trainer.report.score_figures import Answers
from nextlook.trainer.scoring.study import MAX_CLASSES, MAX_LOOKS, Study, study

Sets = Sequence[ProfileSet | ImageSet]

_SCORED_LOOKS = 20_000
_NAMED_HULLS = 12
# Each row of the table: its name, method and count, then the paper's accuracy and final LLR.
_ROWS = (
    ("Power threshold", "one look", "power", 1, 0.86, None),
    ("Pooled SVM, linear", "one look", "pooled", 1, 0.87, 1.2),
    ("Pooled SVM, RBF", "one look", "rbf", 1, 0.86, None),
    ("Pooled SVM, polynomial", "one look", "poly", 1, 0.84, None),
    ("SVM per sector", "first aspect", "sector", 1, 0.95, None),
    ("SVM per sector", "first two aspects", "sector", 2, 0.90, None),
    ("SVM per sector", "all aspects", "sector", 12, None, 3.5),
    ("K–S combined features", "first feature", "ks", 1, 0.76, None),
    ("K–S combined features", "first two features", "ks", 2, 0.95, None),
    ("K–S combined features", "ten features", "ks", 10, None, 2.5),
    ("Default method", "first aspect", "auto", 1, None, None),
    ("Default method", "first two aspects", "auto", 2, None, None),
    ("Default method", "all aspects", "auto", 12, None, None),
)


def write_model_report(out: Path, title: str, model: Model, model_path: Path, sets: Sets) -> None:
    data = join_columns(sets)
    labels = data.label
    if (labels == "").any():
        raise InputError("every look needs a label")
    if not np.isin(labels, model.classes).any():
        raise InputError(f"no label is one of the model's classes: {', '.join(model.classes)}")
    notes, found = [], None
    for each in sets:
        # Refuses data that does not suit the model, before the slow work.
        Looks(model, each[:1])
    if strangers := int((~np.isin(labels, model.classes)).sum()):
        notes.append(f"{strangers} looks are of classes that the model lacks, and do not score it.")
    try:
        found = study(profiles, model) if (profiles := _profiles(sets)) else None
    except InputError as error:
        notes.append(f"The paper's experiments are left out: {error}.")
    if found and len(found.looks) < np.isfinite(column(profiles, "aspect_deg")).sum():
        notes.append(f"The paper's experiments use a sample of at most {MAX_LOOKS} looks.")

    answers, scored_on = _answers(model, model_path, sets, found, notes)
    summary = [
        f"Method {model.method}, {len(model.classes)} classes. The data has {len(labels)} looks.",
        f"One look is right {np.mean(answers.guess == answers.label):.1%} of the time {scored_on}.",
    ]
    if hulls := sorted(set(data.hull.tolist()) - {""}):
        more = f" and {len(hulls) - _NAMED_HULLS} more" * (len(hulls) > _NAMED_HULLS)
        summary.insert(1, f"Hulls: {', '.join(hulls[:_NAMED_HULLS])}{more}.")
    with drawing.style():
        figures = list(_figures(data, answers, found))
    methods = found and list(_table(found))
    write_page(
        out,
        "model.html",
        title=title,
        summary=summary,
        notes=notes,
        methods=methods,
        open_world=_open_world(model),
        figures=figures,
    )


def _open_world(model: Model) -> list[tuple[str, str]]:
    """What training found of gain and strangers, if the method looks into them."""
    if not (flown := model.report.get("encounters")):
        return []
    held, arc = model.report["validation"], f"within {flown['arc_deg']}° of flight"
    rows = [
        ("One look is right", held["one_look_accuracy"]),
        ("One look is right, with the echo 6 dB weaker", held["weaker_accuracy"]),
        ("One look is right, with the echo 6 dB stronger", held["stronger_accuracy"]),
        (f"Named rightly {arc}", flown["named_rightly"]),
        (f"Named wrongly {arc}", flown["named_wrongly"]),
    ]
    misnamed = flown["misnamed_when_left_out"].items()
    rows += [(f"Left out of the library, {name} is misnamed", share) for name, share in misnamed]
    return [(text, f"{share:.1%}") for text, share in rows]


def _profiles(sets: Sets) -> list[ProfileSet]:
    return [each for each in sets if isinstance(each, ProfileSet)]


def _answers(
    model: Model,
    model_path: Path,
    sets: Sets,
    found: Study | None,
    notes: list[str],
) -> tuple[Answers, str]:
    """Never from looks that the model was fitted to, if there is a way round them."""
    sets = [each[known] for each in sets if (known := np.isin(each.label, model.classes)).any()]
    try:
        kept = load_kept(model_path).returns
    except InputError:
        notes.append("If the model was trained on this data, its own scores here are too high.")
        return _scored(model, sets), "on this data"
    unseen = [each[~repeats(returns_of(each, model.recipe), kept)] for each in _profiles(sets)]
    if (count := sum(map(len, unseen))) > sum(map(len, sets)) / 2:
        scored = _scored(model, [each for each in unseen if len(each)])
        return scored, f"on the {count} looks that it was not trained on"
    if found is None:
        notes.append("The model was trained on this data, so its scores here are too high.")
        return _scored(model, sets), "on its own training data"
    return _held_out(found, "model"), "on held-out blocks, refitted since this is its training data"


def _scored(model: Model, sets: Sets) -> Answers:
    step = sum(map(len, sets)) // _SCORED_LOOKS + 1
    rng, mission, probabilities = np.random.default_rng(0), Mission(model), []
    sets = [each[rng.permutation(len(each))[::step]] for each in sets]
    for data in sets:
        rows = [[row] for row in range(len(data))]
        for answer in classify(mission, Looks(model, data), rows, plan=False):
            probabilities.append(list((answer["probabilities"] or {}).values()))
    scored = join_columns(sets)
    label = np.array([model.classes.index(name) for name in scored.label.tolist()])
    return Answers(model.classes, label, scored.aspect_deg, np.array(probabilities))


def _held_out(found: Study, method: str) -> Answers:
    looks = found.looks
    return Answers(looks.classes, looks.label, looks.aspect_deg, found.probabilities[method])


def _figures(data: LookSet, answers: Answers, found: Study | None) -> Iterator[drawing.Chart]:
    yield score_figures.confusion(answers)
    yield score_figures.calibration(answers)
    if len(np.unique(answers.label)) > 1:
        yield score_figures.roc(answers)
    classes, label = np.unique(data.label, return_inverse=True)
    if np.isfinite(data.aspect_deg).any() and len(classes) <= MAX_CLASSES:
        yield data_figures.coverage(classes.tolist(), label, data.aspect_deg)
        paper = {"the paper's SVM per sector": _held_out(found, "sector")} if found else {}
        yield score_figures.measures_by_aspect({"this model": answers, **paper})
    if found:
        yield score_figures.posteriors(found)
        methods = {"auto": "default method", "sector": "SVM per sector"}
        yield score_figures.gains(found, methods, "aspects")
        if "ks" in found.scores:
            yield score_figures.gains(found, {"ks": "K–S combined features"}, "features")
        yield from data_figures.figures(found.looks, found.recipe)


def _table(found: Study) -> Iterator[list[str]]:
    for name, taken, method, count, *papers in _ROWS:
        score = found.scores.get(method, {}).get(count)
        values = [score and score.accuracy, score and score.llr, *papers]
        cells = zip(values, (".2f", ".1f") * 2, strict=True)
        yield [
            name,
            taken,
            *("" if value is None else format(value, form) for value, form in cells),
        ]
