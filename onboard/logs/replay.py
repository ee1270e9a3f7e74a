"""Feeds a flight log's events through the pipeline again. It opens no port."""

import dataclasses
import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.firmware_iface.events import Event, ModelSwap, Tick
from nextlook.firmware_iface.flight_log import Health, LogReader, Loss
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.release import RELEASE
from nextlook.onboard.base.wording import printable
from nextlook.onboard.config import Config
from nextlook.onboard.core.adviser import Seen
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.logs.recording import (
    launch_of,
    lines_before,
    logged_config,
    logged_model,
    logged_origin_s,
    logged_release,
    settings_of,
)
from nextlook.onboard.recognition.model import Model

logger = logging.getLogger(__name__)


def trusted_config(log: LogReader, named_decoders: Collection[str] = ()) -> Config:
    """The logged configuration, refused if it would import code that the user has not named."""
    config = logged_config(log)
    for settings in config.inputs.values():
        if ":" in settings.decoder and settings.decoder not in named_decoders:
            raise InputError(
                f"{log.path}: recorded with the decoder {settings.decoder!r}; "
                "if you trust that code, name it with --decoder"
            )
    return config


def logged_events(log: LogReader, config: Config) -> Iterator[Event]:
    """All but model swaps. A later file of a flight starts with a tick at its time zero."""
    if (origin_s := logged_origin_s(log)) is not None:
        yield Tick(origin_s)
    for record in log:
        if not isinstance(record, dict | ModelSwap):
            _check_port(log, config, getattr(record, "port", None))
            yield record


def _check_port(log: LogReader, config: Config, port: str | None) -> None:
    if port is not None and port not in config.inputs:
        raise InputError(f"{log.path}: the configuration lacks its input {port!r}")


def in_flight_order(logs: Sequence[LogReader]) -> list[LogReader]:
    """Launches in the order given, and the files of each in the order written."""
    launches = [launch_of(log) for log in logs]
    return sorted(logs, key=lambda log: (launches.index(launch_of(log)), lines_before(log)))


class Replay:
    """One log file, flown again. With the logged model, it also follows the flight's swaps.

    A later file of a flight carries on from `earlier`, the finished replay of the file before it,
    or else from the state in its header. With neither it starts afresh, and its lines are inexact.
    `watcher` is the adviser's. Without `swaps`, the flight's changes of model are passed over.
    """

    def __init__(
        self,
        log: LogReader,
        config: Config,
        model: Model | None,
        earlier: "Replay | None" = None,
        *,
        watcher: Callable[[float, Seen], None] | None = None,
        swaps: bool = True,
    ) -> None:
        #: Records that are missing from the file, by cause.
        self.losses: Counter[str] = Counter()
        #: The flight's counters as of the latest line.
        self.health: Health | None = None
        if config.team and (team := logged_config(log).team):
            # The others' messages answer the launch that flew.
            config = dataclasses.replace(config, team=team)
        self.config = config
        self._log, self._lines = log, lines_before(log)
        flown = logged_model(log)
        as_flown = (model and model.to_bytes()) == (flown and flown.to_bytes())
        self._follows_swaps: bool = swaps and as_flown
        self._inexact: bool = False
        before = earlier if earlier and earlier._leads_to(log, config) else None
        with blaming(log.path):
            resumed = None if before and not before._inexact else self._resumed(flown, model)
            if before and not resumed:
                self._pipeline: Pipeline = before._pipeline
                self._follows_swaps &= before._follows_swaps
                self._inexact = before._inexact
            else:
                self._pipeline = resumed or self._afresh(model)
        self._pipeline.adviser.watcher = watcher

    @property
    def utc_offset_s(self) -> float | None:
        """UTC less the advice's `time_s`, once a device has told the time."""
        return self._pipeline.intake.timeline.utc_offset_s

    def _leads_to(self, log: LogReader, config: Config) -> bool:
        same_flight = launch_of(self._log) == launch_of(log) and self.config == config
        return same_flight and logged_origin_s(log) is not None and self._lines == lines_before(log)

    def _resumed(self, flown: Model | None, model: Model | None) -> Pipeline | None:
        """State is taken whole or not at all, so it goes into a pipeline that can be dropped."""
        log, state = self._log, self._log.header.get("state")
        if state is None or settings_of(self.config) != settings_of(logged_config(log)):
            return None
        try:
            if (release := logged_release(log)) != RELEASE:
                raise InputError(f"its saved state is that of nextlook {release}")
            pipeline = Pipeline(self.config, flown)
            pipeline.resume(state)
        except InputError as error:
            remedy = "give the flight's earlier files too, to carry on from them"
            logger.warning("%s", printable(f"{log.path}: {error}; {remedy}"))
            return None
        if not self._follows_swaps:
            pipeline.use(model)
        return pipeline

    def _afresh(self, model: Model | None) -> Pipeline:
        pipeline = Pipeline(self.config, model)
        pipeline.intake.origin_s = logged_origin_s(self._log)
        self._inexact = pipeline.intake.origin_s is not None
        return pipeline

    def pairs(self) -> Iterator[tuple[Advice | None, Advice | None]]:
        """Each line as flown and as replayed. Where the log lacks one of the two, it is None."""
        handle, inputs = self._pipeline.handle, self.config.inputs
        waiting: deque[Advice] = deque()
        record: Any
        for record in self._log.records():
            kind = type(record)
            if kind is dict:
                self._lines += 1
                matched = waiting and waiting[0]["frame"] == record.get("frame")
                yield record, waiting.popleft() if matched else None
                continue
            while waiting:
                yield None, waiting.popleft()
            if kind is Loss:
                self.losses[record.cause] += record.records
                self._inexact = True
            elif kind is Health:
                self.health = record
            elif kind is not ModelSwap or self._follows_swaps:
                if kind is not Tick and kind is not ModelSwap and record.port not in inputs:
                    _check_port(self._log, self.config, record.port)
                start_s = time.perf_counter()
                for advice in handle(record):
                    advice["inexact"] = self._inexact
                    compute_ms = round(1e3 * (time.perf_counter() - start_s), 3)
                    advice["timing"] = {"compute_ms": compute_ms}
                    waiting.append(advice)
        while waiting:
            yield None, waiting.popleft()


def replay(log: LogReader, config: Config, model: Model | None) -> Iterator[Advice]:
    return (advice for _, advice in Replay(log, config, model).pairs() if advice is not None)
