"""Events in, advice out, with no I/O: the same code in flight, in replay and on the bench."""

import logging
import math
from collections import Counter, deque
from typing import Any, get_args

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Event, Gap, ModelSwap, Received, Tick
from nextlook.firmware_iface.framing import Message
from nextlook.firmware_iface.samples import (
    Command,
    Frame,
    PoseSample,
    Profile,
    TeamMessage,
)
from nextlook.onboard.base.advice import BLANK_ADVICE, Advice
from nextlook.onboard.base.status import Status
from nextlook.onboard.config import Config
from nextlook.onboard.core import saved_state
from nextlook.onboard.core.adviser import Adviser, frame_advice
from nextlook.onboard.core.intake import SILENT_FRAMES, Intake
from nextlook.onboard.recognition.model import Model, model_from_bytes
from nextlook.onboard.team.report import Report

# A fast radar may miss a few frames to the scheduler without being silent.
_MIN_SILENCE_S = 1.0
# A link that repeats a frame does so within its buffer, which holds fewer than this.
_REMEMBERED_FRAMES = 16
# A larger jump in the sequence number is a reboot or a wrap, not lost frames.
_MAX_LOST_FRAMES = 10_000
# A bug that strikes every frame must not fill the journal.
_MAX_TRACEBACKS = 3
_POSE_TYPES = set(get_args(PoseSample))

logger = logging.getLogger(__name__)


class Pipeline:
    """Turns one ordered stream of events into lines of advice.

    The same configuration, model and events always give the same lines: it reads no clock, file or
    port. Every radar frame gets exactly one line, and a tick gets one when frames have stopped.
    Its memory is bounded, and it is for one thread.
    """

    def __init__(self, config: Config, model: Model | None) -> None:
        self.intake = Intake(config)
        #: What became of the latest model swap.
        self.model_news = ""
        self._config = config
        self.adviser = Adviser(config, model)
        self._counts: Counter[str] = Counter()
        self._statuses: Counter[str] = Counter()
        self._recent: deque[tuple[int, float | None, bytes]] = deque(maxlen=_REMEMBERED_FRAMES)
        self._radar_port: str | None = None
        self._silent_at_s = math.inf
        self._constants = self._index_constants()

    @property
    def model(self) -> Model | None:
        return self.adviser.mission.model

    def handle(self, event: Event) -> list[Advice]:
        """Never raises: a bug costs the encounter and a line of advice, not the flight."""
        advice: list[Advice] = []
        try:
            samples = self.intake.take(event)
        except Exception:
            if isinstance(event, Received | Gap):
                self.intake.renew_decoder(event.port)
            return [self._failed(self._unframed())]
        if self._silent_at_s == math.inf:
            self._silent_at_s = self.intake.now_s + self._patience_s()
        add_pose = self.adviser.navigation.add
        for source, time_s, sample in samples:
            try:
                if type(sample) in _POSE_TYPES:
                    add_pose(source, time_s, sample)
                elif isinstance(sample, Frame):
                    advice.append(self._judge(event, sample, time_s))
                elif isinstance(sample, Command):
                    self.adviser.obey(sample)
                elif isinstance(sample, TeamMessage) and (team := self.adviser.team):
                    team.hear(sample.body, time_s)
            except Exception:
                framed = isinstance(sample, Frame) and frame_advice(sample, time_s)
                advice.append(self._failed(framed or self._unframed()))
                self.adviser.recover()
        if samples:
            return advice
        if isinstance(event, Tick):
            if self.intake.now_s >= self._silent_at_s:
                advice.append(self._silence())
        elif isinstance(event, ModelSwap):
            self._swap(event)
        return advice

    def use(self, model: Model | None) -> None:
        """Go on with another model. Raises InputError, and keeps the old one, if it is unfit."""
        self.adviser.use(model)
        self._constants = self._index_constants()

    def team_reports(self) -> list[Report]:
        """What is now due to go to the other aircraft. Asking changes no advice."""
        return self.adviser.team.reports(self.intake.now_s) if self.adviser.team else []

    def health(self) -> Message:
        """Counts since launch."""
        intake = self.intake
        return {
            "time_s": round(intake.now_s, 3),
            "frames": self._counts["frames"],
            "dropped_frames": self._statuses[Status.OVERLOADED],
            "lost_frames": self._counts["lost_frames"],
            "repeated_frames": self._statuses[Status.REPEATED_FRAME],
            "internal_errors": self._statuses[Status.INTERNAL_ERROR],
            "models_taken": self._counts["models_taken"],
            "models_refused": self._counts["models_refused"],
            "statuses": dict(self._statuses),
            "inputs": {
                name: {
                    "received_bytes": traffic.received_bytes,
                    "samples": traffic.samples,
                    "noise_bytes": intake.decoders[name].skipped_bytes,
                    "breaks": traffic.breaks,
                    "trouble": intake.trouble(name),
                }
                for name, traffic in intake.traffic.items()
            },
        }

    def state(self) -> Any:
        """Plain data from which a new pipeline, of this configuration and model, can go on."""
        return saved_state.take(self, self._constants)

    def resume(self, state: Any) -> None:
        saved_state.restore(self, state, self._constants)

    def _index_constants(self) -> saved_state.Constants:
        classifier = self.model and self.model.classifier
        return saved_state.Constants([self._config, classifier, self.adviser.mission])

    def _judge(self, event: Event, frame: Frame, time_s: float) -> Advice:
        assert isinstance(event, Received | Gap)
        self._radar_port = event.port
        self._counts["frames"] += 1
        if self._is_repeat(frame):
            advice = frame_advice(frame, time_s) | {"status": Status.REPEATED_FRAME}
        elif isinstance(event, Received) and event.late:
            advice = frame_advice(frame, time_s) | {"status": Status.OVERLOADED}
        else:
            advice = self.adviser.advise(frame, time_s)
        if advice["status"] == Status.STALE_POSE:
            advice["note"] = self._troubles() or advice["note"]
        return self._issue(advice)

    def _is_repeat(self, frame: Frame) -> bool:
        """Some radars never count, so the middle of the data must match too."""
        data = frame.power if isinstance(frame, Profile) else frame.samples[len(frame.samples) // 2]
        mark = frame.sequence, frame.time_s, data[len(data) // 2 :][:32].tobytes()
        if mark in self._recent:
            return True
        if self._recent and 1 < (step := frame.sequence - self._recent[-1][0]) <= _MAX_LOST_FRAMES:
            self._counts["lost_frames"] += step - 1
        self._recent.append(mark)
        return False

    def _silence(self) -> Advice:
        intake = self.intake
        mute = [name for name, traffic in intake.traffic.items() if not traffic.samples]
        troubles = map(intake.trouble, mute if self._radar_port is None else [self._radar_port])
        status = Status(f"radar_{next(filter(None, troubles), 'silent')}")
        return self._issue(self._unframed() | {"status": status, "note": self._troubles()})

    def _troubles(self) -> str | None:
        intake = self.intake
        said = [f"{name} is {each}" for name in intake.traffic if (each := intake.trouble(name))]
        said += [f"{name}: {d.complaint}" for name, d in intake.decoders.items() if d.complaint]
        return "; ".join(said) or None

    def _swap(self, swap: ModelSwap) -> None:
        try:
            if swap.error:
                raise InputError(swap.error)
            model = model_from_bytes(swap.model, "the file")
            if self.model and model.to_bytes() == self.model.to_bytes():
                self.model_news = "the model is unchanged"
            else:
                self.use(model)
                self._counts["models_taken"] += 1
                self.model_news = f"new model: {', '.join(model.classes)}"
        except InputError as error:
            self._counts["models_refused"] += 1
            self.model_news = f"new model refused: {error}"
        self.adviser.mention(self.model_news)

    def _failed(self, advice: Advice) -> Advice:
        self._log_error()
        return self._issue(advice | {"status": Status.INTERNAL_ERROR})

    def _log_error(self) -> None:
        if self._statuses[Status.INTERNAL_ERROR] < _MAX_TRACEBACKS:
            logger.exception("internal error; the loop goes on")

    def _unframed(self) -> Advice:
        return BLANK_ADVICE | {"time_s": round(self.intake.now_s, 3)}

    def _issue(self, advice: Advice) -> Advice:
        """A line holds until the next is due. If no frame brings one, silence is reported."""
        self._silent_at_s = self.intake.now_s + self._patience_s(advice["skip_frames"] or 0)
        advice["expires_s"] = round(self._silent_at_s, 3)
        if (offset_s := self.intake.timeline.utc_offset_s) is not None:
            advice["utc_s"] = round(advice["time_s"] + offset_s, 3)
        # A repeated frame bears the time of the first, and the boats have moved since.
        repeated = advice["status"] == Status.REPEATED_FRAME
        try:
            self.adviser.complete(advice, self.intake.now_s if repeated else advice["time_s"])
        except Exception:
            self._log_error()
            advice |= {"status": Status.INTERNAL_ERROR, "viewpoint": None}
        self._statuses[advice["status"].value] += 1
        return advice

    def _patience_s(self, skipped_frames: int = 0) -> float:
        wait_s = (SILENT_FRAMES + skipped_frames) * self._config.radar.frame_interval_s
        return max(wait_s, _MIN_SILENCE_S)
