"""nextlook's own serial protocol, specified in docs/native-protocol.md."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.devices.adc import MAX_SAMPLE
from nextlook.firmware_iface.devices.operator import parse_command
from nextlook.firmware_iface.devices.values import compass_deg
from nextlook.firmware_iface.framing import Deframer, Message, pack
from nextlook.firmware_iface.packing import Packing
from nextlook.firmware_iface.samples import (
    Attitude,
    Band,
    ClockMark,
    Frame,
    IfFrame,
    Image,
    PhaseHistory,
    Position,
    Profile,
    Sample,
)

SYNC = b"\xa5NL1"

_IF_TYPES = {"int16": "<i2", "float32": "<f4"}
_MAX_TIME_US = 2.0**63
_POSE_NUMBERS = [
    (key, -limit, limit)
    for key, limit in {
        "time_us": _MAX_TIME_US,
        "lat_deg": 90.0,
        "lon_deg": 180.0,
        "alt_m": 1e5,
        **dict.fromkeys(("north_mps", "east_mps", "up_mps"), 1e3),
        "roll_deg": 180.0,
        "pitch_deg": 90.0,
        "heading_deg": 360.0,
    }.items()
]
# Sums of these still fit in float32.
_MAX_POWER = 1e30
_MAX_CHANNELS = 256
_MAX_BANDS = 64
# Each kind of imaging frame, and the range that each of its numbers must lie in.
_IMAGING: dict[str, tuple[type[Image | PhaseHistory], dict[str, tuple[float, float]]]] = {
    "image": (Image, {"range_m": (0.1, 1e6), "pixel_m": (1e-4, 1e3)}),
    "phase_history": (
        PhaseHistory,
        {
            "range_m": (0.1, 1e6),
            "start_hz": (1e8, 1e12),
            "step_hz": (1e2, 1e9),
            "turn_deg": (1e-3, 60),
        },
    ),
}
_IMAGING_SIDES = range(8, 1025)


def encode(message: Message) -> bytes:
    """Any message, such as `{"type": "advice", ...}`, as wire bytes."""
    return pack(SYNC, message)


def encode_frame(frame: Frame) -> bytes:
    """A radar frame as wire bytes."""
    if isinstance(frame, Profile):
        body: Message = {
            "type": "profile",
            "range_bin_m": frame.range_bin_m,
            "range_start_m": frame.range_start_m,
            "format": "float32",
            "data": frame.power.astype("<f4").tobytes(),
        }
        if frame.negative_bins:
            body["negative_bins"] = frame.negative_bins
        if frame.bands is not None:
            body["bands"] = [_band_fields(band) for band in frame.bands]
    else:
        iq = np.iscomplexobj(frame.samples)
        name = "int16" if frame.samples.dtype == np.int16 else "float32"
        body = {
            "iq": iq,
            "format": name,
            "data": frame.samples.astype("<c8" if iq else _IF_TYPES[name]).tobytes(),
        }
        if isinstance(frame, IfFrame):
            body = {"type": "if", "chirps": len(frame.samples)} | body
            if frame.packing:
                body |= _packed_fields(frame, _IF_TYPES[name])
        else:
            kind = "image" if isinstance(frame, Image) else "phase_history"
            numbers = {key: getattr(frame, key) for key in _IMAGING[kind][1]}
            body = {"type": kind, "rows": len(frame.samples)} | numbers | body
    angles = {"azimuth_deg": frame.azimuth_deg, "depression_deg": frame.depression_deg}
    return _encode_timed(body | {"sequence": frame.sequence} | angles, frame.time_s)


def _band_fields(band: Band) -> Message:
    fields = {key: getattr(band, key) for key in band.__slots__ if key != "power"}
    return fields | {"data": band.power.astype("<f4").tobytes()}


def _packed_fields(frame: IfFrame, word_type: str) -> Message:
    cube = frame.unpack(frame.samples)
    _, transmitters, receivers, _ = cube.shape
    words = np.ascontiguousarray(cube).view(np.float32) if frame.iq else cube
    data = words.astype(word_type).tobytes()
    return {"iq": frame.iq, "transmitters": transmitters, "receivers": receivers, "data": data}


def encode_pose(position: Position | None, attitude: Attitude | None) -> bytes:
    """A position, an attitude or both, taken at one time, as wire bytes."""
    fields: Message = {"type": "pose"}
    for part in (attitude, position):
        if part is not None:
            fields |= {name: getattr(part, name) for name in part.__slots__}
    time_s = fields.pop("time_s")
    return _encode_timed(fields, time_s)


def _encode_timed(fields: Message, time_s: float | None) -> bytes:
    fields["time_us"] = None if time_s is None else round(time_s * 1e6)
    return encode({key: value for key, value in fields.items() if value is not None})


class NativeDecoder(Decoder):
    """Decodes radar frames, poses and clock marks; other message types are passed over."""

    def __init__(self) -> None:
        self._deframer = Deframer(SYNC, live=True)

    def feed(self, data: bytes) -> list[Sample]:
        return self._samples(self._deframer.feed(data))

    def finish(self) -> list[Sample]:
        return self._samples(self._deframer.finish())

    def _samples(self, messages: list[Message]) -> list[Sample]:
        samples: list[Sample] = []
        for message in messages:
            if (found := samples_of(message)) is None:
                self._deframer.skipped_bytes += len(encode(message))
            else:
                samples += found
        self.skipped_bytes = self._deframer.skipped_bytes
        return samples


def samples_of(message: Message) -> list[Sample] | None:
    """None if the message is malformed."""
    try:
        read = _READERS.get(message["type"])
        return read(message) if read else []
    except (KeyError, TypeError, ValueError):
        return None


def _number(message: Message, key: str, limit: float) -> float | None:
    value = message.get(key)
    # Firmware in C marks an unknown float as NaN.
    if value is None or value != value:
        return None
    if not -limit <= value <= limit:
        raise ValueError(key)
    return float(value)


def _time_s(message: Message) -> float | None:
    time_us = _number(message, "time_us", _MAX_TIME_US)
    return None if time_us is None else time_us / 1e6


def _frame_fields(message: Message) -> dict[str, Any]:
    if not isinstance(message["sequence"], int):
        raise ValueError("sequence")
    return {
        "sequence": message["sequence"],
        "time_s": _time_s(message),
        "azimuth_deg": _number(message, "azimuth_deg", 360),
        "depression_deg": _number(message, "depression_deg", 90),
    }


def _words(message: Message, rows: int) -> NDArray[Any]:
    samples = np.frombuffer(message["data"], _IF_TYPES[message["format"]])
    if not samples.size or rows < 1:
        raise ValueError("no samples")
    if samples.dtype.kind == "f" and not (np.abs(samples) < MAX_SAMPLE).all():
        raise ValueError("samples out of range")
    return samples.reshape(rows, -1)


def _matrix(message: Message, rows: int) -> NDArray[Any]:
    words = _words(message, rows)
    return words.astype(np.float32).view(np.complex64) if message.get("iq") else words


def _read_if(message: Message) -> list[Sample]:
    fields = _frame_fields(message)
    counts = (
        message.get("transmitters", 1),
        message.get("receivers", 1),
        1 + bool(message.get("iq")),
    )
    if not all(type(count) is int and 1 <= count <= _MAX_CHANNELS for count in counts):
        raise ValueError("channels")
    transmitters, receivers, parts = counts
    if transmitters == receivers == 1:
        return [IfFrame(samples=_matrix(message, message["chirps"]), **fields)]
    words = _words(message, message["chirps"])
    samples, rest = divmod(words.shape[1], transmitters * receivers * parts)
    if rest:
        raise ValueError("size")
    axes = ("transmitter", transmitters), ("receiver", receivers), ("sample", samples)
    packing = Packing((*axes, ("part", 2)) if parts == 2 else axes)
    return [IfFrame(samples=words, packing=packing, **fields)]


def _read_imaging(message: Message) -> list[Sample]:
    kind, limits = _IMAGING[message["type"]]
    fields = _frame_fields(message)
    fields.update({key: float(message[key]) for key in limits})
    for key, (low, high) in limits.items():
        if not low <= (abs(fields[key]) if key == "turn_deg" else fields[key]) <= high:
            raise ValueError(key)
    samples = _matrix(message, message["rows"])
    if not all(side in _IMAGING_SIDES for side in samples.shape):
        raise ValueError("size")
    if samples.dtype.kind != "c" and (kind is PhaseHistory or samples.min() < 0):
        raise ValueError("iq")
    return [kind(samples=samples, **fields)]


def _power(data: bytes, word_format: str) -> NDArray[np.float32]:
    if word_format == "centi_db":
        power_db = np.minimum(np.frombuffer(data, "<i2") / np.float32(100), 301)
        power: NDArray[np.float32] = np.power(10, power_db / 10, dtype=np.float32)
    else:
        power = np.frombuffer(data, {"float32": "<f4"}[word_format])
    if not power.size or not ((power >= 0) & (power <= _MAX_POWER)).all():
        raise ValueError("not a power profile")
    return power


def _read_band(fields: Message, word_format: str, bins: int) -> Band:
    power, peak_bin = _power(fields["data"], word_format), fields["peak_bin"]
    looks, rate_mps = _number(fields, "looks", 1e9) or 0.0, _number(fields, "rate_mps", 1e6)
    if len(power) != bins or type(peak_bin) is not int or looks < 1 or rate_mps is None:
        raise ValueError("not a band")
    return Band(
        power=power,
        peak_bin=peak_bin,
        looks=looks,
        rate_mps=rate_mps,
        off_axis_deg=_number(fields, "off_axis_deg", 90),
        off_axis_sigma_deg=_number(fields, "off_axis_sigma_deg", 1e6),
    )


def _read_profile(message: Message) -> list[Sample]:
    power = _power(message["data"], message["format"])
    profile = Profile(
        power=power,
        range_bin_m=_number(message, "range_bin_m", 1e3),
        range_start_m=_number(message, "range_start_m", 1e6) or 0.0,
        negative_bins=int(_number(message, "negative_bins", len(power) - 1) or 0),
        **_frame_fields(message),
    )
    if (profile.range_bin_m or 0.0) < 1e-4 or profile.negative_bins < 0:
        raise ValueError("no range axis")
    if (bands := message.get("bands")) is not None:
        if len(bands) > _MAX_BANDS:
            raise ValueError("too many bands")
        profile.bands = tuple(_read_band(each, message["format"], len(power)) for each in bands)
    return [profile]


def _read_pose(message: Message) -> list[Sample]:
    # Poses outnumber frames a hundred to one, so a number in range is spared a call.
    numbers = []
    for key, low, high in _POSE_NUMBERS:
        value = message.get(key)
        numbers.append(
            value if value is None or low <= value <= high else _number(message, key, high)
        )
    time_us, lat_deg, lon_deg, alt_m, north, east, up, roll_deg, pitch_deg, heading_deg = numbers
    time_s = None if time_us is None else time_us / 1e6
    samples: list[Sample] = []
    if lat_deg is not None and lon_deg is not None:
        samples.append(Position(lat_deg, lon_deg, time_s, alt_m, north, east, up))
    heading_ref = message.get("heading_ref", "unknown")
    if heading_ref not in ("true", "magnetic", "unknown"):
        raise ValueError("heading_ref")
    if heading_deg is not None:
        samples.append(Attitude(time_s, roll_deg, pitch_deg, compass_deg(heading_deg), heading_ref))
    elif roll_deg is not None or pitch_deg is not None:
        samples.append(Attitude(time_s, roll_deg, pitch_deg, None, heading_ref))
    return samples


def _read_clock(message: Message) -> list[Sample]:
    time_s = _time_s(message)
    return [] if time_s is None else [ClockMark(time_s=time_s)]


def _read_command(message: Message) -> list[Sample]:
    return [parse_command(str(message["text"]))]


_READERS: dict[str, Callable[[Message], list[Sample]]] = {
    "if": _read_if,
    "profile": _read_profile,
    **dict.fromkeys(_IMAGING, _read_imaging),
    "pose": _read_pose,
    "clock": _read_clock,
    "command": _read_command,
}
