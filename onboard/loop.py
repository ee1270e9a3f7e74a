"""The onboard loop: ports to pipeline to outputs, with everything logged on the way."""

import contextlib
import logging
import threading
import time
from pathlib import Path

from nextlook.firmware_iface.events import Tick
from nextlook.firmware_iface.flight_log import LogWriter, create_log_file
from nextlook.firmware_iface.ports import Inbox, Port
from nextlook.onboard.config import Config
from nextlook.onboard.event_sources import BENCH_CLOCK, bench_events, live_events
from nextlook.onboard.model import Model
from nextlook.onboard.outputs import Output, output_type
from nextlook.onboard.pipeline import Pipeline
from nextlook.onboard.recording import make_header

logger = logging.getLogger(__name__)


def fly(config: Config, model: Model | None, console: Output, stop: threading.Event) -> None:
    """Run until `stop` is set. A bad setting or port raises before a log is begun."""
    pipeline, inbox = Pipeline(config, model), Inbox()
    with contextlib.ExitStack() as stack:
        ports: dict[str, Port] = {}

        def port(address: str, baud: int, name: str | None = None) -> Port:
            if address not in ports:
                ports[address] = Port(name, address, baud, inbox)
                stack.callback(ports[address].close)
            return ports[address]

        for name, source in config.inputs.items():
            port(source.port, source.baud, name)
        outputs = [
            output_type(each.format)(port(each.port, each.baud).send)
            for each in config.outputs.values()
        ]
        outputs.append(console)
        if config.bench is None:
            events = live_events(inbox, stop)
        else:
            events = bench_events(
                inbox, stop, port(config.bench.clock_port, 115_200, BENCH_CLOCK).send
            )

        log_file = create_log_file(Path(config.log_dir))
        log = stack.enter_context(
            contextlib.closing(LogWriter(log_file, make_header(config, model)))
        )
        logger.info("ready; logging to %s", log_file.name)
        for event in events:
            log.event(event)
            start_s = time.monotonic()
            for advice in pipeline.handle(event):
                advice["timing"] = {"compute_ms": round(1e3 * (time.monotonic() - start_s), 3)}
                if config.bench is None:
                    advice["timing"]["latency_ms"] = round(
                        1e3 * (time.monotonic() - event.time_s), 3
                    )
                for output in outputs:
                    output.advise(advice)
                log.advice(advice)
            if isinstance(event, Tick):
                for output in outputs:
                    output.tick(event.time_s)
    for name, decoder in pipeline.decoders.items():
        if decoder.skipped_bytes:
            logger.info("%s: skipped %d bytes of noise", name, decoder.skipped_bytes)
