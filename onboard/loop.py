"""The onboard loop: ports to pipeline to outputs, with everything logged on the way."""

import contextlib
import logging
import threading
import time
from pathlib import Path

from nextlook.firmware_iface.events import Tick
from nextlook.firmware_iface.flight_log import LogWriter, create_log_file
from nextlook.onboard.config import Config
from nextlook.onboard.event_sources import BENCH_CLOCK, bench_events, live_events
from nextlook.onboard.model import Model
from nextlook.onboard.outputs import Output
from nextlook.onboard.pipeline import Pipeline
from nextlook.onboard.recording import make_header
from nextlook.onboard.wiring import Wiring

logger = logging.getLogger(__name__)


def fly(config: Config, model: Model | None, also: list[Output], stop: threading.Event) -> None:
    """Run until `stop` is set. A bad setting or port raises before a log is begun."""
    pipeline = Pipeline(config, model)
    with Wiring() as wiring:
        outputs = wiring.connect(config, pipeline.intake.decoders) + also
        events = live_events(wiring.inbox, stop)
        if config.bench is not None:
            clock = wiring.port(config.bench.clock_port, name=BENCH_CLOCK)
            events = bench_events(wiring.inbox, stop, clock.send)

        log_file = create_log_file(Path(config.log_dir))
        log = wiring.enter_context(
            contextlib.closing(LogWriter(log_file, make_header(config, model)))
        )
        logger.info("ready; logging to %s", log_file.name)
        for event in events:
            log.event(event)
            start_s = time.monotonic()
            for advice in pipeline.handle(event):
                done_s = time.monotonic()
                advice["timing"] = {"compute_ms": round(1e3 * (done_s - start_s), 3)}
                if config.bench is None:
                    advice["timing"]["latency_ms"] = round(1e3 * (done_s - event.time_s), 3)
                for output in outputs:
                    output.advise(advice)
                log.advice(advice)
            if isinstance(event, Tick):
                for output in outputs:
                    output.tick(event.time_s)
    for name, decoder in pipeline.intake.decoders.items():
        if decoder.skipped_bytes:
            logger.info("%s: skipped %d bytes of noise", name, decoder.skipped_bytes)
