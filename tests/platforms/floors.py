"""Prints pip constraints that hold each dependency at the oldest release that it may have."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in requirements:
        if floor := re.match(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", requirement):
            print(f"{floor[1]}=={floor[2]}")
