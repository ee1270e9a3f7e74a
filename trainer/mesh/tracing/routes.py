"""The ways between a distant radar and the target: straight, and by way of the sea."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from scipy.special import i0e

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.dsp.radar import LIGHT_MPS
from nextlook.trainer.mesh.tracing.bvh import Bvh
from nextlook.trainer.mesh.tracing.shadows import Shadows, cast_shadows
from nextlook.trainer.mesh.tracing.vectors import Vector, vector


class Route(NamedTuple):
    #: From the target, as the route leaves it.
    direction: Vector
    #: The electric field that the radar sends, and the one it receives, at the target.
    sent: Vector
    received: Vector
    #: What the sea multiplies each by.
    sent_gain: complex
    received_gain: complex
    #: The share of that field which stays in phase. The waves spread the rest.
    coherence: float
    by_sea: bool
    shadows: Shadows


def view_axes(aspect_deg: float, elevation_deg: float) -> Floats:
    """Rows: towards the radar, to the right as it sees the target, and up."""
    azimuth, elevation = math.radians(-aspect_deg), math.radians(elevation_deg)
    x, y = math.cos(azimuth), math.sin(azimuth)
    level, rise = math.cos(elevation), math.sin(elevation)
    return np.array([[x * level, y * level, rise], [-y, x, 0], [-x * rise, -y * rise, level]])


def routes(
    bvh: Bvh,
    aspect_deg: float,
    elevation_deg: float,
    frequency_hz: float,
    polarisation: str,
    wave_height_m: float | None,
) -> tuple[Route, Route]:
    """The straight route, then the sea's. Without a wave height the second carries nothing."""

    def route(elevation_deg: float, gains: dict[str, complex], coherence: float) -> Route:
        view = view_axes(aspect_deg, elevation_deg)
        fields, (sent, received) = {"H": vector(view[1]), "V": vector(view[2])}, tuple(polarisation)
        ends = fields[sent], fields[received], gains[sent], gains[received]
        return Route(vector(view[0]), *ends, coherence, False, cast_shadows(bvh, view))

    straight = route(elevation_deg, {"H": 1 + 0j, "V": 1 + 0j}, 1.0)
    if wave_height_m is None:
        return straight, straight._replace(sent_gain=0j, received_gain=0j)
    # Miller, Brown and Vegh's factor. Significant wave height is four standard deviations.
    path_m = wave_height_m / 4 * math.sin(math.radians(elevation_deg))
    coherence = float(i0e(2 * (2 * math.pi * frequency_hz / LIGHT_MPS * path_m) ** 2))
    mirror = route(-elevation_deg, sea_reflection(elevation_deg, frequency_hz), coherence)
    return straight, mirror._replace(by_sea=True)


def sea_reflection(grazing_deg: float, frequency_hz: float) -> dict[str, complex]:
    """Fresnel's coefficients for flat sea water at about 20 °C, as a Debye liquid with salt."""
    omega = 2 * math.pi * frequency_hz
    permittivity = 4.9 + (72 - 4.9) / (1 + 9.2e-12j * omega) - 4.8j / (omega * 8.854e-12)
    sine = math.sin(math.radians(grazing_deg))
    root = cmath.sqrt(permittivity - 1 + sine**2)
    return {
        "H": (sine - root) / (sine + root),
        "V": (permittivity * sine - root) / (permittivity * sine + root),
    }
