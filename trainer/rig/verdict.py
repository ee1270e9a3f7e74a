"""What one check of a flight found."""

from typing import NamedTuple


class Result(NamedTuple):
    name: str
    passed: bool
    detail: str
