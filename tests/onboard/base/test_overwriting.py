"""No command destroys a file."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from nextlook.onboard.base.writing import atomic_write, atomic_write_all
from tests.support import FIXTURES
from tests.support.field import command

LOG, LOOKS = FIXTURES / "checked-v1.nll", FIXTURES / "looks-v1.npz"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("victim", "arguments"),
    [
        ("model.nlm", ["demo", "--out", "."]),
        ("monday.npz", ["train", "-o", "monday.npz", LOOKS]),
        ("model.nlm.looks", ["train", "-o", "model.nlm", LOOKS]),
        ("recorded.npz", ["simulate", "-o", "recorded.npz"]),
        ("labels.csv", ["export", LOG, "-o", "labels.csv"]),
        ("mine.html", ["report", LOG, "-o", "mine.html"]),
        ("mine.png", ["evaluate", FIXTURES / "kept-v1.nlm", LOOKS, "--plot", "mine.png"]),
    ],
)
def test_a_file_of_the_users_is_kept(victim, arguments):
    Path(victim).write_text("a day's work")
    assert "--force" in command(*arguments, status=2)
    assert contents() == {victim: b"a day's work"}


def test_a_command_replaces_its_own_file_until_somebody_edits_it():
    for _ in range(2):
        command("export", LOG, "-o", "a.csv")
    made = Path("a.csv").read_bytes()
    Path("a.csv").write_bytes(made + b"my notes")
    command("export", LOG, "-o", "a.csv", status=2)
    command("export", LOG, "-o", "a.csv", "--force")
    assert contents() == {"a.csv": made}


def test_one_command_does_not_replace_what_another_made():
    command("export", LOG, "-o", "a.csv")
    assert "as `nextlook train` left it" in command("train", LOOKS, "-o", "a.csv", status=2)


def test_force_replaces_neither_an_input_nor_a_flight_log():
    Path("drone.toml").write_text('[inputs.radar]\nport = "/dev/null"\n')
    Path("link.npz").symlink_to(shutil.copy(LOOKS, "looks.npz"))
    shutil.copy(LOG, "renamed.bin")
    before = contents()
    for out, cause in ("drone.toml", "inputs"), ("link.npz", "inputs"), ("renamed.bin", "log"):
        arguments = "looks.npz", "--config", "drone.toml", "--force", "-o", out
        assert cause in command("train", *arguments, status=2)
    assert contents() == before


@pytest.mark.parametrize("failing", range(3))
def test_files_that_belong_together_change_together(failing, monkeypatch):
    for name in "ab":
        Path(name).write_text("old")
    renames, replace = iter(range(9)), Path.replace

    def unreliable(source, target):
        if next(renames) == failing:
            raise OSError(5, "Input/output error")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", unreliable)
    with pytest.raises(OSError, match="output error"), atomic_write_all(["a", "b"]) as files:
        for file in files:
            file.write(b"new")
    assert contents() == {"a": b"old", "b": b"old"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_write_leaves_no_partial_file_for_long(number):
    script = (
        "import os; from nextlook.onboard.base.writing import atomic_write\n"
        f"with atomic_write('a') as file: os.kill(os.getpid(), {number:d})"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode != 0
    assert len(os.listdir()) == (number == signal.SIGKILL)  # noqa: PTH208
    with atomic_write("a") as file:
        file.write(b"new")
    assert contents() == {"a": b"new"}
