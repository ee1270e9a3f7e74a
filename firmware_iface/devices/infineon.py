"""The recording folder of Infineon's Radar Fusion GUI and ifxdaq: radar.npy beside config.json."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nextlook.firmware_iface.devices.adc import Waveform
from nextlook.firmware_iface.devices.cube import CubeDecoder
from nextlook.firmware_iface.errors import InputError

_MAX_FILE_BYTES = 2**20
# Each figure under the names that releases of the recorder have given it.
_KEYS = {
    "start": ("start_frequency_hz", "lower_frequency_hz"),
    "end": ("end_frequency_hz", "upper_frequency_hz"),
    "rate": ("sample_rate_hz",),
    "samples": ("num_samples_per_chirp", "num_samples"),
    "chirps": ("num_chirps_per_frame",),
    "chirp_s": ("chirp_repetition_time_s",),
    "frame_s": ("frame_repetition_time_s",),
}


class InfineonDecoder(CubeDecoder):
    """Takes the bytes of radar.npy. `cfg` is the text of config.json."""

    def __init__(self, *, cfg: str | None = None) -> None:
        super().__init__(axes="frame,receiver,chirp,sample")
        if cfg is not None:
            self.waveform = stated = waveform(cfg)
            words = stated["chirps"] * stated["samples_per_chirp"] * stated.get("receivers", 1)
            self.frame_bytes = 2 * words


def locate(path: Path) -> tuple[Path, str | None]:
    """The samples and the text of config.json, given the recording's folder or anything in it."""
    path.stat()
    folder = path if path.is_dir() else path.parent
    found = (
        [path]
        if path.suffix == ".npy"
        else [*folder.glob("radar.npy")] or sorted(folder.glob("*/radar.npy"))
    )
    if len(found) != 1:
        names = ", ".join(each.parent.name for each in found)
        raise InputError(
            f"{path}: "
            + (f"holds several radars; name one of {names}" if found else "holds no radar.npy")
        )
    settings = found[0].with_name("config.json")
    if not settings.exists():
        return found[0], None
    if settings.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"{settings}: over 1 MB, too large for a radar's settings")
    content = settings.read_bytes()
    return found[0], content.decode(json.detect_encoding(content), errors="replace")


def waveform(text: str) -> Waveform:
    try:
        tables = list(_tables(json.loads(text)))
    except (TypeError, ValueError, RecursionError):
        raise InputError("config.json is not valid JSON") from None
    # Newer releases describe a frame as a loop, and its chirps as a loop inside that.
    loops = [table for table in tables if "num_repetitions" in table]
    if loops:
        chirps = loops[1] if len(loops) > 1 else loops[0] | {"num_repetitions": 1}
        tables.append(
            {
                "frame_repetition_time_s": loops[0].get("repetition_time_s"),
                "chirp_repetition_time_s": chirps.get("repetition_time_s"),
                "num_chirps_per_frame": chirps["num_repetitions"],
            }
        )
    given = {}
    for name, keys in _KEYS.items():
        values = [table[key] for table in tables for key in keys if key in table]
        if not values or type(values[0]) not in (int, float) or not 0 < values[0] < 1e15:
            raise InputError(f"config.json gives no number above zero for {keys[0]}")
        if any(value != values[0] for value in values):
            raise InputError(f"config.json has chirps that differ in {keys[0]}; record one shape")
        given[name] = values[0]
    stated = Waveform(
        carrier_hz=(given["start"] + given["end"]) / 2,
        bandwidth_hz=float(abs(given["end"] - given["start"])),
        sample_rate_hz=float(given["rate"]),
        samples_per_chirp=int(given["samples"]),
        chirps=int(given["chirps"]),
        chirp_interval_s=float(given["chirp_s"]),
        frame_interval_s=float(given["frame_s"]),
    )
    for table in tables:
        if isinstance(antennas := table.get("rx_antennas"), list) and antennas:
            stated["receivers"] = len(antennas)
        elif isinstance(mask := table.get("rx_mask"), int) and mask:
            stated["receivers"] = mask.bit_count()
    return stated


def _tables(value: Any) -> Iterator[dict[str, Any]]:
    """Every object in a JSON value, outermost first, with its keys in lower case."""
    if isinstance(value, dict):
        yield {key.lower(): each for key, each in value.items()}
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _tables(each)
