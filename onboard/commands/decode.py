"""`nextlook decode`: a captured byte stream as JSON lines."""

import argparse
import dataclasses
import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface.decoder import DECODERS, Decoder, make_decoder
from nextlook.firmware_iface.devices import ti_cfg
from nextlook.firmware_iface.devices.cube import CubeDecoder
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.recordings import located, samples_in, waveform_of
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
from nextlook.onboard.commands.raw_options import decoder_option
from nextlook.onboard.config import Config, load_config
from nextlook.onboard.dsp.radar import Radar, with_waveform
from nextlook.onboard.tracking.sifting import averaged, uncalibrated_scanner

# Where the chirp is not known: fast enough for any eight chirps to make a Doppler map.
_FAST_CHIRP_S = 1e-6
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
    parser.add_argument(
        "file",
        metavar="PATH",
        type=Path,
        help="the bytes as the device sent them, or Infineon's folder",
    )
    parser.add_argument(
        "--radar-cfg", metavar="F", type=Path, help="TI's .cfg, for ti-mmwave and dca1000"
    )
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument(
        "--profiles", action="store_true", help="print raw frames as their mean range profiles"
    )
    shown.add_argument(
        "--doppler", action="store_true", help="print the returns in each raw frame's Doppler map"
    )
    parser.add_argument(
        "--config", metavar="F", type=Path, help="a configuration whose [radar] gives the chirp"
    )
    parser.add_argument(
        "--axes", metavar="NAMES", help="for cube: its axes, such as frame,receiver,chirp,sample"
    )
    parser.add_argument(
        "--option",
        metavar="KEY=VALUE",
        type=decoder_option,
        action="extend",
        nargs="+",
        default=[],
        help="the decoder's options; a value is TOML, or else plain text",
    )
    parser.epilog = (
        "examples:\n"
        "  nextlook decode tlog flight.tlog --option system=1\n"
        "  nextlook decode ti-mmwave bench.dat --radar-cfg bench.cfg\n"
        "  nextlook decode raw radar.bin --option sync=A55AC33C chirps=16 samples_per_chirp=20000\n"
        "  nextlook decode dca1000 adc_data.bin --radar-cfg chirp.cfg --profiles\n"
        "  nextlook decode infineon recording/ --profiles\n"
        "  nextlook decode cube frame.npy --axes chirp,sample --doppler"
    )
    arguments = parser.parse_args(argv)
    options = dict(arguments.option)
    if arguments.radar_cfg:
        options["cfg"] = ti_cfg.read(arguments.radar_cfg)
    if arguments.axes:
        options["axes"] = arguments.axes
    path, options = located(arguments.protocol, arguments.file, options)
    decoder = make_decoder(arguments.protocol, options)
    config = _chirp(arguments.config, decoder)

    counts = Counter[str]()
    without_axis = 0
    for sample in samples_in(decoder, path):
        without_axis += isinstance(sample, Profile) and sample.range_bin_m is None
        if isinstance(sample, IfFrame) and arguments.doppler:
            records = list(_returns(sample, config))
        elif isinstance(sample, IfFrame) and arguments.profiles:
            records = [
                _record(
                    averaged(sample, uncalibrated_scanner(config).bin_m(sample) if config else None)
                )
            ]
        else:
            records = [_record(sample)]
        for record in records:
            counts[record["type"]] += 1
            print(json_line(record))
    if isinstance(decoder, CubeDecoder) and decoder.complaint:
        raise InputError(f"{path}: {decoder.complaint}")
    found = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())) or "no samples"
    summary = f"{arguments.file}: {found}; {decoder.skipped_bytes} bytes skipped"
    if arguments.radar_cfg and without_axis:
        summary += f"; {without_axis} profiles do not have the bins that the .cfg sets up"
    logger.info("%s", f"{summary}; {decoder.complaint}" if decoder.complaint else summary)


def _chirp(path: Path | None, decoder: Decoder) -> Config | None:
    """A configuration with the radar's chirp, if that is known."""
    waveform = waveform_of(decoder)
    if path is None and "bandwidth_hz" not in waveform:
        return None
    config = Config() if path is None else load_config(path)
    return dataclasses.replace(config, radar=with_waveform(config.radar, waveform))


def _returns(frame: IfFrame, config: Config | None) -> Iterator[dict[str, Any]]:
    """Without the chirp, only the bins are known."""
    chirps, length = len(frame.samples), frame.samples_per_chirp
    radar = (
        config.radar if config else Radar(samples_per_chirp=length, chirp_interval_s=_FAST_CHIRP_S)
    )
    radar = dataclasses.replace(radar, chirps=chirps)
    if not radar.coherent:
        raise InputError(f"{chirps} chirps are too few, or too slow, for Doppler; use --profiles")
    scan = uncalibrated_scanner(dataclasses.replace(config or Config(), radar=radar)).scan(
        frame, 0.0, None
    )
    for each in scan.detections:
        rate_mps = each.rate_mps or 0.0
        yield {
            "type": "return",
            "sequence": frame.sequence,
            "range_bin": each.peak_bin,
            "length_bins": each.length_bins,
            "doppler_bin": round(rate_mps / radar.doppler_bin_mps),
            "snr_db": round(10 * math.log10(scan.power_of(each)[each.peak_bin] / each.floor), 1),
            "range_m": config and round(each.peak_bin * scan.bin_m, 3),
            "rate_mps": config and round(rate_mps, 3),
            "off_axis_deg": each.off_axis_deg and round(each.off_axis_deg, 1),
        }


def _record(sample: Sample) -> dict[str, Any]:
    if type(sample) not in _TYPES:
        raise InputError(f"the decoder gave a {type(sample).__name__}, which is not a sample")
    record: dict[str, Any] = {"type": _TYPES[type(sample)]}
    record |= {field.name: getattr(sample, field.name) for field in dataclasses.fields(sample)}
    if isinstance(sample, Profile):
        power = np.maximum(record.pop("power"), _MIN_POWER, dtype=np.float64)
        record["power_db"] = (10 * np.log10(power)).round(4).tolist()
        del record["bands"], record["negative_bins"]
    elif isinstance(sample, TeamMessage):
        record["body"] = sample.body.hex()
    elif isinstance(sample, IfFrame | Image | PhaseHistory):
        values = record.pop("samples")
        if isinstance(sample, IfFrame) and record.pop("packing"):
            cube = sample.unpack(values)
            record["channels"] = cube[0, ..., 0].size
            values = cube.reshape(len(cube), -1, sample.samples_per_chirp).swapaxes(1, 2)
        magnitude = np.abs(values.astype(np.complex128))
        axes = (
            ("chirps", "samples_per_chirp") if isinstance(sample, IfFrame) else ("rows", "columns")
        )
        record |= zip(axes, magnitude.shape[:2], strict=True)
        record["iq"] = np.iscomplexobj(values)
        record["rms"] = float(np.sqrt(np.mean(magnitude**2)))
        record["peak"] = float(magnitude.max())
    return record
