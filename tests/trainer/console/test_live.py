"""What the page is told, on a clock that the tests hold."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Received
from nextlook.onboard.base.status import FAULTS, Status
from nextlook.onboard.base.writing import json_line
from nextlook.trainer.console.alerts import REMEDIES, alerts_for
from nextlook.trainer.console.live import Live
from tests.support.crew import SETUP, output
from tests.support.lines import flying


class Radio:
    def __init__(self, kind="jsonl", baud=None):
        self.sent, self._air = [], []
        self.live = Live("the radio", self.sent.append)
        self.output = output(kind, self._air.append, baud)

    def deliver(self, advice, at_s):
        self.output.advise(advice)
        while self._air:
            self.live.take(Received(at_s, "", self._air.pop(0)))
        return self.live.scene_at(at_s)


@pytest.mark.parametrize("kind", ["jsonl", "native", "mavlink"])
def test_each_format_is_recognised_and_a_radio_brings_fifty_contacts_in_turn(kind):
    radio = Radio(kind, 57_600)
    for frame in range(60):
        scene = radio.deliver(flying(1.5 * frame, 50), 100 + 1.5 * frame)
    assert [each["id"] for each in scene["contacts"]] == list(range(1, 51))
    assert (scene["leg"]["course_deg"], scene["setup"]["standoff_m"]) == (292, 500)
    assert scene["left_s"] == pytest.approx(3.7)


def test_a_boat_under_way_moves_on_while_it_waits_for_its_turn_on_the_link():
    radio, advice = Radio(), flying(0.0)
    advice["contacts"][0] |= {"lat_deg": 0.0, "speed_mps": 5.0, "course_deg": 0.0}
    radio.deliver(advice, 0)
    scene = radio.deliver(flying(20.0) | {"contacts": [], "contact_ids": [1]}, 20)
    # A degree of latitude at the equator is 110,574 m.
    assert scene["contacts"][0]["lat_deg"] * 110_574 == pytest.approx(100, abs=0.01)


def test_a_line_that_waited_in_a_queue_is_expired_when_it_arrives():
    radio = Radio()
    radio.deliver(flying(10.0), 100.0)
    scene = radio.deliver(flying(11.5), 107.5)
    assert scene["left_s"] == pytest.approx(3.7 - 6, abs=0.01)
    assert scene["lapse"]["title"] == "Advice arrives 6 s late"
    assert radio.deliver(flying(18.0), 108.0)["left_s"] == pytest.approx(3.7)


def test_drifting_clocks_and_a_new_launch_leave_fresh_advice_fresh():
    radio = Radio()
    for time_s in range(0, 36_000, 600):
        assert radio.deliver(flying(time_s), 1.0002 * time_s)["left_s"] == pytest.approx(3.7)
    scene = radio.deliver(flying(1.0), 40_000)
    assert (scene["left_s"], len(scene["trail"])) == (pytest.approx(3.7), 1)


def test_a_launch_that_is_first_heard_late_on_its_clock_is_not_taken_for_a_backlog():
    live = Live("the radio", None)
    for launch, time_s, at_s in [(1, 20.0, 20), (2, 25.0, 115)]:
        line = json_line(flying(time_s, setup=SETUP | {"launch": launch}))
        live.take(Received(at_s, "", f"{line}\n".encode()))
    assert live.scene_at(115)["left_s"] == pytest.approx(3.7)


def test_the_cause_of_a_lapse_is_named():
    radio = Radio()

    def cause(at_s):
        return radio.live.scene_at(at_s)["lapse"]["title"]

    assert cause(0) == "Waiting for the aircraft"
    radio.live.take(Received(1, "", b"\xff\x00 at the wrong baud rate\n"))
    assert cause(2) == "Data is coming, but no advice"
    radio.deliver(flying(0.0), 10)
    assert (cause(14), cause(30)) == ("The advice has expired", "The link has been silent for 20 s")
    radio.live.take(Received(30, "", b"a heartbeat\n"))
    assert cause(31) == "No advice for 21 s"


def test_an_order_is_answered_only_by_a_new_reply():
    radio, old = Radio(), {"number": 4, "accepted": True, "text": "long ago"}
    with pytest.raises(InputError, match="no link"):
        radio.live.order("restart", 0)
    assert radio.deliver(flying(0.0, reply=old), 0)["answer"] is None
    with pytest.raises(InputError, match="not a command"):
        radio.live.order("restart\nland", 1)
    radio.live.order("skip 1", 1)
    assert radio.sent == [b"skip 1\n"]
    assert "Waiting" in radio.deliver(flying(1.5, reply=old), 1.5)["answer"]["text"]
    assert "No answer" in radio.deliver(flying(9.0, reply=old), 9)["answer"]["text"]
    new = {"number": 5, "accepted": True, "text": "passed over"}
    assert radio.deliver(flying(10.0, reply=new), 10)["answer"]["text"] == "Accepted: passed over"
    assert radio.deliver(flying(21.0, reply=new), 21)["answer"] is None


def test_every_fault_says_what_to_do_and_a_warning_comes_first():
    assert set(REMEDIES) == set(Status)
    assert all(REMEDIES[each]["action"] and REMEDIES[each]["level"] != "go" for each in FAULTS)
    health = {"inputs": {"gps": {"trouble": "unplugged"}}, "log": "recording"}
    advice = flying(status=Status.CLIPPED, warning="too near", note="too near; new model")
    assert [each["title"] for each in alerts_for(advice, health, 0)] == [
        "Too near",
        "The echo is too strong",
        "The input “gps” is unplugged",
        "New model",
    ]


def test_one_miss_leaves_the_banner_green_and_a_run_of_them_does_not():
    radio = Radio()
    radio.deliver(flying(0.0), 0)
    scenes = [radio.deliver(flying(at, status=Status.NO_TARGET), at) for at in (1.5, 3.0, 6.0)]
    assert [each["alerts"][0]["level"] for each in scenes] == ["go", "go", "caution"]


LINE = flying(5.0, 2, setup=SETUP, reply={"number": 1, "accepted": True, "text": "done"})
JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


@settings(max_examples=12)
@given(JUNK)
def test_a_line_with_any_value_spoiled_is_drawn_or_skipped(junk):
    live, line = Live("the radio", None, "jsonl"), json.loads(json_line(LINE))
    inner = [line[key] for key in ("own", "viewpoint", "antenna", "profile", "setup", "reply")]
    for record in (line, line["contacts"][0], *inner):
        for key, value in list(record.items()):
            record[key] = junk
            live.take(Received(1.0, "", json.dumps(line).encode() + b"\n"))
            json_line(live.scene_at(1.0))
            record[key] = value
    live.take(Received(2.0, "", json.dumps(line).encode() + b"\n"))
    assert live.scene_at(2.0)["leg"]["course_deg"] == 292
