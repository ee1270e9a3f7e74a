"""The numbers and dates in a table's cells. What could mean two things is refused."""

import contextlib
import math
import re
from datetime import UTC, datetime

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_DATE = re.compile(r".*\d:\d|\d+[-/.]\d+[-/.]\d|\d{8}T")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)[T\s]+(\d.+?)(\s*UTC)?", re.IGNORECASE)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_date(cell: str) -> bool:
    return bool(_DATE.match(cell))


def parsed_utc_s(text: str, form: str | None = None) -> float:
    """A date and time as seconds since 1970, or NaN. Without a zone it is UTC.

    The year comes first, unless `form` gives the order as `strptime` does.
    """
    try:
        if form:
            moment = datetime.strptime(text, form)
        elif match := _YEAR_FIRST.fullmatch(text):
            moment = datetime.fromisoformat("{}-{}-{}T{}".format(*match.groups()))
        else:
            return math.nan
    except (ValueError, re.error):
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def utc_s(cell: str, line: int) -> float:
    if math.isnan(time_s := parsed_utc_s(cell)):
        raise InputError(
            f"line {line}: {cell[:40]!r} is not a date and time with the year first, as in "
            "2026-05-03 14:05:09.25; in any other order, day and month can be confused"
        )
    return time_s


class NumberReader:
    """Reads decimal points or decimal commas, but not a file where 1,234 could mean either."""

    def __init__(self, usual_mark: str) -> None:
        self._usual_mark = usual_mark
        self._marks: set[str] = set()
        self._settled = False
        self._example = ""

    def column(self, cells: list[str], lines: list[int]) -> Floats:
        cells = self._pointed(cells, lines)
        with contextlib.suppress(ValueError):
            return np.array(cells, float)
        return np.array([_one(cell, line) for cell, line in zip(cells, lines, strict=True)])

    def matrix(self, rows: list[str], lines: list[int], width: int) -> Floats:
        """`rows` are cells joined by tabs."""
        if not width:
            return np.empty((len(rows), 0))
        rows = self._pointed(rows, lines)
        with contextlib.suppress(ValueError):
            fast: Floats = np.loadtxt(rows, np.float32, delimiter="\t", comments=None)
            return fast.reshape(len(rows), width)
        matrix = []
        for row, line in zip(rows, lines, strict=True):
            matrix.append([_one(cell, line) for cell in row.split("\t", width - 1)])
        return np.array(matrix)

    def check_unambiguous(self) -> None:
        if self._example and not self._settled:
            raise InputError(f"{self._example} may be decimal or thousands; drop the separators")

    def _pointed(self, texts: list[str], lines: list[int]) -> list[str]:
        whole = "".join(texts)
        if self._usual_mark == "." and whole.isascii() and "," not in whole + "".join(self._marks):
            self._marks |= {"."} if "." in whole else set()
            return texts
        for text, line in zip(texts, lines, strict=True):
            for mark in ".,":
                if mark in text:
                    self._note(mark, text, line)
        return [text.replace(",", ".").replace("\N{MINUS SIGN}", "-") for text in texts]

    def _note(self, mark: str, text: str, line: int) -> None:
        self._marks.add(mark)
        if len(self._marks) > 1:
            raise InputError(f"line {line}: the numbers mix '.' and ','; drop thousands separators")
        if mark != self._usual_mark and not self._settled:
            marked = [cell.strip() for cell in text.split("\t") if mark in cell]
            self._settled = not all(map(_GROUPED.fullmatch, marked))
            self._example = self._example or f"line {line}: {marked[0]}"


def _one(cell: str, line: int) -> float:
    try:
        return float(cell)
    except ValueError:
        if cell.strip().casefold() in _MISSING:
            return math.nan
        raise InputError(f"line {line}: {cell[:40]!r} is not a number") from None
