"""What a data set's file may leave unsaid: its units, and the names of its arrays and axes."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.look_sets import ARRAYS

#: The axes of each array of looks, in our order.
AXES = {"profiles": ("look", "bin"), "images": ("look", "row", "column")}
_EXAMPLES = {
    2: "look,bin or --axes bin,look; for raw samples, --axes chirp,sample",
    3: "look,row,column; for raw samples, --axes frame,chirp,sample",
    4: "frame,receiver,chirp,sample",
}
# A message lists no more of a file's variables than this.
_MAX_LISTED = 20


@dataclasses.dataclass(frozen=True)
class Reading:
    range_bin_m: float | None = None
    units: str | None = None
    #: For each of our arrays, its name in the file, where that is another.
    variables: Mapping[str, str] = dataclasses.field(default_factory=dict)
    #: The axes of the array of looks, in the file's order.
    axes: tuple[str, ...] = ()

    def pick(self, stored: Collection[str], read: Callable[[str], NDArray[Any]]) -> dict[str, Any]:
        """Our arrays, from a file's variables. One array of looks is always among them."""
        by_name = {name.lower(): name for name in stored}
        listing = ", ".join(list(stored)[:_MAX_LISTED]) or "it has none"
        if missing := [each for each in self.variables.values() if each.lower() not in by_name]:
            raise InputError(f"has no variable {missing[0]!r}, only {listing}")
        names = {name: self.variables.get(name, name).lower() for name in ARRAYS}
        arrays = {name: read(by_name[given]) for name, given in names.items() if given in by_name}
        if not arrays.keys() & AXES.keys():
            others = by_name.keys() - names.values()
            if len(others) != 1:
                raise InputError(f"name its profiles with --var profiles=NAME: {listing}")
            values = read(by_name[others.pop()])
            if not self.axes:
                raise self.needs_axes(values)
            arrays["images" if "row" in self.axes else "profiles"] = values
        name = "images" if "images" in arrays else "profiles"
        return arrays | {name: self._in_order(name, arrays[name])} if self.axes else arrays

    def needs_axes(self, values: NDArray[Any]) -> InputError:
        shape = " × ".join(map(str, values.shape)) or "1"
        example = _EXAMPLES[min(max(values.ndim, 2), 4)]
        return InputError(
            f"cannot tell which axis of its {shape} array counts "
            f"the looks; name them in order, as in --axes {example}"
        )

    def _in_order(self, name: str, values: NDArray[Any]) -> NDArray[Any]:
        if "sample" in self.axes:
            raise InputError("holds raw samples; make a data set of them with `nextlook import`")
        if sorted(self.axes) != sorted(AXES[name]):
            raise InputError(f"the axes of {name} are {', '.join(AXES[name])}, in any order")
        if values.ndim == len(self.axes) - 1:
            values = np.expand_dims(values, self.axes.index("look"))
        if values.ndim != len(self.axes):
            raise InputError(f"--axes names {len(self.axes)} axes, but its shape is {values.shape}")
        return np.ascontiguousarray(values.transpose([self.axes.index(a) for a in AXES[name]]))
