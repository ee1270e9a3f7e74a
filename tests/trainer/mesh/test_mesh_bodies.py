"""Reading meshes, and understanding them as the user describes."""

import numpy as np
import pytest
import trimesh

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.settings import parse
from nextlook.trainer.mesh.geometry.body import BUILT_IN, MeshSpec, load_body, varied
from nextlook.trainer.mesh.geometry.mesh import area_vectors_m2
from tests.support import real_data

TRIANGLE = "v 0 0 0\nv 4 0 0\nv 0 1 2\nf 1 2 3\n"


def load(path, text=None, **options):
    if text is not None:
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_body(parse(MeshSpec, {"mesh": str(path), **options}, "test"))


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "ply", "glb"])
def test_every_format(tmp_path, kind):
    data = trimesh.creation.box((4, 2, 1)).export(file_type=kind)
    body = load(tmp_path / f"BOX.{kind[:3].upper()}", data, length_m=8, up="z")
    assert len(body.mesh.faces) == 12
    assert body.mesh.size_m == pytest.approx((8, 4, 2))
    assert body.mesh.vertices_m[:, 2].min() == pytest.approx(-0.4)


def test_a_scene_keeps_its_placements_and_names(tmp_path):
    scene = trimesh.Scene()
    for name, x in (("hull", 0), ("window", 3)):
        placement = trimesh.transformations.translation_matrix((x, 0, 0))
        scene.add_geometry(trimesh.creation.box(), geom_name=name, transform=placement)
    body = load(
        tmp_path / "a.glb", scene.export(file_type="glb"), materials={"HULL": 0.5}, forward="x"
    )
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


def area_m2(body):
    return np.linalg.norm(area_vectors_m2(body.mesh.triangles_m), axis=1).sum()


def test_relative_indices_count_back_from_each_face(tmp_path):
    text = "v 0 0 0\nv 4 0 0\nv 0 0 2\nf -3 -2 -1\nv 0 1 0\nv 2 1 0\nv 0 1 1\nf -3 -2 -1\n"
    assert area_m2(load(tmp_path / "a.obj", text)) == pytest.approx(4 + 1)


@pytest.mark.parametrize("start", range(8))
@pytest.mark.parametrize("kind", ["obj", "ply"])
def test_a_concave_face_keeps_its_area(tmp_path, kind, start):
    outline = [(0, 0), (5, 0), (5, 3), (4, 3), (4, 1), (1, 1), (1, 3), (0, 3)]
    corners = np.array([(x, 0, z) for x, z in np.roll(outline, start, axis=0)], "<f4")
    if kind == "obj":
        data = "".join(f"v {x} {y} {z}\n" for x, y, z in corners) + "f 1 2 3 4 5 6 7 8\n"
    else:
        data = binary_ply(corners, [range(8)])
    assert area_m2(load(tmp_path / f"a.{kind}", data)) == pytest.approx(15 - 6)


def binary_ply(corners, faces):
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(corners)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    lists = (bytes([len(face)]) + np.array(face, "<i4").tobytes() for face in faces)
    return header.encode() + np.array(corners, "<f4").tobytes() + b"".join(lists)


def test_a_binary_ply_mixes_quads_and_triangles_and_is_refused_wherever_it_is_cut(tmp_path):
    corners = [(0, 0, 0), (4, 0, 0), (4, 0, 1), (0, 0, 1), (6, 0, 1)]
    data = binary_ply(corners, [(0, 1, 2, 3), (1, 4, 2)])
    assert area_m2(load(tmp_path / "a.ply", data)) == pytest.approx(4 + 1)
    for cut in np.random.default_rng(0).integers(1, len(data), 8):
        with pytest.raises(InputError):
            load(tmp_path / f"{cut}.ply", data[:cut])


def test_indents_loose_edges_and_placeholder_materials_change_nothing(tmp_path):
    text = (
        "  v 0 0 0\n\tv 4 0 0\nv 0 1 2\nv 1 1 1\n"
        "o hull_wood\nusemtl None\n f 1 2 3\nl 1 4\no cabin_glass\nusemtl None\nf 1 2 4\n"
    )
    body = load(tmp_path / "a.obj", text, materials={"cabin": 0.5})
    assert (body.mesh.part_names, len(body.mesh.faces)) == (("cabin_glass", "hull_wood"), 2)
    assert body.reflectivity == pytest.approx((0.5, 0.03), abs=0.01)


@pytest.mark.parametrize(
    ("comment", "options", "length_m"),
    [
        ("This file uses centimeters as units for non-parametric coordinates.", {}, 1.0),
        ("File units = inches", {}, 2.54),
        ("UNITS=ft", {}, 30.48),
        ("Exported in feet-first order by unit_m.py", {}, 100),
        ("File units = inches", {"unit": "cm"}, 1.0),
    ],
)
def test_the_unit_is_the_one_that_is_stated(tmp_path, comment, options, length_m):
    body = load(tmp_path / "a.obj", f"# {comment}\n" + TRIANGLE.replace("4", "100"), **options)
    assert body.mesh.size_m[0] == pytest.approx(length_m)


@pytest.mark.parametrize("draco", [False, True])
def test_gltf_stands_along_y_with_its_bow_to_z(tmp_path, draco):
    cone = trimesh.creation.cone(1, 10).apply_scale((1.5, 0.5, 1))
    mesh = load(tmp_path / "a.glb", cone.export(file_type="glb", extension_draco=draco)).mesh
    assert mesh.size_m == pytest.approx((10, 3, 1), abs=0.01)
    assert (mesh.vertices_m[:, 0] > 4).sum() == 1


def test_collada_gives_its_unit_and_which_way_is_up(tmp_path):
    text = """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
    <asset><unit name="inch" meter="0.0254"/><up_axis>Z_UP</up_axis></asset>
    <library_geometries><geometry id="g"><mesh><source id="p">
    <float_array id="a" count="9">0 0 0 400 0 0 0 100 50</float_array><technique_common>
    <accessor source="#a" count="3" stride="3"><param name="X"/><param name="Y"/><param name="Z"/>
    </accessor></technique_common></source>
    <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
    <triangles count="1"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2</p></triangles>
    </mesh></geometry></library_geometries><library_visual_scenes><visual_scene id="s">
    <node><instance_geometry url="#g"/></node></visual_scene></library_visual_scenes>
    <scene><instance_visual_scene url="#s"/></scene></COLLADA>"""
    stern, bow, top = load(tmp_path / "a.dae", text).mesh.triangles_m[0]
    assert np.array([bow, top]) - stern == pytest.approx(np.array([[10.16, 0, 0], [0, 2.54, 1.27]]))


def test_a_sailing_boat_is_let_stand_once_its_axes_are_given(tmp_path):
    text = "v 0 0 0\nv 9 0 0\nv 4 3 12\nf 1 2 3\n"
    with pytest.raises(InputError, match=r"sailing boat.*--up z --forward x"):
        load(tmp_path / "a.obj", text)
    assert load(tmp_path / "a.obj", up="z").mesh.size_m == pytest.approx((9, 3, 12))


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
        ("a.obj", "v 0 0 0\nv 1 0 0\n", {}, "no (faces|triangles)"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", {}, "no triangles"),
        ("a.obj", TRIANGLE + "f 1 2 9\n", {}, "cut short"),
        ("a.glb", "junk", {}, "damaged"),
        ("a.ply", "ply\nelement vertex 1\nend_header\n0 0 0\n", {}, "points but no faces"),
        ("a.ply", "junk", {}, "cut short|damaged"),
        ("a.dae", "<html>", {}, "damaged"),
        ("a.gltf", '{"extensionsUsed": ["EXT_meshopt_compression"]}', {}, "meshopt.*not read"),
        ("a.obj", TRIANGLE.replace("4", "400"), {}, "400 m across.*--unit"),
        ("a.obj", TRIANGLE, {"forward": "y"}, "taller"),
        ("a.obj", "v 0 0 0\nv 0 0 9\nv 3 2 0\nf 1 2 3\n", {}, "taller.*try --up y --forward z"),
        ("a.obj", "v 0 0 0\nv 0 9 0\nv 3 0 2\nf 1 2 3\n", {}, "wider.*try --up z --forward y"),
        ("a.obj", "v 5e6 0 0\nv 5000004 0 0\nv 5e6 1 2\nf 1 2 3\n", {}, "far from its origin"),
        ("a.obj", TRIANGLE.replace("4", "nan"), {}, "not numbers"),
        ("a.obj", TRIANGLE.replace("4", "9000"), {}, "--length-m"),
        ("a.step", TRIANGLE, {}, "not in a format that is read.*COLLADA"),
        ("a.obj", TRIANGLE.replace("4 0", "0 4"), {"length_m": 9}, "no length along x"),
        ("a.obj", TRIANGLE, {"up": "-x", "forward": "x"}, "both along x"),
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
