"""What every classification method takes in, and what it gives back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import reported_deg
from nextlook.onboard.base.answer import Judgement
from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.onboard.base.settings import bounded
from nextlook.onboard.base.status import Status

UNKNOWN = "unknown"
#: The error of an aspect that rests on a fresh, measured heading.
MEASURED_SIGMA_DEG = 3.0
#: An aspect less sure than this is a hint, and cannot name a 30° sector.
HINT_SIGMA_DEG = 10.0

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class BeliefSettings:
    """The probability at which to decide, and how common each class is."""

    confidence: float = bounded(0.99, 0.5, 0.999999)
    class_confidence: dict[str, float] = field(
        default_factory=dict, metadata={"bounds": (0.5, 0.999999)}
    )
    #: Relative weights; a class that is not named has weight 1.
    priors: dict[str, float] = field(default_factory=dict, metadata={"bounds": (1e-9, 1e9)})
    #: The share of targets that are expected to be of no class. 0 closes the library.
    stranger_prior: float = bounded(0.3, 0.0, 0.99)


@dataclass(slots=True)
class Look:
    """The circumstances of one look. Bearing is true, from the target to the radar."""

    snr_db: float
    aspect_deg: float | None = None
    bearing_deg: float | None = None
    time_s: float | None = None
    aspect_sigma_deg: float = MEASURED_SIGMA_DEG
    #: An image, not a range profile.
    imaged: bool = False
    #: The slant range, and the angle below the horizon. Evidence fades outside the training data's.
    range_m: float | None = None
    depression_deg: float | None = None
    #: What is left of its evidence for that: `Conditions.weight`. An encounter fills it in.
    trust: float = 1.0

    @property
    def measured_aspect_deg(self) -> float | None:
        return self.aspect_deg if self.aspect_sigma_deg <= HINT_SIGMA_DEG else None


@dataclass(slots=True)
class Verdict:
    """A belief's present answer."""

    label: str
    probabilities: dict[str, float]
    llr: float
    decision: str | None = None
    novelty: float | None = None
    #: The aspect of the latest look, measured or inferred.
    aspect_deg: float | None = None
    status: Status = Status.OK
    unknown_probability: float | None = None

    def fields(self, bearing_deg: float | None) -> Judgement:
        """The keys that advice and `classify` lines share."""
        heading_deg = None
        if bearing_deg is not None and self.aspect_deg is not None:
            heading_deg = bearing_deg - self.aspect_deg
        return {
            "status": self.status,
            "label": self.label,
            "probabilities": self.probabilities,
            "unknown_probability": self.unknown_probability,
            "decision": self.decision,
            "novelty": None if self.novelty is None else round(self.novelty, 4),
            "llr": round(self.llr, 4),
            "aspect_deg": reported_deg(self.aspect_deg),
            "target_heading_deg": reported_deg(heading_deg),
        }


def reported(probabilities: Floats) -> Any:
    """As lists, and never zero. Further digits say nothing, and take twice as long to print."""
    return np.maximum(probabilities.round(12), 1e-12).tolist()


class DecisionRule:
    """Priors and confidence thresholds, checked against a model's classes."""

    def __init__(self, classes: Sequence[str], settings: BeliefSettings) -> None:
        for name in (*settings.priors, *settings.class_confidence):
            if name not in classes:
                raise InputError(f"the model has no class {name!r}; it has {', '.join(classes)}")
        self._classes = classes
        self._log_priors = np.log([settings.priors.get(name, 1.0) for name in classes])
        self._confidence = [
            settings.class_confidence.get(name, settings.confidence) for name in classes
        ]
        self._unknown_confidence = settings.confidence
        self._stranger_odds = settings.stranger_prior / (1 - settings.stranger_prior)

    def apply(self, log_likelihood: Floats) -> tuple[Verdict, int, Floats]:
        """The verdict, the index of its label, and the probabilities as an array."""
        probabilities, best, against = self.weigh(log_likelihood)
        return self.verdict(reported(probabilities), int(best), float(against)), best, probabilities

    def weigh(self, log_likelihood: Floats) -> tuple[Floats, Any, Any]:
        """For one target or many: the probabilities, the likeliest class and the odds against."""
        logits = log_likelihood + self._log_priors
        ordered = np.sort(logits)
        peak = ordered[..., -1:]
        against = np.add.reduce(np.exp(ordered[..., :-1] - peak), -1)
        return np.exp(logits - peak) / (1 + against[..., None]), logits.argmax(-1), against

    def verdict(
        self, probabilities: list[float], best: int, against: float, strange: float | None = None
    ) -> Verdict:
        """`strange` is the likelihood ratio for a stranger, if the method can give one."""
        label = self._classes[best]
        named = dict(zip(self._classes, probabilities, strict=True))
        verdict = Verdict(label, named, 0 - math.log10(max(against, 1e-300)))
        if strange is not None:
            verdict.unknown_probability = self.unknown_probability(strange)
        unknown = verdict.unknown_probability or 0.0
        verdict.decision = self.decision(best, probabilities[best], unknown)
        return verdict

    def unknown_probability(self, strange: float) -> float:
        odds = self._stranger_odds * min(strange, 1e11)
        return round(odds / (1 + odds), 12)

    def decision(self, best: int, probability: float, unknown: float) -> str | None:
        if probability * (1 - unknown) >= self._confidence[best]:
            return self._classes[best]
        return UNKNOWN if unknown >= self._unknown_confidence else None


class Belief(ABC):
    """The evidence gathered on one target."""

    #: Behind the latest verdict, and not rounded.
    probabilities: Floats

    @abstractmethod
    def add(self, look: Look, scores: Floats) -> None:
        """Take in one look, with its row of `Classifier.score`."""

    @abstractmethod
    def verdict(self) -> Verdict: ...

    def wanted_aspects_deg(self) -> list[float]:
        """The middles of the sectors not yet seen, in the method's own fixed order."""
        return []

    def freshness(self, bearing_deg: float) -> float:
        """The share of a look that is still to be had from this bearing."""
        return 1.0

    def headings(self) -> Floats | None:
        """The probability of each 5° of the target's true heading, if the method weighs them."""
        return None


class Classifier(ABC):
    """A method's tables, ready to score looks. It is built from a model's arrays."""

    def encode(self, features: Floats) -> Floats:
        """What must be kept of each look to score it."""
        return features

    def focused(self, codes: Floats) -> Bools:
        return np.ones(len(codes), bool)

    def score_codes(self, codes: Floats) -> Floats:
        """All the work that depends on a look alone, for many looks at once."""
        return codes

    def score(self, features: Floats) -> Floats:
        return self.score_codes(self.encode(features))

    @abstractmethod
    def start(self, rule: DecisionRule) -> Belief:
        """A belief that has seen nothing."""
