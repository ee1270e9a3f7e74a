import contextlib
import os
import socket
import termios
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface import links
from nextlook.firmware_iface.devices import ti_cfg, ti_console
from nextlook.firmware_iface.devices.operator import OperatorDecoder
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Gap, Received, Reopened
from nextlook.firmware_iface.links import open_link
from nextlook.firmware_iface.ports import Inbox, Port
from tests.support import ROOT, random_pieces
from tests.support.rig import HandTerminal

DATA = bytes(range(256)) * 400


def collect(inbox, size):
    data = b""
    while len(data) < size:
        data += inbox.get(10).data
    return data


@contextlib.contextmanager
def opened(address):
    inbox = Inbox()
    with contextlib.closing(Port("in", address, None, inbox)) as port:
        yield port, inbox


def test_a_serial_port_carries_every_byte_value_both_ways_and_is_exclusive():
    with contextlib.closing(HandTerminal()) as terminal, opened(terminal.path) as (port, inbox):
        terminal.write(DATA)
        assert collect(inbox, len(DATA)) == DATA
        port.send(b"\r\n\x03\x11")
        assert terminal.read(10) == b"\r\n\x03\x11"
        with pytest.raises(InputError, match="another program holds it"):
            open_link(terminal.path)


def test_an_unplugged_port_is_reported_and_reopened():
    with contextlib.closing(HandTerminal()) as terminal, opened(terminal.path) as (_, inbox):
        terminal.close()
        assert inbox.get(10).cause == "disconnected"
        terminal.plug()
        assert isinstance(inbox.get(10), Reopened)
        terminal.write(b"back")
        assert collect(inbox, 4) == b"back"


def test_a_port_that_vanishes_while_it_is_set_up_is_refused(monkeypatch):
    def vanished(*_):
        raise termios.error(5, "Input/output error")

    with contextlib.closing(HandTerminal()) as terminal:
        monkeypatch.setattr(termios, "tcflush", vanished)
        with pytest.raises(InputError, match="Input/output error"):
            open_link(terminal.path)


def test_waiting_lines_are_read_in_bulk():
    with (
        contextlib.closing(HandTerminal()) as terminal,
        contextlib.closing(open_link(terminal.path)) as link,
    ):
        terminal.write(lines := b"$HEHDT,274.07,T*19\r\n" * 50)
        assert link.read() == lines


def test_a_blocked_line_drops_the_oldest_messages_and_counts_them():
    with contextlib.closing(HandTerminal()) as terminal, opened(terminal.path) as (port, _):
        for number in range(200):
            port.send(bytes([number]) * 4096)
        assert port.unsent > 100
        heard = b""
        while not heard.endswith(bytes([199]) * 4096):
            heard += terminal.read(10)
        assert len(heard) == 4096 * (200 - port.unsent)


def test_a_pyserial_url_without_a_descriptor():
    with opened("loop://") as (port, inbox):
        port.send(b"echo")
        assert collect(inbox, 4) == b"echo"


def test_a_file_is_read_and_never_written(tmp_path):
    (tmp_path / "capture").write_bytes(DATA)
    with opened(f"file://{tmp_path / 'capture'}") as (port, inbox):
        port.send(b"advice")
        assert collect(inbox, len(DATA)) == DATA
    assert (tmp_path / "capture").read_bytes() == DATA


def test_tcp():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        opened(f"tcp://127.0.0.1:{server.getsockname()[1]}") as (_, inbox),
        server.accept()[0] as peer,
    ):
        peer.sendall(DATA)
        assert collect(inbox, len(DATA)) == DATA


def test_udp_both_ways():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with (
        opened(f"udp://{address}") as (server, heard),
        opened(f"udpout://{address}") as (client, answered),
    ):
        client.send(b"hello")
        assert collect(heard, 5) == b"hello"
        server.send(b"back")
        assert collect(answered, 4) == b"back"


def test_an_inbox_that_is_not_emptied_drops_one_ports_oldest_bytes_and_marks_the_gap():
    inbox = Inbox()
    inbox.put(Received(0.0, "ahrs", b"kept"))
    for number in range(50):
        inbox.put(Received(float(number), "in", bytes(2**20)))
    pose, gap, *frames = iter(lambda: inbox.get(0), None)
    assert (pose.data, gap) == (b"kept", Gap(0.0, "in", "overrun"))
    assert [each.time_s for each in frames] == list(range(42, 50))


@pytest.mark.parametrize("answer", [b"Done\n", b"Error -1\n"])
def test_a_ti_cfg_goes_to_the_command_port_a_line_at_a_time(answer):
    cfg, heard = ti_cfg.read(ROOT / "deploy" / "ti-bench.cfg"), []
    commands = ti_cfg.commands(cfg)[: None if answer == b"Done\n" else 1]

    def board():
        for _ in commands:
            heard.append(terminal.read(10).decode().strip())
            terminal.write(answer)

    with contextlib.closing(HandTerminal()) as terminal:
        thread = threading.Thread(target=board)
        thread.start()
        refusal = pytest.raises(InputError, match="refused 'sensorStop'")
        with refusal if b"Error" in answer else contextlib.nullcontext():
            ti_console.configure(terminal.path, cfg)
        thread.join()
    assert heard == commands


@given(st.binary(max_size=600), st.integers(0, 99))
def test_operator_lines_survive_noise_and_splitting(noise, seed):
    lines = (
        b"\nRestart\r\nrange 500 700.5\nrange nan 1\nposition -34.9, 138.3\nmmsi 5\nmmsi 1"
        + b"0" * 40
        + b"\nany\n"
    )
    decoder = OperatorDecoder()
    commands = [
        each for piece in random_pieces(noise + lines, seed) for each in decoder.feed(piece)
    ]
    assert [each.designation for each in commands] == [
        None,
        {"range_m": [500, 700.5]},
        {"position_deg": [-34.9, 138.3]},
        {"mmsi": 5},
        {},
    ]


def test_bytes_taken_by_another_reader_are_not_an_unplugging(monkeypatch, caplog):
    master, slave = os.openpty()
    link = links.open_link(os.ttyname(slave))
    # The other reader empties the port between our waiting and our reading.
    monkeypatch.setattr(links, "_readable", lambda *_: True)
    assert link.read() == link.read() == b""
    assert caplog.text.count("is taking bytes") == 1
    os.close(master), os.close(slave)
    with pytest.raises(OSError):
        link.read()
    link.close()
