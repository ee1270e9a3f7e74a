"""The looks that a model was fitted to, kept in a file beside it. Flight never reads them."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Bools
from nextlook.onboard.base.writing import atomic_write_all
from nextlook.onboard.datasets.look_sets import ProfileSet
from nextlook.onboard.dsp.features import Returns
from nextlook.onboard.recognition.model import Model, load_model
from nextlook.trainer.fit.prepare import training_set, usable_sets
from nextlook.trainer.fit.training_set import COLUMNS, TrainingSet
from nextlook.trainer.jobs import load_arrays

_COLUMNS = ("label", *COLUMNS)
# Version 1 had no `version`, no depressions, and windows of one width.
_VERSION = 2


def kept_path(model_path: Path) -> Path:
    return model_path.with_name(f"{model_path.name}.looks")


def has_network(model: Model) -> bool:
    """Such a model keeps no looks, and can only be trained afresh."""
    return model.method.endswith("cnn") or model.companion is not None


def looks_to_keep(model: Model, sets: Sequence[ProfileSet]) -> TrainingSet | None:
    if has_network(model):
        return None
    return training_set(usable_sets(sets, model.method), model.recipe)


def save_together(path: str | os.PathLike[str], model: Model, looks: TrainingSet | None) -> None:
    """The model and its looks both change, or neither. Only each target's window is kept."""
    if looks is None:
        model.save(path)
        return
    data = model.to_bytes()
    arrays: dict[str, Any] = {name: getattr(looks, name) for name in _COLUMNS} | vars(looks.returns)
    arrays |= {"classes": looks.classes, "model": _digest(data), "version": _VERSION}
    with atomic_write_all([kept_path(Path(path)), path]) as (looks_file, model_file):
        np.savez(looks_file, **arrays)
        model_file.write(data)


def load_kept(model_path: Path) -> TrainingSet:
    path = kept_path(model_path)
    if not path.exists():
        raise InputError(f"{path} is missing; copy it along with the model, or train again")
    arrays = load_arrays(path)
    if arrays is not None and arrays.get("version", 1) > _VERSION:
        raise InputError(f"{path}: its format needs a newer nextlook")
    if arrays is not None and "version" not in arrays and "label" in arrays:
        span_deg = load_model(model_path).conditions.depression_deg
        arrays["depression_deg"] = np.full(len(arrays["label"]), np.mean(span_deg or np.nan))
    if arrays is None or {*_COLUMNS, "over_floor", "floor", "classes", "model"} - set(arrays):
        raise InputError(f"{path}: damaged; train the model again")
    if str(arrays["model"]) != _digest(model_path.read_bytes()):
        raise InputError(f"{path}: holds the looks of another model than {model_path.name}")
    returns = Returns(arrays["over_floor"], arrays["floor"])
    columns = (arrays[name] for name in _COLUMNS)
    return TrainingSet(tuple(arrays["classes"].tolist()), returns, *columns)


def repeats(returns: Returns, kept: Returns) -> Bools:
    """Which of these looks are among the kept ones."""
    seen = {row.tobytes() for row in kept.over_floor}
    return np.array([row.tobytes() in seen for row in returns.over_floor], bool)


def _digest(model: bytes) -> str:
    return hashlib.sha256(model).hexdigest()
