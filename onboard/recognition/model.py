"""The model file: a magic word, a SHA-256 of the rest, and one msgpack map. Never a pickle."""

import dataclasses
import hashlib
import math
import os
import pkgutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import SECTORS, sector_centre_deg
from nextlook.onboard.base.release import RELEASE
from nextlook.onboard.base.settings import parse
from nextlook.onboard.base.writing import atomic_write, json_line
from nextlook.onboard.dsp.features import RECIPE_VERSION, Recipe, extract, locate
from nextlook.onboard.dsp.image_features import image_features
from nextlook.onboard.recognition.belief import (
    Arrays,
    Belief,
    BeliefSettings,
    Classifier,
    DecisionRule,
    Look,
)
from nextlook.onboard.recognition.beliefs import Beliefs
from nextlook.onboard.recognition.joint_belief import JointBelief, LikelihoodClassifier

MAGIC = b"\xa5NLM"
#: Version 2 added the release, outlines, and what a model was taught of strangers.
FORMAT_VERSION = 2
#: The ISAR paper's network takes 209 MB.
MAX_BYTES = 256 * 2**20
#: A model that flies travels in the header of each log, whose records hold 16 MB.
MAX_FLIGHT_BYTES = 12 * 2**20

CLASSIFIERS = {
    "auto": "nextlook.onboard.recognition.classifiers.auto:AutoClassifier",
    "sector": "nextlook.onboard.recognition.classifiers.sector:SectorClassifier",
    "ks": "nextlook.onboard.recognition.classifiers.ks:KsClassifier",
    "pooled": "nextlook.onboard.recognition.classifiers.pooled:PooledClassifier",
    "power": "nextlook.onboard.recognition.classifiers.pooled:PooledClassifier",
    "cnn": "nextlook.onboard.recognition.classifiers.cnn:NetworkClassifier",
    "paper-cnn": "nextlook.onboard.recognition.classifiers.paper_cnn:PaperNetworkClassifier",
}

_DTYPES = {
    name: np.dtype(name).newbyteorder("<")
    for name in ("float16", "float32", "float64", "int16", "uint8", "int8")
}
# Range is corrected for, and noise is trained on; a steeper look changes what is hidden.
_RANGE_MARGIN = 1.5
_DEPRESSION_MARGIN_DEG = 3.0
# Evidence falls to 1/e at these log ratios to the nearest range and depression of training.
# What is hidden changes fastest near the horizon; the offset keeps that finite.
_FADE_RANGE = 0.8
_FADE_DEPRESSION = 1.0
_FADE_OFFSET_DEG = 2.0
_LEAST_WEIGHT = 0.2


@dataclass(frozen=True)
class Conditions:
    """The least and most range and depression in the training data, and its radar's calibration."""

    range_m: tuple[float, float] | None = None
    depression_deg: tuple[float, float] | None = None
    calibration: dict[str, float] = field(default_factory=dict)
    #: Whether evidence fades beyond these spans. Models that correct no foreshortening stop short.
    fades: bool = False

    def weight(self, range_m: float | None, depression_deg: float | None) -> float:
        """The share of its evidence that a look keeps: 1 within the spans, and less beyond them."""
        if not self.fades:
            return 1.0
        far = _beyond(self.range_m, range_m, 0.0) / _FADE_RANGE
        steep = _beyond(self.depression_deg, depression_deg, _FADE_OFFSET_DEG) / _FADE_DEPRESSION
        return math.exp(-(far**4) - steep**4)

    def cover(self, range_m: float | None, depression_deg: float | None) -> bool:
        """Whether a look is near enough to the training data to be used."""
        if self.fades:
            return self.weight(range_m, depression_deg) >= _LEAST_WEIGHT
        if self.range_m is not None and range_m is not None:
            low, high = self.range_m
            if not low / _RANGE_MARGIN <= range_m <= high * _RANGE_MARGIN:
                return False
        if self.depression_deg is None or depression_deg is None:
            return True
        low, high = self.depression_deg
        return low - _DEPRESSION_MARGIN_DEG <= depression_deg <= high + _DEPRESSION_MARGIN_DEG


def _beyond(span: tuple[float, float] | None, value: float | None, offset: float) -> float:
    if span is None or value is None or span[0] <= value <= span[1]:
        return 0.0
    edge = span[value > span[1]]
    return math.log((max(value, 1e-3) + offset) / (max(edge, 1e-3) + offset))


@dataclass(frozen=True)
class Description:
    """All of a model but its arrays."""

    method: str
    classes: tuple[str, ...]
    recipe: Recipe
    conditions: Conditions
    #: What training found, for people to read. Flight ignores it.
    report: dict[str, Any] = field(default_factory=dict)
    #: The nextlook that trained it.
    release: str = RELEASE


@dataclass(frozen=True, kw_only=True)
class Model(Description):
    """A trained classifier with everything needed to use it."""

    arrays: Arrays
    #: A network for images of the same classes, beside these tables for profiles.
    companion: "Model | None" = None

    @cached_property
    def _released_bytes(self) -> list[bytes]:
        """The file, if of format 1: logs and teams know a model by its bytes. No copy has them."""
        return []

    @cached_property
    def classifier(self) -> Classifier:
        classifier: Classifier = pkgutil.resolve_name(CLASSIFIERS[self.method])(self.arrays)
        return classifier

    @property
    def imaged(self) -> bool:
        return self.recipe.image_shape is not None

    @property
    def array_bytes(self) -> int:
        own = sum(array.nbytes for array in self.arrays.values())
        return own + (self.companion.array_bytes if self.companion else 0)

    @property
    def plans_by_likelihood(self) -> bool:
        classifier = self.classifier
        return (
            isinstance(classifier, LikelihoodClassifier) and len(classifier.calibration.order) > 0
        )

    def part(self, *, imaged: bool) -> "Model":
        """The model that takes this kind of look."""
        part = (imaged and self.companion) or self
        if part.imaged != imaged:
            takes = ("images", "range profiles") if imaged else ("range profiles", "images")
            raise InputError("these are {}, but the model takes {}".format(*takes))
        return part

    def start(self, rule: DecisionRule) -> Belief:
        """A belief that takes the looks of either part."""
        if self.companion is None and not isinstance(self.classifier, LikelihoodClassifier):
            return self.classifier.start(rule)
        return JointBelief(self.start_many(rule, 1))

    def start_many(self, rule: DecisionRule, targets: int) -> Beliefs:
        ours, theirs = self.classifier, (self.companion or self).classifier
        if not (
            isinstance(ours, LikelihoodClassifier) and isinstance(theirs, LikelihoodClassifier)
        ):
            raise InputError("only methods auto and cnn can hold profiles and images together")
        return Beliefs((ours.calibration, theirs.calibration), rule, targets)

    def to_bytes(self) -> bytes:
        if self._released_bytes:
            return self._released_bytes[0]
        body = msgpack.packb({"version": FORMAT_VERSION, **self._content()})
        return MAGIC + hashlib.sha256(body).digest() + body

    def _content(self) -> dict[str, Any]:
        content = dataclasses.asdict(dataclasses.replace(self, arrays={}, companion=None))
        for name, array in self.arrays.items():
            data = array.astype(_DTYPES[array.dtype.name], copy=False).tobytes()
            content["arrays"][name] = {
                "dtype": array.dtype.name,
                "shape": array.shape,
                "data": data,
            }
        return content | {"companion": self.companion and self.companion._content()}

    def save(self, path: str | os.PathLike[str]) -> None:
        with atomic_write(path) as file:
            file.write(self.to_bytes())


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file, or raise InputError naming what is wrong with it."""
    with Path(path).open("rb") as file:
        return model_from_bytes(
            file.read(min(os.fstat(file.fileno()).st_size, MAX_BYTES) + 1), path
        )


def model_from_bytes(data: bytes, source: object) -> Model:
    if not data.startswith(MAGIC):
        raise InputError(f"{source}: not a nextlook model")
    if len(data) > MAX_BYTES:
        raise InputError(f"{source}: over the {MAX_BYTES >> 20} MB limit for a model")
    digest, body = data[4:36], data[36:]
    if hashlib.sha256(body).digest() != digest:
        raise InputError(f"{source}: the model is damaged (its checksum does not match)")
    try:
        content = msgpack.unpackb(body)
        if (version := content.pop("version")) not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"{source}: this model's format needs a newer nextlook")
        companion = content.pop("companion", None)
        if companion is not None:
            del companion["companion"]
            companion = _decode(companion, source, None)
        model = _decode(content, source, companion)
        if version < FORMAT_VERSION and len(data) <= MAX_FLIGHT_BYTES:
            model._released_bytes.append(data)
        return model
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise InputError(f"{source}: the model is malformed") from None


def _decode(content: dict[str, Any], source: object, companion: Model | None) -> Model:
    if content["recipe"]["version"] != RECIPE_VERSION:
        raise InputError(f"{source}: this model's features need a newer nextlook")
    arrays = {
        name: np.frombuffer(array["data"], _DTYPES[array["dtype"]]).reshape(array["shape"])
        for name, array in content.pop("arrays").items()
    }
    # Models of the first release did not name it.
    description = parse(Description, {"release": "0.1.0"} | content, source)
    if description.method not in CLASSIFIERS:
        raise InputError(f"{source}: method {description.method!r} needs a newer nextlook")
    model = Model(**vars(description), arrays=arrays, companion=companion)
    _try_out(model)
    return model


def _try_out(model: Model) -> None:
    """Classify a made-up target, so that tables which do not fit fail now and not in flight."""
    if not all(np.isfinite(array).all() for array in model.arrays.values()):
        raise ValueError("a table is not finite")
    if model.companion and model.companion.classes != model.classes:
        raise ValueError("its two parts have different classes")
    json_line([model.report, vars(model.conditions)])
    recipe = model.recipe
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        if recipe.image_shape:
            features, _ = image_features(recipe, np.ones((1, *recipe.image_shape), np.complex64))
        else:
            returns = locate(np.ones((1, 8), np.float32), 1, 1, recipe.span_bins)
            features = extract(recipe, returns, np.full(1, np.nan))
        (scores,) = model.classifier.score(features)
        belief = model.start(DecisionRule(model.classes, BeliefSettings()))
        for sector in range(SECTORS):
            belief.add(Look(20.0, sector_centre_deg(sector)), scores)
        json_line(belief.verdict().fields(None))
