"""Checks a TOML file against dataclasses, so that each setting is declared exactly once."""

import dataclasses
import difflib
import tomllib
import types
import typing
from pathlib import Path
from typing import Any, Literal, TypeVar

from nextlook.firmware_iface.checks import checked, chosen
from nextlook.firmware_iface.errors import InputError, blaming

T = TypeVar("T")

_MAX_FILE_BYTES = 2**20


def bounded(default: T, low: float, high: float) -> T:
    """A dataclass field whose number, or each of whose numbers, must lie in low..high."""
    return dataclasses.field(default=default, metadata={"bounds": (low, high)})


def read_text(path: Path) -> str:
    """A small text file that a person wrote."""
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"{path}: over 1 MB, too large for a settings file")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def parse(kind: type[T], table: Any, source: object, strange: list[str] | None = None) -> T:
    """Build the dataclass `kind` from nested tables; errors name `source` and the key.

    Unknown keys are refused, unless there is a list of `strange` ones to add them to.
    """
    with blaming(source):
        return typing.cast(T, _convert(kind, table, "", None, strange))


def _convert(
    kind: Any, value: Any, key: str, bounds: tuple[float, float] | None, strange: list[str] | None
) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any:
        return value
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _convert(arguments[0], value, key, bounds, strange)
    if origin is Literal:
        return chosen(key, value, arguments)
    if origin is tuple:
        if not isinstance(value, list | tuple):
            raise InputError(f"{key} must be a list")
        if arguments[-1] is not ... and len(value) != len(arguments):
            raise InputError(f"{key} must be a list of {len(arguments)}")
        return tuple(_convert(arguments[0], item, key, bounds, strange) for item in value)
    if origin is dict or dataclasses.is_dataclass(kind):
        if not isinstance(value, dict):
            raise InputError(f"{key or 'the top level'} must be a table")
        prefix = f"{key}." if key else ""
        if origin is not dict:
            return _build(kind, value, prefix, strange)
        return {
            k: _convert(arguments[1], v, f"{prefix}{k}", bounds, strange) for k, v in value.items()
        }
    return checked(key, value, kind, bounds)


def _build(kind: Any, table: dict[str, Any], prefix: str, strange: list[str] | None) -> Any:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    values = {}
    for key, value in table.items():
        name = str(key).lower()
        if name not in fields and strange is not None:
            strange.append(f"{prefix}{key}")
            continue
        if name not in fields:
            close = difflib.get_close_matches(name, fields, 1)
            hint = f"did you mean {close[0]}?" if close else f"known: {', '.join(fields)}"
            raise InputError(f"unknown key {prefix}{key}; {hint}")
        if name in values:
            raise InputError(f"{prefix}{name} is given twice")
        field = fields[name]
        values[name] = _convert(
            field.type, value, prefix + name, field.metadata.get("bounds"), strange
        )
    for name, field in fields.items():
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and name not in values:
            raise InputError(f"{prefix}{name} is missing")
    try:
        return kind(**values)
    except InputError as error:
        raise InputError(f"{prefix}{error}") from None
