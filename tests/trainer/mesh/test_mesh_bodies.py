"""Reading meshes, and understanding them as the user describes."""

import numpy as np
import pytest
import trimesh

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.settings import parse
from nextlook.trainer.mesh.geometry.body import BUILT_IN, MeshSpec, load_body, varied
from tests.support import real_data

TRIANGLE = "v 0 0 0\nv 4 0 0\nv 0 1 2\nf 1 2 3\n"


def load(path, text=None, **options):
    if text is not None:
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_body(parse(MeshSpec, {"mesh": str(path), **options}, "test"))


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "ply", "glb"])
def test_every_format(tmp_path, kind):
    data = trimesh.creation.box((4, 2, 1)).export(file_type=kind)
    body = load(tmp_path / f"BOX.{kind[:3].upper()}", data, length_m=8)
    assert len(body.mesh.faces) == 12
    assert body.mesh.size_m == pytest.approx((8, 4, 2))
    assert body.mesh.vertices_m[:, 2].min() == pytest.approx(-0.4)


def test_a_scene_keeps_its_placements_and_names(tmp_path):
    scene = trimesh.Scene()
    for name, x in (("hull", 0), ("window", 3)):
        placement = trimesh.transformations.translation_matrix((x, 0, 0))
        scene.add_geometry(trimesh.creation.box(), geom_name=name, transform=placement)
    body = load(tmp_path / "a.glb", scene.export(file_type="glb"), materials={"HULL": 0.5})
    assert body.mesh.size_m == pytest.approx((4, 1, 1))
    assert body.reflectivity == pytest.approx((0.5, 0.19), abs=0.01)


@pytest.mark.parametrize("keyword", ["usemtl", "o", "g"])
def test_obj_parts_are_named_without_a_material_library(tmp_path, keyword):
    text = f"# caf\xe9\r\n{keyword} Wood\r\n{TRIANGLE}v 1 1 1\r\n{keyword} Mast\r\nf 1 2 4\r\n"
    body = load(tmp_path / "a.obj", text.encode("latin-1"))
    assert dict(zip(body.mesh.part_names, body.reflectivity, strict=True)) == pytest.approx(
        {"Mast": 1, "Wood": 0.03}, abs=0.01
    )
    assert load(tmp_path / "a.obj", reflectivity=0.3).reflectivity == (0.3, 0.3)


def test_axes_turn_the_mesh_without_mirroring_it(tmp_path):
    text = "v 0 0 0\nv 0 0 -4\nv 1 2 0\nf 1 2 3\n"
    mesh = load(tmp_path / "a.obj", text, up="y", forward="-z", afloat=False).mesh
    stern, bow, masthead = mesh.triangles_m[0]
    assert bow - stern == pytest.approx((4, 0, 0))
    assert masthead - stern == pytest.approx((0, -1, 2))  # +x of the file is to starboard


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("a.stl", "", {}, "no triangles"),
        ("a.stl", b"\xff\x00junk" * 50, {}, "no triangles"),
        ("a.obj", "v 0 0 0\nv 1 0 0\n", {}, "no triangles"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", {}, "no triangles"),
        ("a.obj", TRIANGLE + "f 1 2 9\n", {}, "damaged"),
        ("a.glb", "junk", {}, "damaged"),
        ("a.ply", "junk", {}, "damaged"),
        ("a.obj", TRIANGLE.replace("4", "nan"), {}, "not numbers"),
        ("a.obj", TRIANGLE.replace("4", "9000"), {}, "--length-m"),
        ("a.step", TRIANGLE, {}, "must end in"),
        ("a.obj", TRIANGLE.replace("4 0", "0 4"), {"length_m": 9}, "no length along x"),
        ("a.obj", TRIANGLE, {"up": "-x"}, "both along x"),
        ("a.obj", TRIANGLE, {"waterline_m": 3}, "under water"),
        ("a.obj", TRIANGLE, {"materials": {"keel": 0.1}}, "no part is named like 'keel'"),
        ("trawlr", None, {}, "neither a file nor one of skiff"),
    ],
)
def test_bad_meshes_are_refused_by_name(tmp_path, name, text, options, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(tmp_path / name, text, **options)
    assert name in str(refusal.value)


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_meshes_ignore_the_axes_and_only_boats_float(name):
    body = load_body(MeshSpec(name, up="y", forward="z"))
    assert np.array_equal(body.mesh.size_m, load_body(MeshSpec(name)).mesh.size_m)
    assert body.afloat == ("jet" not in name and name != "slicy")


def test_slicy_has_the_published_size():
    assert load_body(MeshSpec("slicy")).mesh.size_m == pytest.approx((2.75, 2.445, 0.765 + 0.915))


def test_variants_differ_a_little_and_follow_their_seed():
    body = load_body(MeshSpec("cruiser"))
    one, again, other = (varied(body, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(one.mesh.vertices_m, again.mesh.vertices_m)
    assert one.reflectivity == again.reflectivity != other.reflectivity
    assert one.mesh.part_names[-1] == "loose gear"
    assert 0 < abs(one.mesh.size_m[0] / body.mesh.size_m[0] - 1) < 0.03


def test_downloaded_boats_load():
    paths = sorted(real_data("boat-meshes").glob("*.obj"))
    assert paths
    for path in paths:
        mesh = load(path, length_m=9, up="y", forward="z").mesh
        assert mesh.size_m[0] == pytest.approx(9)
        assert not any(".obj" in name for name in mesh.part_names)
