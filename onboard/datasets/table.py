"""Tables as people save them from spreadsheets and scripts, and as spreadsheets safely open."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.datasets.cells import NumberReader, is_date, utc_s

MAX_BYTES = 2 * 2**30
TIME_NAMES = ("time_s", "time", "time_utc", "utc", "utc_s", "timestamp")
# Room for a profile of 100,000 bins, each written in full.
_MAX_LINE_CHARACTERS = 2**22
_MAX_TITLE_LINES = 50
# A quoted cell may hold line ends, but this many mean that its closing quote is missing.
_MAX_LINES_A_ROW = 100
_CHUNK_ROWS = 2048
# The years 2000 to 2100, as spreadsheets count them.
_SPREADSHEET_DAYS = (36_526, 73_051)
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = r"\s*[-+=@]"

_Lines = Iterator[tuple[int, str]]


class Table:
    """The rows below the first line that `is_header` accepts, with columns in lower_case.

    `pick_block` names many columns of numbers, which are read at once into `block`. A device's
    log is read for the columns in `logged` alone, and its last line may be cut short.
    """

    def __init__(
        self,
        path: Path,
        header: str,
        is_header: Callable[[list[str]], bool],
        pick_block: Callable[[list[str]], list[int]] = lambda _: [],
        logged: Callable[[str], bool] | None = None,
    ) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"over the limit of {MAX_BYTES >> 30} GB")
        #: The line on which each row starts.
        self.lines: list[int] = []
        #: The lines above the header.
        self.title: list[str] = []
        self._rows: list[list[str]] = []
        self._chunks: list[NDArray[Any]] = []
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                lines = numbered_lines(file)
                self._delimiter, names = _find_header(lines, header, is_header, self.title)
                self._numbers = NumberReader("," if self._delimiter == ";" else ".")
                block = pick_block(names)
                others = sorted(set(range(len(names))) - set(block))
                others = [column for column in others if not logged or logged(names[column])]
                self.names = [names[column] for column in others]
                rows, parts = self._read(lines, len(names), others, block, bool(logged)), []
                while chunk := list(itertools.islice(rows, _CHUNK_ROWS)):
                    parts.append(self._numbers.matrix(chunk, self.lines[-len(chunk) :], len(block)))
                    # As an array, the cells take a fifth of the memory.
                    self._chunks.append(np.array(self._rows, np.dtypes.StringDType()))
                    self._rows.clear()
        except UnicodeDecodeError:
            raise InputError("not UTF-8 text; save it as CSV UTF-8") from None
        except csv.Error:
            where = f" after line {self.lines[-1]}" if self.lines else ""
            raise InputError(f"not valid CSV{where}: a stray quote, or an endless cell") from None
        if not self.lines:
            raise InputError("there are no rows below the header")
        self.block: Floats = np.concatenate(parts)

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *names: str) -> str | None:
        """Which of these spellings of one column the table has."""
        present = [name for name in self.names if name in names]
        if len(present) > 1:
            raise InputError(f"there are two columns named {' or '.join(dict.fromkeys(present))}")
        return present[0] if present else None

    def cells(self, name: str | None) -> list[str]:
        """A column that the table lacks is blank."""
        if name is None or self.find(name) is None:
            return [""] * len(self)
        column = self.names.index(name)
        return [cell.strip() for chunk in self._chunks for cell in chunk[:, column].tolist()]

    def texts(self, name: str | None) -> list[str]:
        cells = self.cells(name)
        clean = {cell: _plain(cell) for cell in set(cells)}
        return [clean[cell] for cell in cells]

    def numbers(self, name: str | None) -> Floats:
        """NaN where blank."""
        if name not in self.names:
            return np.full(len(self), np.nan)
        return self._numbers.column(self.cells(name), self.lines)

    def times_s(self, name: str | None) -> Floats:
        """Numbers as they are, or dates as seconds since 1970."""
        cells = self.cells(name)
        if is_date(next(filter(None, cells), "")):
            pairs = zip(cells, self.lines, strict=True)
            return np.array([utc_s(cell, line) if cell else math.nan for cell, line in pairs])
        time_s = self.numbers(name)
        days = time_s[(time_s > _SPREADSHEET_DAYS[0]) & (time_s < _SPREADSHEET_DAYS[1])]
        if len(days) == len(self) and 0 < np.ptp(days) < 1:
            raise InputError(f"{name} looks like a spreadsheet's day numbers; save it as dates")
        return time_s

    def check_numbers(self) -> None:
        """Call once every column of numbers has been read: any may settle what 1,234 means."""
        self._numbers.check_unambiguous()

    def _read(
        self, lines: _Lines, width: int, others: list[int], block: list[int], is_log: bool
    ) -> Iterator[str]:
        """Keeps each row's other cells, and yields those of its block joined by tabs."""
        delimiter, first_bin = self._delimiter, width - len(block)
        in_order = block == list(range(first_bin, width))
        for line, text in lines:
            blank = not (text.strip(f'{delimiter}" \r\n') or text.count('"') % 2)
            if blank or (text[0] == "#" and delimiter not in text):
                continue
            if in_order and '"' not in text and text.count(delimiter) == width - 1:
                # Splitting a row into hundreds of strings would take most of the time.
                cells = text.rstrip("\r\n").split(delimiter, first_bin)
                joined = cells.pop().replace(delimiter, "\t") if block else ""
            else:
                more = (each for _, each in itertools.islice(lines, _MAX_LINES_A_ROW))
                cells = _split(itertools.chain([text], more), delimiter)
                if len(cells) < width and is_log and next(lines, None) is None:
                    return
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    raise InputError(f"line {line} has {len(cells)} cells, the header {width}")
                joined = "\t".join([cells[column] for column in block])
            self.lines.append(line)
            self._rows.append([cells[column] for column in others])
            yield joined


def numbered_lines(file: TextIO) -> _Lines:
    for line, text in enumerate(iter(lambda: file.readline(_MAX_LINE_CHARACTERS), ""), 1):
        if len(text) == _MAX_LINE_CHARACTERS:
            raise InputError(f"line {line} has no end within {_MAX_LINE_CHARACTERS:,} characters")
        yield line, text


def _plain(cell: str) -> str:
    """One spelling of what looks the same, and hull 7 even if a program wrote 7.0."""
    cell = re.sub(f"^'(?={_FORMULA})", "", " ".join(cell.split()))
    return unicodedata.normalize("NFC", re.sub(r"^(\d+)[.,]0$", r"\1", cell))


def _split(lines: Iterable[str], delimiter: str, *, strict: bool = True) -> list[str]:
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict), [])


def column_name(cell: str) -> str:
    """`Heading (°)` is `heading_deg`."""
    return re.sub(r"[\s_()\[\]#-]+", "_", cell.casefold().replace("°", " deg")).strip("_")


def _find_header(
    lines: _Lines, header: str, is_header: Callable[[list[str]], bool], title: list[str]
) -> tuple[str, list[str]]:
    for _, text in itertools.islice(lines, _MAX_TITLE_LINES):
        for delimiter in "\t;|,":
            cells = _split([text], delimiter, strict=False)
            names = [column_name(cell) for cell in cells]
            while names and not names[-1]:
                names.pop()
            if is_header(names):
                return delimiter, names
        title.append(text)
    raise InputError(f"found no header row with {header}")


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which text stays text when a spreadsheet opens it. None is a blank cell."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell

    text = io.StringIO()
    csv.writer(text).writerows(map(inert, row) for row in rows)
    return text.getvalue()
