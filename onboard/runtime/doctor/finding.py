"""The result of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str
