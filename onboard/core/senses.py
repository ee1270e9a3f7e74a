"""Bytes to frames and the poses that go with them, for those who need no advice."""

from collections.abc import Iterator

from nextlook.firmware_iface.events import Event
from nextlook.firmware_iface.samples import Sample
from nextlook.onboard.config import Config
from nextlook.onboard.core.intake import Intake
from nextlook.onboard.tracking.navigation import Navigation


class Senses:
    """The first half of the pipeline. Give it an adviser's `navigation` to feed that one."""

    def __init__(self, config: Config, navigation: Navigation | None = None) -> None:
        self.intake = Intake(config)
        self.navigation = navigation or Navigation(config)

    def take(self, event: Event) -> Iterator[tuple[float, Sample]]:
        """Each sample with its time, once `navigation` knows of it and of all before it."""
        for source, time_s, sample in self.intake.take(event):
            self.navigation.add(source, time_s, sample)
            yield time_s, sample
