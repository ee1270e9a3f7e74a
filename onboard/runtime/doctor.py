"""Checks before a flight: the ports, what comes out of them, the model, and this board's speed."""

import contextlib
import dataclasses
import os
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Received, Tick
from nextlook.firmware_iface.links import BITS_PER_BYTE, SERIAL_BAUD, open_link
from nextlook.firmware_iface.samples import Frame, IfFrame, Image, Profile
from nextlook.onboard.config import Antenna, Config, Designation, Input, Own, TargetSettings
from nextlook.onboard.core.adviser import Adviser
from nextlook.onboard.core.intake import Intake
from nextlook.onboard.dsp.features import bin_ratio
from nextlook.onboard.recognition.model import Conditions, Model
from nextlook.onboard.runtime.event_sources import live_events
from nextlook.onboard.runtime.wiring import Wiring
from nextlook.onboard.tracking.navigation import Navigation

_NOISY_SHARE = 0.1
_TIMED_FRAMES = 12


class Finding(NamedTuple):
    level: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str


def check_onnxruntime() -> Finding:
    """In another process: on some ARM boards the import kills Python, which nothing can catch."""
    probe = subprocess.run(
        [sys.executable, "-c", "import nextlook.onboard.recognition.classifiers.onnx_graph"],
        capture_output=True,
    )
    if probe.returncode:
        text = f"its import fails with status {probe.returncode}; only a cnn model needs it"
        return Finding("warn", "onnxruntime", text)
    return Finding("ok", "onnxruntime", "imports")


def check_model(config: Config, model: Model | None) -> Iterator[Finding]:
    if model is None:
        yield Finding("warn", "model", "none is set, so the loop will only log and track")
        return
    yield Finding("ok", "model", f"method {model.method}: {', '.join(model.classes)}")
    # A TI radar's bins come from its .cfg, and are checked on its frames.
    if not model.imaged and not any(
        source.decoder == "ti-mmwave" for source in config.inputs.values()
    ):
        try:
            if bin_ratio(config.radar.range_bin_m, model.recipe.range_bin_m) != 1:
                yield Finding("warn", "model", "its range bin is not the radar's; will resample")
        except InputError as error:
            yield Finding("FAIL", "model", f"the radar's {error}")
    for name, trained in model.conditions.calibration.items():
        if abs((value := getattr(config.calibration, name, trained)) - trained) > 0.01:
            text = f"{name} is {value:g}, but was {trained:g} for the model's training data"
            yield Finding("warn", "calibration", text)
    view_m = config.planner.view_range_m
    if not config.own.stationary and not model.conditions.cover(view_m, None):
        yield Finding("warn", "model", f"it was not trained near the viewing range of {view_m:g} m")


def _holders(address: str) -> list[str]:
    """Other processes that have the device open. Only root sees those of other users."""
    device, holders = Path(address).resolve(), set()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            links = (each.readlink() for each in (process / "fd").iterdir())
            if process.name != str(os.getpid()) and device in links:
                holders.add(f"{(process / 'comm').read_text().strip()} (pid {process.name})")
    return sorted(holders)


def check_port(subject: str, address: str, baud: int | None) -> Finding:
    holders = ", ".join(_holders(address)) if address.startswith("/") else ""
    try:
        open_link(address, baud).close()
    except InputError as error:
        hint = f"; held by {holders}" if holders else ""
        if Path(address).exists() and not os.access(address, os.R_OK | os.W_OK):
            hint = f"; add this user to the group {Path(address).group()}"
        return Finding("FAIL", subject, f"{error}{hint}")
    if holders:
        return Finding("warn", subject, f"{address} opens, but is also held by {holders}")
    return Finding("ok", subject, f"{address} opens")


def listen(config: Config, model: Model | None, seconds: float) -> Iterator[Finding]:
    """Read every input as the loop would, and judge what came."""
    intake, navigation = Intake(config), Navigation(config)
    received: Counter[str] = Counter()
    kinds: defaultdict[str, Counter[str]] = defaultdict(Counter)
    frames: dict[str, tuple[float, Frame]] = {}
    with Wiring() as wiring:
        outputs = wiring.connect(dataclasses.replace(config, outputs={}), intake.decoders)
        for event in live_events(wiring.inbox, threading.Event()):
            samples = intake.take(event)
            if isinstance(event, Tick):
                if intake.now_s >= seconds:
                    break
                for output in outputs:
                    output.tick(event.time_s)
                continue
            if not isinstance(event, Received):
                continue
            received[event.port] += len(event.data)
            for source, time_s, sample in samples:
                kinds[event.port][type(sample).__name__] += 1
                navigation.add(source, time_s, sample)
                if isinstance(sample, Frame):
                    frames[event.port] = time_s, sample

    for name, source in config.inputs.items():
        noise = intake.decoders[name].skipped_bytes
        yield _judge_traffic(f"inputs.{name}", source, received[name], noise, kinds[name], seconds)
        yield from _judge_capacity(f"inputs.{name}", source, config, frames.get(name, (0, None))[1])
    for fault in navigation.faults():
        yield Finding("warn", "heading", fault)
    if not frames:
        yield Finding("FAIL", "radar", f"no frame came in {seconds:g} s")
    for time_s, frame in frames.values():
        yield _judge_frame(config, model, navigation, time_s, frame)


def _judge_traffic(
    subject: str, source: Input, received: int, noise: int, kinds: Counter[str], seconds: float
) -> Finding:
    if source.decoder == "operator":
        return Finding("ok", subject, "waits for commands")
    if source.decoder == "team" and not received:
        return Finding("warn", subject, "no other aircraft was heard")
    if not received:
        return Finding("FAIL", subject, "silent; check its cable, its power and the port's name")
    if not kinds and noise > received / 2:
        text = (
            f"{received} bytes came, but not as {source.decoder}; check the baud rate and decoder"
        )
        return Finding("FAIL", subject, text)
    if not kinds:
        return Finding(
            "warn", subject, f"{received} bytes came, with no usable sample; no fix yet?"
        )
    rates = ", ".join(f"{kind} {count / seconds:.3g} Hz" for kind, count in kinds.items())
    if noise > _NOISY_SHARE * received:
        return Finding("warn", subject, f"{rates}; {noise / received:.0%} of the bytes were noise")
    return Finding("ok", subject, rates)


def _judge_capacity(
    subject: str, source: Input, config: Config, frame: Frame | None
) -> Iterator[Finding]:
    radar = config.radar
    if frame is not None:
        frame_bytes = 2 * len(frame.power) if isinstance(frame, Profile) else frame.samples.nbytes
    elif source.decoder == "raw" or (source.decoder == "native" and "radar" in subject):
        frame_bytes = 2 * radar.chirps * radar.samples_per_chirp
    else:
        return
    needed, baud = frame_bytes * BITS_PER_BYTE / radar.frame_interval_s, source.baud or SERIAL_BAUD
    text = f"frames of {frame_bytes / 1000:g} kB need {needed:,.0f} baud"
    # A network link or a USB modem runs at its own speed, whatever baud rate it is given.
    if not source.port.startswith("/") or "ttyACM" in Path(source.port).resolve().name:
        yield Finding("ok", subject, f"{text}; this link has no baud limit")
    elif needed <= baud:
        yield Finding("ok", subject, f"{text}, of {baud:,}")
    else:
        hint = "; send profiles, or use USB" * (frame is None or isinstance(frame, IfFrame))
        yield Finding("warn" if frame else "FAIL", subject, f"{text}, but it has {baud:,}{hint}")


def _judge_frame(
    config: Config,
    model: Model | None,
    navigation: Navigation,
    time_s: float,
    frame: Frame,
) -> Finding:
    advice = Adviser(config, model).advise(frame, time_s)
    if advice["status"] == "radar_mismatch":
        return Finding("FAIL", "radar", advice["note"] or "")
    if navigation.own(time_s) is None:
        return Finding("FAIL", "own", "no fresh position and velocity; or set own.stationary")
    if navigation.pointing(frame, time_s) is None:
        return Finding("warn", "antenna", "no angles; only a boat that reports its place is placed")
    return Finding("ok", "radar", "its frames fit the settings and have a pose")


def time_frames(config: Config, model: Model | None) -> Finding:
    """The slowest of a few raw frames holding one made-up target, its acquisition included."""
    radar = config.radar
    if model:
        # Whatever the settings, the frame must get as far as the classifier and the planner.
        recipe = dataclasses.replace(model.recipe, range_bin_m=radar.range_bin_m)
        model = dataclasses.replace(model, recipe=recipe, conditions=Conditions())
    still = dataclasses.replace(
        config,
        own=Own(stationary=True),
        antenna=Antenna(azimuth_deg=0.0),
        target=TargetSettings(heading_deg=0.0),
        designate=Designation(),
        team=None,
    )
    adviser, shape = Adviser(still, model), (radar.chirps, radar.samples_per_chirp)
    samples = np.random.default_rng(0).normal(0, 20, shape) + 200 * np.cos(np.arange(shape[1]) / 2)
    frame: Frame = IfFrame(sequence=0, samples=samples.astype(np.int16))
    if model and model.recipe.image_shape:
        pixels = np.abs(np.resize(samples, model.recipe.image_shape)) ** 8
        frame = Image(sequence=0, samples=pixels, range_m=600, pixel_m=model.recipe.pixel_m or 1)
    times_s = []
    for frame.sequence in range(_TIMED_FRAMES):
        start_s = time.perf_counter()
        adviser.advise(frame, frame.sequence * radar.frame_interval_s)
        times_s.append(time.perf_counter() - start_s)
    share = max(times_s) / radar.frame_interval_s
    text = (
        f"a frame takes {1e3 * np.median(times_s):.1f} ms, "
        f"at worst {1e3 * max(times_s):.0f} ms, of {1e3 * radar.frame_interval_s:.0f} ms"
    )
    return Finding("ok" if share < 0.5 else "warn" if share < 1 else "FAIL", "speed", text)
