"""Choosing one of the compasses in a log. Blending two that disagree gives neither's heading."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.trainer.field.tracks.rows import LogSettings
from nextlook.trainer.field.tracks.vehicle_log import Series

# One step of the grid of aspects, and about what a swung magnetic compass errs by.
_MAX_DIFFERENCE_DEG = 5.0
_MAGNETIC = ("HDG", "HDM")
# A better kind of compass is preferred while it covers this share of what any other does.
_MIN_COVERAGE = 0.5


@dataclass(frozen=True)
class Compass:
    #: The address of its sentences, such as HEHDT.
    name: str
    time_s: Floats
    heading_deg: Floats
    is_true: Bools

    def true_rows(self, variation_deg: float | None) -> Floats:
        turn_deg = np.where(self.is_true, 0, np.nan if variation_deg is None else variation_deg)
        rows = np.column_stack([self.time_s, self.heading_deg + turn_deg])
        return rows[np.isfinite(rows).all(axis=1)]


def choose_compass(compasses: Sequence[Compass], settings: LogSettings) -> tuple[Floats, list[str]]:
    """Its rows of time and true heading, and a note on each other compass that disagrees."""
    rows = {each.name: each.true_rows(settings.variation_deg) for each in compasses}
    asked = (settings.source or "").upper().lstrip("$")
    if not (allowed := [each for each in compasses if each.name.endswith(asked)]):
        raise InputError(f"has no heading from {asked}, only from {', '.join(rows)}")
    seconds = {each.name: len(np.unique(rows[each.name][:, 0] // 1)) for each in allowed}
    if not any(seconds.values()) and not any(each.is_true.any() for each in allowed):
        raise InputError("its headings are not from true north; give --variation-deg")
    # A gyro or a pair of GPS antennas is not misled by the boat's iron.
    best = max(
        (name for name in seconds if seconds[name] >= _MIN_COVERAGE * max(seconds.values())),
        key=lambda name: (not name.endswith(_MAGNETIC), len(rows[name])),
    )
    time_s, heading_deg = rows[best].T
    _refuse_two_under_one_name(best, heading_deg)
    chosen, notes = Series.of(time_s, np.exp(1j * np.radians(heading_deg))), []
    for name, other in rows.items():
        apart_deg = signed_deg(other[:, 1] - np.angle(chosen.at(other[:, 0]), deg=True))
        apart_deg = np.abs(apart_deg[np.isfinite(apart_deg)])
        if len(apart_deg) and np.median(apart_deg) > _MAX_DIFFERENCE_DEG:
            notes.append(
                f"two compasses disagree: {best} is used, and {name} differs from it by "
                f"{np.median(apart_deg):.0f}°; to use that one, give --heading-source {name}"
            )
    return rows[best], notes


def _refuse_two_under_one_name(name: str, heading_deg: Floats) -> None:
    """Their sentences come in turn, so the heading jumps to and fro as no boat's does."""
    steps_deg = signed_deg(np.diff(heading_deg))
    jumps_deg = steps_deg[np.abs(steps_deg) > _MAX_DIFFERENCE_DEG]
    undone = np.abs(jumps_deg[1:] + jumps_deg[:-1]) < np.abs(jumps_deg[1:]) / 4
    # One compass may send ten times as often as the other.
    if undone.sum() > max(10, len(steps_deg) / 10) and undone.mean() > 0.9:
        raise InputError(
            f"two compasses seem to send {name}, {np.median(np.abs(jumps_deg)):.0f}° apart; "
            "log them apart, or choose another sentence with --heading-source"
        )
