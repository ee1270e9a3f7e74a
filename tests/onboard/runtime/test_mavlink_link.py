import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface.devices.mavlink import MavlinkDecoder
from nextlook.firmware_iface.samples import Attitude, Command
from nextlook.onboard.base.advice import BLANK_ADVICE
from nextlook.onboard.runtime.mavlink_link import MavlinkLink
from nextlook.trainer.world.autopilot import Autopilot
from nextlook.trainer.world.vehicles import State

FLYING = BLANK_ADVICE | {
    "status": "ok",
    "label": "Fischkutter mit einem sehr, sehr langen Namen ß",
    "probabilities": {"Fischkutter mit einem sehr, sehr langen Namen ß": 0.75},
    "plan": "fly",
    "next_aspect_deg": 45.0,
    "viewpoint": {"course_deg": 292.0, "distance_m": 310.0, "alt_m": 15.0},
}


class Loopback:
    def __init__(self):
        self.autopilot, self.decoder = Autopilot(np.random.default_rng(0)), MavlinkDecoder()
        self.link = MavlinkLink(self.autopilot.hear, self.decoder, reports=True, system=1)
        self.step = 0

    def run(self, seconds, advice=None):
        samples = []
        for _ in range(round(58 * seconds)):
            self.step += 1
            samples += self.decoder.feed(self.autopilot.send(self.step / 58, State(0j, 0j, 0.0)))
            if self.step % 15 == 0:
                self.link.tick(self.step / 58)
            if advice:
                self.link.advise(advice)
        return samples

    def heard(self, kind):
        return [each for each in self.autopilot.heard if each.get_type() == kind]


def test_streams_are_requested_once_and_again_after_a_reboot():
    loop = Loopback()
    assert not loop.run(0.2)
    loop.run(5)
    requests = len(loop.heard("COMMAND_LONG"))
    assert sum(isinstance(each, Attitude) for each in loop.run(5)) == 290
    assert len(loop.heard("COMMAND_LONG")) == requests
    loop.autopilot.reboot(loop.step / 58)
    assert any(isinstance(each, Attitude) for each in loop.run(5))
    assert {(each.get_srcSystem(), each.get_srcComponent()) for each in loop.autopilot.heard} == {
        (7, 191)
    }


def test_a_fast_radars_advice_fits_a_slow_radio():
    loop = Loopback()
    loop.run(20, FLYING)
    assert sum(len(each.get_msgbuf()) for each in loop.autopilot.heard) / 20 < 5760 / 15
    assert loop.heard("STATUSTEXT")[0].text == "NL Fischkutter mit ein 75% aspect 045 fly 292 310m"
    assert len(loop.heard("STATUSTEXT")) <= 3
    assert 18 <= len(loop.heard("HEARTBEAT")) <= 22


def test_old_advice_is_withdrawn():
    loop = Loopback()
    loop.run(2, FLYING)
    loop.link.advise(BLANK_ADVICE | {"status": "radar_silent"})
    loop.run(2)
    assert {each.value for each in loop.heard("NAMED_VALUE_FLOAT")[-8:]} == {-1}
    assert loop.heard("STATUSTEXT")[-1].text == "NL radar_silent"


@pytest.mark.parametrize(
    ("action", "component", "expected", "result"),
    [
        (3, 191, [Command(designation={"mmsi": 244_730_036})], [dialect.MAV_RESULT_ACCEPTED]),
        (0, 191, [Command()], [dialect.MAV_RESULT_ACCEPTED]),
        (19, 191, [], [dialect.MAV_RESULT_DENIED]),
        (0, 1, [], []),
    ],
)
def test_a_ground_station_can_designate(action, component, expected, result):
    loop, station = Loopback(), dialect.MAVLink(None, 255, 190)
    loop.run(1)
    message = station.command_int_encode(
        7, component, 0, dialect.MAV_CMD_USER_1, 0, 0, action, 0, 0, 0, 244_730_036, 0, 0
    )
    assert loop.decoder.feed(message.pack(station)) == expected
    loop.run(1)
    assert [each.result for each in loop.heard("COMMAND_ACK")] == result
