"""The simulated flight: it sends bytes, and advice steers its aircraft and antenna."""

import dataclasses
import math
from collections.abc import Iterator, Mapping

import numpy as np

from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.geo import Place, toward
from nextlook.onboard.base.status import SILENCES, Status
from nextlook.onboard.config import Config, Input, TeamSettings
from nextlook.trainer.world.devices import Device, make_device
from nextlook.trainer.world.faults import KILLS, Fault
from nextlook.trainer.world.gimbal import SimulatedGimbal, turn_deg
from nextlook.trainer.world.gps_errors import GpsErrors
from nextlook.trainer.world.line_faults import Burst
from nextlook.trainer.world.radar_head import RadarHead
from nextlook.trainer.world.radio import SimulatedRadio
from nextlook.trainer.world.scenario import Scenario
from nextlook.trainer.world.scene import BurstScene
from nextlook.trainer.world.sighting import direction_deg, view_of
from nextlook.trainer.world.truth import Truth
from nextlook.trainer.world.vehicles import Drone, State

#: The port of the radio between aircraft.
TEAM = "team"

_CAMERA_HALF_VIEW_DEG = 5.0


class World:
    """Call `step` for the bytes of each frame interval, and `follow` with each line of advice.

    Only the operator of the first frames, and the camera if there is one, use the truth. The same
    scenario and the same advice give the same bytes.
    """

    def __init__(
        self, scenario: Scenario, node: int = 1, net: list[SimulatedRadio] | None = None
    ) -> None:
        """Further aircraft have higher numbers, and join the first one's `net`."""
        self.scenario = scenario
        self.time_s = 0.0
        self.transmissions = 0
        self.truth = Truth(scenario)
        #: That of the latest line.
        self.decision: str | None = None
        self.node = node
        self.net = [] if net is None else net
        self._rng = np.random.default_rng([scenario.seed, node] if node > 1 else scenario.seed)
        self._senders = [each for each in self._make_senders() if scenario.plays(each[0])]
        self.devices = {port: device for port, device, _ in self._senders}
        #: The ports that it sends on.
        self.ports = [*["radar"] * scenario.plays("radar"), *self.devices]
        self._radar = RadarHead(scenario, self._rng)
        self._gps = GpsErrors(scenario, self._rng)
        self._origin = Place(*scenario.boat.position_deg)
        self._drone = Drone(scenario.aircraft, self._origin)
        toward_boat_deg = direction_deg(self._drone.state(0), self.truth.boat(0, 0))
        if scenario.aircraft.pointing == "fixed":
            self._drone = Drone(
                scenario.aircraft, self._origin, self._nose_deg(toward_boat_deg.real)
            )
        self._gimbal = SimulatedGimbal(scenario.gimbal, toward_boat_deg, self._rng)
        # In a survey the cues say where to look.
        self._operator_frames = 0 if scenario.survey else scenario.aircraft.operator_frames
        self._survey_over = False
        self._frames_to_skip = 0
        self._faults: list[Fault] = []
        # A flight goes on until the loop has had time to show that it got over every fault.
        recovery_s = (scenario.expect.recover_frames + 1) * scenario.radar.frame_interval_s
        self._faults_over_s = max((each.end_s + recovery_s for each in scenario.faults), default=0)

    def _make_senders(self) -> Iterator[tuple[str, Device, int | None]]:
        """Each device with its port, and the number of its boat unless it is on the aircraft."""
        scenario, rng = self.scenario, self._rng
        own = make_device(scenario.aircraft.link, rng)
        own.has_altitude = scenario.aircraft.sends_altitude
        yield "own", own, None
        # One receiver hears every transponder.
        ais_port = "target" if scenario.boat.reports in ("nothing", "ais") else "ais"
        for number, boat in enumerate(scenario.fleet):
            if boat.reports == "ais":
                # Imported late: it needs the `ais` extra.
                from nextlook.trainer.world.transponder import Transponder

                yield ais_port, Transponder(rng, boat, number), number
            elif boat.reports != "nothing":
                yield "target", make_device(boat.reports, rng), number
        if scenario.team:
            yield TEAM, SimulatedRadio(rng, scenario.team, self.net), 0

    @property
    def closest_m(self) -> float:
        return self.truth.closest_m

    @property
    def finished(self) -> bool:
        done = self._survey_over if self.scenario.survey else self.decision is not None
        ends_s = self._faults_over_s if done and self.scenario.stop_at_decision else math.inf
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
            survey=given.survey and dataclasses.replace(given.survey, cues=self._cues()),
            team=TeamSettings(self.node, launch=self.node) if given.team else None,
        )

    def _cues(self) -> tuple[tuple[float, float], ...]:
        given, rng = self.scenario, np.random.default_rng([self.scenario.seed, 0, 1])
        errors = rng.normal(0, math.sqrt(0.5), (len(given.fleet), 2)).tolist()
        places = [
            self._origin.moved(complex(*boat.offset_m) + boat.cue_error_m * complex(*error))
            for boat, error in zip(given.fleet, errors, strict=True)
            if boat.cued
        ]
        return *(given.survey.cues if given.survey else ()), *((*each,) for each in places)

    def step(self) -> list[Burst]:
        """One frame interval, which ends with the radar's burst."""
        return self.move() + self.look()

    def move(self) -> list[Burst]:
        """Advance one frame interval, and give the poses sent during it."""
        interval_s, start_s = self.scenario.radar.frame_interval_s, self.time_s
        self.time_s += interval_s
        self._disturb(start_s)
        if self.scenario.flies:
            self._drone.steer(start_s, interval_s)
        count = max(round(self.scenario.aircraft.pose_rate_hz * interval_s), 1)
        frozen = {each.port for each in self._faults if each.kind == "frozen"}
        bursts = []
        for time_s in (start_s + interval_s * (index + 1) / count for index in range(count)):
            for port, device, boat in self._senders:
                if boat is None:
                    state = self._gps.believed(time_s, self._drone.state(time_s))
                else:
                    state = self.truth.boat(boat, time_s)
                    state.alt_m = self.scenario.water_m
                if data := device.send(time_s, device.sense(state, frozen=port in frozen)):
                    bursts.append(Burst(time_s, port, data))
        self.truth.note_aircraft(self._drone.state(self.time_s), self.time_s)
        return bursts

    def look(self) -> list[Burst]:
        """The frame that ends the interval, unless advice has said to skip it."""
        if self._frames_to_skip or "radar" not in self.ports:
            self._frames_to_skip = max(self._frames_to_skip - 1, 0)
            return []
        self.transmissions += 1
        time_s = self.time_s - self.scenario.radar.burst_s / 2
        scene = self._scene(time_s)
        self.truth.note_scene(scene)
        data = self._radar.observe(time_s, scene, self._faults)
        return [Burst(self.time_s, "radar", data)]

    def _disturb(self, start_s: float) -> None:
        """Faults of the devices and the scene act on whole intervals."""
        faults = self.scenario.faults
        begun = [each for each in faults if start_s <= each.at_s < self.time_s]
        self._faults = [each for each in faults if each in begun or each.holds(self.time_s)]
        # A loop that starts afresh has forgotten its boat, and the operator shows it again.
        if any(each.kind in KILLS for each in self._faults) and not self.scenario.survey:
            self._operator_frames = self.scenario.aircraft.operator_frames
        for name, device, _ in self._senders:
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
        self.truth.note_advice(advice, self.time_s)
        if advice["status"] in (Status.REPEATED_FRAME, Status.OVERLOADED):
            return
        self.decision = advice["decision"]
        if contacts := advice["contacts"]:
            self._survey_over = advice["plan"] not in (None, "fly") or all(
                each["decision"] or each["state"] == "passed_over" for each in contacts
            )
        self._frames_to_skip = advice["skip_frames"] or 0
        drone, now = self._drone, self._drone.state(self.time_s)
        if viewpoint := advice["viewpoint"]:
            if "lat_deg" in viewpoint:
                place = Place(viewpoint["lat_deg"], viewpoint["lon_deg"])
                drone.waypoint_m = self._origin.offset_m(place)
            else:
                leg_m = toward(viewpoint["course_deg"], viewpoint["distance_m"])
                drone.waypoint_m = now.position_m + leg_m
            # The pilot has only the altimeter to go by.
            alt_m = viewpoint["alt_m"]
            drone.waypoint_alt_m = now.alt_m if alt_m is None else alt_m - self._gps.water_reads_m
        elif advice["status"] == Status.OK:
            drone.waypoint_m = now.position_m
        if antenna := advice["antenna"]:
            self._operator_frames = max(self._operator_frames - 1, 0)
            depression_deg = antenna["depression_deg"]
            if depression_deg is None:
                depression_deg = self._gimbal.commanded_deg.imag
            self._gimbal.command(self.time_s, complex(antenna["azimuth_deg"], depression_deg))
            if self.scenario.aircraft.pointing == "fixed":
                drone.wanted_heading_deg = self._nose_deg(antenna["azimuth_deg"])
        elif self.scenario.aircraft.pointing == "camera" and advice["status"] not in SILENCES:
            self._operator_frames = max(self._operator_frames, 1)

    def _nose_deg(self, azimuth_deg: float) -> float:
        """The heading that turns a fixed antenna there."""
        return azimuth_deg - (self.scenario.antenna.azimuth_deg or 0.0)

    def _scene(self, time_s: float) -> BurstScene:
        own, boats = self._drone.state(time_s), self.truth.boats(time_s)
        beam_deg, reported_deg = self._beam_deg(time_s, own, boats)
        views = [view_of(own, each, beam_deg) for each in boats]
        nearest = min(range(len(views)), key=lambda each: abs(views[each].pointing_error_deg))
        ahead_m = toward(beam_deg.real, abs(boats[nearest].position_m - own.position_m))
        water = view_of(own, State(own.position_m + ahead_m, 0j, 0.0), beam_deg)
        return BurstScene(views, nearest, water, reported_deg)

    def _beam_deg(
        self, time_s: float, own: State, boats: list[State]
    ) -> tuple[complex, complex | None]:
        """The true azimuth + i·depression of the beam, and what the frame says of it."""
        antenna, pointing = self.scenario.antenna, self.scenario.aircraft.pointing
        if pointing == "fixed":
            azimuth_deg = own.heading_deg + (antenna.azimuth_deg or 0.0)
            return complex(azimuth_deg, antenna.depression_deg or 0.0), None
        gimbal = self._gimbal
        if self._operator_frames:
            gimbal.hold_on(time_s, direction_deg(own, boats[0]))
        elif pointing == "camera":
            off_deg = {
                each: abs(turn_deg(gimbal.commanded_deg, each))
                for each in (direction_deg(own, boat) for boat in boats)
            }
            if min(off_deg.values()) < _CAMERA_HALF_VIEW_DEG:
                gimbal.hold_on(time_s, min(off_deg, key=off_deg.__getitem__))
        beam_deg, read_deg = gimbal.beam_deg(time_s)
        return beam_deg, read_deg if self.scenario.aircraft.sends_angles else None
