"""Simulated orbits of each boat, and what a model trained on their sister hulls makes of them."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nextlook.onboard.base.answer import BLANK_ANSWER, Answer
from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.onboard.config import Config
from nextlook.onboard.datasets.classify import Looks
from nextlook.onboard.datasets.look_sets import ProfileSet, profile_set
from nextlook.onboard.planning.encounter import Encounter, Mission
from nextlook.onboard.recognition.belief import UNKNOWN, Look
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.assess.findings import Circumstances, Confusion, Outcome
from nextlook.trainer.jobs import Arrays
from nextlook.trainer.sim import data_sets, reach
from nextlook.trainer.sim.data_sets import LookBatch
from nextlook.trainer.sim.library import Boat

#: Unless the configuration has a time budget of its own.
LONGEST_S = 240.0
#: Encounters with each hull, which begin at evenly spaced aspects.
STARTS = 9

# Looks are worth having about every 15°, so closer ones than these would add little.
_STEP_DEG = 5
_RING_LOOKS = 360 // _STEP_DEG
# These keep the work about the same for two classes and for six.
_TEST_HULLS_IN_ALL = 6
_TRAINING_LOOKS_IN_ALL = 2400
_FEWEST_TRAINING_LOOKS = 400
# Training takes the seeds from ten times the user's. This one builds hulls that it never meets.
_TEST_SEED = 10**8
# A pair is listed if either is this likely to be taken for the other, at the end or from one look.
_CONFUSED_AT_END, _CONFUSED_AT_ONCE = 0.05, 0.25


@dataclass(frozen=True)
class _Ring:
    """Looks all round one hull, in order of aspect."""

    label: str
    looks: ProfileSet
    detected: Bools


@dataclass(frozen=True)
class _Flight:
    """An encounter, or a single look, and the answer with which it ended."""

    label: str
    answer: Answer
    time_s: float


@dataclass(frozen=True)
class Tryout:
    outcome: Outcome
    confused: list[Confusion]


@dataclass(frozen=True)
class Orbits:
    """Boats, the installation that looks at them, and the way to run many batches of looks."""

    config: Config
    boats: Sequence[Boat]
    seed: int
    run: Callable[[list[LookBatch]], list[Arrays]]

    def training_looks(self, ranges_m: Sequence[float]) -> ProfileSet:
        """As `simulate` would make them, but as many between each range and the next."""
        looks = max(_TRAINING_LOOKS_IN_ALL // len(self.boats), _FEWEST_TRAINING_LOOKS)
        spans_m, batches = list(itertools.pairwise(ranges_m)), []
        for index, span_m in enumerate(spans_m):
            spread = reach.spread_for(self.config, span_m)
            spread = dataclasses.replace(spread, seed=10 * self.seed + index)
            aspects_deg = data_sets.all_round_deg(looks)[index :: len(spans_m)]
            batches += data_sets.surveys(self.boats, aspects_deg, 2, spread)
        parts = self.run(batches)
        found = np.concatenate(list(map(self._detected, batches, parts)))
        return profile_set(data_sets.join(parts, spread), "power")[found]

    def trials(self, model: Model | None, settings: Sequence[Circumstances]) -> list[Tryout]:
        """Without a model, only whether the boats are detected."""
        planned = [self._batches(setting) for setting in settings]
        parts = iter(self.run([batch for batches in planned for batch in batches]))
        return [
            self._trial(model, setting, [self._ring(batch, next(parts)) for batch in batches])
            for setting, batches in zip(settings, planned, strict=True)
        ]

    def _batches(self, setting: Circumstances) -> list[LookBatch]:
        slant_m = math.hypot(setting.range_m, setting.height_m)
        spread = reach.spread_for(self.config, (slant_m, slant_m))
        # An orbit towards greater aspects takes the aircraft to its left, at full speed.
        leftward_mps = min(spread.sideways_mps)
        spread = dataclasses.replace(
            spread,
            sideways_mps=(leftward_mps, leftward_mps),
            height_m=(setting.height_m, setting.height_m),
            wave_height_m=(setting.wave_height_m, setting.wave_height_m),
        )
        aspects_deg = data_sets.all_round_deg(_RING_LOOKS)
        return [
            batch
            for hull in range(max(_TEST_HULLS_IN_ALL // len(self.boats), 1))
            for batch in data_sets.surveys(
                self.boats,
                aspects_deg,
                1,
                dataclasses.replace(spread, seed=_TEST_SEED + 10 * self.seed + hull),
            )
        ]

    def _detected(self, batch: LookBatch, arrays: Arrays) -> Bools:
        radar = self.config.radar
        found = reach.detected(arrays["profiles"], radar, batch.boat.size_m.max())
        return found & (arrays["range_m"] < radar.max_range_m)

    def _ring(self, batch: LookBatch, arrays: Arrays) -> _Ring:
        # The aircraft knows where it is, but not which way the boat points.
        known = data_sets.join([arrays], batch.conditions)
        known["bearing_deg"] = np.array(batch.aspects_deg)
        del known["aspect_deg"]
        return _Ring(batch.boat.label, profile_set(known, "power"), self._detected(batch, arrays))

    def _trial(self, model: Model | None, setting: Circumstances, rings: list[_Ring]) -> Tryout:
        detected = round(float(np.mean([ring.detected for ring in rings])), 3)
        outcome = Outcome(**dataclasses.asdict(setting), detected=detected)
        if model is None:
            return Tryout(outcome, [])
        config = self.config
        mission = Mission(model, config.belief, config.planner, config.radar.frame_interval_s)
        glances, flights = [], []
        for ring in rings:
            scored = list(Looks(model, ring.looks).scored(range(_RING_LOOKS)))
            for row in np.flatnonzero(ring.detected)[::2]:
                (encounter := Encounter(mission)).add(*scored[row])
                glances.append(_Flight(ring.label, encounter.answer(plan=False), 0.0))
            flights += self._fly(mission, ring, scored, setting)
        return Tryout(
            _scored(outcome, glances, flights), _confused(model.classes, glances, flights)
        )

    def _fly(
        self,
        mission: Mission,
        ring: _Ring,
        scored: list[tuple[Look, Floats]],
        setting: Circumstances,
    ) -> list[_Flight]:
        """Steady orbits, each until the first decision, the time budget or a full circle."""
        planner, frame_s = self.config.planner, self.config.radar.frame_interval_s
        step_s = math.radians(_STEP_DEG) * setting.range_m / planner.speed_mps
        stride = math.ceil(frame_s / step_s)
        steps = min(_RING_LOOKS, int((planner.time_budget_s or LONGEST_S) / step_s) + 1)
        flights = []
        for start in range(0, _RING_LOOKS, _RING_LOOKS // STARTS):
            encounter, answer, time_s = Encounter(mission), BLANK_ANSWER, 0.0
            for step in range(0, steps, stride):
                row, time_s = (start + step) % _RING_LOOKS, frame_s + step * step_s
                if ring.detected[row]:
                    look, scores = scored[row]
                    encounter.add(dataclasses.replace(look, time_s=time_s), scores)
                    if (answer := encounter.answer(plan=False))["decision"]:
                        break
            flights.append(_Flight(ring.label, answer, time_s))
        return flights


def _scored(outcome: Outcome, glances: list[_Flight], flights: list[_Flight]) -> Outcome:
    def mean(values: Sequence[float] | Bools) -> float:
        return round(float(np.mean(values)), 3) if len(values) else 0.0

    label = np.array([each.label for each in flights])
    decision = np.array([each.answer["decision"] or UNKNOWN for each in flights])
    times_s = [each.time_s for each in flights if each.answer["decision"] == each.label]
    right = decision == label
    return dataclasses.replace(
        outcome,
        one_look_accuracy=mean([each.answer["label"] == each.label for each in glances]),
        accuracy=mean(right),
        wrong=mean(~right & (decision != UNKNOWN)),
        time_to_decide_s=round(mean(times_s), 1) if times_s else None,
        accuracy_by_class={
            name: mean(right[label == name]) for name in dict.fromkeys(label.tolist())
        },
    )


def _confused(
    classes: Sequence[str], glances: list[_Flight], flights: list[_Flight]
) -> list[Confusion]:
    def given(ended: list[_Flight]) -> Floats:
        """Classes × classes: the mean probability that each gives the others, either way round."""
        shares = np.zeros((len(classes), len(classes)))
        for row, name in enumerate(classes):
            beliefs = (each.answer["probabilities"] for each in ended if each.label == name)
            if rows := [[each[other] for other in classes] for each in beliefs if each]:
                shares[row] = np.mean(rows, axis=0)
        return np.round((shares + shares.T) / 2, 3)

    at_once, at_end = given(glances), given(flights)
    listed = np.triu((at_end >= _CONFUSED_AT_END) | (at_once >= _CONFUSED_AT_ONCE), 1)
    pairs = [
        Confusion((classes[a], classes[b]), at_once.item(a, b), at_end.item(a, b))
        for a, b in np.argwhere(listed)
    ]
    return sorted(pairs, key=lambda pair: -pair.at_end)
