"""The mesh simulator on one core: its speed, then its errors against references."""

import os
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh

from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.mesh.geometry.mesh_files import read_mesh
from nextlook.trainer.mesh.image_sets import simulate_images
from nextlook.trainer.mesh.sweep import TUBES
from nextlook.trainer.sim.mesh_target import MeshSpec, mesh_target
from tests.support import DATA, references


def run():
    # Each image has its own trace, phase history, noise and autofocus. Preparing meshes counts.
    slicy = [MeshSpec("slicy", bounces=3)]
    simulate_images(slicy, aspects_deg=[0], workers=1)  # compiles
    start = time.perf_counter()
    images = simulate_images(slicy, aspects_deg=range(0, 360, 2), ghz=10, workers=1)["images"]
    yield "isar_images_per_s", len(images) / (time.perf_counter() - start), "1/s"

    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["XDG_CACHE_HOME"] = empty_cache
        start = time.perf_counter()
        boat = mesh_target(MeshSpec("trawler", length_m=9), Radar(carrier_hz=94e9), 0.5)
        for aspect_deg in range(360):
            boat.scatterers(aspect_deg, 5)
        yield "boat_aspects_per_s", 360 / (time.perf_counter() - start), "1/s"
    yield "sim_peak_rss", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, "MB"

    with tempfile.TemporaryDirectory() as folder:
        torus = trimesh.creation.torus(5, 1, 1000, 500)
        for kind in ("stl", "obj", "ply", "glb"):
            torus.export(path := Path(folder, f"torus.{kind}"))
            start = time.perf_counter()
            read_mesh(path)
            yield f"million_faces_{kind}_s", time.perf_counter() - start, "s"

    for name, shape in (references.FLAT | references.CURVED).items():
        for ghz in (10, 94):
            meshings = (0, 2, 6) if name in references.FLAT else (0,)
            errors_db = [shape.error_db(ghz, pol, n) for n in meshings for pol in ("VV", "HH")]
            yield f"{name}_{ghz}ghz_error", np.abs(errors_db).max(), "dB"
    # A trihedral's rim beats with its triple bounce as its size changes: find the worst of a cycle.
    for side_m in (0.1, 0.2, 0.3, 0.4):
        sizes = [references.trihedral_form(side_m + extra_m) for extra_m in np.arange(13) * 0.002]
        worst_db = max(abs(shape.error_db(10, "VV")) for shape in sizes)
        yield f"trihedral_{100 * side_m:.0f}cm_10ghz_ripple", worst_db, "dB"
    if (DATA / "rcs").exists():
        for pol in ("VV", "HH"):
            for span, error_db in zip((30, 80), references.plate_errors_db(pol), strict=True):
                yield f"measured_plate_{pol.lower()}_0_{span}_error", error_db, "dB"
            yield f"measured_duct_{pol.lower()}_error", references.duct_error_db(pol, TUBES), "dB"
