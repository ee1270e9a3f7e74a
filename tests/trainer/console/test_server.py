"""The command and its guards, always on loopback."""

import contextlib
import http.client
import json
import socket
import time
from urllib.parse import urlsplit

import pytest

from nextlook.firmware_iface.events import Received
from nextlook.onboard.base.writing import json_line
from nextlook.trainer.commands import console
from nextlook.trainer.console.guard import is_loopback
from nextlook.trainer.console.live import Live
from nextlook.trainer.console.playback import read_past_flight
from nextlook.trainer.console.server import PageServer
from tests.support import FIXTURES
from tests.support.crew import output, started
from tests.support.field import command
from tests.support.lines import flying

JSON = {"Content-Type": "application/json"}
ORDER = '{"line": "restart"}'


def ask(port, path, body=None, **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as client:
        client.request("GET" if body is None else "POST", path, body, headers)
        response = client.getresponse()
        return response.status, response.read().decode(), response.headers


@contextlib.contextmanager
def served(token=None):
    sent = []
    server = PageServer(Live("the radio", sent.append), token)
    with server.listening("127.0.0.1", 0) as port:
        server.take(Received(time.monotonic(), "", f"{json_line(flying())}\n".encode()))
        yield port, sent


def test_orders_come_only_from_the_page_and_only_well_formed(monkeypatch):
    monkeypatch.setattr("nextlook.trainer.console.server._ORDER_INTERVAL_S", 3600)
    with served() as (port, sent):
        for status, body, headers in [
            (403, ORDER, JSON | {"Origin": "http://other.example"}),
            (403, ORDER, JSON | {"Origin": f"http://127.0.0.1:{port + 1}"}),
            (403, ORDER, JSON | {"Origin": "null"}),
            (403, ORDER, JSON | {"Host": "other.example", "Origin": "http://other.example"}),
            (415, ORDER, {"Content-Type": "text/plain"}),
            (400, "[" * 1000, JSON),
            (400, '{"line": 5}', JSON),
            (409, '{"line": "land"}', JSON),
            (413, " " * 2000, JSON),
        ]:
            assert ask(port, "/command", body, **headers)[0] == status
        assert not sent
        assert ask(port, "/command", ORDER, **JSON, Origin=f"http://127.0.0.1:{port}")[0] == 202
        assert ask(port, "/command", ORDER, **JSON)[0] == 429
        assert sent == [b"restart\n"]
        assert ask(port, "/view", Host="127.0.0.1.other.example")[0] == 403
        assert [ask(port, path)[0] for path in ("/../guard.py", "/..%2fguard.py")] == [404, 404]
        assert "frame-ancestors 'none'" in ask(port, "/")[2]["Content-Security-Policy"]


def test_with_a_token_nothing_is_served_without_it():
    with served("the-right-token") as (port, sent):
        for path in ("/", "/view", "/console.js", "/view?token=the-wrong-token", "/?token=%C3%A9"):
            assert ask(port, path)[0] == 401
        assert (ask(port, "/command", ORDER, **JSON)[0], sent) == (401, [])
        status, _, headers = ask(port, "/?token=the-right-token", Host=f"laptop:{port}")
        cookie, *attributes = headers["Set-Cookie"].split("; ")
        assert (status, "HttpOnly" in attributes) == (200, True)
        assert json.loads(ask(port, "/view", Cookie=cookie)[1])["leg"]["distance_m"] == 310


def test_any_host_but_loopback_gets_a_token(monkeypatch):
    assert all(map(is_loopback, ("localhost", "127.0.0.1", "::1")))
    assert not any(map(is_loopback, ("", "0.0.0.0", "::", "192.0.2.1", "localhost.example", None)))
    # So that the test still listens only on loopback.
    monkeypatch.setattr(console, "is_loopback", lambda _: False)
    monkeypatch.setattr(console.signal, "signal", lambda *_: None)
    monkeypatch.setattr(console.signal, "pause", lambda: None)
    said = command("console", FIXTURES / "flight-v1.nll", "--port", 0)
    assert len(said.partition("?token=")[2].split()[0]) == 16


def test_the_command_reads_a_udp_link_and_sends_orders_back():
    with socket.socket(type=socket.SOCK_DGRAM) as aircraft:
        aircraft.bind(("127.0.0.1", 0))
        aircraft.settimeout(30)
        with started("console", f"udpout://127.0.0.1:{aircraft.getsockname()[1]}") as (url, _):
            port, (_, ground) = urlsplit(url).port, aircraft.recvfrom(999)
            output("native", lambda data: aircraft.sendto(data, ground)).advise(flying(5.0, 2))
            while not (scene := json.loads(ask(port, "/view?after=0")[1]))["contacts"]:
                pass
            assert scene["profile"]["db"] == flying(5.0, 2)["profile"]["db"]
            assert ask(port, "/command", '{"line": "first 2"}', **JSON)[0] == 202
            while b"first 2" not in aircraft.recv(999):
                pass


def test_logs_of_version_1_and_captures_play(tmp_path):
    recording = read_past_flight([FIXTURES / "rotated-v1.2.nll", FIXTURES / "rotated-v1.nll"])
    last = recording.scene_at(1e9)
    assert last["own"] and last["contacts"][0]["lat_deg"] and last["setup"]["standoff_m"] == 500
    assert max(last["profile"]["db"]) > 20
    lines = "\r\n".join(json_line(flying(time_s)) for time_s in (1.0, 2.5))
    (tmp_path / "advice.jsonl").write_text(lines, "utf-8-sig")
    recording = read_past_flight([tmp_path / "advice.jsonl"])
    assert [recording.scene_at(at)["time_s"] for at in (0, 2.4, 2.5)] == [1.0, 1.0, 2.5]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([FIXTURES / "model-v1.nlm"], "holds no advice"),
        (["/dev/no-such-radio"], "No such file"),
        (["loop://", "loop://"], "give one port"),
        (["loop://", "--token", "short"], "at least 12"),
        (["loop://", "--port", 70000], "--port"),
    ],
)
def test_a_bad_argument_gets_one_line(arguments, words):
    assert words in command("console", *arguments, status=2)


def test_a_port_in_use_gets_one_line(monkeypatch):
    monkeypatch.setattr(console.signal, "signal", lambda *_: None)
    with served() as (port, _):
        assert "already in use" in command("console", "loop://", "--port", port, status=2)
