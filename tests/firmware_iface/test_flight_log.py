from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface import flight_log, native
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Gap, Received, Tick
from nextlook.firmware_iface.flight_log import LogReader, LogWriter, create_log_file
from nextlook.firmware_iface.framing import pack

# The logged bytes are themselves framed, as a reader that lost its place must not notice.
EVENTS = [
    Received(float(n), "radar", native.encode({"type": "tick", "time_s": 0.5})) for n in range(9)
]
EVENTS += [Gap(9.0, "radar", "disconnected"), Tick(10.0)]


@pytest.fixture(scope="module")
def log_path(tmp_path_factory):
    file = create_log_file(tmp_path_factory.mktemp("logs"))
    writer = LogWriter(file, {"config": {}})
    for event in EVENTS:
        writer.event(event)
    writer.advice({"frame": 1})
    writer.close()
    return Path(file.name)


def records(log_path, data):
    path = log_path.with_name("changed.nll")
    path.write_bytes(data)
    return list(LogReader(path))


def test_everything_comes_back_in_order(log_path):
    assert list(LogReader(log_path)) == [*EVENTS, {"frame": 1}]


def test_a_new_log_never_replaces_one(tmp_path):
    for _ in range(3):
        create_log_file(tmp_path).close()
    assert len(list(tmp_path.iterdir())) == 3


@given(st.integers(50, 900), st.sampled_from([b"", bytes(4096)]))
def test_a_cut_log_gives_what_came_before_the_cut(log_path, size, tail):
    kept = records(log_path, log_path.read_bytes()[:size] + tail)
    assert kept == [*EVENTS, {"frame": 1}][: len(kept)]
    assert len(kept) >= (size - 50) // 110


@given(st.integers(50, 900))
def test_a_damaged_byte_loses_one_record(log_path, offset):
    data = bytearray(log_path.read_bytes())
    data[offset] ^= 0x55
    kept = records(log_path, data)
    assert len(kept) == len(EVENTS)
    assert all(each in [*EVENTS, {"frame": 1}] for each in kept)


def test_unknown_records_are_skipped_unless_required(log_path):
    whole = log_path.read_bytes()
    assert records(log_path, whole + pack(flight_log.SYNC, {"type": "new"})) == list(
        LogReader(log_path)
    )
    with pytest.raises(InputError, match="newer nextlook"):
        records(log_path, whole + pack(flight_log.SYNC, {"type": "new", "required": True}))
    with pytest.raises(InputError, match="newer nextlook"):
        records(log_path, pack(flight_log.SYNC, {"type": "header", "version": 2}))


def test_a_failing_disk_is_reported_and_does_not_stop_the_caller(tmp_path, caplog, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(flight_log.os, "fsync", full)
    writer = LogWriter(create_log_file(tmp_path), {})
    writer.close()
    writer.event(Tick(1.0))
    assert "No space left" in caplog.text
