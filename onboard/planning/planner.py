"""Puts a policy and the router together, and words the result as advice."""

import pkgutil

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.angles import reported_deg
from nextlook.onboard.base.answer import NO_DIRECTIONS, Directions
from nextlook.onboard.planning.policy import Policy, Situation
from nextlook.onboard.planning.route import Geometry, Router
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.recognition.belief import Belief
from nextlook.onboard.recognition.beliefs import Beliefs
from nextlook.onboard.recognition.model import Conditions, Model

POLICIES = {
    "information": "nextlook.onboard.planning.greedy:InformationPerSecond",
    "paper_order": "nextlook.onboard.planning.simple:PaperOrder",
    "best_unseen": "nextlook.onboard.planning.simple:BestUnseen",
    "coverage": "nextlook.onboard.planning.simple:Coverage",
    "orbit": "nextlook.onboard.planning.simple:Orbit",
    "hover": "nextlook.onboard.planning.simple:Hover",
    "random": "nextlook.onboard.planning.simple:RandomSector",
}
# The track of a boat that may turn does not stay within a narrow beam for longer.
_MAX_QUIET_S = 15.0


class Planner:
    def __init__(self, settings: PlannerSettings, model: Model | None, frame_s: float) -> None:
        informed = model is not None and model.plans_by_likelihood
        usual = "information" if informed else "best_unseen" if model else "coverage"
        name = settings.policy or usual
        if name not in POLICIES:
            raise InputError(f"planner.policy is {name!r}; choose from {', '.join(POLICIES)}")
        self._policy_type: type[Policy] = pkgutil.resolve_name(POLICIES[name])
        if self._policy_type.needs_likelihoods and not informed:
            raise InputError(f"planner.policy {name!r} needs an auto or cnn model of aspects")
        if settings.cost == "transmissions" and not self._policy_type.needs_likelihoods:
            raise InputError(f"planner.cost 'transmissions' does not work with policy {name!r}")
        self.router = Router(settings, model.conditions if model else Conditions())
        #: Whether it advises the radar to skip frames.
        self.skips = settings.cost == "transmissions"
        self._settings = settings
        self._frame_s = frame_s

    def new_policy(self) -> Policy:
        return self._policy_type(self._settings)

    def new_policies(self, beliefs: Beliefs) -> list[Policy]:
        """For many targets that are seen in a file, and so have no geometry."""
        return self._policy_type.for_each(self._settings, beliefs, self.router.times_s(None, 0.0))

    def advise(
        self,
        policy: Policy,
        belief: Belief | None,
        aspect_deg: float | None,
        bearing_deg: float | None,
        geometry: Geometry | None = None,
        elapsed_s: float = 0.0,
    ) -> Directions:
        """The advice's planning keys. `plan` is `fly`, or says why there is nowhere to go."""
        angle_deg = bearing_deg if aspect_deg is None else aspect_deg
        if angle_deg is None:
            return NO_DIRECTIONS | {"plan": "no_bearing"}
        times_s = self.router.times_s(geometry, elapsed_s)
        here_deg = angle_deg if bearing_deg is None else bearing_deg
        move = policy.choose(Situation(belief, angle_deg, here_deg, times_s))
        if move is None:
            return NO_DIRECTIONS | {
                "plan": "exhausted" if np.isfinite(times_s).all() else "out_of_reach"
            }
        viewpoint = self.router.viewpoint(geometry, move.turn_deg) if geometry else None
        if geometry is not None and viewpoint is None:
            return NO_DIRECTIONS | {"plan": "out_of_reach"}
        skip_frames = max(round(min(move.quiet_s, _MAX_QUIET_S) / self._frame_s) - 1, 0)
        return _fly_on(aspect_deg, bearing_deg, move.turn_deg) | {
            "viewpoint": viewpoint,
            "skip_frames": skip_frames,
        }


def _fly_on(aspect_deg: float | None, bearing_deg: float | None, turn_deg: float) -> Directions:
    return {
        "plan": "fly",
        "next_aspect_deg": None if aspect_deg is None else reported_deg(aspect_deg + turn_deg),
        "next_bearing_deg": None if bearing_deg is None else reported_deg(bearing_deg + turn_deg),
        "viewpoint": None,
        "skip_frames": 0,
    }
