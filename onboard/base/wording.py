"""Advice and answers as short lines for people."""

import re
from typing import Any

from nextlook.onboard.base.advice import Advice, Listed
from nextlook.onboard.base.answer import Answer, label_probability
from nextlook.onboard.base.status import Status

_MISHAPS = (
    "dropped_frames",
    "lost_frames",
    "repeated_frames",
    "internal_errors",
    "forged_messages",
    "unsent_messages",
    "unlogged_records",
)
_LINE_MISHAPS = ("breaks", "noise_bytes")
# A smaller chance of a stranger shows well enough in the probability of the label.
_WORTH_SAYING = 0.05


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return text if text.isprintable() else repr(text)[1:-1]


def gist(text: str | None) -> str:
    """A message without its numbers, which change from frame to frame while it stays the same."""
    return re.sub(r"[\d.]+", "", text or "")


def urgent_news(advice: Advice) -> object:
    """What an output that thins its lines must pass on as soon as it changes."""
    decided: object = advice["decision"]
    # Among several boats, the frame's own decision changes whenever the beam moves on.
    if len(contacts := advice["contacts"] or []) > 1:
        decided = [(each["id"], each["decision"]) for each in contacts if each["decision"]]
    return gist(advice["warning"]), decided, advice["reply"]


def answer_line(answer: Answer) -> str:
    parts = [] if answer["status"] == Status.OK else [answer["status"].replace("_", " ")]
    if (probability := label_probability(answer)) is not None:
        parts.append(f"{answer['label']} {probability:.1%}")
    if (stranger := answer.get("unknown_probability") or 0.0) >= _WORTH_SAYING:
        parts.append(f"stranger {stranger:.1%}")
    if answer["decision"] is not None:
        parts.append(f"decided: {answer['decision']}")
    elif answer["next_aspect_deg"] is not None:
        parts.append(f"next aspect {answer['next_aspect_deg']:.0f}°")
    elif answer["next_bearing_deg"] is not None:
        parts.append(f"next bearing {answer['next_bearing_deg']:.0f}°")
    elif answer["plan"] is not None:
        parts.append(answer["plan"].replace("_", " "))
    return printable(", ".join(parts))


def warning_line(advice: Advice) -> str | None:
    warning = advice.get("warning")
    return f"WARNING: {printable(warning)}" if warning else None


def note_of(advice: Advice) -> str:
    """The note, without the copy of the warning that it holds for readers of release 0.1."""
    return (advice["note"] or "").removeprefix(advice.get("warning") or "").removeprefix("; ")


def advice_line(advice: Advice) -> str:
    """All that the crew needs of one frame, the warning first."""
    return "  ".join(filter(None, (warning_line(advice), look_line(advice), *place_lines(advice))))


def place_lines(advice: Advice) -> list[str]:
    """Where the boat is and where to fly, in degrees that a ground station takes as they are."""
    lines = []
    if target := advice["target"]:
        lines.append(f"boat at {target['lat_deg']:.5f}, {target['lon_deg']:.5f}")
    if view := advice["viewpoint"]:
        altitude = "" if view["alt_m"] is None else f", altitude {view['alt_m']:.0f} m"
        lines.append(
            f"fly {view['course_deg']:03.0f}° for {view['distance_m']:.0f} m "
            f"to {view['lat_deg']:.5f}, {view['lon_deg']:.5f}{altitude}"
        )
    return lines


def contact_line(contact: Listed) -> str:
    parts = [contact["state"].replace("_", " ")]
    if contact["decision"] is not None:
        parts.append(f"decided: {contact['decision']}")
    elif contact["probability"] is not None:
        parts.append(f"{contact['label']} {contact['probability']:.1%}")
    if contact["length_m"] is not None:
        parts.append(f"{contact['length_m']:.0f} m long")
    parts.append(f"at {contact['lat_deg']:.5f}, {contact['lon_deg']:.5f}")
    return printable(
        f"#{contact['id']} {', '.join(filter(None, (*parts, contact['ais_mismatch'])))}"
    )


def look_line(advice: Advice) -> str:
    """What one frame showed, and what is now believed."""
    line = f"{advice['time_s']:7.1f} s  "
    if advice.get("contact") is not None and len(advice["contacts"] or ()) > 1:
        line += f"#{advice['contact']}  "
    if advice["snr_db"] is not None:
        line += f"{advice['range_m']:6.1f} m  SNR {advice['snr_db']:4.1f} dB  "
    if advice["aspect_deg"] is not None:
        line += f"aspect {round(advice['aspect_deg']) % 360:3}°  "
    line += answer_line(advice)
    if advice["status"] == Status.NO_MODEL:
        line += f"  looks per sector: {' '.join(map(str, advice['looks_per_sector'] or ()))}"
    line += "  [inexact]" if advice.get("inexact") else ""
    return line + (f" ({printable(note)})" if (note := note_of(advice)) else "")


def health_line(health: dict[str, Any]) -> str:
    """The frames, then only what has gone wrong."""
    parts = [f"{health['frames']} frames"]
    parts += [f"{health[name]} {name.replace('_', ' ')}" for name in _MISHAPS if health.get(name)]
    for name, traffic in health["inputs"].items():
        mishaps = [traffic["trouble"]] if traffic["trouble"] else []
        mishaps += [
            f"{traffic[key]} {key.replace('_', ' ')}" for key in _LINE_MISHAPS if traffic[key]
        ]
        parts += [f"{name}: {' '.join(mishaps)}"] if mishaps else []
    if health.get("log", "recording") != "recording":
        parts.append(f"log {health['log']}")
    return printable(", ".join(parts))
