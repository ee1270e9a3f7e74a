"""An encounter whose belief rests on the whole team's looks."""

import numpy as np

from nextlook.onboard.base.angles import GRID_DEG, signed_deg
from nextlook.onboard.base.answer import Answer
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.planning.encounter import Encounter, Mission
from nextlook.onboard.planning.route import Geometry
from nextlook.onboard.recognition.belief import Look
from nextlook.onboard.team.fusion import Fusion
from nextlook.onboard.team.team import Team

# Aircraft nearer together than this part by their numbers. A report is a frame or two old, so two
# that fly side by side would each think itself ahead.
_TOGETHER_DEG = 6.0


class TeamEncounter(Encounter):
    def __init__(self, mission: Mission, team: Team) -> None:
        super().__init__(mission)
        self._team = team
        self._fusion = Fusion()

    def _take(self, look: Look, code: Floats) -> None:
        self._team.add(look, code[0])
        self.add(look, None)

    def answer(self, geometry: Geometry | None = None, *, plan: bool = True) -> Answer:
        mission, team, look = self._mission, self._team, self._last
        assert mission.model and mission.rule and look.time_s is not None
        if geometry is not None:
            team.aim(geometry.boat, look.time_s)
        looks, partners = team.looks(), team.partners(look.time_s)
        self._belief = belief = self._fusion.belief(mission.model, mission.rule, looks)
        belief.return_to(look)
        others_deg = [
            _parted_deg(look.bearing_deg, report.searching_deg, node > team.node)
            for node, report in partners.items()
            if report.searching_deg is not None and look.bearing_deg is not None
        ]
        if others_deg and look.bearing_deg is not None:
            # Each aircraft leaves to the others the bearings that they are nearer to.
            apart_deg = np.abs(signed_deg(look.bearing_deg + GRID_DEG[:, None] - others_deg))
            belief.leave(apart_deg.min(axis=1) < np.abs(signed_deg(GRID_DEG)))
        answer = super().answer(geometry, plan=plan)
        team.searching_deg = look.bearing_deg if team.moves and answer["plan"] == "fly" else None
        self.teamwork = {"nodes": sorted([team.node, *partners]), "looks": len(looks)}
        return answer


def _parted_deg(own_deg: float, other_deg: float, clockwise: bool) -> float:
    """The bearing that another aircraft is taken to search from."""
    if abs(signed_deg(other_deg - own_deg)) >= _TOGETHER_DEG:
        return other_deg
    return own_deg + (_TOGETHER_DEG if clockwise else -_TOGETHER_DEG)
