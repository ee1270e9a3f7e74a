"""From lines of advice to what the page draws. It does no I/O and reads no clock."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any

from nextlook.firmware_iface.framing import Message
from nextlook.onboard.base.advice import Advice, Reply
from nextlook.onboard.base.geo import toward
from nextlook.onboard.base.status import FAULTS
from nextlook.trainer.console.alerts import Level, alerts_for
from nextlook.trainer.flights.contacts import UNKNOWN, Entry, entries_in, finite, id_in_view

#: The JSON that page/console.js draws.
Scene = dict[str, Any]

#: What the page shows before any advice has come.
BLANK_SCENE: Scene = {
    **dict.fromkeys(("time_s", "own", "leg", "beam", "contact", "profile", "setup", "answer")),
    **{key: [] for key in ("alerts", "contacts", "trail")},
    "task": "",
    "life_s": 1.0,
    "left_s": 0.0,
}
#: Long enough to be read after a glance at the aircraft.
ANSWER_SHOWN_S = 10.0

# The aircraft's last three minutes, about half an orbit.
_TRAIL_STEP_S = 2.0
_TRAIL_POINTS = 90
# Several times what the loop sends, so that no line can swamp the page.
_MAX_CONTACTS = 200
_MAX_BINS = 512
# Without a range, the beam is drawn to the paper's viewing range.
_REACH_M = 600.0
# So that its end shows behind the boat.
_BEYOND = 1.15
_TASKS = {
    "decided": "Decided: no need to move",
    "exhausted": "No other viewpoint would help",
    "out_of_reach": "No viewpoint is in reach",
}
_STAGES = {"cued": "not seen yet", "lost": "lost", "passed_over": "passed over"}


def answer(level: Level, text: str) -> Scene:
    return {"level": level, "text": text}


class Board:
    """Remembers the little that outlasts a line: the trail, the last known places, the reply."""

    def __init__(self) -> None:
        #: Counts up whenever the loop's clock starts again.
        self.launch = 0
        self._forget()

    def _forget(self) -> None:
        self.scene = BLANK_SCENE
        #: The number of the loop's latest reply.
        self.replies = 0
        self._trail: deque[tuple[float, float]] = deque(maxlen=_TRAIL_POINTS)
        self._trail_due_s = -math.inf
        self._answered_s = self._looked_s = -math.inf

    def take(self, advice: Advice, health: Message | None) -> bool:
        """False, with nothing changed, if the line is malformed: JSON lines have no checksum."""
        try:
            scene = self._scene(advice, health)
            replies = int(advice["reply"]["number"]) if advice["reply"] else 0
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            return False
        time_s = scene["time_s"]
        if self.scene is not BLANK_SCENE and _is_new_launch(self.scene, scene):
            self.launch += 1
            self._forget()
            return self.take(advice, health)
        if advice["status"] not in FAULTS:
            self._looked_s = time_s
        # The first line heard may repeat the reply to a command of long ago.
        if replies and replies != self.replies and self.scene is not BLANK_SCENE:
            self._answered_s = time_s
        if time_s > self._answered_s + ANSWER_SHOWN_S:
            scene["answer"] = None
        if advice["own"] and time_s >= self._trail_due_s:
            self._trail.append((scene["own"]["lon_deg"], scene["own"]["lat_deg"]))
            self._trail_due_s = time_s + _TRAIL_STEP_S
        self.scene, self.replies = scene | {"trail": list(self._trail)}, replies or self.replies
        return True

    def _scene(self, advice: Advice, health: Message | None) -> Scene:
        before, reply = self.scene, advice["reply"]
        time_s, expires_s = _numbers(advice, "time_s expires_s").values()
        own = advice["own"] and _numbers(
            advice["own"], "lat_deg lon_deg speed_mps", "alt_m height_m course_deg"
        )
        setup = _setup(advice["setup"]) if advice.get("setup") else before["setup"]
        earlier = {each["id"]: each for each in before["contacts"]}
        contacts = [
            _contact(each) | _position(each, earlier.get(each.id), time_s)
            for each in entries_in(advice)[:_MAX_CONTACTS]
        ]
        # A line that reports a fault may list no boats, but they are still there.
        if advice["contacts"] is None and advice["status"] in FAULTS:
            contacts = before["contacts"]
        return {
            "time_s": time_s,
            "expires_s": expires_s,
            "life_s": max(expires_s - time_s, 1e-3),
            "alerts": alerts_for(advice, health, time_s - self._looked_s),
            "task": _task(advice),
            "own": own,
            "leg": _leg(advice, own),
            "beam": _beam(advice, setup, before["beam"]),
            "contact": finite(id_in_view(advice)),
            "contacts": contacts,
            "profile": advice["profile"] and _profile(advice["profile"]),
            "setup": setup,
            "answer": reply and _reply(reply),
        }


def _is_new_launch(before: Scene, now: Scene) -> bool:
    if before["setup"] and before["setup"]["launch"] != now["setup"]["launch"]:
        return True
    # A frame's time can lie a little before the last line's, but not by this much.
    return bool(now["time_s"] < before["time_s"] - now["life_s"])


def _numbers(record: Mapping[str, Any], needed: str, optional: str = "") -> Scene:
    numbers = {key: finite(float(record[key])) for key in needed.split()}
    return numbers | {key: finite(record.get(key)) for key in optional.split()}


def _setup(setup: Mapping[str, Any]) -> Scene:
    rings = setup["area"] or ()
    area = [[(finite(lon), finite(lat)) for lon, lat in ring] for ring in rings]
    numbers = _numbers(setup, "standoff_m view_range_m beamwidth_deg", "launch")
    return numbers | {"survey": bool(setup["survey"]), "area": area}


def _profile(profile: Mapping[str, Any]) -> Scene | None:
    numbers = _numbers(profile, "start_m bin_m")
    levels = [int(each) for each in profile["db"][:_MAX_BINS]]
    # The page counts its way along the axis, which must therefore be a range that a radar has.
    sound = levels and numbers["bin_m"] >= 1e-4 and abs(numbers["start_m"]) <= 1e7
    return numbers | {"db": levels} if sound else None


def _reply(reply: Reply) -> Scene:
    if reply["accepted"]:
        return answer("go", f"Accepted: {reply['text']}")
    return answer("stop", f"Refused: {reply['text'].removeprefix('command refused: ')}")


def _task(advice: Advice) -> str:
    if not advice["viewpoint"]:
        return _TASKS.get(advice["plan"] or "", "No viewpoint for now")
    return "Fly to the next viewpoint" if advice["plan"] == "fly" else "Move to this point"


def _leg(advice: Advice, own: Scene | None) -> Scene | None:
    if not advice["viewpoint"]:
        return None
    leg = _numbers(advice["viewpoint"], "lat_deg lon_deg course_deg distance_m", "alt_m")
    # The change of height is what a pilot can fly, whatever datum the ground station shows.
    climb_m = height_m = None
    if own and leg["alt_m"] is not None and own["alt_m"] is not None:
        climb_m = leg["alt_m"] - own["alt_m"]
        height_m = None if own["height_m"] is None else own["height_m"] + climb_m
    return leg | {"climb_m": climb_m, "height_m": height_m}


def _beam(advice: Advice, setup: Scene | None, before: Scene | None) -> Scene:
    """In this frame, toward its echo or else as last advised; and as advised for the next."""
    azimuth_deg = before["next_deg"] if before and advice["frame"] is not None else None
    if (bearing_deg := finite(advice["bearing_deg"])) is not None:
        azimuth_deg = (bearing_deg + 180) % 360
    reach_m = max(setup["view_range_m"] if setup else _REACH_M, finite(advice["range_m"]) or 0.0)
    return {
        "azimuth_deg": azimuth_deg,
        "next_deg": finite(advice["antenna"]["azimuth_deg"]) if advice["antenna"] else None,
        "width_deg": setup["beamwidth_deg"] if setup else 0.0,
        "reach_m": _BEYOND * reach_m,
    }


def _position(entry: Entry, before: Scene | None, time_s: float) -> Scene:
    """A slow link repeats a contact until its turn comes. Meanwhile a boat under way moves on."""
    place = entry.place
    since_s = before["since_s"] if before and before["told"] == place else time_s
    if place and entry.state == "tracked" and entry.speed_mps and entry.course_deg is not None:
        place = place.moved(toward(entry.course_deg, entry.speed_mps * (time_s - since_s)))
    lat_deg, lon_deg = map(finite, place or (None, None))
    return {"lat_deg": lat_deg, "lon_deg": lon_deg, "told": entry.place, "since_s": since_s}


def _contact(entry: Entry) -> Scene:
    decided = entry.decision is not None
    stages = [_STAGES.get(entry.state), "decided" * decided, "first" * entry.first]
    styles = {
        "decided": decided and entry.decision != UNKNOWN,
        "stranger": entry.decision == UNKNOWN,
        "unseen": entry.state in ("cued", "lost"),
        "passed": entry.state == "passed_over",
        "mismatch": entry.ais_mismatch is not None,
    }
    shown = "id seen_s length_m speed_mps course_deg looks looks_per_sector percent"
    return {key: getattr(entry, key) for key in shown.split()} | {
        "name": f"{entry.likeliest}{'?' * (not decided)}" if entry.likeliest else "unclassified",
        "decided": decided,
        "stage": ", ".join(filter(None, stages)) or "undecided",
        "styles": [name for name, holds in styles.items() if holds],
        "ais": ": ".join(filter(None, (entry.identity, entry.ais_mismatch))),
    }
