"""The simulated flight: it sends bytes, and advice steers its aircraft and antenna."""

import math
from collections.abc import Mapping

import numpy as np

from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.geo import Place, bearing_deg, toward
from nextlook.onboard.base.status import SILENCES, Status
from nextlook.onboard.config import Config, Input, TeamSettings
from nextlook.trainer.sim.data_sets import POINTING_SIGMA_DEG
from nextlook.trainer.sim.echo import View
from nextlook.trainer.world.devices import make_device
from nextlook.trainer.world.faults import Fault
from nextlook.trainer.world.line_faults import Burst
from nextlook.trainer.world.radar_head import RadarHead
from nextlook.trainer.world.radio import SimulatedRadio
from nextlook.trainer.world.scenario import Scenario
from nextlook.trainer.world.vehicles import Drone, State, boat_state

#: The port of the radio between aircraft.
TEAM = "team"

_CAMERA_HALF_VIEW_DEG = 5.0
_DERIVATIVE_STEP_S = 0.01


class World:
    def __init__(
        self, scenario: Scenario, node: int = 1, net: list[SimulatedRadio] | None = None
    ) -> None:
        """Further aircraft have higher numbers, and join the first one's `net`."""
        self.scenario = scenario
        self.time_s = 0.0
        self.transmissions = 0
        self.closest_m = math.inf
        self.decision: str | None = None
        self._rng = np.random.default_rng([scenario.seed, node] if node > 1 else scenario.seed)
        links = {"own": scenario.aircraft.link, "target": scenario.boat.reports}
        self.devices = {
            name: make_device(link, self._rng)
            for name, link in links.items()
            if link != "nothing" and scenario.plays(name)
        }
        self.node = node
        self.net = [] if net is None else net
        if scenario.team:
            self.devices[TEAM] = SimulatedRadio(self._rng, scenario.team, self.net)
        #: The ports that it sends on.
        self.ports = [*["radar"] * scenario.plays("radar"), *self.devices]
        self._radar = RadarHead(scenario, self._rng)
        self._origin = Place(*scenario.boat.position_deg)
        self._drone = Drone(scenario.aircraft, self._origin)
        self._antenna_deg: complex | None = None
        self._frames_to_skip = 0
        self._faults: list[Fault] = []
        # A flight goes on until the loop has had time to show that it got over every fault.
        recovery_s = (scenario.expect.recover_frames + 1) * scenario.radar.frame_interval_s
        self._faults_over_s = max((each.end_s + recovery_s for each in scenario.faults), default=0)

    @property
    def finished(self) -> bool:
        decided = self.decision is not None and self.scenario.stop_at_decision
        ends_s = self._faults_over_s if decided else math.inf
        return self.time_s >= min(ends_s, self.scenario.duration_s)

    def config(self, ports: Mapping[str, str]) -> Config:
        """The onboard configuration that suits this world, on the named ports."""
        inputs = {"radar": Input(ports["radar"])} if "radar" in self.ports else {}
        for name, device in self.devices.items():
            role = "own" if name == "own" else "target"
            inputs[name] = Input(ports[name], decoder=device.decoder, role=role)  # type: ignore[arg-type]
        given = self.scenario
        return Config(
            inputs | given.inputs,
            model=given.model,
            log=given.log,
            radar=given.radar,
            antenna=given.antenna,
            own=given.own,
            target=given.target,
            belief=given.belief,
            planner=given.planner,
            designate=given.designate,
            team=TeamSettings(self.node, launch=self.node) if given.team else None,
        )

    def step(self) -> list[Burst]:
        """One frame interval, which ends with the radar's burst."""
        return self.move() + self.look()

    def move(self) -> list[Burst]:
        """Advance one frame interval, and give the poses sent during it."""
        interval_s, start_s = self.scenario.radar.frame_interval_s, self.time_s
        self.time_s += interval_s
        self._disturb(start_s)
        # A real AHRS lies on the bench, and the simulated radar must stay with it.
        if "own" in self.devices and self.scenario.own.lat_deg is None:
            self._drone.steer(start_s, interval_s)
        count = max(round(self.scenario.aircraft.pose_rate_hz * interval_s), 1)
        frozen = {each.port for each in self._faults if each.kind == "frozen"}
        bursts = []
        for time_s in (start_s + interval_s * (index + 1) / count for index in range(count)):
            for name, device in self.devices.items():
                state = self._drone.state(time_s) if name == "own" else self._boat(time_s)
                if data := device.send(time_s, device.sense(state, frozen=name in frozen)):
                    bursts.append(Burst(time_s, name, data))
        self.closest_m = min(self.closest_m, abs(self._offset_m(self.time_s)))
        return bursts

    def look(self) -> list[Burst]:
        """The frame that ends the interval, unless advice has said to skip it."""
        if self._frames_to_skip or "radar" not in self.ports:
            self._frames_to_skip = max(self._frames_to_skip - 1, 0)
            return []
        self.transmissions += 1
        time_s = self.time_s - self.scenario.radar.burst_s / 2
        data = self._radar.send(time_s, *self._view(time_s), self._faults)
        return [Burst(self.time_s, "radar", data)]

    def _disturb(self, start_s: float) -> None:
        """Faults of the devices and the scene act on whole intervals."""
        faults = self.scenario.faults
        begun = [each for each in faults if start_s <= each.at_s < self.time_s]
        self._faults = [each for each in faults if each in begun or each.holds(self.time_s)]
        for name, device in self.devices.items():
            device.has_fix = not any((f.kind, f.port) == ("no_fix", name) for f in self._faults)
        for fault in (each for each in faults if each.acts_on == "clock"):
            clock = self.devices.get(fault.port, self._radar)
            if fault.kind == "reboot" and start_s <= fault.end_s < self.time_s:
                clock.reboot(fault.end_s)
            elif fault.kind == "clock_drift" and fault in self._faults:
                clock.boot_s += fault.size * 1e-6 * (self.time_s - start_s)
            elif fault.kind == "clock_step" and fault in begun:
                clock.boot_s += fault.size

    def follow(self, advice: Advice) -> None:
        """Do as a pilot would. Advice that says nothing leaves the aircraft on its way."""
        if advice["status"] in (Status.REPEATED_FRAME, Status.OVERLOADED):
            return
        self.decision = advice["decision"]
        self._frames_to_skip = advice["skip_frames"] or 0
        now = self._drone.state(self.time_s)
        if viewpoint := advice["viewpoint"]:
            if "lat_deg" in viewpoint:
                place = Place(viewpoint["lat_deg"], viewpoint["lon_deg"])
                self._drone.waypoint_m = self._origin.offset_m(place)
            else:
                leg_m = toward(viewpoint["course_deg"], viewpoint["distance_m"])
                self._drone.waypoint_m = now.position_m + leg_m
            self._drone.waypoint_alt_m = viewpoint["alt_m"] or now.alt_m
        elif advice["status"] == Status.OK:
            # With its work done, the aircraft stays with the boat.
            lead_s = 2 * self.scenario.radar.frame_interval_s * (self.decision is not None)
            self._drone.waypoint_m = now.position_m + self._boat(self.time_s).velocity_mps * lead_s
        if antenna := advice["antenna"]:
            self._antenna_deg = complex(antenna["azimuth_deg"], antenna["depression_deg"] or 0)
        elif advice["status"] not in SILENCES:
            self._antenna_deg = None

    def _boat(self, time_s: float) -> State:
        return boat_state(self.scenario.boat, time_s)

    def _offset_m(self, time_s: float) -> complex:
        return self._boat(time_s).position_m - self._drone.state(time_s).position_m

    def _range_m(self, time_s: float) -> float:
        return math.hypot(abs(self._offset_m(time_s)), self._drone.state(time_s).alt_m)

    def _view(self, time_s: float) -> tuple[View, complex]:
        """The boat as the radar sees it, and the antenna's azimuth + i·depression."""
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
        return view, truth_deg + error_deg
