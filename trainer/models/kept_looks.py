"""The looks that a model was fitted to, kept in a file beside it. Flight never reads them."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Bools
from nextlook.onboard.datasets.look_sets import ProfileSet
from nextlook.onboard.dsp.features import Returns
from nextlook.onboard.recognition.model import Model, load_model
from nextlook.trainer.fit.prepare import training_set, usable_sets
from nextlook.trainer.fit.training_set import TrainingSet
from nextlook.trainer.jobs import load_arrays, save_arrays

_COLUMNS = ("label", "aspect_deg", "range_m", "hull", "flight")


def kept_path(model_path: Path) -> Path:
    return model_path.with_name(f"{model_path.name}.looks")


def has_network(model: Model) -> bool:
    """Such a model keeps no looks, and can only be trained afresh."""
    return model.method.endswith("cnn") or model.companion is not None


def save_beside(model_path: Path, sets: Sequence[ProfileSet]) -> None:
    """Keep the training sets of a model that has been saved."""
    model = load_model(model_path)
    if not has_network(model):
        save_kept(model_path, training_set(usable_sets(sets, model.method), model.recipe))


def save_kept(model_path: Path, looks: TrainingSet) -> None:
    """Only the window round each target is kept, so the file does not grow with the bins."""
    arrays = {name: getattr(looks, name) for name in _COLUMNS} | vars(looks.returns)
    identity = {"classes": np.array(looks.classes), "model": np.array(_digest(model_path))}
    save_arrays(kept_path(model_path), arrays | identity)


def load_kept(model_path: Path) -> TrainingSet:
    path = kept_path(model_path)
    if not path.exists():
        raise InputError(f"{path} is missing; copy it along with the model, or train again")
    arrays = load_arrays(path)
    if arrays is None or {*_COLUMNS, "over_floor", "floor", "classes", "model"} - set(arrays):
        raise InputError(f"{path}: damaged; train the model again")
    if str(arrays["model"]) != _digest(model_path):
        raise InputError(f"{path}: holds the looks of another model than {model_path.name}")
    returns = Returns(arrays["over_floor"], arrays["floor"])
    columns = (arrays[name] for name in _COLUMNS)
    return TrainingSet(tuple(arrays["classes"].tolist()), returns, *columns)


def repeats(returns: Returns, kept: Returns) -> Bools:
    """Which of these looks are among the kept ones."""
    seen = {row.tobytes() for row in kept.over_floor}
    return np.array([row.tobytes() in seen for row in returns.over_floor], bool)


def _digest(model_path: Path) -> str:
    return hashlib.sha256(model_path.read_bytes()).hexdigest()
