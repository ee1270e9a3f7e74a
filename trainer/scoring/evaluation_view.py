"""An evaluation as text and as a picture."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.onboard.base.angles import sector_centre_deg
from nextlook.onboard.base.wording import printable
from nextlook.onboard.base.writing import atomic_write

_RATES = {"tpr": "TPR", "tnr": "TNR", "ppv": "PPV", "npv": "NPV"}
_COLUMNS = {
    "count": "count",
    "accuracy": "accuracy",
    **_RATES,
    "informedness": "informedness",
    "llr": "LLR",
    "decided": "decided",
    "wrong_decisions": "wrong",
    "strangers_named": "strangers named",
    "strangers_unknown": "strangers caught",
}
_TITLES = {
    "per_sector": "sector",
    "by_looks": "looks",
    "by_gain_db": "gain dB",
    "kernels": "kernel",
}


def text_grid(rows: list[list[str]]) -> Iterator[str]:
    """Aligned columns, and a blank line after them."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield from ("  ".join(map(str.rjust, row, widths)) for row in rows)
    yield ""


def _table(title: str, rows: dict[str, dict[str, Any]]) -> Iterator[str]:
    def cell(value: float | None) -> str:
        return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.3f}"

    keys = [key for key in _COLUMNS if any(row.get(key) is not None for row in rows.values())]
    body = [[name, *(cell(row.get(key)) for key in keys)] for name, row in rows.items()]
    return text_grid([[title, *(_COLUMNS[key] for key in keys)], *body])


def as_text(result: dict[str, Any]) -> str:
    overall, classes = result["overall"], result["classes"]
    totals = {"one look": overall} | {key: result[key] for key in ("encounters",) if key in result}
    lines = [*_table(f"method {result['method']}", totals)]
    counts = zip(classes, overall["confusion"], strict=True)
    lines += text_grid(
        [["actual \\ predicted", *classes], *([name, *map(str, row)] for name, row in counts)]
    )
    lines += _table("class", overall["per_class"])
    for key, title in _TITLES.items():
        if result.get(key):
            lines += _table(title, result[key])
    if misnamed := result.get("misnamed_when_left_out"):
        rows = [[name, f"{share:.3f}"] for name, share in misnamed.items() if share is not None]
        lines += text_grid([["left out", "named as another"], *rows])
    if count := result["open_world_looks"]:
        lines.append(f"gain and classes left out are tried on encounters of {count} looks")
    return "\n".join([*lines, f"calibration error of one look: {overall['calibration_error']:.3f}"])


def save_plot(result: dict[str, Any], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    # A class name is text, even if it holds dollar signs.
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(14, 4.4), layout="constrained")
        confusion, sectors, looks = figure.subplots(1, 3)
        counts, classes = np.array(result["overall"]["confusion"]), result["classes"]
        confusion.imshow(counts, cmap="Blues")
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if count > counts.max() / 2 else "black"
            confusion.text(column, row, count or "", ha="center", va="center", color=colour)
        confusion.set_xticks(range(len(classes)), classes, rotation=45, ha="right")
        confusion.set_yticks(range(len(classes)), classes)
        confusion.set(
            title=f"One look, method {result['method']}", xlabel="predicted", ylabel="actual"
        )

        def curves(axes: Any, x: list[float], rows: list[dict[str, Any]], keys: list[str]) -> None:
            for key in keys:
                axes.plot(x, np.array([row[key] for row in rows], float), ".-", label=_COLUMNS[key])
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, frameon=False)
            axes.grid(alpha=0.3)

        aspects_deg = [sector_centre_deg(int(name) - 1) for name in result["per_sector"]]
        keys = ["accuracy", *_RATES, "informedness"]
        curves(sectors, aspects_deg, list(result["per_sector"].values()), keys)
        sectors.set(title="By sector", xlabel="aspect (°)", xticks=range(0, 361, 60))
        keys = ["accuracy", "decided", "wrong_decisions"]
        curves(
            looks,
            [int(name) for name in result["by_looks"]],
            list(result["by_looks"].values()),
            keys,
        )
        looks.set(title="By number of looks", xlabel="looks, each from another sector")
        with atomic_write(path) as file:
            figure.savefig(file, format="png", dpi=100)
