"""Turns a fast radar's raw frames into profiles before the log and the pipeline see them."""

import dataclasses
from collections import Counter

from nextlook.firmware_iface import native
from nextlook.firmware_iface.decoder import Decoder, make_decoder
from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.firmware_iface.events import Event, Gap, Received
from nextlook.firmware_iface.framing import Deframer, Message
from nextlook.firmware_iface.recordings import RAW_DECODERS
from nextlook.firmware_iface.samples import IfFrame, Sample
from nextlook.onboard.config import Config
from nextlook.onboard.dsp.front_end import is_clipped
from nextlook.onboard.tracking.scan import Search
from nextlook.onboard.tracking.sifting import sifted, uncalibrated_scanner

# Of a read that holds only noise, this much is passed on, so that a garbled line is still named.
_NOISE_BYTES = 16


class Sifter:
    """With `log.frames = "profiles"`, the raw radar becomes one that sends native profiles.

    `config` describes that radar. Since the pipeline is given exactly what is logged, replay stays
    exact. With any other setting, every event passes through as it is.
    """

    def __init__(self, config: Config) -> None:
        inputs = dict(config.inputs)
        sifts = config.log.frames == "profiles"
        if sifts and not config.radar.coherent:
            raise InputError(
                'log.frames = "profiles" is for radars whose chirps are fast enough for Doppler'
            )
        self._sources: dict[str, Decoder | Deframer] = {}
        for name, source in config.inputs.items() if sifts else ():
            if source.decoder == "native":
                self._sources[name] = Deframer(native.SYNC, live=True)
            elif source.decoder in RAW_DECODERS:
                with blaming(f"inputs.{name}"):
                    self._sources[name] = make_decoder(source.decoder, source.options)
                inputs[name] = dataclasses.replace(
                    source, decoder="native", options={}, command_port=None, card_port=None
                )
        self.config = dataclasses.replace(config, inputs=inputs) if sifts else config
        self._scanner = uncalibrated_scanner(config)
        self._offset_m = config.calibration.range_offset_m
        self._received_bytes = Counter[str]()

    def reduce(self, event: Event, search: Search) -> Event | None:
        """What to log and handle in the event's place. `search` is the tracker's latest."""
        if not isinstance(event, Received | Gap):
            return event
        source = self._sources.get(event.port)
        if source is None:
            return event
        if isinstance(event, Gap):
            source.finish()
            return event
        self._received_bytes[event.port] += len(event.data)
        noise_bytes, parts = source.skipped_bytes, []
        for each in source.feed(event.data):
            if not isinstance(each, dict):
                parts.append(self._encoded(each, search, event.late))
            elif each.get("type") == "if":
                parts += [
                    self._encoded(frame, search, event.late)
                    for frame in native.samples_of(each) or ()
                ]
            else:
                parts.append(native.encode(each))
        data = b"".join(parts) or bytes(min(source.skipped_bytes - noise_bytes, _NOISE_BYTES))
        return dataclasses.replace(event, data=data) if data else None

    def amend(self, health: Message) -> None:
        """Count the bytes that the radar sent, not those that were made of them."""
        for name, source in self._sources.items():
            health["inputs"][name]["received_bytes"] = self._received_bytes[name]
            health["inputs"][name]["noise_bytes"] = source.skipped_bytes

    def _encoded(self, frame: Sample, search: Search, late: bool) -> bytes:
        assert isinstance(frame, IfFrame)
        fits = frame.samples_per_chirp == self.config.radar.samples_per_chirp
        if late or not fits or is_clipped(frame):
            # One chirp is enough for the pipeline to say what is wrong with the frame.
            return native.encode_frame(
                dataclasses.replace(frame, samples=frame.samples[len(frame.samples) // 2, None])
            )
        around_m = search.around_m and (search.around_m[0] - self._offset_m, search.around_m[1])
        return native.encode_frame(
            sifted(frame, self._scanner.scan(frame, search.rate_mps, around_m, search.length_m))
        )
