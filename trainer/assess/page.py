"""The findings as one HTML page with plots."""

import functools
from pathlib import Path

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.trainer.assess import tables
from nextlook.trainer.assess.assessment import LEAST_RIGHT
from nextlook.trainer.assess.findings import Findings, Outcome
from nextlook.trainer.report import drawing
from nextlook.trainer.report.page import COLOURS, write_page

_SHARES = {
    "detected": "looks detected",
    "one_look_accuracy": "one look right",
    "accuracy": "named rightly",
    "wrong": "named wrongly",
}
_SHARE_COLOURS = COLOURS[6], COLOURS[0], COLOURS[2], COLOURS[1]


def write_assessment(out: Path, title: str, found: Findings) -> None:
    with drawing.style():
        figures = [_reaches(found), *([_sweeps(found)] if found.by_range else [])]
    write_page(
        out,
        Path(__file__).with_name("assessment.html"),
        title=title,
        summary=[*found.notes, *tables.radar_lines(found)],
        notes=[tables.CAVEAT],
        figures=figures,
        listings=list(tables.listings(found)),
    )


def _reaches(found: Findings) -> drawing.Chart:
    figure, (axes,) = drawing.panels(1, 1, 1.2 + 0.3 * len(found.classes))
    places, classes = np.arange(len(found.classes)), found.classes.values()
    axes.barh(places, [each.usable_range_m for each in classes], 0.6, label="detected")
    if any(each.usable_range_m < each.detect_range_m for each in classes):
        beyond = {"color": "#cfd8e3", "zorder": 0, "label": "strong enough, but past the last bin"}
        axes.barh(places, [each.detect_range_m for each in classes], 0.6, **beyond)
    if found.view_range_m:
        axes.axvline(found.view_range_m, color=COLOURS[4], label="recommended range")
    axes.set_yticks(places, drawing.names(list(found.classes)))
    axes.set(xlabel="range (m)", ylim=(len(places) - 0.5, -0.5))
    drawing.legend(figure, *axes.get_legend_handles_labels())
    caption = "Half of each boat's aspects are detected out to this range, against noise alone."
    return drawing.picture(figure, "How far each boat is seen", caption)


def _column(outcomes: list[Outcome], key: str) -> Floats:
    """NaN, which is not drawn, where there is no value."""
    return np.array([getattr(each, key) for each in outcomes], float)


def _sweeps(found: Findings) -> drawing.Chart:
    sweeps = (
        ("range_m", "range (m)", found.by_range),
        ("height_m", "height (m)", found.by_height),
        ("wave_height_m", "significant wave height (m)", found.by_sea),
    )
    figure, axes = drawing.panels(6, 3, 2.4, sharex="col", sharey="row")
    for (name, label, outcomes), shares, times in zip(sweeps, axes[:3], axes[3:], strict=True):
        values = functools.partial(_column, outcomes)
        for (key, words), colour in zip(_SHARES.items(), _SHARE_COLOURS, strict=True):
            style = ":." if key == "detected" else "-o"
            shares.plot(values(name), 100 * values(key), style, color=colour, label=words, ms=4)
        shares.axhline(100 * LEAST_RIGHT, color="#cfd8e3", linewidth=1, zorder=0)
        times.plot(values(name), values("time_to_decide_s"), "-o", color=COLOURS[2], ms=4)
        times.set_xlabel(label)
    axes[0].set(ylabel="%", ylim=(-4, 104))
    axes[3].set(ylabel="mean time to a right decision (s)", ylim=(0, None))
    drawing.legend(figure, *axes[0].get_legend_handles_labels())
    caption = (
        "A model is trained on sister hulls, and the aircraft then orbits new ones of unknown "
        f"heading. Height and sea are varied at {found.by_sea[0].range_m:g} m. The grey line is "
        "the share that must be named rightly."
    )
    return drawing.picture(figure, "What an orbit decides", caption)
