"""A `nextlook run` process on this machine, and the faults of the computer that it runs on."""

import dataclasses
import fcntl
import os
import resource
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import IO, Any

import tomlkit

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.links import READ_BYTES
from nextlook.onboard.config import Config
from nextlook.trainer.world.faults import KILLS, Fault

#: Far beyond any frame's work, even on a busy machine.
PATIENCE_S = 30.0

# The least that Linux allows, so that a few unread lines fill it.
_PIPE_BYTES = 4096
_KEPT_MESSAGE_BYTES = 2**20


class LoopFailure(Exception):
    """The loop died or hung. The flight is over, and has failed."""


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(each) for key, each in value.items() if each is not None}
    return value


def config_text(config: Config) -> str:
    try:
        return tomlkit.dumps(_without_none(dataclasses.asdict(config)))
    except (TypeError, ValueError) as error:
        raise InputError(f"the loop's settings cannot be written as TOML: {error}") from None


class Companion:
    """`folder` is for its scratch files."""

    def __init__(self, config: Config, folder: Path, *, slow_disk: bool = False) -> None:
        #: The end of what it has written to standard error.
        self.messages = bytearray()
        #: When it was last killed outright, on the monotonic clock.
        self.killed_s: list[float] = []
        self.running = False
        self._config, self._path = config, folder / "run.toml"
        self._stall_flag = folder / "disk-stalled"
        self._module = ["nextlook.onboard"]
        if slow_disk:
            self._module = ["nextlook.trainer.rig.slow_disk", str(self._stall_flag)]
        self._reading = True
        self.start()

    def start(self) -> None:
        """Returns once its ports are open."""
        self._write_config()
        command = [sys.executable, "-m", *self._module, "run", "--json", str(self._path)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        assert self.process.stdout and self.process.stderr
        self._pipes: list[IO[bytes]] = [self.process.stdout, self.process.stderr]
        self.running, self._reading, said = True, True, b""
        while b"ready; " not in said:
            ready = select.select(self._pipes[1:], [], [], PATIENCE_S)[0]
            if not (data := ready and os.read(self._pipes[1].fileno(), READ_BYTES)):
                self._end(signal.SIGKILL)
                cause = said.decode(errors="replace").removeprefix("nextlook: ").strip()
                raise InputError(cause.removeprefix(f"{self._path}: ") or "the loop did not start")
            said += data
        self.messages += said

    @property
    def pipes(self) -> list[IO[bytes]]:
        """Those that somebody is reading."""
        return [each for each in self._pipes if self._reading and not each.closed]

    def listen(self, ready: list[Any]) -> None:
        """Read those of its pipes that are in `ready`."""
        for pipe in set(self.pipes).intersection(ready):
            if not (data := os.read(pipe.fileno(), READ_BYTES)):
                pipe.close()
            elif pipe is self.process.stderr:
                self.messages += data
                del self.messages[:-_KEPT_MESSAGE_BYTES]
        if self.running and self.process.poll() is not None:
            self.stop()
            raise LoopFailure("the loop ended by itself")

    def begin(self, fault: Fault) -> None:
        if not self.running:
            return
        match fault.kind:
            case "blocked_output":
                while ready := select.select(self.pipes, [], [], 0)[0]:
                    self.listen(ready)
                for pipe in self.pipes:
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
                self._reading = False
            case "closed_output":
                for pipe in self._pipes:
                    pipe.close()
            case "full_disk":
                self._limit_file_size(0)
            case "slow_disk":
                self._stall_flag.touch()
            case "sigterm":
                self.stop()
            case "sigkill":
                self.killed_s.append(time.monotonic())
                self._end(signal.SIGKILL)
            case "model_swap":
                offered = str(Path(str(fault.model)).resolve())
                self._config = dataclasses.replace(self._config, model=offered)
                self._write_config()
                self.process.send_signal(signal.SIGHUP)

    def end(self, fault: Fault) -> None:
        if fault.kind in KILLS and not self.running:
            self.start()
        elif fault.kind == "blocked_output":
            self._reading = True
        elif fault.kind == "full_disk" and self.running:
            self._limit_file_size(None)
        elif fault.kind == "slow_disk":
            self._stall_flag.unlink(missing_ok=True)

    def stop(self) -> None:
        """With SIGTERM, which it must answer by exiting with status 0."""
        if self.running and (status := self._end(signal.SIGTERM)):
            raise LoopFailure(f"the loop ended with status {status}")

    def _end(self, number: int) -> int:
        self.running = False
        self.process.send_signal(number)
        deadline_s = time.monotonic() + PATIENCE_S
        while self.pipes and time.monotonic() < deadline_s:
            self.listen(select.select(self.pipes, [], [], 1)[0])
        try:
            self.process.wait(max(deadline_s - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            self.process.kill()
        for pipe in self._pipes:
            pipe.close()
        return self.process.wait()

    def _write_config(self) -> None:
        self._path.write_text(config_text(self._config), "utf-8")

    def _limit_file_size(self, size: int | None) -> None:
        """The kernel then fails its writes to any file, as a full disk does."""
        usual, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        limits = usual if size is None else size, most
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, limits)
