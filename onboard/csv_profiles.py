"""Profile sets as people save them from spreadsheets and scripts."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.arrays import Floats
from nextlook.onboard.dataset import MAX_BYTES, MIN_BINS, NUMBER_COLUMNS, SCALARS, TEXT_COLUMNS

_NAMED = (*NUMBER_COLUMNS, *TEXT_COLUMNS, *SCALARS)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_MAX_TITLE_LINES = 50
# "12", "bin12", "p_012" or "4.5 m": all bin columns share what surrounds their number.
_BIN_NAME = re.compile(r"(\D*?)(\d+(?:[.,]\d+)?)(\D*)")
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


def read_csv(path: Path) -> dict[str, Any]:
    """The arrays of a profile set: named columns, and one numbered column per bin."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"over the limit of {MAX_BYTES >> 30} GB")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header_line, delimiter, names = _find_header(file)
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
            rows = ((header_line + reader.line_num, cells) for cells in reader)
            return _read_rows(names, rows, delimiter)
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise InputError(f"not valid CSV ({error})") from None


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_()\[\]#-]+", "_", cell.casefold()).strip("_")


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(itertools.islice(lines, _MAX_TITLE_LINES), 1):
        for delimiter in "\t;|,":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [_column_name(cell) for cell in cells]
            if sum(map(bool, names)) >= MIN_BINS:
                return number, delimiter, names
    raise InputError(f"found no header row with at least {MIN_BINS} columns")


def _bin_columns(names: list[str]) -> list[int]:
    """The bin columns in order of their numbers."""
    if repeated := [name for name in _NAMED if names.count(name) > 1]:
        raise InputError(f"there are two columns named {repeated[0]}")
    others = {column: name for column, name in enumerate(names) if name and name not in _NAMED}
    matches = {column: _BIN_NAME.fullmatch(name) for column, name in others.items()}
    last = next((match for match in reversed(matches.values()) if match), None)
    numbers = {
        column: float(match[2].replace(",", "."))
        for column, match in matches.items()
        if match and last and match.group(1, 3) == last.group(1, 3)
    }
    steps = np.diff(sorted(numbers.values()))
    if len(steps) < MIN_BINS - 1 or not 0 < steps.max() <= 1.5 * steps.min():
        raise InputError("the header must name one column per bin, evenly numbered: bin0, bin1…")
    return sorted(numbers, key=numbers.__getitem__)


def _read_rows(
    names: list[str], rows: Iterator[tuple[int, list[str]]], delimiter: str
) -> dict[str, Any]:
    bins = _bin_columns(names)
    numeric = {name: names.index(name) for name in (*NUMBER_COLUMNS, *SCALARS) if name in names}
    texts: dict[str, list[str]] = {name: [] for name in TEXT_COLUMNS if name in names}
    columns = [*numeric.values(), *bins]
    known = {*columns, *map(names.index, texts)}
    remarks = [column for column, name in enumerate(names) if name and column not in known]
    last_column = max(column for column, name in enumerate(names) if name)
    numbers = _NumberReader(delimiter)
    table = []
    for line, cells in rows:
        if not any(map(str.strip, cells)) or (len(cells) == 1 and cells[0].startswith("#")):
            continue
        if len(cells) <= last_column or any(map(str.strip, cells[last_column + 1 :])):
            raise InputError(f"line {line} has {len(cells)} cells, the header {last_column + 1}")
        for column in remarks:
            # Text can be passed over, but numbers under a strange name may be the aspect.
            if _NUMBER.fullmatch(cells[column].strip()):
                choice = f"a numbered bin nor one of {', '.join(_NAMED)}"
                raise InputError(f"column {names[column]!r} is neither {choice}")
        table.append(numbers.read([cells[column] for column in columns], line))
        if not np.isfinite(table[-1][len(numeric) :]).all():
            raise InputError(f"line {line} has a bin that is empty or not finite")
        for name, values in texts.items():
            values.append(unicodedata.normalize("NFC", cells[names.index(name)]))
    if not table:
        raise InputError("there are no rows below the header")
    numbers.check_unambiguous()
    matrix = np.array(table)
    return {"profiles": matrix[:, len(numeric) :], **texts} | dict(
        zip(numeric, matrix.T, strict=False)
    )


class _NumberReader:
    """Reads decimal points or decimal commas, but not a file where 1,234 could mean either."""

    def __init__(self, delimiter: str) -> None:
        self._marks: set[str] = set()
        self._settled = False
        self._usual_mark = "," if delimiter == ";" else "."
        self._example = ""

    def read(self, cells: list[str], line: int) -> Floats:
        joined = "\0".join(cells)
        self._marks.update(mark for mark in ".," if mark in joined)
        if len(self._marks) > 1:
            raise InputError(f"line {line}: the numbers mix '.' and ','; drop thousands separators")
        if not self._settled:
            marked = [cell.strip() for cell in cells if "." in cell or "," in cell]
            self._settled = not all(map(_GROUPED.fullmatch, marked))
            self._example = self._example or (f"line {line}: {marked[0]}" if marked else "")
        cells = joined.replace(",", ".").replace("\N{MINUS SIGN}", "-").split("\0")
        try:
            return np.array(cells, np.float64)
        except ValueError:
            return np.array([self._one(cell, line) for cell in cells])

    def check_unambiguous(self) -> None:
        if not self._settled and self._marks - {self._usual_mark}:
            raise InputError(f"{self._example} may be decimal or thousands; drop the separators")

    @staticmethod
    def _one(cell: str, line: int) -> float:
        try:
            return np.nan if cell.strip().casefold() in _MISSING else float(cell)
        except ValueError:
            raise InputError(f"line {line}: {cell[:40]!r} is not a number") from None
