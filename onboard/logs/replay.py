"""Feeds a flight log's events through the pipeline again. It opens no port."""

import dataclasses
import logging
import math
import time
from collections import Counter, deque
from collections.abc import Collection, Iterator
from typing import Any

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.firmware_iface.events import Event, ModelSwap, Tick
from nextlook.firmware_iface.flight_log import Health, LogReader, Loss
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.config import Config
from nextlook.onboard.recognition.model import Model
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.logs.recording import logged_config, logged_model, logged_origin_s, settings_of

#: Another processor rounds differently, by up to this much.
TOLERANCE = 1e-4
_UNCOMPARED = ("timing", "inexact")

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


class Replay:
    """One log file, flown again. With the logged model, it also follows the flight's swaps."""

    def __init__(self, log: LogReader, config: Config, model: Model | None) -> None:
        #: Records that are missing from the file, by cause.
        self.losses: Counter[str] = Counter()
        #: The flight's counters as of the latest line.
        self.health: Health | None = None
        if config.team and (team := logged_config(log).team):
            # The others' messages answer the launch that flew.
            config = dataclasses.replace(config, team=team)
        self._log, self._config = log, config
        flown = logged_model(log)
        self._follows_swaps = (model and model.to_bytes()) == (flown and flown.to_bytes())
        self._inexact = False
        with blaming(log.path):
            self._pipeline = self._resumed(flown, model) or Pipeline(config, model)
        if (
            origin_s := logged_origin_s(log)
        ) is not None and self._pipeline.intake.origin_s is None:
            self._pipeline.intake.origin_s, self._inexact = origin_s, True

    def _resumed(self, flown: Model | None, model: Model | None) -> Pipeline | None:
        state = self._log.header.get("state")
        if state is None or settings_of(self._config) != settings_of(logged_config(self._log)):
            return None
        pipeline = Pipeline(self._config, flown)
        try:
            pipeline.resume(state)
        except InputError as error:
            logger.warning("%s: %s; starting afresh", self._log.path, error)
            return None
        if not self._follows_swaps:
            pipeline.use(model)
        return pipeline

    def pairs(self) -> Iterator[tuple[Advice | None, Advice | None]]:
        """Each line as flown and as replayed. Where the log lacks one of the two, it is None."""
        handle, inputs = self._pipeline.handle, self._config.inputs
        waiting: deque[Advice] = deque()
        record: Any
        for record in self._log.records():
            kind = type(record)
            if kind is dict:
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
                    _check_port(self._log, self._config, record.port)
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


def differences(flown: Advice, replayed: Advice, tolerance: float = 0.0) -> list[str]:
    """The keys whose values differ, apart from timing."""
    return [
        key
        for key, value in replayed.items()
        if key not in _UNCOMPARED and not _same(flown.get(key), value, tolerance)
    ]


def _same(flown: Any, replayed: Any, tolerance: float) -> bool:
    if flown == replayed:
        return True
    if isinstance(flown, dict) and isinstance(replayed, dict) and flown.keys() == replayed.keys():
        return all(
            _same(flown[key], each, tolerance * _weight(key)) for key, each in replayed.items()
        )
    if isinstance(flown, float) and isinstance(replayed, float):
        # Just over the tolerance, as a value rounded to it may have tipped either way.
        return math.isclose(flown, replayed, rel_tol=0, abs_tol=1.01 * tolerance)
    return False


def _weight(key: str) -> float:
    """A ten-thousandth of a degree on the map is 11 m."""
    return 0.01 if key in ("lat_deg", "lon_deg") else 1.0
