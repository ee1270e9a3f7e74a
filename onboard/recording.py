"""What a flight log's header holds, so that the log can be replayed with nothing else at hand."""

import dataclasses
import time

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.firmware_iface.framing import Message
from nextlook.onboard.config import Config
from nextlook.onboard.model import Model, model_from_bytes
from nextlook.onboard.settings import parse


def make_header(config: Config, model: Model | None) -> Message:
    settings = dataclasses.asdict(config)
    # Where files lay on the aircraft is of no use afterwards.
    del settings["model"], settings["log_dir"]
    return {
        "config": settings,
        "model": model.to_bytes() if model else None,
        "utc_s": time.time(),
        "monotonic_s": time.monotonic(),
    }


def logged_config(log: LogReader) -> Config:
    return parse(Config, log.header.get("config"), log.path)


def logged_model(log: LogReader) -> Model | None:
    data = log.header.get("model")
    if data is not None and not isinstance(data, bytes):
        raise InputError(f"{log.path}: the flight log's header is malformed")
    return None if data is None else model_from_bytes(data, log.path)
