"""One radar frame in, one piece of advice out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Command, Frame, IfFrame, Image, PhaseHistory, RadarFrame
from nextlook.onboard.base.advice import BLANK_ADVICE, Advice, Aim, HeadingSource
from nextlook.onboard.base.angles import reported_deg
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.geo import bearing_deg, toward
from nextlook.onboard.base.settings import parse
from nextlook.onboard.base.status import Status
from nextlook.onboard.config import Config, Designation
from nextlook.onboard.dsp.features import bin_ratio, extract
from nextlook.onboard.dsp.front_end import is_clipped
from nextlook.onboard.planning.encounter import Encounter, Mission
from nextlook.onboard.planning.route import Geometry
from nextlook.onboard.recognition.belief import MEASURED_SIGMA_DEG, Look
from nextlook.onboard.recognition.model import MAX_FLIGHT_BYTES, Model
from nextlook.onboard.team.encounter import TeamEncounter
from nextlook.onboard.team.team import Team
from nextlook.onboard.tracking.imaging import Picture, picture
from nextlook.onboard.tracking.kalman import Sight, Track
from nextlook.onboard.tracking.navigation import BoatReport, Navigation, Pointing
from nextlook.onboard.tracking.poses import Motion
from nextlook.onboard.tracking.scan import Echoes, Scan, Scanner
from nextlook.onboard.tracking.tracker import Contact, Tracker

# A boat under way yaws and slips sideways, and a slower one may only be drifting.
_COURSE_SIGMA_DEG = 15.0
UNDER_WAY_MPS = 1.5
_HEADING_DECAY_DEG_PER_S = 0.7
# The aircraft's present acceleration says nothing about later than this.
_MAX_TURN_S = 3.0
_MAX_NEWS = 2
# A neighbour that has not passed by now is moored. From another bearing their ranges may differ.
_PATIENT_FRAMES = 8
_SIDESTEP_DEG = 30.0


class Seen(NamedTuple):
    """What lay behind one frame's advice, for those on the ground who look into a log."""

    own: Motion | None = None
    #: The ranges that were searched, and the boat in them. An image has neither.
    scan: Scan | None = None
    contact: Contact | None = None
    #: The boat's, where the track shows that it is moving.
    velocity_mps: complex = 0j
    #: The probability of each 5° of the boat's heading.
    headings: Floats | None = None


def frame_advice(frame: RadarFrame, time_s: float) -> Advice:
    """A frame's line, with nothing said yet."""
    return BLANK_ADVICE | {"frame": frame.sequence, "time_s": round(time_s, 3)}


class Adviser:
    def __init__(self, config: Config, model: Model | None) -> None:
        self.navigation = Navigation(config)
        self.team: Team | None = None
        #: Told of each frame that had a pose, by its advice's `time_s`.
        self.watcher: Callable[[float, Seen], None] | None = None
        self._config = config
        self._scanner = Scanner(config, None)
        self._tracker = Tracker(config, self._scanner)
        self._encounter: Encounter | None = None
        self._encounters = self._crowded_frames = 0
        self._still = config.own.stationary or config.own.lat_deg is not None
        self._news: list[str] = []
        self._bin_m: float | None = None
        self.use(model)

    def use(self, model: Model | None) -> None:
        """Keep the track, and judge afresh. Raises InputError, changing nothing, if it is unfit."""
        config = self._config
        model_bin_m = model.recipe.range_bin_m if model and not model.imaged else None
        if model and model.array_bytes > MAX_FLIGHT_BYTES:
            raise InputError(f"a model over {MAX_FLIGHT_BYTES >> 20} MB is too large to fly")
        if model and model.method == "paper-cnn":
            raise InputError("method paper-cnn needs all images in one place, so it cannot fly")
        if model and self._bin_m:
            bin_ratio(self._bin_m, model.part(imaged=False).recipe.range_bin_m)
        mission = Mission(model, config.belief, config.planner, config.radar.frame_interval_s)
        if model is None or config.team is None:
            self.team = None
        elif not self.navigation.located:
            raise InputError("a team must know where its radars are; set own.lat_deg and lon_deg")
        elif self.team is None:
            self.team = Team(config.team.node, config.team.launch, model, moves=not self._still)
        else:
            self.team.use(model)
        self.mission, self._scanner.model_bin_m, self._encounter = mission, model_bin_m, None

    def mention(self, news: str) -> None:
        """Put this in the note of the next frame's advice."""
        self._news = [*self._news[-_MAX_NEWS:], news]

    def obey(self, command: Command) -> None:
        """A command that makes no sense changes nothing, and the next advice says why."""
        try:
            if command.designation is not None:
                self._tracker.designation = parse(
                    Designation, command.designation, "command refused"
                )
            self._tracker.track = None
        except InputError as error:
            self.mention(str(error))

    def advise(self, frame: Frame, time_s: float) -> Advice:
        """`time_s` is the frame's capture time on the clock that poses were added with."""
        advice = frame_advice(frame, time_s)
        notes = (
            self._news + self.navigation.faults() + (self.team.faults(time_s) if self.team else [])
        )
        advice["note"] = "; ".join(notes) or None
        self._news = []
        try:
            echoes = self._echoes(frame)
        except InputError as error:
            return advice | {"status": Status.RADAR_MISMATCH, "note": str(error)}
        if isinstance(frame, IfFrame) and is_clipped(frame.samples):
            return advice | {"status": Status.CLIPPED}
        own = self.navigation.own(time_s)
        if own is None:
            return advice | {"status": Status.STALE_POSE}
        if self.navigation.located:
            advice["own"] = {
                "lat_deg": round(own.place.lat_deg, 7),
                "lon_deg": round(own.place.lon_deg, 7),
                "alt_m": own.alt_m and round(own.alt_m, 1),
                "height_m": own.alt_m and round(own.alt_m - (self._config.target.alt_m or 0), 1),
                "speed_mps": round(abs(own.velocity_mps or 0j), 1),
                "course_deg": _course_deg(own.velocity_mps or 0j),
            }

        tracker, mmsi = self._tracker, self._tracker.designation.mmsi
        report = self.navigation.report(time_s, mmsi, tracker.place_at(time_s))
        if mmsi is not None and report.motion is None and tracker.track is None:
            return advice | {"status": Status.NO_TARGET, "note": f"no AIS report from {mmsi}"}
        track = tracker.expected(time_s, report.motion)
        if tracker.track is None:
            self._end_encounter()

        pointing = self.navigation.pointing(frame, time_s)
        # A radar that stands still can range a target without knowing its direction.
        directed = bool(
            pointing or report.motion or tracker.designation.position_deg or not self._still
        )
        contact = tracker.look(echoes, own, pointing if directed else Pointing(0.0, None), track)
        track = tracker.track or track
        self._crowded_frames = self._crowded_frames + 1 if contact == Status.CROWDED else 0
        if isinstance(contact, Status):
            advice["status"] = contact
            if track and directed and self._crowded_frames > _PATIENT_FRAMES:
                geometry = self._geometry(own, track, tracker.sight(own, track))
                router = self.mission.planner.router
                advice["viewpoint"] = (
                    router.viewpoint(geometry, _SIDESTEP_DEG) if geometry else None
                )
            if contact == Status.AMBIGUOUS:
                self._end_encounter()
                advice["note"] = f"returns at {', '.join(map(str, tracker.candidates_m))} m"
        else:
            assert track is not None
            advice = self._judge(advice, echoes, contact, own, track, report, directed)
        if (target := advice["target"]) and advice["looks_per_sector"]:
            label, probabilities = advice["label"], advice["probabilities"]
            advice["contact"] = self._encounters
            advice["contacts"] = [
                {
                    **target,
                    "id": self._encounters,
                    "state": "tracked",
                    "first": False,
                    "heading_deg": advice["target_heading_deg"],
                    "ais": None,
                    "label": label,
                    "decision": advice["decision"],
                    "probability": probabilities[label] if label and probabilities else None,
                    "unknown_probability": None,
                    "looks": advice["looks"] or 0,
                    "looks_per_sector": advice["looks_per_sector"],
                    "seen_s": advice["time_s"],
                    "ais_mismatch": None,
                }
            ]
        if track is not None and directed:
            advice["antenna"] = self._antenna(own, track, advice)
        if self.watcher:
            seen = Seen(own if self.navigation.located else None)
            if not isinstance(echoes, Picture):
                found = None if isinstance(contact, Status) else contact
                seen = Seen(seen.own, tracker.scan, found, track.sure_velocity_mps if track else 0j)
            if self._encounter and advice["target_heading_deg"] is not None:
                seen = seen._replace(headings=self._encounter.headings())
            self.watcher(advice["time_s"], seen)
        return advice

    def _echoes(self, frame: Frame) -> Echoes:
        """Raises InputError if the frame does not fit the radar's settings or the model."""
        model = self.mission.model
        if isinstance(frame, Image | PhaseHistory):
            return picture(frame, model)
        if model:
            model.part(imaged=False)
        self._bin_m = self._scanner.bin_m(frame)
        return frame

    def _end_encounter(self) -> None:
        if self._encounter is not None and self.team:
            self.team.restart()
        self._encounter = None

    def _measure(self, echoes: Echoes, contact: Contact) -> tuple[float, Floats | None]:
        """The look's SNR and, where there is a model, its features."""
        model, scan = self.mission.model, contact.scan
        if isinstance(echoes, Picture):
            return echoes.snr_db, echoes.features
        returns = scan.returns(contact.detection, model.recipe.range_bin_m if model else scan.bin_m)
        range_m = np.array([contact.sight.range_m])
        return returns.snr_db.item(), extract(model.recipe, returns, range_m) if model else None

    def _judge(
        self,
        advice: Advice,
        echoes: Echoes,
        contact: Contact,
        own: Motion,
        track: Track,
        report: BoatReport,
        directed: bool,
    ) -> Advice:
        sight, imaged = contact.sight, isinstance(echoes, Picture)
        model = self.mission.model and self.mission.model.part(imaged=imaged)
        snr_db, features = self._measure(echoes, contact)
        look = Look(snr_db, time_s=own.time_s, imaged=imaged)
        depression_deg = None if own.alt_m is None else sight.depression_deg
        advice |= {
            "snr_db": round(look.snr_db, 2),
            "range_m": round(sight.range_m, 2),
            "depression_deg": depression_deg and round(depression_deg, 2),
        }
        geometry = self._geometry(own, track, sight) if directed else None
        if directed:
            look.bearing_deg = sight.bearing_deg
            advice["bearing_deg"] = reported_deg(look.bearing_deg)
            advice["heading_source"] = _set_aspect(look, sight, report, track.sure_velocity_mps)
        if geometry:
            advice["target"] = {
                "lat_deg": round(track.place.lat_deg, 7),
                "lon_deg": round(track.place.lon_deg, 7),
                "mmsi": report.mmsi,
                "length_m": round(contact.detection.length_bins * contact.scan.bin_m, 1),
                "speed_mps": round(abs(track.sure_velocity_mps), 1),
                "course_deg": _course_deg(track.sure_velocity_mps),
            }

        if model and not model.conditions.cover(sight.range_m, depression_deg):
            way_back = self.mission.planner.router.viewpoint(geometry, 0.0) if geometry else None
            return advice | {"status": Status.OUTSIDE_MODEL, "viewpoint": way_back}
        code = None
        if model and features is not None:
            code = model.classifier.encode(features)
            if imaged and not model.classifier.focused(code)[0]:
                return advice | {"status": Status.UNFOCUSED}
        if self._encounter is None:
            team, mission = self.team, self.mission
            self._encounter = TeamEncounter(mission, team) if team else Encounter(mission)
            self._encounters += 1
        self._encounter.observe(look, code)
        advice["encounter"] = self._encounters
        advice["looks_per_sector"] = self._encounter.looks_per_sector.copy()
        answer = self._encounter.answer(geometry)
        return {**advice, **answer, "team": self._encounter.teamwork}

    def _geometry(self, own: Motion, track: Track, sight: Sight) -> Geometry | None:
        if not self.navigation.located:
            return None
        height_m = None if own.alt_m is None else sight.height_m
        water_m = self._config.target.alt_m or 0.0
        return Geometry(track.place, track.sure_velocity_mps, -sight.offset_m, height_m, water_m)

    def _antenna(self, own: Motion, track: Track, advice: Advice) -> Aim:
        """True azimuth and depression at the next frame that is to be sent."""
        ahead_s = (1 + (advice["skip_frames"] or 0)) * self._config.radar.frame_interval_s
        then = own.at(own.time_s + min(ahead_s, _MAX_TURN_S))
        then.acceleration_mps2 = 0j
        # Over a long pause, the aircraft is taken to follow the advice.
        if advice["skip_frames"] and advice["viewpoint"] and not self._still:
            then.velocity_mps = toward(
                advice["viewpoint"]["course_deg"], self._config.planner.speed_mps
            )
        sight = self._tracker.sight(then.at(own.time_s + ahead_s), track)
        return {
            "azimuth_deg": reported_deg(sight.azimuth_deg),
            "depression_deg": None if own.alt_m is None else round(sight.depression_deg, 2),
        }


def _course_deg(velocity_mps: complex) -> float | None:
    return reported_deg(bearing_deg(velocity_mps)) if velocity_mps else None


def _set_aspect(
    look: Look, sight: Sight, report: BoatReport, velocity_mps: complex
) -> HeadingSource | None:
    """Give the look its aspect from the best heading there is, and name that source."""
    if report.heading_deg is not None:
        sigma_deg = MEASURED_SIGMA_DEG + _HEADING_DECAY_DEG_PER_S * report.heading_age_s
        if sigma_deg < _COURSE_SIGMA_DEG:
            look.aspect_deg = (sight.bearing_deg - report.heading_deg) % 360
            look.aspect_sigma_deg = sigma_deg
            return "measured"
    if abs(velocity_mps) < UNDER_WAY_MPS:
        return None
    look.aspect_deg = (sight.bearing_deg - bearing_deg(velocity_mps)) % 360
    look.aspect_sigma_deg = _COURSE_SIGMA_DEG
    return "course"
