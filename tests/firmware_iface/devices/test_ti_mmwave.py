import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.devices import ti_cfg
from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.config import Config
from nextlook.onboard.tracking.scan import Scanner
from tests.support import real_data
from tests.support.messages import TI_CFG, TI_MAGIC, ti_frame
from tests.support.streams import (
    decode,
    decode_every_way,
    edited,
    edited_fields,
    edits,
    field_edits,
)

WORDS = np.arange(2000, 2256)
THREE_TRANSMITTERS = TI_CFG.replace("15 5", "15 7").replace(
    "frameCfg 0 1", "chirpCfg 2 2 0 0 0 0 0 2\nframeCfg 0 2"
)
# c × 5209 ksps / (2 × 70 MHz/µs)
SPAN_M = 11.15442


def log2_amplitude(profile):
    return np.log2(profile.power.astype(float)) / 2


def test_real_capture():
    data = real_data("captures/ti-mmwave/iwr1443_sdk2.1.dat").read_bytes()
    profiles = decode_every_way("ti-mmwave", data)
    assert [profile.sequence for profile in profiles] == list(range(1412, 1456))
    assert {profile.range_bin_m for profile in profiles} == {None}
    words = np.round(512 * np.array([log2_amplitude(profile) for profile in profiles]))
    assert (words.shape, words.sum(), words[0].argmax()) == ((44, 256), 86841680, 131)
    assert words[0, :6].tolist() == [8568, 9384, 9528, 9176, 8584, 7880]
    assert words[-1, :6].tolist() == [8568, 9400, 9528, 9176, 8576, 7888]


@pytest.mark.parametrize(
    ("platform", "version", "cfg", "scale"),
    [
        (0xA1443, 0x02010004, TI_CFG, 1 / 512),
        (0xA1443, 0x02010004, THREE_TRANSMITTERS, 1 / 384),
        (0xA1642, 0x02010004, None, 1 / 2048),
        (0xA1642, 0x02010004, TI_CFG.replace("15 5", "3 5"), 1 / 1024),
        (0xA1642, 0x03060000, TI_CFG, 1 / 256),
        (0xA1843, 0x03010102, TI_CFG, 1 / 512),
        (0xA6843, 0x03000008, THREE_TRANSMITTERS, 1 / 384),
        (0xA6843, 0x03020004, THREE_TRANSMITTERS, 1 / 192),
        (0xA6843, 0x03060000, TI_CFG.replace("15 5", "15 7"), 1 / 256),
    ],
    ids=range(9),
)
def test_each_sdks_scale(platform, version, cfg, scale):
    (profile,) = decode("ti-mmwave", ti_frame(WORDS, platform=platform, version=version), cfg=cfg)
    assert log2_amplitude(profile) == approx(WORDS * scale)


def test_range_axis_only_from_a_cfg_that_fits():
    cfg = TI_CFG + "compRangeBiasAndRxChanPhase 0.07 1 0 1 0\n"
    fits, other = decode("ti-mmwave", ti_frame(WORDS) + ti_frame(WORDS[:128]), cfg=cfg)
    assert (fits.range_bin_m, fits.range_start_m) == approx((SPAN_M / 256, -0.07))
    assert other.range_bin_m is None
    cfg = THREE_TRANSMITTERS.replace(" 200 ", " 1000 ")
    assert decode("ti-mmwave", ti_frame([1] * 1022), cfg=cfg)[0].range_bin_m == approx(
        SPAN_M / 1022
    )


def test_each_subframe_has_its_own_axis():
    cfg = TI_CFG.replace(
        "chirpCfg 1 1 0", "profileCfg 1 60 7 7 57 0 0 35 1 256 5209\nchirpCfg 1 1 1"
    )
    cfg = cfg.replace("frameCfg 0 1 16 0 100 1 0", "subFrameCfg 0 0 0 1 16\nsubFrameCfg 1 0 1 1 16")
    profiles = decode("ti-mmwave", ti_frame(WORDS) + ti_frame(WORDS, subframe=1), cfg=cfg)
    assert [profile.range_bin_m for profile in profiles] == approx([SPAN_M / 256, SPAN_M / 128])


@given(st.integers(8, 600), st.integers(1, 600), st.booleans())
def test_a_frame_that_lost_bytes_is_dropped_alone(at, count, stats):
    frame = ti_frame(WORDS, number=1, stats=stats)
    data = frame[:at] + frame[at + count :] + ti_frame(WORDS, number=2)
    assert [profile.sequence for profile in decode_every_way("ti-mmwave", data)] == [2]


def test_padding_that_may_start_a_magic_word_waits_for_the_next_bytes():
    decoder = make_decoder("ti-mmwave", {})
    assert decoder.feed(ti_frame(WORDS)[:-1] + TI_MAGIC[:1]) == []
    assert len(decoder.feed(TI_MAGIC)) == 1


def test_a_false_length_does_not_hold_back_the_next_frame():
    frame = ti_frame(WORDS)
    false = frame[:12] + (2**20).to_bytes(4, "little") + frame[16:]
    assert len(make_decoder("ti-mmwave", {}).feed(false + frame)) == 1


@pytest.mark.parametrize(
    "frame",
    [
        ti_frame(None),
        ti_frame([]),
        ti_frame([65535] * 64),
        ti_frame(WORDS, version=0x09000000),
        ti_frame(WORDS, platform=0xA9999),
        edited(ti_frame(WORDS), [(32, b"\xff" * 4)]),
        edited(ti_frame(WORDS), [(32, b"\1")]),
    ],
    ids=range(7),
)
def test_frames_without_a_sound_profile(frame):
    assert decode("ti-mmwave", frame) == []


@given(edits)
def test_damage_stays_in_range(changes):
    data = edited(ti_frame(WORDS[:16]), changes) + ti_frame(WORDS, number=77)
    assert decode("ti-mmwave", data, cfg=TI_CFG)[-1].sequence == 77


def test_a_cfg_as_people_save_it(tmp_path):
    untidy = TI_CFG.replace("profileCfg ", "  profileCfg\t").replace("\n", " % 15°\r\n\r\n")
    path = tmp_path / "bench.cfg"
    for data in (
        untidy.encode("utf-8-sig"),
        untidy.encode("cp1252"),
        TI_CFG.replace("\n", "\r").encode(),
    ):
        path.write_bytes(data)
        assert ti_cfg.commands(ti_cfg.read(path)) == TI_CFG.splitlines()[1:]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("profileCfg", "% profileCfg", "no profileCfg line"),
        ("57.14", "57,14", "line 6 .* profileCfg takes 11 or more numbers"),
        (" 70 ", " 0 ", "needs a slope"),
        ("15 5", "0 5", "must enable a receiver"),
        ("chirpCfg 0 0 0", "chirpCfg 0 0 3", "no profileCfg 3"),
        ("sensorStop", "sensorStöp", "line 2 .* not plain ASCII"),
        ("guiMonitor -1 1 1", "guiMonitor -1 1 0", "range profile off"),
        ("guiMonitor -1 1 1", "guiMonitor 1 0", "range profile off"),
    ],
)
def test_a_cfg_that_cannot_work_is_refused(old, new, cause):
    with pytest.raises(InputError, match=cause):
        ti_cfg.commands(TI_CFG.replace(old, new))


@given(st.integers(4, 9), field_edits)
def test_a_damaged_cfg_is_refused_or_stays_in_range(line, changes):
    lines = TI_CFG.splitlines()
    lines[line] = edited_fields(lines[line].replace(" ", ","), changes).replace(",", " ")
    try:
        profiles = decode("ti-mmwave", ti_frame(WORDS), cfg="\n".join(lines))
    except InputError as error:
        assert "radar .cfg" in str(error)
    else:
        assert len(profiles) == 1


LOW_POWER_CFG = "channelCfg 7 3 0\nchirpComnCfg 8 0 0 256 4 28 0\nchirpTimingCfg 6 63 0 75 60\n"


@pytest.mark.parametrize("platform", [0xA6432, 0xA1432])
def test_the_low_power_chips_send_magnitudes_of_half_their_bins(platform):
    magnitudes = 1000 * np.arange(128, dtype="<u4")
    body = struct.pack("<iII", -1, 302, 512) + magnitudes.tobytes() + bytes(16)
    data = TI_MAGIC + struct.pack("<7I", 0x05030002, 36 + len(body), platform, 7, 0, 0, 1) + body
    (profile,) = decode_every_way("ti-mmwave", data, cfg=LOW_POWER_CFG)
    assert profile.power == approx(magnitudes.astype(float) ** 2)
    # c × 12.5 Msps / (2 × 75 MHz/µs × 256)
    assert (profile.range_bin_m, profile.negative_bins) == (approx(0.097589, rel=1e-4), 0)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (ti_frame(WORDS, version=0x04040001, platform=0x2944), "version 4.4 on chip 2944"),
        (ti_frame(None), "no range profile"),
    ],
    ids=["version", "profile"],
)
def test_a_stream_that_gives_nothing_says_why(data, complaint):
    decoder = make_decoder("ti-mmwave", {})
    assert decoder.feed(2 * data) == [] and complaint in decoder.complaint
    assert decoder.feed(2 * ti_frame(WORDS)) and decoder.complaint is None


def test_leakage_at_negative_frequencies_is_no_target():
    bins = np.arange(256)
    words = 2000 + 900 * np.exp(-np.minimum(bins, 256 - bins) / 4) + 600 * (abs(bins - 60) < 2)
    (profile,) = decode("ti-mmwave", ti_frame(words), cfg=TI_CFG)
    found = Scanner(Config(), None).scan(profile, 0.0, None).detections
    assert [each.first_bin for each in found] == [59]
