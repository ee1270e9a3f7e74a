"""Serves the page, its scenes and its orders, on a thread of its own."""

import asyncio
import contextlib
import json
import math
import os
import threading
import time
from collections.abc import Coroutine, Iterator
from typing import Any

from aiohttp import web

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Event
from nextlook.onboard.base.writing import json_line
from nextlook.trainer.console.guard import HEADERS, PAGE, guard
from nextlook.trainer.console.live import Live
from nextlook.trainer.console.playback import PastFlight

# A request for news waits no longer, so the page can tell a quiet server from a lost one.
_HOLD_S = 1.0
_MAX_ORDER_BYTES = 1024
# Faster than anyone clicks, and slow enough to leave a radio free for the autopilot.
_ORDER_INTERVAL_S = 0.2
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


class PageServer:
    """Owns its source: other threads reach it only through `take`, and only while `listening`.

    Each browser keeps one request open for the next scene. Nothing is queued for it, so a slow
    browser skips lines, and costs the server no memory.
    """

    def __init__(self, source: Live | PastFlight, token: str | None = None) -> None:
        self._source = source
        self._loop = asyncio.new_event_loop()
        self._number = 0
        self._news = asyncio.Event()
        self._ordered_s = -math.inf
        self._files = {path.name: path for path in PAGE.iterdir() if path.suffix in _MEDIA_TYPES}
        self._app = web.Application(middlewares=[guard(token)], client_max_size=_MAX_ORDER_BYTES)
        self._app.on_response_prepare.append(_add_headers)
        self._app.router.add_get("/view", self._view)
        self._app.router.add_post("/command", self._command)
        self._app.router.add_get("/{name:[^/]*}", self._file)

    @contextlib.contextmanager
    def listening(self, host: str, port: int) -> Iterator[int]:
        """Gives the port, which the system chooses if `port` is 0."""
        runner = web.AppRunner(self._app, access_log=None, shutdown_timeout=0.1)
        thread = threading.Thread(target=self._serve, name="page", daemon=True)
        thread.start()
        with contextlib.ExitStack() as stack:
            stack.callback(thread.join)
            stack.callback(self._loop.call_soon_threadsafe, self._loop.stop)
            self._run(runner.setup())
            stack.callback(lambda: self._run(runner.cleanup()))
            try:
                self._run(web.TCPSite(runner, host, port).start())
            except OSError as error:
                code = error.errno or 0
                cause = os.strerror(code) if code > 0 else error.strerror
                raise InputError(f"cannot listen on {host} port {port}: {cause}") from None
            yield runner.addresses[0][1]

    def take(self, event: Event) -> None:
        """Waits until it is taken, so that a flood stays in the port's bounded queue."""
        self._run(self._take(event))

    def _serve(self) -> None:
        # On its way out, a runner ends the requests that are still open, and closes the loop.
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _take(self, event: Event) -> None:
        if isinstance(self._source, Live) and self._source.take(event):
            self._announce()

    def _announce(self) -> None:
        self._number += 1
        self._news.set()
        self._news.clear()

    async def _file(self, request: web.Request) -> web.Response:
        if (path := self._files.get(request.match_info["name"] or "index.html")) is None:
            raise web.HTTPNotFound
        return web.Response(text=path.read_text("utf-8"), content_type=_MEDIA_TYPES[path.suffix])

    async def _view(self, request: web.Request) -> web.Response:
        asked_s = time.monotonic()
        if isinstance(self._source, PastFlight):
            try:
                scene = self._source.scene_at(float(request.query.get("at", "0")))
                return _json(scene | {"number": 0, "held_s": 0.0})
            except ValueError:
                raise web.HTTPBadRequest(text="`at` must be a number of seconds") from None
        if request.query.get("after") == str(self._number):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), _HOLD_S)
        now_s = time.monotonic()
        scene = self._source.scene_at(now_s)
        return _json(scene | {"number": self._number, "held_s": now_s - asked_s})

    async def _command(self, request: web.Request) -> web.Response:
        # Another page cannot send this type without first asking, and is never allowed.
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="send application/json")
        try:
            line = json.loads(await request.read())["line"].strip()
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            raise web.HTTPBadRequest(text='send {"line": "a command"}') from None
        if isinstance(self._source, PastFlight):
            raise web.HTTPConflict(text="a log takes no orders")
        if (now_s := time.monotonic()) < self._ordered_s + _ORDER_INTERVAL_S:
            raise web.HTTPTooManyRequests(text="another order has only just gone")
        try:
            self._source.order(line, now_s)
        except InputError as error:
            raise web.HTTPConflict(text=str(error)) from None
        self._ordered_s = now_s
        self._announce()
        return web.Response(status=202, text="sent")


def _json(scene: object) -> web.Response:
    return web.Response(text=json_line(scene), content_type="application/json")


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
