"""NMEA 0183 as ships and yachts log it: bare, or with a time on each line."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pynmeagps import calc_checksum

from nextlook.firmware_iface.devices.nmea import NmeaDecoder
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Attitude, Position, Sample
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.datasets.table import numbered_lines
from nextlook.trainer.field.clocks import spread_s, tied_to_utc_s
from nextlook.trainer.field.tracks import line_stamps
from nextlook.trainer.field.tracks.compasses import Compass, choose_compass
from nextlook.trainer.field.tracks.rows import LogSettings, Rows, as_rows

# The sentences that bear on heading, position or time. To skip the rest saves most of the work.
_SENTENCE = re.compile(
    r"\$((PASHR|\w\w(?:HDT|THS|HDG|HDM|RMC|GGA|ZDA)),[^$!*\\\s\"]*)(\*[0-9A-Fa-f]{0,2})?", re.ASCII
)
# These say all that they mean, so one that is repeated need not be decoded again.
_SELF_CONTAINED = ("HDT", "THS")
# A 1 Hz receiver may miss one fix. A longer wait is bridged only if the headings kept their rate.
_MAX_FIX_INTERVAL_S, _MAX_STEADY_INTERVAL_S, _STEADY_SHARE = 2.5, 15.0, 0.15
# A sentence reaches the logger well within the first; the second is ten years.
_MAX_DELAY_S, _MAX_SET_WRONG_S = 2.0, 3e8
# With the byte-order mark, as Latin-1 shows it.
_AROUND_STAMP = ' \t\r\n,;"\xef\xbb\xbf'


def read_nmea(path: Path, settings: LogSettings) -> Rows:
    stamps, fixes, notes = [], [], list[str]()
    # For each sentence's address: its row, its own time, its heading, and whether that is true.
    headings: dict[str, list[tuple[int, float | None, float, bool]]] = defaultdict(list)
    for row, (address, stamp, sample) in enumerate(_samples(path, notes)):
        stamps.append(stamp)
        if isinstance(sample, Position):
            fixes.append((row, sample.time_s, sample.lat_deg, sample.lon_deg, sample.alt_m))
        elif isinstance(sample, Attitude) and sample.heading_deg is not None:
            is_true = sample.heading_ref == "true"
            headings[address].append((row, sample.time_s, sample.heading_deg, is_true))

    fixed = as_rows(fixes, 5)
    timed = {address: as_rows(each, 4) for address, each in headings.items()}
    dated = fixed[np.isfinite(fixed[:, 1]), :2]
    stamp_s = line_stamps.stamps_s(stamps, settings, needed=not len(dated))
    if np.isfinite(stamp_s).sum() > len(stamps) / 2:
        notes += _date_by_stamps([fixed, *timed.values()], dated, stamp_s)
    elif len(dated):
        for rows in timed.values():
            rows[:, 1] = np.where(np.isnan(rows[:, 1]), _between_fixes_s(rows, dated), rows[:, 1])
    elif stamps:
        raise InputError("its sentences have no date: that takes RMC, ZDA or a time on each line")
    if settings.use == "heading" and not timed:
        raise InputError("holds no HDT, THS, HDG, HDM or PASHR with a heading and a right checksum")
    if settings.use != "heading":
        return Rows(np.empty((0, 2)), fixed[:, 1:], True, tuple(notes))
    compasses = [Compass(name, r[:, 1], r[:, 2], r[:, 3] > 0) for name, r in timed.items()]
    chosen, disagreements = choose_compass(compasses, settings)
    return Rows(chosen, fixed[:, 1:], True, (*notes, *disagreements))


def _samples(path: Path, notes: list[str]) -> Iterator[tuple[str, str, Sample]]:
    """Each with its sentence's address, and whatever else was on its line."""
    decoder, checked, garbled = NmeaDecoder(), set(), 0
    known: dict[str, list[Sample]] = {}
    # Latin-1 takes any byte, so line noise costs only its own sentence.
    with path.open(encoding="latin-1") as file:
        for _, line in numbered_lines(file):
            for match in _SENTENCE.finditer(line):
                body, address, checksum = match.groups()
                if checksum:
                    checked.add(address)
                elif address in checked:
                    garbled += 1
                    continue
                if (samples := known.get(match[0])) is None:
                    # Old instruments send no checksum.
                    sentence = f"${body}{checksum or '*' + calc_checksum(body)}\r\n"
                    skipped_bytes = decoder.skipped_bytes
                    samples = decoder.feed(sentence.encode("latin-1"))
                    garbled += decoder.skipped_bytes > skipped_bytes
                    if samples and address.endswith(_SELF_CONTAINED):
                        known[match[0]] = samples
                beside = line[: match.start()] or line[match.end() :]
                stamp = "" if "$" in beside else beside.strip(_AROUND_STAMP)
                yield from ((address, stamp, sample) for sample in samples)
    if garbled:
        notes.append(f"garbled sentences were passed over: {garbled}")


def _date_by_stamps(tables: list[Floats], dated: Floats, stamp_s: Floats) -> list[str]:
    """Fills in the times of rows, from the logger's clock as corrected by the receiver's."""
    fix_stamp_s = stamp_s[dated[:, 0].astype(int)]
    tied = np.isfinite(fix_stamp_s)
    for rows in tables:
        logger_s = spread_s(stamp_s[rows[:, 0].astype(int)])
        if tied.any():
            logger_s = tied_to_utc_s(logger_s, fix_stamp_s[tied], dated[tied, 1])
        rows[:, 1] = np.where(np.isnan(rows[:, 1]), logger_s, rows[:, 1])
    ahead_s = np.median((fix_stamp_s - dated[:, 1])[tied]) if tied.any() else 0.0
    # Stamps without a date differ by decades, as does a rollover, which is told of elsewhere.
    if _MAX_DELAY_S < abs(ahead_s) < _MAX_SET_WRONG_S:
        return [f"the logger's clock is {ahead_s:+.0f} s from the receiver's, which is used"]
    return []


def _between_fixes_s(rows: Floats, dated: Floats) -> Floats:
    """Heading sentences carry no time: those between two fixes are spread evenly from the first."""
    fix_row, fix_s = dated[np.diff(dated[:, 1], prepend=math.nan) != 0].T
    interval = np.searchsorted(fix_row, rows[:, 0])
    counts = np.bincount(interval, minlength=len(fix_s) + 1)
    start_s, span_s = np.append(math.nan, fix_s), np.diff(fix_s, prepend=math.nan, append=math.nan)
    span_s[~((span_s > 0) & (span_s <= _MAX_STEADY_INTERVAL_S))] = math.nan
    if np.isfinite(span_s).any():
        rate_hz = counts / span_s
        steady = np.abs(rate_hz - np.nanmedian(rate_hz)) <= _STEADY_SHARE * np.nanmedian(rate_hz)
        span_s[(span_s > _MAX_FIX_INTERVAL_S) & ~steady] = math.nan
    place = np.arange(len(rows)) - np.searchsorted(interval, interval)
    return np.asarray(start_s[interval] + span_s[interval] * place / counts[interval])
