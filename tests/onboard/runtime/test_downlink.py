import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.devices.operator import parse_command
from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.config import Config
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.runtime.downlink import setup_of
from nextlook.onboard.runtime.ground_station import GROUND_STATIONS
from nextlook.onboard.runtime.live_status import LiveStatus
from nextlook.onboard.runtime.mavlink.link import MavlinkLink
from nextlook.onboard.runtime.outputs import READING_S, PortOutput, TextOutput
from tests.support import random_pieces
from tests.support.lines import flying

SETUP = setup_of(Config())
RADIO_BYTES_PER_S = 5760
KINDS = pytest.mark.parametrize("kind", GROUND_STATIONS)


def sent(kind, lines, baud=57_600):
    """The bytes that each line puts on the link."""
    data = []
    if kind == "mavlink":
        output = MavlinkLink(data.append, None, setup=SETUP)
    else:
        output = PortOutput(data.append, kind, SETUP, baud)
    for line in lines:
        output.advise(line)
        yield b"".join(data)
        data.clear()


@KINDS
def test_a_line_comes_out_as_it_went_in_however_it_is_split(kind):
    lines, station = [flying(1.48 * n, 2, note="größer") for n in range(3)], GROUND_STATIONS[kind]()
    data = b"noise\xfd\n" + b"".join(sent(kind, lines))
    heard = [line for piece in random_pieces(data, seed=1) for line in station.feed(piece)]
    assert heard == [line | {"setup": SETUP} for line in lines]


def test_a_link_without_a_limit_gets_every_line_whole():
    lines = [flying(n / 20, 50) for n in range(5)]
    heard = [json.loads(each) for each in sent("jsonl", lines, baud=None)]
    assert heard == [lines[0] | {"setup": SETUP}, *lines[1:]]


@KINDS
@pytest.mark.parametrize("interval_s", [0.05, 1.48])
def test_fifty_contacts_cross_a_slow_radio_with_no_backlog(kind, interval_s):
    line = flying(0, 50)
    lines = [line | {"time_s": interval_s * n} for n in range(60 if interval_s > 1 else 500)]
    station, free_s, delays_s, heard = GROUND_STATIONS[kind](), 0.0, [], []
    for line, data in zip(lines, sent(kind, lines), strict=True):
        if data:
            free_s = max(free_s, line["time_s"]) + len(data) / RADIO_BYTES_PER_S
            delays_s.append(free_s - line["time_s"])
            heard += station.feed(data)
    assert max(delays_s) < (0.4 if kind == "jsonl" else 0.32)
    assert np.diff([each["time_s"] for each in heard]).max() < max(1.0, 1.01 * interval_s)
    assert [each["id"] for each in heard[-1]["contacts"]] == list(range(1, 51))


@KINDS
def test_news_of_a_contact_goes_at_once_and_one_that_is_gone_goes(kind):
    lines = [flying(n / 2, 50) for n in range(60)] + [flying(29.55, 50)]
    lines[-1]["contacts"][40]["decision"] = "tug"
    del lines[-1]["contacts"][3]
    last = GROUND_STATIONS[kind]().feed(b"".join(sent(kind, lines)))[-1]
    by_id = {each["id"]: each for each in last["contacts"]}
    assert (last["time_s"], by_id[41]["decision"], 4 in by_id) == (29.55, "tug", False)


@KINDS
def test_the_frame_that_ends_a_silence_is_sent_though_it_was_captured_before(kind):
    assert all(sent(kind, [flying(10.0, status="radar_silent"), flying(9.9)]))


def test_a_lost_packet_costs_one_line():
    first, second, third = sent("mavlink", [flying(1.48 * n, 9) for n in range(3)])
    heard = GROUND_STATIONS["mavlink"]().feed(first + second[:100] + second[101:] + third)
    assert [each["time_s"] for each in heard] == [0, 2.96]


@KINDS
@settings(max_examples=30)
@given(st.integers(0, 10_000), st.binary(min_size=1, max_size=30))
def test_damage_never_stops_a_station(kind, at, junk):
    first, *rest = sent(kind, [flying(1.48 * n, 2) for n in range(3)])
    at %= len(first)
    heard = GROUND_STATIONS[kind]().feed(first[:at] + junk + first[at + 1 :] + b"".join(rest))
    assert heard[-1]["time_s"] == 2.96


@KINDS
def test_commands_reach_the_loop_as_they_were_typed(kind):
    station = GROUND_STATIONS[kind]()
    decoder = make_decoder({"jsonl": "operator"}.get(kind, kind), {})
    for line in (
        *("restart", "any", "boresight", "mmsi 244730037", "range 500 700"),
        *("position -34.9123456, 138.3", "contact 3", "first 50", "skip 1", "resume 1"),
    ):
        assert decoder.feed(station.hello() + station.command(line)) == [parse_command(line)]
    assert decoder.skipped_bytes == 0
    with pytest.raises(InputError, match="not a command"):
        station.command("restart\nany")


def test_a_detailed_area_is_sent_as_a_light_outline():
    ring = (0.02 * np.exp(2j * np.pi * np.arange(2000) / 2000) + 138.3 - 34.9j).view(float)
    area = {"type": "Polygon", "coordinates": [ring.reshape(-1, 2).tolist()]}
    (outline,) = setup_of(Config(planner=PlannerSettings(area=area)))["area"]
    assert 16 < len(outline) <= 48
    assert np.hypot(*(np.array(outline) - [138.3, -34.9]).T) == pytest.approx(0.02, abs=1e-4)


def test_text_is_readable_at_twenty_frames_a_second_and_a_warning_leads_at_once():
    shown = []
    output = TextOutput(shown.append, READING_S)
    for n in range(100):
        output.advise(flying(n / 20, warning="too\x07 close" if n == 53 else None))
    assert len(shown) <= 13
    (warned,) = (each.decode() for each in shown if b"close" in each)
    assert warned.startswith("WARNING: too\\x07 close")
    assert "tug 60.0%, stranger 25.0%" in warned
    assert "boat at -34.90000, 138.30000" in warned and "to -34.91235, 138.30432" in warned


def test_the_live_status_shows_a_warning_first_and_obeys_no_label():
    drawn, line = [], flying(contacts=12, warning="too close")
    line["contacts"][1]["label"] = "\x1b]0;title\x07"
    LiveStatus(drawn.append).advise(line)
    lines = drawn[-1].decode().split("\n")
    assert lines[1] == "WARNING: too close"
    assert "60.0%  tug" in lines[3] and "25.0%  (none of these)" in lines[4]
    assert b"\x07" not in b"".join(drawn) and len(lines) <= 24
