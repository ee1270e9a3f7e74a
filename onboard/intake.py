"""Each input's bytes as samples on one timeline."""

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.errors import blaming
from nextlook.firmware_iface.events import Event, Received, Tick
from nextlook.firmware_iface.samples import RadarFrame, Sample
from nextlook.onboard.clock import Timeline
from nextlook.onboard.config import Config, Input


class Intake:
    """Times count from the first event."""

    def __init__(self, config: Config) -> None:
        self.decoders = {}
        for name, source in config.inputs.items():
            with blaming(f"inputs.{name}"):
                self.decoders[name] = make_decoder(source.decoder, source.options)
        self.now_s = 0.0
        self._inputs = config.inputs
        # A frame is stamped in the middle of its burst, and cannot leave before the end.
        self._frame_delay_s = config.radar.burst_s / 2
        self._timeline = Timeline()
        self._start_s: float | None = None

    def take(self, event: Event) -> list[tuple[Input, float, Sample]]:
        """The samples that this event completes, each with its input and capture time."""
        if self._start_s is None:
            self._start_s = event.time_s
        self.now_s = event.time_s - self._start_s
        if isinstance(event, Tick):
            return []
        decoder = self.decoders[event.port]
        samples = decoder.feed(event.data) if isinstance(event, Received) else decoder.finish()
        # Samples that came bunched are all placed by the newest of them, so it is observed first.
        for sample in samples:
            if sample.time_s is not None:
                sent_s = sample.time_s + self._delay_s(sample)
                self._timeline.observe(event.port, type(sample), sent_s, self.now_s)
        source = self._inputs[event.port]
        return [(source, self._capture_s(event.port, sample), sample) for sample in samples]

    def _delay_s(self, sample: Sample) -> float:
        return self._frame_delay_s if isinstance(sample, RadarFrame) else 0.0

    def _capture_s(self, port: str, sample: Sample) -> float:
        latest_s = self.now_s - self._delay_s(sample)
        if sample.time_s is None:
            return latest_s
        return min(latest_s, self._timeline.host_s(port, sample.time_s))
