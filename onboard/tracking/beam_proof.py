"""Shows that the antenna's depression is a measurement, and not our own advice coming back."""

import math
from typing import NamedTuple

from nextlook.onboard.planning.survey import MAX_CONTACTS

# A probe aims this many beamwidths under the boat, which should cost the echo 15 dB.
_PROBE_WIDTHS = 0.8
# Half of that. A boat seldom fades by so much from one look to the next, let alone twice.
_WEAKER_DB, _PROBES = 7.5, 2
# A gimbal has arrived after this long. Each probe costs a look, so they are spaced.
_SETTLED_S, _REST_S, _RETRY_S = 1.0, 2.0, 15.0


class BeamEcho(NamedTuple):
    """What one searched frame showed of the boat that the beam was meant for."""

    contact: int
    #: Corrected for range; None if there was no echo.
    strength_db: float | None
    range_m: float


class BeamProof:
    """A beam that is taller than configured finds the boat at any depression, and would confirm any
    altitude. So a depression counts only if somebody else chose it, or if aiming lower on purpose
    weakens the echo as it should. Call `hear` with each searched frame, and `aim` for the next.
    """

    def __init__(self, width_deg: float) -> None:
        #: Set while a descent waits for a proof.
        self.wanted = False
        self._width_deg = width_deg
        #: What the altimeter would read on the water, by the proof, and how far off that may be.
        self._level: tuple[float, float] | None = None
        self._advised_deg: float | None = None
        self._strengths_db: dict[int, float] = {}
        self._probe_s: float | None = None
        self._next_s = 0.0
        self._passed = 0

    def supports(self, level_m: float) -> bool:
        return self._level is not None and abs(level_m - self._level[0]) <= self._level[1]

    def aim(self, time_s: float, contact: int, depression_deg: float) -> float | None:
        """Where to probe instead of `depression_deg`, if a probe is due."""
        if not (self.wanted and contact in self._strengths_db and time_s >= self._next_s):
            self._advised_deg, self._probe_s = depression_deg, None
            return None
        self._probe_s = time_s if self._probe_s is None else self._probe_s
        self._advised_deg = depression_deg + _PROBE_WIDTHS * self._width_deg
        return self._advised_deg

    def hear(self, time_s: float, alt_m: float, reported_deg: float | None, echo: BeamEcho) -> None:
        advised_deg, probe_deg = self._advised_deg, _PROBE_WIDTHS * self._width_deg
        if self._probe_s is None:
            if echo.strength_db is None:
                return
            if advised_deg is None and reported_deg is not None:
                self._prove(alt_m, reported_deg, echo.range_m)
            self._strengths_db.pop(echo.contact, None)
            self._strengths_db[echo.contact] = echo.strength_db
            if len(self._strengths_db) > MAX_CONTACTS:
                del self._strengths_db[next(iter(self._strengths_db))]
        elif time_s - self._probe_s >= _SETTLED_S and advised_deg is not None:
            self._probe_s, self._next_s = None, time_s + _REST_S
            # Each probe needs a fresh echo to be compared with.
            before_db = self._strengths_db.pop(echo.contact, -math.inf)
            now_db = -math.inf if echo.strength_db is None else echo.strength_db
            if reported_deg is not None and abs(reported_deg - advised_deg) > probe_deg * 0.7:
                # A camera or an operator has overruled the advice.
                if echo.strength_db is not None:
                    self._prove(alt_m, reported_deg, echo.range_m)
            elif now_db < before_db - _WEAKER_DB:
                self._passed += 1
                if self._passed >= _PROBES:
                    self._prove(alt_m, advised_deg - probe_deg, echo.range_m)
            else:
                self._passed, self._next_s = 0, time_s + _RETRY_S

    def _prove(self, alt_m: float, depression_deg: float, range_m: float) -> None:
        level_m = alt_m - range_m * math.sin(math.radians(depression_deg))
        self._level = level_m, range_m * math.radians(self._width_deg)
        self._passed, self.wanted = 0, False
