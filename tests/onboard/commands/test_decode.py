import numpy as np
import pytest
from pytest import approx

from nextlook.firmware_iface import native
from nextlook.firmware_iface.samples import IfFrame, Profile
from tests.support import json_lines, nextlook, real_data, refusal
from tests.support.messages import TI_CFG, ti_frame
from tests.support.streams import sentence

OWN_DECODER = """
from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.samples import Attitude

class Compass(Decoder):
    def __init__(self, *, step_deg):
        self.step_deg = step_deg

    def feed(self, data):
        return [Attitude(heading_deg=byte * self.step_deg) for byte in data]
"""


@pytest.fixture
def capture(tmp_path):
    return tmp_path / "capture.bin"


def test_a_boats_network():
    result = nextlook("decode", "nmea", real_data("captures/nmea-ais/merrimac_gofree.nmea"))
    lines = json_lines(result.stdout)
    first = {line["type"]: line for line in reversed(lines)}
    vessel = {"mmsi": 244730036, "lat_deg": 53.36018, "heading_deg": None, "course_deg": 0}
    assert first["vessel"].items() >= vessel.items()
    assert first["position"].items() >= {"lat_deg": 53.1801916667, "lon_deg": 5.428375}.items()
    assert first["attitude"].items() >= {"roll_deg": None, "heading_ref": "true"}.items()
    assert "1375 attitude, 284 position, 1322 vessel" in result.stderr


def test_the_summary_counts_noise_but_not_line_ends(capture):
    capture.write_bytes(sentence("HEHDT,4.0,T") + b"noise" + sentence("HEHDT,5.0,T"))
    assert nextlook("decode", "nmea", capture).stderr == f"{capture}: 2 attitude; 5 bytes skipped\n"


def test_profiles_get_their_axis_from_the_cfg(capture, tmp_path):
    capture.write_bytes(ti_frame([256, 512] * 128) + ti_frame([256] * 64))
    cfg = tmp_path / "bench.cfg"
    cfg.write_text(TI_CFG)
    result = nextlook("decode", "ti-mmwave", capture, "--radar-cfg", cfg)
    fits, other = json_lines(result.stdout)
    assert fits["power_db"] == approx([6.0206, 12.0412] * 128)
    assert (fits["range_bin_m"], other["range_bin_m"]) == (approx(0.043572, rel=1e-4), None)
    assert "1 profiles do not have the bins" in result.stderr
    cfg.write_text("sensorStart\n")
    assert f"{cfg}: " in refusal("decode", "ti-mmwave", capture, "--radar-cfg", cfg)


def test_native_frames(capture):
    burst = IfFrame(sequence=1, samples=np.full((2, 8), -32768, np.int16))
    profile = Profile(sequence=2, power=np.array([0, 100], np.float32), range_bin_m=0.375)
    capture.write_bytes(native.encode_frame(burst) + native.encode_frame(profile))
    summary, line = json_lines(nextlook("decode", "native", capture).stdout)
    expected = {"type": "if", "chirps": 2, "samples_per_chirp": 8, "iq": False, "rms": 32768}
    assert summary.items() >= expected.items()
    assert (line["power_db"], line["range_bin_m"]) == ([-300, 20], 0.375)


def test_options_are_toml_or_text(capture):
    capture.write_bytes(b"\x12\x34" + bytes([3, 4] * 4))
    options = 'sync="1234"', "chirps=1", "samples_per_chirp=4", "--option", "sample_type=int8"
    result = nextlook("decode", "raw", capture, "--option", *options, "components=iq")
    assert json_lines(result.stdout)[0].items() >= {"iq": True, "peak": 5}.items()


def test_a_users_own_decoder(capture, tmp_path, monkeypatch):
    (tmp_path / "my_compass.py").write_text(OWN_DECODER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    capture.write_bytes(bytes([10, 20]))
    result = nextlook("decode", "my_compass:Compass", capture, "--option", "step_deg=1.5")
    assert [line["heading_deg"] for line in json_lines(result.stdout)] == [15, 30]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["morse"], "unknown decoder 'morse'"),
        (["xsens"], "capture.bin: No such file"),
        (["xsens", "--option", "system"], "is not KEY=VALUE"),
        (["xsens", "--option", "system=1"], "no option 'system'; it takes heading_ref"),
        (["raw"], "'chirps'"),
    ],
)
def test_refusals(capture, arguments, cause):
    assert cause in refusal("decode", arguments[0], capture, *arguments[1:])
