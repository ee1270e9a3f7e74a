"""Compares what a vessel says of itself on AIS with what the radar has measured."""

import re

from nextlook.firmware_iface.samples import VesselFacts
from nextlook.onboard.recognition.belief import UNKNOWN

# AIS rounds to metres, and an echo misses a low bow or adds a range bin at each end.
_SLACK_M, _SLACK_SHARE = 3.0, 0.3
# The type codes of ITU-R M.1371 that a class of each of these names may send. A sailing or fishing
# boat may call itself a pleasure craft (37), and a tug says when it tows (31, 32).
_CODES = {
    "fishing trawler seiner longliner": {30, 37},
    "sail sailboat sailing sloop ketch yacht": {36, 37},
    "dinghy skiff inflatable runabout cruiser": {30, 36, 37, 50, 51, 53, 55},
    "tug tugboat": {31, 32, 52},
    "ferry passenger": {*range(40, 50), *range(60, 70)},
    "cargo coaster freighter container": {*range(70, 80)},
    "tanker": {*range(80, 90)},
}
_KINDS = {30: "fishing boat", 31: "tug", 32: "tug", 36: "sailing boat", 37: "pleasure craft"} | {
    52: "tug",
    **dict.fromkeys(range(60, 70), "passenger ship"),
    **dict.fromkeys(range(70, 80), "cargo ship"),
    **dict.fromkeys(range(80, 90), "tanker"),
}


def mismatch(
    facts: VesselFacts, length_m: float | None, seen_end_on: bool, decision: str | None
) -> str | None:
    """In plain words, or None where they agree or cannot be compared.

    From abeam a boat seems no longer than it is wide, so it is called too short only once it has
    been `seen_end_on`. Types are compared only for classes whose names say what they are.
    """
    differences = []
    if facts.length_m and length_m:
        excess_m = length_m - facts.length_m
        slack_m = _SLACK_M + _SLACK_SHARE * min(length_m, facts.length_m)
        if excess_m > slack_m or (seen_end_on and -excess_m > slack_m):
            differences.append(f"AIS says {facts.length_m:.0f} m, but it measures {length_m:.0f} m")
    if facts.ship_type in _KINDS and decision not in (None, UNKNOWN):
        words = set(re.findall("[a-z]+", str(decision).lower()))
        fitting = [codes for names, codes in _CODES.items() if words & set(names.split())]
        if fitting and not any(facts.ship_type in codes for codes in fitting):
            differences.append(f"AIS says {_KINDS[facts.ship_type]}, but its class is {decision}")
    return "; ".join(differences) or None
