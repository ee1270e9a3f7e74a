import errno
import shutil
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface import flight_log, log_writer, native
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Gap, ModelSwap, Received, Reopened, Tick
from nextlook.firmware_iface.flight_log import Health, LogReader, Loss
from nextlook.firmware_iface.framing import pack
from nextlook.firmware_iface.log_writer import LogWriter
from tests.support.rig import wait_until

# The logged bytes are themselves framed, as a reader that lost its place must not notice.
EVENTS = [
    Received(float(n), "radar", native.encode({"type": "tick", "time_s": 0.5}), late=n == 3)
    for n in range(9)
]
EVENTS += [
    Gap(9.0, "radar", "disconnected"),
    Reopened(9.5, "radar"),
    ModelSwap(9.7, b"m"),
    Tick(10.0),
]
ALL = [*EVENTS, {"frame": 1}]
HEADER_BYTES = len(pack(flight_log.SYNC, {"type": "header", "version": 1}))
FRAME = Received(0.0, "radar", bytes(10_000))


@pytest.fixture(scope="module")
def log_path(tmp_path_factory):
    writer = LogWriter(tmp_path_factory.mktemp("logs"), {})
    for event in EVENTS:
        writer.event(event)
    writer.advice({"frame": 1})
    writer.health({"frames": 1})
    writer.close()
    return writer.path


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(log_writer, "_BATCH_INTERVAL_S", 0.01)
    monkeypatch.setattr(log_writer, "_FIRST_RETRY_S", 0.01)


def reader(log_path, data):
    path = log_path.with_name("changed")
    path.write_bytes(data)
    return LogReader(path)


def test_everything_comes_back_in_order(log_path):
    assert list(LogReader(log_path)) == ALL
    assert list(LogReader(log_path).records()) == [*ALL, Health({"frames": 1})]


def test_a_new_log_never_replaces_one(tmp_path):
    for _ in range(3):
        LogWriter(tmp_path, {}).close()
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("tail", [b"", bytes(4096)])
def test_a_log_cut_at_any_byte_gives_every_record_before_the_cut(log_path, tail):
    whole = log_path.read_bytes()
    ends = [at for at in range(len(whole)) if whole.startswith(flight_log.SYNC, at)][3:]
    for size in range(HEADER_BYTES, len(whole)):
        # Zeros may happen to complete a checksum.
        intact = size + len(whole[size:]) - len(whole[size:].lstrip(b"\0")) if tail else size
        kept = list(reader(log_path, whole[:size] + tail))
        assert kept == ALL[: sum(end <= intact for end in ends)]


@given(st.integers(2 * HEADER_BYTES, 1100))
def test_a_damaged_byte_loses_one_record_and_its_place_is_marked(log_path, offset):
    data = bytearray(log_path.read_bytes())
    data[offset] ^= 0x55
    *kept, _ = reader(log_path, data).records()
    changed = [new for old, new in zip(ALL, kept, strict=True) if new != old]
    assert changed == [Loss(1, "damage or a slow disk")]


def test_a_damaged_header_loses_nothing(log_path):
    for offset in range(2 * HEADER_BYTES):
        data = bytearray(log_path.read_bytes())
        data[offset] ^= 0x55
        assert list(reader(log_path, data)) == ALL


def test_unknown_records_are_skipped_unless_required(log_path):
    whole = log_path.read_bytes()
    assert list(reader(log_path, whole + pack(flight_log.SYNC, {"type": "new"}))) == ALL
    with pytest.raises(InputError, match="newer nextlook"):
        list(reader(log_path, whole + pack(flight_log.SYNC, {"type": "new", "required": True})))
    with pytest.raises(InputError, match="newer nextlook"):
        reader(log_path, pack(flight_log.SYNC, {"type": "header", "version": 2}))


def test_a_few_bytes_reach_the_disk_without_a_close(tmp_path, monkeypatch):
    writer, synced = LogWriter(tmp_path, {}), []
    monkeypatch.setattr(
        log_writer.os, "fsync", lambda _: synced.append(list(LogReader(writer.path)))
    )
    writer.event(Tick(1.0))
    wait_until(lambda: [Tick(1.0)] in synced)
    writer.close()


def test_a_failed_disk_is_reported_and_recording_resumes_in_a_new_file(
    tmp_path, caplog, monkeypatch
):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    writer = LogWriter(tmp_path, {})
    with monkeypatch.context() as patch:
        patch.setattr(log_writer.os, "fsync", full)
        wait_until(lambda: writer.state == "stopped")
    writer.event(Tick(1.0))
    wait_until(lambda: writer.can_resume)
    writer.begin_part({})
    writer.event(Tick(2.0))
    writer.close()
    assert "No space left" in caplog.text
    assert [list(LogReader(each)) for each in sorted(tmp_path.iterdir())] == [[], [Tick(2.0)]]
    assert writer.dropped_records == 1


def test_a_disk_that_hangs_costs_records_but_not_memory_or_waiting(tmp_path, monkeypatch):
    writer, stalled, released = LogWriter(tmp_path, {}), threading.Event(), threading.Event()
    monkeypatch.setattr(log_writer.os, "fsync", lambda _: stalled.set() or released.wait())
    monkeypatch.setattr(log_writer, "_MAX_BACKLOG_BYTES", 100_000)
    assert stalled.wait(30)
    for _ in range(100):
        writer.event(FRAME)
    assert (writer.state, writer.dropped_records) == ("behind", 90)
    released.set()
    wait_until(lambda: writer.can_resume)
    writer.event(Tick(1.0))
    writer.close()
    assert list(LogReader(writer.path).records())[-2] == Loss(90, "damage or a slow disk")


def fill(folder, **limits):
    writer = LogWriter(folder, {}, **limits)
    for frame in range(20):
        writer.event(FRAME)
        writer.advice({"frame": frame})
    writer.close()
    return writer


def test_the_quota_stops_samples_keeps_advice_and_deletes_nothing(tmp_path):
    (tmp_path / "earlier.nll").write_bytes(bytes(40_000))
    writer = fill(tmp_path, quota_bytes=100_000)
    records = list(LogReader(writer.path).records())
    assert (writer.state, records.count(FRAME)) == ("advice only", 4)
    assert Loss(0, "the log's limit on disk") in records
    assert sum(isinstance(each, dict) for each in records) == 20
    assert (tmp_path / "earlier.nll").read_bytes() == bytes(40_000)

    assert fill(tmp_path, quota_bytes=50_000).state == "stopped"
    assert len(list(tmp_path.iterdir())) == 2


def test_samples_leave_the_reserve_free(tmp_path):
    writer = fill(tmp_path, reserve_bytes=int(1.5 * shutil.disk_usage(tmp_path).free))
    assert list(LogReader(writer.path)) == [{"frame": frame} for frame in range(20)]


def test_loops_that_share_a_folder_share_its_quota(tmp_path):
    writers = [LogWriter(tmp_path, {}, quota_bytes=100_000) for _ in range(2)]
    for writer in 20 * writers:
        writer.event(FRAME)
    for writer in writers:
        writer.close()
    assert 80_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 100_000
