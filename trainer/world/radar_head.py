"""The simulated radar: a view of the boat in, a native frame out."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from nextlook.firmware_iface import native
from nextlook.firmware_iface.samples import Frame, IfFrame, Profile
from nextlook.trainer.sim.echo import Echo, View
from nextlook.trainer.sim.library import Boat, build_target
from nextlook.trainer.sim.measured import MeasuredTarget
from nextlook.trainer.world.faults import Fault
from nextlook.trainer.world.scenario import Scenario

_BOOT_S = 42.0
# A second boat starts and ends its crossing this many beamwidths off the first.
_CROSSING_BEAMWIDTHS = 1.5


class RadarHead:
    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        self.boot_s = _BOOT_S
        self._sequence = 0
        self._scenario, self._rng = scenario, rng
        boat, where = scenario.boat, (scenario.radar, scenario.sea.wave_height_m)
        self._measured = boat.measured and MeasuredTarget(Path(boat.measured.data), boat.label)
        self._boat = build_target(boat, *where, boat.hull)
        self._imaging = None
        if scenario.aircraft.imaging:
            # Imported late: it needs the `sim` extra.
            from nextlook.trainer.world.imaging_head import ImagingHead

            self._imaging = ImagingHead(scenario, rng)
        crossing = any(each.kind == "second_boat" for each in scenario.faults)
        self._second_boat = build_target(Boat("workboat"), *where, 1) if crossing else None

    def reboot(self, time_s: float) -> None:
        self.boot_s, self._sequence = 1.0 - time_s, 0

    def send(self, time_s: float, view: View, beam_deg: complex, faults: list[Fault]) -> bytes:
        """`beam_deg` is azimuth + i·depression."""
        active = {each.kind: each for each in faults}
        frame = self._frame(time_s, view, active)
        frame.azimuth_deg, frame.depression_deg = beam_deg.real % 360, beam_deg.imag
        frame.time_s = self.boot_s + time_s
        encoded = []
        for _ in range(round(active["flood"].size) if "flood" in active else 1):
            frame.sequence = self._sequence = self._sequence + 1
            encoded.append(native.encode_frame(frame))
        return b"".join(encoded)

    def _frame(self, time_s: float, view: View, active: dict[str, Fault]) -> Frame:
        scenario, radar, rng = self._scenario, self._scenario.radar, self._rng
        sizes: dict[str, Any] = {kind: fault.size for kind, fault in active.items()}
        present, noise_db = "empty_sea" not in active, sizes.get("interference", 0.0)
        if self._imaging:
            return self._imaging.frame(view, present=present, noise_db=noise_db)
        if self._measured:
            return self._measured.profile(radar, view, rng, present=present, noise_db=noise_db)
        echo = Echo(radar, scenario.sea, self._boat if present else None, view, rng)
        if crossing := active.get("second_boat"):
            progress = 2 * (time_s - crossing.at_s) / max(crossing.for_s, 1e-3) - 1
            beside_deg = progress * _CROSSING_BEAMWIDTHS * radar.beamwidth_deg
            other = dataclasses.replace(
                view,
                aspect_deg=90.0,
                range_m=max(view.range_m + crossing.size, 1.0),
                pointing_error_deg=view.pointing_error_deg + beside_deg,
            )
            echo.add(Echo(radar, scenario.sea, self._second_boat, other, rng))
        echo.raise_noise(noise_db)
        if scenario.aircraft.frames == "raw":
            return IfFrame(sequence=0, samples=echo.if_samples(sizes.get("clipping", 0.0)))
        # A radar on a slow line sends only the ranges of interest.
        bin_m = radar.range_bin_m
        ranges_m = scenario.aircraft.range_m, scenario.planner.view_range_m
        bins = range(round(0.5 * min(ranges_m) / bin_m), round(1.4 * max(ranges_m) / bin_m))
        power = echo.profile(bins)
        return Profile(sequence=0, power=power, range_bin_m=bin_m, range_start_m=bins.start * bin_m)
