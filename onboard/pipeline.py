"""Events in, advice out, with no I/O: the same code in flight, in replay and on the bench."""

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.errors import blaming
from nextlook.firmware_iface.events import Event, Gap, Received
from nextlook.firmware_iface.samples import ClockMark, Command, IfFrame, Profile, RadarFrame, Sample
from nextlook.onboard.adviser import BLANK_ADVICE, Advice, Adviser
from nextlook.onboard.clock import Timeline
from nextlook.onboard.config import Config
from nextlook.onboard.model import Model

# Frame intervals without a frame before that is reported, and between such reports.
_SILENT_FRAMES = 2.5
_MIN_SILENCE_S = 1.0


class Pipeline:
    def __init__(self, config: Config, model: Model | None) -> None:
        self.decoders = {}
        for name, settings in config.inputs.items():
            with blaming(f"inputs.{name}"):
                self.decoders[name] = make_decoder(settings.decoder, settings.options)
        self.adviser = Adviser(config, model)
        self._config = config
        self._timeline = Timeline()
        self._start_s: float | None = None
        self._silent_at_s = self._silence_s()

    def handle(self, event: Event) -> list[Advice]:
        """Times in the advice count from the first event."""
        if self._start_s is None:
            self._start_s = event.time_s
        now_s = event.time_s - self._start_s
        if isinstance(event, Received):
            return self._route(event.port, self.decoders[event.port].feed(event.data), now_s)
        if isinstance(event, Gap):
            return self._route(event.port, self.decoders[event.port].finish(), now_s)
        if now_s >= self._silent_at_s:
            self._silent_at_s = now_s + self._silence_s()
            return [BLANK_ADVICE | {"time_s": round(now_s, 3), "status": "radar_silent"}]
        return []

    def _route(self, port: str, samples: list[Sample], arrival_s: float) -> list[Advice]:
        source, advice = self._config.inputs[port], []
        # A frame is stamped in the middle of its burst, and cannot leave before the end.
        delays_s = [
            self._config.radar.burst_s / 2 * isinstance(each, RadarFrame) for each in samples
        ]
        # Samples that came bunched are placed by the newest of them.
        for sample, delay_s in zip(samples, delays_s, strict=True):
            if sample.time_s is not None:
                self._timeline.observe(port, sample.time_s + delay_s, arrival_s)
        for sample, delay_s in zip(samples, delays_s, strict=True):
            time_s = arrival_s - delay_s
            if sample.time_s is not None:
                time_s = min(time_s, self._timeline.host_s(port, sample.time_s))
            if isinstance(sample, IfFrame | Profile):
                advice.append(self.adviser.advise(sample, time_s))
                self._silent_at_s = arrival_s + self._silence_s(advice[-1]["skip_frames"] or 0)
            elif isinstance(sample, Command):
                self.adviser.obey(sample)
            elif not isinstance(sample, ClockMark):
                self.adviser.navigation.add(source, time_s, sample)
        return advice

    def _silence_s(self, skipped_frames: int = 0) -> float:
        frames = _SILENT_FRAMES + skipped_frames
        return max(frames * self._config.radar.frame_interval_s, _MIN_SILENCE_S)
