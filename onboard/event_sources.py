"""Where the loop's events get their time: from the host in flight, from the rig on the bench."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

from nextlook.firmware_iface import native
from nextlook.firmware_iface.events import Event, Received, Tick
from nextlook.firmware_iface.framing import Deframer
from nextlook.firmware_iface.ports import Inbox

#: The inbox's name for the rig's clock port, which no TOML input is likely to have.
BENCH_CLOCK = "[bench]"

_TICK_S = 0.25


def live_events(inbox: Inbox, stop: threading.Event) -> Iterator[Event]:
    next_tick_s = 0.0
    while not stop.is_set():
        event = inbox.get(_TICK_S)
        if event is not None:
            yield event
        # Behind a backlog, the present is the time of the event in hand.
        now_s = time.monotonic() if event is None else event.time_s
        if now_s >= next_tick_s:
            next_tick_s = now_s + _TICK_S
            yield Tick(now_s)


def bench_events(
    inbox: Inbox, stop: threading.Event, reply: Callable[[bytes], None]
) -> Iterator[Event]:
    """Holds bytes back until a tick says when they arrived, so that no race decides their order.

    A tick lists, in order, how many bytes each input was sent since the tick before.
    """
    deframer = Deframer(native.SYNC)
    held: defaultdict[str, bytearray] = defaultdict(bytearray)
    ticks = []
    while not stop.is_set():
        event = inbox.get(_TICK_S)
        if isinstance(event, Received) and event.port == BENCH_CLOCK:
            ticks += [each for each in deframer.feed(event.data) if each.get("type") == "tick"]
        elif isinstance(event, Received):
            held[event.port] += event.data
        while ticks and all(len(held[port]) >= size for port, size in ticks[0]["sent"].items()):
            tick = ticks.pop(0)
            time_s = tick["time_us"] / 1e6
            for port, size in tick["sent"].items():
                yield Received(time_s, port, bytes(held[port][:size]))
                del held[port][:size]
            yield Tick(time_s)
            reply(native.encode({"type": "tock", "time_us": tick["time_us"]}))
