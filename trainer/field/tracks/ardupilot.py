"""ArduPilot's own logs: `.BIN`, and the text that Mission Planner makes of one."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pymavlink import DFReader

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.formats import refusing
from nextlook.trainer.field.clocks import WEEK_S, to_utc_s
from nextlook.trainer.field.tracks.rows import LogSettings, Rows, as_rows, hushed

Columns = Mapping[str, Floats]

_MESSAGES = ("ATT", "AHR2", "GPS", "POS")
# Every log begins by defining its messages, though one sent over a radio may lose the first few.
_DEFINITION, _DEFINED_WITHIN_BYTES = b"\xa3\x95\x80", 4096
_SYNC, _HEADER_BYTES, _MAX_MESSAGE_BYTES = _DEFINITION[:2], 3, 255
_FIX_3D = 3
_REFUSAL = "not an ArduPilot log, or one that is damaged or older than 2014"


class _Index(DFReader.DFReader_binary):  # type: ignore[misc]
    def init_clock(self) -> None:
        """Not needed, and in a log without GPS it would unpack every message."""


def read_dataflash(path: Path, settings: LogSettings) -> Rows:
    with path.open("rb") as file:
        # pymavlink would search all of any other `.bin`, complaining of each byte.
        if _DEFINITION not in file.read(_DEFINED_WITHIN_BYTES):
            raise InputError("not an ArduPilot log, the only kind of .bin that is read as a log")
    with refusing(_REFUSAL), hushed():
        log = _Index(str(path))
        log.filehandle.close()
        names = [name for name in _MESSAGES if name in log.name_to_id]
        rows = _rows({name: each for name in names if (each := _indexed(log, name))})
        # pymavlink stops at a message that the log has not defined.
        end = max(each[-1] for each in log.offsets if each) + _MAX_MESSAGE_BYTES
        if log.data_map.find(_SYNC, end) < 0:
            return rows
    note = f"it is damaged, and only the first {end / log.data_len:.0%} of it can be read"
    return dataclasses.replace(rows, notes=(note,))


def read_dataflash_text(path: Path, settings: LogSettings) -> Rows:
    columns: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with refusing(_REFUSAL), hushed(), DFReader.DFReader_text(str(path)) as log:
        while message := log.recv_match(type=list(_MESSAGES)):
            for field in message.get_fieldnames():
                columns[message.get_type()][field].append(getattr(message, field))
        return _rows(
            {
                name: {k: np.array(v, float) for k, v in each.items()}
                for name, each in columns.items()
            }
        )


def _indexed(log: Any, name: str) -> Columns:
    """All of one message at once, by pymavlink's index and layout. One by one takes 20 µs each."""
    layout = log.formats[log.name_to_id[name]]
    codes = [DFReader.FORMAT_TO_STRUCT[letter][0] for letter in layout.msg_fmts]
    record = np.dtype([("", f"S{code[:-1]}" if "s" in code else f"<{code}") for code in codes])
    data = np.frombuffer(log.data_map, np.uint8)
    starts = np.array(log.offsets[layout.type], int) + _HEADER_BYTES
    starts = starts[starts + record.itemsize <= len(data)]
    if not len(starts):
        return {}
    records = np.lib.stride_tricks.sliding_window_view(data, record.itemsize)[starts].view(record)
    fields = zip(layout.columns, record.names or (), layout.msg_mults, strict=False)
    return {
        column: records[field][:, 0].astype(float) * (scale or 1)
        for column, field, scale in fields
        if record[field].kind != "S"
    }


def _rows(messages: Mapping[str, Columns]) -> Rows:
    headings, fixes, ties = as_rows([], 2), as_rows([], 4), as_rows([], 2).T
    # ATT is the estimate that the autopilot steered by, and AHR2 its reserve.
    if attitude := messages.get("ATT") or messages.get("AHR2"):
        headings = np.column_stack([_since_boot_s(attitude), attitude["Yaw"]])
    if gps := messages.get("GPS"):
        gps = _best_receiver(gps)
        # Before 2015 the fields had other names.
        week, week_ms = (gps["GWk"], gps["GMS"]) if "GWk" in gps else (gps["Week"], gps["TimeMS"])
        utc_s = to_utc_s(week * WEEK_S + week_ms / 1e3, "gps")
        fixes, ties = _fixes(gps), np.array([_since_boot_s(gps), utc_s])[:, week > 0]
    if "POS" in messages:
        fixes = _fixes(messages["POS"])
    return Rows(headings, fixes).tied_to_utc(*ties)


def _best_receiver(gps: Columns) -> Columns:
    """The fixes of the receiver that had the most."""
    fixed = gps["Status"] >= _FIX_3D
    if "I" in gps and fixed.any():
        fixed &= gps["I"] == np.bincount(gps["I"][fixed].astype(int)).argmax()
    return {name: values[fixed] for name, values in gps.items()}


def _fixes(message: Columns) -> Floats:
    alt_m = message.get("Alt", np.full(len(message["Lat"]), np.nan))
    return np.column_stack([_since_boot_s(message), message["Lat"], message["Lng"], alt_m])


def _since_boot_s(message: Columns) -> Floats:
    if "TimeUS" in message:
        return message["TimeUS"] / 1e6
    return message["T" if "Week" in message else "TimeMS"] / 1e3
