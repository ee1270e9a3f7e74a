"""The .cfg file of TI's mmWave demo: the commands to send, and what they mean for the data."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nextlook.firmware_iface.devices.adc import Waveform
from nextlook.firmware_iface.errors import InputError

_LIGHT_MPS = 299_792_458.0
_COMMENT = re.compile(r"%|#|//")
# The commands that are read here, and the fewest arguments that each has in any SDK.
_ARGUMENT_COUNTS = {
    "adcCfg": 2,
    "adcbufCfg": 4,
    "channelCfg": 2,
    "chirpComnCfg": 7,
    "chirpTimingCfg": 5,
    "lvdsStreamCfg": 3,
    "chirpCfg": 8,
    "compRangeBiasAndRxChanPhase": 1,
    "frameCfg": 2,
    "guiMonitor": 6,
    "profileCfg": 11,
    "subFrameCfg": 4,
}
_PROFILE_ARGUMENTS = "arguments 8, 10 and 11 of profileCfg"
_FOUR_LANE_PLATFORM = re.compile(r"Platform:\s*.WR(12|14|22)", re.IGNORECASE)
_COMPLEX_2X = 2
# The xWRLx432 states its sample rate as a divider of this.
_LOW_POWER_CLOCK_KHZ = 100_000.0
_MAX_ARGUMENT = 1e9
_MAX_FILE_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class Antennas:
    """One bit for each antenna in use. The default is the demo's usual 2 × 4."""

    receive_mask: int = 0b1111
    transmit_mask: int = 0b0101

    @property
    def virtual(self) -> int:
        return self.receive_mask.bit_count() * self.transmit_mask.bit_count()


@dataclass(frozen=True, slots=True)
class Subframe:
    """How the profiles of one subframe were made. An ordinary frame is subframe 0."""

    antennas: Antennas
    fft_bins: int
    span_m: float
    bias_m: float
    #: Whether the chip samples so fast that the upper half of the bins is negative frequencies.
    image_band: bool = False


@dataclass(frozen=True, slots=True)
class Capture:
    """How the raw samples on the LVDS lanes were made."""

    waveform: Waveform
    #: Chirps in one loop. They usually differ in their transmitter.
    transmitters: int
    adc_bits: int
    #: What the .cfg suggests, which need not be what the recording tool did.
    lanes: int
    q_first: bool


def read(path: Path) -> str:
    """The checked text of a .cfg file, for the decoder's option `cfg`."""
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"{path}: over 1 MB, too large for a radar .cfg")
    # Comments may be in any encoding; commands are ASCII.
    text = path.read_text(encoding="utf-8", errors="replace")
    try:
        subframes(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return text


def commands(text: str) -> list[str]:
    """The lines to send to the command port, in order and without line ends."""
    subframes(text)
    given = _arguments(text)
    # guiMonitor gained a leading subframe number after the xWR14xx, so count from the end.
    place, words = (
        (1, "second argument") if given["chirpComnCfg"] else (-5, "fifth argument from the end")
    )
    streams = any(arguments[2] for arguments in given["lvdsStreamCfg"])
    if not streams and not any(arguments[place] for arguments in given["guiMonitor"]):
        raise InputError(
            f"the radar .cfg leaves the range profile off; set the {words} of guiMonitor to 1, or "
            "for a DCA1000 add: lvdsStreamCfg -1 0 1 0"
        )
    return [" ".join(words) for _, words in _lines(text)]


def subframes(text: str) -> dict[int, Subframe]:
    """The subframes that the text sets up, by number."""
    given = _arguments(text)
    bias_m = (given["compRangeBiasAndRxChanPhase"] or [[0.0]])[-1][0]
    if given["chirpComnCfg"] and given["chirpTimingCfg"]:
        common, timing = given["chirpComnCfg"][-1], given["chirpTimingCfg"][-1]
        rate_ksps = _LOW_POWER_CLOCK_KHZ / common[0] if common[0] else 0.0
        span_m, bins = _range_axis(
            timing[3], common[3], rate_ksps, "chirpComnCfg and chirpTimingCfg"
        )
        # Its samples are real, so only the lower half of the bins is sent.
        return {0: Subframe(Antennas(), bins // 2, span_m / 2, bias_m)}
    if not given["profileCfg"]:
        raise InputError(
            "the radar .cfg has no profileCfg line, nor chirpComnCfg and chirpTimingCfg"
        )
    profiles = {arguments[0]: arguments for arguments in given["profileCfg"]}
    channels = given["channelCfg"]
    enabled = Antennas(int(channels[-1][0]), int(channels[-1][1])) if channels else Antennas()
    image_band = any(arguments[1] == _COMPLEX_2X for arguments in given["adcCfg"])

    chirp_ranges = {0: (0.0, math.inf)}
    for first, last, *_ in given["frameCfg"]:
        chirp_ranges[0] = (first, last)
    for number, _, first, count, *_ in given["subFrameCfg"]:
        chirp_ranges[int(number)] = (first, first + count - 1)

    result = {}
    for number, (first, last) in chirp_ranges.items():
        chirps = [chirp for chirp in given["chirpCfg"] if chirp[0] <= last and chirp[1] >= first]
        profile_id = chirps[0][2] if chirps else next(iter(profiles))
        if profile_id not in profiles:
            raise InputError(f"the radar .cfg has no profileCfg {profile_id:g} for its chirpCfg")
        # A transmitter that is enabled but that no chirp uses adds no virtual antennas.
        used_mask = 0
        for chirp in chirps:
            used_mask |= int(chirp[7])
        antennas = Antennas(enabled.receive_mask, used_mask or enabled.transmit_mask)
        if not antennas.virtual:
            raise InputError(
                "channelCfg in the radar .cfg must enable a receiver and a transmitter"
            )
        profile = profiles[profile_id]
        span_m, bins = _range_axis(profile[7], profile[9], profile[10], _PROFILE_ARGUMENTS)
        result[number] = Subframe(antennas, bins, span_m, bias_m, image_band)
    return result


def capture(text: str) -> Capture:
    """What a capture card receives from a radar that was set up with this text."""
    antennas, given = next(iter(subframes(text).values())).antennas, _arguments(text)
    if not given["profileCfg"]:
        raise InputError("raw samples of the xWRLx432 are not read; use its profiles, ti-mmwave")
    if given["subFrameCfg"]:
        raise InputError("raw samples in subframes are not read; use frameCfg")
    if not given["frameCfg"] or len(given["frameCfg"][-1]) < 5:
        raise InputError("the radar .cfg needs frameCfg, with its loops and period in milliseconds")
    if any((header and data) or data > 1 for _, header, data, *_ in given["lvdsStreamCfg"]):
        raise InputError("only ADC samples without headers are read: lvdsStreamCfg -1 0 1 0")
    first, last, loops, _, period_ms = given["frameCfg"][-1][:5]
    used = {chirp[2] for chirp in given["chirpCfg"] if chirp[0] <= last and chirp[1] >= first}
    if len(used) > 1:
        raise InputError("raw samples are read only where all chirps use one profileCfg")
    if not (0 <= first <= last and loops >= 1 and period_ms > 0):
        raise InputError("frameCfg in the radar .cfg needs chirps, loops and a period")
    profile = next(each for each in given["profileCfg"][::-1] if not used or each[0] in used)
    _, start_ghz, idle_us, adc_start_us, ramp_us, _, _, slope_mhz_per_us, _, samples, rate_ksps = (
        profile[:11]
    )
    bits_code, format_code = (given["adcCfg"] or [[2, 1]])[-1][:2]
    if bits_code not in (0, 1, 2):
        raise InputError("adcCfg in the radar .cfg must start with 0, 1 or 2")
    sampled_us, transmitters = 1e3 * samples / rate_ksps, int(last - first) + 1
    waveform = Waveform(
        carrier_hz=1e9 * start_ghz + 1e6 * slope_mhz_per_us * (adc_start_us + sampled_us / 2),
        bandwidth_hz=1e6 * abs(slope_mhz_per_us) * sampled_us,
        sample_rate_hz=1e3 * rate_ksps,
        samples_per_chirp=int(samples),
        chirps=int(loops),
        chirp_interval_s=1e-6 * (idle_us + ramp_us) * transmitters,
        frame_interval_s=1e-3 * period_ms,
        iq=format_code in (1, _COMPLEX_2X),
        receivers=antennas.receive_mask.bit_count(),
    )
    # As with guiMonitor, the xWR14xx's has no subframe number. Only that family interleaves.
    buffer = (given["adcbufCfg"] or [[-1, 0, 0, 1, 1]])[-1]
    four_lanes = len(buffer) == 4 or not buffer[-2] or _FOUR_LANE_PLATFORM.search(text)
    return Capture(
        waveform, transmitters, 12 + 2 * int(bits_code), 4 if four_lanes else 2, bool(buffer[-3])
    )


def _range_axis(
    slope_mhz_per_us: float, samples: float, rate_ksps: float, source: str
) -> tuple[float, int]:
    """The range at the sample rate's beat frequency, and the length of the chip's FFT."""
    if abs(slope_mhz_per_us) < 1e-3 or samples < 2 or rate_ksps < 1:
        raise InputError(
            f"the radar .cfg needs a slope, a number of samples and a sample rate in {source}"
        )
    span_m = _LIGHT_MPS * rate_ksps * 1e3 / (2 * abs(slope_mhz_per_us) * 1e12)
    return span_m, 2 ** math.ceil(math.log2(samples))


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    for line_number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        if words := _COMMENT.split(line)[0].split():
            if not all(word.isascii() and word.isprintable() for word in words):
                raise InputError(f"line {line_number} of the radar .cfg is not plain ASCII text")
            yield line_number, words


def _arguments(text: str) -> dict[str, list[list[float]]]:
    given = defaultdict(list)
    for line_number, (command, *words) in _lines(text):
        if command in _ARGUMENT_COUNTS:
            try:
                numbers = [float(word) for word in words]
            except ValueError:
                numbers = []
            count = _ARGUMENT_COUNTS[command]
            if len(numbers) < count or not all(abs(number) < _MAX_ARGUMENT for number in numbers):
                raise InputError(
                    f"line {line_number} of the radar .cfg: {command} takes {count} or more "
                    f"numbers, not {' '.join(words)!r}"
                )
            given[command].append(numbers)
    return given
