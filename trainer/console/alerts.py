"""Faults in plain words, each with what the crew should do about it."""

from typing import Literal, TypedDict

from nextlook.firmware_iface.framing import Message
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.status import Status
from nextlook.onboard.base.wording import note_of

#: `stop` needs the crew now, `caution` if it lasts, and `note` never. `go` is no fault.
Level = Literal["stop", "caution", "go", "note"]


class Alert(TypedDict):
    level: Level
    title: str
    action: str


def alert(level: Level, title: str, action: str = "") -> Alert:
    return {"level": level, "title": title, "action": action}


REMEDIES: dict[str, Alert] = {
    Status.OK: alert("go", "Advice is current"),
    Status.NO_MODEL: alert("go", "Collecting looks", "No model is set, so nothing is classified."),
    Status.NEED_HEADING: alert(
        "caution",
        "The boat's heading is needed",
        "This model cannot decide without it. Supply it, or fly a model of method auto.",
    ),
    Status.NEED_RADARS: alert(
        "caution",
        "More radars are needed",
        "This model decides only with looks from the other aircraft. Check the team's link.",
    ),
    Status.NO_TARGET: alert(
        "caution", "No boat in the beam", "If it lasts, pick the boat's place on the map."
    ),
    Status.OFF_TARGET: alert(
        "caution",
        "The beam missed the boat",
        "If it lasts, check that the antenna follows the advice.",
    ),
    Status.AMBIGUOUS: alert(
        "caution", "Several boats are in the beam", "Pick the one that you want on the map."
    ),
    Status.CROWDED: alert(
        "caution",
        "Another echo lies against the boat's",
        "Wait for it to pass, or fly round when a viewpoint is given.",
    ),
    Status.OUTSIDE_MODEL: alert(
        "caution", "The model does not know this range or height", "Fly to the viewpoint."
    ),
    Status.INTERFERENCE: alert(
        "caution", "The radar has interference", "Wait, or move away from other transmitters."
    ),
    Status.UNFOCUSED: alert("caution", "The image is smeared", "Fly a steadier turn."),
    Status.CLIPPED: alert(
        "caution", "The echo is too strong", "Lower the radar's gain, or fly farther out."
    ),
    Status.STALE_POSE: alert(
        "stop",
        "The radar does not know where it is",
        "Keep clear of boats by eye. Check the GPS and the cable from the autopilot.",
    ),
    Status.NO_ANTENNA_ANGLES: alert(
        "stop",
        "Nothing says where the antenna points",
        "Check the gimbal's cable, or set [antenna] in the configuration.",
    ),
    Status.RADAR_MISMATCH: alert(
        "stop",
        "The radar does not match its settings",
        "Land, and correct [radar] in the configuration or change the model.",
    ),
    Status.REPEATED_FRAME: alert(
        "caution", "The radar sent the same frame again", "If it lasts, restart the radar."
    ),
    Status.OVERLOADED: alert(
        "caution",
        "The aircraft's computer is behind",
        "If it lasts, lower the radar's frame rate.",
    ),
    Status.RADAR_SILENT: alert(
        "stop", "The radar is silent", "Keep clear of boats by eye. Check the radar's power."
    ),
    Status.RADAR_GARBLED: alert(
        "stop",
        "The radar's data is garbled",
        "Keep clear of boats by eye. Check the radar's baud rate and decoder.",
    ),
    Status.RADAR_UNPLUGGED: alert(
        "stop", "The radar is unplugged", "Keep clear of boats by eye. Check the radar's cable."
    ),
    Status.INTERNAL_ERROR: alert(
        "stop",
        "nextlook failed on this frame",
        "If it lasts, keep clear of boats by eye. Afterwards, report it with the flight log.",
    ),
}

_PLANS: dict[str, Alert] = {
    "out_of_reach": alert(
        "caution",
        "No useful viewpoint is in reach",
        "The flight area or the time budget forbids those that would help.",
    ),
    "no_bearing": alert(
        "caution",
        "The direction to the boat is not known",
        "Pick the boat's place on the map, or set [antenna] in the configuration.",
    ),
}
_INPUT_REMEDIES = {"unplugged": "Check its cable.", "garbled": "Check its baud rate and decoder."}
# These come now and then in any good flight. A banner that flashed for each would be ignored.
_ROUTINE = {Status.NO_TARGET, Status.OFF_TARGET, Status.CROWDED, Status.REPEATED_FRAME}
_ROUTINE_S = 5.0
_URGENCY: list[Level] = ["stop", "caution", "go", "note"]


def alerts_for(advice: Advice, health: Message | None, faulty_s: float) -> list[Alert]:
    """The most urgent first, and always one. `faulty_s` is how long no frame has given a look."""
    status, alerts = advice["status"], []
    if advice["warning"]:
        remedy = "Fly the leg that is shown, and keep" if advice["viewpoint"] else "Keep"
        warning = _sentence(advice["warning"])
        alerts.append(alert("stop", warning, f"{remedy} clear of boats and the water by eye."))
    newer = alert("caution", _sentence(status.replace("_", " ")), "See the aircraft's manual.")
    alerts.append(fault := REMEDIES.get(status, newer))
    if status in _ROUTINE and faulty_s < _ROUTINE_S:
        alerts[-1] = alert("go", REMEDIES[Status.OK]["title"], f"{fault['title']} in this frame.")
    if trouble := _PLANS.get(advice["plan"] or ""):
        alerts.append(trouble)
    for name, traffic in health["inputs"].items() if health else ():
        if remedy := _INPUT_REMEDIES.get(traffic["trouble"], ""):
            alerts.append(alert("caution", f"The input “{name}” is {traffic['trouble']}", remedy))
    if health and health.get("log", "recording") != "recording":
        remedy = "Advice goes on. Free some of the aircraft's disk before the next flight."
        alerts.append(alert("caution", "The flight is not being fully logged", remedy))
    if note := note_of(advice):
        alerts.append(alert("note", _sentence(note)))
    first, *others = sorted(alerts, key=lambda each: _URGENCY.index(each["level"]))
    return [first, *(each for each in others if each["level"] != "go")]


def _sentence(words: str) -> str:
    return words[:1].upper() + words[1:]
