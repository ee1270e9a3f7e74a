"""The .cfg file of TI's mmWave demo: the commands to send, and what they mean for the profiles."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nextlook.firmware_iface.errors import InputError

_LIGHT_MPS = 299_792_458.0
_COMMENT = re.compile(r"%|#|//")
# The commands that are read here, and the fewest arguments that each has in any SDK.
_ARGUMENT_COUNTS = {
    "channelCfg": 2,
    "chirpCfg": 8,
    "compRangeBiasAndRxChanPhase": 1,
    "frameCfg": 2,
    "guiMonitor": 6,
    "profileCfg": 11,
    "subFrameCfg": 4,
}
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
    # guiMonitor gained a leading subframe number after the xWR14xx, so count from the end.
    if not any(arguments[-5] for arguments in _arguments(text)["guiMonitor"]):
        raise InputError(
            "the radar .cfg leaves the range profile off; set the fifth argument from the end of "
            "guiMonitor to 1"
        )
    return [" ".join(words) for _, words in _lines(text)]


def subframes(text: str) -> dict[int, Subframe]:
    """The subframes that the text sets up, by number."""
    given = _arguments(text)
    if not given["profileCfg"]:
        raise InputError("the radar .cfg has no profileCfg line")
    profiles = {arguments[0]: arguments for arguments in given["profileCfg"]}
    channels = given["channelCfg"]
    enabled = Antennas(int(channels[-1][0]), int(channels[-1][1])) if channels else Antennas()
    bias_m = (given["compRangeBiasAndRxChanPhase"] or [[0.0]])[-1][0]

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
        result[number] = _subframe(profiles[profile_id], antennas, bias_m)
    return result


def _subframe(profile: list[float], antennas: Antennas, bias_m: float) -> Subframe:
    slope_mhz_per_us, samples, rate_ksps = abs(profile[7]), profile[9], profile[10]
    if slope_mhz_per_us < 1e-3 or samples < 2 or rate_ksps < 1:
        raise InputError(
            "profileCfg in the radar .cfg needs a slope, a number of samples and a sample rate "
            "as arguments 8, 10 and 11"
        )
    span_m = _LIGHT_MPS * rate_ksps * 1e3 / (2 * slope_mhz_per_us * 1e12)
    return Subframe(antennas, 2 ** math.ceil(math.log2(samples)), span_m, bias_m)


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
