"""From recordings and labelled spans to one profile set, with an account of what was left out."""

import dataclasses
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.onboard.datasets.look_sets import NUMBER_COLUMNS, TEXT_COLUMNS, ProfileSet
from nextlook.trainer.field.clocks import FIRST_UTC_S
from nextlook.trainer.field.labels import Span
from nextlook.trainer.field.recordings import Recording
from nextlook.trainer.field.tracks.vehicle_log import VehicleLog
from nextlook.trainer.field.trial_join import Trial, join
from nextlook.trainer.fit.prepare import column, conditions_of

# `inspect --labels` rounds times to a hundredth of a second.
_SPAN_SLACK_S = 0.006


@dataclass
class Import:
    """Gathers labelled looks, one recording at a time."""

    trial: Trial
    #: The log in each file that a span names for its heading.
    heading_logs: Mapping[Path, VehicleLog]
    sets: list[ProfileSet] = field(default_factory=list)
    #: For each recording, how many rows were dropped for each reason.
    dropped: dict[str, Counter[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, recording: Recording, spans: Sequence[Span]) -> None:
        dropped = self.dropped[name] = Counter(recording.unusable)
        taken = np.zeros(len(recording.looks), bool)
        for number, span in enumerate(spans, 1):
            within = _within(recording, span)
            if (within & taken).any():
                raise InputError(
                    f"the span of {span.label!r} from {span.from_s:g} overlaps another"
                )
            if not within.any():
                which = "" if span.contact is None else f" of contact {span.contact}"
                self.notes.append(f"{name}: the span{which} from {span.from_s:g} holds no look")
                continue
            _refuse_mixed_contacts(recording, within)
            taken |= within
            heading = span.heading
            given = self.heading_logs[heading] if isinstance(heading, Path) else heading
            joined = join(recording, np.flatnonzero(within), given, self.trial)
            self.notes += joined.notes
            kept = np.ones(len(joined.looks), bool)
            for reason, lacking in joined.lacking.items():
                dropped[reason] += int((lacking & kept).sum())
                kept &= ~lacking
            if kept.any():
                self.sets.append(self._labelled(joined.looks[kept], span, name, number))
        dropped["not in a labelled span"] = int((~taken).sum())
        self.dropped[name] = +dropped

    def arrays(self) -> dict[str, Any]:
        """As in a `.npz` profile set."""
        if not self.sets:
            counts = sum(self.dropped.values(), Counter[str]())
            reasons = ", ".join(f"{count} {reason}" for reason, count in counts.items())
            raise InputError(f"no look is left to import ({reasons or 'no radar frames'})")
        first = self.sets[0]
        for each in self.sets:
            same_bin = math.isclose(each.range_bin_m, first.range_bin_m, rel_tol=1e-3)
            if not same_bin or each.profiles.shape[1] != first.profiles.shape[1]:
                raise InputError(
                    f"{first.flight[0]} and {each.flight[0]} have different range bins; import "
                    "them one at a time, since `train` takes several files"
                )
        calibration = conditions_of(self.sets).calibration
        if any(each.calibration != calibration for each in self.sets):
            self.notes.append("the calibrations differ; only what they share is recorded")
        arrays = {n: column(self.sets, n) for n in ("profiles", *NUMBER_COLUMNS, *TEXT_COLUMNS)}
        return arrays | calibration | {"range_bin_m": first.range_bin_m}

    def _labelled(self, looks: ProfileSet, span: Span, name: str, number: int) -> ProfileSet:
        """What the user states replaces what the recording holds; the rest only fills blanks."""
        stated = {"label": span.label, "hull": span.hull}
        fallbacks = {
            "flight": name,
            "encounter": f"{name} {number} {span.label}" * bool(span.label),
        }
        columns: dict[str, Any] = {key: np.full(len(looks), v) for key, v in stated.items() if v}
        for key, text in fallbacks.items():
            columns[key] = np.where(getattr(looks, key) == "", text, getattr(looks, key))
        looks = dataclasses.replace(looks, **columns)
        if (looks.label == "").any():
            raise InputError("its looks have no label; give --label or --labels")
        return looks


def _within(recording: Recording, span: Span) -> Bools:
    """In a flight log, a limit is either a date or seconds from the start."""

    def time_s(limit_s: float) -> Floats:
        if recording.utc_s is not None and limit_s >= FIRST_UTC_S:
            return recording.utc_s
        return recording.looks.time_s

    started = np.isinf(span.from_s) | (time_s(span.from_s) >= span.from_s - _SPAN_SLACK_S)
    ended = np.isinf(span.to_s) | (time_s(span.to_s) <= span.to_s + _SPAN_SLACK_S)
    if span.contact is None:
        return np.asarray(started & ended)
    if recording.contact is None:
        raise InputError("only a flight log has contacts; label its looks by time")
    return np.asarray(started & ended & (recording.contact == span.contact))


def _refuse_mixed_contacts(recording: Recording, within: Bools) -> None:
    """Outside a survey, contacts that follow one another may be one boat that was found again."""
    if recording.contact is None:
        return
    ids = recording.contact[within & ~np.isnan(recording.contact)]
    turns = ids[np.diff(ids, prepend=np.nan) != 0]
    distinct = np.unique(turns)
    if len(turns) > (1 if recording.is_survey else len(distinct)):
        raise InputError(
            f"contacts {', '.join(f'{each:g}' for each in distinct)} are different boats and "
            "would get one label; give --contact, or start from `nextlook inspect --labels`"
        )
