"""Whether two lines of advice say the same."""

import math
from collections.abc import Mapping
from typing import Any

from nextlook.onboard.base.angles import signed_deg

_UNCOMPARED = ("timing", "inexact")
# Another processor's arithmetic differs by less than this, in a field that is not rounded.
_DRIFT = 1e-4
# The decimals that a field has at least, by the end of its name. The first match holds.
_DECIMALS = {"lat_deg": 7, "lon_deg": 7, "_deg": 1, "_db": 1, "_m": 1, "_mps": 1, "_s": 2}
_FINEST_DECIMALS = {"snr_db": 2, "range_m": 2, "time_s": 3, "expires_s": 3}


def differences(
    flown: Mapping[str, Any], replayed: Mapping[str, Any], *, rounding: bool = False
) -> list[str]:
    """The keys whose values differ, apart from timing.

    With `rounding`, a number's last digit may have tipped either way, as between two processors.
    """
    return [
        key
        for key, value in replayed.items()
        if key not in _UNCOMPARED
        and (key not in flown or flown[key] != value)
        and not (rounding and key in flown and _close(key, flown[key], value))
    ]


def as_far_as(flown: Any, replayed: Any) -> Any:
    """`replayed` without the keys, at any depth, that the release which flew did not have."""
    if isinstance(flown, dict) and isinstance(replayed, dict):
        return {key: as_far_as(flown[key], each) for key, each in replayed.items() if key in flown}
    return replayed


def _close(key: str, flown: Any, replayed: Any) -> bool:
    if isinstance(flown, dict) and isinstance(replayed, dict) and flown.keys() == replayed.keys():
        # A class may have any name, so its name says nothing of rounding.
        named = key != "probabilities"
        return all(_close(k if named else key, flown[k], each) for k, each in replayed.items())
    if isinstance(flown, list) and isinstance(replayed, list) and len(flown) == len(replayed):
        return all(_close(key, *pair) for pair in zip(flown, replayed, strict=True))
    if isinstance(flown, float) and isinstance(replayed, float):
        apart = signed_deg(flown - replayed) if key.endswith("_deg") else flown - replayed
        return math.isfinite(apart) and abs(apart) <= 1.01 * _last_digit(key, flown, replayed)
    return bool(flown == replayed)


def _last_digit(key: str, *values: float) -> float:
    decimals = next((n for end, n in _DECIMALS.items() if key.endswith(end)), None)
    if decimals is None:
        return _DRIFT
    decimals = _FINEST_DECIMALS.get(key, decimals)
    while decimals < 4 and any(round(value, decimals) != value for value in values):
        decimals += 1
    return 10.0**-decimals
