"""Labelled ISAR images of meshes, formed from phase history as they would be in flight."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Complexes
from nextlook.onboard.base.settings import bounded, parse
from nextlook.onboard.dsp.image_former import ImageFormer
from nextlook.onboard.dsp.image_motion import nearer
from nextlook.trainer.jobs import Arrays, run_jobs
from nextlook.trainer.mesh.geometry.body import Body, MeshSpec, load_body, varied
from nextlook.trainer.mesh.tracing.phase_history import Collection
from nextlook.trainer.mesh.tracing.routes import view_axes
from nextlook.trainer.mesh.tracing.scene import Scene

# The ISAR paper's images are this many pixels wide.
SIZE = 54
# The image is this much wider than the largest target, which autofocus may not centre exactly.
_FRAMING = 1.4
# Each job prepares one variant of a mesh, which costs about as much as three views.
_VIEWS_PER_JOB = 36
# The pixel limits each tube's length as well, so few are needed.
_TUBES = 2000
# So that a network cannot lean on the flashes of one exact elevation.
_ELEVATION_JITTER_DEG = 1.0


@dataclass(frozen=True)
class _Settings:
    aspects_deg: tuple[float, ...] = bounded((), -720, 720)
    elevations_deg: tuple[float, ...] = bounded((), -89, 89)
    snrs_db: tuple[float, ...] = bounded((), -100, math.inf)
    radars: int = bounded(1, 1, 360)
    ghz: float = bounded(10.0, 0.1, 1000)
    seed: int = bounded(0, 0, 2**63)
    pixel_m: float = bounded(1.0, 1e-4, 100)
    polarisation: Literal["vv", "hh", "vh", "hv"] = "vv"
    wave_height_m: float = bounded(0.5, 0, 30)
    randomise: bool = True


@dataclass(frozen=True)
class _ImageJob:
    body: Body
    settings: _Settings
    #: Indices of the target, the elevation and the aspects, which seed the job and number its rows.
    target: int
    elevation: int
    aspects: range


def simulate_images(
    specs: Sequence[MeshSpec],
    *,
    aspects_deg: Sequence[float],
    elevations_deg: Sequence[float] = (15.0, 30.0),
    snrs_db: Sequence[float] = (20.0,),
    radars: int = 1,
    ghz: float = 10.0,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    resume_dir: Path | None = None,
    pixel_m: float | None = None,
    polarisation: str = "VV",
    wave_height_m: float = 0.5,
    randomise: bool = True,
) -> Arrays:
    """An image set with one encounter for each mesh, elevation, aspect and SNR, in that order.

    An encounter has a row for each of the evenly spaced `radars`, the first at the given aspect.
    SNR is the mean echo power over the noise in one sample of phase history. `pixel_m` defaults to
    what frames the largest mesh. With `randomise` the meshes, elevation and sea state vary, and the
    target moves in a way that the image former must find; without, it stands still as given.
    """
    if not all(map(len, (specs, aspects_deg, elevations_deg, snrs_db))):
        raise InputError("images need at least one mesh, aspect, elevation and SNR")
    bodies = [load_body(spec) for spec in specs]
    if pixel_m is None:
        reach_m = max(np.linalg.norm(body.mesh.vertices_m, axis=1).max() for body in bodies)
        pixel_m = float(f"{_FRAMING * 2 * reach_m / SIZE:.2g}")
    lists = {"aspects_deg": aspects_deg, "elevations_deg": elevations_deg, "snrs_db": snrs_db}
    table = {name: [float(value) for value in values] for name, values in lists.items()} | {
        "radars": radars,
        "ghz": float(ghz),
        "seed": seed,
        "pixel_m": float(pixel_m),
        "polarisation": polarisation,
        "wave_height_m": float(wave_height_m),
        "randomise": randomise,
    }
    settings = parse(_Settings, table, "images")
    if min(elevations_deg) <= 0 and any(body.afloat for body in bodies):
        raise InputError("a mesh that is afloat needs elevations above 0")
    _optics(settings.ghz, settings.pixel_m)  # refuses a band that is too wide before any job starts

    # Interleaved, so that no variant of a mesh is tied to one sector.
    stride = min(math.ceil(len(aspects_deg) * radars / _VIEWS_PER_JOB), len(aspects_deg))
    places = itertools.product(range(len(bodies)), range(len(elevations_deg)), range(stride))
    jobs = [
        _ImageJob(
            bodies[target], settings, target, elevation, range(first, len(aspects_deg), stride)
        )
        for target, elevation, first in places
    ]
    results = run_jobs(_run, jobs, workers=workers, scheduler=scheduler, resume_dir=resume_dir)
    order = np.argsort(np.concatenate([result["encounter"] for result in results]), kind="stable")
    rows = {key: np.concatenate([result[key] for result in results])[order] for key in results[0]}
    rows["label"] = np.repeat([spec.name for spec in specs], len(order) // len(specs))
    rows["pixel_m"] = np.full(len(order), settings.pixel_m)
    return rows


@functools.lru_cache(maxsize=4)
def _optics(ghz: float, pixel_m: float) -> tuple[Collection, ImageFormer]:
    collection = Collection(ghz * 1e9, pixel_m, SIZE)
    return collection, ImageFormer(collection.aperture, pixel_m, SIZE)


class ImagingRadar:
    """The phase history of one body, from any side."""

    def __init__(self, body: Body, ghz: float, pixel_m: float, polarisation: str = "VV") -> None:
        self.collection, self.former = _optics(ghz, pixel_m)
        self._scene = Scene(body, _TUBES, longest_step_m=pixel_m)
        self._carrier_hz, self._pixel_m, self._polarisation = ghz * 1e9, pixel_m, polarisation

    def samples(
        self, view: tuple[float, float], sea_m: float, rng: np.random.Generator, *, moving: bool
    ) -> Complexes:
        """Without noise. `view` is the aspect and the elevation."""
        echoes = self._scene.echoes(*view, self._carrier_hz, self._polarisation, sea_m)
        samples = self.collection.samples(echoes, view_axes(*view), rng)
        return _drifting(samples, self.collection, self._pixel_m, rng) if moving else samples


def _run(job: _ImageJob) -> Arrays:
    settings = job.settings
    rng = np.random.default_rng([settings.seed, job.target, job.elevation, job.aspects.start])
    body = varied(job.body, rng) if settings.randomise else job.body
    radar = ImagingRadar(body, settings.ghz, settings.pixel_m, settings.polarisation.upper())
    rows = []
    for aspect in job.aspects:
        elevation_deg, sea_m = settings.elevations_deg[job.elevation], settings.wave_height_m
        if settings.randomise:
            jitter_deg = min(_ELEVATION_JITTER_DEG, elevation_deg / 2 if body.afloat else math.inf)
            elevation_deg += rng.uniform(-jitter_deg, jitter_deg)
            sea_m *= rng.uniform(0, 2)
        place = job.target * len(settings.elevations_deg) + job.elevation
        first = (place * len(settings.aspects_deg) + aspect) * len(settings.snrs_db)
        for number in range(settings.radars):
            aspect_deg = (settings.aspects_deg[aspect] + 360 * number / settings.radars) % 360
            view = aspect_deg, elevation_deg
            samples = radar.samples(view, sea_m, rng, moving=settings.randomise)
            for encounter, snr_db in enumerate(settings.snrs_db, first):
                image = radar.former.form(noisy(samples, snr_db, rng), moving=settings.randomise)
                rows.append((image, *view, encounter, snr_db))
    names = "images", "aspect_deg", "depression_deg", "encounter", "snr_db"
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def _drifting(
    samples: Complexes, collection: Collection, pixel_m: float, rng: np.random.Generator
) -> Complexes:
    """With what a tracker leaves of the target's offset, speed and acceleration: a pixel each."""
    range_m = np.polyval(rng.normal(0, pixel_m, 3), np.linspace(-1, 1, len(samples)))
    return nearer(samples, collection.wavenumbers, range_m)


def noisy(samples: Complexes, snr_db: float, rng: np.random.Generator) -> Complexes:
    noise = rng.standard_normal((*samples.shape, 2), np.float32).view(np.complex64)[..., 0]
    return samples + noise * math.sqrt(np.mean(abs(samples) ** 2) / 2) * 10 ** (-snr_db / 20)
