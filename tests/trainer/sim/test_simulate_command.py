"""Where `simulate` looks from, what it refuses, and libraries in one file."""

import numpy as np
import pytest
import trimesh

from nextlook.onboard.cli import main
from nextlook.trainer.mesh.geometry.body import load_body
from nextlook.trainer.sim import data_sets
from nextlook.trainer.sim.library import Boat, generated_boats
from tests.support.radars import SHORT_RANGE


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path


def simulate(folder, *arguments, config=None):
    if config is not None:
        (folder / "radar.toml").write_text(config)
        arguments += "--config", "radar.toml"
    status = main(["simulate", "--looks", "24", "--hulls", "1", "-o", "a.npz", *arguments])
    assert (folder / "a.npz").exists() == (status == 0)
    return None if status else dict(np.load("a.npz"))


def heights_m(looks):
    return looks["range_m"] * np.sin(np.radians(looks["depression_deg"]))


def test_the_default_library_spans_the_heights_and_ranges_that_drones_fly(folder):
    looks = simulate(folder, "dinghy", "ship", "--looks", "100")
    assert np.percentile(looks["range_m"], [0, 100]) == pytest.approx([400, 1200], abs=60)
    assert np.percentile(heights_m(looks), [0, 100]) == pytest.approx([10, 120], abs=4)
    assert 0.1 < np.mean(looks["depression_deg"] > 13) < 0.3
    assert looks["range_bin_m"] == pytest.approx(0.375, abs=0.001)
    assert looks["profiles"].shape[1] * looks["range_bin_m"] >= 3 * 60


def test_ranges_and_heights_follow_the_configuration(folder):
    looks = simulate(folder, config=SHORT_RANGE + "[planner]\nview_range_m = 36")
    # Twice the viewing range would be out of the dinghy's reach.
    assert 24 <= looks["range_m"].min() < 30 < 45 < looks["range_m"].max() < 60
    assert 10 <= heights_m(looks).min() < heights_m(looks).max() <= 12


def test_a_radar_on_the_shore_looks_from_its_own_height(folder):
    config = "[own]\nlat_deg = 1\nlon_deg = 2\nalt_m = 15\n[designate]\nrange_m = [200, 300]"
    looks = simulate(folder, config=config)
    assert 200 <= looks["range_m"].min() < looks["range_m"].max() <= 300
    assert heights_m(looks) == pytest.approx(15)


@pytest.mark.parametrize(
    ("config", "arguments", "cause"),
    [
        (SHORT_RANGE, "", "dinghy sinks into the noise beyond"),
        (SHORT_RANGE, "--kind frames", "600 m (planner.view_range_m) would be noise"),
        (SHORT_RANGE, "--kind trial", "would be noise"),
        ("[radar]", "--range-m 4000,5000 ship", "ship passes the radar's last range bin at 3717 m"),
        ("[radar]\nbeamwidth_deg = 120\nantenna_gain_dbi = 45", "dinghy --range-m 3000 "
         "--elevations 20 --wave-height-m 6", "sea clutter or noise"),
    ],
)  # fmt: skip
def test_noise_is_refused_with_its_cause(folder, capsys, config, arguments, cause):
    assert simulate(folder, *arguments.split(), config=config) is None
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_library_gives_each_mesh_its_own_length(folder, capsys):
    (folder / "fleet" / "meshes").mkdir(parents=True)
    trimesh.creation.box((2, 1, 8)).export(folder / "fleet" / "meshes" / "box.stl")
    (folder / "fleet" / "library.toml").write_text(
        'up = "y"\nforward = "z"\nlength_m = 8\n'
        "[boats.barge]\nmesh = 'meshes\\box.stl'\nLength_m = 20\n"
        '[boats."small barge"]\nmesh = "meshes/box.stl"\n'
    )
    looks = simulate(folder, "fleet/library.toml", "dinghy", "--looks", "2")
    assert looks["label"].tolist() == ["barge"] * 2 + ["small barge"] * 2 + ["dinghy"] * 2
    assert capsys.readouterr().out.splitlines()[:2] == [
        "barge: length 20 m, beam 5 m, height 2.5 m",
        "small barge: length 8 m, beam 2 m, height 1 m",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[radar]", "goes with --config"),
        ("boats = ['a.obj']", "a table for each boat"),
        ("[boats.a]\nlength_m = 9", "boats.a: mesh is missing"),
        ("[boats.a]\nmesh = 'skiff'\nlength = 9", "did you mean length_m"),
        ("[boats.a]\nmesh = 'absent.obj'", "absent.obj: No such file"),
        ("[boats.a]\nmesh = 'skiff'\n[boats.A]\nmesh = 'sloop'", "the same class name"),
    ],
)
def test_a_bad_library_gets_one_line(folder, capsys, text, cause):
    (folder / "library.toml").write_text(text)
    assert simulate(folder, "library.toml") is None
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.parametrize("meshes", [False, True])
def test_generated_boats_have_their_lengths_and_are_all_unlike(meshes):
    boats = [each for n in (0, 1) for each in generated_boats(4, (2, 32), meshes=meshes, seed=n)]
    sizes_m = np.array([boat.size_m for boat in boats])
    assert sizes_m[:, 0] == pytest.approx(np.tile([1, 2, 4, 8], 2) * 8**0.5, rel=0.01)
    assert len({boat.label for boat in boats}) == len(set(sizes_m[:, 1].round(3))) == 8
    assert all(load_body(boat.mesh).afloat for boat in boats if meshes)


def test_a_design_built_longer_spans_more_bins():
    def span_bins(boat):
        spread = data_sets.Spread(snr_db=(40, 40))
        (row,) = data_sets.profiles(data_sets.surveys([boat], [180], 1, spread)[0])["profiles"]
        return np.ptp(np.flatnonzero(row > 30 * np.median(row)))

    assert span_bins(Boat("runabout", design_length_m=16.5)) == pytest.approx(16.5 / 0.375, abs=8)
    assert span_bins(Boat("runabout")) == pytest.approx(5.5 / 0.375, abs=8)
