"""Checks on the options that a user gives a decoder."""

from collections.abc import Collection
from typing import TypeVar, cast

from nextlook.firmware_iface.checks import checked, chosen
from nextlook.firmware_iface.devices.values import MAX_GEOID_HEIGHT_M
from nextlook.firmware_iface.errors import InputError

Choice = TypeVar("Choice", bound=str)


def whole(name: str, value: int, low: int, high: int) -> int:
    return checked(f"option {name}", value, int, (low, high))


def number(name: str, value: float, low: float, high: float) -> float:
    return checked(f"option {name}", value, float, (low, high))


def text(name: str, value: str) -> str:
    return checked(f"option {name}", value, str)


def flag(name: str, value: bool) -> bool:
    return checked(f"option {name}", value, bool)


def choice(name: str, value: Choice, choices: Collection[str]) -> Choice:
    return cast(Choice, chosen(f"option {name}", value, choices))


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
