import json
import math
from pathlib import Path

import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.samples import Attitude, Command, RadarFrame
from nextlook.onboard.base.advice import BLANK_ADVICE
from nextlook.onboard.config import Antenna, Config, Input
from nextlook.onboard.core.senses import Senses
from nextlook.onboard.dsp.radar import Calibration
from nextlook.onboard.runtime.downlink import setup_of
from nextlook.onboard.runtime.mavlink.gimbal import GimbalPointer
from nextlook.onboard.runtime.mavlink.link import MavlinkLink
from nextlook.trainer.world.autopilot import LAUNCH_UTC_S, Autopilot
from nextlook.trainer.world.vehicles import State
from tests.support.lines import flying
from tests.support.messages import mavlink

ACCEPTED, DENIED = dialect.MAV_RESULT_ACCEPTED, dialect.MAV_RESULT_DENIED
ACTIONS = Path(__file__).parents[3] / "deploy" / "qgroundcontrol-actions.json"
STEP_HZ = 60


class Loopback:
    """The link, wired to the rig's autopilot."""

    def __init__(self, loop_hz=50, gimbal_id=None):
        calibration = Calibration(azimuth_offset_deg=2.0, depression_offset_deg=-0.5)
        inputs, antenna = {"own": Input("a", decoder="mavlink")}, Antenna(gimbal_id=gimbal_id)
        config = Config(inputs, antenna=antenna, calibration=calibration)
        self.autopilot, self.senses = Autopilot(np.random.default_rng(0), loop_hz), Senses(config)
        self.link = MavlinkLink(
            lambda data: self.autopilot.hear(data),
            self.senses.intake.decoders["own"],
            setup=setup_of(config),
            pointer=gimbal_id and GimbalPointer(gimbal_id, calibration),
        )
        self.step = 0

    @property
    def now_s(self):
        return self.step / STEP_HZ

    def feed(self, data):
        return [sample for _, sample in self.senses.take(Received(self.now_s, "own", data))]

    def run(self, seconds, advice=None):
        """`advice` makes the line of each of 20 frames a second from its time."""
        samples = []
        for _ in range(round(STEP_HZ * seconds)):
            samples += self.feed(self.autopilot.send(self.now_s, State(0j, 0j, 30.0)))
            if advice and self.step % 3 == 0:
                self.link.advise(advice(self.now_s))
            if self.step % 15 == 0:
                self.link.tick(self.now_s)
            self.step += 1
        return samples

    def attitude_hz(self, seconds=2):
        return sum(isinstance(each, Attitude) for each in self.run(seconds)) / seconds

    def heard(self, kind):
        return [each for each in self.autopilot.heard if each.get_type() == kind]

    def texts(self):
        return [(each.severity, each.text) for each in self.heard("STATUSTEXT")]

    def values(self):
        named = self.heard("NAMED_VALUE_FLOAT") + self.heard("NAMED_VALUE_INT")
        return {each.name: each.value for each in named}


@pytest.mark.parametrize(("loop_hz", "rate_hz"), [(400, 58), (50, 40), (25, 20)])
def test_the_best_rate_that_is_granted_comes_in_a_second_and_is_not_asked_again(loop_hz, rate_hz):
    loop = Loopback(loop_hz)
    loop.run(1)
    requests = len(loop.heard("COMMAND_LONG"))
    assert loop.attitude_hz(8) == pytest.approx(rate_hz, abs=1)
    assert len(loop.heard("COMMAND_LONG")) == requests
    senders = {(each.get_srcSystem(), each.get_srcComponent()) for each in loop.autopilot.heard}
    assert senders == {(7, 191)}
    assert {each.get_msgbuf()[0] for each in loop.autopilot.heard} == {dialect.PROTOCOL_MARKER_V2}
    assert loop.senses.intake.timeline.utc_offset_s == pytest.approx(LAUNCH_UTC_S, abs=0.01)


def test_rates_come_back_after_a_ground_station_cuts_them_and_after_a_reboot():
    loop = Loopback()
    loop.run(30.2)
    assert loop.attitude_hz(1) <= 5
    loop.run(3)
    assert loop.attitude_hz() == pytest.approx(40, abs=1)
    loop.autopilot.reboot(loop.now_s)
    loop.run(5)
    kinds = {type(each).__name__ for each in loop.run(2)}
    assert kinds == {"Attitude", "Position", "ClockMark", "Gimbal"}
    assert loop.attitude_hz() == pytest.approx(40, abs=1)


def test_a_lower_rate_is_tried_when_refusals_are_lost():
    loop = Loopback()
    hear = loop.autopilot.hear
    loop.autopilot.hear = lambda data: (hear(data), loop.autopilot._answers.clear())
    loop.run(5)
    assert loop.attitude_hz() == pytest.approx(40, abs=1)


def test_a_rate_that_stays_too_low_is_reported():
    loop = Loopback(loop_hz=5)
    loop.run(6)
    assert loop.senses.navigation.faults() == [
        "the autopilot's attitude rate is too low: 1 Hz, of 8 Hz needed"
    ]


@pytest.mark.parametrize("contacts", [1, 50])
def test_a_fast_radars_flickering_advice_takes_a_third_of_a_slow_radio(contacts):
    loop = Loopback()
    loop.run(10, lambda t: flying(t, contacts, status=("ok", "no_target")[round(t * 20) % 3 > 1]))
    assert sum(len(each.get_msgbuf()) for each in loop.autopilot.heard) / 10 < 5760 / 3
    assert len([text for severity, text in loop.texts() if severity < 6]) <= 4
    assert 9 <= len(loop.heard("HEARTBEAT")) <= 11


def test_the_pilot_gets_places_and_the_probability_that_counts_strangers():
    loop = Loopback()
    loop.run(1, flying)
    assert [text for _, text in loop.texts()] == [
        "NL boat at -34.90000 138.30000",
        "NL fly to -34.91235 138.30432 alt 15m",
        "NL tug 60% aspect 045 fly 292 310m",
    ]
    values = loop.values()
    assert (values["NL_PROB"], values["NL_UNKNOWN"]) == pytest.approx((0.6, 0.25))
    assert (values["NL_VP_LAT"], values["NL_TGT_LON"]) == (-349_123_450, 1_383_000_000)
    loop.link.advise(BLANK_ADVICE | {"status": "radar_silent", "time_s": 1.0})
    loop.run(3)
    assert set(loop.values().values()) == {-1, 2**31 - 1}
    assert loop.texts()[-1][1] == "NL radar_silent"


def test_a_warning_goes_first_and_a_decision_is_loud_and_plain():
    loop, name = Loopback(), "Fisch\x1b[2J\nkutter mit einem sehr, sehr langen Namen ß"
    warning = "stand-off cannot be kept: contact 1 will pass at 330 m in 40 s"
    line = {"decision": name, "label": name, "probabilities": {name: 1.0}, "warning": warning}
    loop.run(1, lambda t: flying(t, **line))
    assert loop.autopilot.heard[0].get_type() == "STATUSTEXT"
    first, second, *_, last = loop.texts()
    assert first[0] == second[0] == dialect.MAV_SEVERITY_CRITICAL
    assert first[1] + second[1].removeprefix("NL") == f"NL {warning}"
    assert last[0] == dialect.MAV_SEVERITY_WARNING
    assert last[1].startswith("NL decided Fisch") and last[1].isprintable()


def test_each_of_many_decisions_is_said_once():
    loop, line = Loopback(), flying(contacts=4)
    line["contacts"][1]["decision"], line["contacts"][3]["decision"] = "ferry", "unknown"
    loop.run(5, lambda t: line | {"time_s": t})
    assert [text for _, text in loop.texts() if "decided" in text] == [
        "NL #2 decided ferry",
        "NL #4 decided unknown",
    ]


def test_the_reason_for_a_refusal_is_said_once():
    loop, reply = Loopback(), {"number": 1, "accepted": False, "text": "there is no contact 9"}
    loop.run(5, lambda t: flying(t, reply=reply, note=None if t else reply["text"]))
    assert loop.texts().count((dialect.MAV_SEVERITY_WARNING, "NL there is no contact 9")) == 1


def test_the_gimbal_is_claimed_and_pointed_and_nothing_else_is_commanded():
    loop = Loopback(gimbal_id=1)
    loop.autopilot.compass_deg = lambda _: 30.0
    loop.run(1, flying)
    loop.autopilot.lean_deg = 8.0, -25.0
    loop.run(2, flying)
    assert loop.autopilot.aim == pytest.approx({"azimuth_deg": 228.25, "depression_deg": 1.93})
    beam = loop.senses.navigation.pointing(RadarFrame(sequence=0), 2.8)
    assert (beam.azimuth_deg, beam.depression_deg) == pytest.approx((230.25, 1.43), abs=0.01)
    assert {each.command for each in loop.heard("COMMAND_LONG")} == {511, 1000, 1001}
    assert {each.get_type() for each in loop.autopilot.heard} == {
        *("HEARTBEAT", "COMMAND_LONG", "STATUSTEXT", "V2_EXTENSION"),
        *("NAMED_VALUE_FLOAT", "NAMED_VALUE_INT"),
    }
    loop.autopilot.reboot(loop.now_s)
    loop.run(6, lambda t: flying(t, antenna={"azimuth_deg": 12.0, "depression_deg": None}))
    assert loop.autopilot.aim == pytest.approx({"azimuth_deg": 10, "depression_deg": 1.93})


def test_no_gimbal_moves_unless_asked_and_a_refusal_is_told():
    loop = Loopback()
    loop.run(2, flying)
    assert {each.command for each in loop.heard("COMMAND_LONG")} == {511}
    loop = Loopback(gimbal_id=2)
    loop.run(2, flying)
    assert (4, "NL the autopilot refuses to point the gimbal") in loop.texts()


def test_lost_gps_is_noticed_within_a_second_and_so_is_its_return():
    loop = Loopback()
    navigation = loop.senses.navigation
    for has_fix in (True, False, True):
        loop.autopilot.has_fix = has_fix
        loop.run(1)
        assert (navigation.own(loop.now_s) is not None) == has_fix
        assert bool(navigation.warnings(loop.now_s)) != has_fix


def long(*parameters, command=dialect.MAV_CMD_USER_1, to=(7, 191)):
    return dialect.MAVLink_command_long_message(*to, command, 0, *(*parameters, *[0] * 7)[:7])


def whole(action, x=0, y=0):
    user = dialect.MAV_CMD_USER_1
    return dialect.MAVLink_command_int_message(7, 191, 0, user, 0, 0, action, 0, 0, 0, x, y, 0)


@pytest.mark.parametrize(
    ("message", "expected", "result"),
    [
        (whole(3, 244_730_037), Command(designation={"mmsi": 244_730_037}), ACCEPTED),
        (long(3, 244, 730_037), Command(designation={"mmsi": 244_730_037}), ACCEPTED),
        (long(3, 0, 0, 0, 244_730_037), None, DENIED),
        (long(0), Command(), ACCEPTED),
        (
            long(5, 0, 0, 0, -34.5, 138.25),
            Command(designation={"position_deg": [-34.5, 138.25]}),
            ACCEPTED,
        ),
        (long(5, 0, 0, 0, math.nan, 1), None, DENIED),
        (whole(5, 950_000_000, 1), None, DENIED),
        (long(8, 12), Command(order="skip", contact=12), ACCEPTED),
        (long(7, math.inf), None, DENIED),
        (whole(19), None, DENIED),
        (long(148, command=dialect.MAV_CMD_REQUEST_MESSAGE), None, dialect.MAV_RESULT_UNSUPPORTED),
        (long(0, to=(7, 1)), None, None),
        (long(0, to=(8, 191)), None, None),
    ],
)
def test_every_command_to_us_is_answered(message, expected, result):
    loop = Loopback()
    loop.run(0.1)
    assert loop.feed(mavlink(message, (255, 190))) == [expected] * bool(expected)
    loop.run(0.3)
    answers = [
        (each.command, each.result, each.target_system) for each in loop.heard("COMMAND_ACK")
    ]
    assert answers == [(message.command, result, 255)] * (result is not None)


def test_each_of_qgroundcontrols_buttons_is_a_command_of_its_own():
    loop, actions, commands = Loopback(), json.loads(ACTIONS.read_text())["actions"], []
    loop.run(0.1)
    for action in actions:
        parameters = [action.get(f"param{number}", 0) for number in range(1, 8)]
        message = long(*parameters, command=action["mavCmd"], to=(7, action["compId"]))
        commands += map(repr, loop.feed(mavlink(message, (255, 190))))
    assert len(set(commands)) == len(actions) > 3
