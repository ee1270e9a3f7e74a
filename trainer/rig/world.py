"""The simulated flight: it sends bytes, and advice steers its aircraft and antenna."""

import math
from typing import Any, NamedTuple

import numpy as np

from nextlook.firmware_iface import native
from nextlook.firmware_iface.samples import IfFrame, Profile
from nextlook.onboard.angles import signed_deg
from nextlook.onboard.config import Config, Input
from nextlook.onboard.geo import Place, bearing_deg, toward
from nextlook.trainer.rig.devices import make_device
from nextlook.trainer.rig.scenario import Scenario
from nextlook.trainer.rig.vehicles import ORIGIN, Drone, State, boat_state
from nextlook.trainer.sim.data_sets import POINTING_SIGMA_DEG
from nextlook.trainer.sim.echo import Echo, View
from nextlook.trainer.sim.library import build_target

_CAMERA_HALF_VIEW_DEG = 5.0
_RADAR_BOOT_S = 42.0
_DERIVATIVE_STEP_S = 0.01


class Burst(NamedTuple):
    """Bytes that one device starts to send at `time_s`."""

    time_s: float
    port: str
    data: bytes


class World:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.time_s = 0.0
        self.transmissions = 0
        self.closest_m = math.inf
        self.decision: str | None = None
        self._rng = np.random.default_rng(scenario.seed)
        boat = scenario.boat
        self.devices = {"own": make_device(scenario.aircraft.link, self._rng)}
        if boat.reports != "nothing":
            self.devices["target"] = make_device(boat.reports, self._rng)
        self._target = build_target(boat, scenario.radar, scenario.sea.wave_height_m, boat.hull)
        self._drone = Drone(scenario.aircraft)
        self._antenna_deg: complex | None = None
        self._frames_to_skip = 0

    @property
    def finished(self) -> bool:
        decided = self.decision is not None and self.scenario.stop_at_decision
        return decided or self.time_s >= self.scenario.duration_s

    def config(self, ports: dict[str, str]) -> Config:
        """The onboard configuration that suits this world, on the named ports."""
        inputs = {"radar": Input(ports["radar"])}
        for name, device in self.devices.items():
            role = "own" if name == "own" else "target"
            inputs[name] = Input(ports[name], decoder=device.decoder, role=role)  # type: ignore[arg-type]
        given = self.scenario
        return Config(
            inputs,
            model=given.model,
            radar=given.radar,
            belief=given.belief,
            planner=given.planner,
            designate=given.designate,
        )

    def step(self) -> list[Burst]:
        """One frame interval, which ends with the radar's burst."""
        interval_s = self.scenario.radar.frame_interval_s
        self._drone.steer(self.time_s, interval_s)
        count = max(round(self.scenario.aircraft.pose_rate_hz * interval_s), 1)
        bursts = []
        for time_s in (self.time_s + interval_s * (index + 1) / count for index in range(count)):
            for name, device in self.devices.items():
                state = self._drone.state(time_s) if name == "own" else self._boat(time_s)
                if data := device.send(time_s, state):
                    bursts.append(Burst(time_s, name, data))
        self.time_s += interval_s
        self.closest_m = min(self.closest_m, abs(self._offset_m(self.time_s)))
        if self._frames_to_skip:
            self._frames_to_skip -= 1
        else:
            frame = self._frame(self.time_s - self.scenario.radar.burst_s / 2)
            bursts.append(Burst(self.time_s, "radar", native.encode_frame(frame)))
        return bursts

    def follow(self, advice: dict[str, Any]) -> None:
        """Do as a pilot would. Advice that says nothing leaves the aircraft on its way."""
        self.decision = advice["decision"]
        self._frames_to_skip = advice["skip_frames"] or 0
        now = self._drone.state(self.time_s)
        if viewpoint := advice["viewpoint"]:
            if "lat_deg" in viewpoint:
                place = Place(viewpoint["lat_deg"], viewpoint["lon_deg"])
                self._drone.waypoint_m = ORIGIN.offset_m(place)
            else:
                leg_m = toward(viewpoint["course_deg"], viewpoint["distance_m"])
                self._drone.waypoint_m = now.position_m + leg_m
            self._drone.waypoint_alt_m = viewpoint["alt_m"] or now.alt_m
        elif advice["status"] == "ok":
            self._drone.waypoint_m = now.position_m
        if antenna := advice["antenna"]:
            self._antenna_deg = complex(antenna["azimuth_deg"], antenna["depression_deg"] or 0)
        elif advice["status"] != "radar_silent":
            self._antenna_deg = None

    def _boat(self, time_s: float) -> State:
        return boat_state(self.scenario.boat, time_s)

    def _offset_m(self, time_s: float) -> complex:
        return self._boat(time_s).position_m - self._drone.state(time_s).position_m

    def _range_m(self, time_s: float) -> float:
        return math.hypot(abs(self._offset_m(time_s)), self._drone.state(time_s).alt_m)

    def _frame(self, time_s: float) -> IfFrame | Profile:
        scenario, offset_m = self.scenario, self._offset_m(time_s)
        before_m, range_m, after_m = (
            self._range_m(time_s + k * _DERIVATIVE_STEP_S) for k in (-1, 0, 1)
        )
        depression_deg = math.degrees(math.asin(self._drone.state(time_s).alt_m / range_m))
        truth_deg = complex(bearing_deg(offset_m), depression_deg)
        # With no advice yet, the operator finds the boat.
        error_deg = 0j if self._antenna_deg is None else self._antenna_deg - truth_deg
        error_deg = complex(signed_deg(error_deg.real), error_deg.imag)
        if scenario.aircraft.pointing == "camera" and abs(error_deg) < _CAMERA_HALF_VIEW_DEG:
            error_deg = 0j
        error_deg += complex(*self._rng.normal(0, POINTING_SIGMA_DEG, 2))
        view = View(
            (bearing_deg(-offset_m) - self._boat(time_s).heading_deg) % 360,
            range_m,
            depression_deg,
            (after_m - before_m) / (2 * _DERIVATIVE_STEP_S),
            (after_m - 2 * range_m + before_m) / _DERIVATIVE_STEP_S**2,
            error_deg,
        )
        echo = Echo(scenario.radar, scenario.sea, self._target, view, self._rng)
        self.transmissions += 1
        fields: dict[str, Any] = {
            "sequence": self.transmissions,
            "time_s": _RADAR_BOOT_S + time_s,
            "azimuth_deg": (truth_deg + error_deg).real % 360,
            "depression_deg": (truth_deg + error_deg).imag,
        }
        if scenario.aircraft.frames == "raw":
            return IfFrame(samples=echo.if_samples(), **fields)
        # A radar on a slow line sends only the ranges of interest.
        bin_m = scenario.radar.range_bin_m
        ranges_m = scenario.aircraft.range_m, scenario.planner.view_range_m
        bins = range(round(0.5 * min(ranges_m) / bin_m), round(1.4 * max(ranges_m) / bin_m))
        power = echo.profile(bins)
        return Profile(power=power, range_bin_m=bin_m, range_start_m=bins.start * bin_m, **fields)
