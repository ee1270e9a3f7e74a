"""`nextlook decode`: a captured byte stream as JSON lines."""

import argparse
import dataclasses
import logging
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface.decoder import DECODERS, Decoder, make_decoder
from nextlook.firmware_iface.devices import ti_cfg
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import (
    Attitude,
    ClockMark,
    Command,
    FixState,
    Gimbal,
    IfFrame,
    Image,
    PhaseHistory,
    Position,
    Profile,
    Sample,
    TeamMessage,
    Vessel,
    VesselFacts,
)
from nextlook.onboard.base.writing import json_line

_READ_BYTES = 2**16
# JSON has no minus infinity, so an empty bin prints as −300 dB.
_MIN_POWER = 1e-30
_TYPES: dict[type, str] = {
    Attitude: "attitude",
    ClockMark: "clock",
    Command: "command",
    FixState: "fix_state",
    Gimbal: "gimbal",
    IfFrame: "if",
    Image: "image",
    PhaseHistory: "phase_history",
    Position: "position",
    Profile: "profile",
    TeamMessage: "team",
    Vessel: "vessel",
    VesselFacts: "vessel_facts",
}

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.add_argument(
        "protocol", metavar="PROTOCOL", help=f"{', '.join(DECODERS)}, or your own as module:Class"
    )
    parser.add_argument("file", metavar="FILE", type=Path, help="the bytes as the device sent them")
    parser.add_argument(
        "--radar-cfg", metavar="F", type=Path, help="the .cfg that gives ti-mmwave its range axis"
    )
    parser.add_argument(
        "--option",
        metavar="KEY=VALUE",
        type=_option,
        action="extend",
        nargs="+",
        default=[],
        help="the decoder's options; a value is TOML, or else plain text",
    )
    parser.epilog = (
        "examples:\n"
        "  nextlook decode tlog flight.tlog --option system=1\n"
        "  nextlook decode ti-mmwave bench.dat --radar-cfg bench.cfg\n"
        "  nextlook decode raw radar.bin --option sync=A55AC33C chirps=16 samples_per_chirp=20000"
    )
    arguments = parser.parse_args(argv)
    options = dict(arguments.option)
    if arguments.radar_cfg:
        options["cfg"] = ti_cfg.read(arguments.radar_cfg)
    decoder = make_decoder(arguments.protocol, options)

    counts = Counter[str]()
    without_axis = 0
    for sample in _samples(decoder, arguments.file):
        record = _record(sample)
        counts[record["type"]] += 1
        without_axis += isinstance(sample, Profile) and sample.range_bin_m is None
        print(json_line(record))
    found = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())) or "no samples"
    summary = f"{arguments.file}: {found}; {decoder.skipped_bytes} bytes skipped"
    if arguments.radar_cfg and without_axis:
        summary += f"; {without_axis} profiles do not have the bins that the .cfg sets up"
    logger.info("%s", summary)


def _option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def _samples(decoder: Decoder, path: Path) -> Iterator[Sample]:
    with path.open("rb") as file:
        while data := file.read1(_READ_BYTES):
            yield from decoder.feed(data)
    yield from decoder.finish()


def _record(sample: Sample) -> dict[str, Any]:
    if type(sample) not in _TYPES:
        raise InputError(f"the decoder gave a {type(sample).__name__}, which is not a sample")
    record: dict[str, Any] = {"type": _TYPES[type(sample)]}
    record |= {field.name: getattr(sample, field.name) for field in dataclasses.fields(sample)}
    if isinstance(sample, Profile):
        power = np.maximum(record.pop("power"), _MIN_POWER, dtype=np.float64)
        record["power_db"] = (10 * np.log10(power)).round(4).tolist()
    elif isinstance(sample, TeamMessage):
        record["body"] = sample.body.hex()
    elif isinstance(sample, IfFrame | Image | PhaseHistory):
        magnitude = np.abs(record.pop("samples").astype(np.complex128))
        axes = (
            ("chirps", "samples_per_chirp") if isinstance(sample, IfFrame) else ("rows", "columns")
        )
        record |= zip(axes, magnitude.shape, strict=True)
        record["iq"] = np.iscomplexobj(sample.samples)
        record["rms"] = float(np.sqrt(np.mean(magnitude**2)))
        record["peak"] = float(magnitude.max())
    return record
