"""The manual, followed word for word."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from nextlook.onboard.base.settings import parse
from nextlook.onboard.cli import COMMANDS
from nextlook.onboard.config import Config
from nextlook.trainer.world.scenario import Scenario
from tests.support import ROOT, nextlook

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "names",
    [["tutorial"], ["training", "python-api"], ["images"], ["mesh-simulator"]],
    ids="+".join,
)
def test_the_commands_of_a_page_run_in_an_empty_folder(names, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for page in (ROOT / "docs" / f"{name}.md" for name in names):
        programs = [["bash", "-euc", each] for each in blocks(page, "sh")]
        programs += [[sys.executable, "-c", each] for each in blocks(page, "python")]
        assert programs
        for program in programs:
            result = subprocess.run(
                program,
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            assert result.returncode == 0, (program[-1], result.stderr)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_every_option_that_the_manual_uses(command):
    """This covers the commands that need a device, and so cannot be run."""
    text = nextlook(command, "--help").stdout
    assert f"nextlook {command} " in text.partition("example")[2]
    manual = "\n".join(page.read_text() for page in PAGES).replace("\\\n", "")
    uses = re.findall(rf"nextlook {command}\b([^`#\n]*)", manual)
    assert uses
    assert set(re.findall(r" (--[\w-]+)", " ".join(uses))) <= set(re.findall(r"--[\w-]+", text))


@pytest.mark.parametrize("name", ["configuration", "team", "hil"])
def test_the_settings_on_a_page_are_accepted(name):
    page = ROOT / "docs" / f"{name}.md"
    settings = [tomllib.loads(each) for each in blocks(page, "toml")]
    assert [parse(Scenario if name == "hil" else Config, each, page) for each in settings]


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, each) for page in PAGES for each in re.findall(r"\]\(([^):]+)\)", page.read_text())
    ]
    assert len(links) > 50
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), (page.name, link)
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in titles]
            assert anchor in slugs, (page.name, link)
