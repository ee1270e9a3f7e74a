"""Which contact of a survey gets the beam next."""

import math

from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import bearing_deg
from nextlook.onboard.core.dossier import Dossier
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.tracking.contact import Contact
from nextlook.onboard.tracking.pointer import DWELL_S

#: From this share of the range an echo is 6 dB stronger, which is worth another search.
NEARER = 0.7
#: How much more a contact counts when the operator has put it first.
FIRST_WEIGHT = 4.0
# Claims on the beam, where a wholly new look at an open contact is 1. They were chosen on simulated
# surveys. A failed look is repeated at once, and a cue goes stale, so it comes before a search.
_UNFINISHED_CLAIM, _CUE_CLAIM, _LOST_CLAIM, _RETRY_CLAIM = 1.5, 1.2, 0.8, 0.35
# Every cue gets one frame before any gets a second, in case its boat is under way.
_FRESH_CLAIM = 3.0
# A boat that needs no more looks is sought only for the stand-off's sake.
_SETTLED_SHARE = 0.5
# With nothing in reach, the beam waits on the nearest.
_LEAST_CLAIM = 1e-3
# A cue's claim grows by 1 in this time, so that no boats under way can keep the beam from it.
_CUE_WAIT_S = 60.0
# Two echoes in a row cannot tell a slow boat from one at rest, so a third is due this soon.
_FIRMING_S = 7.0
# A track claims 1 when it is this unsure, in beamwidths, and never more than the second figure.
_DUE_WIDTHS, _MOST_DUE = 0.8, 2.5
# A settled boat at rest is watched only with what time is spare, lest it get under way.
_MOST_DUE_AT_REST = 0.4
# A track is kept up to this far out, as a share of the reach.
_WATCHED = 1.2
# A slow gimbal turns this fast. A claim is halved if the turn would take a whole frame.
_SLEW_DEG_PER_S = 40.0


class Attention:
    """Gives the beam to the contact with the strongest claim. It remembers nothing."""

    def __init__(self, radar: Radar, reach_m: float) -> None:
        """Looks from further than `reach_m` are worth nothing."""
        self._interval_s = max(radar.frame_interval_s, DWELL_S)
        self._beam_rad = math.radians(radar.beamwidth_deg)
        self._reach_m = reach_m

    def choose(
        self,
        offsets_m: dict[Dossier, complex],
        focus: Dossier | None,
        time_s: float,
        flown_s: float,
    ) -> Contact | None:
        """`offsets_m` lead from the aircraft to each contact, `flown_s` into the survey."""
        claims = {}
        for dossier, offset_m in offsets_m.items():
            # A track must be served now if it cannot wait for the frame after the next.
            claim = self._claim(dossier, offset_m, time_s + 2 * self._interval_s, dossier is focus)
            if dossier.contact.seen_s is None and claim >= _CUE_CLAIM:
                claim += min(flown_s / _CUE_WAIT_S, _MOST_DUE)
            claim += _LEAST_CLAIM * self._reach_m / max(abs(offset_m), 1.0)
            if focus is not None:
                turn_deg = abs(signed_deg(bearing_deg(offset_m) - bearing_deg(offsets_m[focus])))
                claim /= 1 + (turn_deg / _SLEW_DEG_PER_S / self._interval_s) ** 2
            claims[dossier.contact] = claim
        return max(claims, key=claims.__getitem__, default=None)

    def _claim(self, dossier: Dossier, offset_m: complex, time_s: float, is_focus: bool) -> float:
        """How much a contact wants the beam: for a new aspect, or to keep its track."""
        contact, distance_m = dossier.contact, abs(offset_m)
        if distance_m > self._reach_m * (1 / NEARER if contact.seen_s is None else _WATCHED):
            return 0.0
        is_open, in_reach = not (dossier.settled or dossier.passed_over), distance_m < self._reach_m
        weight = (FIRST_WEIGHT if dossier.first else 1.0) if is_open else _SETTLED_SHARE
        if contact.lost:
            given_up = distance_m >= NEARER * (dossier.given_up_m or math.inf)
            return _RETRY_CLAIM if given_up else weight * _LOST_CLAIM
        if contact.is_cue and not contact.missed_s and in_reach:
            return weight * _FRESH_CLAIM
        if contact.seen_s is None:
            return weight * (_UNFINISHED_CLAIM if is_focus and contact.missed_s else _CUE_CLAIM)
        young = not contact.is_firm and time_s - contact.seen_s > _FIRMING_S and in_reach
        if young or contact.missed_s or contact.tentative or (is_open and not contact.centred):
            return max(weight, 1.0) * _UNFINISHED_CLAIM
        width_m = self._beam_rad * distance_m + contact.length_m / 2
        due = (contact.track.sigma_at_m(time_s) / (_DUE_WIDTHS * width_m)) ** 2
        due = min(due, _MOST_DUE_AT_REST if contact.track.at_rest and not is_open else _MOST_DUE)
        return due + weight * dossier.worth(bearing_deg(-offset_m)) if is_open and in_reach else due
