"""Advice as the texts and named numbers that any ground station can show."""

import math
import textwrap
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.answer import label_probability
from nextlook.onboard.base.status import FAULTS, Status
from nextlook.onboard.base.wording import gist, note_of, printable

_TEXT_BYTES = 50
_MAX_LINES = 3
# These need no box that the pilot must dismiss, as a critical message gets in QGroundControl.
_MILD_WARNINGS = ("stand-off: step aside", "holding height")
_NO_DEGREES = 2**31 - 1
# Ground stations read text aloud, which takes 3 s a line. With each kind of text: the least time
# between two that differ, and the time after which the same one is said again.
_PACE_S = {
    "warning": (1.0, 5.0),
    "decision": (0.9, 10.0),
    "status": (3.0, 10.0),
    "places": (3.0, 10.0),
    "note": (3.0, 60.0),
}


class Summary:
    """Remembers what was said, so that news goes at once and nothing else goes often."""

    def __init__(self) -> None:
        #: By kind of text, when it was last sent and what it was about.
        self._said: dict[str, tuple[float, object]] = {}
        self._decided: dict[int, str] = {}
        self._replied = 0

    def warnings(self, now_s: float, advice: Advice) -> list[Any]:
        warning = advice["warning"]
        if warning and self._is_due("warning", now_s, gist(warning)):
            mild = warning.startswith(_MILD_WARNINGS) and ";" not in warning
            severity = dialect.MAV_SEVERITY_WARNING if mild else dialect.MAV_SEVERITY_CRITICAL
            return _texts(severity, warning)
        return []

    def texts(self, now_s: float, advice: Advice, trouble: str | None) -> list[Any]:
        """`trouble` is the link's own, and is said like the advice's note."""
        messages = self.warnings(now_s, advice) + self._decisions(advice)
        note = note_of(advice)
        if (reply := advice["reply"]) and reply["number"] != self._replied:
            self._replied, note = reply["number"], note.replace(reply["text"], "").strip("; ")
            refused = dialect.MAV_SEVERITY_WARNING
            messages += _texts(
                dialect.MAV_SEVERITY_NOTICE if reply["accepted"] else refused, reply["text"]
            )
        note = "; ".join(filter(None, (trouble, note)))
        if note and self._is_due("note", now_s, gist(note)):
            messages += _texts(dialect.MAV_SEVERITY_WARNING, note)
        places = _places(advice)
        if places and self._is_due("places", now_s, (len(places), advice["next_aspect_deg"])):
            messages += [
                text for each in places for text in _texts(dialect.MAV_SEVERITY_INFO, each)
            ]
        decided = advice["decision"] is not None
        news = advice["status"], advice["decision"], advice["plan"]
        if decided and len(advice["contacts"] or ()) <= 1:
            due = self._is_due("decision", now_s, news)
        else:
            due = self._is_due("status", now_s, news)
        if due:
            # Mission Planner puts nothing milder than a warning before the pilot.
            loud = decided or advice["status"] in FAULTS
            severity = dialect.MAV_SEVERITY_WARNING if loud else dialect.MAV_SEVERITY_NOTICE
            messages += _texts(severity, _headline(advice))
        return messages

    @staticmethod
    def numbers(now_s: float, advice: Advice) -> list[Any]:
        messages = []
        boot_ms = round(now_s * 1e3) % 2**32
        for name, degrees in _degrees(advice).items():
            whole = _NO_DEGREES if degrees is None else round(degrees * 1e7)
            messages.append(dialect.MAVLink_named_value_int_message(boot_ms, name, whole))
        for name, value in _values(advice).items():
            # A ground station shows the last value for ever, so −1 replaces one that has lapsed.
            number = -1.0 if value is None else value
            messages.append(dialect.MAVLink_named_value_float_message(boot_ms, name, number))
        return messages

    def _decisions(self, advice: Advice) -> list[Any]:
        """Among several boats each decision is said once, whichever frame's line is reported."""
        contacts = advice["contacts"] or []
        if len(contacts) > 1:
            for contact in contacts:
                decision = contact["decision"]
                if decision and self._decided.get(contact["id"]) != decision:
                    live = {each["id"] for each in contacts}
                    self._decided = {key: self._decided[key] for key in live & self._decided.keys()}
                    self._decided[contact["id"]] = decision
                    text = f"#{contact['id']} decided {decision}"
                    return _texts(dialect.MAV_SEVERITY_WARNING, text)
        return []

    def _is_due(self, kind: str, now_s: float, news: object) -> bool:
        said_s, old = self._said.get(kind, (-math.inf, None))
        due = now_s - said_s >= _PACE_S[kind][news == old]
        if due:
            self._said[kind] = now_s, news
        return due


def _texts(severity: int, text: str) -> list[Any]:
    """Separate messages, since not every ground station joins the parts of a long one."""
    plain = printable(text).replace("°", " deg").encode("ascii", "replace").decode()
    lines = textwrap.wrap(
        plain, _TEXT_BYTES, initial_indent="NL ", subsequent_indent="NL ", max_lines=_MAX_LINES
    )
    return [dialect.MAVLink_statustext_message(severity, line.encode()) for line in lines]


def _headline(advice: Advice) -> str:
    head, name, tail = "", str(advice["status"]), ""
    if advice["contact"] is not None and len(advice["contacts"] or ()) > 1:
        head = f"#{advice['contact']} "
    probability = label_probability(advice)
    if advice["decision"] is not None:
        head, name = f"{head}decided ", advice["decision"]
    elif advice["status"] == Status.OK and advice["label"] and probability is not None:
        name, tail = advice["label"], f" {probability:.0%}"
    if advice["next_aspect_deg"] is not None:
        tail += f" aspect {advice['next_aspect_deg']:03.0f}"
    if viewpoint := advice["viewpoint"]:
        tail += f" fly {viewpoint['course_deg']:03.0f} {viewpoint['distance_m']:.0f}m"
    elif advice["plan"] not in (None, "decided", "fly"):
        tail += f" {advice['plan']}"
    return head + printable(name)[: _TEXT_BYTES - len(f"NL {head}{tail}")] + tail


def _places(advice: Advice) -> list[str]:
    places = []
    if target := advice["target"]:
        places.append(f"boat at {target['lat_deg']:.5f} {target['lon_deg']:.5f}")
    if view := advice["viewpoint"]:
        altitude = "" if view["alt_m"] is None else f" alt {view['alt_m']:.0f}m"
        places.append(f"fly to {view['lat_deg']:.5f} {view['lon_deg']:.5f}{altitude}")
    return places


def _degrees(advice: Advice) -> dict[bytes, float | None]:
    target, viewpoint = advice["target"], advice["viewpoint"]
    return {
        b"NL_TGT_LAT": target["lat_deg"] if target else None,
        b"NL_TGT_LON": target["lon_deg"] if target else None,
        b"NL_VP_LAT": viewpoint["lat_deg"] if viewpoint else None,
        b"NL_VP_LON": viewpoint["lon_deg"] if viewpoint else None,
    }


def _values(advice: Advice) -> dict[bytes, float | None]:
    viewpoint, antenna = advice["viewpoint"], advice["antenna"]
    decision, probabilities = advice["decision"], advice["probabilities"] or {}
    return {
        b"NL_WARN": 1 if advice["warning"] else None,
        b"NL_UNKNOWN": advice["unknown_probability"],
        b"NL_PROB": label_probability(advice),
        b"NL_CLASS": [*probabilities, decision].index(decision) if decision else None,
        b"NL_ASPECT": advice["next_aspect_deg"],
        b"NL_COURSE": viewpoint["course_deg"] if viewpoint else None,
        b"NL_DIST": viewpoint["distance_m"] if viewpoint else None,
        b"NL_ALT": viewpoint["alt_m"] if viewpoint else None,
        b"NL_ANT_AZ": antenna["azimuth_deg"] if antenna else None,
        b"NL_ANT_DEP": antenna["depression_deg"] if antenna else None,
    }
