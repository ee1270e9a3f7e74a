"""What a flight log's header holds, so that each file can be replayed with nothing else at hand."""

import contextlib
import dataclasses
import functools
import logging
import math
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.firmware_iface.framing import Message
from nextlook.firmware_iface.log_writer import LogWriter
from nextlook.onboard.base.release import FIRST_RELEASE, RELEASE
from nextlook.onboard.base.settings import parse
from nextlook.onboard.base.wording import printable
from nextlook.onboard.config import Config
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.recognition.model import Model, model_from_bytes

logger = logging.getLogger(__name__)


def make_header(config: Config, model: Model | None) -> Message:
    return {
        "release": RELEASE,
        "config": settings_of(config),
        "model": model.to_bytes() if model else None,
        "utc_s": time.time(),
        "monotonic_s": time.monotonic(),
    }


def settings_of(config: Config) -> Message:
    settings = dataclasses.asdict(config)
    # Where files lay on the aircraft is of no use afterwards.
    del settings["model"], settings["log_dir"]
    if config.team:
        del settings["team"]["key_file"]
    return settings


class Recorder(LogWriter):
    """The log of one launch."""

    def __init__(self, config: Config, model: Model | None) -> None:
        self._header = make_header(config, model)
        self._rotate_bytes = 1e6 * config.log.rotate_mb
        limits = 1e6 * (config.log.quota_mb or math.inf), round(1e6 * config.log.reserve_mb)
        self._lines = 0
        super().__init__(Path(config.log_dir), self._header, *limits)

    def advice(self, advice: Mapping[str, object]) -> None:
        self._lines += 1
        super().advice(advice)

    def rotate_if_due(self, pipeline: Pipeline) -> None:
        """Begin a new file when this one is full, or when recording can resume after a failure."""
        if self.can_resume or (self.state == "recording" and self.part_bytes >= self._rotate_bytes):
            model = pipeline.model and pipeline.model.to_bytes()
            place = {"origin_s": pipeline.intake.origin_s, "lines": self._lines}
            header = self._header | {"model": model} | place
            try:
                self.begin_part(header | {"state": pipeline.state()})
            except (InputError, OverflowError, RecursionError) as error:
                logger.warning("the next log file lacks the loop's state: %s", error)
                self.begin_part(header)


def logged_config(log: LogReader) -> Config:
    """Settings that only the release which flew knows do not keep its log shut."""
    strange: list[str] | None = None if logged_release(log) == RELEASE else []
    config = parse(Config, log.header.get("config"), log.path, strange)
    if strange:
        _warn_once(printable(f"{log.path}: ignoring the settings {', '.join(strange)}"))
    return config


_warn_once = functools.cache(functools.partial(logger.warning, "%s"))


def logged_release(log: LogReader) -> str:
    return str(log.header.get("release", FIRST_RELEASE))


def launch_of(log: LogReader) -> object:
    """What the files of one launch have in common."""
    return log.header.get("utc_s"), log.header.get("monotonic_s")


def lines_before(log: LogReader) -> int:
    """How many lines of advice the launch had given when this file began."""
    match log.header:
        case {"lines": int(lines)}:
            return lines
        # The first release kept the count only in its saved state, by status.
        case {"state": [_, _, _, {"_statuses": [_, _, list(counts)]}]}:
            with contextlib.suppress(TypeError, ValueError):
                return int(sum(count for _, count in counts))
    return 0 if logged_origin_s(log) is None else sys.maxsize


def logged_model(log: LogReader) -> Model | None:
    data = log.header.get("model")
    if data is not None and not isinstance(data, bytes):
        raise InputError(f"{log.path}: the flight log's header is malformed")
    return None if data is None else model_from_bytes(data, log.path)


def logged_origin_s(log: LogReader) -> float | None:
    """For a file that continues another: the event time from which the advice counts."""
    origin_s = log.header.get("origin_s")
    return origin_s if isinstance(origin_s, float) and math.isfinite(origin_s) else None
