"""What commands that write a file check before they begin."""

from collections.abc import Iterable
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.overwriting import check_replaceable, protect


def check_output(out: Path, inputs: Iterable[Path], *suffixes: str) -> None:
    """Refuse a file that may not be replaced, or a name that belongs to another kind of file."""
    protect(inputs)
    check_replaceable(out)
    if suffixes and out.suffix.lower() not in suffixes:
        raise InputError(f"{out}: the output's name must end in {' or '.join(suffixes)}")
