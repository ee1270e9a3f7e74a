"""Reads every input as the loop would, and judges what came."""

import dataclasses
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator

from nextlook.firmware_iface.events import Received, Tick
from nextlook.firmware_iface.samples import Frame, IfFrame, Position, Profile, Sample
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.status import Status
from nextlook.onboard.config import Config
from nextlook.onboard.core.adviser import Adviser
from nextlook.onboard.core.senses import Senses
from nextlook.onboard.recognition.model import Model
from nextlook.onboard.runtime.doctor.finding import Finding
from nextlook.onboard.runtime.doctor.lines import judge_capacity, judge_traffic
from nextlook.onboard.runtime.event_sources import live_events, patience_s
from nextlook.onboard.runtime.wiring import Wiring
from nextlook.onboard.tracking.height import implausible_height
from nextlook.onboard.tracking.poses import Motion
from nextlook.onboard.tracking.scan import Scanner

# The detector raises a false alarm in far fewer frames of noise than this.
_MIN_ECHO_SHARE = 0.2


class Listener:
    """It asks an autopilot for its streams, but gives no advice and points no gimbal."""

    def __init__(self, config: Config, model: Model | None) -> None:
        self._config = config
        self._adviser = Adviser(config, model)
        self._senses = Senses(config, self._adviser.navigation)
        self._scanner = Scanner(config, None)
        #: The radar's latest known motion.
        self.own: Motion | None = None
        if config.own.lat_deg is not None:
            self.own = self._senses.navigation.own(0.0)
        self._kinds: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._frames: dict[str, tuple[float, Frame, Advice]] = {}
        self._searched = self._echoed = 0

    def listen(self, seconds: float) -> Iterator[Finding]:
        config, intake = self._config, self._senses.intake
        with Wiring() as wiring:
            outputs = wiring.connect(dataclasses.replace(config, outputs={}), intake.decoders)
            late_s = patience_s(config.radar.frame_interval_s)
            for event in live_events(wiring.inbox, threading.Event(), late_s):
                for time_s, sample in self._senses.take(event):
                    if isinstance(event, Received):
                        self._note(event, time_s, sample)
                if isinstance(event, Tick):
                    if intake.now_s >= seconds:
                        break
                    for output in outputs:
                        output.tick(event.time_s)
        yield from self._judge_inputs(seconds)
        yield from self._judge_radar(seconds)
        yield from self._judge_poses()

    def _note(self, event: Received, time_s: float, sample: Sample) -> None:
        navigation = self._senses.navigation
        self._kinds[event.port][type(sample).__name__] += 1
        if isinstance(sample, Position) and navigation.located:
            self.own = navigation.own(time_s) or self.own
        elif isinstance(sample, Frame) and not (event.late and self._frames):
            advice = self._adviser.advise(sample, time_s)
            self._frames[event.port] = time_s, sample, advice
            if isinstance(sample, IfFrame | Profile) and advice["status"] != Status.RADAR_MISMATCH:
                self._searched += 1
                tracked = advice["snr_db"] is not None
                self._echoed += tracked or bool(self._scanner.scan(sample, 0.0, None).detections)

    def _judge_inputs(self, seconds: float) -> Iterator[Finding]:
        config, intake = self._config, self._senses.intake
        sinks = {sink.port for sink in config.outputs.values()}
        for name, source in config.inputs.items():
            subject, received = f"inputs.{name}", intake.traffic[name].received_bytes
            noise, kinds = intake.decoders[name].skipped_bytes, self._kinds[name]
            # Whatever the crew's link says or not, the radar and the poses are checked below.
            answered = source.port in sinks and bool(self._frames) and self._has_pose()
            yield judge_traffic(subject, source, received, noise, kinds, seconds, answered=answered)
            if complaint := intake.decoders[name].complaint:
                yield Finding("warn" if kinds else "FAIL", subject, complaint)
            frame = self._frames[name][1] if name in self._frames else None
            yield from judge_capacity(subject, source, config, frame)

    def _has_pose(self) -> bool:
        navigation = self._senses.navigation
        if not self._frames:
            return not self._config.own.flies or self.own is not None
        return all(navigation.own(time_s) for time_s, *_ in self._frames.values())

    def _judge_radar(self, seconds: float) -> Iterator[Finding]:
        if not self._frames:
            yield Finding("FAIL", "radar", f"no frame came in {seconds:g} s")
        for time_s, frame, advice in self._frames.values():
            if advice["status"] == Status.RADAR_MISMATCH:
                yield Finding("FAIL", "radar", advice["note"] or "")
            elif self._echoed < _MIN_ECHO_SHARE * self._searched:
                text = (
                    f"it sees only noise: {self._echoed} of {self._searched} frames held an echo; "
                    "check that it transmits, and point it at something within its reach"
                )
                yield Finding("FAIL", "radar", text)
            else:
                yield Finding("ok", "radar", "its frames fit the settings and hold an echo")
            if self._senses.navigation.pointing(frame, time_s) is None and self._config.own.flies:
                text = "no angles; only a boat that reports its place is placed"
                yield Finding("warn", "antenna", text)

    def _judge_poses(self) -> Iterator[Finding]:
        navigation = self._senses.navigation
        for fault in navigation.faults():
            yield Finding("warn", "poses", fault)
        for number, from_airframe in navigation.gimbals.heard().items():
            datum = "airframe" if from_airframe else "horizon, unless it shows otherwise in flight"
            yield Finding("ok", "gimbal", f"{number} reports; its angles are from the {datum}")
        if warnings := navigation.warnings(self._senses.intake.now_s):
            yield Finding("FAIL", "own", "; ".join(warnings))
        elif not self._has_pose():
            yield Finding("FAIL", "own", f"no fresh position and velocity; {self._remedy()}")
        if self.own is not None and self._config.own.flies:
            yield self._judge_height(self.own)

    def _remedy(self) -> str:
        """Only a radar with no device for its own poses can have been meant to stand still."""
        for name, source in self._config.inputs.items():
            poses = source.decoder in ("mavlink", "vectornav", "xsens", "nmea")
            if source.role == "own" and (poses or self._kinds[name]["Attitude"]):
                return f"wait under open sky until inputs.{name} has a GPS fix"
        return "an aircraft needs an input that gives them; a radar on land needs own.stationary"

    def _judge_height(self, own: Motion) -> Finding:
        config = self._config
        if own.alt_m is None:
            return Finding("warn", "height", "no altitude comes, so no height will be advised")
        doubt = self._adviser.gauge.disagreement(own)
        if doubt := doubt or implausible_height(own.alt_m, config.target.alt_m, config.planner):
            return Finding("FAIL", "height", doubt)
        height_m = own.alt_m - (config.target.alt_m or 0.0)
        return Finding("ok", "height", f"{height_m:.0f} m over the water, by altitude")
