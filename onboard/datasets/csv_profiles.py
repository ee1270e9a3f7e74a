"""A profile set as a table: named columns, and one numbered column per bin."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.cells import is_number
from nextlook.onboard.datasets.look_sets import MIN_BINS, NUMBER_COLUMNS, SCALARS, TEXT_COLUMNS
from nextlook.onboard.datasets.reading import Reading
from nextlook.onboard.datasets.table import TIME_NAMES, Table

_NAMED = (*NUMBER_COLUMNS, *TEXT_COLUMNS, *SCALARS)
# "12", "bin12", "p_012" or "4.5 m": all bin columns share what surrounds their number.
_BIN_NAME = re.compile(r"(\D*?)(\d+(?:[.,]\d+)?)(\D*)")
_HEADER = f"{MIN_BINS} or more columns of bins, evenly numbered: bin0, bin1…"


def read_csv(path: Path, reading: Reading) -> dict[str, Any]:
    """The arrays of a profile set."""
    if reading.variables or reading.axes:
        raise InputError("--var and --axes are not for tables, whose header names their columns")
    table = Table(path, _HEADER, _is_header, _bin_columns)
    arrays: dict[str, Any] = {"profiles": table.block}
    for name in filter(None, table.names):
        if name in TIME_NAMES:
            arrays["time_s"] = table.times_s(table.find(*TIME_NAMES))
        elif name in _NAMED:
            arrays[name] = table.texts(name) if name in TEXT_COLUMNS else table.numbers(name)
        # Text can be passed over, but numbers under a strange name may be the aspect.
        elif any(map(is_number, table.cells(name))):
            choice = f"a numbered bin nor one of {', '.join(_NAMED)}"
            raise InputError(f"column {name!r} is neither {choice}")
    table.check_numbers()
    if (bad := ~np.isfinite(table.block).all(axis=1)).any():
        raise InputError(f"line {table.lines[bad.argmax()]} has a bin that is empty or not finite")
    return arrays


def _is_header(names: list[str]) -> bool:
    return sum(bool(_BIN_NAME.fullmatch(name)) for name in names) >= MIN_BINS


def _bin_columns(names: list[str]) -> list[int]:
    """The bin columns in order of their numbers."""
    matches = {column: _BIN_NAME.fullmatch(name) for column, name in enumerate(names)}
    styles = [match.group(1, 3) for match in matches.values() if match]
    style = styles[len(styles) // 2]
    numbers = {
        column: float(match[2].replace(",", "."))
        for column, match in matches.items()
        if match and match.group(1, 3) == style
    }
    steps = np.diff(sorted(numbers.values()))
    if len(steps) < MIN_BINS - 1 or not 0 < steps.max() <= 1.5 * steps.min():
        raise InputError(f"the header must have {_HEADER}")
    return sorted(numbers, key=numbers.__getitem__)
