"""How far the crew's page is behind the advice, and whether its memory grows. Needs Chromium."""

import contextlib
import os
import socket
import time
import tty

import numpy as np
import psutil

from nextlook.firmware_iface.links import BITS_PER_BYTE
from tests.support.browser import chromium
from tests.support.crew import output, started
from tests.support.lines import flying

_FRAME_S = 1.48
_BAUD = 57_600
_CONTACTS = 50
_LAG_LINES = 20
_HOUR_LINES = round(3600 / _FRAME_S)

# A task queued from an animation frame runs once that frame has been drawn.
_NOTE_DRAWN = """
    window.drawn = {};
    new MutationObserver(() => {
        const time = document.body.dataset.time;
        requestAnimationFrame(() => setTimeout(() => (drawn[time] ??= Date.now() / 1e3)));
    }).observe(document.body, { attributeFilter: ["data-time"] });
"""
_SHOWN = "(time) => Number(document.body.dataset.time) === time"


@contextlib.contextmanager
def _radio():
    """A serial line that delivers bytes no sooner than its baud rate allows."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)

    def send(data):
        start_s = time.monotonic()
        for at in range(0, len(data), 64):
            piece = data[at : at + 64]
            time.sleep(
                max(start_s + (at + len(piece)) * BITS_PER_BYTE / _BAUD - time.monotonic(), 0)
            )
            os.write(ours, piece)

    try:
        yield os.ttyname(theirs), send, _BAUD
    finally:
        os.close(ours)
        os.close(theirs)


@contextlib.contextmanager
def _network():
    with socket.create_server(("127.0.0.1", 0)) as server, contextlib.ExitStack() as stack:
        peers = []

        def send(data):
            if not peers:
                peers.append(stack.enter_context(server.accept()[0]))
            peers[0].sendall(data)

        yield f"tcp://127.0.0.1:{server.getsockname()[1]}", send, None


@contextlib.contextmanager
def _watched(browser, link, kind):
    with link() as (name, send, baud), started("console", name) as (url, process):
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(url)
        page.wait_for_selector("body[data-time]")
        yield page, output(kind, send, baud), process
        page.close()


def _line(number):
    return flying(round(number * _FRAME_S, 2), _CONTACTS)


def _lags_s(browser, link, kind):
    """From handing each line to the loop's output until Chromium has drawn it."""
    with _watched(browser, link, kind) as (page, sender, _):
        page.evaluate(_NOTE_DRAWN)
        given_s, start_s = {}, time.time()
        for advice in map(_line, range(1, _LAG_LINES + 1)):
            time.sleep(max(start_s + advice["time_s"] - time.time(), 0))
            given_s[advice["time_s"]] = time.time()
            sender.advise(advice)
        time.sleep(_FRAME_S)
        drawn_s = {float(k): v for k, v in page.evaluate("drawn").items() if k != "null"}
    return [drawn_s.get(time_s, np.inf) - at_s for time_s, at_s in given_s.items()]


def _growth(browser, pause_s=0.0):
    """From the tenth minute's advice to the sixtieth's. Each line is drawn before the next goes."""
    with _watched(browser, _network, "jsonl") as (page, sender, process):
        devtools, sizes = page.context.new_cdp_session(page), []
        for number in range(1, _HOUR_LINES + 1):
            sender.advise(advice := _line(number))
            time.sleep(pause_s)
            while not page.evaluate(_SHOWN, advice["time_s"]):
                time.sleep(0.01)
            if number in (_HOUR_LINES // 6, _HOUR_LINES):
                devtools.send("HeapProfiler.collectGarbage")
                heap = devtools.send("Runtime.getHeapUsage")
                page_mb = (heap["usedSize"] + heap.get("embedderHeapUsedSize", 0)) / 1e6
                nodes = devtools.send("Memory.getDOMCounters")["nodes"]
                sizes.append([page_mb, nodes, psutil.Process(process.pid).memory_info().rss / 1e6])
    for (name, unit), early, late in zip(
        (("page_heap", "MB"), ("page_nodes", "nodes"), ("server_memory", "MB")), *sizes, strict=True
    ):
        yield f"console_{name}", late, unit
        yield f"console_{name}_growth", late - early, unit


def figures():
    with chromium() as browser:
        radios = [(f"{kind}_57600", _radio, kind) for kind in ("mavlink", "native", "jsonl")]
        for name, link, kind in [("jsonl_tcp", _network, "jsonl"), *radios]:
            lags_s = _lags_s(browser, link, kind)
            yield f"console_lag_{name}_median", float(np.median(lags_s)), "s"
            yield f"console_lag_{name}_worst", max(lags_s), "s"
        yield from _growth(browser)


run = figures
