"""Which boat a stretch of a recording shows, and where its heading comes from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.datasets.cells import is_number
from nextlook.onboard.datasets.table import Table

#: Degrees true, the boat's own log, its course over the ground, or what the recording holds.
Heading = float | Path | Literal["course", "recorded"]

_FILES = ("file", "log")
_STARTS = ("from_s", "from", "start_s", "start")
_ENDS = ("to_s", "to", "end_s", "end")
_HEADINGS = ("heading", "heading_deg")
_READ = {"label", "hull", "contact", *_FILES, *_STARTS, *_ENDS, *_HEADINGS}
# What `inspect --labels` adds to help people recognise each row.
_REMINDERS = {"", "encounter", "looks", "range_m", "model_said", "mmsi", "notes", "remarks"}


@dataclass(frozen=True)
class Span:
    file: Path
    #: Empty where the recording has labels of its own.
    label: str
    hull: str
    heading: Heading
    from_s: float = -math.inf
    to_s: float = math.inf
    #: In a flight log, the id of the one boat that is meant.
    contact: int | None = None


def parse_heading(text: str, folder: Path) -> Heading:
    if text.casefold() == "course":
        return "course"
    if text.casefold() in ("", "recorded"):
        return "recorded"
    number = text.replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("°")
    if is_number(number) and number.count(".") <= 1:
        heading_deg = float(number)
        if abs(heading_deg) > 360:
            raise InputError(f"heading {text} is beyond ±360")
        return heading_deg
    if not (folder / text).is_file():
        raise InputError(f"heading {text!r} is not a number of degrees, 'course' or a file")
    return folder / text


def read_spans(path: Path, files: Sequence[Path]) -> tuple[list[Span], list[str]]:
    """The labelled rows that concern these files, and notes on what was passed over."""
    with blaming(path):
        table = Table(path, "a label column", lambda names: "label" in names)
        if unknown := [name for name in table.names if name not in _READ | _REMINDERS]:
            # A misspelt `from_s` would otherwise put the label on the whole recording.
            raise InputError(
                f"column {unknown[0]!r} is not file, contact, from_s, to_s, label, hull, "
                "heading or notes"
            )
        from_s, to_s = (table.times_s(table.find(*names)) for names in (_STARTS, _ENDS))
        table.check_numbers()
        columns = _FILES, ["label"], ["hull"], _HEADINGS, ["contact"]
        texts = [table.texts(table.find(*names)) for names in columns]
        limits_s = np.nan_to_num(from_s, nan=-np.inf), np.nan_to_num(to_s, nan=np.inf)
        spans, others = [], []
        for line, name, label, hull, heading, contact, start_s, end_s in zip(
            table.lines, *texts, *(each.tolist() for each in limits_s), strict=True
        ):
            with blaming(f"line {line}"):
                if not label:
                    continue
                if end_s < start_s:
                    raise InputError("the span ends before it starts")
                if contact and not (contact.isdecimal() and len(contact) < 10):
                    raise InputError(f"contact {contact!r} is not a contact's number")
                if (file := _named(name, path.parent, files)) is None:
                    others.append(name)
                else:
                    source = parse_heading(heading, path.parent)
                    number = int(contact) if contact else None
                    spans.append(Span(file, label, hull, source, start_s, end_s, number))
        if not spans:
            raise InputError(f"no row has a label for {', '.join(map(str, files))}")
    return spans, [
        f"{path} also labels {name}, which was not given" for name in dict.fromkeys(others)
    ]


def _named(name: str, folder: Path, files: Sequence[Path]) -> Path | None:
    """The file that a row means: by its path, else by its name alone."""
    places = {(folder / name).resolve(), Path(name).resolve()}
    found = [file for file in files if file.resolve() in places]
    found = found or [file for file in files if name in ("", file.name)]
    if len(found) > 1:
        raise InputError(f"the file column must say which of {', '.join(map(str, found))} it is")
    return found[0] if found else None
