"""One radar frame in, one line of advice out."""

import math
from collections.abc import Callable
from typing import NamedTuple

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Command, Frame, IfFrame, Image, PhaseHistory, RadarFrame
from nextlook.onboard.base.advice import BLANK_ADVICE, Advice, Aim, Ownship, Reply
from nextlook.onboard.base.angles import reported_deg
from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.geo import bearing_deg, toward
from nextlook.onboard.base.settings import parse
from nextlook.onboard.base.status import Status
from nextlook.onboard.config import Config, Designation
from nextlook.onboard.core.guard import Guard
from nextlook.onboard.core.looks import UNDER_WAY_MPS as UNDER_WAY_MPS
from nextlook.onboard.core.looks import measure, set_aspect, sketch
from nextlook.onboard.core.one_boat import OneBoat
from nextlook.onboard.core.roster import Roster
from nextlook.onboard.core.sortie import Sortie
from nextlook.onboard.dsp.detect import SPAN_BINS
from nextlook.onboard.dsp.features import bin_ratio
from nextlook.onboard.dsp.front_end import is_clipped
from nextlook.onboard.planning.encounter import Encounter, Mission
from nextlook.onboard.planning.route import Geometry
from nextlook.onboard.recognition.belief import Look
from nextlook.onboard.recognition.model import MAX_FLIGHT_BYTES, Model
from nextlook.onboard.team.encounter import TeamEncounter
from nextlook.onboard.team.team import Team
from nextlook.onboard.tracking.contact import Contact
from nextlook.onboard.tracking.gimbals import Pointing
from nextlook.onboard.tracking.height import HeightGauge, implausible_height
from nextlook.onboard.tracking.imaging import Picture, picture
from nextlook.onboard.tracking.navigation import Navigation
from nextlook.onboard.tracking.poses import Motion
from nextlook.onboard.tracking.scan import Echoes, Scan, Scanner
from nextlook.onboard.tracking.tracker import Sighting, Tracker

# The aircraft's present acceleration says nothing about later than this.
_MAX_TURN_S = 3.0
# More would not fit on a status line.
_MAX_NEWS = 2
# A neighbour that has not passed by now is moored. From another bearing their ranges may differ.
_PATIENCE_S = 12.0
_SIDESTEP_DEG = 30.0
# Two returns that cannot be told apart for this long may have changed places. A wave is briefer.
_CONFUSED_S = 1.0
# Slower than this, a course over the ground is noise.
_HOVERING_MPS = 0.5


class Seen(NamedTuple):
    """What lay behind one frame's advice, for those on the ground who look into a log."""

    own: Motion | None = None
    #: The ranges that were searched, and the boat in them. An image has neither.
    scan: Scan | None = None
    contact: Sighting | None = None
    #: The boat's, where the track shows that it is moving.
    velocity_mps: complex = 0j
    #: The probability of each 5° of the boat's heading.
    headings: Floats | None = None
    #: By the boat's own heading, never a model's guess.
    measured_aspect_deg: float | None = None


def frame_advice(frame: RadarFrame, time_s: float) -> Advice:
    """A frame's line, with nothing said yet."""
    return BLANK_ADVICE | {"frame": frame.sequence, "time_s": round(time_s, 3)}


class Adviser:
    """Joins the tracker, the beliefs and the planners.

    Add poses to `navigation`, call `advise` for each frame, and pass every line through `complete`,
    whoever made it. A frame that cannot be used gives a status and changes no belief. Evidence
    stays with the contact that it came from. It does no I/O and reads no clock, so the same calls
    give the same lines.
    """

    def __init__(self, config: Config, model: Model | None) -> None:
        self.navigation = Navigation(config)
        self.team: Team | None = None
        #: Told of each frame that had a pose, by its advice's `time_s`.
        self.watcher: Callable[[float, Seen], None] | None = None
        self._config = config
        self.scanner = Scanner(config, None)
        self._tracker = Tracker(config, self.scanner)
        self._roster = Roster(self._tracker)
        parts = self._tracker, self._roster, self.navigation
        self._work = Sortie(config, *parts) if config.survey else OneBoat(*parts)
        self.gauge = HeightGauge(
            config.planner, config.target.alt_m or 0.0, self._tracker.steering.proof
        )
        self._guard = Guard(config.planner, self.gauge)
        self._still = not config.own.flies
        #: False for a radar that stands still, and ranges a target without knowing its direction.
        self._directed = True
        self._encounters = 0
        self._team_encounter: Encounter | None = None
        self._crowded_s = self._time_s = 0.0
        self._news: list[str] = []
        #: Of the frame whose line has yet to be completed.
        self._own: Motion | None = None
        self._reply: Reply | None = None
        self._bin_m: float | None = None
        self.use(model)

    def use(self, model: Model | None) -> None:
        """Keep the tracks, and judge afresh. An unfit model raises InputError, to no effect."""
        config = self._config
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
        self.mission, self._team_encounter = mission, None
        recipe = model.recipe if model and not model.imaged else None
        self.scanner.model_bin_m = recipe.range_bin_m if recipe else None
        self.scanner.model_span_bins = recipe.span_bins if recipe else SPAN_BINS
        for dossier in self._roster:
            dossier.void()
        if isinstance(self._work, Sortie):
            self._work.use(mission)
        if (objection := mission.planner.router.objection) and not self._still:
            self.mention(objection)

    def mention(self, news: str) -> None:
        """Put this in the note of the next frame's advice."""
        self._news = [*self._news[-_MAX_NEWS:], news]

    def obey(self, command: Command) -> None:
        """A command that makes no sense changes nothing. Either way, `reply` answers it."""
        number, accepted = self._reply["number"] + 1 if self._reply else 1, True
        try:
            if command.contact is not None:
                dossier = self._roster.named(command.contact)
                text = self._work.order(command.order, dossier, self._time_s)
            elif command.designation is not None:
                designation = parse(Designation, command.designation, "command refused")
                text = self._work.designate(designation, self._time_s)
            else:
                text = self._work.designate(None, self._time_s)
        except InputError as error:
            text, accepted = str(error), False
            self.mention(text)
        self._reply = {"number": number, "accepted": accepted, "text": text}

    def recover(self) -> None:
        """After a bug: drop the boat that was being worked on, whose state is now in doubt."""
        if focus := self._tracker.focus:
            self._tracker.forget(focus)

    def advise(self, frame: Frame, time_s: float) -> Advice:
        """`time_s` is the frame's capture time on the clock that poses were added with."""
        self._time_s, pointing = time_s, self.navigation.pointing(frame, time_s)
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
        if isinstance(frame, IfFrame) and is_clipped(frame):
            return advice | {"status": Status.CLIPPED}
        own = self._own = self.navigation.own(time_s)
        if own is None:
            return advice | {"status": Status.STALE_POSE}
        if obstacle := self._work.prepare(own):
            return advice | {"status": Status.NO_TARGET, "note": obstacle}

        self._directed = bool(pointing or not self._still or self._work.places_boats)
        found = self._tracker.look(
            echoes, own, pointing if self._directed else Pointing(0.0, None, fixed=True)
        )
        advice = self._judge_all(advice, echoes, own, found)
        sighting = None if isinstance(found, Status) else found[0]
        if (scan := self._tracker.scan) and not isinstance(echoes, Picture):
            advice["profile"] = sketch(scan, sighting.detection if sighting else None)
        if isinstance(self._work, Sortie):
            self._direct_sortie(advice, own, self._work)
        else:
            self._step_round_a_neighbour(advice, own)
        if self._directed:
            advice["antenna"] = self._antenna(own, advice)
        if self.watcher:
            self.watcher(advice["time_s"], self._seen(advice, echoes, own, sighting))
        return advice

    def complete(self, advice: Advice, time_s: float) -> None:
        """Add what every line has, and check it against the stand-off and the bounds on height."""
        advice["reply"] = self._reply
        own, self._own = self._own or self.navigation.own(time_s), None
        if self.navigation.located:
            advice["own"] = self._ownship(own) if own else None
            advice["contacts"] = self._roster.listed(time_s) if self._directed else []
        if not self._still:
            hazards = self._roster.hazards(own, self.navigation.ais, time_s, self._config.survey)
            self._guard.check(advice, own, hazards, self.mission.planner.router)
        if warnings := self.navigation.warnings(time_s):
            advice["warning"] = "; ".join(filter(None, [advice["warning"], *warnings]))

    def _echoes(self, frame: Frame) -> Echoes:
        """Raises InputError if the frame does not fit the radar's settings or the model."""
        model = self.mission.model
        if isinstance(frame, Image | PhaseHistory):
            return picture(frame, model)
        if model:
            model.part(imaged=False)
        self._bin_m = self.scanner.bin_m(frame)
        return frame

    def _judge_all(
        self, advice: Advice, echoes: Echoes, own: Motion, found: list[Sighting] | Status
    ) -> Advice:
        """Every boat in the frame gets its look. The line describes the first."""
        if not isinstance(found, Status):
            if height := self._tracker.water.measured_height(own):
                self.gauge.observe(own, height.mean, height.variance**0.5, found[0].sight.range_m)
            for other in found[1:]:
                self._judge(advice, echoes, own, other)
            return self._judge(advice, echoes, own, found[0])
        advice["status"], focus = found, self._tracker.focus
        if focus and not focus.tentative:
            advice["contact"] = focus.id
        unmeasured = self._tracker.water.measured_s is None and not self._still
        if focus and unmeasured and own.alt_m is not None:
            doubt = implausible_height(own.alt_m, self._config.target.alt_m, self._config.planner)
            advice["note"] = "; ".join(filter(None, [advice["note"], doubt])) or None
        if found == Status.AMBIGUOUS:
            advice["note"] = f"returns at {', '.join(map(str, self._tracker.candidates_m))} m"
            if focus and focus.missed_s >= _CONFUSED_S:
                self._roster.of(focus).void()
        return advice

    def _judge(self, advice: Advice, echoes: Echoes, own: Motion, sighting: Sighting) -> Advice:
        contact, sight, imaged = sighting.contact, sighting.sight, isinstance(echoes, Picture)
        dossier, height_m = self._roster.of(contact), self.gauge.height_m(own)
        depression_deg = None
        if height_m is not None:
            depression_deg = math.degrees(math.atan2(height_m, abs(sight.offset_m)))
        geometry = self._geometry(own, contact)
        advice = advice | {
            "contact": contact.id,
            "target": dossier.located(own.time_s) if geometry else None,
            "range_m": round(sight.range_m, 2),
            "bearing_deg": reported_deg(sight.bearing_deg) if self._directed else None,
            "depression_deg": depression_deg and round(depression_deg, 2),
        }
        if sighting.fault == Status.OFF_TARGET:
            # The boat is held, so the last leg still stands.
            advice["viewpoint"] = dossier.answer["viewpoint"]
        if sighting.fault:
            return advice | {"status": sighting.fault}

        model = self.mission.model and self.mission.model.part(imaged=imaged)
        snr_db, extent_m, features = measure(echoes, sighting, model, depression_deg)
        advice["snr_db"] = round(snr_db, 2)
        look = Look(snr_db, time_s=own.time_s, imaged=imaged)
        look.range_m, look.depression_deg = sight.range_m, depression_deg
        if self._directed:
            look.bearing_deg, report = sight.bearing_deg, self._work.report(contact, own.time_s)
            advice["heading_source"] = set_aspect(look, report, contact.track.sure_velocity_mps)
        if model and not model.conditions.cover(sight.range_m, depression_deg):
            way_back = self.mission.planner.router.viewpoint(geometry, 0.0) if geometry else None
            return advice | {"status": Status.OUTSIDE_MODEL, "viewpoint": way_back}
        code = None
        if model and features is not None:
            code = model.classifier.encode(features)
            if imaged and not model.classifier.focused(code)[0]:
                return advice | {"status": Status.UNFOCUSED}

        encounter = dossier.encounter
        if encounter is None or (self.team and encounter is not self._team_encounter):
            encounter = self._new_encounter()
            dossier.begin(encounter, self._encounters)
        encounter.observe(look, code)
        if self._config.survey:
            answer = dossier.upheld(encounter.answer(plan=False))
        else:
            answer = encounter.answer(geometry)
        dossier.record(look, extent_m, answer)
        if advice["target"]:
            advice["target"]["length_m"] = dossier.length_m
        advice["encounter"] = dossier.encounter_number
        advice["looks_per_sector"] = encounter.looks_per_sector.copy()
        return {**advice, **answer, "team": encounter.teamwork}

    def _new_encounter(self) -> Encounter:
        self._encounters += 1
        if self.team is None:
            return Encounter(self.mission)
        if self._team_encounter is not None:
            self.team.restart()
        self._team_encounter = TeamEncounter(self.mission, self.team)
        return self._team_encounter

    def _direct_sortie(self, advice: Advice, own: Motion, sortie: Sortie) -> None:
        course, viewpoint = sortie.direct(own), None
        if course.end and course.centre and (geometry := self._geometry(own, course.centre)):
            end_m = geometry.boat.offset_m(course.end)
            viewpoint = self.mission.planner.router.describe(geometry, end_m, bearing_deg(end_m))
        advice["plan"], advice["viewpoint"], advice["skip_frames"] = course.plan, viewpoint, 0

    def _step_round_a_neighbour(self, advice: Advice, own: Motion) -> None:
        crowded, focus = advice["status"] in (Status.CROWDED, Status.AMBIGUOUS), self._tracker.focus
        self._crowded_s = self._crowded_s + self._config.radar.frame_interval_s if crowded else 0.0
        if self._crowded_s > _PATIENCE_S and focus and (geometry := self._geometry(own, focus)):
            advice["viewpoint"] = self.mission.planner.router.viewpoint(geometry, _SIDESTEP_DEG)

    def _geometry(self, own: Motion, contact: Contact) -> Geometry | None:
        if not (self.navigation.located and self._directed):
            return None
        place, height_m = contact.place_at(own.time_s), self.gauge.height_m(own)
        if own.alt_m is None:
            height_m = None
        # The water's level as the altimeter reads it.
        water_m = (own.alt_m or 0.0) - (height_m or 0.0)
        velocity_mps = contact.track.sure_velocity_mps
        return Geometry(place, velocity_mps, place.offset_m(own.place), height_m, water_m)

    def _antenna(self, own: Motion, advice: Advice) -> Aim | None:
        """True azimuth and depression at the next frame that is to be sent."""
        ahead_s = (1 + (advice["skip_frames"] or 0)) * self._config.radar.frame_interval_s
        turn_s, velocity_mps = min(ahead_s, _MAX_TURN_S), own.velocity_mps or 0j
        gained_mps = abs(velocity_mps + own.acceleration_mps2 * turn_s) - abs(velocity_mps)
        # An aircraft stops gaining speed when it reaches the planned one.
        if gained_mps > (spare_mps := self._config.planner.speed_mps - abs(velocity_mps)) > 0:
            turn_s *= spare_mps / gained_mps
        then = own.at(own.time_s + turn_s)
        then.acceleration_mps2 = 0j
        # Over a long pause, the aircraft is taken to follow the advice.
        if advice["skip_frames"] and advice["viewpoint"] and not self._still:
            then.velocity_mps = toward(
                advice["viewpoint"]["course_deg"], self._config.planner.speed_mps
            )
        if (aim := self._tracker.aim(then.at(own.time_s + ahead_s))) is None:
            return None
        return {
            "azimuth_deg": reported_deg(aim.azimuth_deg),
            "depression_deg": aim.depression_deg and round(aim.depression_deg, 2),
        }

    def _ownship(self, own: Motion) -> Ownship:
        velocity_mps, height_m = own.velocity_mps or 0j, self.gauge.height_m(own)
        under_way = abs(velocity_mps) > _HOVERING_MPS
        return {
            "lat_deg": round(own.place.lat_deg, 7),
            "lon_deg": round(own.place.lon_deg, 7),
            "alt_m": own.alt_m and round(own.alt_m, 1),
            "height_m": height_m and round(height_m, 1),
            "speed_mps": round(abs(velocity_mps), 1),
            "course_deg": reported_deg(bearing_deg(velocity_mps)) if under_way else None,
        }

    def _seen(self, advice: Advice, echoes: Echoes, own: Motion, found: Sighting | None) -> Seen:
        seen = Seen(own if self.navigation.located else None)
        if not isinstance(echoes, Picture):
            seen = seen._replace(scan=self._tracker.scan)
            if found and not found.fault:
                velocity_mps = found.contact.track.sure_velocity_mps
                seen = seen._replace(contact=found, velocity_mps=velocity_mps)
                if advice["heading_source"]:
                    look = Look(0.0, bearing_deg=found.sight.bearing_deg)
                    set_aspect(look, self._work.report(found.contact, own.time_s), velocity_mps)
                    seen = seen._replace(measured_aspect_deg=look.measured_aspect_deg)
        encounter = found and self._roster.of(found.contact).encounter
        if encounter and advice["target_heading_deg"] is not None:
            seen = seen._replace(headings=encounter.headings())
        return seen
