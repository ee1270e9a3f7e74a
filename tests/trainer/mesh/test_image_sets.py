import numpy as np
import pytest
from distributed import LocalCluster

from nextlook.firmware_iface.errors import InputError
from nextlook.trainer import jobs
from nextlook.trainer.mesh.geometry.body import MeshSpec
from nextlook.trainer.mesh.image_sets import SIZE, simulate_images
from nextlook.trainer.mesh.tracing.echoes import Echoes
from nextlook.trainer.mesh.tracing.phase_history import Collection
from nextlook.trainer.mesh.tracing.routes import view_axes
from nextlook.trainer.mesh.tracing.scene import Scene
from tests.support import slicy_picture
from tests.support.references import db, metal, plate, trihedral

JETS = [MeshSpec("delta-jet"), MeshSpec("light-jet", name="light")]
RNG = np.random.default_rng(0)


def test_slicy_shows_its_corners_and_top_hats_where_geometry_puts_them():
    checked = 0
    for aspect, elevation, dbsm, pixels in slicy_picture.views():
        for name, pixel in pixels.items():
            if (aspect, elevation, name) == (180, 30, "tall"):
                continue  # two pixels from the step's far brighter line
            first = np.rint(pixel).astype(int) - 2
            around = dbsm[first[0] : first[0] + 5, first[1] : first[1] + 5]
            peak = first + np.unravel_index(around.argmax(), around.shape)
            assert abs(peak - pixel).max() < 0.6, (aspect, elevation, name)
            assert around.max() > (20 if name == "corner" else 0)
            checked += 1
    assert checked == 35


def test_phase_history_matches_the_direct_sum():
    collection = Collection(1e10, 0.1, SIZE)
    echoes = Echoes(RNG.uniform(-2, 2, (40, 3, 3)), RNG.normal(size=(40, 3)) + 0j, np.zeros(40))
    axes = view_axes(30, 15)
    waves = collection.aperture.look[:, None] * collection.wavenumbers[:, None] @ axes[:2]
    waves -= 4 * np.pi * 1e10 / 299_792_458 * axes[0]
    direct = np.exp(1j * waves @ echoes.position_m.reshape(-1, 3).T) @ echoes.amplitude_m.ravel()
    error = collection.samples(echoes, axes, RNG) - direct
    assert db(np.mean(abs(error) ** 2) / np.mean(abs(direct) ** 2)) < -45


@pytest.mark.parametrize(
    ("triangles_m", "aspect_deg", "elevation_deg"), [(plate(2, 1), 25, 0), (trihedral(1), 300, 20)]
)
def test_one_trace_gives_what_retracing_each_sample_would(triangles_m, aspect_deg, elevation_deg):
    collection, scene = Collection(1e10, 0.2, SIZE), Scene(metal(triangles_m), 2000, 0.05)
    axes = view_axes(aspect_deg, elevation_deg)
    samples = collection.samples(scene.echoes(aspect_deg, elevation_deg, 1e10), axes, RNG)
    ours, retraced = [], []
    for pulse, frequency in RNG.integers((20, 15), (88, 65), (30, 2)):
        x, y, z = collection.aperture.look[pulse] @ axes[:2]
        view = np.degrees([-np.arctan2(y, x), np.arcsin(z)])
        hz = collection.aperture.frequency_hz[frequency]
        retraced.append(scene.echoes(*view, hz).amplitude_m.sum())
        ours.append(samples[pulse, frequency])
    assert db(np.sum(abs(np.subtract(ours, retraced)) ** 2) / np.sum(np.abs(retraced) ** 2)) < -20


def test_rows_encounters_and_noise():
    rows = simulate_images(
        JETS, aspects_deg=[10, 300], elevations_deg=[15], snrs_db=[30, 0], radars=3
    )
    assert rows["images"].shape == (24, 54, 54)
    assert rows["images"].dtype == np.complex64
    assert rows["label"].tolist() == ["delta-jet"] * 12 + ["light"] * 12
    assert rows["encounter"].tolist() == np.repeat(range(8), 3).tolist()
    assert rows["aspect_deg"][:12].tolist() == [10, 130, 250] * 2 + [300, 60, 180] * 2
    assert rows["snr_db"][:6].tolist() == [30] * 3 + [0] * 3
    assert 0 < abs(rows["depression_deg"] - 15).max() <= 1
    floor_db = db(np.median(abs(rows["images"]) ** 2, axis=(1, 2))).reshape(-1, 2, 3)
    assert np.median(floor_db[:, 1] - floor_db[:, 0]) == pytest.approx(30, abs=3)


def test_a_seed_gives_the_same_set_with_any_workers_and_on_resuming(tmp_path, monkeypatch):
    def images(seed=1, **options):
        rows = simulate_images(JETS, aspects_deg=[0, 40], ghz=35, seed=seed, **options)
        return rows["images"]

    alone = images(workers=1)
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        assert np.array_equal(images(scheduler=cluster.scheduler_address), alone)
    monkeypatch.setattr(jobs, "_SOLO_S", 0)
    assert np.array_equal(images(workers=2, resume_dir=tmp_path / "done"), alone)
    assert not np.array_equal(images(2, workers=1, resume_dir=tmp_path / "done"), alone)
    monkeypatch.setattr("nextlook.trainer.mesh.image_sets.Scene", None)
    assert np.array_equal(images(workers=1, resume_dir=tmp_path / "done"), alone)


@pytest.mark.parametrize(
    ("mesh", "options", "message"),
    [
        ("slicy", {"ghz": 1}, "need at least 3 GHz"),
        ("slicy", {"radars": 0}, "radars is 0"),
        ("slicy", {"snrs_db": []}, "at least one"),
        ("slicy", {"elevations_deg": [np.nan]}, "elevations_deg is nan"),
        ("skiff", {"elevations_deg": [0]}, "above 0"),
    ],
)
def test_bad_settings_are_refused(mesh, options, message):
    with pytest.raises(InputError, match=message):
        simulate_images([MeshSpec(mesh)], aspects_deg=[0], **options)
