"""`nextlook inspect`."""

import argparse
import dataclasses
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface import flight_log
from nextlook.firmware_iface.events import Gap, Received
from nextlook.onboard.base.angles import SECTORS, sectors_of
from nextlook.onboard.base.wording import health_line, printable
from nextlook.onboard.base.writing import json_line
from nextlook.onboard.commands import options as shared
from nextlook.onboard.commands.raw_options import add_raw_options, read_if_raw
from nextlook.onboard.datasets.look_sets import NUMBER_COLUMNS, ImageSet, ProfileSet
from nextlook.onboard.datasets.table import csv_text
from nextlook.onboard.dsp.features import locate
from nextlook.onboard.logs.label_table import label_table
from nextlook.onboard.logs.recording import logged_config, logged_model, logged_release
from nextlook.onboard.recognition import model as model_file

Facts = dict[str, Any]


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = (
        "examples:\n  nextlook inspect model.nlm\n"
        "  nextlook inspect logs/*.nll --labels > labels.csv"
    )
    parser.add_argument("files", type=Path, nargs="+", help="models, data sets, recordings or logs")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="one JSON object for each file")
    form.add_argument(
        "--labels", action="store_true", help="the logs' boats, as a table for `import`"
    )
    shared.add_data_options(parser)
    add_raw_options(parser)
    options = parser.parse_args(argv)

    if options.labels:
        print(csv_text(label_table(map(flight_log.LogReader, options.files))), end="")
        return
    for path in options.files:
        if _starts_with(path, model_file.MAGIC) or path.suffix == ".nlm":
            facts = _model_facts(model_file.load_model(path))
        elif is_log(path):
            facts = _log_facts(flight_log.LogReader(path))
        elif raw := read_if_raw(path, options):
            facts = raw.facts()
        else:
            facts = _data_facts(shared.read_any(path, options))
        size = sum(each.stat().st_size for each in (path, *path.rglob("*")) if each.is_file())
        facts = {"file": str(path), **facts, "size_kb": round(size / 1000, 1)}
        print(json_line(facts) if options.json else "\n".join(map(printable, _lines(facts))))


def is_log(path: Path) -> bool:
    return _starts_with(path, flight_log.SYNC) or path.suffix == ".nll"


def _starts_with(path: Path, magic: bytes) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _model_facts(model: model_file.Model) -> Facts:
    return {
        "kind": "model",
        "release": model.release,
        "method": model.method,
        "classes": model.classes,
        "features": dataclasses.asdict(model.recipe),
        "uses_absolute_power": model.recipe.uses_absolute_power,
        "trained_on": dataclasses.asdict(model.conditions),
        **model.report,
    } | ({"for_images": _model_facts(model.companion)} if model.companion else {})


def _data_facts(data: ProfileSet | ImageSet) -> Facts:
    if isinstance(data, ImageSet):
        snr_db = None
        facts: Facts = {
            "kind": "image set",
            "pixels": data.images.shape[1:],
            "pixel_m": data.pixel_m,
        }
    else:
        snr_db = locate(data.profiles, data.range_bin_m, data.range_bin_m).snr_db
        facts = {
            "kind": "profile set",
            "bins": data.profiles.shape[1],
            "range_bin_m": data.range_bin_m,
        }
    facts |= {
        "looks": len(data),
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
            "mean_snr_db": None if snr_db is None else round(float(snr_db[rows].mean()), 1),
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
    # A board with no clock battery misdates its header, so a device's UTC comes first.
    started_s = log.header["utc_s"]
    health, missing = None, Counter[str]()
    for record in log.records():
        if isinstance(record, flight_log.Health):
            health = health_line(record.counters)
        elif isinstance(record, flight_log.Loss):
            missing[record.cause] += record.records
        elif isinstance(record, dict):
            statuses[str(record.get("status"))] += 1
            if record.get("utc_s"):
                started_s = record["utc_s"] - record["time_s"]
            if record.get("encounter"):
                entry = encounters.setdefault(
                    str(record["encounter"]), {"from_s": record["time_s"]}
                )
                entry["to_s"] = record["time_s"]
                entry |= {key: record[key] for key in ("looks", "label", "decision")}
        else:
            first_s, last_s = min(first_s, record.time_s), max(last_s, record.time_s)
        if isinstance(record, Received):
            received[record.port] += len(record.data)
        elif isinstance(record, Gap):
            gaps[record.port] += 1
    return {
        "kind": "flight log",
        "release": logged_release(log),
        "started_utc": f"{datetime.fromtimestamp(started_s, UTC):%Y-%m-%d %H:%M:%S}",
        "duration_s": round(max(last_s - first_s, 0), 1),
        "model": model and {"method": model.method, "classes": model.classes},
        "inputs": {
            name: {"decoder": each.decoder, "bytes": received[name], "breaks": gaps[name]}
            for name, each in config.inputs.items()
        },
        "statuses": dict(statuses),
        "encounters": encounters,
        "health": health,
        "missing_records": dict(missing),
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
