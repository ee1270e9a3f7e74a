"""Each input's bytes as samples on one timeline, and how each input is doing."""

from dataclasses import dataclass

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.errors import blaming
from nextlook.firmware_iface.events import Event, Gap, Received, Reopened
from nextlook.firmware_iface.samples import Attitude, ClockMark, Position, RadarFrame, Sample
from nextlook.onboard.config import Config, Input
from nextlook.onboard.core.clock import Timeline

#: Frame intervals without a frame before that is reported.
SILENT_FRAMES = 2.5
# A pose device that speaks once a second may have one message damaged.
_MIN_GARBLED_S = 2.0


@dataclass(slots=True)
class Traffic:
    """One input's counts since launch."""

    received_bytes: int = 0
    samples: int = 0
    breaks: int = 0
    unplugged: bool = False
    heard_s: float = 0.0
    #: The time, the bytes received and the bytes of noise, all as of the latest sample.
    decoded: tuple[float, int, int] = (0.0, 0, 0)


class Intake:
    """Times count from the first event."""

    def __init__(self, config: Config) -> None:
        self._inputs = config.inputs
        self.decoders = {}
        for name, source in config.inputs.items():
            with blaming(f"inputs.{name}"):
                self.decoders[name] = make_decoder(source.decoder, source.options)
        self.traffic = {name: Traffic() for name in config.inputs}
        self.origin_s: float | None = None
        self.now_s = 0.0
        #: How long nothing but noise must come for a line to count as garbled.
        self.garbled_s = max(SILENT_FRAMES * config.radar.frame_interval_s, _MIN_GARBLED_S)
        # A frame is stamped in the middle of its burst, and cannot leave before the end.
        self._frame_delay_s = config.radar.burst_s / 2
        self.timeline = Timeline()

    def take(self, event: Event) -> list[tuple[Input, float, Sample]]:
        """The samples that this event completes, each with its input and capture time."""
        if self.origin_s is None:
            self.origin_s = event.time_s
        self.now_s = now_s = event.time_s - self.origin_s
        if isinstance(event, Received):
            traffic, decoder = self.traffic[event.port], self.decoders[event.port]
            traffic.received_bytes += len(event.data)
            traffic.heard_s = now_s
            samples = decoder.feed(event.data)
        elif isinstance(event, Gap):
            traffic, decoder = self.traffic[event.port], self.decoders[event.port]
            traffic.breaks += 1
            traffic.unplugged |= event.cause == "disconnected"
            samples = decoder.finish()
        else:
            if isinstance(event, Reopened):
                self.traffic[event.port].unplugged = False
            return []
        if not samples:
            return []
        traffic.samples += len(samples)
        traffic.decoded = now_s, traffic.received_bytes, decoder.skipped_bytes
        return self._timed(event.port, samples)

    def trouble(self, port: str) -> str | None:
        """`unplugged`, or `garbled` while bytes keep coming and most of them are noise."""
        traffic = self.traffic[port]
        if traffic.unplugged:
            return "unplugged"
        decoded_s, received_bytes, noise_bytes = traffic.decoded
        if not traffic.heard_s > self.now_s - self.garbled_s >= decoded_s - self._frame_delay_s:
            return None
        noise_bytes = self.decoders[port].skipped_bytes - noise_bytes
        typed = self._inputs[port].decoder == "operator"
        noisy = 2 * noise_bytes > traffic.received_bytes - received_bytes
        return "garbled" if noisy and not typed else None

    def renew_decoder(self, port: str) -> None:
        self.decoders[port] = make_decoder(self._inputs[port].decoder, self._inputs[port].options)

    def _timed(self, port: str, samples: list[Sample]) -> list[tuple[Input, float, Sample]]:
        timeline, now_s, source = self.timeline, self.now_s, self._inputs[port]
        first, last = samples[0], samples[-1]
        # Nearly every read is one pose, whose fix and attitude share a stamp.
        pose = type(first) is Position and type(last) is Attitude and len(samples) == 2
        if pose and first.time_s is not None and first.time_s == last.time_s:
            time_s = timeline.observe(port, "Position", first.time_s, now_s)
            return [(source, time_s, first), (source, time_s, last)]
        # Samples that came bunched are all placed by the newest of them, so it is observed first.
        stamp_s = None
        for sample in samples:
            if sample.time_s is not None and sample.time_s != stamp_s:
                sent_s = stamp_s = sample.time_s
                if isinstance(sample, RadarFrame):
                    sent_s += self._frame_delay_s
                timeline.observe(port, type(sample).__name__, sent_s, now_s)
        timed = []
        for sample in samples:
            time_s = now_s - self._frame_delay_s if isinstance(sample, RadarFrame) else now_s
            if (
                sample.time_s is not None
                and (host_s := timeline.host_s(port, sample.time_s)) < time_s
            ):
                time_s = host_s
            if type(sample) is ClockMark and sample.utc_s is not None:
                timeline.tell_utc(time_s, sample.utc_s)
            timed.append((source, time_s, sample))
        return timed
