"""Logs in text, whose names do not say whether they hold a table, NMEA or ArduPilot's messages."""

import re
from pathlib import Path

from nextlook.onboard.base.formats import not_read
from nextlook.trainer.field.tracks.rows import LogSettings, Rows
from nextlook.trainer.field.tracks.tables import read_table

_HEAD_BYTES = 2**16
_SENTENCE = re.compile(rb"[$!][A-Z][A-Z0-9]{3,5},")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def read_text(path: Path, settings: LogSettings) -> Rows:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    # These two are imported late, because they need the `devices` extra.
    if head.startswith(b"FMT,"):
        from nextlook.trainer.field.tracks.ardupilot import read_dataflash_text

        return read_dataflash_text(path, settings)
    # One sentence may be a table's remark.
    if len(_SENTENCE.findall(head)) > 1:
        from nextlook.trainer.field.tracks.nmea import read_nmea

        return read_nmea(path, settings)
    if path.suffix.lower() in _TABLE_SUFFIXES or (settings.columns and b"\0" not in head):
        return read_table(path, settings)
    raise not_read("heading log")
