"""Raw samples from TI's DCA1000 capture card: the file adc_data.bin, or its UDP packets."""

import dataclasses
import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.devices import options, ti_cfg
from nextlook.firmware_iface.devices.adc import Cutter, Waveform, sign_extended
from nextlook.firmware_iface.devices.dca1000_packets import (
    HEADER_BYTES,
    SNIFF_BYTES,
    Reassembler,
    Unfinished,
    header_at,
    payload_bytes,
)
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.framing import MAX_BODY_BYTES
from nextlook.firmware_iface.packing import Packing
from nextlook.firmware_iface.samples import IfFrame, Sample

_LAYOUTS = ("2-lane", "4-lane", "interleaved", "non-interleaved")
_CARD_LANES = 4
# Chirps that lost packets are blanked. With more gone than this, Doppler is too blurred to use.
_MAX_LOST_SHARE = 0.25
_JUDGED_CHIRPS = 8
# A wrong layout splits each echo into several, which raises the sum of the spectrum's magnitudes
# by a third or more. In noise alone, layouts differ by a few hundredths.
_CLEARLY_SHARPER = 0.92
# How far the nearest bins must lean to the wrong side, in decibels over each bin's number, before
# I and Q are swapped: little where the .cfg says Q first, which mmWave Studio disregards.
_LEAN_DB = {True: 0.3, False: 6.0}

logger = logging.getLogger(__name__)


class Dca1000Decoder(Decoder):
    """`cfg` is the text of the radar's .cfg. Without it, options give the frame's size.

    Neither a recording nor a .cfg states the order of the words for certain. What no option fixes
    is therefore settled on the first frame, by which reading gives a radar's spectrum.
    """

    def __init__(
        self,
        *,
        cfg: str | None = None,
        chirps: int | None = None,
        samples_per_chirp: int | None = None,
        channels: int | None = None,
        transmitters: int | None = None,
        layout: str | None = None,
        components: str | None = None,
        packets: bool | None = None,
    ) -> None:
        if cfg is not None:
            given = ti_cfg.capture(options.text("cfg", cfg))
        elif chirps is None or samples_per_chirp is None:
            raise InputError(
                "dca1000 needs the radar's .cfg, or options chirps and samples_per_chirp"
            )
        else:
            given = ti_cfg.Capture(Waveform(iq=True, receivers=4), 1, 16, 2, q_first=False)
        self.waveform = waveform = given.waveform
        if chirps is not None:
            waveform["chirps"] = options.whole("chirps", chirps, 1, MAX_BODY_BYTES)
        if samples_per_chirp is not None:
            waveform["samples_per_chirp"] = options.whole(
                "samples_per_chirp", samples_per_chirp, 2, MAX_BODY_BYTES
            )
        if channels is not None:
            waveform["receivers"] = options.whole("channels", channels, 1, _CARD_LANES)
        if transmitters is not None:
            given = dataclasses.replace(
                given, transmitters=options.whole("transmitters", transmitters, 1, 64)
            )
        if components is not None:
            components = options.choice("components", components, ("real", "iq", "qi"))
            waveform["iq"] = components != "real"
            given = dataclasses.replace(given, q_first=components == "qi")
        self._given, self._knows_order = given, components is not None
        self._knows_layout = layout is not None
        self._layout = options.choice("layout", layout or f"{given.lanes}-lane", _LAYOUTS)
        self._packets = packets if packets is None else options.flag("packets", packets)
        if self._packing(self._layout) is None:
            raise InputError("two lanes need an even number of samples in a chirp")
        if self.frame_bytes > MAX_BODY_BYTES:
            raise InputError(f"a frame would be {self.frame_bytes:,} bytes; the limit is 16 MB")
        self._start = bytearray()
        self._source: Cutter | Reassembler | None = None
        self._settled: Packing | None = None
        self._offset_binary = False
        self._frames = self._dropped_bytes = 0

    @property
    def frame_bytes(self) -> int:
        packing = self._packing(self._layout)
        assert packing is not None
        return 2 * packing.words * self.waveform["chirps"]

    @property
    def lanes(self) -> int:
        return _CARD_LANES if self._layout == "4-lane" else 2

    def feed(self, data: bytes) -> list[Sample]:
        if self._source is None:
            if self._start or len(data) < SNIFF_BYTES:
                self._start += data
                if len(self._start) < SNIFF_BYTES:
                    return []
                data, self._start = bytes(self._start), bytearray()
            self._begin(bytearray(data[:SNIFF_BYTES]))
        assert self._source is not None
        if isinstance(self._source, Reassembler):
            return self._mended(self._source.feed(data))
        frames: list[Sample] = []
        for piece in self._source.feed(data):
            frames.append(self._frame(self._frames, piece))
            self._frames += 1
        return frames

    def finish(self) -> list[Sample]:
        frames = []
        if self._source is None and self._start:
            self._begin(self._start)
            frames, self._start = self.feed(bytes(self._start)), bytearray()
        if isinstance(self._source, Reassembler):
            return frames + self._mended(self._source.finish())
        self.skipped_bytes += self._source.drop() if self._source else 0
        return frames

    def _begin(self, start: bytearray) -> None:
        """Tell packets from a file, and spare lanes from used ones. Both change a frame's size."""
        size = payload_bytes(start, 0)
        sequence, count = header_at(start, 0)
        if self._packets is None:
            self._packets = bool(
                size and sequence and (count == (sequence - 1) * size or size > 1000)
            )
        start = start[HEADER_BYTES : HEADER_BYTES + (size or 0)] if self._packets else start
        lanes = np.frombuffer(start, "<i2", len(start) // 8 * _CARD_LANES).reshape(-1, _CARD_LANES)
        used, receivers = np.count_nonzero(lanes.any(axis=0)), self.waveform["receivers"]
        if used and receivers < _CARD_LANES and not self._knows_layout:
            self._knows_layout = used == receivers
            if used == receivers or self._packing("2-lane"):
                self._layout = "4-lane" if used == receivers else "2-lane"
        self._source = (Reassembler if self._packets else Cutter)(self.frame_bytes)

    def _mended(self, found: list[tuple[int, Unfinished]]) -> list[Sample]:
        """A chirp with a hole would smear every echo in range, so it is blanked whole."""
        assert isinstance(self._source, Reassembler)
        frames: list[Sample] = []
        chirps = self.waveform["chirps"]
        chirp_bytes = self.frame_bytes // chirps
        for index, unfinished in found:
            holes, lost = unfinished.holes(), np.zeros(chirps, bool)
            for start, stop in holes:
                lost[start // chirp_bytes : -(-stop // chirp_bytes)] = True
            if np.count_nonzero(lost) > _MAX_LOST_SHARE * chirps:
                lost[:] = True
            else:
                frames.append(self._frame(index, unfinished.data, lost if holes else None))
            missing = sum(stop - start for start, stop in holes)
            self._dropped_bytes += int(np.count_nonzero(lost)) * chirp_bytes - missing
        self.skipped_bytes = self._source.skipped_bytes + self._dropped_bytes
        return frames

    def _frame(
        self, index: int, data: bytes | bytearray, lost: NDArray[np.bool_] | None = None
    ) -> IfFrame:
        words = np.frombuffer(data, "<i2").reshape(self.waveform["chirps"], -1)
        whole = words if lost is None else words[~lost]
        if self._settled is None:
            # The TSW1400, TI's older capture board, puts zero at the middle of the scale.
            judged = whole[:_JUDGED_CHIRPS].astype(int)
            self._offset_binary = bool(np.mean(np.abs(judged) > 3 * 2**13) > 0.6)
            self._settled = self._settle(self._signed(whole[:_JUDGED_CHIRPS]))
        words = self._signed(words)
        if lost is not None:
            words[lost] = 0
        return IfFrame(sequence=index, samples=words, packing=self._settled)

    def _signed(self, words: NDArray[Any]) -> NDArray[Any]:
        if self._offset_binary:
            return np.asarray(words ^ np.int16(-(2**15)))
        return sign_extended(words, self._given.adc_bits)

    def _packing(self, layout: str) -> Packing | None:
        """The orders in TI's application report SWRA581."""
        iq, count = self.waveform["iq"], self.waveform["samples_per_chirp"]
        samples, receivers = ("sample", count), ("receiver", self.waveform["receivers"])
        parts = (("part", 2),) if iq else ()
        if layout == "2-lane" and iq and count % 2:
            return None
        axes = {
            "2-lane": (receivers, ("sample", count // 2), *parts, ("sample", 2))
            if iq
            else (receivers, samples),
            "4-lane": (samples, *parts, ("receiver", _CARD_LANES)),
            "interleaved": (samples, receivers, *parts),
            "non-interleaved": (receivers, samples, *parts),
        }[layout]
        return Packing((("transmitter", self._given.transmitters), *axes), self._given.q_first)

    def _settle(self, words: NDArray[Any]) -> Packing:
        readings = {}
        for layout in [self._layout] if self._knows_layout else _LAYOUTS:
            if (packing := self._packing(layout)) and packing.words == words.shape[1]:
                cube = packing.unpack(words)
                readings[layout] = packing, np.abs(np.fft.fft(cube * np.hanning(cube.shape[-1])))
        sharpest = min(readings, key=lambda layout: float(readings[layout][1].sum()))
        if readings[sharpest][1].sum() < _CLEARLY_SHARPER * readings[self._layout][1].sum():
            self._layout = sharpest
        packing, magnitudes = readings[self._layout]
        if (
            self.waveform["iq"]
            and not self._knows_order
            and _lean_db(magnitudes) < -_LEAN_DB[packing.q_first]
        ):
            packing = dataclasses.replace(packing, q_first=not packing.q_first)
        components = ("qi" if packing.q_first else "iq") if self.waveform["iq"] else "real"
        logger.info(
            'dca1000: reading with layout = "%s" and components = "%s"', self._layout, components
        )
        return packing


def _lean_db(magnitudes: NDArray[Any]) -> float:
    """Positive if near echoes and leakage lie at positive frequencies, as they must."""
    power = np.square(magnitudes).reshape(-1, magnitudes.shape[-1]).mean(axis=0)
    level_db = 10 * np.log10(np.maximum(power, 4 * np.median(power) + 1e-9))
    bins = np.arange(1, len(power) // 2)
    return float(((level_db[bins] - level_db[-bins]) / bins).sum())
