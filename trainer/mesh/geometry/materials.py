"""How much of the radar's power each part of a mesh reflects."""

import math
import re
from collections.abc import Mapping, Sequence

from nextlook.firmware_iface.errors import InputError


def _dielectric(permittivity: float) -> float:
    """Fresnel's reflectivity of a thick slab, square on."""
    return ((math.sqrt(permittivity) - 1) / (math.sqrt(permittivity) + 1)) ** 2


# Words in a part's name, tried in this order. The permittivities are typical, not measured.
_MATERIALS = {
    r"metal|steel|alumin|\biron|chrome": 1.0,
    r"fib(re|er).?glass|\bgrp|plastic": _dielectric(4.4),
    r"glass|window": _dielectric(6.5),
    r"rubber": _dielectric(3.0),
    r"wood|timber": _dielectric(2.0),
    r"cloth|canvas|fabric": _dielectric(1.3),
}


def reflectivities(
    part_names: Sequence[str], given: Mapping[str, float], otherwise: float | None
) -> tuple[float, ...]:
    """For each part: the last of `given` that its name contains, or else `otherwise`.

    Where that is None too, the material that the name suggests, or else metal.
    """
    for word in given:
        if not any(word.lower() in name.lower() for name in part_names):
            raise InputError(f"no part is named like {word!r}; parts: {', '.join(part_names)}")

    def reflectivity(name: str) -> float:
        matches = [value for word, value in given.items() if word.lower() in name]
        if matches:
            return matches[-1]
        if otherwise is not None:
            return otherwise
        return next((value for words, value in _MATERIALS.items() if re.search(words, name)), 1.0)

    return tuple(reflectivity(name.lower()) for name in part_names)
