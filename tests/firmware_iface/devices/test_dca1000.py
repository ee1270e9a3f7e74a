import random
import socket
import struct
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.devices import dca1000_card, ti_cfg
from nextlook.firmware_iface.errors import InputError
from tests.support import random_pieces
from tests.support.cubes import CFG, cube_of, four_lanes, packets, two_lanes
from tests.support.streams import comparable, run

SMALL = CFG.replace("0 0 128 0 50", "0 0 16 0 50").replace("1 256 6250", "1 64 6250")
CHIRP_BYTES = 4 * 64 * 4


def scene(frames=1, receivers=4, echo_bin=10.3, chirps=16):
    """Leakage, and an echo from one side, in noise."""
    rng, turns = np.random.default_rng(1), 2j * np.pi * np.arange(64) / 64
    echo = 300 * np.exp(echo_bin * turns + 0.9j * np.arange(receivers)[:, None])
    noise = rng.normal(0, 5, (frames * chirps, receivers, 128)).view(complex)
    return (200 * np.exp(1.2 * turns) + echo + noise).round()


def cubes(data, **options):
    frames, _ = run(
        "dca1000", data if isinstance(data, list) else [data], **{"cfg": SMALL} | options
    )
    return np.concatenate([cube_of(frame) for frame in frames])


def test_the_chirp_comes_from_the_cfg():
    # TI's own arithmetic for these lines gives bins of 0.044 m, and 0.13 m/s.
    text = "profileCfg 0 77 429 7 57.14 0 0 70 1 256 5209 0 0 30\nframeCfg 0 1 16 0 100 1 0"
    waveform = ti_cfg.capture(text).waveform
    assert 299_792_458 / (2 * waveform["bandwidth_hz"]) == pytest.approx(0.0436, abs=1e-4)
    burst_s = waveform["chirps"] * waveform["chirp_interval_s"]
    assert 299_792_458 / waveform["carrier_hz"] / (2 * burst_s) == pytest.approx(0.125, abs=0.005)
    assert waveform["frame_interval_s"] == 0.1


@pytest.mark.parametrize("q_first", [False, True])
def test_two_lanes_read_as_openradar_and_xwr_read_them(q_first):
    organize = pytest.importorskip("mmwave.dataloader").DCA1000.organize
    iq_from_iiqq = pytest.importorskip("xwr.rsp").iq_from_iiqq
    words = np.random.default_rng(0).integers(-999, 999, (16, 4, 128), np.int16)
    theirs = iq_from_iiqq(words) if q_first else organize(words.ravel(), 16, 4, 64)
    ours = cubes(words.tobytes(), layout="2-lane", components="qi" if q_first else "iq")
    assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("receivers", [4, 2])
@pytest.mark.parametrize("echo_bin", [10.3, 50])
@pytest.mark.parametrize("buffer", ["adcbufCfg -1 0 1 1 1", "adcbufCfg 0 0 0 1", ""])
@pytest.mark.parametrize("write", [two_lanes, lambda cube: two_lanes(cube, True), four_lanes])
def test_the_layout_is_found_whatever_the_cfg_suggests(write, buffer, echo_bin, receivers):
    cfg = SMALL.replace("adcbufCfg -1 0 1 1 1", buffer).replace("Cfg 15", f"Cfg {2**receivers - 1}")
    truth = scene(2, receivers, echo_bin)
    assert np.array_equal(cubes(write(truth), cfg=cfg)[:, :receivers], truth)


def test_transmitters_that_take_turns_are_channels_of_one_chirp():
    cfg = SMALL.replace("frameCfg 0 0 16", "frameCfg 0 1 8")
    assert np.array_equal(cubes(two_lanes(scene()), cfg=cfg), scene().reshape(8, 8, 64))


def test_real_samples_of_twelve_bits():
    truth = scene().real.astype("<i2")
    assert np.array_equal(
        cubes((truth & 0xFFF).tobytes(), cfg=SMALL.replace("adcCfg 2 1", "adcCfg 0 0")), truth
    )


@pytest.mark.parametrize("size", [1456, 1024, 1462])
def test_reordered_and_repeated_packets_change_nothing(size):
    truth = scene(6)
    sent = packets(two_lanes(truth), size)
    for at in range(3, len(sent) - 9, 7):
        sent[at], sent[at + 4] = sent[at + 4], sent[at]
    sent.insert(30, sent[28])
    assert np.array_equal(cubes(sent), truth)
    assert np.array_equal(cubes(list(random_pieces(b"".join(sent), 0, 5000))), truth)


def test_a_frame_is_given_on_its_last_packet_even_if_that_is_short():
    decoder, data, sequence = make_decoder("dca1000", {"cfg": SMALL}), two_lanes(scene()), 0
    for frame in range(4):
        given = []
        for at in range(0, len(data), 1456):
            sequence += 1
            given = decoder.feed(
                struct.pack("<IQ", sequence, frame * len(data) + at)[:10] + data[at : at + 1456]
            )
        assert [each.sequence for each in given] == [frame]
        assert np.array_equal(cube_of(given[0]), scene())


def test_a_lost_packet_blanks_its_chirps_and_many_drop_the_frame():
    truth = scene(12).reshape(12, 16, 4, 64)
    sent = packets(two_lanes(truth))
    frames, skipped_bytes = run("dca1000", sent[:14] + sent[15:35] + sent[42:], cfg=SMALL)
    assert [frame.sequence for frame in frames] == [0, 1, 2, *range(4, 12)]
    truth[1, 14 * 1456 // CHIRP_BYTES - 16 : 15 * 1456 // CHIRP_BYTES - 15] = 0
    assert all(np.array_equal(cube_of(frame), truth[frame.sequence]) for frame in frames)
    assert skipped_bytes == 19 * CHIRP_BYTES - 8 * 1456


def test_joining_late_a_stray_datagram_and_a_restart_are_survived():
    truth = scene(20).reshape(20, 16, 4, 64)
    sent = packets(two_lanes(truth))
    stream = [*sent[50:100], b"hello, is anybody there?", *sent[100:], *sent]
    frames, _ = run("dca1000", stream, cfg=SMALL, packets=True)
    assert [frame.sequence for frame in frames][-21:] == [19, *range(20)]
    assert len(frames) >= 35
    for frame in frames:
        kept = cube_of(frame).any(axis=(1, 2))
        assert np.array_equal(cube_of(frame)[kept], truth[frame.sequence][kept])


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.booleans())
def test_among_lost_and_stray_datagrams_splitting_changes_nothing(seed, as_packets):
    rng, sent = random.Random(seed), packets(two_lanes(scene(4)))
    for _ in range(6):
        at = rng.randrange(len(sent))
        stray = rng.choice([rng.randbytes(rng.randrange(2000)), bytes(700), rng.choice(sent)])
        sent[at : at + rng.randrange(2)] = [stray] * rng.randrange(2)
    data, options = b"".join(sent), {"cfg": SMALL, "packets": as_packets}
    whole, pieces = (
        run("dca1000", [data], **options),
        run("dca1000", random_pieces(data, seed, 3000), **options),
    )
    assert comparable(whole[0]) == comparable(pieces[0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lvdsStreamCfg -1 0 1 0", "lvdsStreamCfg -1 1 1 1", "without headers"),
        ("frameCfg 0 0 16 0 50 1 0", "", "needs frameCfg"),
        ("frameCfg 0 0 16", "frameCfg 0 0 99999", "the limit is 16 MB"),
        ("1 64 6250", "1 63 6250", "even number"),
    ],
)
def test_a_cfg_that_cannot_be_read_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        make_decoder("dca1000", {"cfg": SMALL.replace(old, new)})


@pytest.mark.parametrize("status", [0, 1])
def test_the_card_is_set_up_and_started(status):
    heard = []
    with socket.socket(type=socket.SOCK_DGRAM) as card:
        card.bind(("127.0.0.2", 0))
        card.settimeout(10)

        def answer():
            for _ in range(1 if status else 5):
                message, sender = card.recvfrom(100)
                heard.append(message.hex())
                card.sendto(message[:4] + struct.pack("<2H", status, 0xEEAA), sender)

        (thread := threading.Thread(target=answer)).start()
        ports = f"udp://127.0.0.2:{card.getsockname()[1]}", "udp://127.0.0.1:4098"
        if status:
            with pytest.raises(InputError, match="refused command 9"):
                dca1000_card.start(*ports, {"cfg": CFG})
        else:
            dca1000_card.start(*ports, {"cfg": CFG})
            assert heard[2:] == [
                "5aa50300060001020102031eaaee",
                "5aa50b000600be05350c0000aaee",
                "5aa505000000aaee",
            ]
        thread.join()
