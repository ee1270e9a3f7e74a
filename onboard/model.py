"""The model file: a magic word, a SHA-256 of the rest, and one msgpack map. Never a pickle."""

import dataclasses
import hashlib
import pkgutil
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.angles import SECTORS, sector_centre_deg
from nextlook.onboard.belief import Arrays, BeliefSettings, Classifier, DecisionRule, Look
from nextlook.onboard.features import RECIPE_VERSION, Recipe, extract, locate
from nextlook.onboard.output import atomic_write, json_line
from nextlook.onboard.settings import parse

MAGIC = b"\xa5NLM"
FORMAT_VERSION = 1
# A model travels in the header of each flight log, whose records hold 16 MB.
MAX_BYTES = 15 * 2**20

CLASSIFIERS = {
    "auto": "nextlook.onboard.methods.auto:AutoClassifier",
    "sector": "nextlook.onboard.methods.sector:SectorClassifier",
    "ks": "nextlook.onboard.methods.ks:KsClassifier",
    "pooled": "nextlook.onboard.methods.pooled:PooledClassifier",
    "power": "nextlook.onboard.methods.pooled:PooledClassifier",
}

_DTYPES = {
    name: np.dtype(name).newbyteorder("<") for name in ("float16", "float32", "float64", "int16")
}
# Range is corrected for, and noise is trained on; a steeper look changes what is hidden.
_RANGE_MARGIN = 1.5
_DEPRESSION_MARGIN_DEG = 3.0


@dataclass(frozen=True)
class Conditions:
    """The least and most range and depression in the training data, and its radar's calibration."""

    range_m: tuple[float, float] | None = None
    depression_deg: tuple[float, float] | None = None
    calibration: dict[str, float] = field(default_factory=dict)

    def cover(self, range_m: float | None, depression_deg: float | None) -> bool:
        """Whether a look is near enough to the training data to be trusted."""
        if self.range_m is not None and range_m is not None:
            low, high = self.range_m
            if not low / _RANGE_MARGIN <= range_m <= high * _RANGE_MARGIN:
                return False
        if self.depression_deg is None or depression_deg is None:
            return True
        low, high = self.depression_deg
        return low - _DEPRESSION_MARGIN_DEG <= depression_deg <= high + _DEPRESSION_MARGIN_DEG


@dataclass(frozen=True)
class Description:
    """All of a model but its arrays."""

    method: str
    classes: tuple[str, ...]
    recipe: Recipe
    conditions: Conditions
    #: What training found, for people to read. Flight ignores it.
    report: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Model(Description):
    """A trained classifier with everything needed to use it."""

    arrays: Arrays

    @cached_property
    def classifier(self) -> Classifier:
        classifier: Classifier = pkgutil.resolve_name(CLASSIFIERS[self.method])(self.arrays)
        return classifier

    def to_bytes(self) -> bytes:
        content = dataclasses.asdict(dataclasses.replace(self, arrays={}))
        for name, array in self.arrays.items():
            data = array.astype(_DTYPES[array.dtype.name]).tobytes()
            content["arrays"][name] = {
                "dtype": array.dtype.name,
                "shape": array.shape,
                "data": data,
            }
        body = msgpack.packb({"version": FORMAT_VERSION, **content})
        return MAGIC + hashlib.sha256(body).digest() + body

    def save(self, path: Path) -> None:
        with atomic_write(path) as file:
            file.write(self.to_bytes())


def load_model(path: str | PathLike[str]) -> Model:
    """Read a model file, or raise InputError naming what is wrong with it."""
    with Path(path).open("rb") as file:
        return model_from_bytes(file.read(MAX_BYTES + 1), path)


def model_from_bytes(data: bytes, source: object) -> Model:
    if not data.startswith(MAGIC):
        raise InputError(f"{source}: not a nextlook model")
    if len(data) > MAX_BYTES:
        raise InputError(f"{source}: over the {MAX_BYTES >> 20} MB limit for a model")
    digest, body = data[4:36], data[36:]
    if hashlib.sha256(body).digest() != digest:
        raise InputError(f"{source}: the model is damaged (its checksum does not match)")
    try:
        return _checked(_decode(msgpack.unpackb(body), source))
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{source}: the model is malformed ({error!r})") from None


def _decode(content: dict[str, Any], source: object) -> Model:
    if content.pop("version") != FORMAT_VERSION or content["recipe"]["version"] != RECIPE_VERSION:
        raise InputError(f"{source}: this model's format needs a newer nextlook")
    arrays = {
        name: np.frombuffer(array["data"], _DTYPES[array["dtype"]]).reshape(array["shape"])
        for name, array in content.pop("arrays").items()
    }
    description = parse(Description, content, source)
    if description.method not in CLASSIFIERS:
        raise InputError(f"{source}: method {description.method!r} needs a newer nextlook")
    return Model(**vars(description), arrays=arrays)


def _checked(model: Model) -> Model:
    """Classify a made-up target, so that tables which do not fit fail now and not in flight."""
    if not all(np.isfinite(array).all() for array in model.arrays.values()):
        raise ValueError("a table is not finite")
    json_line([model.report, vars(model.conditions)])
    with np.errstate(divide="raise", invalid="raise"):
        bin_m = model.recipe.range_bin_m
        returns = locate(np.ones((1, 8), np.float32), bin_m, bin_m)
        (scores,) = model.classifier.score(extract(model.recipe, returns, np.full(1, np.nan)))
        belief = model.classifier.start(DecisionRule(model.classes, BeliefSettings()))
        for sector in range(SECTORS):
            belief.add(Look(20.0, sector_centre_deg(sector)), scores)
        belief.verdict()
    return model
