"""A body's radar cross-section over many aspects."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.trainer.jobs import Arrays, content_key, run_jobs
from nextlook.trainer.mesh.geometry.body import Body

if TYPE_CHECKING:
    from nextlook.trainer.mesh.tracing.scene import Scene

# With these, the closed forms and measurements are met as docs/mesh-simulator.md reports.
TUBES = 50_000
# Enough to outweigh sending the mesh to a worker, and few enough to share out.
_ASPECTS_PER_JOB = 20


@dataclass(frozen=True)
class _Subject:
    #: Stands for the body, so that a worker prepares it once for all its jobs.
    key: str
    body: Body = field(compare=False)
    tubes: int


@dataclass(frozen=True)
class _SweepJob:
    subject: _Subject
    aspects_deg: tuple[float, ...]
    conditions: tuple[float, float, str, float]


def sweep_rcs_m2(
    body: Body,
    aspects_deg: Sequence[float],
    elevation_deg: float,
    frequency_hz: float,
    *,
    polarisation: str = "VV",
    wave_height_m: float = 0.0,
    tubes: int = TUBES,
    workers: int | None = None,
    scheduler: str | None = None,
    resume_dir: Path | None = None,
) -> Floats:
    """The echoes summed in phase, plus the mean power of what roughness scatters."""
    subject = _Subject(content_key(body), body, tubes)
    conditions = elevation_deg, frequency_hz, polarisation, wave_height_m
    jobs = [
        _SweepJob(subject, tuple(aspects_deg[start : start + _ASPECTS_PER_JOB]), conditions)
        for start in range(0, len(aspects_deg), _ASPECTS_PER_JOB)
    ]
    results = run_jobs(_run, jobs, workers=workers, scheduler=scheduler, resume_dir=resume_dir)
    return np.concatenate([result["rcs_m2"] for result in results])


def _run(job: _SweepJob) -> Arrays:
    scene = _scene(job.subject)
    views = (scene.echoes(aspect_deg, *job.conditions) for aspect_deg in job.aspects_deg)
    return {"rcs_m2": np.array([echoes.rcs_m2() for echoes in views])}


@functools.lru_cache(maxsize=1)
def _scene(subject: _Subject) -> "Scene":
    # Imported late: numba takes longer to load than `rcs --help` should.
    from nextlook.trainer.mesh.tracing.scene import Scene

    return Scene(subject.body, subject.tubes)
