"""The trainer's Python API: a model from arrays, and a log's looks. See docs/python-api.md."""

from numpy.typing import ArrayLike

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.look_sets import NUMBER_COLUMNS, profile_set
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.field.recordings import log_looks
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import METHODS
from nextlook.trainer.models.train_any import train_any

__all__ = ["log_looks", "train"]

_COLUMNS = (*NUMBER_COLUMNS, "encounter", "hull", "flight")


def train(
    profiles: ArrayLike,
    labels: ArrayLike,
    range_bin_m: float,
    *,
    method: str = "auto",
    seed: int = 0,
    **columns: ArrayLike | None,
) -> Model:
    """What `nextlook train` makes of looks × bins of linear power. `Model.save` writes it.

    Keywords are a data set's columns, each one value or one per look: `aspect_deg`, `range_m`,
    `depression_deg`, `hull`, `flight` and so on. `model.report["notes"]` says what to be wary of.
    """
    if strange := columns.keys() - _COLUMNS:
        raise TypeError(f"a data set has no {strange.pop()!r}; use {', '.join(_COLUMNS)}")
    if method not in (*METHODS, "cnn"):
        raise InputError(f"method is {method!r}; choose from {', '.join(METHODS)}, cnn")
    arrays = {name: each for name, each in columns.items() if each is not None}
    arrays |= {"profiles": profiles, "label": labels, "range_bin_m": range_bin_m}
    return train_any([profile_set(arrays, "power")], Options(method, seed=seed), None, None)
