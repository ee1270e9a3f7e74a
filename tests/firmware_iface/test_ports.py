import contextlib
import socket
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface.devices import ti_cfg, ti_console
from nextlook.firmware_iface.devices.operator import OperatorDecoder
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Gap, Received
from nextlook.firmware_iface.links import open_link
from nextlook.firmware_iface.ports import Inbox, Port
from nextlook.trainer.rig.serial_rig import Terminal
from tests.support import ROOT, random_pieces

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
    with contextlib.closing(Terminal()) as terminal, opened(terminal.path) as (port, inbox):
        terminal.write(DATA)
        assert collect(inbox, len(DATA)) == DATA
        port.send(b"\r\n\x03\x11")
        assert terminal.read(10) == b"\r\n\x03\x11"
        with pytest.raises(InputError, match="another program holds it"):
            open_link(terminal.path)


def test_an_unplugged_port_is_reported_and_reopened(tmp_path):
    first, second, link = Terminal(), Terminal(), tmp_path / "radar"
    link.symlink_to(first.path)
    with opened(str(link)) as (_, inbox), contextlib.closing(second):
        link.unlink()
        first.close()
        assert isinstance(inbox.get(10), Gap)
        link.symlink_to(second.path)
        for _ in range(100):
            second.write(b"back")
            if event := inbox.get(0.1):
                break
        assert event.data.endswith(b"back")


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


def test_an_inbox_that_is_not_emptied_drops_bytes_and_marks_the_gap():
    inbox = Inbox()
    for _ in range(50):
        inbox.put(Received(0.0, "in", bytes(2**20)))
    kinds = [type(event) for event in iter(lambda: inbox.get(0), None)]
    assert kinds == [Received] * 8 + [Gap]


@pytest.mark.parametrize("answer", [b"Done\n", b"Error -1\n"])
def test_a_ti_cfg_goes_to_the_command_port_a_line_at_a_time(answer):
    cfg, heard = ti_cfg.read(ROOT / "deploy" / "ti-bench.cfg"), []
    commands = ti_cfg.commands(cfg)[: None if answer == b"Done\n" else 1]

    def board():
        for _ in commands:
            heard.append(terminal.read(10).decode().strip())
            terminal.write(answer)

    with contextlib.closing(Terminal()) as terminal:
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
