"""Opens a configuration's ports, starts its devices, and makes its outputs."""

import contextlib
import typing
from collections.abc import Mapping

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.devices import ti_console
from nextlook.firmware_iface.ports import Inbox, Port
from nextlook.onboard.config import Config
from nextlook.onboard.runtime.outputs import JsonOutput, NativeOutput, Output

if typing.TYPE_CHECKING:
    from nextlook.firmware_iface.devices.mavlink import MavlinkDecoder

_FORMATS = {"native": NativeOutput, "jsonl": JsonOutput}
# Waking for each of 70 messages a second costs more than all the signal processing.
_MAVLINK_PAUSE_S = 0.1


class Wiring(contextlib.ExitStack):
    """Closes every port that it opened when it exits."""

    def __init__(self) -> None:
        super().__init__()
        self.inbox = Inbox()
        #: By address.
        self.ports: dict[str, Port] = {}

    def port(
        self, address: str, baud: int | None = None, name: str | None = None, pause_s: float = 0.0
    ) -> Port:
        if address not in self.ports:
            self.ports[address] = Port(name, address, baud, self.inbox, pause_s)
            self.callback(self.ports[address].close)
        return self.ports[address]

    def connect(self, config: Config, decoders: Mapping[str, Decoder]) -> list[Output]:
        autopilots: dict[str, Decoder | None] = {}
        for name, source in config.inputs.items():
            # A UDP read is one datagram, so pausing there would fall behind.
            gathers = source.decoder == "mavlink" and not source.port.startswith("udp")
            self.port(source.port, source.baud, name, _MAVLINK_PAUSE_S * gathers)
            if source.command_port is not None:
                ti_console.configure(source.command_port, source.options["cfg"])
            if source.decoder == "mavlink":
                autopilots[source.port] = decoders[name]

        outputs: list[Output] = []
        systems = {}
        for sink in config.outputs.values():
            port = self.port(sink.port, sink.baud)
            if sink.format == "mavlink":
                systems[sink.port] = sink.system
                autopilots.setdefault(sink.port, None)
            else:
                outputs.append(_FORMATS[sink.format](port.send))
        for address, decoder in autopilots.items():
            from nextlook.onboard.runtime.mavlink_link import MavlinkLink

            reader = typing.cast("MavlinkDecoder | None", decoder)
            reports, system = address in systems, systems.get(address, 1)
            outputs.append(
                MavlinkLink(self.port(address).send, reader, reports=reports, system=system)
            )
        return outputs
