"""The Python API: load a model, feed it looks, read advice. See docs/python-api.md."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.answer import BLANK_ANSWER, Answer
from nextlook.onboard.base.settings import parse
from nextlook.onboard.base.status import Status
from nextlook.onboard.datasets.classify import Looks, withheld
from nextlook.onboard.datasets.look_sets import (
    NUMBER_COLUMNS,
    ImageSet,
    ProfileSet,
    image_set,
    profile_set,
)
from nextlook.onboard.datasets.raw_recordings import raw_profiles
from nextlook.onboard.planning.encounter import Encounter, Mission
from nextlook.onboard.recognition.belief import BeliefSettings
from nextlook.onboard.recognition.model import Model, load_model

__all__ = ["InputError", "Model", "Observer", "load_model", "raw_profiles"]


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

    def look(self, profile: ArrayLike, range_bin_m: float, **known: float | None) -> Answer:
        """Add one profile of linear power. Returns what `nextlook classify --json` would print.

        Keywords are `aspect_deg`, `bearing_deg`, `time_s`, `range_m` and `depression_deg`.
        """
        if np.ndim(profile) != 1:
            raise InputError(f"a look is one profile, not an array of shape {np.shape(profile)}")
        arrays = {"profiles": np.asarray(profile)[None], "range_bin_m": range_bin_m}
        return self._add(profile_set(arrays | _columns(known), "power"))

    def look_at_image(
        self, image: ArrayLike, pixel_m: float | None = None, **known: float | None
    ) -> Answer:
        """The same for one image, complex or magnitude."""
        arrays = {"images": np.asarray(image)[None], "pixel_m": pixel_m}
        return self._add(image_set(arrays | _columns(known)))

    def _add(self, data: ProfileSet | ImageSet) -> Answer:
        looks = Looks(self._model, data)
        if not looks.focused[0]:
            return BLANK_ANSWER | {"status": Status.UNFOCUSED}
        self._encounter.add(*next(looks.scored([0])))
        self._covered &= looks.covered[0]
        answer = self._encounter.answer()
        return answer if self._covered else withheld(answer, Status.OUTSIDE_MODEL)


def _columns(known: dict[str, float | None]) -> dict[str, Any]:
    if strange := known.keys() - NUMBER_COLUMNS:
        raise TypeError(f"a look has no {strange.pop()!r}; use {', '.join(NUMBER_COLUMNS)}")
    return {name: value for name, value in known.items() if value is not None}
