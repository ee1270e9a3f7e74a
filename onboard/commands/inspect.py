"""`nextlook inspect`."""

import argparse
import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface import flight_log
from nextlook.firmware_iface.events import Gap, Received
from nextlook.onboard import model as model_file
from nextlook.onboard.angles import SECTORS, sectors_of
from nextlook.onboard.commands import options as shared
from nextlook.onboard.dataset import NUMBER_COLUMNS, ProfileSet
from nextlook.onboard.features import locate
from nextlook.onboard.output import json_line
from nextlook.onboard.recording import logged_config, logged_model
from nextlook.onboard.table import csv_text
from nextlook.onboard.wording import printable

Facts = dict[str, Any]

_SPAN_COLUMNS = ("file", "from_s", "to_s", "encounter", "looks", "range_m", "model_said")


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = (
        "examples:\n  nextlook inspect model.nlm\n"
        "  nextlook inspect logs/*.nll --labels > labels.csv"
    )
    parser.add_argument("files", type=Path, nargs="+", help="models, data sets or flight logs")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="one JSON object for each file")
    form.add_argument(
        "--labels", action="store_true", help="the logs' encounters, as a table for `import`"
    )
    shared.add_data_options(parser)
    options = parser.parse_args(argv)

    if options.labels:
        rows = [row for path in options.files for row in _label_rows(flight_log.LogReader(path))]
        print(csv_text([(*_SPAN_COLUMNS, "label", "hull", "heading"), *rows]), end="")
        return
    for path in options.files:
        if _starts_with(path, model_file.MAGIC) or path.suffix == ".nlm":
            facts = _model_facts(model_file.load_model(path))
        elif is_log(path):
            facts = _log_facts(flight_log.LogReader(path))
        else:
            facts = _data_facts(shared.read_data(path, options))
        facts = {"file": str(path), **facts, "size_kb": round(path.stat().st_size / 1000, 1)}
        print(json_line(facts) if options.json else "\n".join(map(printable, _lines(facts))))


def is_log(path: Path) -> bool:
    return _starts_with(path, flight_log.SYNC) or path.suffix == ".nll"


def _starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _label_rows(log: flight_log.LogReader) -> Iterator[list[object]]:
    """Looks that the model would not judge belong to no encounter, and get rows of their own."""
    seen = (each for each in log if isinstance(each, dict) and each.get("range_m") is not None)
    for encounter, group in itertools.groupby(seen, lambda advice: advice.get("encounter")):
        looks = list(group)
        first, last = looks[0], looks[-1]
        said = last["decision"] or last["label"]
        # Where the comma is the decimal mark, a spreadsheet would take 1.234 for a thousand.
        span = [str(log.path), round(first["time_s"], 2), round(last["time_s"], 2), encounter]
        yield [*span, len(looks), round(first["range_m"]), said and printable(said), "", "", ""]


def _model_facts(model: model_file.Model) -> Facts:
    return {
        "kind": "model",
        "method": model.method,
        "classes": model.classes,
        "features": dataclasses.asdict(model.recipe),
        "uses_absolute_power": model.recipe.uses_absolute_power,
        "trained_on": dataclasses.asdict(model.conditions),
        **model.report,
    }


def _data_facts(data: ProfileSet) -> Facts:
    snr_db = locate(data.profiles, data.range_bin_m, data.range_bin_m).snr_db
    facts: Facts = {
        "kind": "profile set",
        "looks": len(data),
        "bins": data.profiles.shape[1],
        "range_bin_m": data.range_bin_m,
        "calibration": data.calibration,
        "encounters": len(set(data.encounter.tolist()) - {""}),
    }
    for name in NUMBER_COLUMNS:
        known = getattr(data, name)[~np.isnan(getattr(data, name))]
        span = f"{known.min():g} to {known.max():g} in {len(known)} looks" if len(known) else None
        facts[name] = span
    facts["classes"] = {}
    for label in np.unique(data.label).tolist():
        rows = data.label == label
        sectors = sectors_of(data.aspect_deg[rows & ~np.isnan(data.aspect_deg)])
        facts["classes"][label or "(no label)"] = {
            "looks": int(rows.sum()),
            "mean_snr_db": round(float(snr_db[rows].mean()), 1),
            "looks_per_sector": np.bincount(sectors, minlength=SECTORS).tolist(),
        }
    return facts


def _log_facts(log: flight_log.LogReader) -> Facts:
    config, model = logged_config(log), logged_model(log)
    received: Counter[str] = Counter()
    gaps: Counter[str] = Counter()
    statuses: Counter[str] = Counter()
    encounters: dict[str, Facts] = {}
    first_s, last_s = math.inf, -math.inf
    for record in log:
        if isinstance(record, dict):
            statuses[str(record.get("status"))] += 1
            if record.get("encounter"):
                entry = encounters.setdefault(
                    str(record["encounter"]), {"from_s": record["time_s"]}
                )
                entry["to_s"] = record["time_s"]
                entry |= {key: record[key] for key in ("looks", "label", "decision")}
            continue
        first_s, last_s = min(first_s, record.time_s), max(last_s, record.time_s)
        if isinstance(record, Received):
            received[record.port] += len(record.data)
        elif isinstance(record, Gap):
            gaps[record.port] += 1
    return {
        "kind": "flight log",
        "started_utc": f"{datetime.fromtimestamp(log.header['utc_s'], UTC):%Y-%m-%d %H:%M:%S}",
        "duration_s": round(max(last_s - first_s, 0), 1),
        "model": model and {"method": model.method, "classes": model.classes},
        "inputs": {
            name: {"decoder": each.decoder, "bytes": received[name], "breaks": gaps[name]}
            for name, each in config.inputs.items()
        },
        "statuses": dict(statuses),
        "encounters": encounters,
        "damaged_bytes": log.skipped_bytes,
    }


def _lines(facts: Facts, indent: str = "") -> Iterator[str]:
    for key, value in facts.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{key}:"
            yield from _lines(value, indent + "  ")
        elif key == "notes":
            yield from (f"{indent}note: {note}" for note in value)
        elif isinstance(value, list | tuple):
            yield f"{indent}{key}: {', '.join(map(str, value)) or '-'}"
        else:
            yield f"{indent}{key}: {'-' if value in (None, {}) else value}"
