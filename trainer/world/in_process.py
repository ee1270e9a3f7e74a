"""Flies a world against the pipeline directly, for studies of many flights."""

from collections import defaultdict
from collections.abc import Iterator

from nextlook.firmware_iface import team_link
from nextlook.firmware_iface.events import Received
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.world.formation import abreast, wingmen
from nextlook.trainer.world.world import TEAM, World


def fly_in_process(world: World, model: Model | None) -> Iterator[Advice]:
    others = [(each, fly_alone(each, model)) for each in wingmen(world)]
    return abreast(world, fly_alone(world, model), others)


def fly_alone(world: World, model: Model | None) -> Iterator[Advice]:
    pipeline = Pipeline(world.config(defaultdict(str)), model)
    while not world.finished:
        lines = [line for burst in world.step() for line in pipeline.handle(Received(*burst))]
        for report in pipeline.team_reports():
            world.devices[TEAM].hear(team_link.encode(report.to_bytes()))
        for advice in lines:
            world.follow(advice)
            yield advice
