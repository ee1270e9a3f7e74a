"""Checks on the options that a user gives a decoder."""

from collections.abc import Collection
from typing import TypeVar

from nextlook.firmware_iface.devices.values import MAX_GEOID_HEIGHT_M
from nextlook.firmware_iface.errors import InputError

Choice = TypeVar("Choice", bound=str)


def whole(name: str, value: int, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"option {name} is {value!r}; give a whole number from {low} to {high}")
    return value


def number(name: str, value: float, low: float, high: float) -> float:
    if type(value) not in (int, float) or not low <= value <= high:
        raise InputError(f"option {name} is {value!r}; give a number from {low:g} to {high:g}")
    return value


def choice(name: str, value: Choice, choices: Collection[str]) -> Choice:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"option {name} is {value!r}; choose from {', '.join(choices)}")
    return value


def hex_bytes(name: str, value: str) -> bytes:
    try:
        return bytes.fromhex(value)
    except (TypeError, ValueError):
        raise InputError(
            f'option {name} is {value!r}; give pairs of hex digits in quotes, such as "A5 5A"'
        ) from None


def geoid_height_m(value: float | None) -> float | None:
    limit_m = MAX_GEOID_HEIGHT_M
    return None if value is None else number("geoid_height_m", value, -limit_m, limit_m)
