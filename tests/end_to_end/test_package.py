"""What is installed, what it imports, and what goes on the companion computer."""

import os
import shutil
import site
import subprocess
import sys
import zipfile

import pytest

from nextlook.onboard.config import load_config
from nextlook.onboard.core.pipeline import Pipeline
from tests.support import FIXTURES, ROOT, json_lines, nextlook, untimed

PACKAGES = ("firmware_iface", "onboard", "trainer")


def without(libraries, *arguments):
    """The command line as it behaves where these libraries are not installed."""
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({libraries!r}))\n"
        "from nextlook.onboard.cli import main; sys.exit(main())"
    )
    return subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True
    )


def test_the_base_install_replays_and_names_the_extra_that_training_needs():
    extras = ["sklearn", "scipy", "matplotlib", "threadpoolctl", "pymavlink", "shapely", "tomlkit"]
    assert without(extras, "replay", FIXTURES / "flight-v1.nll").stdout.count("dinghy") >= 8
    result = without(extras, "train", "data.npz", "-o", "model.nlm")
    assert (result.returncode, "pip install '.[train]'" in result.stderr) == (2, True)
    assert "'.[sim]'" in without(["numba", "trimesh"], "rcs", "slicy").stderr


def test_the_wheel_is_whole_and_its_demo_runs_outside_the_checkout(tmp_path):
    source = tmp_path / "source"
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = [
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "--outdir",
        tmp_path,
        source,
    ]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        modules = {
            f"nextlook/{path.relative_to(ROOT)}"
            for name in PACKAGES
            for kind in ("py", "html", "css", "js")
            for path in (ROOT / name).rglob(f"*.{kind}")
        }
        assert modules <= set(wheel.namelist())
        wheel.extractall(tmp_path / "installed")

    # A bare environment has no editable install, so only the wheel can supply nextlook.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    path = os.pathsep.join([str(tmp_path / "installed"), *site.getsitepackages()])
    demo = [tmp_path / "venv/bin/python", "-m", "nextlook.onboard", "demo", "--out", "out"]
    result = subprocess.run(
        demo, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "1 contact: 1 launch-twin" in (tmp_path / "out/report.html").read_text("utf-8")
    flown = json_lines((tmp_path / "out/advice.jsonl").read_text())
    assert (flown[0]["decision"], flown[-1]["decision"]) == (None, "launch-twin")
    assert {line["heading_source"] for line in flown} == {None}
    assert untimed(
        json_lines(nextlook("replay", tmp_path / "out/flight.nll", "--json").stdout)
    ) == untimed(flown)


@pytest.mark.parametrize("name", ["drone", "shore", "ti-bench"])
def test_the_example_configurations_are_accepted(name):
    config = load_config(ROOT / "deploy" / f"{name}.toml")
    assert "radar" in Pipeline(config, None).intake.decoders


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_service_unit_verifies():
    command = ["systemd-analyze", "verify", ROOT / "deploy" / "nextlook.service"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "nextlook.service" in result.stderr) == (0, False), result.stderr
