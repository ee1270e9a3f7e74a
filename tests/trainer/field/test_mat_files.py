"""MATLAB files of each version, as MATLAB lays them out."""

import io
import struct

import h5py
import numpy as np
import pytest
import scipy.io

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.data_files import Reading, load_looks, load_profiles
from nextlook.trainer.field.mat_files import read_variables

POWER = np.random.default_rng(0).exponential(size=(3, 16))
LABELS = ["tug", "ferry", "Côte"]
SET = {"profiles": POWER, "range_bin_m": 0.5, "aspect_deg": [0.0, 10.0, 20.0]}


def save_v73(path, variables):
    """HDF5 behind a header, with every array's axes reversed."""

    def put(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for field, each in value.items():
                put(item, field, each)
        elif isinstance(value, str):
            codes = np.array([[ord(each)] for each in value], np.uint16)
            item, kind = group.create_dataset(name, data=codes), "char"
        elif isinstance(value, tuple):
            store = group.file.require_group("#refs#")
            links = [[put(store, str(len(store)), each).ref] for each in value]
            item, kind = group.create_dataset(name, data=links, dtype=h5py.ref_dtype), "cell"
        else:
            item, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def an_object(name):
    """A variable of the class `string`, whose content is kept elsewhere in the file."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    scipy.io.savemat(handle := io.BytesIO(), {"x": np.ones((6, 1), np.uint32)})
    texts = b"".join(element(1, each) for each in (name.encode(), b"MCOS", b"string"))
    return element(14, element(6, struct.pack("<II", 17, 0)) + texts + handle.getvalue()[128:])


def test_version_7_3_gives_the_same_set(tmp_path):
    content = SET | {"trial": {"day": {"boat": tuple(LABELS)}}, "hull": "Tug 7"}
    path = save_v73(tmp_path / "a.mat", content)
    data = load_looks(str(path), Reading(variables={"label": "trial.day.boat"}))
    assert data.profiles == pytest.approx(POWER)
    assert (data.label.tolist(), set(data.hull), data.range_bin_m) == (LABELS, {"Tug 7"}, 0.5)


@pytest.mark.parametrize("part", ["<f8", "<i2", None])
def test_complex_profiles_give_their_squared_magnitude(tmp_path, part):
    real, imaginary = np.round(100 * POWER), np.round(100 * POWER[::-1])
    if part:
        pairs = np.rec.fromarrays([real, imaginary], [("real", part), ("imag", part)])
        save_v73(tmp_path / "a.mat", SET | {"profiles": pairs})
    else:
        scipy.io.savemat(tmp_path / "a.mat", SET | {"profiles": real + 1j * imaginary})
    assert load_profiles(tmp_path / "a.mat").profiles == pytest.approx(real**2 + imaginary**2)


def test_an_object_is_passed_over_unless_it_is_needed(tmp_path):
    scipy.io.savemat(plain := io.BytesIO(), SET, do_compression=True)
    (tmp_path / "a.mat").write_bytes(plain.getvalue() + an_object("site") + an_object("when"))
    assert load_profiles(tmp_path / "a.mat").profiles == pytest.approx(POWER)
    assert {"site", "when"} < read_variables(tmp_path / "a.mat").keys()
    (tmp_path / "a.mat").write_bytes(plain.getvalue() + an_object("label"))
    with pytest.raises(InputError, match=r"label is an object .* cellstr\(label\)"):
        load_profiles(tmp_path / "a.mat")


def test_an_array_of_structs_has_a_look_in_each(tmp_path):
    looks = np.array(list(zip(POWER, LABELS, strict=True)), [("hrrp", "O"), ("boat", "O")])
    scipy.io.savemat(tmp_path / "a.mat", {"looks": looks})
    names = {"profiles": "looks.hrrp", "label": "looks.boat"}
    data = load_looks(tmp_path / "a.mat", Reading(0.5, variables=names))
    assert (data.profiles, data.label.tolist()) == (pytest.approx(POWER), LABELS)


@pytest.mark.parametrize("name", ["a.mat", "a.npy"])
@pytest.mark.parametrize("axes", [("look", "bin"), ("bin", "look")])
def test_a_bare_matrix_needs_only_its_axes(tmp_path, name, axes):
    matrix = POWER if axes[0] == "look" else POWER.T
    scipy.io.savemat(tmp_path / "a.mat", {"X": matrix})
    np.save(tmp_path / "a.npy", matrix)
    with pytest.raises(InputError, match="--axes look,bin or --axes bin,look"):
        load_profiles(tmp_path / name, 0.5)
    assert load_looks(tmp_path / name, Reading(0.5, axes=axes)).profiles == pytest.approx(POWER)
