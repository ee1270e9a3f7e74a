"""Advice and answers as short lines for people."""

from typing import Any

from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.answer import Answer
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


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return text if text.isprintable() else repr(text)[1:-1]


def answer_line(answer: Answer) -> str:
    parts = [] if answer["status"] == Status.OK else [answer["status"].replace("_", " ")]
    if answer["label"] is not None and answer["probabilities"]:
        parts.append(f"{answer['label']} {answer['probabilities'][answer['label']]:.1%}")
    if answer["decision"] is not None:
        parts.append(f"decided: {answer['decision']}")
    elif answer["next_aspect_deg"] is not None:
        parts.append(f"next aspect {answer['next_aspect_deg']:.0f}°")
    elif answer["next_bearing_deg"] is not None:
        parts.append(f"next bearing {answer['next_bearing_deg']:.0f}°")
    elif answer["plan"] is not None:
        parts.append(answer["plan"].replace("_", " "))
    return printable(", ".join(parts))


def advice_line(advice: Advice) -> str:
    line = f"{advice['time_s']:7.1f} s  "
    if advice["snr_db"] is not None:
        line += f"{advice['range_m']:6.1f} m  SNR {advice['snr_db']:4.1f} dB  "
    if advice["aspect_deg"] is not None:
        line += f"aspect {round(advice['aspect_deg']) % 360:3}°  "
    line += answer_line(advice)
    if advice["status"] == Status.NO_MODEL:
        line += f"  looks per sector: {' '.join(map(str, advice['looks_per_sector'] or ()))}"
    line += "  [inexact]" if advice.get("inexact") else ""
    return line + (f" ({printable(advice['note'])})" if advice["note"] else "")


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
