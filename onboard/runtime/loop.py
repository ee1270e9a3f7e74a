"""The onboard loop: ports to pipeline to outputs, with everything logged on the way."""

import contextlib
import ctypes
import dataclasses
import logging
import secrets
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from nextlook.firmware_iface.events import Event, ModelSwap, Tick
from nextlook.firmware_iface.framing import Message
from nextlook.onboard.base.advice import Advice, slowest_ms
from nextlook.onboard.base.wording import printable
from nextlook.onboard.config import Config
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.core.sifter import Sifter
from nextlook.onboard.logs.recording import Recorder
from nextlook.onboard.recognition.model import Model
from nextlook.onboard.runtime.event_sources import (
    BENCH_CLOCK,
    bench_events,
    live_events,
    patience_s,
)
from nextlook.onboard.runtime.outputs import Output
from nextlook.onboard.runtime.team_radio import Radio
from nextlook.onboard.runtime.wiring import Wiring

Given = TypeVar("Given")
Made = TypeVar("Made")

# glibc keeps the pages that a burst of frames once needed, unless asked. musl has no such call.
_release_free_memory = getattr(ctypes.CDLL(None), "malloc_trim", bool)

logger = logging.getLogger(__name__)


class Loop:
    """Opens the ports, then begins the log: a bad setting or port raises and leaves no file."""

    def __init__(
        self, config: Config, model: Model | None, wiring: Wiring, also: list[Output]
    ) -> None:
        if config.team:
            team = dataclasses.replace(config.team, launch=secrets.randbits(44))
            config = dataclasses.replace(config, team=team)
        self._config = config
        self._wiring = wiring
        self._sifter = Sifter(config)
        self._pipeline = Pipeline(self._sifter.config, model)
        # Before the outputs, as one of them may share its port.
        self._clock = config.bench and wiring.port(config.bench.clock_port, name=BENCH_CLOCK)
        self._outputs = wiring.connect(config, self._pipeline.intake.decoders) + also
        self._radio = Radio(config, wiring) if config.team else None
        self._log = wiring.enter_context(contextlib.closing(Recorder(self._sifter.config, model)))
        self._health_due_s = config.log.health_interval_s
        self._reset_s = dict.fromkeys(config.inputs, 0.0)
        self._slowest_ms = 0.0
        self._failed_steps = 0

    def fly(self, stop: threading.Event) -> None:
        """Run until `stop` is set."""
        inbox = self._wiring.inbox
        if self._clock:
            events = bench_events(inbox, stop, self._clock.send)
        else:
            events = live_events(inbox, stop, patience_s(self._config.radar.frame_interval_s))
        logger.info("ready; logging to %s", self._log.path or "nowhere")
        self._warn_of_model()
        for arrived in events:
            if (event := self._safely(self._sift, arrived)) is None:
                continue
            if self._radio:
                self._radio.admit(event)
            self._log.event(event)
            start_s = time.monotonic()
            lines = self._pipeline.handle(event)
            for advice in lines:
                self._deliver(advice, event, start_s)
            if self._radio:
                self._radio.send(self._pipeline.team_reports())
            if isinstance(event, Tick):
                self._tick(event.time_s)
            elif isinstance(event, ModelSwap):
                logger.info("%s", printable(self._pipeline.model_news))
                self._warn_of_model()
            # Just after a line, no frame is half read and there is most time to spare.
            if lines:
                self._log.rotate_if_due(self._pipeline)
        self._report_health()

    def _safely(self, step: Callable[[Given], Made], given: Given) -> Made | None:
        """As in the pipeline, a bug costs one step and not the flight."""
        try:
            return step(given)
        except Exception:
            self._failed_steps += 1
            if self._failed_steps == 1:
                logger.exception("internal error; the loop goes on")
            return None

    def _sift(self, event: Event) -> Event | None:
        return self._sifter.reduce(event, self._pipeline.adviser.scanner.last_search)

    def _warn_of_model(self) -> None:
        objection = self._pipeline.adviser.mission.planner.router.objection
        if objection and self._config.own.flies:
            logger.warning("%s", objection)

    def _deliver(self, advice: Advice, event: Event, start_s: float) -> None:
        done_s = time.monotonic()
        advice["timing"] = {"compute_ms": round(1e3 * (done_s - start_s), 3)}
        if not self._clock:
            advice["timing"]["latency_ms"] = round(1e3 * (done_s - event.time_s), 3)
        self._slowest_ms = max(self._slowest_ms, slowest_ms(advice))
        for output in self._outputs:
            self._safely(output.advise, advice)
        self._log.advice(advice)

    def _tick(self, time_s: float) -> None:
        intake = self._pipeline.intake
        for output in self._outputs:
            self._safely(output.tick, time_s)
        if intake.now_s >= self._health_due_s:
            self._health_due_s = intake.now_s + self._config.log.health_interval_s
            self._report_health()
            _release_free_memory(0)
        # Reopening loses bytes, and on the rig's clock every byte is counted.
        for name, source in () if self._clock else self._config.inputs.items():
            waited = intake.traffic[name].heard_s - self._reset_s[name] > intake.garbled_s
            if waited and intake.trouble(name) == "garbled":
                self._reset_s[name] = intake.now_s
                self._wiring.ports[source.port].reset()

    def _report_health(self) -> None:
        intake = self._pipeline.intake
        offset_s = intake.timeline.utc_offset_s
        health: Message = self._pipeline.health() | {
            # A board with no clock battery knows the date only from a device.
            "utc_s": round(time.time() if offset_s is None else intake.now_s + offset_s, 3),
            "slowest_ms": self._slowest_ms,
            "unsent_messages": sum(port.unsent for port in self._wiring.ports.values()),
            "log": self._log.state,
            "unlogged_records": self._log.dropped_records,
        }
        self._sifter.amend(health)
        health["forged_messages"] = self._radio.verifier.refused if self._radio else 0
        health["internal_errors"] += self._failed_steps
        self._slowest_ms = 0.0
        self._log.health(health)
        for output in self._outputs:
            self._safely(output.health, health)
