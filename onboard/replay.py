"""Feeds a flight log's events through the pipeline again. It opens no port."""

import time
from collections.abc import Collection, Iterator

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Event, Tick
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.adviser import Advice
from nextlook.onboard.config import Config
from nextlook.onboard.model import Model
from nextlook.onboard.pipeline import Pipeline
from nextlook.onboard.recording import logged_config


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
    for record in log:
        if isinstance(record, dict):
            continue
        if not isinstance(record, Tick) and record.port not in config.inputs:
            raise InputError(f"{log.path}: the configuration lacks its input {record.port!r}")
        yield record


def replay(log: LogReader, config: Config, model: Model | None) -> Iterator[Advice]:
    pipeline = Pipeline(config, model)
    for event in logged_events(log, config):
        start_s = time.perf_counter()
        for advice in pipeline.handle(event):
            yield advice | {
                "timing": {"compute_ms": round(1e3 * (time.perf_counter() - start_s), 3)}
            }


def differences(flown: Advice, replayed: Advice) -> list[str]:
    """The keys whose values differ, apart from timing."""
    return [key for key, value in replayed.items() if key != "timing" and flown.get(key) != value]
