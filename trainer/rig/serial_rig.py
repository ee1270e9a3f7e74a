"""Plays a world to one onboard loop over serial lines, and notes what comes back."""

import contextlib
import dataclasses
import secrets
import select
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from nextlook.firmware_iface import native
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.framing import Deframer, Message
from nextlook.firmware_iface.samples import RadarFrame
from nextlook.onboard.base.advice import Advice, read_advice
from nextlook.onboard.config import Bench, Config, OutputSettings
from nextlook.onboard.core.intake import Intake
from nextlook.trainer.rig.companion import PATIENCE_S, Companion, LoopFailure
from nextlook.trainer.rig.playback import Playback
from nextlook.trainer.rig.wires import RealPort, Terminal, Wire
from nextlook.trainer.world.faults import KILLS, Fault
from nextlook.trainer.world.line_faults import Burst, LineFaults
from nextlook.trainer.world.scenario import ADVICE, SerialLine
from nextlook.trainer.world.world import World

Source = World | Playback

#: Time for the loop's tick, and for a line to cross its wire.
SLACK_S = 1.0

_POLL_S = 0.01
# In real time, a frame is simulated this long before it is due.
_LEAD_S = 0.15
# A device's replies come on another thread than the advice, a moment apart.
_REPLY_S = 0.02
_LAST_ADVICE_S = 2.0
_TEAM_KEY = secrets.token_hex(32)


class Heard(NamedTuple):
    #: On the world's clock, and on the monotonic one.
    time_s: float
    wall_s: float
    advice: Advice


@dataclass
class Flight:
    """All that the rig saw of the loop, from outside."""

    lines: list[Heard] = field(default_factory=list)
    health: list[Message] = field(default_factory=list)
    #: From the last byte of each radar frame to its advice.
    latencies_s: list[float] = field(default_factory=list)
    #: When each burst that holds an intact frame was due to be sent.
    frames_s: list[float] = field(default_factory=list)
    #: When the loop was ready again after each fault that ended it.
    restarts_s: dict[Fault, float] = field(default_factory=dict)
    failure: str | None = None


class SerialRig(contextlib.ExitStack):
    """Unless in real time, the rig supplies the loop's clock and awaits each step's end."""

    def __init__(self, world: Source, log_dir: Path, *, real_time: bool = False) -> None:
        super().__init__()
        scenario = world.scenario
        self.flight = Flight()
        #: The flights of the other aircraft, if this one leads a team.
        self.wingmen: list[Flight] = []
        self.companion: Companion | None = None
        self._world = world
        self._real_time = real_time or scenario.needs_real_time
        if self._real_time and scenario.team:
            raise InputError("a [team] flies on the rig's clock; leave out --real-time")
        self._deframer = Deframer(native.SYNC, live=True)
        self._sent_s: dict[int, float] = {}
        self._start_s = self._earlier_s = 0.0
        self._ticks = 0
        _check_names(world)
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._wires = {}
            for number, name in enumerate([*world.ports, ADVICE]):
                line = scenario.ports.get(name, SerialLine())
                end = (
                    RealPort(line.port, line.baud) if line.port else Terminal(folder / str(number))
                )
                stack.callback(end.close)
                self._wires[name] = Wire(end, line.baud)
            #: What the loop is started with, or on a separate computer should be.
            self.config = self._config(log_dir)
            if self.config.team:
                (folder / "team.key").write_text(_TEAM_KEY)
                team = dataclasses.replace(self.config.team, key_file=str(folder / "team.key"))
                self.config = dataclasses.replace(self.config, team=team)
            self._decoders = Intake(self.config).decoders
            if not scenario.remote:
                slow_disk = any(each.kind == "slow_disk" for each in scenario.faults)
                self.companion = Companion(self.config, folder, slow_disk=slow_disk)
                stack.callback(self._stop)
            self.push(stack.pop_all())

    def fly(self, world: Source | None = None) -> Iterator[Advice]:
        """A further `world`, with the same devices, goes on with the same loop and a new flight."""
        if world is not None:
            self._earlier_s += self._world.time_s
            self._world, self.flight = world, Flight()
        world, faults = self._world, self._world.scenario.faults
        self._line_faults = LineFaults(faults, world.scenario.seed)
        self._waiting = [f for f in faults if f.acts_on == "computer" or f.kind == "unplug"]
        self._active: list[Fault] = []
        self._start_s, told = time.monotonic(), 0
        try:
            for _ in self._paced_steps() if self._real_time else self._locked_steps():
                yield from (each.advice for each in self.flight.lines[told:])
                told = len(self.flight.lines)
        except LoopFailure as failure:
            self.flight.failure = str(failure)

    def _config(self, log_dir: Path) -> Config:
        world, paths = self._world, {name: each.end.path for name, each in self._wires.items()}
        config, lines = world.config(paths), defaultdict(SerialLine, world.scenario.ports)
        outputs = {ADVICE: OutputSettings(paths[ADVICE], baud=lines[ADVICE].baud)}
        if "own" in world.devices and world.devices["own"].decoder == "mavlink":
            outputs["autopilot"] = OutputSettings(paths["own"], "mavlink")
        inputs = {
            name: dataclasses.replace(source, baud=lines[name].baud or source.baud)
            for name, source in config.inputs.items()
        }
        return dataclasses.replace(
            config,
            inputs=inputs,
            outputs=outputs,
            model=config.model and str(Path(config.model).resolve()),
            log_dir=str(log_dir.resolve()),
            bench=None if self._real_time else Bench(paths[ADVICE]),
        )

    def _locked_steps(self) -> Iterator[None]:
        world = self._world
        self._tick({})
        while not world.finished:
            bursts = self._line_faults.spoil(world.move() + world.look())
            self._switch_faults(world.time_s)
            # What a port was sent just before it was unplugged has no reader to count it.
            live = [each for each in bursts if self._wires[each.port].end.descriptors]
            sent: defaultdict[str, bytes] = defaultdict(bytes)
            for burst in live if self.companion and self.companion.running else ():
                sent[burst.port] += burst.data
            for port, data in sent.items():
                self._wires[port].send(0.0, data, self._frames_in(Burst(world.time_s, port, data)))
            self._tick({port: len(data) for port, data in sent.items()})
            if any(device.replies for device in world.devices.values()):
                self._pump_until(time.monotonic() + _REPLY_S)
            yield

    def _paced_steps(self) -> Iterator[None]:
        world = self._world
        lead_s = min(_LEAD_S, world.scenario.radar.frame_interval_s / 2)
        while not world.finished:
            self._schedule(world.move())
            self._pump_until(self._start_s + world.time_s - lead_s)
            self._schedule(world.look())
            yield
        self._pump_until(self._start_s + world.time_s)
        deadline_s = time.monotonic() + _LAST_ADVICE_S
        while self._unanswered() and time.monotonic() < deadline_s:
            self._pump(_POLL_S)
        yield

    def _unanswered(self) -> bool:
        return bool(self._sent_s) or any(not each.idle for each in self._wires.values())

    def _schedule(self, bursts: list[Burst]) -> None:
        scenario = self._world.scenario
        for burst in bursts if not (scenario.recording or scenario.faults) else ():
            if self._wires[burst.port].byte_s * len(burst.data) > scenario.radar.frame_interval_s:
                raise InputError(
                    f"ports.{burst.port}.baud is too low for frames of {len(burst.data):,} bytes"
                )
        for burst in self._line_faults.spoil(bursts):
            frames = self._frames_in(burst)
            self._wires[burst.port].send(self._start_s + burst.time_s, burst.data, frames)

    def _frames_in(self, burst: Burst) -> list[int]:
        if burst.port in self._world.devices:
            return []
        samples = self._decoders[burst.port].feed(burst.data)
        frames = [each.sequence for each in samples if isinstance(each, RadarFrame)]
        self.flight.frames_s += [burst.time_s] * bool(frames)
        return frames

    def _tick(self, sent: dict[str, int], events: int = 0) -> None:
        if not (self.companion and self.companion.running):
            return
        time_us = round((self._earlier_s + self._world.time_s) * 1e6)
        tick = {"type": "tick", "time_us": time_us, "sent": sent, "events": events}
        self._wires[ADVICE].send(0.0, native.encode(tick))
        self._ticks += 1
        deadline_s = time.monotonic() + PATIENCE_S
        while self._ticks:
            if time.monotonic() > deadline_s:
                raise LoopFailure("the loop hung: it did not answer the rig's tick")
            self._pump(_POLL_S)

    def _switch_faults(self, time_s: float) -> None:
        """Begin and end the faults that act on the computer and its plugs."""
        for fault in [each for each in self._waiting if each.at_s <= time_s]:
            self._waiting.remove(fault)
            self._active.append(fault)
            self._switch(fault, on=True)
        for fault in [each for each in self._active if each.end_s <= time_s]:
            self._active.remove(fault)
            self._switch(fault, on=False)

    def _switch(self, fault: Fault, *, on: bool) -> None:
        assert self.companion is not None
        events = int(fault.kind == "model_swap" and on)
        if fault.kind == "unplug":
            terminal = self._wires[fault.port].end
            if isinstance(terminal, Terminal) and bool(terminal.descriptors) == on:
                (terminal.close if on else terminal.plug)()
                events = 1
        else:
            (self.companion.begin if on else self.companion.end)(fault)
        if fault.kind in KILLS and not on:
            self.flight.restarts_s[fault] = self._now_s(time.monotonic())
        if events and not self._real_time:
            self._tick({}, events)

    def _pump_until(self, until_s: float) -> None:
        while (now_s := time.monotonic()) < until_s:
            if self._real_time:
                self._switch_faults(self._now_s(now_s))
            self._pump(min(until_s - now_s, _POLL_S))

    def _pump(self, wait_s: float) -> None:
        """Write what is due, wait until there is more to do, and read what has come."""
        readers: list[Any] = self.companion.pipes if self.companion else []
        writers: list[int] = []
        for wire in self._wires.values():
            self._sent_s |= wire.flush()
            readers += wire.end.descriptors[:1]
            if (due_in_s := wire.due_s - time.monotonic()) <= 0 and wire.end.descriptors:
                writers.append(wire.end.descriptors[0])
            else:
                wait_s = min(wait_s, max(due_in_s, _POLL_S / 20))
        ready = select.select(readers, writers, [], wait_s)[0]
        for name, wire in self._wires.items():
            if not wire.end.descriptors or wire.end.descriptors[0] in ready:
                for wall_s, data in wire.end.heard():
                    self._hear(name, wall_s, data)
        if self.companion:
            self.companion.listen(ready)

    def _hear(self, port: str, wall_s: float, data: bytes) -> None:
        world = self._world
        if port in world.devices:
            for advice in world.devices[port].hear(data):
                world.follow(advice)
        for message in self._deframer.feed(data) if port == ADVICE else ():
            kind = message.pop("type", None)
            self._ticks -= kind == "tock"
            if kind == "health":
                self.flight.health.append(message)
            elif kind == "advice":
                advice = read_advice(message)
                self.flight.lines.append(Heard(self._now_s(wall_s), wall_s, advice))
                if (sent_s := self._sent_s.pop(message["frame"], None)) is not None:
                    self.flight.latencies_s.append(wall_s - sent_s)
                # A pilot with a ground station goes by that alone.
                if "autopilot" not in self.config.outputs:
                    world.follow(advice)

    def _now_s(self, wall_s: float) -> float:
        return wall_s - self._start_s if self._real_time else self._world.time_s

    def _stop(self) -> None:
        assert self.companion is not None
        try:
            self.companion.stop()
        except LoopFailure as failure:
            self.flight.failure = self.flight.failure or str(failure)
        for wall_s, data in self._wires[ADVICE].end.heard():
            self._hear(ADVICE, wall_s, data)


def _check_names(world: Source) -> None:
    scenario = world.scenario
    faulted = [each.port for each in scenario.faults if each.acts_on != "computer"]
    for name in (*faulted, *(each for each in scenario.ports if each != ADVICE)):
        if name not in world.ports:
            raise InputError(f"the rig plays no device {name!r}; it plays {', '.join(world.ports)}")
    if ADVICE in world.ports:
        raise InputError(f"an input cannot be named {ADVICE!r}: that is the rig's own port")
