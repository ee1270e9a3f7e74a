"""Writing results: whole files or none, and strict JSON lines."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from nextlook.firmware_iface import flight_log
from nextlook.firmware_iface.errors import InputError

_ENCODER = json.JSONEncoder(allow_nan=False, check_circular=False)


def json_line(record: Any) -> str:
    """One line of JSON. NaN is a bug here, so it raises rather than reaching a reader."""
    return _ENCODER.encode(record)


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once complete, and never that of a flight log."""
    if path.is_file():
        with path.open("rb") as old:
            if old.read(len(flight_log.SYNC)) == flight_log.SYNC:
                raise InputError(f"{path}: refusing to overwrite a flight log")
    elif path.exists():
        raise InputError(f"{path}: exists and is not a regular file")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
