"""`nextlook demo --console`: a simulated sortie, flown live into the crew's page."""

import argparse
import dataclasses
import queue
import time
from collections import defaultdict

from nextlook.firmware_iface.events import Received
from nextlook.onboard.config import Input
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.recognition.model import Model
from nextlook.onboard.runtime.downlink import setup_of
from nextlook.onboard.runtime.outputs import PortOutput
from nextlook.trainer.commands.console import serving
from nextlook.trainer.console.live import Live
from nextlook.trainer.world.sorties import demo_sortie
from nextlook.trainer.world.world import World

_CREW = "crew"
# It flies on after the last decision, so that there is time to try the orders.
_DURATION_S = 3600.0


def show_sortie(model: Model, options: argparse.Namespace) -> None:
    """Advice and orders cross as the bytes of a `jsonl` link, as they would from an aircraft."""
    world = World(
        dataclasses.replace(demo_sortie(), duration_s=_DURATION_S, stop_at_decision=False)
    )
    config = world.config(defaultdict(str))
    inputs = config.inputs | {_CREW: Input(_CREW, decoder="operator")}
    pipeline = Pipeline(dataclasses.replace(config, inputs=inputs), model)
    orders: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    with serving(Live("the simulation", orders.put, "jsonl"), options) as server:

        def deliver(data: bytes) -> None:
            server.take(Received(time.monotonic(), _CREW, data))

        link, start_s = PortOutput(deliver, "jsonl", setup_of(config), None), time.monotonic()
        while not world.finished:
            time.sleep(max(start_s + world.time_s / options.pace - time.monotonic(), 0))
            events = [Received(world.time_s, _CREW, orders.get()) for _ in range(orders.qsize())]
            for event in (*events, *(Received(*burst) for burst in world.step())):
                for advice in pipeline.handle(event):
                    world.follow(advice)
                    link.advise(advice)
