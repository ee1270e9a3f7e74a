"""The preview of a mesh, and the polar plot of its cross-section."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.projections.polar import PolarAxes

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.base.writing import atomic_write
from nextlook.trainer.mesh.geometry.body import Body
from nextlook.trainer.mesh.geometry.mesh import area_vectors_m2
from nextlook.trainer.mesh.tracing.bvh import FAR_M, MISS, Bvh, build_bvh, cast_ray, new_stack
from nextlook.trainer.mesh.tracing.routes import view_axes
from nextlook.trainer.mesh.tracing.vectors import Vector, compiled, row

_VIEWS = {
    "From starboard: the bow should be on the right": (90, 0),
    "From ahead": (0, 0),
    "From above": (90, 90),
    "From aspect 45°, 25° up": (45, 25),
}
# About as many as each view has on the page.
_PIXELS = 500
# From a broadside flash down to the level between flashes.
_PLOT_RANGE_DB = 60
# Four rows of the legend.
_LISTED_PARTS = 20


def save_picture(figure: Figure, path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=90)


def polar_plot(aspects_deg: Floats, rcs_dbsm: Floats, title: str) -> Figure:
    figure = Figure(figsize=(7, 7), layout="constrained")
    axes = figure.add_subplot(projection="polar")
    assert isinstance(axes, PolarAxes)
    axes.set_theta_zero_location("N")
    axes.set_theta_direction(-1)
    top_dbsm = 10 * (rcs_dbsm.max() // 10 + 1)
    order, floor_dbsm = np.argsort(aspects_deg), top_dbsm - _PLOT_RANGE_DB
    shown_dbsm = np.maximum(rcs_dbsm[order], floor_dbsm)
    axes.plot(np.radians(aspects_deg[order]), shown_dbsm, ".-", linewidth=1, markersize=2)
    axes.set_ylim(floor_dbsm, top_dbsm)
    axes.set_title(f"{title}\ndBsm by aspect: 0° off the bow, 90° to starboard", parse_math=False)
    return figure


def preview(body: Body, name: str) -> Figure:
    """Four views with the scale, the waterline, and each part's reflectivity."""
    figure = Figure(figsize=(11, 9), layout="compressed")
    for axes, (title, view) in zip(figure.subplots(2, 2).flat, _VIEWS.items(), strict=True):
        draw_body(axes, body, *view)
        axes.set_title(title)
        axes.set_ylabel("m")
        if body.afloat and view[1] == 0:
            axes.axhspan(axes.get_ylim()[0], 0, color="tab:blue", alpha=0.3)
    mesh = body.mesh
    size = " × ".join(f"{extent_m:.3g}" for extent_m in mesh.size_m)
    figure.suptitle(f"{name}: {size} m, {len(mesh.faces):,} faces", parse_math=False)
    parts = list(enumerate(zip(mesh.part_names, body.reflectivity, strict=True)))[:_LISTED_PARTS]
    keys = [
        Patch(
            color=tuple(_colours(np.array(part))),
            label=f"{name[:30].replace('$', '')}: {share:.2g}",
        )
        for part, (name, share) in parts
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=5, title="Reflectivity")
    return figure


def draw_body(axes: Axes, body: Body, aspect_deg: float, elevation_deg: float) -> None:
    """What the radar's rays meet from there."""
    mesh, view = body.mesh, view_axes(aspect_deg, elevation_deg)
    triangles_m = mesh.triangles_m @ view.T
    low_m, high_m = triangles_m.min(axis=(0, 1)), triangles_m.max(axis=(0, 1))
    margin_m = 0.05 * mesh.size_m.max()
    low_m, high_m = low_m - margin_m, high_m + margin_m
    step_m = (high_m - low_m)[1:].max() / _PIXELS
    z, y = np.meshgrid(*(np.arange(low_m[i], high_m[i], step_m) for i in (2, 1)), indexing="ij")
    origins_m = np.column_stack([np.full(y.size, high_m[0]), y.ravel(), z.ravel()])
    (bvh, order), seen = build_bvh(triangles_m), np.empty(y.size, np.int64)
    _look(bvh, new_stack(), origins_m, (-1.0, 0.0, 0.0), seen)

    normals = area_vectors_m2(triangles_m)
    normals *= np.copysign(1 / np.linalg.norm(normals, axis=1), normals[:, 0])[:, None]
    light = 0.65 + 0.35 * normals @ (0.7, -0.35, 0.6)
    colours = (_colours(mesh.parts) * light[:, None])[order[seen]]
    colours[seen == MISS] = 1
    extent_m = low_m[1], high_m[1], low_m[2], high_m[2]
    axes.imshow(colours.reshape(*y.shape, 3), origin="lower", extent=extent_m)


def _colours(parts: Ints) -> Floats:
    colours: Floats = colormaps["Set3"](np.arange(12))[parts % 12, :3]
    return colours


@compiled
def _look(bvh: Bvh, stack: Ints, origins_m: Floats, heading: Vector, seen: Ints) -> None:
    for ray in range(len(seen)):
        origin = row(origins_m, ray, 0)
        seen[ray] = cast_ray(bvh, stack, origin, heading, MISS, FAR_M)[0]
