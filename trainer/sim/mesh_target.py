"""A mesh as a target for the simulated radar: a few hundred scatterers for each view, cached."""

import contextlib
import functools
import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nextlook.onboard.base.writing import atomic_rewrite
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.jobs import content_key
from nextlook.trainer.mesh.geometry.body import Body, MeshSpec, load_body, varied
from nextlook.trainer.mesh.tracing import scatterers
from nextlook.trainer.sim.target import Scatterers, Target

__all__ = ["MeshSpec", "mesh_target"]

# The elevations from which a boat is traced. What the sea reflects, and how much deck shows, change
# quickly near the horizon and slowly above it. At zero the sea's image would cancel the boat.
_AFLOAT_DEG = np.array([1, 2, 3, 4, 6, 8, 11, 14, *range(17, 91, 3)])


def mesh_target(spec: MeshSpec, radar: Radar, wave_height_m: float, variant: int = 0) -> Target:
    """The mesh on a sea of this significant wave height. Variant 0 is the mesh as given."""
    body = load_body(spec)
    if variant:
        body = varied(body, np.random.default_rng([variant, len(body.mesh.faces)]))
    conditions = radar.carrier_hz, radar.wavelength_m, radar.range_bin_m, float(wave_height_m)
    return _MeshTarget(spec.name, content_key(body, conditions), body, conditions)


@dataclass(frozen=True)
class _MeshTarget:
    name: str
    #: Stands for the fields below, so that copies sent to a worker share what it has traced.
    key: str
    body: Body = field(compare=False, repr=False)
    conditions: tuple[float, float, float, float] = field(compare=False)

    def scatterers(self, aspect_deg: float, depression_deg: float) -> Scatterers:
        if self.body.afloat:
            depression_deg = float(_AFLOAT_DEG[abs(_AFLOAT_DEG - depression_deg).argmin()])
        return _view(self, round(aspect_deg) % 360, min(max(round(depression_deg), -90), 90))


@functools.lru_cache(maxsize=5000)  # 25 MB for boats, and four times that for ships
def _view(target: _MeshTarget, aspect_deg: int, depression_deg: int) -> Scatterers:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "nextlook" / "mesh" / _physics() / target.key / f"{aspect_deg}_{depression_deg}"
    points = _load(path)
    if points is None:
        points = _gatherer(target).points(aspect_deg, depression_deg)
        # A full or read-only disk only costs time.
        with contextlib.suppress(OSError), atomic_rewrite(path, durable=False) as file:
            file.write(_checksum(data := points.tobytes()) + data)
        points.flags.writeable = False
    return Scatterers(points[:, :3], points[:, 3])


def _load(path: Path) -> NDArray[np.float32] | None:
    """Views are not synced to disk, so one that a power cut has damaged must be told apart."""
    with contextlib.suppress(OSError):
        saved = path.read_bytes()
        if saved[:4] == _checksum(saved[4:]):
            return np.frombuffer(saved, np.float32, offset=4).reshape(-1, 4)
    return None


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


@functools.lru_cache(maxsize=32)
def _gatherer(target: _MeshTarget) -> scatterers.Gatherer:
    return scatterers.Gatherer(target.body, *target.conditions)


@functools.cache
def _physics() -> str:
    """Names the cache's folder, so that no change to the tracer can leave stale views in use."""
    sources = sorted(Path(scatterers.__file__).parent.glob("*.py"))
    return content_key([path.read_bytes() for path in sources])
