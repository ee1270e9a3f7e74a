import io
import json

import h5py
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.devices import infineon
from nextlook.firmware_iface.errors import InputError
from tests.support.cubes import cube_of
from tests.support.streams import decode_every_way, edited, edits, run

AXES = "frame,chirp,receiver,sample"
TRUTH = np.random.default_rng(0).integers(-99, 99, (3, 2, 4, 16, 2)) @ [1, 1j]


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def mat(**arrays):
    scipy.io.savemat(file := io.BytesIO(), arrays, do_compression=True)
    return file.getvalue()


def mat_73(array):
    with h5py.File(file := io.BytesIO(), "w", userblock_size=512) as root:
        root["adc"] = np.rec.fromarrays([array.real.T, array.imag.T], names="real,imag")
    return b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + file.getvalue()[128:]


def pairs(array):
    return np.stack([array.real, array.imag], axis=-1)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (npy(TRUTH), {"axes": AXES}),
        (npy(TRUTH.astype(">c8")), {"axes": "Frames, Chirps, RX, Samples"}),
        (npy(np.asfortranarray(TRUTH)), {"axes": AXES}),
        (npy(np.asfortranarray(TRUTH.T)), {"axes": "sample receiver chirp frame"}),
        (
            npy(TRUTH.transpose(2, 0, 3, 1).copy()),
            {"axes": ["channel", "frame", "sample", "chirp"]},
        ),
        (npy(pairs(TRUTH).astype("i2")), {"axes": f"{AXES},iq"}),
        (npy(pairs(TRUTH)[..., ::-1].astype("i2").view("u2")), {"axes": f"{AXES},qi"}),
        (npy((pairs(TRUTH) + 2048).astype("u2")), {"axes": f"{AXES},iq"}),
        (mat(adc=TRUTH, rate=2e6), {"axes": AXES}),
        (mat(data={"adc": TRUTH}, other=TRUTH * 2), {"axes": AXES, "variable": "data.ADC"}),
        (mat_73(TRUTH), {"axes": AXES}),
    ],
    ids=lambda each: "" if isinstance(each, bytes) else str(each),
)
def test_a_cube_reads_alike_however_it_was_saved(data, options):
    frames = decode_every_way("cube", data, bytewise_bytes=300, **options)
    assert np.array_equal([cube_of(frame) for frame in frames], TRUTH)


def test_a_matlab_file_of_known_length_is_read_without_waiting_for_its_end():
    data = mat(adc=TRUTH)
    assert len(make_decoder("cube", {"axes": AXES, "file_bytes": len(data)}).feed(data)) == 3


def test_a_recording_that_was_stopped_short_gives_its_whole_frames():
    data = npy(TRUTH).replace(b"(3, 2", b"(0, 2")[:-10]
    frames, skipped_bytes = run("cube", [data], axes=AXES)
    assert (len(frames), skipped_bytes) == (2, TRUTH[0].nbytes - 10)


@pytest.mark.parametrize(
    ("data", "axes", "complaint"),
    [
        (npy(TRUTH), "chirp,sample", "shape (3, 2, 4, 16), but 2 axes"),
        (npy(TRUTH), "frame,chirp,sample,receiver", "check the axes"),
        (npy(TRUTH * np.nan), AXES, "frame 0 holds NaN"),
        (npy(np.array([[None] * 16])), "chirp,sample", "does not hold numbers"),
        (mat(a=TRUTH, b=TRUTH), AXES, "one of: a, b"),
        (mat(a=TRUTH)[:-9], AXES, "a damaged one"),
        (b"RIFF....WAVE", AXES, "not a NumPy"),
    ],
    ids=lambda each: "" if isinstance(each, bytes) else each,
)
def test_a_file_that_does_not_fit_says_why(data, axes, complaint):
    decoder = make_decoder("cube", {"axes": axes})
    assert decoder.feed(data) + decoder.finish() == []
    assert complaint in decoder.complaint


@settings(max_examples=150)
@given(edits)
def test_a_damaged_header_never_raises(changes):
    data = npy(TRUTH)
    run("cube", [edited(data[:128], changes) + data[128:]], axes=AXES)


CHIRP = {"start_frequency_Hz": 58e9, "end_frequency_Hz": 63e9, "sample_rate_Hz": 2e6}
SIMPLE = {"num_chirps_per_frame": 32, "num_samples_per_chirp": 64, "rx_antennas": [1, 3]}
TIMES = {"chirp_repetition_time_s": 5e-4, "frame_repetition_time_s": 0.1}
OLD = {"lower_frequency_Hz": 58e9, "upper_frequency_Hz": 63e9, "sample_rate_Hz": 2e6}
INNER = {
    "num_repetitions": 32,
    "repetition_time_s": 5e-4,
    "sequence": [CHIRP | {"num_samples": 64, "rx_mask": 5}],
}


@pytest.mark.parametrize(
    "device",
    [
        {"fmcw_single_shape": CHIRP | SIMPLE | TIMES},
        {"fmcw_single_shape": OLD | SIMPLE | TIMES},
        {"fmcw": [{"num_repetitions": 0, "repetition_time_s": 0.1, "sequence": [INNER]}]},
    ],
)
def test_infineons_settings_give_the_chirp(device):
    assert infineon.waveform(json.dumps({"device_config": device})) == {
        "carrier_hz": 60.5e9,
        "bandwidth_hz": 5e9,
        "sample_rate_hz": 2e6,
        "samples_per_chirp": 64,
        "chirps": 32,
        "chirp_interval_s": 5e-4,
        "frame_interval_s": 0.1,
        "receivers": 2,
    }


@pytest.mark.parametrize(("text", "message"), [("{", "not valid JSON"), ("[]", "start_frequency")])
def test_settings_without_a_chirp_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        infineon.waveform(text)


def test_a_folder_with_two_radars_is_not_guessed_at(tmp_path):
    for name in ("RadarIfxAvian_00", "RadarIfxAvian_01"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "radar.npy").touch()
    with pytest.raises(InputError, match="one of RadarIfxAvian_00, RadarIfxAvian_01"):
        infineon.locate(tmp_path)
