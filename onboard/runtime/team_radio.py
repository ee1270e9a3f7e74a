"""The loop's end of the link between aircraft. Only this holds the key."""

from collections.abc import Iterable
from pathlib import Path

from nextlook.firmware_iface import team_link
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Event, Received
from nextlook.onboard.base.settings import read_text
from nextlook.onboard.config import Config
from nextlook.onboard.runtime.wiring import Wiring
from nextlook.onboard.team.report import Report

_MIN_KEY_CHARACTERS = 32


def read_key(config: Config) -> bytes:
    if config.team is None or config.team.key_file is None:
        raise InputError("team.key_file is missing; make one with: openssl rand -hex 32")
    key = read_text(Path(config.team.key_file)).strip()
    if len(key) < _MIN_KEY_CHARACTERS:
        raise InputError(f"{config.team.key_file}: a key needs {_MIN_KEY_CHARACTERS} characters")
    return key.encode()


class Radio:
    def __init__(self, config: Config, wiring: Wiring) -> None:
        assert config.team is not None
        self._key = read_key(config)
        self.verifier = team_link.Verifier(self._key)
        (self._name,) = config.team_inputs
        addresses = config.team.send_to or (config.inputs[self._name].port,)
        self._ports = [wiring.port(address) for address in addresses]

    def admit(self, event: Event) -> None:
        """Strip all that is not genuine from an event of this link."""
        if isinstance(event, Received) and event.port == self._name:
            event.data = self.verifier.verified(event.data)

    def send(self, reports: Iterable[Report]) -> None:
        for report in reports:
            data = team_link.encode(report.to_bytes(), self._key)
            for port in self._ports:
                port.send(data)
