import pickle

import numpy as np
import pytest
import trimesh

from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.mesh.tracing.routes import view_axes
from nextlook.trainer.sim import mesh_target as module
from nextlook.trainer.sim.mesh_target import MeshSpec, mesh_target
from tests.support.references import BORESIGHT, db, trihedral

RADAR = Radar()


@pytest.fixture(autouse=True)
def forgetful():
    module._view.cache_clear()


def save(path, triangles_m):
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles_m)).export(path)
    return str(path)


def test_a_boat_is_a_few_hundred_points_that_span_its_length():
    target = mesh_target(MeshSpec("trawler", bounces=1), RADAR, 0.5)
    assert target.name == "trawler"
    for aspect_deg, span_m in ((20, (9, 13)), (90, (2.5, 6))):
        seen = target.scatterers(aspect_deg, 10)
        assert 100 < len(seen.rcs_m2) <= 300
        ranges_m = seen.position_m[seen.rcs_m2 > 1e-3] @ view_axes(aspect_deg, 10)[0]
        assert span_m[0] < np.ptp(ranges_m) < span_m[1]


def test_a_trihedral_appears_at_its_corner_with_its_cross_section(tmp_path):
    spec = MeshSpec(save(tmp_path / "a.stl", trihedral(0.1)), afloat=False, roughness_m=0)
    seen = mesh_target(spec, RADAR, 0).scatterers(*BORESIGHT)
    expected_m2 = 4 * np.pi * 0.1**4 / 3 / RADAR.wavelength_m**2
    assert db(seen.rcs_m2.sum() / expected_m2) == pytest.approx(0, abs=0.5)
    centre_m = np.average(seen.position_m, axis=0, weights=seen.rcs_m2)
    assert centre_m == pytest.approx([-0.05] * 3, abs=0.01)


def test_the_sea_adds_an_image_below_the_waterline():
    afloat, dry = (
        mesh_target(MeshSpec("patrol", afloat=afloat), RADAR, 0.3).scatterers(70, 3)
        for afloat in (True, False)
    )
    assert afloat.position_m[:, 2].min() < -2.5
    assert afloat.rcs_m2.sum() > dry.rcs_m2.sum()


def test_views_are_cached_by_content_in_memory_and_on_disk(tmp_path, cache_folder, monkeypatch):
    def look(name, side_m=1.0, wave_height_m=0.5, variant=0):
        spec = MeshSpec(save(tmp_path / name, trihedral(side_m)))
        target = pickle.loads(pickle.dumps(mesh_target(spec, RADAR, wave_height_m, variant)))
        assert target.scatterers(-45.2, 5.3) is target.scatterers(315, 6)
        return target.scatterers(315, 6).rcs_m2

    first = look("a.stl")
    for change in ({"side_m": 1.1}, {"wave_height_m": 0.1}, {"variant": 1}):
        assert look("a.stl", **change).sum() != first.sum()
    assert len(list(cache_folder.rglob("315_6"))) == 4
    monkeypatch.setattr(module, "_gatherer", None)
    assert np.array_equal(look("renamed.stl"), first)


@pytest.mark.parametrize("damage", [lambda data: data[:-16], lambda data: bytes(len(data))])
def test_a_view_that_a_power_cut_damaged_is_traced_again(cache_folder, damage):
    target = mesh_target(MeshSpec("skiff"), RADAR, 0.5)
    first = target.scatterers(30, 4).rcs_m2
    (path,) = cache_folder.rglob("30_4")
    path.write_bytes(damage(path.read_bytes()))
    module._view.cache_clear()
    assert np.array_equal(target.scatterers(30, 4).rcs_m2, first)


def test_a_cache_that_cannot_be_written_only_costs_time(cache_folder):
    cache_folder.write_text("a file, not a folder")
    assert mesh_target(MeshSpec("skiff"), RADAR, 0.5).scatterers(0, 0).rcs_m2.sum() > 0


def test_an_absorber_has_no_scatterers():
    target = mesh_target(MeshSpec("skiff", reflectivity=0), RADAR, 0.5)
    assert target.scatterers(0, 5).position_m.shape == (0, 3)
