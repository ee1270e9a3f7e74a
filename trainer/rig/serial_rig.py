"""Flies a world against a separate `nextlook run`, over pseudo-terminals."""

import contextlib
import dataclasses
import os
import select
import subprocess
import sys
import tempfile
import time
import tty
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import tomlkit

from nextlook.firmware_iface import native
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.framing import Deframer, Message
from nextlook.firmware_iface.links import READ_BYTES
from nextlook.onboard.adviser import Advice
from nextlook.onboard.config import Bench, Config, Output
from nextlook.trainer.rig.world import Burst, World

# Far beyond any frame's work, even on a busy machine.
_PATIENCE_S = 30.0


class Terminal:
    """The rig's end of a pseudo-terminal. The loop opens `path` as it would a serial port."""

    def __init__(self) -> None:
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.path = os.ttyname(self._slave)
        self._deframer = Deframer(native.SYNC)

    def write(self, data: bytes) -> None:
        view = memoryview(data)
        while view:
            if not select.select([], [self._master], [], _PATIENCE_S)[1]:
                raise InputError("the onboard loop stopped reading its ports")
            view = view[os.write(self._master, view) :]

    def read(self, timeout_s: float = 0.0) -> bytes:
        ready = select.select([self._master], [], [], timeout_s)[0]
        return os.read(self._master, READ_BYTES) if ready else b""

    def messages(self, timeout_s: float) -> list[Message]:
        """Native messages, waiting up to `timeout_s` for the first."""
        deadline_s = time.monotonic() + timeout_s
        while data := self.read(max(deadline_s - time.monotonic(), 0)):
            if messages := self._deframer.feed(data):
                return messages
        return []

    def close(self) -> None:
        os.close(self._master)
        os.close(self._slave)


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(each) for key, each in value.items() if each is not None}
    return value


@contextlib.contextmanager
def running(config: Config, stdout: IO[bytes] | int) -> Iterator[subprocess.Popen[str]]:
    """A `nextlook run` process that has opened its ports. It is stopped with SIGTERM."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.toml")
        path.write_text(tomlkit.dumps(_without_none(dataclasses.asdict(config))), "utf-8")
        command = [sys.executable, "-m", "nextlook.onboard", "run", "--json", str(path)]
        with subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr is not None
            try:
                if not (line := process.stderr.readline()).startswith("ready"):
                    cause = line + process.stderr.read()
                    raise InputError(cause.removeprefix("nextlook: ").removeprefix(f"{path}: "))
                yield process
            finally:
                process.terminate()
                if process.stderr is not None and process.wait() != 2:
                    sys.stderr.write(process.stderr.read())


class SerialRig:
    """Faster than real time, the rig supplies the loop's clock and awaits each step's end."""

    def __init__(self, world: World, *, real_time: bool) -> None:
        #: From the last byte of each radar frame to its advice, measured outside the loop.
        self.latencies_s: list[float] = []
        self.process: subprocess.Popen[str] | None = None
        self._world = world
        self._real_time = real_time
        self._terminals: defaultdict[str, Terminal] = defaultdict(Terminal)

    def fly(self, log_dir: Path, advice_file: IO[bytes] | int) -> Iterator[Advice]:
        world = self._world
        with contextlib.ExitStack() as stack:
            stack.callback(self._close)
            self.process = stack.enter_context(running(self._config(log_dir), advice_file))
            start_s = time.monotonic()
            if not self._real_time:
                self._play_at_once([])
            while not world.finished:
                bursts = world.step()
                if self._real_time:
                    self._play_paced(bursts, start_s)
                else:
                    self._play_at_once(bursts)
                for advice in self._await_advice(any(each.port == "radar" for each in bursts)):
                    if world.scenario.aircraft.link == "native":
                        world.follow(advice)
                    yield advice
                for name, device in world.devices.items():
                    # A device's replies come on another thread than the advice, a moment apart.
                    while data := self._terminals[name].read(0.02 * (device.decoder == "mavlink")):
                        for heard in device.hear(data):
                            world.follow(heard)

    def _close(self) -> None:
        for terminal in self._terminals.values():
            terminal.close()

    def _config(self, log_dir: Path) -> Config:
        world, terminals = self._world, self._terminals
        config = world.config({name: terminals[name].path for name in ("radar", *world.devices)})
        outputs = {"advice": Output(terminals["advice"].path)}
        if world.scenario.aircraft.link == "mavlink":
            outputs["autopilot"] = Output(terminals["own"].path, "mavlink")
        return dataclasses.replace(
            config,
            outputs=outputs,
            model=config.model and str(Path(config.model).resolve()),
            log_dir=str(log_dir.resolve()),
            bench=None if self._real_time else Bench(terminals["clock"].path),
        )

    def _play_paced(self, bursts: list[Burst], start_s: float) -> None:
        for burst in bursts:
            time.sleep(max(start_s + burst.time_s - time.monotonic(), 0))
            self._terminals[burst.port].write(burst.data)

    def _play_at_once(self, bursts: list[Burst]) -> None:
        sent: defaultdict[str, int] = defaultdict(int)
        for burst in bursts:
            self._terminals[burst.port].write(burst.data)
            sent[burst.port] += len(burst.data)
        tick = {"type": "tick", "time_us": round(self._world.time_s * 1e6), "sent": sent}
        self._terminals["clock"].write(native.encode(tick))
        if not self._terminals["clock"].messages(_PATIENCE_S):
            raise InputError("the onboard loop did not answer the rig's tick")

    def _await_advice(self, expected: bool) -> list[Advice]:
        sent_s = time.monotonic()
        advice = self._terminals["advice"].messages(0)
        while expected and all(each["frame"] is None for each in advice):
            if not (more := self._terminals["advice"].messages(_PATIENCE_S)):
                raise InputError("the onboard loop gave no advice for a frame")
            advice += more
        if expected and self._real_time:
            self.latencies_s.append(time.monotonic() - sent_s)
        return advice
