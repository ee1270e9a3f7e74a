"""Filling a page's template. Everything that a page shows is inside its one file."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from nextlook.onboard.base.writing import atomic_write

#: Told apart by people with the common kinds of colour blindness. Further classes repeat them.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#333333", "#8c564b", "#7b52ab", "#8a9a00"),
)


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def write_page(path: Path, template: str | Path, **content: Any) -> None:
    """`template` is the name of one in this folder, or the path of one that extends them."""
    here = Path(__file__).parent
    template = here / template
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, here]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    with atomic_write(path) as file:
        file.write(environment.get_template(template.name).render(content).encode(errors="replace"))
