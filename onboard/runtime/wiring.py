"""Opens a configuration's ports, starts its devices, and makes its outputs."""

import contextlib
import typing
from collections.abc import Mapping

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.devices import dca1000_card, ti_console
from nextlook.firmware_iface.links import line_baud
from nextlook.firmware_iface.ports import Inbox, Port
from nextlook.onboard.config import Config
from nextlook.onboard.runtime.downlink import setup_of
from nextlook.onboard.runtime.outputs import Output, PortOutput

if typing.TYPE_CHECKING:
    from nextlook.firmware_iface.devices.mavlink import MavlinkDecoder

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
        for name, source in config.inputs.items():
            # A file is paced by its own baud rate.
            gathers = source.decoder == "mavlink" and not source.port.startswith("file://")
            self.port(source.port, source.baud, name, _MAVLINK_PAUSE_S * gathers)
            # The card must be recording before the radar starts.
            if source.card_port is not None:
                dca1000_card.start(source.card_port, source.port, source.options)
            if source.command_port is not None:
                ti_console.configure(source.command_port, source.options["cfg"])
        outputs: list[Output] = []
        for sink in config.outputs.values():
            port = self.port(sink.port, sink.baud)
            if sink.format != "mavlink":
                baud = line_baud(sink.port, port.baud or sink.baud)
                outputs.append(PortOutput(port.send, sink.format, setup_of(config), baud))
        return outputs + self._mavlink_links(config, decoders)

    def _mavlink_links(self, config: Config, decoders: Mapping[str, Decoder]) -> list[Output]:
        """One for each port that speaks MAVLink, whichever way."""
        inputs = {
            each.port: name for name, each in config.inputs.items() if each.decoder == "mavlink"
        }
        systems = {
            each.port: each.system for each in config.outputs.values() if each.format == "mavlink"
        }
        links: list[Output] = []
        for address in inputs | systems:
            # Late, as they need the `devices` extra.
            from nextlook.onboard.runtime.mavlink.gimbal import GimbalPointer
            from nextlook.onboard.runtime.mavlink.link import MavlinkLink

            decoder, pointer, antenna = None, None, config.antenna
            if name := inputs.get(address):
                decoder = typing.cast("MavlinkDecoder", decoders[name])
                if antenna.point_gimbal and antenna.gimbal_id and config.inputs[name].role == "own":
                    pointer = GimbalPointer(antenna.gimbal_id, config.calibration)
            setup = setup_of(config) if address in systems else None
            send, system = self.ports[address].send, systems.get(address, 1)
            links.append(MavlinkLink(send, decoder, setup=setup, system=system, pointer=pointer))
        return links
