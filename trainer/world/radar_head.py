"""The simulated radar: a scene in, a native frame out."""

import dataclasses
import math
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface import native
from nextlook.firmware_iface.samples import Frame, IfFrame, Profile
from nextlook.onboard.dsp.budget import chirp_snr
from nextlook.trainer.sim.antenna import sidelobe_bound
from nextlook.trainer.sim.echo import Echo, packing_of
from nextlook.trainer.sim.library import Boat, build_target
from nextlook.trainer.sim.measured import MeasuredTarget
from nextlook.trainer.sim.target import Target
from nextlook.trainer.world.faults import Fault
from nextlook.trainer.world.scenario import Scenario
from nextlook.trainer.world.scene import BurstScene

_BOOT_S = 42.0
# A second boat starts and ends its crossing this many beamwidths off the first.
_CROSSING_BEAMWIDTHS = 1.5
# A boat is left out where one of this half length and cross section would be lost in the noise.
_LARGEST_M = 30.0
_LARGEST_M2 = 3000.0


class RadarHead:
    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        self.boot_s = _BOOT_S
        self._sequence = 0
        self._scenario, self._rng = scenario, rng
        #: By place in the fleet. Built when first lit, as a mesh takes long.
        self._targets: dict[int, Target] = {}
        self._measured = {
            index: MeasuredTarget(Path(boat.measured.data), boat.label)
            for index, boat in enumerate(scenario.fleet)
            if boat.measured
        }
        self._imaging = None
        if scenario.aircraft.imaging:
            # Imported late: it needs the `sim` extra.
            from nextlook.trainer.world.imaging_head import ImagingHead

            self._imaging = ImagingHead(scenario, rng)
        # A mesh that cannot be read stops the flight before it starts.
        self._target(0)

    def reboot(self, time_s: float) -> None:
        self.boot_s, self._sequence = 1.0 - time_s, 0

    def observe(self, time_s: float, scene: BurstScene, faults: list[Fault]) -> bytes:
        """The frame whose burst has its middle at `time_s`."""
        active = {each.kind: each for each in faults}
        frame = self._frame(time_s, scene, active)
        if (beam_deg := scene.reported_deg) is not None:
            frame.azimuth_deg, frame.depression_deg = beam_deg.real % 360, beam_deg.imag
        frame.time_s = self.boot_s + time_s
        encoded = []
        for _ in range(round(active["flood"].size) if "flood" in active else 1):
            frame.sequence = self._sequence = self._sequence + 1
            encoded.append(native.encode_frame(frame))
        return b"".join(encoded)

    def _frame(self, time_s: float, scene: BurstScene, active: dict[str, Fault]) -> Frame:
        scenario, radar, rng = self._scenario, self._scenario.radar, self._rng
        sizes: dict[str, Any] = {kind: fault.size for kind, fault in active.items()}
        present, noise_db = "empty_sea" not in active, sizes.get("interference", 0.0)
        view, gain_db = scene.views[scene.nearest], scenario.aircraft.gain_db
        if self._imaging:
            return self._imaging.frame(view, present=present, noise_db=noise_db)
        if measured := self._measured.get(scene.nearest):
            # Noise cannot be taken out of a measured look, so a gain above zero raises it too.
            noise_db = max(noise_db - gain_db, 0.0)
            look = measured.profile(radar, view, rng, present=present, noise_db=noise_db)
            look.power *= 10 ** (gain_db / 10)
            return look
        echo = Echo(radar, scenario.sea, None, scene.water, rng, gain_db)
        lit = self._lit(scene) if present else []
        for index in lit:
            echo.add(self._target(index), scene.views[index])
        if crossing := active.get("second_boat"):
            progress = 2 * (time_s - crossing.at_s) / max(crossing.for_s, 1e-3) - 1
            beside_deg = progress * _CROSSING_BEAMWIDTHS * radar.beamwidth_deg
            other = dataclasses.replace(
                view,
                aspect_deg=90.0,
                range_m=max(view.range_m + crossing.size, 1.0),
                pointing_error_deg=view.pointing_error_deg + beside_deg,
            )
            echo.add(build_target(Boat("workboat"), radar, scenario.sea.wave_height_m, 1), other)
        echo.raise_noise(noise_db)
        if scenario.aircraft.frames == "raw":
            samples = echo.if_samples(sizes.get("clipping", 0.0))
            return IfFrame(sequence=0, samples=samples, packing=packing_of(radar))
        # A radar on a slow line sends only the ranges of interest.
        bin_m = radar.range_bin_m
        ranges_m = scenario.aircraft.range_m, scenario.planner.view_range_m
        near_m, far_m = 0.5 * min(ranges_m), 1.4 * max(ranges_m)
        for range_m in (scene.views[index].range_m for index in lit):
            near_m = min(near_m, 0.8 * range_m)
            far_m = max(far_m, min(1.2 * range_m, radar.max_range_m))
        bins = range(round(near_m / bin_m), round(far_m / bin_m))
        power = echo.profile(bins)
        return Profile(sequence=0, power=power, range_bin_m=bin_m, range_start_m=bins.start * bin_m)

    def _lit(self, scene: BurstScene) -> list[int]:
        """The boats that could show, the one nearest to the beam first."""
        radar = self._scenario.radar
        snr = chirp_snr(radar) / radar.noise_share * 10 ** (self._scenario.aircraft.gain_db / 10)
        lit = []
        for index, view in enumerate(scene.views):
            beside_deg = abs(view.pointing_error_deg.real) - math.degrees(_LARGEST_M / view.range_m)
            brightest = snr * _LARGEST_M2 / view.range_m**4 * sidelobe_bound(radar, beside_deg)
            shows = brightest > 1 or index == scene.nearest
            if (
                shows
                and view.range_m < radar.max_range_m + _LARGEST_M
                and index not in self._measured
            ):
                lit.append(index)
        return sorted(lit, key=lambda index: index != scene.nearest)

    def _target(self, index: int) -> Target:
        if index not in self._targets:
            given, boat = self._scenario, self._scenario.fleet[index]
            self._targets[index] = build_target(
                boat, given.radar, given.sea.wave_height_m, boat.hull
            )
        return self._targets[index]
