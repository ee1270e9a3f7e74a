"""The tracer against closed forms and measurements."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

from nextlook.onboard.dsp.radar import LIGHT_MPS
from nextlook.trainer.mesh.geometry.body import Body
from nextlook.trainer.mesh.geometry.mesh import assemble
from nextlook.trainer.mesh.geometry.shapes import box
from nextlook.trainer.mesh.tracing.bvh import FAR_M, MISS, build_bvh, cast_ray, new_stack
from nextlook.trainer.mesh.tracing.integrals import triangle_shares
from nextlook.trainer.mesh.tracing.routes import sea_reflection, view_axes
from nextlook.trainer.mesh.tracing.scene import Scene
from nextlook.trainer.mesh.tracing.shadows import cast_shadows, hidden
from nextlook.trainer.mesh.tracing.vectors import vector
from tests.support import references
from tests.support.references import (
    BORESIGHT,
    CURVED,
    FLAT,
    db,
    dihedral,
    metal,
    plate,
    subdivided,
    trihedral,
)

X_BAND_HZ = 1e10
K = 2 * np.pi * X_BAND_HZ / LIGHT_MPS


def dbsm(body, aspect_deg, elevation_deg, hz=X_BAND_HZ, *conditions):
    return db(Scene(body, 5000).echoes(aspect_deg, elevation_deg, hz, *conditions).rcs_m2())


@pytest.mark.parametrize("subdivisions", [0, 2, 6])
@pytest.mark.parametrize("shape", FLAT)
def test_flat_shapes_meet_their_closed_forms_however_meshed(shape, subdivisions):
    for ghz in (10, 94):
        for polarisation in ("VV", "HH"):
            assert abs(FLAT[shape].error_db(ghz, polarisation, subdivisions)) < 0.5


@pytest.mark.parametrize("shape", CURVED)
def test_curved_shapes_meet_their_closed_forms(shape):
    for ghz in (10, 94):
        for polarisation in ("VV", "HH"):
            assert abs(CURVED[shape].error_db(ghz, polarisation)) < 0.5


@pytest.mark.parametrize("polarisation", ["VV", "HH"])
def test_the_measured_plate(polarisation):
    near_db, wide_db = references.plate_errors_db(polarisation)
    assert near_db <= 1.5
    assert wide_db <= 4


def test_the_measured_duct():
    # The worse polarisation; the benchmark runs both.
    assert references.duct_error_db("VV", tubes=5000) <= 3


def test_a_hidden_reflector_returns_nothing():
    crate, reflector = box((-0.1, 0.4), (-0.1, 0.4), (-0.1, 0.4)), trihedral(0.3)
    assert dbsm(metal(reflector), *BORESIGHT) > dbsm(metal(crate), *BORESIGHT) + 20
    assert dbsm(metal(crate, reflector), *BORESIGHT) == pytest.approx(
        dbsm(metal(crate), *BORESIGHT), abs=1e-3
    )


def test_a_half_hidden_plate_returns_a_quarter():
    screen = plate(0.4, 0.6) + np.array([0.2, 0.2, 0])
    mesh = assemble([("plate", plate(0.4, 0.4)), ("absorber", screen)])
    body = Body(mesh, (1.0, 0.0))
    assert dbsm(body, 0, 0) == pytest.approx(dbsm(metal(plate(0.4, 0.4)), 0, 0) - 6.02, abs=0.2)


def test_a_trihedral_needs_three_bounces():
    two, three = (dbsm(metal(trihedral(0.3), bounces=n), *BORESIGHT) for n in (2, 3))
    assert three > two + 20


def test_a_dihedral_turned_45_degrees_swaps_the_polarisation():
    c = 2**-0.5
    facing_x = dihedral(0.3) @ [[c, -c, 0], [c, c, 0], [0, 0, 1]]
    turned = metal(facing_x @ [[1, 0, 0], [0, c, c], [0, -c, c]])
    upright_dbsm = dbsm(metal(facing_x), 0, 0, 94e9, "VV")
    assert dbsm(turned, 0, 0, 94e9, "VH") == pytest.approx(upright_dbsm, abs=0.2)
    assert dbsm(turned, 0, 0, 94e9, "VV") < upright_dbsm - 30


def test_a_plate_seen_edge_on_returns_its_leading_edge():
    assert dbsm(metal(plate(0.3, 0.6)), 90, 0) == pytest.approx(db(0.6**2 / np.pi), abs=0.3)


def test_winding_seams_and_doubled_surfaces_change_nothing():
    cube = box((0, 0.3), (0, 0.3), (0, 0.3))
    backwards = cube.copy()
    backwards[::2] = backwards[::2, ::-1]
    # The sides then meet without sharing corners.
    side = np.ptp(cube[:, :, 0], axis=1) == 0
    unwelded = np.concatenate([subdivided(cube[side], 2), cube[~side]])
    for view in ((0, 0), (30, 0), (320, 20)):
        expected = pytest.approx(dbsm(metal(cube), *view), abs=0.2)
        assert dbsm(metal(backwards, np.zeros((1, 3, 3))), *view) == expected
        assert dbsm(metal(unwelded), *view) == expected
    doubled = metal(plate(0.3, 0.3), subdivided(plate(0.3, 0.3), 1))
    assert dbsm(doubled, 0, 0) == pytest.approx(dbsm(metal(plate(0.3, 0.3)), 0, 0), abs=0.1)


def test_reflectivity_applies_at_every_bounce():
    body = metal(trihedral(0.3))
    dull = replace(body, reflectivity=(0.5,))
    loss_db = dbsm(dull, *BORESIGHT, 94e9) - dbsm(body, *BORESIGHT, 94e9)
    assert loss_db == pytest.approx(db(0.5**3), abs=0.2)


def test_roughness_dims_the_flash_and_dominates_away_from_it():
    smooth = metal(plate(1, 1))
    rough = replace(smooth, roughness_m=2e-4)
    rayleigh = np.exp(-((2 * 9.4 * K * 2e-4) ** 2))
    assert dbsm(rough, 0, 0, 94e9) - dbsm(smooth, 0, 0, 94e9) == pytest.approx(
        db(rayleigh), abs=0.05
    )
    assert dbsm(rough, 30, 20, 94e9) > dbsm(smooth, 30, 20, 94e9) + 30


@pytest.mark.parametrize("polarisation", ["VV", "HH"])
def test_a_wall_on_a_calm_sea_is_a_dihedral(polarisation):
    wall = metal(plate(1, 2), afloat=True)  # half of it is under water
    gain = abs(sea_reflection(20, X_BAND_HZ)[polarisation[0]])
    aperture_m2 = 2 * np.cos(np.radians(20))
    calm_dbsm = dbsm(wall, 0, 20, X_BAND_HZ, polarisation, 0.0)
    assert calm_dbsm == pytest.approx(db((K * aperture_m2 * gain) ** 2 / np.pi), abs=0.5)
    assert dbsm(wall, 0, 20, X_BAND_HZ, polarisation, 1.0) < calm_dbsm - 15


def test_a_small_target_over_a_calm_sea_passes_through_lobes():
    bead = trimesh.creation.icosphere(5, 0.03).triangles
    gain = sea_reflection(2, 94e9)["H"]
    free_dbsm = dbsm(metal(bead), 0, 2, 94e9, "HH")
    for height_m in (2.0, 2.01, 2.02, 2.03):
        path = np.exp(-2j * 9.4 * K * height_m * np.sin(np.radians(2)))
        afloat = metal(bead + np.array([0, 0, height_m]), afloat=True)
        field = 10 ** ((dbsm(afloat, 0, 2, 94e9, "HH", 0.0) - free_dbsm) / 20)
        assert field == pytest.approx(abs(1 + gain * path) ** 2, abs=0.15)  # from 0 to 4


def test_sea_water_has_a_brewster_angle_for_vertical_polarisation_only():
    grazing_deg = np.arange(1, 30)
    gains = [sea_reflection(angle, X_BAND_HZ) for angle in grazing_deg]
    assert 6 <= grazing_deg[np.argmin([abs(gain["V"]) for gain in gains])] <= 9
    assert min(abs(gain["H"]) for gain in gains) > 0.85


def test_the_work_does_not_grow_with_frequency():
    scene = Scene(metal(trihedral(1.0)), 5000)
    assert len({len(scene.echoes(*BORESIGHT, hz).diffuse_m2) for hz in (1e9, 3e11)}) == 1


@pytest.mark.parametrize(
    "phases", [(0, 0, 0), (1, 1.004, 0.997), (5, 5, -9), (2, 2.001, 20), (7, -3, 1), (0, 4, 4)]
)
def test_triangle_shares_match_quadrature(phases):
    nodes, weights = np.polynomial.legendre.leggauss(60)
    u, t = np.meshgrid((nodes + 1) / 2, (nodes + 1) / 2, indexing="ij")
    shares = np.array([u, (1 - u) * t, (1 - u) * (1 - t)])
    wave = np.exp(1j * np.tensordot(phases, shares, 1)) * (1 - u) * np.outer(weights, weights) / 2
    expected = (shares * wave).sum(axis=(1, 2))
    assert triangle_shares(*map(float, phases)) == pytest.approx(expected, abs=1e-5)


def test_both_ray_searches_match_testing_every_face():
    rng = np.random.default_rng(0)
    triangles_m = (
        rng.normal(size=(300, 1, 3)) + rng.normal(size=(300, 3, 3)) * rng.random((300, 3, 1)) ** 3
    )
    bvh, order = build_bvh(triangles_m)
    view = view_axes(50, 25)
    shadows, towards = cast_shadows(bvh, view), view[0]
    a, b, c = triangles_m.swapaxes(0, 1)
    systems = np.stack([b - a, c - a, np.broadcast_to(-towards, a.shape)], axis=2)
    hits = 0
    for point in rng.normal(size=(500, 3)):
        u, v, t = np.linalg.solve(systems, (point - a)[..., None])[..., 0].T
        t[(u < 0) | (v < 0) | (u + v > 1) | (t < 0)] = np.inf
        face, _ = cast_ray(bvh, new_stack(), vector(point), vector(towards), MISS, FAR_M)
        assert (
            (face != MISS)
            == hidden(shadows, vector(point), MISS, FAR_M, False)
            == (t.min() < np.inf)
        )
        assert face == MISS or order[face] == t.argmin()
        hits += face != MISS
    assert 100 < hits < 400
