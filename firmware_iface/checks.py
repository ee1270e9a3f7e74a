"""The checks on one value that a user typed, for settings files and decoders' options alike."""

from collections.abc import Collection
from typing import Any, TypeVar

from nextlook.firmware_iface.errors import InputError

T = TypeVar("T", float, int, str, bool)

_KINDS = {float: "a number", int: "a whole number", str: "text in quotes", bool: "true or false"}


def checked(key: str, value: Any, kind: type[T], bounds: tuple[float, float] | None = None) -> T:
    """The value, if it is of this kind and within the bounds. A whole number is a number too."""
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise InputError(f"{key} must be {_KINDS[kind]}, not {value!r}")
    number: Any = value
    if bounds and not bounds[0] <= number <= bounds[1]:
        raise InputError(f"{key} is {value}; it must be from {bounds[0]:g} to {bounds[1]:g}")
    return kind(value)


def chosen(key: str, value: Any, choices: Collection[str]) -> str:
    """The choice that the value names, in either case."""
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"{key} is {value!r}; choose from {', '.join(choices)}")
    return value.lower()
