"""Slicy's images beside where geometry puts its returns. Run it to redraw the manual's picture."""

import numpy as np
from matplotlib.figure import Figure

from nextlook.trainer.mesh.geometry.body import MeshSpec, load_body
from nextlook.trainer.mesh.geometry.slicy import CORNERS_M, CYLINDERS_M, TOP_M
from nextlook.trainer.mesh.image_sets import SIZE, simulate_images
from nextlook.trainer.mesh.pictures import draw_body, save_picture
from nextlook.trainer.mesh.tracing.routes import view_axes
from tests.support import ROOT

SPEC = MeshSpec("slicy", roughness_m=0)
ASPECTS_DEG = range(0, 360, 45)
PIXEL_M = 0.08


def views():
    """Aspect, elevation, image in dBsm, and the expected row and column of each return."""
    rows = simulate_images(
        [SPEC], aspects_deg=ASPECTS_DEG, snrs_db=[np.inf], pixel_m=PIXEL_M, randomise=False
    )
    centre_m = (0, 0, load_body(SPEC).mesh.size_m[2] / 2)
    for image, aspect, elevation in zip(
        rows["images"], rows["aspect_deg"], rows["depression_deg"], strict=True
    ):
        # A top hat echoes from its foot on the radar's side, and a trihedral from its corner.
        level = view_axes(aspect, 0)[0]
        points_m = {
            name: np.array([x, y, TOP_M]) + radius_m * level
            for name, (x, y, radius_m) in zip(("tall", "short"), CYLINDERS_M, strict=True)
        }
        if aspect in CORNERS_M:
            points_m["corner"] = np.array(CORNERS_M[aspect])
        axes = view_axes(aspect, elevation)[:2] * [[-1], [1]]
        pixels = {
            name: axes @ (at - centre_m) / PIXEL_M + SIZE // 2 for name, at in points_m.items()
        }
        yield aspect, elevation, 20 * np.log10(abs(image)), pixels


if __name__ == "__main__":
    figure = Figure(figsize=(12, 4.9), layout="constrained")
    grid = figure.subplots(3, len(ASPECTS_DEG), subplot_kw={"xticks": [], "yticks": []})
    for axes, aspect in zip(grid[0], ASPECTS_DEG, strict=True):
        draw_body(axes, load_body(SPEC), aspect, 30)
        axes.set(title=f"{aspect}°", frame_on=False)
    for axes, (_, elevation, dbsm, pixels) in zip(grid[1:].flat, views(), strict=True):
        shown = axes.imshow(dbsm, "gray", vmin=-25, vmax=20, origin="lower")
        for name, (row, column) in pixels.items():
            marker, colour = ("s", "orange") if name == "corner" else ("o", "cyan")
            axes.plot(column, row, marker, color=colour, markersize=10, fillstyle="none", mew=0.6)
        if axes in grid[:, 0]:
            axes.set_ylabel(f"{elevation:g}° elevation")
    figure.colorbar(shown, ax=grid[1:], label="dBsm", pad=0.01)
    save_picture(figure, ROOT / "docs" / "images" / "slicy.png")
