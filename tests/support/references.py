"""Shapes with known cross-sections, and the measured ones. The benchmark uses them too."""

import math
from dataclasses import dataclass

import numpy as np
import trimesh

from nextlook.onboard.dsp.radar import LIGHT_MPS
from nextlook.trainer.mesh.geometry.body import Body
from nextlook.trainer.mesh.geometry.mesh import assemble
from nextlook.trainer.mesh.geometry.mesh_files import read_mesh
from nextlook.trainer.mesh.geometry.shapes import lathe, sheet
from nextlook.trainer.mesh.sweep import sweep_rcs_m2
from tests.support import real_data

BORESIGHT = (315, math.degrees(math.atan(2**-0.5)))


def metal(*triangles_m, **options):
    mesh = assemble(("metal", each) for each in triangles_m)
    return Body(mesh, (1.0,), **{"bounces": 16, **options})


def db(power):
    return 10 * np.log10(power)


def subdivided(triangles_m, times):
    for _ in range(times):
        a, b, c = triangles_m.swapaxes(0, 1)
        ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
        triangles_m = np.stack([a, ab, ca, ab, b, bc, ca, bc, c, ab, bc, ca], 1).reshape(-1, 3, 3)
    return triangles_m


def plate(width_m, height_m):
    """Facing +x."""
    return sheet([[(0, y * width_m, z * height_m) for y in (-0.5, 0.5)] for z in (-0.5, 0.5)])


def dihedral(side_m):
    """Its fold is upright, and it opens to aspect 315."""
    return side_m * sheet([[(x, y, z) for x, y in ((1, 0), (0, 0), (0, 1))] for z in (0, 1)])


def trihedral(side_m):
    x, y, z, corner = np.eye(4, 3) * side_m
    return np.array([(corner, x, y), (corner, y, z), (corner, z, x)])


@dataclass(frozen=True)
class ClosedForm:
    triangles_m: np.ndarray
    view_deg: tuple[float, float]
    #: The cross-section is `scale` over the wavelength to this power.
    scale: float
    power: int

    def error_db(self, ghz, polarisation, subdivisions=0):
        body, (aspect, elevation) = metal(subdivided(self.triangles_m, subdivisions)), self.view_deg
        (rcs_m2,) = sweep_rcs_m2(body, [aspect], elevation, ghz * 1e9, polarisation=polarisation)
        return db(rcs_m2 * (LIGHT_MPS / ghz / 1e9) ** self.power / self.scale)


def trihedral_form(side_m):
    return ClosedForm(trihedral(side_m), BORESIGHT, 4 * np.pi * side_m**4 / 3, 2)


FLAT = {
    "plate": ClosedForm(plate(0.3, 0.2), (0, 0), 4 * np.pi * 0.06**2, 2),
    "dihedral": ClosedForm(dihedral(0.3), (315, 0), 8 * np.pi * 0.3**4, 2),
    "trihedral": trihedral_form(0.3),
}
CURVED = {
    "sphere": ClosedForm(
        trimesh.creation.icosphere(6, 0.15).triangles, (20, 10), np.pi * 0.15**2, 0
    ),
    "cylinder": ClosedForm(
        lathe([(0, 0.1), (0.5, 0.1)], (0, 0, 0), 2, 256), (20, 0), 2 * np.pi * 0.1 * 0.5**2, 1
    ),
}


def plate_errors_db(polarisation):
    """Against the measured 10.5 × 6 inch plate, over 0–30° and over 0–80°."""
    name = f"meas.m1_rcs.II.B.sx1.f11.{polarisation[0]}.txt"
    angles_deg, errors_db = _errors_db(metal(plate(0.2667, 0.1524)), name, polarisation, 0, 2000)
    return errors_db[angles_deg <= 30].mean(), errors_db[angles_deg <= 80].mean()


def duct_error_db(polarisation, tubes):
    """Against the measured box with an S-shaped duct, whose mouth faces aspect 180."""
    body = metal(read_mesh(real_data("rcs/Cobra-Duct_Camera_Box_s6.stl")).mesh.triangles_m / 32)
    name = f"meas_rcs.IIIS.B.s1.f11.{polarisation[0]}.txt"
    return _errors_db(body, name, polarisation, 180, tubes)[1].mean()


def _errors_db(body, name, polarisation, zero_deg, tubes):
    """Absolute differences, after averaging both curves' power over 11 samples."""
    hz, _, angles_deg, measured_dbsm = np.loadtxt(real_data(f"rcs/{name}")).T
    rcs_m2 = sweep_rcs_m2(
        body, zero_deg - angles_deg, 0, hz[0], polarisation=polarisation, tubes=tubes, workers=1
    )
    ours, theirs = (
        np.convolve(x, np.ones(11), "same") for x in (rcs_m2, 10 ** (measured_dbsm / 10))
    )
    return angles_deg, abs(db(ours / theirs))
