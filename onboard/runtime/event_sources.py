"""Where the loop's events get their time: from the host in flight, from the rig on the bench."""

import dataclasses
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator

from nextlook.firmware_iface import native
from nextlook.firmware_iface.events import Event, Received, Tick
from nextlook.firmware_iface.framing import Deframer, Message
from nextlook.firmware_iface.ports import Inbox

#: The inbox's name for the rig's clock port, which no TOML input is likely to have.
BENCH_CLOCK = "[bench]"

# The shortest silence that is reported is a second, and a command's answer waits for a tick.
_TICK_S = 0.25
# A fast radar's frames may queue this long, so that one hiccup of the scheduler drops none.
_MIN_LATE_S = 0.1


def patience_s(frame_interval_s: float) -> float:
    """How long a frame may wait for the loop before it is dropped."""
    return max(frame_interval_s, _MIN_LATE_S)


def live_events(inbox: Inbox, stop: threading.Event, late_s: float = math.inf) -> Iterator[Event]:
    """Bytes that have waited longer than `late_s` are marked, so that the loop can catch up."""
    next_tick_s = 0.0
    while not stop.is_set():
        event = inbox.get(_TICK_S)
        now_s = time.monotonic()
        if event is not None:
            if isinstance(event, Received):
                event.late = now_s - event.time_s > late_s
            yield event
            # Behind a backlog, the present is the time of the event in hand.
            now_s = event.time_s
        if now_s >= next_tick_s:
            next_tick_s = now_s + _TICK_S
            yield Tick(now_s)


def bench_events(
    inbox: Inbox, stop: threading.Event, reply: Callable[[bytes], None]
) -> Iterator[Event]:
    """Holds events back until a tick says when they came, so that no race decides their order.

    A tick lists, in order, how many bytes each input was sent since the tick before, and how
    many other events, such as a port's failure, the rig has caused.
    """
    deframer = Deframer(native.SYNC)
    held: defaultdict[str, bytearray] = defaultdict(bytearray)
    ticks: deque[Message] = deque()
    others: list[Event] = []

    def is_complete(tick: Message) -> bool:
        arrived = all(len(held[port]) >= size for port, size in tick["sent"].items())
        return arrived and len(others) >= tick.get("events", 0)

    while not stop.is_set():
        event = inbox.get(_TICK_S)
        if isinstance(event, Received) and event.port == BENCH_CLOCK:
            ticks += [each for each in deframer.feed(event.data) if each.get("type") == "tick"]
        elif isinstance(event, Received):
            held[event.port] += event.data
        elif event is not None and getattr(event, "port", None) != BENCH_CLOCK:
            others.append(event)
        while ticks and is_complete(ticks[0]):
            tick = ticks.popleft()
            time_s = tick["time_us"] / 1e6
            while others:
                yield dataclasses.replace(others.pop(0), time_s=time_s)
            for port, size in tick["sent"].items():
                yield Received(time_s, port, bytes(held[port][:size]))
                del held[port][:size]
            yield Tick(time_s)
            reply(native.encode({"type": "tock", "time_us": tick["time_us"]}))
