"""Real recordings, against the peaks that a plain FFT of each gives."""

from pathlib import Path

import numpy as np
import pytest
import scipy.signal

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Received
from nextlook.onboard.config import load_config
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.datasets.raw_recordings import raw_profiles
from tests.support import json_lines, nextlook, real_data

TI = {"chirps": 8, "samples_per_chirp": 256}


def strongest_peaks(power, count):
    peaks, _ = scipy.signal.find_peaks(power)
    return sorted(peaks[np.argsort(power[peaks])[-count:]])


@pytest.mark.parametrize(
    "how",
    [
        {"options": TI},
        {"options": TI | {"channels": 4, "components": "iq", "sample_type": "uint16"}},
    ],
)
def test_a_ti_recording_with_a_dead_receiver(how):
    profiles = list(raw_profiles(real_data("raw-recordings/awr1243.bin"), **how))
    assert (len(profiles), profiles[0].range_bin_m) == (32, None)
    assert strongest_peaks(sum(each.power for each in profiles), 3) == [13, 16, 39]


def test_an_infineon_folder_on_the_command_line():
    lines = json_lines(
        nextlook("decode", "infineon", real_data("raw-recordings/infineon"), "--profiles").stdout
    )
    assert (len(lines), lines[0]["range_bin_m"]) == (128, pytest.approx(0.0273, abs=1e-4))
    assert strongest_peaks(np.mean([line["power_db"] for line in lines], axis=0), 2) == [11, 17]


def test_an_infineon_folder_is_flown(tmp_path):
    (path := tmp_path / "bench.toml").write_text(
        "own.stationary = true\ntarget.max_length_m = 0.15\ndesignate.range_m = [0.4, 0.6]\n"
        f'[inputs.radar]\ndecoder = "infineon"\nport = "file://{real_data("raw-recordings/infineon")}"'
    )
    config = load_config(path)
    pipeline, lines = Pipeline(config, None), []
    with Path(config.inputs["radar"].port.removeprefix("file://")).open("rb") as file:
        for step in range(20):
            lines += pipeline.handle(Received(0.077 * step, "radar", file.read(24_576)))
    assert {line["status"] for line in lines} == {"no_model"}
    assert [line["range_m"] for line in lines] == pytest.approx([17 * 0.02725] * 19, abs=0.02)


def test_a_real_mover_is_found_apart_from_the_static_peak():
    path = real_data("fmcw-77ghz/simple_frame_1.npy")
    lines = json_lines(
        nextlook("decode", "cube", path, "--axes", "chirp,sample", "--doppler").stdout
    )
    assert {(41, -8), (107, 0)} <= {(line["range_bin"], line["doppler_bin"]) for line in lines}


def test_an_array_needs_its_axes_named():
    tone = 400 * np.exp(2j * np.pi * 10 * np.arange(64) / 64) * np.ones((2, 4, 1))
    profiles = list(raw_profiles(tone, axes="frame,chirp,sample"))
    assert [each.power[10] for each in profiles] == pytest.approx([400**2] * 2)
    with pytest.raises(InputError, match="name the axes"):
        next(raw_profiles(tone))


def test_a_file_shorter_than_a_frame_is_refused(tmp_path):
    (path := tmp_path / "adc_data.bin").write_bytes(bytes(1000))
    with pytest.raises(InputError, match=r"adc_data\.bin: holds no whole frame"):
        next(raw_profiles(path, options=TI))
