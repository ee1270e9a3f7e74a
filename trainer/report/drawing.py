"""What the figures of a model's report share."""

import contextlib
import io
import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.figure import Figure

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.wording import printable
from nextlook.trainer.report.page import COLOURS, data_url

ASPECT_AXIS = {"xlim": (0, 360), "xticks": range(0, 361, 90), "xlabel": "aspect (°)"}

_WIDTH_IN = 11.5
_NAME_CHARACTERS = 24
_MAX_WRITTEN_CELLS = 400


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    url: str


@contextlib.contextmanager
def style() -> Iterator[None]:
    """Names stay text, even with dollar signs, and the browser finds the glyphs for them."""
    settings: Any = {
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "nextlook",
        "font.size": 9,
        "axes.prop_cycle": cycler(linestyle=["-", "--"]) * cycler(color=COLOURS),
        "legend.frameon": False,
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def names(classes: Sequence[str]) -> list[str]:
    shown = map(printable, classes)
    return [n if len(n) <= _NAME_CHARACTERS else n[: _NAME_CHARACTERS - 1] + "…" for n in shown]


def panels(count: int, columns: int, height_in: float, **shared: Any) -> tuple[Figure, list[Any]]:
    """`height_in` is that of one row."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(_WIDTH_IN, height_in * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **shared).ravel().tolist()
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def legend(figure: Figure, lines: Sequence[Any], labels: Sequence[str]) -> None:
    figure.legend(lines, labels, loc="outside right upper")


def written_grid(
    axes: Any, shares: Floats, texts: Any, rows: Sequence[str], columns: Sequence[str]
) -> None:
    """Cells shaded from 0 to 1, each with its text while there is room to read it."""
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    if shares.size <= _MAX_WRITTEN_CELLS:
        axes.set_yticks(range(len(rows)), rows)
        axes.set_xticks(range(len(columns)), columns)
        for (row, column), share in np.ndenumerate(shares):
            look = {"color": "white" if share > 0.6 else "black", "size": 8, "in_layout": False}
            axes.text(column, row, texts[row][column], ha="center", va="center", **look)


def picture(figure: Figure, title: str, caption: str) -> Chart:
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata=dict.fromkeys(("Creator", "Date")))
    return Chart(title, caption, data_url("image/svg+xml", content.getvalue()))
