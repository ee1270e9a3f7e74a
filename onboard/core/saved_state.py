"""The pipeline's state as plain data, so that each file of a rotated log replays alone.

`state_layout` declares what is saved. Numbers, text, arrays, containers and those objects are
stored, and what is shared stays shared. State is restored whole or refused, and restoring calls no
code that the data names.
"""

import contextlib
import dataclasses
import pkgutil
import random
import sys
from collections import Counter, deque
from typing import Any

import numpy as np

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.status import Status
from nextlook.onboard.core.state_layout import REBUILT, SAVED, VERSION

_PLAIN = {type(None), bool, int, float, str, bytes}
_SEQUENCES: dict[str, Any] = {each.__name__: each for each in (list, tuple, set, frozenset)}
_MAPPINGS: dict[str, Any] = {"dict": dict, "Counter": Counter}
_NUMBER_KINDS = "biufc"
_MAX_QUEUE = 2**20


class _NotState(InputError):
    """A value that the layout does not provide for."""


def _name(kind: type) -> str:
    return f"{kind.__module__.removeprefix('nextlook.')}:{kind.__name__}"


def _declared(kind: type) -> tuple[str, ...]:
    """The attributes that are saved. A record's fields are their own declaration."""
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    if issubclass(kind, tuple):
        return tuple(getattr(kind, "_fields", ()))
    if _name(kind) not in SAVED:
        raise _NotState(f"{kind.__name__} is not in the layout of saved state")
    return _listed(SAVED, kind)


def _listed(table: dict[str, str], kind: type) -> tuple[str, ...]:
    return tuple(name for base in kind.__mro__ for name in table.get(_name(base), "").split())


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith(("nextlook.onboard.", "nextlook.firmware_iface."))


def _attributes(value: object) -> dict[str, Any]:
    slots = [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())]
    held = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    held |= getattr(value, "__dict__", {})
    # Python's note of the type argument with which a generic class was made.
    held.pop("__orig_class__", None)
    return held


class Constants:
    """What never changes in flight, such as a model's tables. State refers to it by its path."""

    def __init__(self, roots: list[object]) -> None:
        self.by_path: dict[str, object] = {}
        self.paths: dict[int, str] = {}
        self._visit(roots, "")

    def _visit(self, value: object, path: str) -> None:
        if type(value) in _PLAIN:
            return
        self.by_path[path] = value
        if id(value) in self.paths:
            return
        self.paths[id(value)] = path
        if isinstance(value, list | tuple):
            value = dict(enumerate(value))
        elif _is_ours(type(value)):
            value = _attributes(value)
        for key, each in value.items() if isinstance(value, dict) else ():
            self._visit(each, f"{path}/{key}")


class _Writer:
    """Anything but a plain value becomes [kind, number, ...]; its number lets it be met again."""

    def __init__(self, constants: Constants) -> None:
        #: The attributes of each class that was met.
        self.layout: dict[str, list[str]] = {}
        self._paths = constants.paths
        self._numbers: dict[int, int] = {}
        # Keeps temporaries alive, so that no id is used twice.
        self._seen: list[object] = []

    def write(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if type(value) is Status:
            return ["status", None, value.value]
        if isinstance(value, tuple | complex | np.generic):
            return self._describe(value, None)
        if id(value) in self._paths:
            return ["constant", None, self._paths[id(value)]]
        if id(value) in self._numbers:
            return ["again", None, self._numbers[id(value)]]
        number = self._numbers[id(value)] = len(self._seen)
        self._seen.append(value)
        return self._describe(value, number)

    def _describe(self, value: Any, number: int | None) -> list[Any]:
        kind, write = type(value), self.write
        if kind is complex:
            return ["complex", None, value.real, value.imag]
        if kind in _SEQUENCES.values():
            return [kind.__name__, number, [write(each) for each in value]]
        if kind in _MAPPINGS.values():
            return [kind.__name__, number, [[write(k), write(v)] for k, v in value.items()]]
        if kind is deque:
            return ["deque", number, value.maxlen, [write(each) for each in value]]
        if kind is bytearray:
            return ["bytearray", number, bytes(value)]
        if isinstance(value, np.dtype):
            return ["dtype", number, value.str]
        if kind is random.Random:
            return ["random", number, write(value.getstate())]
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in _NUMBER_KINDS:
            return self._array(value, number)
        if isinstance(value, tuple) and _is_ours(kind):
            return ["record", None, self._class(kind), [write(each) for each in value]]
        if _is_ours(kind):
            return ["object", number, self._class(kind), self._object(value)]
        if isinstance(value, Decoder):
            return ["decoder", number, self._users_decoder(value)]
        raise _NotState(f"a {kind.__name__} cannot be saved")

    def _class(self, kind: type) -> str:
        self.layout[name := _name(kind)] = list(_declared(kind))
        return name

    def _object(self, value: object) -> dict[str, Any]:
        declared, held = _declared(kind := type(value)), _attributes(value)
        if strays := held.keys() - {*declared, *_listed(REBUILT, kind)}:
            raise _NotState(f"{kind.__name__}.{strays.pop()} is not in the layout of saved state")
        return {name: self.write(held[name]) for name in declared if name in held}

    def _array(self, value: Any, number: int | None) -> list[Any]:
        """The layout is kept too: it decides the order of sums, and views must stay views."""
        if isinstance(value, np.generic):
            return ["scalar", None, value.dtype.str, value.tobytes()]
        base, layout = value.base, [value.dtype.str, value.shape]
        if isinstance(base, np.ndarray) and base.flags.c_contiguous and value.size:
            offset = value.ctypes.data - base.ctypes.data
            return ["view", number, *layout, self.write(base), offset, value.strides]
        order = "F" if value.flags.fnc else "C"
        return ["array", number, *layout, value.tobytes(order), order]

    def _users_decoder(self, value: object) -> dict[str, Any]:
        """It declares nothing, so what is not plain data is left as its constructor makes it."""
        written = {}
        for name, each in _attributes(value).items():
            known = len(self._seen)
            try:
                written[name] = self.write(each)
            except _NotState:
                for unwritten in self._seen[known:]:
                    self._numbers.pop(id(unwritten), None)
        return written


class _Reader:
    def __init__(self, constants: Constants, layout: dict[str, list[str]]) -> None:
        self._classes: dict[str, Any] = {name: _saved_class(name) for name in layout}
        if any(list(_declared(self._classes[name])) != layout[name] for name in layout):
            raise ValueError(layout)
        self._constants = constants
        self._numbered: dict[int | None, Any] = {}

    def read(self, node: Any, present: Any = None) -> Any:
        """`present` is what stands in this place now. An object there is filled, not replaced."""
        if type(node) is not list:
            return node
        kind, number, *parts = node
        value = self._numbered[number] = self._build(kind, number, parts, present)
        return value

    def _build(self, kind: str, number: int | None, parts: list[Any], present: Any) -> Any:
        read = self.read
        match kind, parts:
            case "constant", [path]:
                return self._constants.by_path[path]
            case "again", [earlier]:
                return self._numbered[earlier]
            case "status", [name]:
                return Status(name)
            case "complex", [real, imaginary]:
                return complex(real, imaginary)
            case _, [items] if kind in _SEQUENCES:
                return _SEQUENCES[kind](map(read, items))
            case _, [items] if kind in _MAPPINGS:
                old = present if isinstance(present, dict) else {}
                keyed = [(read(key), each) for key, each in items]
                return _MAPPINGS[kind]({key: read(each, old.get(key)) for key, each in keyed})
            case "deque", [limit, items] if limit is None or limit <= _MAX_QUEUE:
                return deque(map(read, items), limit)
            case "bytearray", [bytes(data)]:
                return bytearray(data)
            case "random", [state]:
                generator = random.Random()
                generator.setstate(read(state))
                return generator
            case "dtype", [name]:
                return _dtype(name)
            case "scalar", [dtype, data]:
                return np.frombuffer(data, _dtype(dtype))[0]
            case "array", [dtype, shape, data, order]:
                return np.frombuffer(data, _dtype(dtype)).reshape(shape, order=order).copy(order)
            case "view", [dtype, shape, base, offset, strides]:
                base = np.asarray(read(base))
                view = np.ndarray(shape, _dtype(dtype), base, offset, strides)
                if base.dtype.kind in _NUMBER_KINDS and view.size <= _MAX_QUEUE + base.nbytes:
                    return view
            case "record", [name, items] if len(items) == len(_declared(self._classes[name])):
                return tuple.__new__(self._classes[name], map(read, items))
            case "object", [name, attributes]:
                value = self._blank(self._classes[name], attributes, present)
                return self._fill(value, number, attributes)
            case "decoder", [attributes] if isinstance(present, Decoder):
                return self._fill(present, number, attributes)
        raise ValueError(kind)

    def _blank(self, kind: type, attributes: dict[str, Any], present: object) -> object:
        """The object to fill. The state must set all that the constructor did, and no more."""
        reusable = type(present) is kind and id(present) not in self._constants.paths
        value = present if reusable else object.__new__(kind)
        needed = _attributes(value).keys() - _listed(REBUILT, kind)
        if not needed <= attributes.keys() <= set(_declared(kind)):
            raise ValueError(kind)
        return value

    def _fill(self, value: object, number: int | None, attributes: dict[str, Any]) -> object:
        self._numbered[number] = value
        held = _attributes(value)
        for key, each in attributes.items():
            if key.startswith("__"):
                raise ValueError(key)
            object.__setattr__(value, key, self.read(each, held.get(key)))
        return value


def _dtype(name: str) -> np.dtype[Any]:
    if (dtype := np.dtype(name)).kind not in _NUMBER_KINDS:
        raise ValueError(name)
    return dtype


def _saved_class(name: str) -> type:
    """A class of the layout, or a record of a module that is already loaded."""
    if name in SAVED:
        kind = pkgutil.resolve_name(f"nextlook.{name}")
    else:
        module, _, attribute = name.partition(":")
        kind = vars(sys.modules[f"nextlook.{module}"])[attribute]
    if not (isinstance(kind, type) and _is_ours(kind)):
        raise ValueError(name)
    return kind


def take(root: object, constants: Constants) -> dict[str, Any]:
    """Lists, maps and plain values that msgpack can hold. Raises InputError if it cannot be all."""
    writer = _Writer(constants)
    data = writer.write(root)
    return {"version": VERSION, "layout": writer.layout, "data": data}


def restore(root: object, state: Any, constants: Constants) -> None:
    """Put `state` into `root`, newly built in the same way as the object it was taken from.

    After an InputError, `root` must be thrown away.
    """
    malformed = ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError
    with contextlib.suppress(*malformed):
        known = state["version"] == VERSION
        if known and _Reader(constants, state["layout"]).read(state["data"], root) is root:
            return
    raise InputError("its saved state is malformed, or has another layout than this release's")
