"""Flight areas as they are drawn in each program."""

import json
import math
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.geo import Place
from nextlook.onboard.planning.area import Area
from nextlook.onboard.planning.area_files import read_area

MIDDLE = Place(-34.78, 138.48)


def square(half_m, middle=MIDDLE, shift_deg=0):
    corners = [middle.moved(half_m * each) for each in (-1 - 1j, -1 + 1j, 1 + 1j, 1 - 1j, -1 - 1j)]
    return [[each.lon_deg + shift_deg, each.lat_deg] for each in corners]


def polygon(*rings):
    return {"type": "Polygon", "coordinates": rings}


def features(*geometries):
    listed = [{"type": "Feature", "properties": None, "geometry": each} for each in geometries]
    return {"type": "FeatureCollection", "features": listed}


def kml(namespace=' xmlns="http://www.opengis.net/kml/2.2"', comma=","):
    def ring(half_m):
        points = "\n\t".join(comma.join(map(str, [*each, 0])) for each in square(half_m))
        return f"<LinearRing><coordinates> {points} </coordinates></LinearRing>"

    return (
        f'<?xml version="1.0" encoding="UTF-8"?><kml{namespace}><Document><Folder><Placemark>'
        "<name>Côte</name><MultiGeometry><Point><coordinates>1,2</coordinates></Point><Polygon>"
        f"<outerBoundaryIs>{ring(1000)}</outerBoundaryIs>"
        f"<innerBoundaryIs>{ring(100)}</innerBoundaryIs>"
        "</Polygon></MultiGeometry></Placemark></Folder></Document></kml>"
    )


def zone(ring, inclusion=True):
    return {"inclusion": inclusion, "polygon": [each[::-1] for each in ring[:-1]], "version": 1}


def circle(centre, radius_m, inclusion=True):
    return {"inclusion": inclusion, "circle": {"center": centre, "radius": radius_m}, "version": 1}


def plan(polygons=(), circles=()):
    return {
        "fileType": "Plan",
        "geoFence": {"version": 2, "polygons": polygons, "circles": circles},
    }


def load(folder, name, content):
    text = content if isinstance(content, str) else json.dumps(content)
    if name.endswith(".kmz"):
        with zipfile.ZipFile(folder / name, "w") as archive:
            archive.writestr("doc.kml", text)
    else:
        (folder / name).write_text(text, "utf-8-sig")
    return Area(read_area(str(folder / name)))


HOLED = polygon(square(1000), square(100))
LINE = {"type": "LineString", "coordinates": square(5000)}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.geojson", features(None, HOLED, LINE, {"type": "Polygon", "coordinates": []})),
        ("a.json", {"type": "GeometryCollection", "geometries": [features(HOLED)]}),
        ("a.geojson", polygon([[*each, 5, 0] for each in square(1000)], square(100))),
        ("a.geojson", polygon(square(1000, shift_deg=-360), square(100, shift_deg=-360))),
        ("a.KML", kml()),
        ("a.kml", kml(' xmlns="http://earth.google.com/kml/2.1"', ", ")),
        ("a.kmz", kml("")),
        ("a.plan", plan([zone(square(1000)), zone(square(100), False)])),
    ],
)
def test_every_format_gives_the_same_square_with_a_hole(tmp_path, name, content):
    area = load(tmp_path, name, content)
    assert area.size_km2 == pytest.approx(2**2 - 0.2**2, rel=0.01)
    held = [area.holds(MIDDLE.moved(each)) for each in (0, 90j, 110j, -990, -1010)]
    assert held == [False, False, True, True, False]


def test_a_circle_is_never_left_nor_an_exclusion_entered(tmp_path):
    area = load(tmp_path, "a.plan", plan([], [circle(MIDDLE, 800), circle(MIDDLE, 200, False)]))
    assert area.size_km2 == pytest.approx(math.pi * (0.8**2 - 0.2**2), rel=0.01)
    around = np.exp(1j * np.linspace(0, 6.28, 500))
    for radius_m, inside in ((199.99, False), (200.5, True), (799.5, True), (800.01, False)):
        assert {area.holds(MIDDLE.moved(radius_m * each)) for each in around} == {inside}


@pytest.mark.parametrize(("apart_m", "size_km2"), [(1000, 2), (5000, 8)])
def test_inclusions_that_overlap_allow_only_what_they_share(tmp_path, apart_m, size_km2):
    zones = [zone(square(1000)), zone(square(1000, MIDDLE.moved(apart_m)))]
    assert load(tmp_path, "a.plan", plan(zones)).size_km2 == pytest.approx(size_km2, rel=0.01)


def test_exclusions_alone_allow_everywhere_else(tmp_path):
    area = load(tmp_path, "a.plan", plan([zone(square(100), False)]))
    assert [area.holds(each) for each in (MIDDLE, MIDDLE.moved(110), Place(5, 180))] == [0, 1, 1]


def box(west_deg, east_deg):
    return [[west_deg, -16.81], [east_deg, -16.81], [east_deg, -16.79], [west_deg, -16.79]]


@pytest.mark.parametrize(
    "geojson",
    [
        polygon(box(179.99, -179.99)),
        polygon(box(-179.99, 179.99)),
        polygon(box(179.99, 180.01)),
        features(polygon(box(179.99, 180)), polygon(box(-180, -179.99))),
    ],
)
def test_a_box_across_180_degrees_is_whole_from_either_side(tmp_path, geojson):
    for area in (load(tmp_path, "a.geojson", geojson), Area(geojson)):
        assert area.size_km2 == pytest.approx(2.13 * 2.21, rel=0.01)
        held = [area.holds(Place(-16.8, each)) for each in (179.995, -179.995, 179.9, 0)]
        assert held == [True, True, False, False]
        for origin, across_m in ((Place(-16.8, 179.995), 1j), (Place(-16.8, -179.995), -1j)):
            legs = area.covers(origin, np.zeros(2, complex), across_m * np.array([1500, 1700]))
            assert legs.tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.shp", "", r"not in a format .* KML \(\.kml\)"),
        ("a.geojson", polygon([[268500, 6147500], [270300, 6147500], [2e5, 6e6]]), "may be metres"),
        ("a.geojson", features(LINE), "no polygon"),
        ("a.geojson", '{"type":\n"Polygon",}', "not valid JSON at line 2"),
        ("a.geojson", "[" * 100_000, "nested too deeply"),
        ("a.kml", kml()[:-9], "not valid XML at line"),
        ("a.kml", kml(comma=";"), "longitude,latitude pairs"),
        ("a.plan", plan(), "holds no fence"),
        ("a.plan", plan([zone(square(9)), zone(square(99), False)]), "cover all"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_what_is_no_area_is_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, name, content)


SAMPLES = {
    "a.geojson": json.dumps(features(HOLED)),
    "a.kml": kml(),
    "a.plan": json.dumps(plan([zone(square(900))], [circle(MIDDLE, 99, False)])),
}


@pytest.mark.parametrize("name", SAMPLES)
@given(share=st.floats(0, 1), cut=st.integers(0, 9), text=st.text('[],"<.-e19 ', max_size=3))
def test_any_edit_is_refused_or_leaves_an_area(tmp_path_factory, name, share, cut, text):
    offset = int(share * len(SAMPLES[name]))
    content = SAMPLES[name][:offset] + text + SAMPLES[name][offset + cut :]
    try:
        assert load(tmp_path_factory.getbasetemp(), name, content).size_km2 > 0
    except InputError as error:
        assert name in str(error)
