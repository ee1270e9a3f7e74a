"""The one exception that blames the user's input rather than the program."""

import contextlib
from collections.abc import Iterator


class InputError(ValueError):
    """A file, setting or port cannot be used. The message is one line that names the cause."""


@contextlib.contextmanager
def blaming(source: object) -> Iterator[None]:
    """Puts the name of a file or setting before any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
