"""Models, data sets and configurations as they may be found on disk."""

import dataclasses
import hashlib
import io
import itertools
import zipfile

import msgpack
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.settings import parse
from nextlook.onboard.base.writing import atomic_write
from nextlook.onboard.config import Config, load_config
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.datasets.data_files import Reading, load_looks, load_profiles
from nextlook.onboard.datasets.look_sets import profile_set
from nextlook.onboard.recognition.model import MAGIC, load_model, model_from_bytes
from tests.support import FIXTURES, ROOT, real_data

MODEL = (FIXTURES / "model-v1.nlm").read_bytes()
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 2**40) | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def replace_somewhere(table, data):
    """Put junk at a random depth of nested tables."""
    key = data.draw(st.sampled_from(sorted(table)))
    if isinstance(table[key], dict) and table[key] and data.draw(st.booleans()):
        replace_somewhere(table[key], data)
    else:
        table[key] = data.draw(JUNK)


def test_a_model_reads_back_to_the_same_bytes():
    model = load_model(FIXTURES / "model-v1.nlm")
    again = model_from_bytes(model.to_bytes(), "copy")
    assert again.to_bytes() == model.to_bytes()
    assert all((again.arrays[name] == array).all() for name, array in model.arrays.items())


@given(st.integers(0, len(MODEL) - 1), st.booleans())
def test_any_damage_to_a_model_is_noticed(offset, cut):
    damaged = (
        MODEL[:offset] if cut else MODEL[:offset] + bytes([MODEL[offset] ^ 1]) + MODEL[offset + 1 :]
    )
    with pytest.raises(InputError, match=r"^m\.nlm: "):
        model_from_bytes(damaged, "m.nlm")


@given(st.data())
def test_a_model_with_a_good_checksum_and_bad_content_is_refused_or_works(data):
    content = msgpack.unpackb(MODEL[36:])
    replace_somewhere(content, data)
    body = msgpack.packb(content)
    try:
        model = model_from_bytes(MAGIC + hashlib.sha256(body).digest() + body, "m.nlm")
    except InputError as error:
        assert str(error).startswith("m.nlm: ")
    else:
        assert len(model.classes) == 2


@given(st.data())
def test_any_configuration_is_refused_in_one_line_or_runs(data):
    table = dataclasses.asdict(load_config(ROOT / "deploy" / "shore.toml"))
    replace_somewhere(table, data)
    try:
        config = parse(Config, table, "c.toml")
        assert set(Pipeline(config, None).intake.decoders) == set(config.inputs)
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[radar]\nchirp = 3", "unknown key radar.chirp; did you mean chirps?"),
        ("[radar]\nchirps = 0", "radar.chirps is 0; it must be from 1 to 4096"),
        ("[belief]\nconfidence = nan", "belief.confidence is nan"),
        ("[own]\nlat_deg = 1", "own.lat_deg and lon_deg must be given together"),
        ("[inputs.a]\nbaud = 9600", "inputs.a.port is missing"),
        ("[inputs.a]\nport = 'x'\nbaud = '9600'", "inputs.a.baud must be a whole number"),
        ("[inputs.a]\nport = 'x'\n[inputs.b]\nport = 'x'", "two inputs name the same port"),
        ("model = ", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(folder, text, message):
    (folder / "c.toml").write_text(text)
    with pytest.raises(InputError) as caught:
        load_config(folder / "c.toml")
    assert message in str(caught.value)


def test_a_configuration_saved_on_windows_reads_the_same(folder):
    text = (
        (ROOT / "deploy" / "shore.toml")
        .read_text()
        .replace("baud", "Baud")
        .replace('"target"', '"Target"')
    )
    (folder / "c.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert load_config(folder / "c.toml") == load_config(ROOT / "deploy" / "shore.toml")


def test_a_failed_write_leaves_the_old_file_and_a_log_is_never_replaced(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
    path.write_bytes((FIXTURES / "flight-v1.nll").read_bytes())
    with pytest.raises(InputError, match="flight log"), atomic_write(path):
        pass


GOOD = {"profiles": np.ones((3, 20)), "range_bin_m": 0.3, "label": ["a", "b", "a"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"profiles": np.ones(20)}, r"shape \(20,\)"),
        ({"profiles": np.ones((3, 20)) * [[1], [np.nan], [1]]}, "profile 2 of 3 is not finite"),
        ({"profiles": -np.ones((3, 20))}, "--units db"),
        ({"profiles": np.full((3, 20), "1")}, "must hold numbers"),
        ({"aspect_deg": [1, 2]}, "but there are 3 looks"),
        ({"aspect_deg": [1, 2, np.inf]}, "aspect_deg holds inf"),
        ({"label": np.array(["a", None, 1], object)}, "Python objects"),
        ({"range_bin_m": 0}, "range_bin_m holds 0"),
    ],
)
def test_a_bad_profile_set_is_named(folder, change, message):
    np.savez(folder / "d.npz", **GOOD | change)
    with pytest.raises(InputError, match=rf"d\.npz: .*{message}"):
        load_profiles(folder / "d.npz")


@given(st.integers(0, 10_000), st.integers(1, 255))
def test_a_damaged_archive_is_refused_or_unchanged(folder, offset, flip):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **GOOD)
    data = bytearray(buffer.getvalue())
    data[offset % len(data)] ^= flip
    (folder / "d.npz").write_bytes(data)
    try:
        assert (load_profiles(folder / "d.npz").profiles == 1).all()
    except InputError as error:
        assert "d.npz" in str(error)


def test_an_array_that_claims_terabytes_is_refused(folder):
    with (
        zipfile.ZipFile(folder / "d.npz", "w") as archive,
        archive.open("profiles.npy", "w") as file,
    ):
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**7, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="damaged"):
        load_profiles(folder / "d.npz")


BINS = ",".join(f"bin{n}" for n in range(8))
CSV = f"label,aspect_deg,{BINS}\nCôte,-10.5,1,2.25,3,4,5,6,7,8\ntug,,1,1,1,1,1,1,1,0.5\n"


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeffTrial of 3 May,,,,,,,,,\n\n"
        + CSV.replace("label,aspect_deg", "Label,Aspect (deg)")
        + ",,,,,,,,,\n",
        CSV.replace("\n", ",\n"),
        CSV.replace("\n", ",remarks\n"),
        "," + CSV.replace("\nC", "\n0,C").replace("\nt", "\n1,t"),
    ],
)
def test_csv_as_people_save_it(folder, text):
    (folder / "d.csv").write_text(text, "utf-8", newline="")
    data = load_profiles(folder / "d.csv", 0.3, "amplitude")
    assert data.label.tolist() == ["Côte", "tug"]
    assert data.aspect_deg == pytest.approx([349.5, np.nan], nan_ok=True)
    assert (data.profiles[0, 1], data.profiles[1, 7]) == (2.25**2, 0.25)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("aspect_deg", "azimuth"), "'azimuth' is neither a numbered bin"),
        (CSV.replace("2.25", "x"), "line 2: 'x' is not a number"),
        (CSV.replace(",0.5", ""), "line 3 has 9 cells"),
        (CSV.replace(",0.5", ","), "line 3 has a bin that is empty"),
        (f'{BINS}\n"1,250",1,1,1,1,1,1,1\n', "decimal or thousands"),
        ("1,2,3,4,5,6,7,8\n1,1,1,1,1,1,1,1\n".replace("3", "30"), "header"),
    ],
)
def test_an_ambiguous_csv_is_refused(folder, text, message):
    (folder / "d.csv").write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        load_profiles(folder / "d.csv", 0.3)


@given(st.integers(0, len(CSV)), st.text(',;."\n\r\0-e1x', max_size=3))
def test_any_csv_is_refused_or_finite(folder, offset, inserted):
    (folder / "d.csv").write_text(CSV[:offset] + inserted + CSV[offset:], "utf-8")
    try:
        assert np.isfinite(load_profiles(folder / "d.csv", 0.3).profiles).all()
    except InputError as error:
        assert "d.csv" in str(error)


@pytest.mark.parametrize("level_db", [25, 60, 140])
def test_positive_decibels_are_not_taken_for_power(two_boats, tmp_path, level_db):
    data = two_boats[0]
    decibels = 10 * np.log10(data.profiles / np.median(data.profiles)) + level_db
    np.savez(tmp_path / "db.npz", profiles=decibels, range_bin_m=data.range_bin_m)
    with pytest.raises(InputError, match="look like decibels"):
        load_profiles(tmp_path / "db.npz")
    assert load_profiles(tmp_path / "db.npz", units="power").profiles == pytest.approx(decibels)


def test_power_at_any_gain_is_not_taken_for_decibels(two_boats):
    measured = load_profiles(real_data("measured-profiles/train.npz"))
    for data, gain in itertools.product((two_boats[0], measured), np.geomspace(1e-3, 1e4, 30)):
        profiles = data.profiles[:200] / np.median(data.profiles) * gain
        assert len(profile_set({"profiles": profiles, "range_bin_m": 1})) == 200


@pytest.mark.parametrize("looks_in_columns", [False, True])
def test_a_matlab_file_gives_the_same_set(two_boats, tmp_path, looks_in_columns):
    data = two_boats[0][::40]
    trial = {
        "HRRP": data.profiles.T if looks_in_columns else data.profiles,
        "boat": data.label.astype(object),
    }
    content = {"trial": trial, "aspect_deg": data.aspect_deg, "range_bin_m": data.range_bin_m}
    scipy.io.savemat(tmp_path / "t.mat", content, do_compression=True)
    with pytest.raises(InputError, match=r"--var profiles=NAME: trial\.hrrp"):
        load_looks(tmp_path / "t.mat", Reading())
    names = {"profiles": "trial.HRRP", "label": "trial.boat"}
    read = load_looks(tmp_path / "t.mat", Reading(variables=names))
    for name in ("profiles", "label", "aspect_deg"):
        assert (getattr(read, name) == getattr(data, name)).all()


def test_a_matlab_matrix_that_could_be_either_way_round_is_refused(tmp_path):
    scipy.io.savemat(tmp_path / "t.mat", {"profiles": np.ones((20, 30)), "range_bin_m": 1})
    with pytest.raises(InputError, match="cannot tell which axis"):
        load_profiles(tmp_path / "t.mat")


@given(st.integers(0, 900))
def test_a_cut_matlab_file_is_refused_in_one_line(folder, length):
    content = {"label": ["a", "b"], "range_bin_m": 1, "profiles": np.ones((2, 50))}
    scipy.io.savemat(whole := io.BytesIO(), content)
    (folder / "cut.mat").write_bytes(whole.getvalue()[:length])
    with pytest.raises(InputError, match=r"cut\.mat: "):
        load_profiles(folder / "cut.mat")


@pytest.mark.parametrize("name", ["beat.wav", "HB00001.015", "looks"])
def test_a_format_that_is_not_read_is_not_called_damaged(folder, name):
    (folder / name).write_bytes(b"RIFF")
    with pytest.raises(InputError, match=r"not in a format .* NumPy \(\.npz\).* MATLAB \(\.mat\)"):
        load_profiles(folder / name)
