"""A recorded flight in the place of a simulated world. Advice changes nothing in it."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.config import Config
from nextlook.onboard.logs.replay import trusted_config
from nextlook.trainer.world.devices import Device
from nextlook.trainer.world.line_faults import Burst
from nextlook.trainer.world.scenario import Scenario

_STEP_S = 0.5


class Playback:
    def __init__(self, scenario: Scenario, named_decoders: Collection[str] = ()) -> None:
        self.log = LogReader(Path(str(scenario.recording)))
        self._config = trusted_config(self.log, named_decoders)
        self.scenario = dataclasses.replace(scenario, radar=self._config.radar)
        self.time_s = 0.0
        self.truth = None
        self.devices: dict[str, Device] = {}
        self.ports = [name for name in self._config.inputs if scenario.plays(name)]
        self._bursts = self._read()
        self._next = next(self._bursts, None)

    @property
    def finished(self) -> bool:
        return self._next is None or self.time_s >= self.scenario.duration_s

    def config(self, ports: Mapping[str, str]) -> Config:
        """The flight's own, less every port that it names: a log must not choose what is opened."""
        inputs = {
            name: dataclasses.replace(source, port=ports[name], command_port=None, radar_cfg=None)
            for name, source in self._config.inputs.items()
            if name in self.ports
        }
        given = self.scenario
        return dataclasses.replace(
            self._config, inputs=inputs | given.inputs, outputs={}, model=given.model, log=given.log
        )

    def move(self) -> list[Burst]:
        self.time_s += _STEP_S
        bursts = []
        while self._next and self._next.time_s < self.time_s:
            bursts.append(self._next)
            self._next = next(self._bursts, None)
        return bursts

    def look(self) -> list[Burst]:
        return []

    def follow(self, advice: Advice) -> None:
        """The aircraft flies as it did."""

    def _read(self) -> Iterator[Burst]:
        start_s = None
        for event in self.log:
            if not isinstance(event, dict):
                start_s = event.time_s if start_s is None else start_s
                if isinstance(event, Received) and event.port in self.ports:
                    yield Burst(event.time_s - start_s, event.port, event.data)
