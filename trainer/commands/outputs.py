"""What commands that write a file check before they begin."""

from collections.abc import Iterable
from pathlib import Path

from nextlook.firmware_iface.errors import InputError


def check_output(out: Path, inputs: Iterable[Path], *suffixes: str) -> None:
    """Refuse to write over an input, or under a name that belongs to another kind of file."""
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out}: is one of the inputs; give the output another name")
    if suffixes and out.suffix.lower() not in suffixes:
        raise InputError(f"{out}: the output's name must end in {' or '.join(suffixes)}")
