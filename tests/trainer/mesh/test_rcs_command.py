import numpy as np
import pytest
import trimesh
from matplotlib.image import imread

from nextlook.onboard.cli import main
from tests.support import json_lines, nextlook
from tests.support.references import db, plate, trihedral


@pytest.fixture
def corner(tmp_path):
    """A trihedral that opens to port, ahead and above."""
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(trihedral(0.3))).export(tmp_path / "wood.stl")
    return tmp_path / "wood.stl"


def rcs_dbsm(capsys, *arguments):
    assert main(["rcs", *map(str, arguments), "--json"]) == 0
    return [line["rcs_dbsm"] for line in json_lines(capsys.readouterr().out)]


def test_defaults_are_a_smooth_conductor_and_aspect_runs_to_starboard(corner, tmp_path):
    plot, preview = tmp_path / "plot.png", tmp_path / "preview.png"
    arguments = "--ghz", 94, "--elevation", 35.26, "--aspects", "-45,45", "--pol", "VV", "--json"
    result = nextlook("rcs", corner, *arguments, "--plot", plot, "--preview", preview)
    port, starboard = json_lines(result.stdout)
    expected_dbsm = db(4 * np.pi * 0.3**4 / 3 / 0.003189**2)
    assert port == {"aspect_deg": -45, "rcs_dbsm": pytest.approx(expected_dbsm, abs=0.2)}
    assert starboard["rcs_dbsm"] < expected_dbsm - 30
    assert result.stderr == "wood: length 0.3 m, beam 0.3 m, height 0.3 m\n"
    assert imread(plot).std() > 0 < imread(preview).std()


def test_axes_and_length_apply(capsys, corner):
    view = "--elevation", 35.26, "--aspects"
    (plain,) = rcs_dbsm(capsys, corner, *view, 315)
    (turned,) = rcs_dbsm(capsys, corner, *view, 135, "--forward", "-x", "--length-m", 0.6)
    assert turned - plain == pytest.approx(db(16), abs=0.2)


def test_a_target_of_few_wavelengths_is_said_to_be(capsys, corner):
    for ghz, said in ((6, True), (12, False)):
        assert main(["rcs", str(corner), "--ghz", str(ghz), "--aspects", "0"]) == 0
        assert ("only 6 wavelengths long" in capsys.readouterr().err) == said


def test_no_return_prints_minus_200(capsys, corner):
    assert rcs_dbsm(capsys, corner, "--reflectivity", 0, "--aspects", "0:360:120") == [-200] * 3


def test_a_sea_makes_a_wall_bright_from_above(capsys, tmp_path):
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(plate(1, 1))).export(tmp_path / "wall.ply")
    arguments = (
        tmp_path / "wall.ply",
        "--up",
        "z",
        "--forward",
        "x",
        "--elevation",
        20,
        "--aspects",
        0,
    )
    (dry,), (afloat,) = (
        rcs_dbsm(capsys, *arguments),
        rcs_dbsm(capsys, *arguments, "--wave-height-m", 0),
    )
    assert afloat > dry + 30


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.stl", "absent.stl: No such file"),
        ("slicy --ghz nan", "ghz is nan"),
        ("slicy --elevation 91", "elevation is 91"),
        ("slicy --aspects 1,,2", "START:STOP:STEP"),
        ("slicy --aspects 0:360:0", "START:STOP:STEP"),
        ("slicy --aspects 0:360:1e-9", "100,000"),
        ("slicy --bounces 0", "bounces is 0"),
        ("slicy --up w", "choose from x"),
        ("slicy --part box", "hull=0.2"),
        ("slicy --part box=2", "from 0 to 1"),
        ("slicy --plot rcs.txt", "must end in .png"),
        ("skiff --wave-height-m 1", "above 0"),
    ],
)
def test_bad_input_gets_one_line(capsys, arguments, message):
    assert main(["rcs", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
