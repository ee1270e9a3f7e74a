"""The one rule on which files a command may replace.

A command may replace a file that the same command made and that nobody has changed since. Any
other file needs --force. An input or a flight log is never replaced.

A CSV or a picture has no place to say who made it, so each output leaves a receipt in the user's
state folder: an empty file named after the command and the content. A lost one costs a --force.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from nextlook.firmware_iface import flight_log
from nextlook.firmware_iface.errors import InputError


@dataclass
class Writer:
    """The command that is running."""

    command: str
    force: bool = False
    inputs: list[Path] = field(default_factory=list)

    def receipt(self, path: Path) -> Path:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
        return Path(state, "nextlook", "made", f"{self.command}-{digest[:32]}")


# None in a program that uses the Python API, which names its own files.
_writer: ContextVar[Writer | None] = ContextVar("writer", default=None)


@contextlib.contextmanager
def writing_as(command: str) -> Iterator[Writer]:
    token = _writer.set(writer := Writer(command))
    try:
        yield writer
    finally:
        _writer.reset(token)


def protect(inputs: Iterable[Path]) -> None:
    """Name inputs that the command line does not, such as those listed in another file."""
    if writer := _writer.get():
        writer.inputs += inputs


def check_replaceable(path: Path) -> None:
    """Raises InputError if the rule forbids writing here."""
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path}: exists and is not a regular file")
    writer = _writer.get()
    if writer and any(each.exists() and path.samefile(each) for each in writer.inputs):
        raise InputError(f"{path}: is one of the inputs; give the output another name")
    with path.open("rb") as file:
        start = file.read(len(flight_log.SYNC))
    if start == flight_log.SYNC or (start and path.suffix.lower() == ".nll"):
        raise InputError(f"{path}: refusing to overwrite a flight log")
    # An empty file, such as mktemp makes, holds nothing to lose.
    if writer and start and not writer.force and not writer.receipt(path).exists():
        raise InputError(
            f"{path}: exists, and is not as `nextlook {writer.command}` left it; "
            "choose another name, or replace it with --force"
        )


def leave_receipt(path: Path) -> None:
    if writer := _writer.get():
        with contextlib.suppress(OSError):
            receipt = writer.receipt(path)
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()
