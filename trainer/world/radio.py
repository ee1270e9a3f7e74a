"""The simulated radio between aircraft, which loses, repeats and reorders messages."""

import numpy as np

from nextlook.firmware_iface import team_link
from nextlook.firmware_iface.framing import Deframer, pack
from nextlook.onboard.base.advice import Advice
from nextlook.trainer.world.devices import Device
from nextlook.trainer.world.scenario import Formation
from nextlook.trainer.world.vehicles import State


class SimulatedRadio(Device):
    """All the radios in `net` hear this one, which joins them."""

    decoder = "team"
    replies = True

    def __init__(
        self, rng: np.random.Generator, formation: Formation, net: list["SimulatedRadio"]
    ) -> None:
        super().__init__(rng)
        #: Every message that its loop has sent.
        self.transmitted: list[bytes] = []
        self._formation, self._net = formation, net
        self._deframer = Deframer(team_link.SYNC)
        self._time_s = 0.0
        self._in_the_air: list[tuple[float, bytes]] = []
        net.append(self)

    def send(self, time_s: float, state: State) -> bytes:
        self._time_s = time_s
        due = sorted(each for each in self._in_the_air if each[0] < time_s)
        self._in_the_air = [each for each in self._in_the_air if each[0] >= time_s]
        return b"".join(data for _, data in due)

    def hear(self, data: bytes) -> list[Advice]:
        given = self._formation
        for message in self._deframer.feed(data):
            self.transmitted.append(sent := pack(team_link.SYNC, message))
            for other in (each for each in self._net if each is not self):
                copies = (self.rng.random() >= given.loss) * (
                    1 + (self.rng.random() < given.repeats)
                )
                delays_s = self.rng.uniform(0, given.delay_s, copies).tolist()
                other._in_the_air += [(self._time_s + delay_s, sent) for delay_s in delays_s]
        return []
