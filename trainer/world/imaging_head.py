"""The simulated imaging radar: a view of a mesh in, phase history or an image out."""

import math

import numpy as np

from nextlook.firmware_iface.samples import Image, PhaseHistory
from nextlook.trainer.mesh.geometry.body import load_body, varied
from nextlook.trainer.mesh.image_sets import ImagingRadar, noisy
from nextlook.trainer.sim.echo import View
from nextlook.trainer.world.scenario import Scenario

_EMPTY_SEA_DB = -80.0


class ImagingHead:
    """It is given the turn that an image needs, whatever the aircraft does meanwhile."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        assert scenario.boat.mesh is not None
        self._scenario, self._rng = scenario, rng
        body = varied(load_body(scenario.boat.mesh), np.random.default_rng(scenario.boat.hull))
        self._radar = ImagingRadar(body, scenario.radar.carrier_hz / 1e9, scenario.aircraft.pixel_m)

    def frame(self, view: View, *, present: bool, noise_db: float) -> Image | PhaseHistory:
        given, rng = self._scenario, self._rng
        angles = view.aspect_deg, max(view.depression_deg, 1.0)
        samples = self._radar.samples(angles, given.sea.wave_height_m, rng, moving=True)
        in_beam = present and abs(view.pointing_error_deg) < given.radar.beamwidth_deg
        samples = noisy(
            samples, given.aircraft.snr_db - noise_db if in_beam else _EMPTY_SEA_DB, rng
        )
        range_m = view.range_m + given.radar.coupling_s * view.rate_mps
        if given.aircraft.frames == "image":
            pixels = self._radar.former.form(samples, moving=True)
            return Image(
                sequence=0, samples=pixels, range_m=range_m, pixel_m=given.aircraft.pixel_m
            )
        frequency_hz, look = (
            self._radar.collection.aperture.frequency_hz,
            self._radar.collection.aperture.look,
        )
        return PhaseHistory(
            sequence=0,
            samples=samples,
            range_m=range_m,
            start_hz=float(frequency_hz[0]),
            step_hz=float(frequency_hz[1] - frequency_hz[0]),
            turn_deg=2 * math.degrees(math.asin(look[-1, 1])),
        )
