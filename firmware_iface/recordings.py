"""Files of a device's bytes, and what lies beside them that a decoder needs."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nextlook.firmware_iface.decoder import Decoder, make_decoder
from nextlook.firmware_iface.devices import infineon, ti_cfg
from nextlook.firmware_iface.devices.adc import Waveform
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Sample

#: The decoders whose frames are ADC samples.
RAW_DECODERS = ("raw", "dca1000", "infineon", "cube")

_READ_BYTES = 2**20


class RadarSource(NamedTuple):
    """An input, completed so that its decoder needs no other file."""

    port: str
    options: dict[str, Any]
    waveform: Waveform
    #: What a recording's frame takes up, where that is known before it is read.
    frame_bytes: int | None


def located(decoder: str, path: Path, options: Mapping[str, Any]) -> tuple[Path, dict[str, Any]]:
    """The file to read, and the options with those added that the recording itself gives."""
    if decoder == "infineon":
        path, cfg = infineon.locate(path)
        return path, {"cfg": cfg, **options}
    if decoder == "cube":
        return path, {"file_bytes": path.stat().st_size or None, **options}
    beside = list(path.parent.glob("*.cfg")) if decoder == "dca1000" else []
    if len(beside) == 1 and "cfg" not in options and "chirps" not in options:
        return path, {"cfg": ti_cfg.read(beside[0]), **options}
    return path, dict(options)


def radar_source(decoder: str, port: str, options: Mapping[str, Any]) -> RadarSource:
    """For any of RAW_DECODERS."""
    if port.startswith("file://"):
        path, options = located(decoder, Path(port.removeprefix("file://")), options)
        port = f"file://{path}"
    elif decoder == "dca1000" and port.startswith("udp"):
        options = {"packets": True, **options}
    made = make_decoder(decoder, options)
    return RadarSource(port, dict(options), waveform_of(made), getattr(made, "frame_bytes", None))


def waveform_of(decoder: Decoder) -> Waveform:
    return getattr(decoder, "waveform", Waveform())


def samples_in(decoder: Decoder, path: Path) -> Iterator[Sample]:
    if path.is_dir():
        raise InputError(f"{path}: is a folder, which only the decoder infineon reads")
    with path.open("rb") as file:
        while data := file.read1(_READ_BYTES):
            yield from decoder.feed(data)
    yield from decoder.finish()
