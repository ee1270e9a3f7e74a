"""Recordings of raw ADC samples, as the profiles that flight would make of them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.devices import ti_cfg
from nextlook.firmware_iface.devices.adc import Waveform
from nextlook.firmware_iface.devices.cube import Cube
from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.firmware_iface.recordings import RAW_DECODERS, located, samples_in, waveform_of
from nextlook.firmware_iface.samples import IfFrame, Profile, Sample
from nextlook.onboard.config import Config
from nextlook.onboard.dsp.radar import with_waveform
from nextlook.onboard.tracking.sifting import averaged, sifted, uncalibrated_scanner


def raw_profiles(
    source: str | os.PathLike[str] | NDArray[Any],
    *,
    config: Config | None = None,
    axes: str | Sequence[str] | None = None,
    decoder: str | None = None,
    radar_cfg: str | os.PathLike[str] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Iterator[Profile]:
    """One profile for each frame of a recording or an array, from bin 0 and uncalibrated.

    An array, a .npy and a .mat need `axes`, such as "frame,receiver,chirp,sample". A folder is
    Infineon's. Any other file is read by `decoder`, by the raw input of `config`, or as a
    DCA1000's. The chirp is the recording's own, or else that of `config`; without either,
    `range_bin_m` is None. Where chirps are known to be fast, the profile is that of the strongest
    return's Doppler band, and `bands` has every return's.
    """
    if not isinstance(source, str | os.PathLike):
        if axes is None:
            raise InputError('name the axes of the array, such as "frame,receiver,chirp,sample"')
        yield from _profiles(Cube(axes).frames(source), Waveform(), config)
        return
    given = dict(options or {}) | ({} if axes is None else {"axes": axes})
    if radar_cfg is not None:
        given["cfg"] = ti_cfg.read(Path(radar_cfg))
    if decoder is None:
        decoder, given = _decoder_for(Path(source), given, config)
    path, given = located(decoder, Path(source), given)
    with blaming(path):
        reader, frames = make_decoder(decoder, given), 0
        for profile in _profiles(samples_in(reader, path), waveform_of(reader), config):
            frames += 1
            yield profile
        if reader.complaint or not frames:
            raise InputError(reader.complaint or f"holds no whole frame, as {decoder} reads it")


def _decoder_for(
    path: Path, given: dict[str, Any], config: Config | None
) -> tuple[str, dict[str, Any]]:
    if "axes" in given:
        return "cube", given
    if path.is_dir() or (path.name == "radar.npy" and path.with_name("config.json").exists()):
        return "infineon", given
    for source in config.inputs.values() if config and not given else ():
        if source.decoder in RAW_DECODERS:
            # What was said of the port does not hold for this file.
            ours = {
                key: each
                for key, each in source.options.items()
                if key not in ("packets", "file_bytes")
            }
            return source.decoder, ours
    if path.suffix.lower() in (".npy", ".mat"):
        raise InputError(
            f'{path}: name the axes of its raw samples, such as "frame,receiver,chirp,sample"'
        )
    return (
        "raw" if {"sync", "sample_type", "channels_alternate"} & set(given) else "dca1000"
    ), given


def _profiles(
    samples: Iterable[Sample], waveform: Waveform, config: Config | None
) -> Iterator[Profile]:
    known = config is not None or "bandwidth_hz" in waveform
    config = config or Config()
    radar = with_waveform(config.radar, waveform) if known else None
    scanner = uncalibrated_scanner(replace(config, radar=radar or config.radar))
    for frame in samples:
        if isinstance(frame, Profile):
            yield frame
        elif isinstance(frame, IfFrame):
            if radar and frame.time_s is None:
                frame.time_s = frame.sequence * radar.frame_interval_s
            if radar and radar.coherent:
                yield sifted(frame, scanner.scan(frame, 0.0, None))
            else:
                yield averaged(frame, scanner.bin_m(frame) if radar else None)
