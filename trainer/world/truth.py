"""What really happened in a simulated flight, for the rig and benchmarks to score against."""

import math

from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.geo import Place
from nextlook.onboard.base.status import FAULTS
from nextlook.onboard.planning.standoff import nearest_m
from nextlook.trainer.world.scenario import Scenario
from nextlook.trainer.world.scene import BurstScene
from nextlook.trainer.world.vehicles import State, boat_state

# With the paper's chirps, an unknown speed of 8 m/s misplaces a boat by 40 m.
_MATCH_M = 60.0
_MAX_STEP_M = 1e4


class Truth:
    """Boats are numbered as in `Scenario.fleet`. The loop never sees any of this."""

    def __init__(self, scenario: Scenario) -> None:
        #: Horizontally, to any boat.
        self.closest_m = math.inf
        #: The aircraft's true height over the water.
        self.lowest_m, self.highest_m = math.inf, -math.inf
        self.frames = 0
        #: For each boat, the frames that had it within the half-power beam.
        self.frames_in_beam = [0] * len(scenario.fleet)
        #: The beam's latest azimuth + i·depression from each boat.
        self.beam_errors_deg: list[complex] = []
        #: The lines that took a look at something.
        self.looks = 0
        #: Each boat's present decision, and when it was first given.
        self.decisions: dict[int, tuple[str, float]] = {}
        #: Every change of decision: when, for which boat (None if no boat is there), and to what.
        self.announced: list[tuple[float, int | None, str]] = []
        #: The boat that each contact was at when it was last looked at.
        self.boat_of: dict[int, int | None] = {}
        #: The contacts that have gone from one boat to another.
        self.swapped: set[int] = set()
        self._scenario = scenario
        self._origin = Place(*scenario.boat.position_deg)
        self._offsets_m: list[complex] = []
        self._looks_at: dict[int, int] = {}
        self._decided: dict[int, str | None] = {}

    def boat(self, number: int, time_s: float) -> State:
        return boat_state(self._scenario.fleet[number], time_s, self._origin)

    def boats(self, time_s: float) -> list[State]:
        return [boat_state(each, time_s, self._origin) for each in self._scenario.fleet]

    def boat_at(self, place: Place, time_s: float) -> int | None:
        """The nearest boat, unless none is near."""
        here_m = self._origin.offset_m(place)
        distances_m = [abs(each.position_m - here_m) for each in self.boats(time_s)]
        return distances_m.index(least_m) if (least_m := min(distances_m)) < _MATCH_M else None

    def note_aircraft(self, own: State, time_s: float) -> None:
        """Between two calls, aircraft and boats are taken to have moved in straight lines."""
        offsets_m = [each.position_m - own.position_m for each in self.boats(time_s)]
        for start_m, end_m in zip(self._offsets_m or offsets_m, offsets_m, strict=True):
            # A boat that appears or vanishes did not sail there.
            step_m = start_m - end_m if abs(start_m - end_m) < _MAX_STEP_M else 0j
            self.closest_m = min(self.closest_m, nearest_m(end_m, step_m))
        self._offsets_m = offsets_m
        self.lowest_m = min(self.lowest_m, own.alt_m)
        self.highest_m = max(self.highest_m, own.alt_m)

    def note_scene(self, scene: BurstScene) -> None:
        self.frames += 1
        self.beam_errors_deg = [view.pointing_error_deg for view in scene.views]
        for number, view in enumerate(scene.views):
            in_beam = abs(view.pointing_error_deg) <= self._scenario.radar.beamwidth_deg / 2
            self.frames_in_beam[number] += in_beam

    def note_advice(self, advice: Advice, time_s: float) -> None:
        self.looks += advice["status"] not in FAULTS
        for contact in advice["contacts"] or ():
            name, decision = contact["id"], contact["decision"]
            # A cue, or a track that coasts, makes no claim about which boat it is.
            if contact["looks"] and contact["looks"] != self._looks_at.get(name):
                self._looks_at[name] = contact["looks"]
                self._place(name, Place(contact["lat_deg"], contact["lon_deg"]), time_s)
            if decision != self._decided.get(name):
                self._decided[name] = decision
                self._decide(self.boat_of.get(name), decision, time_s)

    def _place(self, name: int, place: Place, time_s: float) -> None:
        now = self.boat_at(place, time_s)
        before = self.boat_of.get(name)
        if None not in (before, now) and before != now:
            self.swapped.add(name)
        self.boat_of[name] = before if now is None else now

    def _decide(self, boat: int | None, decision: str | None, time_s: float) -> None:
        if decision is not None:
            self.announced.append((time_s, boat, decision))
        if boat is not None and decision is not None:
            self.decisions[boat] = decision, time_s
        elif boat is not None:
            self.decisions.pop(boat, None)
