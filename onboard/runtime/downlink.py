"""Fits advice to a link to the ground, so that a slow one carries fresh lines and no backlog."""

import math
import secrets
from collections.abc import Callable

from nextlook.onboard.base.advice import Advice, Listed, Setup
from nextlook.onboard.base.status import SILENCES
from nextlook.onboard.base.wording import urgent_news
from nextlook.onboard.config import Config

# A display that is started late waits this long for its map.
_SETUP_S = 5.0
# An area's outline costs 20 bytes a point, and this many draw any real one well enough.
_MAX_AREA_POINTS = 48
# Besides the frame's own, so that every contact gets its turn however long the rest of a line is.
_MIN_OTHER_CONTACTS = 1
# A line may wait this long behind another, so that a fast link drops none; and news this long.
_BACKLOG_S, _URGENT_S = 0.025, 1.0
# Tells a display that the loop's clock has started again.
_LAUNCH = secrets.randbits(31)


def setup_of(config: Config) -> Setup:
    area = config.planner.area
    return {
        "standoff_m": config.planner.standoff_m,
        "view_range_m": config.planner.view_range_m,
        "beamwidth_deg": config.radar.beamwidth_deg,
        "frame_interval_s": config.radar.frame_interval_s,
        "launch": _LAUNCH,
        "survey": config.survey is not None,
        "area": None if area is None else _outline(area),
    }


def _outline(geojson: object) -> list[list[list[float]]]:
    """The area's largest rings, with few enough points for a slow link. It is only for drawing."""
    # Late, as they need the `area` extra.
    import shapely

    from nextlook.onboard.planning.area import region_of

    found = shapely.get_rings(shapely.get_parts(region_of(geojson)))
    rings = sorted(found, key=lambda ring: -ring.length)[: _MAX_AREA_POINTS // 6]
    tolerance_deg = 1e-5
    while shapely.get_num_coordinates(rings).sum() > _MAX_AREA_POINTS and tolerance_deg < 360:
        rings = list(shapely.simplify(rings, tolerance_deg))
        tolerance_deg *= 2
    return [shapely.get_coordinates(ring).round(5).tolist() for ring in rings]


def _gist(contact: Listed) -> object:
    return contact["state"], contact["first"], contact["label"], contact["decision"]


class Downlink:
    """Encodes lines for a link that carries `bytes_per_s`, each in about `line_bytes` at most.

    A line that finds the link still busy is left out, unless it brings news. One that is too long
    carries only some contacts, those that changed or waited longest, and the ids of all.
    """

    def __init__(
        self,
        encode: Callable[[Advice], bytes],
        setup: Setup,
        bytes_per_s: float = math.inf,
        line_bytes: float = math.inf,
    ) -> None:
        self._encode = encode
        self._setup = setup
        self._bytes_per_s, self._line_bytes = bytes_per_s, line_bytes
        self._now_s = self._free_s = self._setup_due_s = -math.inf
        self._news: object = None
        #: By id, when each contact was last sent, and what was said of it.
        self._sent: dict[int, tuple[float, object]] = {}

    def carry(self, advice: Advice) -> bytes:
        """The bytes to send for this line, which may be none."""
        # A frame's time is that of its capture, which may precede the line before it.
        time_s = self._now_s = max(advice["time_s"], self._now_s)
        news = urgent_news(advice), advice["status"] in SILENCES
        # No line follows one that rests the radar.
        urgent = news != self._news or advice["skip_frames"]
        if time_s + (_URGENT_S if urgent else _BACKLOG_S) < self._free_s:
            return b""
        self._news = news
        if time_s >= self._setup_due_s:
            self._setup_due_s = time_s + _SETUP_S
            advice = advice | {"setup": self._setup}
        data = self._encode(advice) if self._line_bytes == math.inf else self._fitted(advice)
        if self._bytes_per_s < math.inf:
            self._free_s = max(self._free_s, time_s) + len(data) / self._bytes_per_s
        return data

    def _fitted(self, advice: Advice) -> bytes:
        contacts = advice["contacts"] or []

        def turn(contact: Listed) -> tuple[bool, bool, float]:
            sent_s, gist = self._sent.get(contact["id"], (-math.inf, None))
            return contact["id"] != advice["contact"], gist == _gist(contact), sent_s

        queue, ids = sorted(contacts, key=turn), [each["id"] for each in contacts]

        def with_first(count: int) -> bytes:
            part: Advice = advice | {"contacts": queue[:count], "contact_ids": ids}
            return self._encode(advice if count >= len(queue) else part)

        count = 1 + _MIN_OTHER_CONTACTS
        data = with_first(count)
        while count < len(queue) and len(more := with_first(count * 3 // 2)) <= self._line_bytes:
            count, data = count * 3 // 2, more
        self._sent = {number: self._sent[number] for number in ids if number in self._sent}
        self._sent |= {each["id"]: (advice["time_s"], _gist(each)) for each in queue[:count]}
        return data
