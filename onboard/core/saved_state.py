"""The state held in nextlook's objects as plain data, with no code for any one class.

Numbers, text, arrays, containers and objects of nextlook's own classes are stored, and what is
shared stays shared. An attribute that holds anything else, such as a function, is left as the
constructor made it. Restoring imports nothing and calls no code that the data names.
"""

import contextlib
import random
import sys
from collections import Counter, deque
from typing import Any

import numpy as np

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.status import Status

_PLAIN = {type(None), bool, int, float, str, bytes}
_SEQUENCES: dict[str, Any] = {each.__name__: each for each in (list, tuple, set, frozenset)}
_MAPPINGS: dict[str, Any] = {"dict": dict, "Counter": Counter}
_NUMBER_KINDS = "biufc"
_MAX_QUEUE = 2**20


class _NotState(Exception):
    pass


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith(("nextlook.onboard.", "nextlook.firmware_iface."))


def _attributes(value: object) -> dict[str, Any]:
    slots = [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())]
    held = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return held | getattr(value, "__dict__", {})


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
        name = [kind.__module__, kind.__name__]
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
        if kind is random.Random:
            return ["random", number, write(value.getstate())]
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in _NUMBER_KINDS:
            return self._array(value, number)
        if isinstance(value, tuple) and _is_ours(kind):
            return ["record", None, name, [write(each) for each in value]]
        if isinstance(value, Decoder) or (_is_ours(kind) and kind is not Constants):
            return ["object", number, name, self._attributes(value)]
        raise _NotState

    def _array(self, value: Any, number: int | None) -> list[Any]:
        """The layout is kept too: it decides the order of sums, and views must stay views."""
        if isinstance(value, np.generic):
            return ["scalar", None, value.dtype.str, value.tobytes()]
        base, layout = value.base, [value.dtype.str, value.shape]
        if isinstance(base, np.ndarray) and base.flags.c_contiguous and value.size:
            offset = value.ctypes.data - base.ctypes.data
            return ["view", number, *layout, self.write(base), offset, value.strides]
        order = "F" if np.isfortran(value) else "C"
        return ["array", number, *layout, value.tobytes(order), order]

    def _attributes(self, value: object) -> dict[str, Any]:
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
    def __init__(self, constants: Constants) -> None:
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
            case "scalar", [dtype, data]:
                return np.frombuffer(data, _dtype(dtype))[0]
            case "array", [dtype, shape, data, order]:
                return np.frombuffer(data, _dtype(dtype)).reshape(shape, order=order).copy(order)
            case "view", [dtype, shape, base, offset, strides]:
                base = np.asarray(read(base))
                view = np.ndarray(shape, _dtype(dtype), base, offset, strides)
                if base.dtype.kind in _NUMBER_KINDS and view.size <= _MAX_QUEUE + base.nbytes:
                    return view
            case "record", [name, items]:
                return tuple.__new__(_loaded_class(*name), map(read, items))
            case "object", [name, attributes]:
                return self._fill(name, number, attributes, present)
        raise ValueError(kind)

    def _fill(self, name: list[str], number: int | None, attributes: Any, value: Any) -> Any:
        reusable = [type(value).__module__, type(value).__name__] == name and value is not None
        if not reusable or id(value) in self._constants.paths:
            value = object.__new__(_loaded_class(*name))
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


def _loaded_class(module: str, name: str) -> Any:
    kind = vars(sys.modules[module])[name]
    if not (isinstance(kind, type) and _is_ours(kind)):
        raise ValueError(name)
    return kind


def take(root: object, constants: Constants) -> Any:
    """Lists, maps and plain values that msgpack can hold."""
    return _Writer(constants).write(root)


def restore(root: object, state: Any, constants: Constants) -> None:
    """Put `state` into `root`, newly built in the same way as the object it was taken from."""
    malformed = ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError
    with contextlib.suppress(*malformed):
        if _Reader(constants).read(state, root) is root:
            return
    raise InputError("its saved state is malformed, or is another release's")
