"""What a bad wire does to the bytes on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nextlook.firmware_iface.links import BITS_PER_BYTE
from nextlook.trainer.world.faults import KILLS, Fault


class Burst(NamedTuple):
    """Bytes that one device starts to send at `time_s`."""

    time_s: float
    port: str
    data: bytes


class LineFaults:
    def __init__(self, faults: Sequence[Fault], seed: int) -> None:
        self._faults = faults
        self._rng = np.random.default_rng([seed, 1])
        self._last_sent: dict[str, bytes] = {}

    def spoil(self, bursts: list[Burst]) -> list[Burst]:
        spoilt = []
        for time_s, port, sent in bursts:
            data = sent
            for fault in self._faults:
                if fault.holds(time_s) and (fault.port == port or fault.kind in KILLS):
                    data = data and self._apply(fault, data, self._last_sent.get(port, data))
            if data is sent:
                self._last_sent[port] = sent
            if data:
                spoilt.append(Burst(time_s, port, data))
        return spoilt

    def _apply(self, fault: Fault, data: bytes, earlier: bytes) -> bytes:
        rng = self._rng
        match fault.kind:
            case "bit_errors":
                bits = rng.integers(0, 8 * len(data), rng.binomial(8 * len(data), fault.size))
                octets = np.frombuffer(data, np.uint8).copy()
                octets[bits // 8] ^= (1 << bits % 8).astype(np.uint8)
                return octets.tobytes()
            case "garbage":
                # Half fall between messages, which must then all survive.
                at = int(rng.integers(len(data))) if rng.random() < 0.5 else 0
                return data[:at] + rng.bytes(round(fault.size)) + data[at:]
            case "lost":
                return b"" if rng.random() < fault.size else data
            case "repeated":
                return 2 * data
            case "stale":
                return bytes(bytearray(earlier))
            case "wrong_baud":
                return _misread(data, fault.size)
            case "silent" | "unplug" | "reboot" | "sigterm" | "sigkill":
                return b""
        return data


def _misread(data: bytes, ratio: float) -> bytes:
    """The line's levels, start and stop bits included, sampled at `ratio` times their rate."""
    bits = np.unpackbits(np.frombuffer(data, np.uint8)[:, None], axis=1, bitorder="little")
    levels = np.pad(bits, ((0, 0), (1, 1)), constant_values=(0, 1)).ravel()
    # A receiver delivers no more bytes than its own rate allows, nor than there are edges for.
    words = min(int(len(data) * ratio), len(data))
    starts = np.linspace(0, len(levels) - BITS_PER_BYTE / ratio, words, endpoint=False)
    sampled = levels[(starts[:, None] + (np.arange(8) + 1.5) / ratio).astype(np.int32)]
    return np.packbits(sampled, axis=1, bitorder="little").tobytes()
