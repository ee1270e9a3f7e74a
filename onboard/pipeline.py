"""Events in, advice out, with no I/O: the same code in flight, in replay and on the bench."""

from nextlook.firmware_iface.events import Event, Tick
from nextlook.firmware_iface.samples import Command, IfFrame, Profile
from nextlook.onboard.adviser import BLANK_ADVICE, Advice, Adviser
from nextlook.onboard.config import Config
from nextlook.onboard.intake import Intake
from nextlook.onboard.model import Model

# Frame intervals without a frame before that is reported, and between such reports.
_SILENT_FRAMES = 2.5
_MIN_SILENCE_S = 1.0


class Pipeline:
    def __init__(self, config: Config, model: Model | None) -> None:
        self.intake = Intake(config)
        self._adviser = Adviser(config, model)
        self._frame_s = config.radar.frame_interval_s
        self._expect_frame()

    def handle(self, event: Event) -> list[Advice]:
        advice = []
        for source, time_s, sample in self.intake.take(event):
            if isinstance(sample, IfFrame | Profile):
                advice.append(self._adviser.advise(sample, time_s))
                self._expect_frame(advice[-1]["skip_frames"] or 0)
            elif isinstance(sample, Command):
                self._adviser.obey(sample)
            else:
                self._adviser.navigation.add(source, time_s, sample)
        if isinstance(event, Tick) and self.intake.now_s >= self._silent_at_s:
            self._expect_frame()
            time_s = round(self.intake.now_s, 3)
            advice.append(BLANK_ADVICE | {"time_s": time_s, "status": "radar_silent"})
        return advice

    def _expect_frame(self, skipped_frames: int = 0) -> None:
        wait_s = (_SILENT_FRAMES + skipped_frames) * self._frame_s
        self._silent_at_s = self.intake.now_s + max(wait_s, _MIN_SILENCE_S)
