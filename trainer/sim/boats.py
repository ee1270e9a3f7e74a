"""Boats as clouds of point scatterers whose strength depends on aspect, and that a cabin hides."""

import re
from dataclasses import dataclass, replace

import numpy as np

from nextlook.onboard.base.angles import bell, signed_deg
from nextlook.onboard.base.arrays import Bools, Floats
from nextlook.trainer.sim.target import Scatterers, toward_radar

# A fitting shows over about a third of the circle, and its strength wanders with aspect. These are
# assumed, so that profiles change every 15° or so; they were fitted to no data.
_FACING_SIGMA_DEG = 55.0
_RIPPLE_DB = 3.0
_HARMONICS = np.arange(1, 9)
# Two boats of one class: fittings a few centimetres apart, and more or less weathered.
_HULL_JITTER_M = 0.04
_HULL_JITTER_DB = 1.0
# A mark is a reflector on a short boom, shielded from all aspects but those of one sector.
_MARK_HALF_WIDTH_DEG = 15.0
_MARK_BOOM_M = 1.5
_MARK_SHARE = 0.3
# Cross-section grows as this power of length from the paper's tender to its dive boat.
_RCS_POWER = 1.75
_GENERATED = re.compile(r"generated-(\d{1,15})")


@dataclass(frozen=True)
class Design:
    name: str
    seed: int
    length_m: float
    #: Averaged over aspect.
    rcs_m2: float
    cabin: bool = True
    #: Aspects from which one more reflector shows, each over a 30° sector.
    marks_deg: tuple[float, ...] = ()
    #: How much every fitting differs in strength from the plain design's.
    refit_db: float = 0.0
    #: Multiply the beam, and the number of fittings, that are usual for the length.
    breadth: float = 1.0
    clutter: float = 1.0

    def at_length(self, length_m: float) -> "Design":
        growth = (length_m / self.length_m) ** _RCS_POWER
        return replace(self, length_m=length_m, rcs_m2=self.rcs_m2 * growth)


_PLAIN = (
    Design("launch", 21, 7.5, 9.0),
    Design("workboat", 22, 10.0, 14.0),
    Design("runabout", 23, 5.5, 5.0, cabin=False),
)
# One, two and three telling sectors, so that twins range from hard to easy to tell apart.
_MARKS_DEG = ((45.0,), (165.0, 285.0), (15.0, 135.0, 225.0))

DESIGNS = {
    design.name: design
    for design in (
        # The paper's 30 ft dive boat and 13 ft tender, at its 29 and 23 dB.
        Design("cabin", 1, 9.1, 12.6),
        Design("dinghy", 2, 4.0, 3.0, cabin=False),
        *_PLAIN,
        *(
            replace(d, name=f"{d.name}-twin", marks_deg=m)
            for d, m in zip(_PLAIN, _MARKS_DEG, strict=True)
        ),
        *(replace(design, name=f"{design.name}-refit", refit_db=3.0) for design in _PLAIN),
        Design("marker", 31, 1.2, 2.0, cabin=False),
        Design("yacht", 32, 13.0, 20.0),
        Design("seiner", 33, 18.0, 60.0),
        Design("coaster", 34, 45.0, 400.0),
        Design("ship", 35, 60.0, 600.0),
    )
}


def find_design(name: str) -> Design | None:
    """One of DESIGNS, or `generated-N`: a boat of 10 m that is drawn at random from its number."""
    generated = _GENERATED.fullmatch(name)
    if not generated:
        return DESIGNS.get(name)
    rng = np.random.default_rng([int(generated[1]), 2])
    return Design(
        name,
        seed=int(rng.integers(2**32, 2**62)),
        length_m=10.0,
        rcs_m2=14.0 * 10 ** rng.normal(0, 0.3),
        cabin=rng.random() < 0.7,
        breadth=rng.uniform(0.6, 1.5),
        clutter=2 ** rng.uniform(-1.5, 1),
    )


class PointBoat:
    """One boat built to a design. Hull 0 is the design itself; other numbers vary it a little."""

    def __init__(self, design: Design, hull: int = 0) -> None:
        self.name = design.name
        self._design = design
        rng = np.random.default_rng(design.seed)
        half_m, half_beam_m = design.length_m / 2, design.breadth * (0.55 + 0.1 * design.length_m)
        deck_m = 0.2 + 0.08 * design.length_m
        cabin_x_m = half_m * (rng.uniform(-0.2, 0.3) + np.array([-0.3, 0.3]))
        self._cabin_m = np.array(
            [cabin_x_m, [-0.7 * half_beam_m, 0.7 * half_beam_m], [0, deck_m + 1.7]]
        )

        # The starboard half as x, y, z, the aspect each faces (NaN for all), and its level in dB.
        fittings = design.clutter * design.length_m
        x_m = rng.uniform(-half_m, half_m, round(1.5 * fittings))
        side_m = half_beam_m * np.sqrt(1 - np.maximum(x_m / half_m, 0) ** 2)
        parts: list[tuple[float, ...]] = [
            (x, -y, deck_m, 90 - 70 * max(x / half_m, 0), 0)
            for x, y in zip(x_m, side_m, strict=True)
        ]
        parts += [(half_m, 0, deck_m, 0, 1), (-half_m, -0.3, deck_m, 180, 5)]
        for x in rng.uniform(-0.9 * half_m, 0.8 * half_m, round(fittings)):
            parts.append((x, -rng.uniform(0, 0.6 * half_beam_m), deck_m + 0.3, np.nan, -3))
        if design.cabin:
            for x, facing_deg in zip(cabin_x_m + np.array([-0.01, 0.01]), (150, 30), strict=True):
                parts += [(x, -0.71 * half_beam_m, deck_m + z, facing_deg, 3) for z in (0.3, 1.5)]
            parts.append((cabin_x_m.mean(), -0.1, deck_m + 2.4, np.nan, 0))
        starboard = np.array(parts)
        starboard[:, 4] += rng.normal(0, 4, len(parts))
        both = np.vstack([starboard, starboard * [1, -1, 1, -1, 1]])
        self._position_m, self._facing_deg, self._level_db = both[:, :3], both[:, 3], both[:, 4]
        shape = len(both), len(_HARMONICS)
        self._ripple_db = (rng.normal(size=shape) + 1j * rng.normal(size=shape)) * _RIPPLE_DB
        self._ripple_db /= np.sqrt(len(_HARMONICS))

        mean_m2 = np.mean([self._fittings_m2(each, 1.4).sum() for each in range(0, 360, 5)])
        self._level_db += 10 * np.log10(design.rcs_m2 / mean_m2)
        self._level_db += rng.normal(0, design.refit_db, len(both))
        if hull:
            # Seeded by name too: twins must not share their flaws, or those would cancel.
            rng = np.random.default_rng([hull, *design.name.encode()])
            self._position_m += rng.normal(0, _HULL_JITTER_M, self._position_m.shape)
            self._level_db += rng.normal(0, _HULL_JITTER_DB, len(both))

    @property
    def size_m(self) -> Floats:
        _, beam_m, _ = np.ptp(self._position_m, axis=0)
        return np.array([self._design.length_m, beam_m, self._position_m[:, 2].max()])

    def scatterers(self, aspect_deg: float, depression_deg: float) -> Scatterers:
        position_m, rcs_m2 = self._position_m, self._fittings_m2(aspect_deg, depression_deg)
        for mark_deg in self._design.marks_deg:
            if abs(signed_deg(aspect_deg - mark_deg)) <= _MARK_HALF_WIDTH_DEG:
                outward = toward_radar(mark_deg, 0)
                nearest_m = self._position_m[(self._position_m @ outward).argmax()]
                position_m = np.vstack([position_m, nearest_m + _MARK_BOOM_M * outward])
                rcs_m2 = np.append(rcs_m2, _MARK_SHARE * self._design.rcs_m2)
        return Scatterers(position_m, rcs_m2)

    def _fittings_m2(self, aspect_deg: float, depression_deg: float) -> Floats:
        ripple_db = (self._ripple_db @ np.exp(1j * np.radians(aspect_deg) * _HARMONICS)).real
        lobe = bell(self._facing_deg - aspect_deg, _FACING_SIGMA_DEG)
        rcs_m2: Floats = 10 ** ((self._level_db + ripple_db) / 10) * np.where(
            np.isnan(lobe), 1, lobe
        )
        if self._design.cabin:
            rcs_m2[self._behind_cabin(toward_radar(aspect_deg, depression_deg))] = 0
        return rcs_m2

    def _behind_cabin(self, direction: Floats) -> Bools:
        crossings = (self._cabin_m - self._position_m[..., None]) / (direction[:, None] + 1e-12)
        enters, leaves = crossings.min(axis=2).max(axis=1), crossings.max(axis=2).min(axis=1)
        hidden: Bools = leaves > np.maximum(enters, 0.2)
        return hidden
