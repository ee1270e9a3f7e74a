"""Seven generic airframes, nose to +x. None is a model of a real aircraft."""

from dataclasses import dataclass, replace

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.trainer.mesh.geometry.mesh import Mesh, assemble
from nextlook.trainer.mesh.geometry.shapes import both_sides, lathe, loft

# Pairs of distance behind the leading edge and height, in chords.
_AEROFOIL = np.array([(0, 0), (0.1, 0.02), (0.4, 0.03), (1, 0), (0.4, -0.03), (0.1, -0.02)])


@dataclass(frozen=True)
class Foil:
    """One side's wing, tailplane or fin. Like the airframe's, its sizes are shares of length."""

    #: The root's leading edge, behind the nose.
    station: float
    root_chord: float
    tip_chord: float
    span: float
    sweep_deg: float
    #: 0 for a wing, 90 for an upright fin.
    cant_deg: float = 0
    offset: float = 0

    def triangles(self) -> Floats:
        cant = np.radians(self.cant_deg)
        out, up = np.array([[0, np.cos(cant), np.sin(cant)], [0, -np.sin(cant), np.cos(cant)]])
        section = _AEROFOIL @ [(-1, 0, 0), up]
        root = np.array([0.5 - self.station, self.offset, 0])
        tip = root + self.span * (out - (np.tan(np.radians(self.sweep_deg)), 0, 0))
        return both_sides(loft([root + self.root_chord * section, tip + self.tip_chord * section]))


@dataclass(frozen=True)
class Airframe:
    length_m: float
    radius: float
    foils: tuple[Foil, ...]
    #: Each pair of engines or pods: the intake's station, then length, radius, y and z.
    engines: tuple[tuple[float, float, float, float, float], ...]

    def mesh(self) -> Mesh:
        stations = np.linspace(0, 1, 21)
        radii = np.interp(stations, (0, 0.05, 0.15, 0.3, 0.7, 1), (0, 0.4, 0.8, 1, 1, 0.55))
        body = lathe(np.column_stack([0.5 - stations, self.radius * radii]), (0, 0, 0), 0, 32)
        hood = [(0.09 * np.cos(angle), 0.028 * np.sin(angle)) for angle in np.linspace(0, np.pi, 9)]
        pieces = [("body", body), ("canopy", lathe(hood, (0.27, 0, 0.8 * self.radius), 0, 16))]
        pieces += [("wings", foil.triangles()) for foil in self.foils]
        for station, length, radius, y, z in self.engines:
            # Both ends are open for some way, because cavities dominate a jet's echo.
            profile = [(-0.25, 0.85), (0, 0.85), (-0.1, 1), (-0.8, 1), (-1, 0.75), (-0.88, 0.7)]
            duct = lathe(np.multiply(profile, (length, radius)), (0.5 - station, y, z), 0, 24)
            pieces.append(("engines", both_sides(duct)))
        return assemble((name, triangles * self.length_m) for name, triangles in pieces)


_TAILPLANE = Foil(0.82, 0.16, 0.05, 0.21, 38)
_FIN = Foil(0.74, 0.22, 0.07, 0.2, 42, 90)
_TWIN_FIN = Foil(0.75, 0.17, 0.06, 0.17, 38, 90, 0.085)
_HEAVY = Airframe(
    21,
    0.045,
    (Foil(0.42, 0.36, 0.08, 0.34, 40), _TAILPLANE, _TWIN_FIN),
    ((0.42, 0.55, 0.03, 0.06, -0.03),),
)
_LIGHT = Airframe(
    17,
    0.05,
    (Foil(0.44, 0.33, 0.07, 0.33, 38), _TAILPLANE, replace(_TWIN_FIN, cant_deg=80)),
    ((0.38, 0.6, 0.032, 0.05, -0.04),),
)

AIRFRAMES = {
    "heavy-jet": _HEAVY,
    "heavy-jet-canard": replace(_HEAVY, foils=(*_HEAVY.foils, Foil(0.3, 0.1, 0.03, 0.13, 45))),
    "light-jet": _LIGHT,
    "light-jet-pods": replace(_LIGHT, engines=(*_LIGHT.engines, (0.5, 0.2, 0.014, 0.18, -0.02))),
    "single-fin-jet": Airframe(
        15,
        0.055,
        (Foil(0.45, 0.32, 0.07, 0.31, 38), _TAILPLANE, _FIN),
        ((0.3, 0.4, 0.03, 0.03, -0.06),),
    ),
    "delta-jet": Airframe(
        16,
        0.05,
        (Foil(0.38, 0.55, 0.06, 0.34, 54), Foil(0.15, 0.09, 0.03, 0.12, 48), _FIN),
        ((0.33, 0.66, 0.032, 0.035, -0.04),),
    ),
    "straight-wing-jet": Airframe(
        16,
        0.05,
        (Foil(0.4, 0.19, 0.11, 0.52, 4), Foil(0.87, 0.12, 0.1, 0.18, 3), replace(_FIN, span=0.16)),
        ((0.62, 0.2, 0.042, 0.09, 0.06),),
    ),
}
