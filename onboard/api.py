"""The Python API: load a model, feed it looks, read advice. See docs/python-api.md."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.belief import BeliefSettings
from nextlook.onboard.classify import Looks, flag_outside
from nextlook.onboard.dataset import profile_set
from nextlook.onboard.encounter import Encounter, Mission
from nextlook.onboard.model import Model, load_model
from nextlook.onboard.settings import parse

__all__ = ["InputError", "Model", "Observer", "load_model"]


class Observer:
    """Follows one target. Keywords are those of the configuration's `[belief]` table."""

    def __init__(self, model: Model, **belief: Any) -> None:
        self._model = model
        self._mission = Mission(model, parse(BeliefSettings, belief, "Observer"))
        self.restart()

    def restart(self) -> None:
        """Forget all looks, for a new target."""
        self._encounter = Encounter(self._mission)
        self._covered = True

    def look(
        self,
        profile: ArrayLike,
        range_bin_m: float,
        *,
        aspect_deg: float | None = None,
        bearing_deg: float | None = None,
        time_s: float | None = None,
        range_m: float | None = None,
        depression_deg: float | None = None,
    ) -> dict[str, Any]:
        """Add one profile of linear power. Returns what `nextlook classify --json` would print."""
        if np.ndim(profile) != 1:
            raise InputError(f"a look is one profile, not an array of shape {np.shape(profile)}")
        arrays = {
            "profiles": np.asarray(profile)[None],
            "range_bin_m": range_bin_m,
            "aspect_deg": aspect_deg,
            "bearing_deg": bearing_deg,
            "time_s": time_s,
            "range_m": range_m,
            "depression_deg": depression_deg,
        }
        known = {name: value for name, value in arrays.items() if value is not None}
        looks = Looks(self._model, profile_set(known))
        self._encounter.add(*next(looks.scored([0])))
        self._covered &= looks.covered[0]
        answer = self._encounter.answer()
        return answer if self._covered else flag_outside(answer)
